"""A trait as the models see it: a value for each record, a kind, and its splits."""

from dataclasses import dataclass

import numpy as np

from genofit.study.kinds import TraitKind
from genofit.study.splits import Splits
from genofit.study.study import Study


@dataclass(frozen=True)
class Trait:
    """One trait of a study. Every mask that it gives has an entry for each record."""

    name: str
    kind: TraitKind
    values: np.ndarray  # one for each of the study's records; NaN where a record lacks the trait
    splits: Splits  # in plain cross-validation, the same object for all traits
    column: str | None = None  # the column that `phenotypes.split_by` made this trait of

    @property
    def has_value(self) -> np.ndarray:
        """A mask of the records that have this trait."""
        return ~np.isnan(self.values)

    def training_rows(self, fit: int = -1) -> np.ndarray:
        """Return a mask of the records that a fit trains on; by default, the final fit."""
        return self.splits.training_rows(self.values, self.splits.fits[fit].held_out)

    def cross_validated_rows(self) -> np.ndarray:
        """Return a mask of the records on which any fit but the final one is evaluated."""
        return self.predicting_fit() < self.splits.n_fits - 1

    def test_rows(self) -> np.ndarray:
        """Return a mask of the records that have a value, and that no fit trains on."""
        return self.has_value & (self.splits.fold == self.splits.n_folds)

    def retested_rows(self, study: Study) -> np.ndarray:
        """Return a mask of the cross-validated records whose individual also trained their fit."""
        predicting_fit = self.predicting_fit()
        is_retested = np.zeros(len(self.values), bool)
        for fit in range(self.splits.n_fits - 1):
            has_trained = study.individuals_with(self.training_rows(fit))
            is_retested |= (predicting_fit == fit) & has_trained[study.records.individual]
        return is_retested

    def shown_rows(self, study: Study) -> np.ndarray:
        """Return a mask of the records that make up their individual's row in predictions/.

        Those are all that have the trait or, if the folds are environments, those of its last one.
        """
        if self.splits.environment is None:
            return self.has_value
        individual = study.records.individual
        last_fold = np.full(len(study.individuals), -1)
        np.maximum.at(last_fold, individual[self.has_value], self.splits.fold[self.has_value])
        return self.has_value & (self.splits.fold == last_fold[individual])

    def predicting_fit(self) -> np.ndarray:
        """Return for each record the index of the fit that is evaluated on it, or else the last."""
        fold = np.where(self.has_value, self.splits.fold, self.splits.n_folds)
        return self.splits.fit_of_fold[fold]
