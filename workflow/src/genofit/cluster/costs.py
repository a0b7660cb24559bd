"""What each step takes, from the cohort's shape. `make acceptance` holds these to real peaks.

Seconds are for one core of a modest machine. Memory is one process's peak, in MB.
"""

import math
from dataclasses import dataclass

from genofit.genotypes.store.layout import SHARD_VARIANTS, TILE_SAMPLES, TILE_VARIANTS
from genofit.models.bayes import cost as bayes

MB = 1e6
# An interpreter with each step's libraries loaded; for numba, while it compiles.
NUMPY_MB, ZARR_MB, SCIPY_MB, DASK_MB, NUMBA_MB, DASK_ML_MB = 45, 100, 100, 190, 240, 400


@dataclass(frozen=True)
class Shape:
    all_samples: int
    all_variants: int
    samples: int  # selected, at most
    variants: int
    chunks: int
    chunk_variants: int
    folds: int
    traits: int
    columns: int  # the intercept and covariates


@dataclass(frozen=True)
class Cost:
    seconds: float  # of all the step's jobs together
    memory_mb: float
    disk_mb: float = 0
    start_seconds: float = 1  # of each job


@dataclass(frozen=True)
class Tiling:
    samples: int
    traits: int


def _labels_mb(n_samples: int, n_variants: int) -> float:
    """A .fam and .bim in memory."""
    return (400 * n_samples + 200 * n_variants) / MB


def _study_mb(shape: Shape) -> float:
    per_sample = 8 * (10 + 2 * shape.traits + 5 * shape.columns)
    return (shape.samples * per_sample + 50 * shape.variants) / MB


def _reading_seconds(shape: Shape) -> float:
    return 2e-9 * shape.all_samples * shape.variants


def init_store(shape: Shape) -> Cost:
    rows = shape.all_samples + shape.all_variants
    return Cost(1 + 1e-5 * rows, ZARR_MB + 1.3 * _labels_mb(shape.all_samples, shape.all_variants))


def convert(shape: Shape, reads_labels: bool) -> Cost:
    calls = shape.all_samples * shape.all_variants
    labels = _labels_mb(2 * shape.all_samples, shape.all_variants) if reads_labels else 0
    memory = NUMPY_MB + 15 + labels + 3.5 * TILE_VARIANTS * shape.all_samples / MB
    return Cost(4e-9 * calls, memory, calls / 4 / MB, start_seconds=0.5)


def finalise_store(shape: Shape) -> Cost:
    return Cost(1 + 0.01 * shape.all_variants / SHARD_VARIANTS, NUMPY_MB + 15)


def select(shape: Shape, scans: int, pcs: int) -> Cost:
    seconds = 1 + 2e-5 * (shape.all_samples + shape.all_variants) + scans * _reading_seconds(shape)
    seconds += 1e-6 * shape.all_samples * shape.traits
    memory = (DASK_MB if scans else NUMPY_MB + 15) + 1.5 * _study_mb(shape)
    memory += 1.5 * _labels_mb(shape.all_samples, shape.all_variants)
    if pcs:
        seconds += 1.5e-7 * shape.samples * min(shape.all_variants, 100_000)
        memory += shape.samples * (1600 + 8 * 14 * (pcs + 10)) / MB
    return Cost(seconds, memory, 60 * (shape.all_samples + 2 * shape.all_variants) / MB)


def check_relatives(shape: Shape) -> Cost:
    memory = NUMPY_MB + 40 + 3000 * min(shape.samples, TILE_SAMPLES) * 2 / MB + _study_mb(shape)
    return Cost(2 + 6e-5 * shape.all_samples, memory)


