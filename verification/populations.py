"""Populations that have drifted apart (Balding and Nichols 1995), and people of any mix of them."""

from dataclasses import dataclass

import numpy as np

from genofit.ancestry.calls import Calls


@dataclass(frozen=True)
class Populations:
    """The allele frequencies of some populations at unlinked variants."""

    frequencies: np.ndarray  # variants × populations

    @classmethod
    def drifted(cls, n_variants: int, fsts: list[float], rng: np.random.Generator) -> "Populations":
        """Return populations that each lie so far from a common ancestor."""
        ancestral = rng.uniform(0.1, 0.9, (n_variants, 1))
        precision = 1 / np.array(fsts) - 1
        return cls(rng.beta(ancestral * precision, (1 - ancestral) * precision))

    def unmixed(self, populations: np.ndarray) -> np.ndarray:
        """Return the shares of people who are each of one population, as people × populations."""
        return np.eye(self.frequencies.shape[1])[populations]

    def draw(self, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return calls as variants × people, given each person's share of each population."""
        frequency = self.frequencies @ shares.T
        alleles = rng.random((2, *frequency.shape), np.float32) < frequency
        return np.asarray(alleles.sum(axis=0, dtype=np.int8))

    def true_z(self, calls: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return people × scores: each sum over a person's calls, by its true mean and SD."""
        frequency = self.frequencies @ shares.T
        is_called = calls >= 0
        deviations = is_called * (calls - 2 * frequency)
        variances = is_called * 2 * frequency * (1 - frequency)
        return np.asarray(deviations.T @ weights / np.sqrt(variances.T @ weights**2))


def as_calls(matrix: np.ndarray) -> Calls:
    """Return variants × samples, with -1 where missing, in the form that `ancestry` reads."""
    return Calls(matrix.__getitem__, np.arange(len(matrix)), matrix.shape[1])


def with_missing(calls: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Return the calls with this share of them missing, at random."""
    return np.where(rng.random(calls.shape) < share, np.int8(-1), calls)
