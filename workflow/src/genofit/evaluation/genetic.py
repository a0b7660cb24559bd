"""How well genetic values rank individuals, once covariates and folds can neither help nor harm.

`genetic_r` is the partial correlation of the held-out genetic value with the trait, given the
covariates and a mean for each fold.
"""

import numpy as np

from genofit.evaluation.agreement import pearson_r
from genofit.evaluation.intervals import (
    NORMAL_QUANTILE,
    UNDEFINED,
    Estimate,
    half_width,
    sum_by_group,
    t_quantile,
)
from genofit.regression.centring import centred_within
from genofit.regression.fixed import RANK_TOLERANCE

SELECTED_SHARE = 0.1
MIN_SELECTED = 3
MIN_CORRELATED = 4  # Fisher's interval needs more than three values
# A residual below this share of the column's largest value is only rounding.
ROUNDING = 1e-9


def residuals(columns: np.ndarray, covariates: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return what is left of each column after least squares on the covariates and the labels.

    `columns` and `covariates` have a row for each record. Each distinct label gets its own mean.
    """
    remainder = centred_within(columns, labels)
    x = centred_within(covariates, labels)
    squares, directions = np.linalg.eigh(x.T @ x)
    varies = squares > RANK_TOLERANCE * max(squares.max(initial=0), len(x))
    directions = directions[:, varies]
    coefficients = directions / squares[varies] @ (directions.T @ (x.T @ remainder))
    remainder -= x @ coefficients
    is_explained = np.abs(remainder).max(axis=0) <= ROUNDING * np.abs(columns).max(axis=0)
    remainder[:, is_explained] = 0
    return remainder


def correlation(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray | None, variance_inflation: float = 1.0
) -> Estimate:
    """Return the correlation of x and y, with an interval that allows for groups of records.

    The interval is by the delta method on Fisher's scale, and no narrower than Fisher's own. Its
    variance is multiplied by `variance_inflation`, which allows for cross-validation.
    """
    n_records = len(x)
    if n_records < MIN_CORRELATED:
        return UNDEFINED
    r = pearson_r(x, y)
    n_groups = n_records if groups is None else len(np.unique(groups))
    if n_groups < MIN_CORRELATED or not abs(r) < 1:
        return Estimate(r, np.nan, np.nan)
    x = (x - x.mean()) / x.std()
    y = (y - y.mean()) / y.std()
    influence = (x * y - r * (x**2 + y**2) / 2) / n_records / (1 - r**2)
    fisher_margin = NORMAL_QUANTILE / np.sqrt(n_records - 3)
    margin = max(half_width(sum_by_group(influence, groups), n_groups), fisher_margin)
    margin *= np.sqrt(variance_inflation)
    fisher_z = np.arctanh(r)
    return Estimate(r, float(np.tanh(fisher_z - margin)), float(np.tanh(fisher_z + margin)))


def selection_gain(
    genetic_value: np.ndarray, trait: np.ndarray, individual: np.ndarray, groups: np.ndarray | None
) -> Estimate:
    """Return by how much the tenth of individuals with the highest genetic values beat the mean.

    Each array has an entry for each record. An individual counts by the mean of its records.
    """
    _, first_record, individual_index, n_records = np.unique(
        individual, return_index=True, return_inverse=True, return_counts=True
    )
    mean_value = np.bincount(individual_index, genetic_value) / n_records
    mean_trait = np.bincount(individual_index, trait) / n_records
    n_selected = round(SELECTED_SHARE * len(mean_value))
    if n_selected < MIN_SELECTED or not np.ptp(mean_value):
        return UNDEFINED
    selected = np.argsort(-mean_value, kind="stable")[:n_selected]
    gain = float(mean_trait[selected].mean() - mean_trait.mean())
    standard_error = mean_trait[selected].std(ddof=1) * np.sqrt((1 - SELECTED_SHARE) / n_selected)
    margin = float(t_quantile(n_selected - 1) * standard_error)
    if groups is not None:
        margin = max(margin, _margin_among_groups(mean_trait, selected, groups[first_record]))
    return Estimate(gain, gain - margin, gain + margin)


def _margin_among_groups(trait: np.ndarray, selected: np.ndarray, groups: np.ndarray) -> float:
    """Return half the width of the selection gain's interval, when individuals come in groups.

    The selected may come from a few families, and are then worth only so many individuals.
    """
    influence = (trait.mean() - trait) / len(trait)
    influence[selected] += (trait[selected] - trait[selected].mean()) / len(selected)
    share_of_selected = np.bincount(groups[selected]) / len(selected)
    effective_groups = max(2.0, 1 / float(share_of_selected @ share_of_selected))
    return half_width(sum_by_group(influence, groups), effective_groups)
