"""What a run of variants adds to each fit's scores, summed in one fixed order."""

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes.packed import Doubles, Indices, Singles
from genofit.study.genotypes import Genotypes

AT_ONCE = 512  # samples, so that their sums stay in the processor's cache


class RunScores:
    """Adds to `scores`, as (fit, sample), and keeps Z of the `mapped` samples."""

    def __init__(
        self, genotypes: Genotypes, weights: Doubles, scores: Doubles, mapped: Indices
    ) -> None:
        self._terms = genotypes.mean.astype(np.float64), 1 / genotypes.scale.astype(np.float64)
        self._weights, self._scores, self._mapped = weights.astype(np.float64), scores, mapped
        self.mapped_z = np.empty((len(weights), len(mapped)), np.float32)

    def add(self, samples: slice, dosages: Singles) -> None:
        """Threads may add different samples at once."""
        into = self._scores, self._mapped, self.mapped_z
        _add(np.ascontiguousarray(dosages), int(samples.start), *self._terms, self._weights, *into)


@kernel()
def _add(
    dosages: Singles,
    first: int,
    mean: Doubles,
    inverse_scale: Doubles,
    weights: Doubles,
    scores: Doubles,
    mapped: Indices,
    mapped_z: Singles,
) -> None:
    for start in range(0, dosages.shape[1], AT_ONCE):
        count, origin = min(AT_ONCE, dosages.shape[1] - start), first + start
        low, high = np.searchsorted(mapped, origin), np.searchsorted(mapped, origin + count)
        z, sums = np.empty(count), np.zeros((len(scores), count))
        for j in range(len(dosages)):
            own, centre, factor = dosages[j, start : start + count], mean[j], inverse_scale[j]
            for i in range(count):
                z[i] = 0.0 if own[i] < 0 else (own[i] - centre) * factor
            for fit in range(len(sums)):
                weight, total = weights[j, fit], sums[fit]
                for i in range(count):
                    total[i] += weight * z[i]
            for k in range(low, high):
                mapped_z[j, k] = z[mapped[k] - origin]
        for fit in range(len(sums)):
            for i in range(count):
                scores[fit, origin + i] += sums[fit, i]