def fit_chunks(shape: Shape, estimator: str, choices: int, tiling: Tiling) -> Cost:
    """`choices` is the size of a class-path estimator's grid."""
    n, m, views = shape.samples, shape.chunk_variants, shape.folds + 1
    n_sets = views + (math.comb(shape.folds, 2) if shape.folds <= 6 else 4 * shape.folds)
    fits, calls = shape.chunks * shape.traits * n_sets, n * shape.variants
    disk = shape.chunks * shape.traits * (4 * n * views + 8 * m) / MB
    if estimator not in ("ridge", "linear"):
        trials = 1 + 3 * choices * (choices > 1)
        memory = DASK_ML_MB - 100 + _study_mb(shape) + (28 * n * m + 20 * n * n_sets) / MB
        return Cost(fits * trials * (0.01 + 5e-7 * n * m), memory, disk, start_seconds=4)
    tile = min(n, tiling.samples)
    seconds = _reading_seconds(shape) + calls * (3e-9 + 8e-12 * m + 2e-9 * shape.traits)
    seconds += fits * (5e-4 + 5e-9 * m**2)
    matrices = m**2 * (12 * shape.folds * min(shape.traits, 2) + 50)
    arrays = m * (tile + 2 * min(tile, TILE_SAMPLES)) + 8 * n * views * min(
        tiling.traits, shape.traits
    )
    memory = _study_mb(shape) + (matrices + arrays + 12 * n * shape.traits) / MB
    if estimator == "ridge":
        return Cost(seconds, NUMBA_MB + memory, disk, start_seconds=1.5)
    seconds += fits * (0.02 + 6e-9 * n * m + 2e-11 * m**3)
    return Cost(seconds, DASK_ML_MB + memory + m * tile / MB, disk, start_seconds=5)


def stack_chunks(shape: Shape) -> Cost:
    n, chunks, views = shape.samples, shape.chunks, shape.folds + 1
    seconds = 0.1 + views * chunks * (n * (3e-8 + 1e-10 * chunks) + 1e-3 + 2e-9 * chunks**2)
    tile = min(n, max(150_000 // chunks, 4 * chunks))
    arrays = 8 * chunks**2 * (2 * views + 6) + tile * chunks * (8 * views + 50) + 30 * n * views
    disk = shape.traits * 8 * (2 * n + shape.variants) / MB
    return Cost(shape.traits * seconds, SCIPY_MB + _study_mb(shape) + arrays / MB, disk)


def fit_genome(shape: Shape, tiling: Tiling, threads: int) -> Cost:
    size, covariates = (shape.samples, shape.variants, shape.folds), shape.columns - 1
    memory = (
        NUMBA_MB + _study_mb(shape) + bayes.memory_mb(*size, covariates, tiling.samples, threads)
    )
    disk = shape.traits * bayes.disk_mb(*size, covariates)
    return Cost(shape.traits * bayes.cpu_seconds(*size), memory, disk, start_seconds=2)


def write_tables(shape: Shape) -> Cost:
    rows = shape.traits * (shape.samples + shape.variants)
    return Cost(1 + 4e-6 * rows, NUMPY_MB + 15 + _study_mb(shape), 55 * rows / MB)


def match_cohort(shape: Shape, n_samples: int, n_variants: int) -> Cost:
    samples, variants = shape.all_samples + n_samples, shape.all_variants + n_variants
    return Cost(
        1 + 2e-5 * (samples + variants), NUMPY_MB + 15 + 2.5 * _labels_mb(samples, variants)
    )


def score_cohort(shape: Shape, n_samples: int, n_variants: int, scores: int) -> Cost:
    seconds = n_samples * shape.variants * (8e-9 + 1e-10 * scores)
    arrays = n_samples * (2 * TILE_VARIANTS + 16 * scores) + shape.variants * (60 + 8 * scores)
    memory = NUMPY_MB + 50 + _labels_mb(n_samples, n_variants) + arrays / MB
    return Cost(seconds, memory, 40 * n_samples * scores / MB)


def write_scores(shape: Shape, n_samples: int, n_variants: int, scores: int) -> Cost:
    memory = SCIPY_MB + _study_mb(shape) + _labels_mb(n_samples, n_variants)
    return Cost(2 + 3e-6 * n_samples * scores, memory + 24 * n_samples * scores / MB)


def aggregate(shape: Shape, n_models: int) -> Cost:
    rows = shape.chunks * shape.traits
    return Cost(1 + 1e-4 * rows * n_models, NUMPY_MB + 15 + 600 * rows / MB)


def report(shape: Shape, n_models: int) -> Cost:
    results = shape.traits * n_models
    seconds = 1 + results * (0.12 + 2e-5 * shape.chunks + 5e-8 * shape.samples)
    figures = results * (100_000 + 700 * shape.chunks)  # each chunk may be a scaffold, with a row
    memory = NUMPY_MB + 55 + (shape.samples * (60 + 20 * n_models) + figures) / MB
    return Cost(seconds, memory, 0.15 * results)
