"""Which fold each individual is in, and the splits of records that follow from that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from genofit.study.records import Records
from genofit.study.splits import Split, Splits


@dataclass(frozen=True)
class Assignment:
    """One draw of the folds. Its arrays have an entry for each individual."""

    fold: np.ndarray  # an index into `labels`, or their number for one that never trains
    labels: Sequence[str]
    is_test: np.ndarray
    is_cross_validated: bool = True  # False for `folds: 0`
    # Under `hold_out: records`, each trait has its own folds, which take the place of `fold`.
    fold_by_trait: Mapping[str, np.ndarray] | None = None
    # Each trait's fits, where they are not those of plain cross-validation.
    fits_by_trait: Mapping[str, Sequence[Split]] | None = None
    # Under `validation.environment`: its column, and each record's fold. An individual's `fold`
    # is then that of its last level.
    environment: str | None = None
    record_fold: np.ndarray | None = None
    new_parents: bool = False  # under `hold_out: parents`

    def splits_by_trait(self, records: Records, names: Sequence[str]) -> dict[str, Splits]:
        """Return each named trait's splits. Traits with the same folds share one object."""
        if self.fits_by_trait is not None:
            fold = self.fold[records.individual] if self.record_fold is None else self.record_fold
            return {
                name: Splits(
                    fold, self.labels, self.fits_by_trait[name], self.environment, self.new_parents
                )
                for name in names
            }
        if self.fold_by_trait is None:
            return dict.fromkeys(names, self._splits(self.fold, records))
        return {name: self._splits(self.fold_by_trait[name], records) for name in names}

    def _splits(self, fold: np.ndarray, records: Records) -> Splits:
        """Return the splits in which each record is in its individual's fold."""
        fold_of_record = fold if records.is_one_each else fold[records.individual]
        if self.is_cross_validated:
            return Splits.cross_validation(fold_of_record, self.labels)
        return Splits.final_fit_only(fold_of_record, self.labels)
