"""From a training set's finished chains to predictions on the trait's own scale."""

from typing import NamedTuple

import numpy as np

from genofit.models.bayes.chains import Chains
from genofit.models.bayes.packed import Doubles, cross
from genofit.models.logistic import fit_logistic

LEAST_FREEDOM = 0.05  # floor on 1 - leverage, which is estimated with noise


class Link(NamedTuple):
    """A fit's prediction, or its log-odds, is design @ fixed + slope * (Z @ weights)."""

    fixed: Doubles
    slope: float


def linear_link(chains: Chains, genetic: Doubles) -> Link:
    training = chains.training
    rest = training.values - genetic[training.samples]
    return Link(training.coefficients(rest[:, None])[:, 0], 1.0)


def logistic_link(chains: Chains, design: Doubles) -> Link:
    """Calibrate on leave-one-out genetic values: in-sample ones would be overconfident."""
    training = chains.training
    orthonormal = cross(design[training.samples].T, training.basis)
    genetic = left_out_genetic_values(chains, (orthonormal**2).sum(1))
    covariates = orthonormal * np.sqrt(len(genetic))
    basis = training.basis * np.sqrt(len(genetic))
    if training.scale > 0:
        *fixed, slope = fit_logistic(np.column_stack([covariates, genetic]), training.values)
        if slope > 0:
            return Link(basis @ fixed, slope / training.scale)
    return Link(basis @ fit_logistic(covariates, training.values), 0.0)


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
    return np.asarray(chains.training.y - residual - influence * left_out_error)
