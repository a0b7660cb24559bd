"""The design that every trait and model shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genofit.study.records import Records
from genofit.study.splits import Splits


@dataclass(frozen=True)
class Study:
    """One entry per selected sample."""

    splits: Splits
    covariates: np.ndarray  # samples × columns, without an intercept; may be collinear
    seed: int
    given_records: Records | None = None

    @cached_property
    def inner(self) -> "Study":
        return self if self.splits.validated else replace(self, splits=self.splits.inner)

    def of(self, trait: str) -> "Study":
        """With that trait's folds, where records are held out."""
        return replace(self, splits=self.splits.of(trait)) if self.splits.by_trait else self

    @cached_property
    def design(self) -> np.ndarray:
        return np.column_stack([np.ones(len(self.covariates)), self.covariates])

    @cached_property
    def records(self) -> Records:
        return self.given_records or Records.plain(len(self.covariates))

    @cached_property
    def record_design(self) -> np.ndarray:
        if (records := self.given_records) is None:
            return self.design
        design = self.design[records.sample]
        if records.covariates is not None:
            design[:, 1 + records.varying] = records.covariates
        return design

    def usual_conditions(self, values: np.ndarray) -> np.ndarray:
        """The mean of the covariates that vary by record, over a trait's training records."""
        records, rows = self.records, self.record_splits.training_rows(values)
        own = self.record_design[:, 1 + records.varying][rows]
        return np.asarray(records.weight[rows] @ own / records.weight[rows].sum())

    @cached_property
    def of_records(self) -> "Study":
        """As if each record were a sample."""
        return (
            Study(self.record_splits, self.record_design[:, 1:], self.seed)
            if self.given_records
            else self
        )

    @cached_property
    def record_splits(self) -> Splits:
        """A sample's records are one group, unless it is in a wider one."""
        splits, sample = self.splits, self.records.sample
        if np.array_equal(sample, np.arange(len(splits.fold))):
            return splits
        groups = sample if splits.groups is None else splits.groups[sample]
        return replace(
            splits, fold=splits.fold[sample], is_test=splits.is_test[sample], groups=groups
        )
