"""What one trait's fit takes. The login node imports this: standard library only."""

import math
from typing import NamedTuple

from genofit.models.bayes import layout
from genofit.models.bayes.layout import CHAINS, READ

# Seconds on one core of a busy AMD EPYC; an idle one takes about two thirds of this.
BUILD_PER_CALL, BUILD_PER_VARIANT = 10e-9, 20e-6
VISIT_PER_CALL, SWEEP_PER_VARIANT = 0.35e-9, 0.3e-6
UPDATE_PER_SAMPLE, UPDATE_PER_FIT = 0.4e-6, 0.5e-3
SCORE_PER_CALL, SCORE_PER_VARIANT = 4e-9, 10e-6
COMPILING_SECONDS, COMPILING_MB = 8.0, 25
THREAD_MB = 3
DOSAGE_VISITS = 3  # a visit to dosages, in visits to calls


class PhaseSeconds(NamedTuple):
    building: float
    sampling: float
    scoring: float


def phase_seconds(
    n_samples: int, n_variants: int, n_folds: int, dosages: bool = False
) -> PhaseSeconds:
    # Each sample trains in every fit but its own fold's.
    visit = VISIT_PER_CALL * n_samples * n_folds * (DOSAGE_VISITS if dosages else 1)
    sweeps = SWEEP_PER_VARIANT * layout.sweeps(n_samples) * (n_folds + 1)
    updates = (UPDATE_PER_SAMPLE * n_samples + UPDATE_PER_FIT) * (n_folds + 1)
    one_pass = n_variants * (visit + sweeps) + updates
    return PhaseSeconds(
        building=n_variants * (BUILD_PER_CALL * n_samples + BUILD_PER_VARIANT),
        sampling=layout.passes(n_samples) * one_pass,
        scoring=n_variants * (SCORE_PER_CALL * n_samples + SCORE_PER_VARIANT),
    )


def cpu_seconds(n_samples: int, n_variants: int, n_folds: int, dosages: bool = False) -> float:
    """For every fold and the final fit, summed over threads, with nothing compiled yet."""
    return COMPILING_SECONDS + sum(phase_seconds(n_samples, n_variants, n_folds, dosages))


def memory_mb(
    n_samples: int,
    n_variants: int,
    n_folds: int,
    n_covariates: int,
    tile_samples: int,
    threads: int,
    dosages: bool = False,
) -> int:
    """The peak, beyond an interpreter with numba loaded."""
    fits, columns = n_folds + 1, n_covariates + 1
    per_sample = fits * (8 * CHAINS + 64) + 8 * 5 * columns + threads * 8 * 4 * CHAINS
    per_variant = fits * (4 * CHAINS + 8) + 4 * CHAINS
    variants = layout.segment_variants(n_samples, n_variants, fits, columns, dosages)
    segment = variants // layout.BLOCK * layout.block_bytes(n_samples, fits, columns, dosages)
    reading = threads * (10 if dosages else 2) * READ * min(tile_samples, n_samples)
    bases = 8 * columns**2 * (3 * fits + 4)
    total = n_samples * per_sample + n_variants * per_variant + segment + reading + bases
    return COMPILING_MB + THREAD_MB * threads + math.ceil(total / 1e6)


def disk_mb(
    n_samples: int, n_variants: int, n_folds: int, n_covariates: int = 0, dosages: bool = False
) -> int:
    """Working files, which are deleted when the fit ends."""
    fits = n_folds + 1
    blocks = math.ceil(n_variants / layout.BLOCK)
    segments = blocks * layout.block_bytes(n_samples, fits, n_covariates + 1, dosages)
    checkpoint = fits * (n_samples * (8 * CHAINS + 32) + n_variants * (4 * CHAINS + 8))
    return math.ceil((segments + 2 * checkpoint) / 1e6) + 1
