"""95% intervals by the delta method.

A statistic's error is near the sum of its records' influences. With k independent groups of
records, whose influences sum to u₁ … u_k, its variance is estimated by k / (k − 1) Σ u². The
interval takes Student's t with k − 1 degrees of freedom.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

NORMAL_QUANTILE = 1.96  # leaves 2.5% in each tail


@dataclass(frozen=True)
class Estimate:
    """A statistic with the bounds of its 95% interval."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """Return the three numbers under the column names NAME, NAME_low and NAME_high."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def with_added_variance(self, squared_margin: float, highest: float = np.inf) -> "Estimate":
        """Return the estimate with `squared_margin` added to the square of each side's margin.

        The upper bound stops at `highest`.
        """
        below = np.sqrt((self.value - self.low) ** 2 + squared_margin)
        above = np.sqrt((self.high - self.value) ** 2 + squared_margin)
        high = np.minimum(self.value + above, highest)
        return Estimate(self.value, float(self.value - below), float(high))


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def t_quantile(degrees_of_freedom: float) -> float:
    """Return the value of Student's t that leaves 2.5% in the upper tail."""
    return float(stdtrit(degrees_of_freedom, 0.975))


def sum_by_group(influence: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Return the total influence of each group that occurs. Without groups, each record is one."""
    if groups is None:
        return influence
    occurs = np.bincount(groups) > 0
    return np.bincount(groups, influence)[occurs]


def half_width(influence: np.ndarray, n_groups: float) -> float:
    """Return half the width of the interval, given each independent group's influence."""
    variance = influence @ influence * n_groups / (n_groups - 1)
    return t_quantile(n_groups - 1) * float(np.sqrt(variance))


def widening_for_far_values(influence: np.ndarray) -> float:
    """Return the factor, of 1 or more, on a half-width whose variance rests on a few groups.

    Student's t then has only Satterthwaite's degrees of freedom, 2 (Σu²)² / Σu⁴.
    """
    squares = influence**2
    if not squares.sum() > 0:
        return 1.0
    shares = squares / squares.sum()
    return max(t_quantile(2 / (shares @ shares)) / t_quantile(len(influence) - 1), 1.0)
