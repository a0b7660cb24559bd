"""The genetic and residual covariances among traits, by stochastic EM.

With no gaps, the kernel's eigenvectors and one change of traits make every cell independent. So
each round fills the gaps with a draw, and then needs nothing larger than traits × traits.
"""

from collections.abc import Sequence

import numpy as np

from genofit.models.gblup.variances import VarianceFit

ROUNDS = 600  # the second half is averaged
MOST_UNSTRUCTURED = 6  # traits. With more, a covariance is a few factors plus a diagonal
GENETIC_FACTORS, RESIDUAL_FACTORS = 3, 2
PRIOR_SAMPLES = 2.0  # the weight of the start, which keeps a covariance from collapsing
LEAST = 0.02  # of a trait's variance, in either covariance at the start


def fit_covariances(
    kernel: np.ndarray,
    means: np.ndarray,
    noise: np.ndarray,
    alone: Sequence[VarianceFit],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """`means` is (sample, trait), freed of other effects; `noise` its error variance, or infinite.

    The kernel is centred, and its mean diagonal is 1.
    """
    sizes, vectors = np.linalg.eigh(kernel)
    sizes = np.where(sizes > 1e-8 * sizes[-1], sizes, 0)[:, None]
    vectors *= np.sign(np.cos(np.arange(len(vectors))) @ vectors)  # LAPACK may give either sign
    own = [
        (each.genetic_variance, each.lasting if each.has_lasting else each.error) for each in alone
    ]
    priors = [np.diag(each) for each in np.maximum(np.transpose(own), LEAST)]
    alike = _correlations(means, np.isfinite(noise))
    genetic, residual = (
        np.sqrt(prior) @ (share * alike + (1 - share) * np.eye(len(alike))) @ np.sqrt(prior)
        for prior, share in zip(priors, (0.8, 0.3), strict=True)
    )
    priors = [genetic, residual]
    filled, total, rank = means.copy(), np.zeros((2, *genetic.shape)), np.count_nonzero(sizes)
    for number in range(ROUNDS):
        root = _root(residual)
        ratios, turn = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, genetic).T))
        back, ratios = turn.T @ root, np.maximum(ratios, 0)
        rotated = vectors.T @ filled @ np.linalg.inv(back)
        known = sizes * ratios / (1 + sizes * ratios)  # also the posterior variance of each value
        values = known * rotated
        scaled = values / np.sqrt(np.where(sizes > 0, sizes, 1))
        doubt = np.sum(ratios / (1 + sizes * ratios) * (sizes > 0), axis=0)
        squares = (
            scaled.T @ scaled + np.diag(doubt),
            (rotated - values).T @ (rotated - values) + np.diag(known.sum(axis=0)),
        )
        values += np.sqrt(known) * (rng.standard_normal(means.shape) @ turn)
        _fill(filled, vectors @ values @ back, residual, means, noise, rng)
        free = [
            (back.T @ each @ back + PRIOR_SAMPLES * prior) / (n + PRIOR_SAMPLES)
            for each, prior, n in zip(squares, priors, (rank, len(means)), strict=True)
        ]
        genetic = _structured(free[0], genetic, GENETIC_FACTORS)
        residual = _structured(free[1], residual, RESIDUAL_FACTORS)
        total += np.array([genetic, residual]) * (2 * number >= ROUNDS) * 2 / ROUNDS
    return total[0], total[1]


def _correlations(means: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Over the samples that have both, shrunk where those are few, and made positive definite."""
    pairs, squares = seen.T.astype(float) @ seen, (means**2).T @ seen + 1e-9
    found = means.T @ means / np.sqrt(squares * squares.T) * pairs / (pairs + 10)
    np.fill_diagonal(found, 1)
    root = _root(found)
    return np.asarray(root @ root)


def _root(matrix: np.ndarray) -> np.ndarray:
    sizes, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.maximum(sizes, 1e-9)) @ vectors.T)


def _fill(
    filled: np.ndarray,
    genetic: np.ndarray,
    residual: np.ndarray,
    means: np.ndarray,
    noise: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Draw each trait's unseen values in turn, given the sample's other traits."""
    precision, errors = np.linalg.inv(residual), filled - genetic
    draws = rng.standard_normal(filled.shape)
    for trait, row in enumerate(precision):
        expected = errors[:, trait] - errors @ row / row[trait]
        heeded = 1 / (1 + noise[:, trait] * row[trait])
        errors[:, trait] = expected + heeded * (means[:, trait] - genetic[:, trait] - expected)
        errors[:, trait] += np.sqrt((1 - heeded) / row[trait]) * draws[:, trait]
    filled[:] = genetic + errors


def _structured(free: np.ndarray, last: np.ndarray, n_factors: int) -> np.ndarray:
    """Near the likeliest factor model, by a few rounds from the diagonal that `last` suggests."""
    if len(free) <= MOST_UNSTRUCTURED:
        return free
    own = 1 / np.linalg.inv(last).diagonal()
    for _ in range(3):
        sizes, vectors = np.linalg.eigh(free / np.sqrt(np.outer(own, own)))
        loadings = np.sqrt(own)[:, None] * vectors[:, -n_factors:]
        shared = loadings * np.maximum(sizes[-n_factors:] - 1, 0) @ loadings.T
        own = np.maximum(free.diagonal() - shared.diagonal(), LEAST * free.diagonal())
    return np.asarray(shared + np.diag(own))
