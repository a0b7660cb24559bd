"""The scores that one model builds on: their weights, and each genotyped individual's values."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.files import load_arrays, save_arrays
from genofit.genotypes.indexing import slices
from genofit.progress import progress
from genofit.study.genotypes import Genotypes

VARIANTS_AT_ONCE = 500
SAMPLES_AT_ONCE = 10_000


@dataclass(frozen=True)
class ScoreSet:
    """Scores that are sums of a study's standardised genotypes Z."""

    weights: np.ndarray  # scores × kept variants, in single precision
    values: np.ndarray  # scores × genotyped individuals; `weights` times Z

    @classmethod
    def of(cls, weights: np.ndarray, genotypes: Genotypes) -> "ScoreSet":
        """Return the scores that have these weights, in one pass over the weighted variants."""
        weighted = np.flatnonzero(weights.any(axis=0))
        values = np.zeros((len(weights), genotypes.n_samples))
        blocks = slices(len(weighted), VARIANTS_AT_ONCE)
        for block in progress(blocks, len(blocks), "Summing scores"):
            variants = weighted[block]
            subset = genotypes.subset(variants)
            for samples in genotypes.tiles(SAMPLES_AT_ONCE):
                values[:, samples] += weights[:, variants] @ subset.standardised(samples)
        return cls(weights, values)

    @property
    def sd(self) -> np.ndarray:
        """Each score's standard deviation, or 1 if it does not vary."""
        sd = self.values.std(axis=1)
        return np.where(sd > 0, sd, 1)

    def standardised(self, n_individuals: int) -> np.ndarray:
        """Return individuals × scores in SDs. One without genotypes gets the mean, which is 0."""
        n_ungenotyped = n_individuals - self.values.shape[1]
        return np.pad(self.values.T / self.sd, ((0, n_ungenotyped), (0, 0)))

    def variant_weights(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the weights on Z of the sum of the standardised scores times the coefficients."""
        total = np.zeros(self.weights.shape[1])
        for weights, factor in zip(self.weights, coefficients / self.sd, strict=True):
            total += factor * weights.astype(float)
        return total

    def save(self, path: Path) -> None:
        """Write both arrays as one .npz file."""
        save_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> "ScoreSet":
        """Read what `save` wrote."""
        return cls(*load_arrays(path, "weights", "values"))
