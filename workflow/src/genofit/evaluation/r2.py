"""The share of the variance that held-out predictions explain, pooled over all folds.

    R² = 1 − Σ(y − ŷ)² / Σ(y − ȳ)²

The gain over a baseline is the difference between two such R². Intervals are by the delta method,
and take the fitted models as given.
"""

from dataclasses import replace

import numpy as np

from genofit.evaluation.intervals import (
    NORMAL_QUANTILE,
    UNDEFINED,
    Estimate,
    half_width,
    sum_by_group,
    widening_for_far_values,
)

# The variance of R² is near 4R²(1 − R²)²/n, which stops rising at this value.
R2_OF_MOST_VARIANCE = 1 / 3


def r_squared(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Return R², or NaN when the observations do not vary."""
    if len(observed) < 2 or np.ptp(observed) == 0:
        return np.nan
    return float(1 - np.mean((observed - predicted) ** 2) / observed.var())


def r_squared_interval(
    observed: np.ndarray,
    predicted: np.ndarray,
    groups: np.ndarray | None = None,
    baseline: np.ndarray | None = None,
    *,
    allow_for_far_values: bool = False,
) -> Estimate:
    """Return R² with its interval or, given a baseline's predictions, the gain over their R².

    `groups` numbers the records that are not independent of one another. `allow_for_far_values`
    widens an interval that rests on a few of them.
    """
    if np.isnan(r_squared(observed, predicted)):
        return UNDEFINED
    squared_deviation = (observed - observed.mean()) ** 2
    total = squared_deviation.sum()
    baseline_error = squared_deviation if baseline is None else (observed - baseline) ** 2
    improvement = baseline_error - (observed - predicted) ** 2
    value = float(improvement.sum() / total)
    influence = sum_by_group((improvement - value * squared_deviation) / total, groups)
    if len(influence) < 2:
        return Estimate(value, np.nan, np.nan)
    margin = half_width(influence, len(influence))
    if allow_for_far_values:
        margin *= widening_for_far_values(influence)
    highest_possible = float(baseline_error.sum() / total)
    return Estimate(value, value - margin, min(value + margin, highest_possible))


def allow_for_cross_validation(
    r2: Estimate, gain: Estimate, n_samples: int, variance_inflation: float
) -> tuple[Estimate, Estimate]:
    """Return R² and the gain with wider intervals, as the records trained each other's fits.

    That multiplies the gain's variance by `variance_inflation`. R² gets the same added variance,
    since the baseline's few coefficients fit hardly any noise.
    """
    added = (variance_inflation - 1) * (gain.value - gain.low) ** 2
    most_gain = 1 - (r2.value - gain.value)

    def widened(estimate: Estimate, highest_possible: float) -> Estimate:
        wider = estimate.with_added_variance(added, highest_possible)
        return replace(
            wider, high=raised_bound(wider.value, wider.high, n_samples, highest_possible)
        )

    return widened(r2, 1), widened(gain, most_gain)


def raised_bound(value: float, high: float, n_samples: int, highest_possible: float = 1) -> float:
    """Return a higher upper bound for a cross-validated R² or gain, as in a score interval.

    A weak trait whose R² comes out low by chance also gets a narrow interval, which then misses
    the truth. So the bound takes the variance that would hold at the bound itself. A gain is such
    an R² of the share that the baseline leaves, which is then `highest_possible`.
    """
    r2 = min(max(value, 0) / max(highest_possible, 1e-12), R2_OF_MOST_VARIANCE)
    shift = highest_possible * 2 * NORMAL_QUANTILE**2 * (1 - r2) * (1 - 3 * r2) / n_samples
    raised = value + shift + np.hypot(high - value, shift)
    return float(np.minimum(raised, max(high, highest_possible)))
