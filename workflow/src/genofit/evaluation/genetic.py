"""How well genetic values rank samples, once covariates and folds can neither help nor harm."""

import numpy as np
from scipy.special import ndtri, stdtrit

from genofit.evaluation.agreement import pearson_r
from genofit.evaluation.r2 import NORMAL_QUANTILE, Estimate

SELECTED, FEWEST = 0.1, 4


def freed(columns: np.ndarray, covariates: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What least squares on the covariates and a mean for each label leaves of the columns."""
    _, label, counts = np.unique(labels, return_inverse=True, return_counts=True)

    def centred(matrix: np.ndarray) -> np.ndarray:
        means = [np.bincount(label, column) / counts for column in matrix.T]
        return matrix - np.reshape(means, (-1, len(counts))).T[label]

    rest, x = centred(columns), centred(covariates)
    sizes, vectors = np.linalg.eigh(x.T @ x)
    keep = sizes > 1e-10 * max(sizes.max(initial=0), len(x))
    rest -= x @ (vectors[:, keep] / sizes[keep] @ (vectors[:, keep].T @ (x.T @ rest)))
    # Rounding is all that is left of a column that they explain.
    return np.asarray(rest * (np.abs(rest).max(axis=0) > 1e-9 * np.abs(columns).max(axis=0)))


def correlation(x: np.ndarray, y: np.ndarray, units: np.ndarray | None) -> Estimate:
    """The interval is by the delta method on Fisher's scale, and no narrower than Fisher's own."""
    r, count = pearson_r(x, y), len(x) if units is None else len(np.unique(units))
    if len(x) < FEWEST:
        return Estimate(np.nan, np.nan, np.nan)
    if count < FEWEST or not abs(r) < 1:
        return Estimate(r, np.nan, np.nan)
    x, y = ((each - each.mean()) / each.std() for each in (x, y))
    influence = (x * y - r * (x**2 + y**2) / 2) / len(x) / (1 - r**2)
    influence = influence if units is None else np.bincount(units, influence)
    half = max(_half_width(influence, count), NORMAL_QUANTILE / np.sqrt(len(x) - 3))
    return Estimate(r, *np.tanh(np.arctanh(r) + np.array([-half, half])).tolist())


def selection_gain(
    value: np.ndarray, trait: np.ndarray, sample: np.ndarray, units: np.ndarray | None
) -> Estimate:
    """By how much the tenth of samples with the highest values beat the mean of all."""
    _, first, place, counts = np.unique(
        sample, return_index=True, return_inverse=True, return_counts=True
    )
    value, trait = (np.bincount(place, each) / counts for each in (value, trait))
    if (count := round(SELECTED * len(value))) < 3 or not np.ptp(value):
        return Estimate(np.nan, np.nan, np.nan)
    best = trait[chosen := np.argsort(-value, kind="stable")[:count]]
    gain, error = best.mean() - trait.mean(), best.std(ddof=1) * np.sqrt((1 - SELECTED) / count)
    half = stdtrit(count - 1, 0.975) * error
    if units is not None:
        influence = (trait.mean() - trait) / len(trait)
        influence[chosen] += (best - best.mean()) / count
        # The chosen may come from a few families, and are then worth only so many samples.
        shares = np.bincount(units[first][chosen]) / count
        worth = max(2.0, 1 / float(shares @ shares))
        half = max(half, _half_width(np.bincount(units[first], influence), worth))
    return Estimate(float(gain), float(gain - half), float(gain + half))


def _half_width(influence: np.ndarray, count: float) -> float:
    return float(stdtrit(count - 1, 0.975) * np.sqrt(influence @ influence * count / (count - 1)))


def liability_r2(observed_r2: float, prevalence: float, case_share: float) -> float:
    """Lee et al. (2012), Genetic Epidemiology 36:214, which allows for cases being oversampled."""
    k, p, threshold = prevalence, case_share, -ndtri(prevalence)
    height = np.exp(-(threshold**2) / 2) / np.sqrt(2 * np.pi)
    factor, shift = (k * (1 - k) / height) ** 2 / (p * (1 - p)), height / k * (p - k) / (1 - k)
    return float(factor * observed_r2 / (1 + factor * shift * (shift - threshold) * observed_r2))


def risk_by_decile(value: np.ndarray, is_case: np.ndarray) -> list[list[int]]:
    """Samples and cases in each tenth, from the lowest values up. Ties share one."""
    tenth = np.searchsorted(np.quantile(value, np.arange(1, 10) / 10), value)
    counts = np.bincount(tenth, minlength=10), np.bincount(tenth, is_case, 10)
    return np.column_stack(counts).astype(int).tolist()
