"""Pooled R², with intervals by the delta method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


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
    high = value + half if baseline is not None else min(value + half, 1.0)
    return Estimate(value, value - half, high)
