"""The held-out records of one split, as a trait's kind needs them for its own statistics."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class HeldOutSample:
    """One model's predictions of one trait. Each array has a row for each evaluated record."""

    observed: np.ndarray
    predicted: np.ndarray
    covariates_alone: np.ndarray | None  # their predictions; None if there are no covariates
    genetic_value: np.ndarray
    design: np.ndarray  # the intercept, then all that predicts the trait without genotypes
    is_genetic_value_informative: bool  # whether it varies beyond what the covariates explain
    baseline: np.ndarray | None  # the predictions without genotypes; None stands for the mean
    prevalence: float | None  # of a disease in the population
    groups: np.ndarray | None  # numbers the records that are not independent of one another
    variance_inflation: float  # of any statistic, where these records trained each other's fits

    def subset(self, rows: np.ndarray, groups: np.ndarray | None) -> "HeldOutSample":
        """Return the records with these indices. `groups` has an entry for each of them."""
        return replace(
            self,
            observed=self.observed[rows],
            predicted=self.predicted[rows],
            covariates_alone=None if self.covariates_alone is None else self.covariates_alone[rows],
            genetic_value=self.genetic_value[rows],
            design=self.design[rows],
            baseline=None if self.baseline is None else self.baseline[rows],
            groups=groups,
        )
