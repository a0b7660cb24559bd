"""What some variants add to each fit's genetic values, Z w, summed in one fixed order."""

from typing import NamedTuple

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes.arrays import Doubles, Indices, Singles
from genofit.models.bayes.lanes import in_kernel
from genofit.study.genotypes import Genotypes

SAMPLES_AT_ONCE = 512  # few enough for their sums to stay in the processor's cache


class ScoringArrays(NamedTuple):
    """What the kernel reads and fills for some variants."""

    mean: Doubles  # of each variant's dosages
    inverse_scale: Doubles
    weights: Doubles  # variants × fits
    genetic_values: Doubles  # fits × samples
    kept_samples: Indices
    kept_z: Singles  # variants × kept samples


class VariantScorer:
    """Adds some variants' part to the genetic values, and keeps their Z for some of the samples."""

    def __init__(
        self, genotypes: Genotypes, weights: Doubles, genetic_values: Doubles, kept_samples: Indices
    ) -> None:
        """`weights` is variants × fits, `genetic_values` is fits × samples, and indices ascend."""
        self._genotypes = genotypes
        self._arrays = ScoringArrays(
            mean=genotypes.mean.astype(np.float64),
            inverse_scale=1 / genotypes.scale.astype(np.float64),
            weights=np.ascontiguousarray(weights, np.float64),
            genetic_values=genetic_values,
            kept_samples=kept_samples,
            kept_z=np.empty((len(weights), len(kept_samples)), np.float32),
        )

    def add_tile(self, samples: slice) -> None:
        """Read and score a run of samples. Threads may add different runs at once."""
        values = np.ascontiguousarray(self._genotypes.read(samples=samples))
        add = _add_calls if self._genotypes.has_calls else _add_dosages
        add(values, int(samples.start), self._arrays)

    def z_of(self, samples: Indices) -> Singles:
        """Return Z as variants × some of the kept samples, once every tile has been added."""
        kept_samples = self._arrays.kept_samples
        if len(samples) == len(kept_samples):
            return self._arrays.kept_z
        return self._arrays.kept_z.take(np.searchsorted(kept_samples, samples), axis=1)


# A kernel may have only one signature, so there is one for each type of genotype.
@kernel()
def _add_calls(calls: np.ndarray, first_of_tile: int, arrays: ScoringArrays) -> None:
    """Do `_add_tile` for hard calls."""
    _add_tile(calls, first_of_tile, arrays)


@kernel()
def _add_dosages(dosages: Singles, first_of_tile: int, arrays: ScoringArrays) -> None:
    """Do `_add_tile` for dosages."""
    _add_tile(dosages, first_of_tile, arrays)


@in_kernel
def _add_tile(dosages: np.ndarray, first_of_tile: int, arrays: ScoringArrays) -> None:
    """Add Z @ weights to a tile of samples' genetic values, and copy Z of those that are kept.

    `dosages` is variants × samples, negative where missing, and starts at sample `first_of_tile`.
    """
    mean, inverse_scale, weights, genetic_values, kept_samples, kept_z = arrays
    n_fits = len(genetic_values)
    for start in range(0, dosages.shape[1], SAMPLES_AT_ONCE):
        n_samples = min(SAMPLES_AT_ONCE, dosages.shape[1] - start)
        first_sample = first_of_tile + start
        first_kept = np.searchsorted(kept_samples, first_sample)
        end_of_kept = np.searchsorted(kept_samples, first_sample + n_samples)
        z = np.empty(n_samples)
        sums = np.zeros((n_fits, n_samples))
        for j in range(len(dosages)):
            variant_dosages = dosages[j, start : start + n_samples]
            centre = mean[j]
            factor = inverse_scale[j]
            for i in range(n_samples):
                z[i] = 0.0 if variant_dosages[i] < 0 else (variant_dosages[i] - centre) * factor
            for fit in range(n_fits):
                weight = weights[j, fit]
                fit_sums = sums[fit]
                for i in range(n_samples):
                    fit_sums[i] += weight * z[i]
            for kept in range(first_kept, end_of_kept):
                kept_z[j, kept] = z[kept_samples[kept] - first_sample]
        for fit in range(n_fits):
            for i in range(n_samples):
                genetic_values[fit, first_sample + i] += sums[fit, i]
