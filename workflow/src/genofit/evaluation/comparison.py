"""Differences in R² between models, paired on the same rows."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from genofit.evaluation.r2 import Estimate, r_squared_interval

# In cross-validation, two samples each train the model that predicts the other. That adds from
# nothing to all of the variance again, the more so the more a difference is down to fitted noise.
CROSSED = 1.4**0.5


class Judged(NamedTuple):
    """One model's held-out predictions of one trait in one split."""

    rows: np.ndarray  # which of the cohort's records
    observed: np.ndarray
    predicted: np.ndarray
    units: np.ndarray | None  # groups, where samples are not independent


def compare(models: Mapping[str, Judged], is_crossed: bool) -> Iterator[dict[str, Any]]:
    """Each pair once, in the models' order."""
    for (name, one), (other, two) in combinations(models.items(), 2):
        _, a, b = np.intersect1d(one.rows, two.rows, assume_unique=True, return_indices=True)
        if np.array_equal(
            one.observed[a], two.observed[b]
        ):  # or the two read the trait differently
            units = None if one.units is None else one.units[a]
            found = r_squared_interval(one.observed[a], one.predicted[a], units, two.predicted[b])
            half = (found.value - found.low) * (CROSSED if is_crossed else 1)
            found = Estimate(found.value, found.value - half, found.value + half)
            yield {"model": name, "other": other, **found.columns("difference")}
