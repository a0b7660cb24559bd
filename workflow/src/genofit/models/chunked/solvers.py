"""Solving ridge equations: quickly where they are well conditioned, exactly where not."""

import numpy as np

from genofit.models.chunked.equations import Equations
from genofit.models.chunked.kernels import dot_rows

MIN_ITERATIVE_VARIANTS = 200  # below this, a factorisation is as quick
MAX_CONDITION = 1e4  # as bounded by the Frobenius norm over alpha
MAX_ITERATIONS = 60
TOLERANCE = 1e-6
RANK_TOLERANCE = 1e-11


class Whitener:
    """A matrix R such that R R' is the inverse of gram + alpha I, or its pseudo-inverse.

    `alpha` may differ between variants, if it is large enough for an inverse.
    """

    def __init__(self, gram: np.ndarray, alpha: float | np.ndarray, n_samples: int) -> None:
        # Rounding errors in `gram` are relative to its size before any covariate was removed.
        floor = RANK_TOLERANCE * n_samples * len(gram)
        self.triangular = np.min(alpha) > floor
        if self.triangular:
            from scipy.linalg import cholesky

            shifted = gram.copy()
            shifted.flat[:: len(gram) + 1] += alpha
            self.factor = cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)
        else:
            values, vectors = np.linalg.eigh(gram)
            self.factor = vectors[:, values > floor] / np.sqrt(values[values > floor] + alpha)

    @property
    def rank(self) -> int:
        return self.factor.shape[1]

    def times(self, vector: np.ndarray, transposed: bool = False) -> np.ndarray:
        if not self.triangular:
            return (self.factor.T if transposed else self.factor) @ vector
        from scipy.linalg.blas import dtrsv

        return dtrsv(self.factor, vector, lower=1, trans=int(not transposed))


def solve_ridge(equations: Equations, alphas: np.ndarray) -> np.ndarray:
    """Weights, as traits × variants."""
    weights, solved = np.zeros(equations.targets.shape), np.zeros(len(alphas), bool)
    if weights.shape[1] >= MIN_ITERATIVE_VARIANTS:
        easy = np.sqrt(equations.quick_squares) < MAX_CONDITION * alphas
        weights[easy], solved[easy] = _conjugate_gradients(equations, easy, alphas[easy])
    for alpha in np.unique(alphas[~solved]):
        whitener = Whitener(equations.gram, alpha, equations.training.n_samples)
        for trait in np.flatnonzero(~solved & (alphas == alpha)):
            white = whitener.times(equations.targets[trait], transposed=True)
            weights[trait] = whitener.times(white)
    return weights


def _conjugate_gradients(
    equations: Equations, traits: np.ndarray, alphas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All traits share each product with the Gram matrix. Also gives which have converged."""
    gram, overlap = equations.quick_gram, equations.overlap
    norms = np.linalg.norm(equations.targets[traits], axis=1, keepdims=True)
    residual = equations.targets[traits] / np.where(norms > 0, norms, 1)
    weights, direction = np.zeros_like(residual), residual.copy()
    squares = np.sum(residual**2, axis=1)
    for _ in range(MAX_ITERATIONS):
        if not (live := np.flatnonzero(squares > TOLERANCE**2)).size:
            break
        along = direction[live]
        image = dot_rows(along.astype(np.float32, "C"), gram) - along @ overlap.T @ overlap
        image += alphas[live, None] * along
        step = (squares[live] / np.sum(along * image, axis=1))[:, None]
        weights[live] += step * along
        residual[live] -= step * image
        before, squares[live] = squares[live], np.sum(residual[live] ** 2, axis=1)
        direction[live] = residual[live] + (squares[live] / before)[:, None] * along
    return weights * norms, squares <= TOLERANCE**2
