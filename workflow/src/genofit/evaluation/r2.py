"""Pooled R², with intervals by the delta method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

NORMAL_QUANTILE = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def r_squared(observed: np.ndarray, predicted: np.ndarray) -> float:
    """1 - SSE/SST; NaN when the observations do not vary."""
    if len(observed) < 2 or np.ptp(observed) == 0:
        return np.nan
    return float(1 - np.mean((observed - predicted) ** 2) / observed.var())


def r_squared_interval(
    observed: np.ndarray,
    predicted: np.ndarray,
    groups: np.ndarray | None = None,
    baseline: np.ndarray | None = None,
) -> Estimate:
    """R², or with a baseline the gain over its R², sample by sample."""
    if np.isnan(r_squared(observed, predicted)):
        return Estimate(np.nan, np.nan, np.nan)
    spread = (observed - observed.mean()) ** 2
    before = spread if baseline is None else (observed - baseline) ** 2
    saved = before - (observed - predicted) ** 2
    value = float(saved.sum() / spread.sum())
    influence = (saved - value * spread) / spread.sum()
    if groups is not None:
        influence = np.bincount(groups, influence)[np.bincount(groups) > 0]
    units = len(influence)
    if units < 2:
        return Estimate(value, np.nan, np.nan)
    half = float(stdtrit(units - 1, 0.975) * np.sqrt(influence @ influence * units / (units - 1)))
    return Estimate(value, value - half, min(value + half, float(before.sum() / spread.sum())))


def raised_bound(value: float, high: float, n_samples: int, most: float = 1) -> float:
    """The upper bound for a cross-validated R², or a gain, as in a score interval.

    The variance of R² is near 4R²(1 - R²)²/n. A weak trait that comes out low by chance thus also
    gets a narrow interval, which misses. So the bound takes the variance that holds at the bound.
    A gain is such an R² of `most`, the share that the covariates leave.
    """
    r2 = min(max(value, 0) / max(most, 1e-12), 1 / 3)  # the variance stops rising there
    shift = most * 2 * NORMAL_QUANTILE**2 * (1 - r2) * (1 - 3 * r2) / n_samples
    return float(np.minimum(value + shift + np.hypot(high - value, shift), max(high, most)))
