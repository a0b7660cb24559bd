"""The time and memory that a pedigree adds to a run's jobs. The factors are empirical."""

from genofit.costs import FLOAT64_BYTES, MB, NUMBA_MB, SCIPY_MB, Cost, Shape, reading_seconds

SECONDS_PER_PASS = 2e-8  # for each individual of the pedigree, in each column of a product with A
SECONDS_PER_MULTIPLICATION = 1e-10
# For each individual of the pedigree: its name, or its rows in a batch of products with A.
BYTES_PER_NAME = 100
BYTES_IN_PRODUCTS = 280
SECONDS_TO_READ_ROW = 1.2e-5
BYTES_TO_READ_ROW = 260


def reading_cost(n_individuals: int) -> Cost:
    """Return what reading a pedigree's table adds to a job."""
    return Cost(SECONDS_TO_READ_ROW * n_individuals, BYTES_TO_READ_ROW * n_individuals / MB)


def relating_cost(shape: Shape) -> Cost:
    """Return the cost of computing H, and of checking recorded parents by their genotypes."""
    seconds_to_compile = 10
    seconds_for_inbreeding = 3e-5 * shape.pedigree
    passes_per_individual = 2
    multiplications = 4 * shape.samples**3
    seconds = seconds_to_compile + seconds_for_inbreeding + reading_seconds(shape)
    seconds += SECONDS_PER_PASS * passes_per_individual * shape.samples * shape.pedigree
    seconds += SECONDS_PER_MULTIPLICATION * multiplications

    matrix_mb = FLOAT64_BYTES * shape.samples**2 / MB
    matrices_in_memory = 4.3  # G, A, its factor and H, and T
    pedigree_mb = (BYTES_PER_NAME + BYTES_IN_PRODUCTS) * shape.pedigree / MB
    markers_mb = 0.02 * shape.call_bytes * shape.samples
    memory_mb = NUMBA_MB + SCIPY_MB + matrices_in_memory * matrix_mb + pedigree_mb + markers_mb
    return Cost(seconds, memory_mb, disk_mb=2.3 * matrix_mb, start_seconds=3)


def fitting_cost(shape: Shape) -> Cost:
    """Return what a pedigree adds to the fits of all of `shape.traits`."""
    if not shape.pedigree:
        return Cost(0, 0)
    n_trained = max(shape.observations)
    passes = 2 * n_trained * shape.pedigree
    multiplications = 3 * n_trained * shape.samples**2
    seconds = SECONDS_PER_PASS * passes + SECONDS_PER_MULTIPLICATION * multiplications
    matrices_in_memory = 2.3  # H, the factor of A, and T
    array_bytes = FLOAT64_BYTES * matrices_in_memory * shape.samples**2
    array_bytes += BYTES_IN_PRODUCTS * shape.pedigree
    return Cost(1 + shape.traits * seconds, NUMBA_MB - SCIPY_MB + array_bytes / MB)


def scoring_cost(n_scored: int, n_saved: int, n_in_pedigree: int, n_traits: int) -> Cost:
    """Return what a pedigree adds to scoring `n_scored` samples by a model of `n_saved`."""
    passes = (n_saved + n_traits * n_scored) * n_in_pedigree / 4  # as only ancestors take part
    multiplications = n_saved**3 + 8 * n_traits * n_scored * n_saved**2
    seconds = SECONDS_PER_PASS * passes + SECONDS_PER_MULTIPLICATION * multiplications
    reading = reading_cost(n_in_pedigree)
    matrices_in_memory = 2.5  # A, the factor of a part of it, and G* in half the bytes
    batches_mb = 2e-4 * min(n_scored * n_saved, 2_000_000)
    array_bytes = FLOAT64_BYTES * matrices_in_memory * n_saved**2
    memory_mb = NUMBA_MB - SCIPY_MB + reading.memory_mb + batches_mb + array_bytes / MB
    return Cost(1 + reading.seconds + seconds, memory_mb)
