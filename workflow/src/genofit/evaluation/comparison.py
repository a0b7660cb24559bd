"""Differences in R² between two models, paired on the records that both predict."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from genofit.evaluation.intervals import Estimate
from genofit.evaluation.r2 import r_squared_interval
from genofit.regression.centring import centred_within

# In cross-validation, two samples each train the model that predicts the other, which doubles the
# variance of a difference in fitted noise. Each model's tuning adds more. This factor on the
# variance was chosen on simulations.
CROSS_VALIDATION_INFLATION = 2.25
ROUNDING = 1e-9  # a smaller difference in R² is none, however steady it is


class HeldOutPairs(NamedTuple):
    """One model's held-out predictions of one trait in one split, beside what was observed."""

    rows: np.ndarray  # the indices of these among the study's records
    observed: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray | None  # numbers the records that are not independent of one another
    environments: np.ndarray | None = None  # numbers each one's, if their means were unknown
    covariates_alone: np.ndarray | None = None  # their prediction, for the report's figures

    def about_own_means(self) -> "HeldOutPairs":
        """Return the pairs as R² takes them: about the means of their environments, if any."""
        if self.environments is None:
            return self
        return self._replace(
            observed=centred_within(self.observed, self.environments),
            predicted=centred_within(self.predicted, self.environments),
        )


def compare(
    models: Mapping[str, HeldOutPairs], is_cross_validated: bool
) -> Iterator[dict[str, Any]]:
    """Yield a row of r2/comparisons.tsv for each pair of models, in the models' order."""
    for (first_name, first), (second_name, second) in combinations(models.items(), 2):
        difference = _difference(
            first.about_own_means(), second.about_own_means(), is_cross_validated
        )
        if difference is not None:
            yield {"model": first_name, "other": second_name, **difference.columns("difference")}


def _difference(
    first: HeldOutPairs, second: HeldOutPairs, is_cross_validated: bool
) -> Estimate | None:
    """Return the first model's R² less the second's; None if they read the trait differently."""
    _, in_first, in_second = np.intersect1d(
        first.rows, second.rows, assume_unique=True, return_indices=True
    )
    observed = first.observed[in_first]
    if not np.array_equal(observed, second.observed[in_second]):
        return None
    groups = None if first.groups is None else first.groups[in_first]
    difference = r_squared_interval(
        observed,
        first.predicted[in_first],
        groups,
        baseline=second.predicted[in_second],
        allow_for_far_values=True,
    )
    margin = difference.value - difference.low + ROUNDING
    if is_cross_validated:
        margin *= CROSS_VALIDATION_INFLATION**0.5
    return Estimate(difference.value, difference.value - margin, difference.value + margin)
