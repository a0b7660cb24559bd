"""Scores that share their variants, wherever they are kept."""

from abc import ABC, abstractmethod

import numpy as np

from genofit.genotypes.variants import Variants


class Weights(ABC):
    """Each part is read when it is asked for, as many traits' weights may not fit in memory."""

    panel: str  # equal for two that have the same variants and means
    ploidy: int
    columns: list[str]  # a key for each score, equal for two that are the same

    @abstractmethod
    def variants(self) -> Variants: ...

    @abstractmethod
    def mean(self) -> np.ndarray:
        """Each variant's dosage in training; NaN where unknown."""

    def frequency(self) -> np.ndarray:
        return self.mean() / self.ploidy

    @abstractmethod
    def column(self, place: int) -> np.ndarray:
        """Per copy of the effect allele."""

    def not_additive(self) -> list[str]:
        """The IDs of rows that are left out."""
        return []
