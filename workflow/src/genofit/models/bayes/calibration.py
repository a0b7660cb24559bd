"""From a training set's finished chains to predictions on the trait's own scale."""

from typing import NamedTuple

import numpy as np

from genofit.models.bayes.chains import Chains
from genofit.models.bayes.packed import Doubles, cross
from genofit.models.logistic import DOUBTED_CASES, fit_logistic

LEAST_FREEDOM = 0.5  # floor on 1 - leverage, beyond which a first-order correction overshoots
SLOPE_SPREAD = 0.5  # prior standard deviation of the log of the slope


class Calibration(NamedTuple):
    """A fit's prediction, or its log-odds, is design @ fixed + slope * (Z @ weights)."""

    fixed: Doubles
    slope: float


def linear_calibration(chains: Chains, genetic: Doubles) -> Calibration:
    training = chains.training
    rest = training.values - genetic[training.samples]
    return Calibration(training.coefficients(rest[:, None])[:, 0], 1.0)


def logistic_calibration(chains: Chains, design: Doubles) -> Calibration:
    """Calibrate on leave-one-out genetic values: in-sample ones would be overconfident."""
    training = chains.training
    orthonormal = cross(design[training.samples].T, training.basis)
    unit = np.sqrt(len(orthonormal))
    covariates, basis, y = orthonormal * unit, training.basis * unit, training.values
    if training.scale == 0:
        return Calibration(basis @ fit_logistic(covariates, y), 0.0)
    # In these units, a slope of 1 moves probabilities near the mean as the linear fit does.
    genetic = left_out_genetic_values(chains, (orthonormal**2).sum(1)) / training.scale
    slope = _calibration_slope(covariates, genetic, y)
    return Calibration(
        basis @ fit_logistic(covariates, y, slope * genetic), slope / training.scale**2
    )


def _calibration_slope(covariates: Doubles, genetic: Doubles, y: Doubles) -> float:
    """The posterior mode under a log-normal prior, which steadies it when cases are few."""
    from scipy.optimize import minimize_scalar

    rarer = min(y.sum(), (1 - y).sum())
    centre = np.log(rarer / (rarer + DOUBTED_CASES))

    def loss(log_slope: float) -> float:
        offset = np.exp(log_slope) * genetic
        log_odds = covariates @ fit_logistic(covariates, y, offset) + offset
        misfit = np.logaddexp(0, log_odds).sum() - y @ log_odds
        return float(misfit + ((log_slope - centre) / SLOPE_SPREAD) ** 2 / 2)

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-6}).x))


def left_out_genetic_values(chains: Chains, covariate_leverage: Doubles) -> Doubles:
    """Each training sample's genetic value had its phenotype been unknown, on the chains' scale.

    A posterior mean moves with a phenotype by its covariance with that sample's fitted value, over
    the noise variance. This is exact for a normal prior, and a first-order result for a mixture.
    """
    kept = chains.settings.kept
    residual, squared, product = chains.moments / kept
    error = chains.error_sums.mean(1, dtype=np.float64) / kept
    noise = chains.noise_trace[-kept:].mean()
    leverage = covariate_leverage + (squared - error**2) / noise
    left_out_error = error / np.maximum(1 - leverage, LEAST_FREEDOM)
    influence = (product - residual * error) / noise
    fitted = chains.training.y - residual
    # The only carrier of a variant with a large effect can be thrown far beyond all others.
    return np.asarray(np.clip(fitted - influence * left_out_error, fitted.min(), fitted.max()))
