"""Choosing a ridge penalty by restricted likelihood, from the spectrum of the Gram matrix."""

import numpy as np

# The prior on a chunk's h² falls as its inverse square root. The grid is even in log h².
HERITABILITIES = np.geomspace(1e-6, 0.99, 80)
# The variance of a chunk's weight in the stack, with an even prior on its logarithm.
WEIGHT_VARIANCES = np.geomspace(1e-5, 100, 80)
# A pair of samples enters the stack twice, as each predicts the other. That doubles the noise.
PAIRING = 2


def posterior(
    alphas: np.ndarray,
    log_determinants: np.ndarray,
    values: np.ndarray,
    squares: np.ndarray,
    total: np.ndarray | float,
    freedom: float,
) -> np.ndarray:
    """The relative likelihood of each of `alphas`, along the last axis.

    `squares` are those of X'y along the eigenvectors of X'X that have these `values`. `total` is
    y'y, and `log_determinants` are of I + X'X / alpha.
    """
    explained = (squares[..., None, :] / (values[..., None, :] + alphas[:, None])).sum(axis=-1)
    total = np.maximum(total, np.finfo(float).tiny)[..., None]
    left = np.maximum(1 - explained / total, 1e-12)
    logs = -(log_determinants + freedom * np.log(left)) / 2
    return np.exp(logs - logs.max(axis=-1, keepdims=True))


def log_determinants(alphas: np.ndarray, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.log1p(values / alphas[:, None]) @ counts


def chunk_alpha(heritability: np.ndarray, n_variants: int) -> np.ndarray:
    return n_variants * (1 - heritability) / heritability


def chunk_alphas(
    n_variants: int,
    spectrum: tuple[np.ndarray, np.ndarray],
    values: np.ndarray,
    squares: np.ndarray,
    totals: np.ndarray,
    freedom: int,
) -> np.ndarray:
    """For each trait, the penalty at the posterior mean of h². Unlike a mode, it never jumps.

    `spectrum` holds eigenvalues of the Gram matrix, and how often each counts.
    """
    alphas = chunk_alpha(HERITABILITIES, n_variants)
    likely = posterior(
        alphas, log_determinants(alphas, *spectrum), values, squares, totals, freedom
    )
    likely *= np.sqrt(HERITABILITIES)
    return chunk_alpha((likely * HERITABILITIES).sum(axis=1) / likely.sum(axis=1), n_variants)


def stack_alpha(
    gram: np.ndarray, target: np.ndarray, total: float, variance: float, freedom: float
) -> float:
    """The penalty on the chunks' weights, whose predictions are all in the trait's units."""
    variance = variance or 1.0
    values, vectors = np.linalg.eigh(gram)
    values, alphas = np.maximum(values, 0), variance / WEIGHT_VARIANCES
    determinants = log_determinants(alphas, values, np.ones(len(values)))
    squares = (target @ vectors) ** 2
    likely = posterior(alphas, determinants, values, squares, total, freedom / PAIRING)
    return float(variance * likely.sum() / (likely @ WEIGHT_VARIANCES))
