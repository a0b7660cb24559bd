"""For each fit, the records that it trains on and those that it is evaluated on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

MIN_TRAINING_SAMPLES = 3


@dataclass(frozen=True)
class Split:
    """One fit's use of the folds. A fold that is held out need not be evaluated."""

    held_out: tuple[int, ...]  # the folds that it does not train on
    evaluated: tuple[int, ...]  # those among them that it predicts


FINAL_SPLIT = Split(held_out=(), evaluated=())


@dataclass(frozen=True)
class Splits:
    """The records' folds, and how each fit uses them.

    The last fit is the final one. It trains on every fold, and predicts the records that are in
    none: the test set, and records that lack the trait.
    """

    fold: np.ndarray  # each record's index into `labels`, or `n_folds` if it never trains
    labels: Sequence[str]
    fits: Sequence[Split]
    environment: str | None = None  # the column whose levels the folds are, if they are such
    new_parents: bool = False  # whether each fit is evaluated on hybrids of two held-out parents

    @classmethod
    def cross_validation(cls, fold: np.ndarray, labels: Sequence[str]) -> "Splits":
        """Return the splits that hold out and evaluate each fold in turn."""
        fits = [Split(held_out=(number,), evaluated=(number,)) for number in range(len(labels))]
        return cls(fold, labels, [*fits, FINAL_SPLIT])

    @classmethod
    def final_fit_only(cls, fold: np.ndarray, labels: Sequence[str]) -> "Splits":
        """Return the splits of `folds: 0`. The folds serve only a model that tunes on some."""
        return cls(fold, labels, [FINAL_SPLIT])

    @classmethod
    def of_training_sets(cls, trains: np.ndarray) -> "Splits":
        """Return splits that train as a mask of fits × records says, and evaluate nothing.

        Records that train the same fits make one fold. The last fit must have all that train any.
        """
        fits_of_fold, fold_of_trained = np.unique(trains.T[trains[-1]], axis=0, return_inverse=True)
        n_folds = len(fits_of_fold)
        fold = np.full(trains.shape[1], n_folds)
        fold[trains[-1]] = fold_of_trained
        fits = [
            Split(held_out=tuple(np.flatnonzero(~fold_trains).tolist()), evaluated=())
            for fold_trains in fits_of_fold.T
        ]
        return cls(fold, [str(number + 1) for number in range(n_folds)], fits)

    @property
    def n_folds(self) -> int:
        return len(self.labels)

    @property
    def n_fits(self) -> int:
        return len(self.fits)

    @property
    def is_cross_validated(self) -> bool:
        """Whether there is any fit besides the final one."""
        return self.n_fits > 1

    @property
    def held_out(self) -> list[tuple[int, ...]]:
        """For each fit, the folds that it does not train on."""
        return [split.held_out for split in self.fits]

    @cached_property
    def fit_of_fold(self) -> np.ndarray:
        """For each value of `fold`, the index of the fit that is evaluated on it, or the last."""
        fit_of_fold = np.full(self.n_folds + 1, self.n_fits - 1)
        for fit, split in enumerate(self.fits):
            fit_of_fold[list(split.evaluated)] = fit
        return fit_of_fold

    def training_rows(self, values: np.ndarray, held_out: tuple[int, ...] = ()) -> np.ndarray:
        """Return a mask of the records with a value, outside the test set and `held_out`."""
        return ~np.isnan(values) & ~np.isin(self.fold, (*held_out, self.n_folds))


def is_learnable(observed: np.ndarray) -> bool:
    """Return whether there are enough training values, and they are not all the same."""
    return len(observed) >= MIN_TRAINING_SAMPLES and bool(np.ptp(observed))
