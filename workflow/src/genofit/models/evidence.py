"""One model's held-out predictions of one trait, and every statistic of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from genofit.evaluation import genetic
from genofit.evaluation.agreement import auc, pearson_r
from genofit.evaluation.comparison import Judged
from genofit.evaluation.judge import Judge
from genofit.evaluation.r2 import r_squared, raised_bound
from genofit.models.fixed import FixedEffects
from genofit.models.logistic import fit_logistic
from genofit.study.chunks import group_indices
from genofit.study.study import Study

Row = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    """Its arrays have an entry for each of the study's records; the judge says which count."""

    split: str
    study: Study
    judge: Judge
    predicted: np.ndarray
    value: np.ndarray | None  # the genetic part alone
    prevalence: float | None = None

    @property
    def judged(self) -> Judged:
        rows = np.flatnonzero(self.judge.rows)
        return Judged(rows, self.judge.observed, self.predicted[rows], self._units)

    @cached_property
    def _units(self) -> np.ndarray | None:
        return None if self.judge.groups is None else self.judge.groups[self.judge.rows]

    @cached_property
    def _sample(self) -> np.ndarray:
        return self.study.records.sample[self.judge.rows]

    @cached_property
    def _fold(self) -> np.ndarray:
        return self.study.record_splits.fold[self.judge.rows]

    @cached_property
    def _pair(self) -> np.ndarray:
        value = np.zeros(len(self._fold)) if self.value is None else self.value[self.judge.rows]
        observed = self.judge.observed
        if self.study.records.random and self.judge.baseline is not None:
            observed = observed - self.judge.baseline[self.judge.rows]
        return np.column_stack([value, observed])

    @cached_property
    def _freed(self) -> np.ndarray:
        return genetic.freed(self._pair, self.study.record_design[self.judge.rows, 1:], self._fold)

    def summary(self) -> Row:
        """With more than the table's columns, for the report."""
        row: Row = {"split": self.split, **self.judge.full(self.predicted)}
        row |= {"n_samples": len(np.unique(self._sample)), "n_records": len(self._sample)}
        if self.split == "cv":
            for name, most in (("r2", 1), ("gain", 1 - row["r2_covariates"])):
                bound = row[name], row[f"{name}_high"], row["n_samples"], most
                row[f"{name}_high"] = raised_bound(*bound)
        x, y = self._freed.T
        row |= genetic.correlation(x, y, self._units).columns("genetic_r")
        row |= genetic.selection_gain(x, y, self._sample, self._units).columns("selected")
        row["within_r"] = self._within_r()
        return row | (self._risk(row["gain"]) if self.judge.binary else {})

    def _within_r(self) -> float:
        for labels in self.study.records.report_by.values():
            codes = labels.codes[self.judge.rows]
            if (known := codes >= 0).any():
                folds = self._fold[:, None] == np.unique(self._fold)
                covariates = np.hstack([self.study.record_design[self.judge.rows, 1:], folds])
                return pearson_r(
                    *genetic.freed(self._pair[known], covariates[known], codes[known]).T
                )
            break
        return np.nan

    def _risk(self, gain: float) -> Row:
        value, y = self._pair[:, 0], self.judge.observed
        rows, baseline = self.judge.rows, self.judge.baseline
        row: Row = {"n_cases": int(y.sum())}
        if not np.ptp(y):
            return row
        if baseline is not None:
            row["auc_covariates"] = auc(y, baseline[rows])
        if self.prevalence:
            row["r2_liability"] = genetic.liability_r2(gain, self.prevalence, y.mean())
        if self._freed[:, 0].any():
            design = self.study.record_design
            covariates = design[rows] @ FixedEffects.fit(design, rows).basis * np.sqrt(len(y))
            x = np.column_stack([covariates, (value - value.mean()) / value.std()])
            row["or_per_sd"] = float(np.exp(fit_logistic(x, y)[-1]))
            row["deciles"] = genetic.risk_by_decile(value, y)
        return row

    def groups(self) -> Iterator[Row]:
        observed, predicted = self.judge.observed, self.predicted[self.judge.rows]
        for by, labels in self.study.records.report_by.items():
            codes = labels.codes[self.judge.rows]
            for own in group_indices(codes):
                sample, code = self._sample[own], codes[own[0]]
                r = genetic.correlation(
                    self._freed[own, 0],
                    self._freed[own, 1],
                    np.unique(sample, return_inverse=True)[1],
                )
                yield {
                    "split": self.split,
                    "by": by,
                    "group": labels.names[code] if code >= 0 else None,
                    "n_samples": len(np.unique(sample)),
                    "r2": r_squared(observed[own], predicted[own]),
                    **r.columns("genetic_r"),
                }

    def folds(self) -> Iterator[Row]:
        observed, predicted = self.judge.observed, self.predicted[self.judge.rows]
        for number, label in enumerate(self.study.splits.labels if self.split == "cv" else ()):
            pair = observed[own := self._fold == number], predicted[own]
            row = {"fold": label, "n_samples": len(np.unique(self._sample[own]))}
            yield row | {"r2": r_squared(*pair), "pearson_r": pearson_r(*pair)}
