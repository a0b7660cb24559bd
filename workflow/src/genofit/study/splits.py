"""Which samples each fit trains on, and which it is judged on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

MIN_TRAINING_SAMPLES = 3


@dataclass(frozen=True)
class Splits:
    """A partition of the selected samples. Its arrays have an entry for each."""

    fold: np.ndarray  # an index into `labels`; n_folds for a sample that never trains
    labels: Sequence[str]
    is_test: np.ndarray
    groups: np.ndarray | None = None  # numbered from 0
    # False for `folds: 0`. The folds then serve only a model that needs some within its one fit.
    validated: bool = True
    by_trait: Mapping[str, np.ndarray] | None = None  # in place of `fold`, if records are held out

    def of(self, trait: str) -> "Splits":
        return replace(self, fold=self.by_trait[trait], by_trait=None) if self.by_trait else self

    @property
    def inner(self) -> "Splits":
        return replace(self, validated=True)

    @property
    def n_folds(self) -> int:
        return len(self.labels)

    @property
    def held_out(self) -> list[tuple[int, ...]]:
        """For each fit, the folds that it leaves out and is judged on. The last leaves out none."""
        return [*((fold,) for fold in range(self.n_folds) if self.validated), ()]

    @property
    def training_name(self) -> str:
        """In the tables' `split` column."""
        return "cv" if self.validated else "train"

    @property
    def shown_labels(self) -> np.ndarray:
        """To be indexed by `fold`."""
        return np.array([*(name if self.validated else None for name in self.labels), None], object)

    def training_rows(self, values: np.ndarray, held_out: tuple[int, ...] = ()) -> np.ndarray:
        """The samples that have the trait, outside the test set and the held-out folds."""
        return ~np.isnan(values) & ~np.isin(self.fold, (*held_out, self.n_folds))

    def test_rows(self, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values) & (self.fold == self.n_folds)

    def predicting_fit(self, values: np.ndarray) -> np.ndarray:
        """For each sample, the place in `held_out` of the fit that predicts it."""
        return np.where(np.isnan(values), self.n_folds, self.fold) * self.validated


def is_learnable(values: np.ndarray) -> bool:
    return len(values) >= MIN_TRAINING_SAMPLES and bool(np.ptp(values))
