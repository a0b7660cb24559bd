"""The interface to the variant weights of scores, wherever they are kept."""

from abc import ABC, abstractmethod

import numpy as np

from genofit.genotypes.variants import Variants


class Weights(ABC):
    """The weights of one or more scores that share their variants, as a column for each score.

    Each part is read when it is asked for, as many traits' weights may not fit in memory.
    """

    panel: str  # a key that is equal for two `Weights` with the same variants and means
    ploidy: int
    is_from_genofit = True  # false for a score that was published elsewhere
    rounds_dosages = False  # whether it was trained on dosages as a store rounds them
    columns: list[str]  # a key for each score, which is equal for two scores that are the same

    @abstractmethod
    def variants(self) -> Variants:
        """Return the variants that the scores share."""

    @abstractmethod
    def mean(self) -> np.ndarray:
        """Return each variant's mean dosage in training, with NaN where it is unknown."""

    def frequency(self) -> np.ndarray:
        """Return each effect allele's frequency in training, with NaN where it is unknown."""
        return self.mean() / self.ploidy

    @abstractmethod
    def column(self, place: int) -> np.ndarray:
        """Return each variant's weight per copy of its effect allele, in score number `place`."""

    def centimorgans(self) -> np.ndarray | None:
        """Return each variant's centimorgans, with NaN where unknown; None without a map."""
        return None

    def dominance(self) -> np.ndarray | None:
        """Return what each variant adds for a heterozygote, beyond its weight for one copy.

        It is None if all variants are additive. Only `Weights` with one score have it.
        """
        return None

    def constant(self) -> float:
        """Return the score of a sample that has no copy of any effect allele."""
        return 0.0

    def not_additive(self) -> list[str]:
        """Return the IDs of the rows that are left out, such as haplotypes and interactions."""
        return []
