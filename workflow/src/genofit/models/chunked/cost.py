"""The time, memory and disk that fitting chunks takes, and stacking them.

Each estimate is a sum of named terms, in seconds or bytes. A term's factor is empirical. Below, n
is the number of samples, and m that of a chunk's variants.
"""

import math

from genofit.costs import (
    DASK_ML_MB,
    MB,
    NUMBA_MB,
    SCIPY_MB,
    Cost,
    Shape,
    Tiling,
    reading_seconds,
    study_mb,
)
from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.models.chunked.nesting import MAX_STACKED, MAX_UNMERGED_FOLDS, MERGED_FOLDS

STACK_TILE_VALUES = 150_000  # pools × samples that a stack reads at once
# Longer tiles for many pools open each file less often, and cost no more than the Gram matrices.
MIN_TILE_SAMPLES_PER_POOL = 4
CLASS_PATH_IMPORTS_MB = DASK_ML_MB - 100


def ridge(shape: Shape, tiling: Tiling) -> Cost:
    """Return the cost of fitting `ridge` to every chunk."""
    memory_mb = NUMBA_MB + study_mb(shape) + _ridge_bytes(shape, tiling) / MB
    return Cost(_ridge_seconds(shape), memory_mb, _chunk_files_mb(shape), start_seconds=1.5)


def _ridge_seconds(shape: Shape) -> float:
    """Return the time to read all chunks, sum their products and solve their equations.

    That is for ridge regression of n samples on each chunk of m variants. The factors are
    empirical.
    """
    n = shape.samples
    m = shape.chunk_variants
    seconds_per_call = 1.5e-9 + 4e-12 * m * shape.call_bytes + 1e-9 * shape.traits
    summing = n * shape.variants * seconds_per_call
    # Further traits share much of the work on each Gram matrix.
    unshared = 0.3 + 0.7 / shape.traits
    iterating = _n_fits(shape) * (1.5e-3 + 5e-9 * m**2 * unshared)
    seconds = reading_seconds(shape) + summing + iterating
    # A nested training set lacks two folds. With fewer samples than variants it is solved exactly.
    if n * (shape.folds - 2) < m * shape.folds:
        one_decomposition = 3e-8 * m**2 + 3e-10 * min(n, m) ** 3
        seconds += _n_fits(shape) * one_decomposition / min(shape.traits, 2)
    return seconds


def _ridge_bytes(shape: Shape, tiling: Tiling) -> float:
    """Return the size of the arrays that `ridge` holds for one chunk.

    The chunk has m variants and n samples, of which a `tile` is read at once. Each fold has its own
    Gram matrix.
    """
    n = shape.samples
    m = shape.chunk_variants
    tile = min(n, tiling.samples)
    gram_matrices = m**2 * (12 * shape.folds * min(shape.traits, 2) + 50)
    calls = shape.call_bytes * m * (tile + 2 * min(tile, TILE_SAMPLES))
    genetic_values = 8 * n * (shape.folds + 1) * min(tiling.traits, shape.traits)
    scoring = 12 * n * shape.traits
    return gram_matrices + calls + genetic_values + scoring


def linear(shape: Shape, tiling: Tiling, sparse: bool) -> Cost:
    """Return the cost of fitting `linear` to every chunk; `sparse` if its penalty has an l1 term.

    It starts from the sums of `ridge`, and adds dask-ml's passes over the samples.
    """
    n = shape.samples
    m = shape.chunk_variants
    sums = ridge(shape, tiling)
    seconds_per_call = 2.5e-9
    if n > tiling.samples:  # each pass then reads the store again
        seconds_per_call += 3e-9
    one_pass = 1e-3 + seconds_per_call * n * m + 1e-9 * m**2
    n_passes = 30 + 200 * math.sqrt(m / n) if sparse else 2
    factorising = 1e-11 * m**3
    importing = 3  # dask-ml
    seconds = importing + sums.seconds + _n_fits(shape) * (n_passes * one_pass + factorising)
    matrices = 24 * m**2
    calls = shape.call_bytes * m * min(n, tiling.samples)
    standardised = min(8 * n * m, 32e6)
    memory_mb = sums.memory_mb + DASK_ML_MB - NUMBA_MB + (matrices + calls + standardised) / MB
    return Cost(seconds, memory_mb, sums.disk_mb, start_seconds=5)


def class_path(shape: Shape, n_choices: int, bytes_per_pair: float) -> Cost:
    """Return a guess at the cost of fitting a class-path estimator and its grid to every chunk.

    `bytes_per_pair` is what the estimator holds for each pair of samples.
    """
    n = shape.samples
    m = shape.chunk_variants
    fits_per_training_set = 1 + 3 * n_choices if n_choices > 1 else 1
    one_fit = 0.01 + 5e-7 * n * m
    dense_copies = 28 * n * m
    genetic_values = 20 * n * _n_training_sets(shape)
    return Cost(
        seconds=_n_fits(shape) * fits_per_training_set * one_fit,
        memory_mb=CLASS_PATH_IMPORTS_MB + study_mb(shape) + (dense_copies + genetic_values) / MB,
        disk_mb=_chunk_files_mb(shape),
        start_seconds=4,
        guessed_mb=bytes_per_pair * n**2 / MB,
    )


def stack(shape: Shape) -> Cost:
    """Return the cost of stacking the chunks of every trait, one trait at a time.

    Stacking regresses the trait on the chunks' predictions, with a weight for each pool of
    neighbouring chunks. It is done once for each view: each fold's split, and the final fit. The
    factors are empirical.
    """
    n = shape.samples
    n_views = shape.folds + 1
    n_pools = min(shape.chunks, MAX_STACKED)
    reading = n_views * shape.chunks * (3e-8 * n + 1e-3)
    solving = n_views * n_pools**2 * (1e-10 * n + 3e-9 * n_pools)
    gram_matrices = 8 * n_pools**2 * (2 * n_views + 8)
    one_tile = min(n, stack_tile_samples(n_pools)) * n_pools * (8 * n_views + 50)
    genetic_values = 30 * n * n_views
    file_indices = 3000 * shape.chunks
    array_bytes = gram_matrices + one_tile + genetic_values + file_indices
    return Cost(
        seconds=shape.traits * (0.1 + reading + solving),
        memory_mb=SCIPY_MB + study_mb(shape) + array_bytes / MB,
        disk_mb=shape.traits * 8 * (2 * n + shape.variants) / MB,
    )


def stack_tile_samples(n_pools: int) -> int:
    """Return how many samples' values a stack of so many pools reads at once."""
    return max(STACK_TILE_VALUES // n_pools, MIN_TILE_SAMPLES_PER_POOL * n_pools)


def _n_training_sets(shape: Shape) -> int:
    """Return on how many training sets a chunk is fitted for a nested stack, at most."""
    n_outer = shape.folds + 1
    if shape.folds <= MAX_UNMERGED_FOLDS:
        return n_outer + math.comb(shape.folds, 2)
    return n_outer + MERGED_FOLDS * shape.folds


def _n_fits(shape: Shape) -> int:
    """Return the number of fits over all chunks, traits and training sets."""
    return shape.chunks * shape.traits * _n_training_sets(shape)


def _chunk_files_mb(shape: Shape) -> float:
    """Return the size of all chunks' files, which hold genetic values and weights."""
    bytes_per_trait = 4 * shape.samples * (shape.folds + 1) + 8 * shape.chunk_variants
    return shape.chunks * shape.traits * bytes_per_trait / MB
