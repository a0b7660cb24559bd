"""The share of the variance in liability that predicted risks explain in the population.

    liability = a + b x + e,    e ~ N(0, 1),    and a case is anyone whose liability is above 0
    R² = b² Var(x) / (b² Var(x) + 1)

x is the predicted log-odds. With prevalence K and a share P of cases in the sample, sampling has
multiplied everyone's odds of being a case by P(1 − K) / (K(1 − P)). The likelihood of a and b
allows for that, and Var(x) weights cases and controls back to the population.

The usual conversion (Lee et al. 2012, Genetic Epidemiology 36:214) is for the R² of a linear fit.
Probabilities explain far more of a rare disease's 0/1 variance, so it does not apply to them.
"""

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri

# A probability of exactly 0 or 1 has no log-odds, so it is moved in by this much.
LEAST_PROBABILITY = 1e-12
# A prediction that separates cases from controls has no best slope. This one gives an R² of 0.999.
STEEPEST_SLOPE = 30.0


def liability_r2(is_case: np.ndarray, probability: np.ndarray, prevalence: float) -> float:
    """Return the liability-scale R² of the probabilities, from 0 to 1.

    It is 0 if they do not rise with the risk, and NaN if any of them is NaN.
    """
    if np.isnan(probability).any():
        return np.nan
    log_odds = logit(np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    if not np.ptp(log_odds):
        return 0.0
    case_share = is_case.mean()
    weight = np.where(is_case, prevalence / case_share, (1 - prevalence) / (1 - case_share))
    centred = log_odds - np.average(log_odds, weights=weight)
    standardised = centred / np.sqrt(np.average(centred**2, weights=weight))
    slope = _probit_slope(is_case, standardised, prevalence)
    return slope**2 / (slope**2 + 1)


def observed_to_liability(prevalence: float, case_share: float) -> float:
    """Return the factor that takes a variance component's share from the 0/1 scale to liability.

    It is K²(1 − K)² / (z² P(1 − P)), for the normal density z at the threshold (Lee et al. 2011,
    American Journal of Human Genetics 88:294).
    """
    squared_density = np.exp(-(ndtri(prevalence) ** 2)) / (2 * np.pi)
    population_variance = prevalence * (1 - prevalence)
    sample_variance = case_share * (1 - case_share)
    return float(population_variance**2 / (squared_density * sample_variance))


def _probit_slope(is_case: np.ndarray, x: np.ndarray, prevalence: float) -> float:
    """Return the likeliest slope of liability on x that is not negative, given the sampling."""
    from scipy.optimize import minimize  # it is slow to import, and few runs give a prevalence

    sampling_log_odds = logit(is_case.mean()) - logit(prevalence)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        intercept, slope = coefficients
        mean_liability = intercept + slope * x
        log_risk = log_ndtr(mean_liability)
        log_no_risk = log_ndtr(-mean_liability)
        log_odds = sampling_log_odds + log_risk - log_no_risk
        loss = np.logaddexp(0, log_odds).sum() - is_case @ log_odds
        log_density = -(mean_liability**2 + np.log(2 * np.pi)) / 2
        log_odds_per_liability = np.exp(log_density - log_risk - log_no_risk)
        derivatives = (expit(log_odds) - is_case) * log_odds_per_liability
        return float(loss), np.array([derivatives.sum(), derivatives @ x])

    without_slope = np.array([ndtri(prevalence), 0.0])
    bounds: list[tuple[float | None, float | None]] = [(None, None), (0, STEEPEST_SLOPE)]
    best = minimize(loss_and_gradient, without_slope, jac=True, bounds=bounds)
    return float(best.x[1])
