"""Wider intervals, and a warning, for the shares of variance of a trait with a few far values.

The models' own intervals take the noise to be normal.
"""

from dataclasses import replace

import numpy as np

from genofit.evaluation.kurtosis import odds_factor, with_odds_times
from genofit.models.fit import Fit
from genofit.notices import warn
from genofit.regression.fixed import FixedEffects
from genofit.study.study import Study
from genofit.study.trait import Trait

# A disease reaches this `odds_factor` with under about 20 cases.
NOTABLE_FACTOR = 1.3


def allow_for_heavy_tails(final_fit: Fit, study: Study, trait: Trait) -> Fit:
    """Return the final fit with wider intervals in its variance.tsv. Warn if they are far wider."""
    if "variance" not in final_fit.tables:
        return final_fit
    factor = odds_factor(_weighted_residuals(study, trait))
    if factor > NOTABLE_FACTOR:
        warn(
            "few_far_values",
            f'The variance of "{trait.name}" rests on a few records that are cases or have far '
            "values. So its heritability, genetic correlations and `reliability` are rough, and "
            "another sample may give quite other values. Check any far values, or add samples.",
            trait=trait.name,
        )
    rows = []
    for row in final_fit.tables["variance"]:
        low = with_odds_times(row["share_low"], 1 / factor)
        high = with_odds_times(row["share_high"], factor)
        rows.append(row | {"share_low": low, "share_high": high})
    return replace(final_fit, tables={**final_fit.tables, "variance": rows})


def _weighted_residuals(study: Study, trait: Trait) -> np.ndarray:
    """Return the training values, adjusted for the covariates, times their weights' roots."""
    trains = trait.training_rows()
    design = study.design[trains]
    observed = trait.values[trains]
    residuals = observed - design @ FixedEffects.fit(design).solve(observed @ design)
    return np.asarray(np.sqrt(study.records.weight[trains]) * residuals)
