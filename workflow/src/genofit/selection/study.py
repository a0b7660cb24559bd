"""The design that every trait and model shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Study:
    """One entry per selected sample."""

    fold: np.ndarray  # 0 to n_folds - 1; n_folds for a sample that never trains
    n_folds: int
    covariates: np.ndarray  # samples × columns, without an intercept; may be collinear
    seed: int
    groups: np.ndarray | None = None  # numbered from 0

    @cached_property
    def design(self) -> np.ndarray:
        return np.column_stack([np.ones(len(self.fold)), self.covariates])

    def training_rows(self, values: np.ndarray, held_out: tuple[int, ...] = ()) -> np.ndarray:
        """The samples that have the trait, outside the test set and the held-out folds."""
        return ~np.isnan(values) & ~np.isin(self.fold, (*held_out, self.n_folds))

    def test_rows(self, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values) & (self.fold == self.n_folds)

    def outer_sets(self) -> list[tuple[int, ...]]:
        """What each fold's fit holds out, then the fit on all training samples."""
        return [*((fold,) for fold in range(self.n_folds)), ()]

    def predicting_set(self, values: np.ndarray) -> np.ndarray:
        """For each sample, which of `outer_sets` predicts it."""
        return np.where(np.isnan(values), self.n_folds, self.fold)
