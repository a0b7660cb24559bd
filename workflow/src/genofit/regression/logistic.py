"""Logistic regression on a handful of columns.

    P(y = 1) = sigmoid(x β + offset)

β maximises the likelihood. Where a column separates cases from controls, it maximises Firth's
penalised likelihood instead (Firth 1993, Biometrika 80:27).
"""

from typing import NamedTuple

import numpy as np

# A few cases may share rare alleles by chance, so a fit to c of them is trusted by c / (c + this).
DOUBTED_CASES = 30
# This penalty is too faint to move a fit, but keeps one finite when a column separates the classes.
FAINT_RIDGE = 1e-3
# Fitted log-odds this extreme are taken as a sign that a column separates the classes.
SEPARATING_LOG_ODDS = 8.0
# The prior standard deviation of the logarithm of a calibration slope.
LOG_SLOPE_PRIOR_SD = 0.5
# Newton's method has converged when a step promises less than this gain in log-likelihood.
CONVERGED_GAIN = 1e-9
MAX_NEWTON_STEPS = 100
SHORTEST_STEP = 1e-12


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Return the probabilities that have these log-odds, without overflow."""
    return 0.5 * (1 + np.tanh(0.5 * log_odds))


def negative_log_likelihood(log_odds: np.ndarray, y: np.ndarray) -> float:
    """Return how badly the log-odds fit the outcomes `y`, which are 0 or 1."""
    return float(np.logaddexp(0, log_odds).sum() - y @ log_odds)


def fit_logistic(x: np.ndarray, y: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
    """Return the coefficients of a logistic regression of `y` on the columns of `x`.

    `x` includes any intercept, and its columns should have a scale near 1.

    Maximum likelihood gives a level with no case a probability of 0, which no genotype could then
    overrule. Where that happens, Firth's penalty takes over.
    """
    coefficients = _newton(x, y, offset, with_firth=False)
    if np.abs(x @ coefficients).max() > SEPARATING_LOG_ODDS:
        return _newton(x, y, offset, with_firth=True)
    return coefficients


def likelihood_ratio_of_last(x: np.ndarray, y: np.ndarray) -> float | None:
    """Return twice the log-likelihood that the last column of `x` adds to the others.

    It is None where a column separates the classes, as it is then far from a chi-squared variable.
    """
    log_odds = x @ _newton(x, y, offset=0.0, with_firth=False)
    if np.abs(log_odds).max() > SEPARATING_LOG_ODDS:
        return None
    others = x[:, :-1]
    without_last = others @ _newton(others, y, offset=0.0, with_firth=False)
    gain = negative_log_likelihood(without_last, y) - negative_log_likelihood(log_odds, y)
    return max(2 * gain, 0.0)


def information_matrix(x: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Return the inverse of the coefficients' covariance, given each row's fitted probability."""
    variance = probability * (1 - probability)
    return (x.T * variance) @ x + FAINT_RIDGE * np.eye(x.shape[1])


class _Point(NamedTuple):
    """What Newton's method knows at one value of the coefficients."""

    loss: float
    probability: np.ndarray
    information: np.ndarray


def _newton(
    x: np.ndarray, y: np.ndarray, offset: np.ndarray | float, with_firth: bool
) -> np.ndarray:
    """Return the best coefficients by Newton's method, halving any step that raises the loss."""

    def evaluate(coefficients: np.ndarray) -> _Point:
        log_odds = x @ coefficients + offset
        probability = sigmoid(log_odds)
        information = information_matrix(x, probability)
        loss = negative_log_likelihood(log_odds, y) + FAINT_RIDGE * coefficients @ coefficients / 2
        if with_firth:
            loss -= np.linalg.slogdet(information)[1] / 2
        return _Point(float(loss), probability, information)

    coefficients = np.zeros(x.shape[1])
    point = evaluate(coefficients)
    for _ in range(MAX_NEWTON_STEPS):
        residual = y - point.probability
        if with_firth:
            residual += _leverage(x, point) * (0.5 - point.probability)
        gradient = x.T @ residual - FAINT_RIDGE * coefficients
        step = np.linalg.solve(point.information, gradient)
        if gradient @ step < CONVERGED_GAIN:
            return coefficients + step
        next_point = evaluate(coefficients + step)
        while next_point.loss > point.loss and np.abs(step).max() > SHORTEST_STEP:
            step /= 2
            next_point = evaluate(coefficients + step)
        coefficients = coefficients + step
        point = next_point
    return coefficients


def _leverage(x: np.ndarray, point: _Point) -> np.ndarray:
    """Return the diagonal of the hat matrix: how much each row pulls on its own fitted value."""
    variance = point.probability * (1 - point.probability)
    return variance * np.sum(x * np.linalg.solve(point.information, x.T).T, axis=1)


def calibration_slope(covariates: np.ndarray, genetic: np.ndarray, y: np.ndarray) -> float:
    """Return the factor that turns genetic values into log-odds, beside the covariates' effects.

    It is the posterior mode under a log-normal prior, which steadies it when cases are few.
    """
    from scipy.optimize import minimize_scalar

    n_rarer = min(y.sum(), (1 - y).sum())
    prior_mean = np.log(n_rarer / (n_rarer + DOUBTED_CASES))

    def loss(log_slope: float) -> float:
        offset = np.exp(log_slope) * genetic
        log_odds = covariates @ fit_logistic(covariates, y, offset) + offset
        prior_penalty = ((log_slope - prior_mean) / LOG_SLOPE_PRIOR_SD) ** 2 / 2
        return negative_log_likelihood(log_odds, y) + float(prior_penalty)

    best = minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-6})
    return float(np.exp(best.x))
