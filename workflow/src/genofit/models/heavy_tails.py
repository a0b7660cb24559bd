"""Wider intervals for the shares of variance of a trait that has a few far values.

    extra Var(log sample variance) = excess kurtosis / n

Models take the noise to be normal. With heavy tails, many zeros or few cases, the trait's variance
rests on a few records, and another sample would give other shares. So the odds of each bound are
moved outwards by 1.96 of those extra standard errors. That is added in full, and not in quadrature,
since a sample usually shows far less kurtosis than its population has.
"""

from dataclasses import replace

import numpy as np

from genofit.evaluation.intervals import NORMAL_QUANTILE
from genofit.models.fit import Fit
from genofit.regression.fixed import FixedEffects
from genofit.study.study import Study
from genofit.study.trait import Trait


def allow_for_heavy_tails(final_fit: Fit, study: Study, trait: Trait) -> Fit:
    """Return the final fit with wider intervals in any rows of variance.tsv that it has."""
    if "variance" not in final_fit.tables:
        return final_fit
    trains = trait.training_rows()
    extra_variance = _excess_kurtosis(study, trait) / trains.sum()
    factor = np.exp(NORMAL_QUANTILE * np.sqrt(extra_variance))
    rows = [
        row
        | {
            "share_low": _with_odds_times(row["share_low"], 1 / factor),
            "share_high": _with_odds_times(row["share_high"], factor),
        }
        for row in final_fit.tables["variance"]
    ]
    return replace(final_fit, tables={**final_fit.tables, "variance": rows})


def _excess_kurtosis(study: Study, trait: Trait) -> float:
    """Return that of the weighted training values, adjusted for the covariates, but at least 0."""
    trains = trait.training_rows()
    design = study.design[trains]
    observed = trait.values[trains]
    residuals = observed - design @ FixedEffects.fit(design).solve(observed @ design)
    squares = study.records.weight[trains] * residuals**2
    if not squares.any():
        return 0.0
    return max(float(np.mean((squares / squares.mean()) ** 2)) - 3, 0.0)


def _with_odds_times(share: float, factor: float) -> float:
    """Return the share whose odds are so many times this one's."""
    return float(factor * share / (1 + (factor - 1) * share))
