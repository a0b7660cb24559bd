"""The odds ratio for one standard deviation of a genetic value, with its interval and p-value.

    logit P(case) = covariates × a + b × standardised value,    odds ratio = exp(b)

The interval is Wald's. The p-value is of the likelihood-ratio test, or Wald's where the fit needs
Firth's penalty. Where records come in groups, the variance of b is the larger of the model's and
the sandwich estimate over groups (Liang and Zeger 1986, Biometrika 73:13), and Student's t takes
the place of the normal distribution. The test's statistic shrinks as that variance grows.
"""

import numpy as np
from scipy.special import stdtr

from genofit.evaluation.genetic import residuals
from genofit.evaluation.intervals import Estimate, sum_by_group, t_quantile
from genofit.evaluation.sample import HeldOutSample
from genofit.regression.fixed import FixedEffects
from genofit.regression.logistic import (
    fit_logistic,
    information_matrix,
    likelihood_ratio_of_last,
    sigmoid,
)

# Only a few records that the value separates give a bound this wide, beyond which exp overflows.
LARGEST_LOG_ODDS_RATIO = 700.0


def odds_ratio_columns(sample: HeldOutSample) -> dict[str, float]:
    """Return or_per_sd, its bounds and p_value; nothing if the records cannot give them."""
    if not _can_estimate(sample):
        return {}
    is_case = sample.observed
    value = sample.genetic_value
    covariates = sample.design @ FixedEffects.fit(sample.design).unit_variance_basis(len(value))
    predictors = np.column_stack([covariates, (value - value.mean()) / value.std()])
    coefficients = fit_logistic(predictors, is_case)
    log_odds_ratio = coefficients[-1]

    risk = sigmoid(predictors @ coefficients)
    covariances = np.linalg.inv(information_matrix(predictors, risk))[-1]
    model_variance = covariances[-1]
    influence = predictors @ covariances * (is_case - risk)
    variance, degrees_of_freedom = _variance_over_groups(model_variance, influence, sample.groups)
    variance *= sample.variance_inflation
    margin = t_quantile(degrees_of_freedom) * np.sqrt(variance)
    on_log_scale = log_odds_ratio + np.array([0, -margin, margin])
    odds_ratio = Estimate(*np.exp(np.minimum(on_log_scale, LARGEST_LOG_ODDS_RATIO)).tolist())

    chi_squared = likelihood_ratio_of_last(predictors, is_case)
    if chi_squared is None:
        chi_squared = log_odds_ratio**2 / model_variance
    p_value = 2 * stdtr(degrees_of_freedom, -np.sqrt(chi_squared * model_variance / variance))
    return odds_ratio.columns("or_per_sd") | {"p_value": float(p_value)}


def _can_estimate(sample: HeldOutSample) -> bool:
    """Return whether the trait and the genetic value both vary once the covariates are fitted."""
    if not sample.is_genetic_value_informative:
        return False
    columns = np.column_stack([sample.observed, sample.genetic_value])
    one_mean = np.zeros(len(columns))
    return bool(residuals(columns, sample.design[:, 1:], one_mean).any(axis=0).all())


def _variance_over_groups(
    model_variance: float, influence: np.ndarray, groups: np.ndarray | None
) -> tuple[float, float]:
    """Return a coefficient's variance and its degrees of freedom, given each record's influence.

    The variance is NaN if all records are of one group.
    """
    if groups is None:
        return model_variance, np.inf
    influence = sum_by_group(influence, groups)
    n_groups = len(influence)
    if n_groups < 2:
        return np.nan, np.inf
    sandwich_variance = float(influence @ influence) * n_groups / (n_groups - 1)
    return max(model_variance, sandwich_variance), n_groups - 1
