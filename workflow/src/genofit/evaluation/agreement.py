"""How closely predictions agree with observations, other than by R².

Each statistic is NaN where it is undefined.
"""

import numpy as np


def pearson_r(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Return the correlation of the two."""
    if len(observed) < 2 or np.ptp(observed) == 0 or np.ptp(predicted) == 0:
        return np.nan
    return float(np.corrcoef(observed, predicted)[0, 1])


def slope(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Return the slope of observed on predicted. Below 1, predictions are over-dispersed."""
    if len(observed) < 2 or np.ptp(predicted) == 0:
        return np.nan
    return float(np.cov(observed, predicted, ddof=0)[0, 1] / predicted.var())


def mean_error(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Return how far the mean prediction lies above the observed mean, in observed SDs."""
    if len(observed) < 2 or np.ptp(observed) == 0:
        return np.nan
    return float(np.mean(predicted - observed) / observed.std())


def auc(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Return the chance that a case (1) outranks a control (0). A tie counts as half."""
    cases = predicted[observed == 1]
    controls = predicted[observed == 0]
    if not len(cases) or not len(controls) or np.isnan(predicted).any():
        return np.nan
    return float(share_outranked(cases, controls).mean())


def share_outranked(values: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Return for each value the share of the rivals that lie below it. A tie counts as half."""
    rivals = np.sort(rivals)
    n_below = np.searchsorted(rivals, values, "left")
    n_not_above = np.searchsorted(rivals, values, "right")
    return (n_below + n_not_above) / 2 / len(rivals)


def brier(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Return the mean squared error of predicted probabilities."""
    return float(np.mean((observed - predicted) ** 2))
