"""Turning held-out predictions into the columns of the R² tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genofit.evaluation.agreement import auc, brier, pearson_r, slope
from genofit.evaluation.r2 import r_squared, r_squared_interval


@dataclass(frozen=True)
class Judge:
    """One trait on one split. Every array, and every prediction given, covers all samples."""

    values: np.ndarray
    rows: np.ndarray  # the samples to judge on
    binary: bool
    groups: np.ndarray | None = None
    baseline: np.ndarray | None = None  # held-out predictions of the covariates alone

    @cached_property
    def observed(self) -> np.ndarray:
        return self.values[self.rows]

    @cached_property
    def r2_covariates(self) -> float:
        return 0.0 if self.baseline is None else self.r2(self.baseline)

    def r2(self, predicted: np.ndarray) -> float:
        return r_squared(self.observed, predicted[self.rows])

    def brief(self, predicted: np.ndarray) -> dict[str, float]:
        r2 = r_squared_interval(self.observed, predicted[self.rows], self._of_rows(self.groups))
        gain = r2.value - self.r2_covariates
        return {"r2": r2.value, "r2_low": r2.low, "r2_high": r2.high, "gain": gain}

    def full(self, predicted: np.ndarray) -> dict[str, float]:
        observed, judged = self.observed, predicted[self.rows]
        groups, baseline = self._of_rows(self.groups), self._of_rows(self.baseline)
        gain = r_squared_interval(observed, judged, groups, baseline)
        return self.brief(predicted) | {
            "n_samples": len(observed),
            "pearson_r": pearson_r(observed, judged),
            "slope": slope(observed, judged),
            "r2_covariates": self.r2_covariates,
            "gain_low": gain.low,
            "gain_high": gain.high,
            "auc": auc(observed, judged) if self.binary else np.nan,
            "brier": brier(observed, judged) if self.binary else np.nan,
        }

    def _of_rows(self, values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[self.rows]
