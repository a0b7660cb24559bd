"""Shrinks the scores' coefficients, so that useless scores cost next to nothing.

    γ̂ ~ N(γ, A⁻¹),    γ_k ~ Cauchy(0, τ)

The Cauchy is a normal with a variance of its own for each score. Those variances and τ are learnt
by variational Bayes (Tipping and Lawrence 2005, Neurocomputing 69:123). Where most scores are
useless, τ falls towards 0, and only the clearly useful keep a coefficient. Where all are alike,
they share their effect, as in ridge regression.
"""

import numpy as np

# τ approaches 0 ever more slowly. By then the useless scores' coefficients no longer matter.
N_ITERATIONS = 200


def shrunk_coefficients(unshrunk: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Return the posterior mean of γ, given γ̂ and A, which may be singular."""
    if information.diagonal().max() <= 0:
        return np.zeros(len(unshrunk))
    evidence = information @ unshrunk
    prior_variances = unshrunk**2 + 1 / information.diagonal().max()
    for _ in range(N_ITERATIONS):
        covariance = np.linalg.inv(information + np.diag(1 / prior_variances))
        mean = covariance @ evidence
        tau_squared = 1 / np.mean(1 / prior_variances)
        prior_variances = (mean**2 + covariance.diagonal() + tau_squared) / 2
    return np.asarray(mean)
