"""The terms in which steps and methods state what they take.

Seconds are for one core of a modest machine. Memory is one process's peak, in MB.
"""

from dataclasses import dataclass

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
    dosages: bool = False
    fits: int = 1  # of each trait by a genome-wide model
    records: int = 0
    folds_by_trait: bool = False
    levels: int = 0  # of the random columns
    observations: tuple[int, ...] = ()  # to which each trait's training records reduce, at most

    @property
    def call_bytes(self) -> int:
        return 4 if self.dosages else 1


@dataclass(frozen=True)
class Cost:
    seconds: float  # of all the step's jobs together
    memory_mb: float
    disk_mb: float = 0
    start_seconds: float = 1  # of each job
    guessed_mb: float = 0  # more that foreign code may take; asked for as far as the site allows


@dataclass(frozen=True)
class Tiling:
    samples: int
    traits: int


SMALLEST_TILES = Tiling(500, 1)


def study_mb(shape: Shape) -> float:
    per_sample = 8 * (10 + 2 * shape.traits + 5 * shape.columns)
    return (max(shape.samples, shape.records) * per_sample + 50 * shape.variants) / MB


def reading_seconds(shape: Shape) -> float:
    return 2e-9 * shape.call_bytes * shape.all_samples * shape.variants
