"""Statistics of predictions other than R². Each is NaN where it is undefined."""

import numpy as np


def pearson_r(observed: np.ndarray, predicted: np.ndarray) -> float:
    if len(observed) < 2 or np.ptp(observed) == 0 or np.ptp(predicted) == 0:
        return np.nan
    return float(np.corrcoef(observed, predicted)[0, 1])


def slope(observed: np.ndarray, predicted: np.ndarray) -> float:
    if len(observed) < 2 or np.ptp(predicted) == 0:
        return np.nan
    return float(np.cov(observed, predicted, ddof=0)[0, 1] / predicted.var())


def auc(observed: np.ndarray, predicted: np.ndarray) -> float:
    """The chance that a case outranks a control, ties counting half."""
    cases, controls = predicted[observed == 1], np.sort(predicted[observed == 0])
    if not len(cases) or not len(controls):
        return np.nan
    below = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    return float(below.mean() / 2 / len(controls))


def brier(observed: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean((observed - predicted) ** 2))
