"""The time, memory and disk that a fit takes.

The login node imports this module, so it uses the standard library only.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.models.bayes import layout
from genofit.models.bayes.layout import (
    BLOCK,
    FLOAT32_BYTES,
    LANES,
    REGION_DRAWS,
    REGION_SAMPLES,
    SamplerSettings,
)

# Seconds on one core of a busy AMD EPYC with AVX-512.
# Building the working file:
PACK_PER_CALL = 2e-9
GRAM_PER_CALL = 2e-9
GRAM_PER_VARIANT = 10e-6
# One pass of one vector of chains:
EFFECT_UPDATE_PER_CALL = 0.28e-9
EFFECT_UPDATE_PER_VARIANT = 0.6e-6
SWEEP_PER_VARIANT = 0.15e-6
PRIOR_UPDATE_PER_SAMPLE = 0.3e-6
PRIOR_UPDATE_PER_VECTOR = 1e-3
# Scoring:
READ_PER_CALL = 2e-9
SCORE_PER_CALL = 0.4e-9
SCORE_PER_VARIANT = 30e-6

DOSAGE_SLOWDOWN = 4  # an effect's update takes this many times as long for a dosage as for a call
LOADING_SECONDS = 1.5  # of compiled kernels. A job's spare minutes cover compiling them once.
COMPILING_MB = 25
THREAD_MB = 5

FLOAT64_BYTES = 8
# A chain has a residual, a target and a sum of fitted values in float32, and up to four moments.
CHAIN_BYTES_PER_SAMPLE = 3 * FLOAT32_BYTES + 4 * FLOAT64_BYTES
# It has an effect and two sums in float32, and the variant's share of the prior's terms.
CHAIN_BYTES_PER_VARIANT = 3 * FLOAT32_BYTES + 2


class PhaseSeconds(NamedTuple):
    """The CPU seconds that each phase of a fit is expected to take."""

    building: float
    sampling: float
    scoring: float


@dataclass(frozen=True)
class BatchSize:
    """The size of a batch of traits that are fitted together, from which its costs follow.

    Each trait is taken to have its own pattern of missing values, which is the costliest case.
    """

    samples: int
    variants: int
    fits: int
    traits: int
    columns: int  # of the design
    has_dosages: bool = False
    training: int | None = None  # the fewest samples that train any trait; by default, all

    @property
    def settings(self) -> SamplerSettings:
        """The settings that the sampler will use."""
        return SamplerSettings.for_size(self.samples, self.fits, self.training)

    @property
    def n_fit_groups(self) -> int:
        """How many fit groups all the traits have together."""
        return self.traits * len(layout.fit_groups(self.fits))

    @property
    def n_vectors(self) -> int:
        """How many vectors of chains all the traits have together."""
        return self.n_fit_groups * self.settings.chains

    def seconds(self) -> PhaseSeconds:
        """Return the expected CPU seconds of each phase."""
        gram_seconds = self.traits * (GRAM_PER_CALL * self.samples + GRAM_PER_VARIANT)
        score_seconds = self.traits * (
            SCORE_PER_CALL * self.samples * self.fits + SCORE_PER_VARIANT
        )
        return PhaseSeconds(
            building=self.variants * (PACK_PER_CALL * self.samples + gram_seconds),
            sampling=self.settings.passes * self.n_vectors * self._pass_seconds(),
            scoring=self.variants * (READ_PER_CALL * self.samples + score_seconds),
        )

    def _pass_seconds(self) -> float:
        """Return the CPU seconds of one pass of one vector of chains."""
        per_variant = EFFECT_UPDATE_PER_CALL * self.samples
        if self.has_dosages:
            per_variant *= DOSAGE_SLOWDOWN
        per_variant += EFFECT_UPDATE_PER_VARIANT + SWEEP_PER_VARIANT * self.settings.sweeps
        effect_updates = self.variants * per_variant
        return effect_updates + PRIOR_UPDATE_PER_SAMPLE * self.samples + PRIOR_UPDATE_PER_VECTOR

    def memory_mb(self, tile_samples: int, threads: int) -> int:
        """Return the peak memory, beyond that of an interpreter with numba loaded."""
        busy_threads = min(threads, self.n_vectors)
        n_bases = self.traits * self.fits + (self.n_fit_groups + busy_threads) * LANES
        total_bytes = (
            self._chain_bytes()
            + self.samples * self._other_bytes_per_sample(busy_threads)
            + self.variants * (40 + 30 * self.traits)  # annotations, and each trait's results
            + self._segment_bytes()
            + self._scoring_bytes(tile_samples, threads)
            + n_bases * FLOAT64_BYTES * self.columns**2
        )
        return COMPILING_MB + THREAD_MB * threads + math.ceil(total_bytes / 1e6)

    def disk_mb(self) -> int:
        """Return the size of the working files, which are deleted when the fit ends."""
        segments = math.ceil(self.variants / BLOCK) * self._block_bytes()
        checkpoints = 2 * self._chain_bytes()  # a new one is written before the old one goes
        region_draws = self.traits * self.variants * FLOAT32_BYTES * (REGION_DRAWS + LANES)
        return math.ceil((segments + checkpoints + region_draws) / 1e6) + 1

    def _chain_bytes(self) -> int:
        """Return the size of the state of all chains."""
        per_chain = CHAIN_BYTES_PER_SAMPLE * self.samples + CHAIN_BYTES_PER_VARIANT * self.variants
        return self.n_vectors * LANES * per_chain

    def _other_bytes_per_sample(self, busy_threads: int) -> int:
        """Return the memory that a sample takes outside the chains' state and the genotypes."""
        scores_and_results = self.traits * FLOAT64_BYTES * (self.fits + 8)
        design_copies = 5 * FLOAT64_BYTES * self.columns
        temporaries = busy_threads * 8 * FLOAT64_BYTES * LANES
        masks_and_values = self.n_fit_groups * 2 * FLOAT32_BYTES * LANES
        return scores_and_results + design_copies + temporaries + masks_and_values

    def _block_bytes(self) -> int:
        """Return the size of one block in the working file."""
        return layout.block_bytes(self.samples, self.n_fit_groups, self.columns, self.has_dosages)

    def _segment_bytes(self) -> int:
        """Return the memory of one loaded segment, with the random numbers for its sweeps."""
        n_variants = layout.segment_variants(self.variants, self._block_bytes(), self.has_dosages)
        n_effect_draws = self.n_vectors * LANES * n_variants * self.settings.sweeps
        random_numbers = n_effect_draws * 2 * FLOAT32_BYTES  # a uniform and a normal one for each
        return n_variants // BLOCK * self._block_bytes() + random_numbers

    def _scoring_bytes(self, tile_samples: int, threads: int) -> int:
        """Return the memory for reading tiles of genotypes and measuring the chunks' variances."""
        tile = min(tile_samples, self.samples, TILE_SAMPLES)
        per_read = layout.variants_per_read(self.has_dosages)
        bytes_per_genotype = 10 if self.has_dosages else 4
        reading = threads * bytes_per_genotype * per_read * tile
        # Two reads' genotypes and every draw's genetic values are held at once, with some margin.
        region_values = (2 * per_read + 2 * REGION_DRAWS) * REGION_SAMPLES
        copies = threads * per_read * REGION_SAMPLES if self.traits > 1 else 0
        return reading + FLOAT32_BYTES * (self.traits * region_values + copies)
