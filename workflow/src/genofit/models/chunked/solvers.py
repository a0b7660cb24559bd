"""Solving ridge equations: quickly where they are well conditioned, exactly where not."""

from functools import cache

import numpy as np

from genofit.models.chunked.equations import Equations
from genofit.models.chunked.lanczos import Lanczos
from genofit.models.chunked.likelihood import chunk_alphas
from genofit.seeds import random_stream

MIN_ITERATIVE_VARIANTS = 200  # below this, a factorisation is as quick
MAX_CONDITION = 1e4  # as bounded by the Frobenius norm over alpha
STEPS = (7, 9, 12, 16, 22, 30, 42, 60)  # of iteration, after which the solutions are tried
PROBES = 3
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


def solve_ridge(equations: Equations, setting: float | str) -> tuple[np.ndarray, np.ndarray]:
    """Weights as traits × variants, and each trait's alpha. `setting` is a number or "auto"."""
    n_traits, m = equations.targets.shape
    # With fewer samples than variants, the likelihood hangs on a rank that probes misjudge.
    if setting == "auto" and not MIN_ITERATIVE_VARIANTS <= m <= equations.training.freedom:
        return _by_eigenvectors(equations)
    weights, solved = np.zeros((n_traits, m)), np.zeros(n_traits, bool)
    alphas = np.full(n_traits, np.nan if setting == "auto" else float(setting))
    if m >= MIN_ITERATIVE_VARIANTS:
        # Single precision serves only where the equations are well conditioned.
        least = np.sqrt(equations.quick_squares) / MAX_CONDITION
        if setting == "auto" or alphas[0] > least:
            _iterate(equations, setting == "auto", weights, alphas, solved)
            solved &= alphas > least
    for alpha in np.unique(alphas[~solved]):
        whitener = Whitener(equations.gram, alpha, equations.training.n_samples)
        for trait in np.flatnonzero(~solved & (alphas == alpha)):
            white = whitener.times(equations.targets[trait], transposed=True)
            weights[trait] = whitener.times(white)
    return weights, alphas


def _by_eigenvectors(equations: Equations) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = _eigenvectors(equations.gram)
    along, training = equations.targets @ vectors, equations.training
    spectrum, totals = (values, np.ones(len(values))), training.residual_squares
    alphas = chunk_alphas(len(vectors), spectrum, values, along**2, totals, training.freedom)
    return along / (values + alphas[:, None]) @ vectors.T, alphas


def _eigenvectors(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a large matrix, only those that span it, as its rank may be low."""
    if len(gram) < MIN_ITERATIVE_VARIANTS or gram.diagonal().max() <= 0:
        values, vectors = np.linalg.eigh(gram)
        return np.maximum(values, 0), vectors
    from scipy.linalg.lapack import dpstrf

    floor = RANK_TOLERANCE * len(gram) * gram.diagonal().max()
    factor, order, rank, _ = dpstrf(gram, tol=floor, lower=1)
    spanning = np.tril(factor[:, :rank])[np.argsort(order)]
    values, rotation = np.linalg.eigh(spanning.T @ spanning)
    values = np.maximum(values, floor)
    return values, spanning @ (rotation / np.sqrt(values))


def _iterate(
    equations: Equations, learns: bool, weights: np.ndarray, alphas: np.ndarray, solved: np.ndarray
) -> None:
    """Fills the last three. All traits share each product with the Gram matrix."""
    training, (n_traits, m) = equations.training, weights.shape
    probes = _probes(equations)[: PROBES * learns]
    run = Lanczos(equations, np.vstack([equations.targets, probes]), STEPS[-1])
    for steps in STEPS:
        live = np.flatnonzero(~solved)
        run.extend(rows := np.concatenate([live, n_traits + np.arange(len(probes))]), steps)
        (values, vectors), n_live = run.spectra(rows), len(live)
        along = vectors[:, 0] * run.norms[rows, None]
        if learns:
            spectrum = _spectrum(
                equations, values[n_live:].ravel(), along[n_live:].ravel() ** 2 / PROBES
            )
            own = values[:n_live], along[:n_live] ** 2, training.residual_squares[live]
            alphas[live] = chunk_alphas(m, spectrum, *own, training.freedom)
        shrunk = along[:n_live] / (values[:n_live] + alphas[live, None])
        solution = np.einsum("tij,tj->ti", vectors[:n_live], shrunk)
        residual = np.abs(solution[:, -1]) * run.beside[steps - 1, live]
        for place in np.flatnonzero(residual <= TOLERANCE * run.norms[live]):
            weights[live[place]] = solution[place] @ run.basis[:steps, live[place]]
            solved[live[place]] = True
        if solved.all():
            return


def _probes(equations: Equations) -> np.ndarray:
    """Random signs, turned so that it does not matter which allele of a variant is counted."""
    first = equations.quick_gram[0]
    return _signs(len(first)) * np.where(first < 0, -1, 1)


@cache
def _signs(n_variants: int) -> np.ndarray:
    return random_stream(0, "probes").choice([-1.0, 1.0], (PROBES, n_variants))


def _spectrum(
    equations: Equations, values: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probes' view of it, corrected to the exact sums of the eigenvalues and their squares."""
    unit = values.max() or 1.0
    powers = (values / unit) ** np.arange(3)[:, None]
    exact = np.array([equations.targets.shape[1], *equations.traces]) / unit ** np.arange(3)
    factors = np.linalg.lstsq(powers * counts @ powers.T, exact, rcond=1e-12)[0]
    return values, counts * (factors @ powers)
