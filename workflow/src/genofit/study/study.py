"""The design that every trait and model shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genofit.study.splits import Splits


@dataclass(frozen=True)
class Study:
    """One entry per selected sample."""

    splits: Splits
    covariates: np.ndarray  # samples × columns, without an intercept; may be collinear
    seed: int

    @cached_property
    def inner(self) -> "Study":
        return self if self.splits.validated else replace(self, splits=self.splits.inner)

    @cached_property
    def design(self) -> np.ndarray:
        return np.column_stack([np.ones(len(self.covariates)), self.covariates])
