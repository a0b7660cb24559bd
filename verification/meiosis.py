"""Gametes by simulated crossovers, which fall as a Poisson process along each chromosome."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Loci:
    """Where some loci lie, in any order."""

    chromosome: np.ndarray
    cm: np.ndarray

    @classmethod
    def at_random(cls, count: int, chromosomes: int, rng: np.random.Generator) -> "Loci":
        """Return loci that are scattered over chromosomes of 100 cM."""
        return cls(rng.integers(chromosomes, size=count), rng.uniform(0, 100, count))

    def strands(self, n_gametes: int, rng: np.random.Generator) -> np.ndarray:
        """Return, as gametes × loci, whether each allele comes from the second haplotype."""
        is_second = np.empty((n_gametes, len(self.cm)), bool)
        for chromosome in np.unique(self.chromosome):
            loci = np.flatnonzero(self.chromosome == chromosome)
            length = self.cm[loci].max()
            n_crossovers = rng.poisson(length / 100, n_gametes)
            on_second = np.repeat(rng.random((n_gametes, 1)) < 0.5, len(loci), axis=1)
            for number in range(n_crossovers.max()):
                gametes = np.flatnonzero(n_crossovers > number)
                on_second[gametes] ^= rng.uniform(0, length, (len(gametes), 1)) < self.cm[loci]
            is_second[:, loci] = on_second
        return is_second


def doubled_haploid_values(
    first: np.ndarray, second: np.ndarray, effects: np.ndarray, strands: np.ndarray
) -> np.ndarray:
    """Return the value of the doubled haploid of each gamete from the F₁ of two inbred lines.

    `first` and `second` are the lines' dosages, and `effects` are per copy.
    """
    return np.where(strands, second, first) @ effects
