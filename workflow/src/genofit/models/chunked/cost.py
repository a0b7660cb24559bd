"""What fitting chunks takes, and stacking them."""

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
from genofit.models.chunked.nesting import MAX_STACKED


def _training_sets(shape: Shape) -> int:
    return shape.folds + 1 + (math.comb(shape.folds, 2) if shape.folds <= 6 else 4 * shape.folds)


def _fits(shape: Shape) -> int:
    return shape.chunks * shape.traits * _training_sets(shape)


def _disk_mb(shape: Shape) -> float:
    one = 4 * shape.samples * (shape.folds + 1) + 8 * shape.chunk_variants
    return shape.chunks * shape.traits * one / MB


def ridge(shape: Shape, tiling: Tiling) -> Cost:
    n, m, traits = shape.samples, shape.chunk_variants, shape.traits
    tile = min(n, tiling.samples)
    seconds = reading_seconds(shape) + n * shape.variants * (
        3e-9 + 8e-12 * m * shape.call_bytes + 2e-9 * traits
    )
    seconds += _fits(shape) * (1.5e-3 + 5e-9 * m**2)
    if n * (shape.folds - 2) < m * shape.folds:  # some training sets are solved exactly
        seconds += _fits(shape) * (3e-8 * m**2 + 3e-10 * min(n, m) ** 3) / min(traits, 2)
    matrices = m**2 * (12 * shape.folds * min(traits, 2) + 50)
    arrays = shape.call_bytes * m * (tile + 2 * min(tile, TILE_SAMPLES))
    arrays += 8 * n * (shape.folds + 1) * min(tiling.traits, traits)
    memory = NUMBA_MB + study_mb(shape) + (matrices + arrays + 12 * n * traits) / MB
    return Cost(seconds, memory, _disk_mb(shape), start_seconds=1.5)


def linear(shape: Shape, tiling: Tiling, sparse: bool) -> Cost:
    """It starts from the sums of `ridge`."""
    n, m, sums = shape.samples, shape.chunk_variants, ridge(shape, tiling)
    one_pass = 1e-3 + (3.5e-9 + 3e-9 * (n > tiling.samples)) * n * m + 1e-9 * m**2
    passes = 30 + 200 * math.sqrt(m / n) if sparse else 4
    seconds = sums.seconds + _fits(shape) * (passes * one_pass + 1e-11 * m**3)
    arrays = 24 * m**2 + shape.call_bytes * m * min(n, tiling.samples) + min(8 * n * m, 32e6)
    memory = sums.memory_mb + DASK_ML_MB - NUMBA_MB + arrays / MB
    return Cost(seconds, memory, sums.disk_mb, start_seconds=5)


def class_path(shape: Shape, choices: int, bytes_per_pair: float) -> Cost:
    n, m, trials = shape.samples, shape.chunk_variants, 1 + 3 * choices * (choices > 1)
    memory = DASK_ML_MB - 100 + study_mb(shape) + n * (28 * m + 20 * _training_sets(shape)) / MB
    seconds = _fits(shape) * trials * (0.01 + 5e-7 * n * m)
    return Cost(
        seconds, memory, _disk_mb(shape), start_seconds=4, guessed_mb=bytes_per_pair * n**2 / MB
    )


def stack(shape: Shape) -> Cost:
    n, chunks, views = shape.samples, shape.chunks, shape.folds + 1
    stacked = min(chunks, MAX_STACKED)
    seconds = 0.1 + views * chunks * (3e-8 * n + 1e-3)
    seconds += views * stacked**2 * (1e-10 * n + 3e-9 * stacked)
    tile = min(n, max(150_000 // stacked, 4 * stacked))
    arrays = 8 * stacked**2 * (2 * views + 8) + tile * stacked * (8 * views + 50) + 30 * n * views
    disk = shape.traits * 8 * (2 * n + shape.variants) / MB
    memory = SCIPY_MB + study_mb(shape) + (arrays + 3000 * chunks) / MB
    return Cost(shape.traits * seconds, memory, disk)
