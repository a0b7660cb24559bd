"""What each step takes, from the cohort's shape. `make acceptance` holds these to real peaks."""

import math
from dataclasses import replace

from genofit.costs import (
    DASK_MB,
    MB,
    NUMPY_MB,
    SCIPY_MB,
    ZARR_MB,
    Cost,
    Shape,
    reading_seconds,
    study_mb,
)
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.source import Source
from genofit.genotypes.store.layout import SHARD_VARIANTS, TILE_SAMPLES, TILE_VARIANTS
from genofit.models import kinship

READER_MB = 100  # a format's library, and its buffers


def _labels_mb(n_samples: int, n_variants: int) -> float:
    """A .fam and .bim in memory."""
    return (400 * n_samples + 200 * n_variants) / MB


def surveying(cost: Cost, cohort: Cohort) -> Cost:
    """For a step that reads a cohort's labels."""
    memory = cost.memory_mb + READER_MB * any(each.takes for each in cohort.sources)
    return replace(cost, seconds=cost.seconds + cohort.survey_seconds, memory_mb=memory)


def reading(cost: Cost, cohort: Cohort, rows: int) -> Cost:
    """For a step that reads a cohort's genotypes, `rows` variants at a time, if not from a bed."""
    slower = cohort.seconds_per_call - Source.seconds_per_call
    memory: float = READER_MB * any(each.takes for each in cohort.sources)
    memory += (cohort.holds == "dosages") * 14 * rows * cohort.shape[1] / MB
    return replace(
        cost,
        seconds=cost.seconds + slower * math.prod(cohort.shape),
        memory_mb=cost.memory_mb + memory,
    )


def init_store(shape: Shape) -> Cost:
    rows = shape.all_samples + shape.all_variants
    return Cost(1 + 1e-5 * rows, ZARR_MB + 1.3 * _labels_mb(shape.all_samples, shape.all_variants))


def convert(shape: Shape, reads_labels: bool) -> Cost:
    calls = shape.all_samples * shape.all_variants
    labels = _labels_mb(2 * shape.all_samples, shape.all_variants) if reads_labels else 0
    memory = NUMPY_MB + 15 + labels + 3.5 * TILE_VARIANTS * shape.all_samples / MB
    return Cost(
        4e-9 * calls * shape.call_bytes,
        memory,
        calls * (1 if shape.dosages else 0.25) / MB,
        start_seconds=0.5,
    )


def finalise_store(shape: Shape) -> Cost:
    return Cost(1 + 0.01 * shape.all_variants / SHARD_VARIANTS, NUMPY_MB + 15)


def select(shape: Shape, scans: int, pcs: int) -> Cost:
    seconds = 1 + 2e-5 * (shape.all_samples + shape.all_variants) + scans * reading_seconds(shape)
    memory = (DASK_MB if scans else NUMPY_MB + 15) + (
        75 + 100 * shape.dosages
    ) * shape.variants / MB
    memory += 1.5 * _labels_mb(shape.all_samples, shape.all_variants)
    if pcs:
        seconds += 1.5e-7 * shape.samples * min(shape.all_variants, 100_000)
        memory += shape.samples * (1600 + 8 * 14 * (pcs + 10)) / MB
    return Cost(seconds, memory, 60 * (shape.all_samples + 2 * shape.all_variants) / MB)


def split(shape: Shape) -> Cost:
    memory = NUMPY_MB + 15 + 1.5 * (study_mb(shape) + _labels_mb(shape.all_samples, 0))
    return Cost(1 + shape.all_samples * (2e-5 + 1e-6 * shape.traits), memory)


def check_relatives(shape: Shape) -> Cost:
    memory = (
        NUMPY_MB
        + 40
        + 3000 * min(shape.samples, TILE_SAMPLES) * 2 * shape.call_bytes / MB
        + study_mb(shape)
    )
    return Cost(2 + 6e-5 * shape.all_samples, memory)


def write_tables(shape: Shape, has_kernel: bool) -> Cost:
    rows, n = shape.traits * (shape.samples + shape.variants), shape.samples
    names = 300 * n / MB  # that a saved model keeps
    seconds, memory = 1 + 6e-6 * rows, NUMPY_MB + 15 + study_mb(shape) + names
    if not has_kernel:
        return Cost(seconds, memory, 80 * rows / MB)
    calls, squares = n * shape.variants * (1 + shape.dosages), 4 * n**2
    memory += (2 * squares + 4 * shape.call_bytes * kinship.RUN * n) / MB
    disk = 80 * rows + calls + shape.traits * squares
    return Cost(seconds + reading_seconds(shape) + 5e-9 * disk, memory, disk / MB)


def relating(cost: Cost, cohort: Cohort, n_variants: int, n_trained: int, n_traits: int) -> Cost:
    """For a step that relates a cohort to a saved model's training samples."""
    n = cohort.shape[1]
    tile = min(n, kinship.tile_of_new(n_trained))
    passes = math.ceil(n / tile) * n_variants * (cohort.seconds_per_call * n + 1e-8 * n_trained)
    seconds = passes + 6e-11 * n * n_trained * (n_variants + n_traits * n_trained)
    arrays = 12 * tile * n_trained + 5 * n_trained**2 + kinship.RUN * (40 * tile + 12 * n_trained)
    memory = cost.memory_mb + READER_MB + arrays / MB
    return replace(cost, seconds=cost.seconds + seconds, memory_mb=memory)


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


def write_scores(shape: Shape, n_samples: int, n_variants: int, scores: int, columns: int) -> Cost:
    """`columns` counts the traits and covariates that the cohort is judged by."""
    arrays = n_samples * (400 + 40 * columns) + 100 * shape.variants + 200 * shape.samples
    memory = SCIPY_MB + 15 + _labels_mb(n_samples, n_variants) + arrays / MB
    return Cost(2 + 3e-6 * n_samples * (scores + columns), memory)


def aggregate(shape: Shape, n_models: int) -> Cost:
    rows = shape.chunks * shape.traits
    pairs, n = shape.traits * n_models * (n_models - 1), max(shape.samples, shape.records)
    memory = (SCIPY_MB + (100 + 32 * n_models) * n / MB if pairs else NUMPY_MB) + 15
    return Cost(1 + 1e-4 * rows * n_models + 1e-7 * pairs * n, memory + 600 * rows / MB)


def report(shape: Shape, n_models: int) -> Cost:
    results = shape.traits * n_models
    seconds = 1 + results * (0.12 + 2e-5 * shape.chunks + 5e-8 * shape.samples)
    seconds += shape.traits * (0.3 + 5e-6 * shape.samples)  # the ranking
    figures = results * (100_000 + 700 * shape.chunks)  # each chunk may be a scaffold, with a row
    memory = SCIPY_MB + 40 + (shape.samples * (60 + 20 * n_models) + figures) / MB
    return Cost(seconds, memory, 0.15 * results)
