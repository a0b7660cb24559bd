"""What a fit takes. The login node imports this: standard library only."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.models.bayes import layout
from genofit.models.bayes.layout import BLOCK, DRAWS, LANES, READ, Settings

# Seconds on one core of a busy AMD EPYC; an idle one takes about two thirds of this.
PACK_PER_CALL, GRAM_PER_CALL, GRAM_PER_VARIANT = 3e-9, 5e-9, 10e-6
VISIT_PER_CALL, VISIT_PER_VARIANT, SWEEP_PER_VARIANT = 0.45e-9, 0.9e-6, 0.3e-6
UPDATE_PER_SAMPLE, UPDATE_PER_VECTOR = 0.6e-6, 1e-3
READ_PER_CALL, SCORE_PER_CALL, SCORE_PER_VARIANT = 5e-9, 0.4e-9, 30e-6
COMPILING_SECONDS, COMPILING_MB = 15.0, 25
THREAD_MB = 5
DOSAGE_VISITS = 4  # a visit to dosages, in visits to calls


class PhaseSeconds(NamedTuple):
    building: float
    sampling: float
    scoring: float


@dataclass(frozen=True)
class Size:
    """Of traits that are fitted together, each taken to have its own gaps."""

    samples: int
    variants: int
    fits: int
    traits: int
    columns: int
    dosages: bool = False

    @property
    def settings(self) -> Settings:
        return Settings.for_size(self.samples, self.fits)

    @property
    def teams(self) -> int:
        return self.traits * len(layout.teams(self.fits))

    @property
    def vectors(self) -> int:
        return self.teams * self.settings.chains

    def seconds(self) -> PhaseSeconds:
        n, m, settings = self.samples, self.variants, self.settings
        visit = VISIT_PER_CALL * n * (DOSAGE_VISITS if self.dosages else 1)
        visit += VISIT_PER_VARIANT + SWEEP_PER_VARIANT * settings.sweeps
        one_pass = m * visit + UPDATE_PER_SAMPLE * n + UPDATE_PER_VECTOR
        grams = self.traits * (GRAM_PER_CALL * n + GRAM_PER_VARIANT)
        scores = self.traits * (SCORE_PER_CALL * n * self.fits + SCORE_PER_VARIANT)
        return PhaseSeconds(
            building=m * (PACK_PER_CALL * n + grams),
            sampling=settings.passes * self.vectors * one_pass,
            scoring=m * (READ_PER_CALL * n + scores),
        )

    def memory_mb(self, tile_samples: int, threads: int) -> int:
        """The peak, beyond an interpreter with numba loaded."""
        block = layout.block_bytes(self.samples, self.teams, self.columns, self.dosages)
        segment = layout.segment_variants(self.variants, block, self.dosages)
        draws = self.vectors * segment * 8 * LANES * self.settings.sweeps
        busy, tile = min(threads, self.vectors), min(tile_samples, self.samples, TILE_SAMPLES)
        per_sample = self.traits * 8 * (self.fits + 8) + 8 * 5 * self.columns + busy * 64 * LANES
        reading = threads * (10 if self.dosages else 6) * READ * tile
        mapping = self.traits * 4 * (2 * READ + DRAWS) * (layout.MAPPED_SAMPLES + 2000)
        bases = 8 * self.columns**2 * (self.traits * self.fits + (self.teams + busy) * LANES)
        total = self._state_bytes() + self.samples * (per_sample + self.teams * 8 * LANES)
        total += self.variants * (40 + 30 * self.traits) + segment // BLOCK * block
        total += draws + reading + mapping + bases
        return COMPILING_MB + THREAD_MB * threads + math.ceil(total / 1e6)

    def disk_mb(self) -> int:
        """Working files, which are deleted when the fit ends."""
        block = layout.block_bytes(self.samples, self.teams, self.columns, self.dosages)
        draws = self.traits * self.variants * 4 * (DRAWS + LANES)
        total = math.ceil(self.variants / BLOCK) * block + 2 * self._state_bytes() + draws
        return math.ceil(total / 1e6) + 1

    def _state_bytes(self) -> int:
        return self.vectors * LANES * (44 * self.samples + 14 * self.variants)
