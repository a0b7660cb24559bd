"""The terms in which steps and methods state the time, memory and disk that they take.

Seconds are for one core of a modest machine. Memory is one process's peak, in MB.
"""

from dataclasses import dataclass, replace

MB = 1e6  # bytes

# The memory of an interpreter that has loaded each library.
NUMPY_MB = 45
ZARR_MB = 100
SCIPY_MB = 100
DASK_MB = 190
NUMBA_MB = 240  # while it compiles
DASK_ML_MB = 400

FLOAT32_BYTES = 4
FLOAT64_BYTES = 8


@dataclass(frozen=True)
class Shape:
    """The sizes of a study, as far as they are known before any job has run."""

    all_samples: int  # in the genotype files
    all_variants: int
    samples: int  # the most that the filters can keep
    variants: int
    chunks: int
    chunk_variants: int  # in the largest chunk
    folds: int
    traits: int
    columns: int  # of fixed effects: the intercept, covariates and principal components
    dosages: bool = False  # whether the genotypes are dosages, and not hard calls
    fits: int = 1  # how many training sets a genome-wide model fits for each trait
    records: int = 0
    folds_by_trait: bool = False  # whether each trait has its own assignment of folds
    levels: int = 0  # of all the random columns together
    scores: int = 0  # that a model builds on. They are among its `columns`.
    observations: tuple[int, ...] = ()  # the most rows that each trait's training records reduce to
    pedigree: int = 0  # its individuals, who include the samples; 0 without a pedigree
    lines: int = 0  # that are genotyped, if the records are of their hybrids; otherwise 0

    # In a store of only the selected genotypes. Both are 0 for a store of all that the files hold.
    selected_store_variants: int = 0
    selected_store_samples: int = 0

    @property
    def stored_variants(self) -> int:
        """How many variants the store holds."""
        return self.selected_store_variants or self.all_variants

    @property
    def stored_samples(self) -> int:
        """How many samples the store holds."""
        return self.selected_store_samples or self.all_samples

    @property
    def call_bytes(self) -> int:
        """The bytes of one genotype in memory: an int8 call, or a float32 dosage."""
        return FLOAT32_BYTES if self.dosages else 1


@dataclass(frozen=True)
class Cost:
    """An estimate of what one step takes."""

    seconds: float  # of all the step's jobs together
    memory_mb: float  # of each process
    disk_mb: float = 0
    scratch_mb: float = 0  # of disk, that each running fit takes and gives back when it ends
    start_seconds: float = 1  # that each job spends before it does any work
    guessed_mb: float = 0  # more that foreign code may take; asked for as far as the site allows

    def plus(self, more: "Cost") -> "Cost":
        """Return this cost with the time and the memory of more work in the same job."""
        seconds = self.seconds + more.seconds
        return replace(self, seconds=seconds, memory_mb=self.memory_mb + more.memory_mb)


@dataclass(frozen=True)
class Tiling:
    """How many samples, and how many traits, a fit works on at one time."""

    samples: int
    traits: int


SMALLEST_TILES = Tiling(samples=500, traits=1)


def study_mb(shape: Shape) -> float:
    """Return the memory of a loaded study: its traits, covariates, folds and selected variants."""
    other_values_per_row = 10
    values_per_trait = 2
    values_per_column = 5
    bytes_per_variant = 50 + FLOAT32_BYTES * shape.scores
    values_per_row = (
        other_values_per_row + values_per_trait * shape.traits + values_per_column * shape.columns
    )
    n_rows = max(shape.samples, shape.records)
    return (n_rows * FLOAT64_BYTES * values_per_row + bytes_per_variant * shape.variants) / MB


def reading_seconds(shape: Shape) -> float:
    """Return the time to read the selected variants from the store once, for all its samples."""
    seconds_per_byte = 2e-9
    return seconds_per_byte * shape.call_bytes * shape.stored_samples * shape.variants
