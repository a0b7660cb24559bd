"""How much cross-validation adds to the variance of a statistic of the held-out genetic values.

    inflation = 1 + Var(fitted noise) / Var(held-out genetic value)

Two samples in different folds each train the fit that predicts the other. A chance resemblance
between them therefore counts twice, while a real effect counts once. So the variance of a
statistic is doubled for genetic values that are only fitted noise, and unchanged for a fixed score.
The fitted noise is estimated by a jackknife: from how the fits differ, each of which lacks a fold.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from genofit.models.fit import Fit
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.study.trait import Trait

# This is the inflation of genetic values that are only noise.
MOST_INFLATION = 2.0


def cross_validation_inflation(study: Study, trait: Trait, fits: Sequence[Fit]) -> float:
    """Return the factor, from 1 to 2, on the variance of a statistic of the evaluated folds."""
    if not _folds_train_each_other(trait.splits):
        return 1.0
    fold_fits = fits[:-1]
    n_other_fits = len(fold_fits) - 1
    if n_other_fits < 2:
        return MOST_INFLATION
    rows = trait.cross_validated_rows()
    individual = study.records.individual[rows]
    predicting_fit = trait.predicting_fit()[rows]

    held_out = np.zeros(len(individual))
    sum_of_others = np.zeros(len(individual))
    squares_of_others = np.zeros(len(individual))
    for index, fit in enumerate(fold_fits):
        values = fit.genetic_value
        if values is None:
            continue
        is_held_out = predicting_fit == index
        held_out[is_held_out] = values[individual[is_held_out]]
        trained_on = np.where(is_held_out, 0, values[individual])
        sum_of_others += trained_on
        squares_of_others += trained_on**2
    if not np.ptp(held_out):
        return MOST_INFLATION
    spread_of_others = np.mean(squares_of_others - sum_of_others**2 / n_other_fits)
    noise_variance = spread_of_others * n_other_fits / (n_other_fits - 1)
    return float(np.clip(1 + noise_variance / held_out.var(), 1, MOST_INFLATION))


def _folds_train_each_other(splits: Splits) -> bool:
    """Return whether any two fits each train on a fold that the other is evaluated on."""
    return any(
        set(first.evaluated) - set(second.held_out) and set(second.evaluated) - set(first.held_out)
        for first, second in combinations(splits.fits[:-1], 2)
    )
