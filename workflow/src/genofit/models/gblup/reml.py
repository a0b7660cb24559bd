"""Generalised least squares, and variances by average-information REML."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import nnls

from genofit.models.gblup.reduced import Reduced
from genofit.models.gblup.terms import Component
from genofit.models.kernel import parts
from genofit.models.kinship import mirrored

LEAST_ERROR = 1e-4  # of the trait's variance
MAX_STEPS = 60
# A step's expected gain in -2 log L, below which it is the last. What then remains is a small
# share of that step: with many observations, up to about a tenth of a standard error.
SETTLED, SETTLED_WHEN_LARGE = 1e-7, 0.2
LARGE, PROBES = 2000, 64  # with more observations, random probes give the first steps' traces


class Solved:
    """It overwrites the covariance. P is its inverse, with the fixed effects projected out."""

    def __init__(self, covariance: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        # The transpose is the same matrix in LAPACK's order, so nothing is copied.
        self._upper = cholesky(covariance.T, overwrite_a=True, check_finite=False)
        self._q, self._r = np.linalg.qr(self._whiten(x))
        white = self._whiten(y)
        self.fixed = solve_triangular(self._r, self._q.T @ white)
        self.alpha = self.root(white)
        logs = np.log(self._upper.diagonal()).sum() + np.log(np.abs(self._r.diagonal())).sum()
        self.deviance = float(2 * logs + y @ self.alpha)

    def _whiten(self, vectors: np.ndarray) -> np.ndarray:
        return solve_triangular(self._upper, vectors, "T", check_finite=False)

    def root(self, vectors: np.ndarray) -> np.ndarray:
        """From vectors whose covariance is the identity, ones whose covariance is P."""
        free = vectors - self._q @ (self._q.T @ vectors)
        return solve_triangular(self._upper, free, check_finite=False)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return self.root(self._whiten(vectors))

    def inverse(self) -> tuple[np.ndarray, np.ndarray]:
        """P, in the factor's place, so nothing else can follow; and each y's pull on `fixed`."""
        spent = solve_triangular(self._upper, self._q, check_finite=False)
        inverse = mirrored(lapack.dpotri(self._upper, overwrite_c=True)[0].T)
        del self._upper
        for part in parts(len(inverse), len(inverse)):
            inverse[part] -= spent[part] @ spent.T
        return inverse, solve_triangular(self._r, spent.T).T


@dataclass(frozen=True)
class Estimates:
    values: np.ndarray
    information: np.ndarray
    settled: bool


def estimate_variances(data: Reduced, terms: Sequence[Component], start: np.ndarray) -> Estimates:
    """The last term is the error's."""
    size, values, is_large = len(data.y), start, len(data.y) > LARGE
    covariance, probing, last = np.empty((size, size)), is_large, None
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (size, PROBES * is_large))
    for _ in range(MAX_STEPS):
        covariance[:] = 0
        for term, value in zip(terms, values, strict=True):
            term.add_to(covariance, value)
        solved, error = Solved(covariance, data.x, data.y), values[-1]
        deviance = solved.deviance + data.error_squares / error + data.error_degrees * np.log(error)
        if last and deviance > last[0] + 1e-9 * size:
            values, last, probing = (values + last[1]) / 2, None if probing else last, False
            continue
        last = deviance, values
        pulls = np.hstack([term.times(solved.alpha[:, None]) for term in terms])
        information = pulls.T @ solved.project(pulls) / 2
        information[-1, -1] += (data.error_squares / error + data.error_degrees) / error**2 / 4
        if probing:
            noise = solved.root(probes)
            traces = np.array([np.vdot(noise, term.times(noise)) / PROBES for term in terms])
        else:
            inverse, _ = solved.inverse()
            traces = np.array([term.trace_with(inverse) for term in terms])
        fitted = solved.alpha @ pulls
        fitted[-1] += data.error_squares / error**2
        traces[-1] += data.error_degrees / error
        # The best common factor of all variances is known exactly, which saves a large fit a step.
        common = fitted @ values / (size - data.x.shape[1] + data.error_degrees) if probing else 1.0
        values, information = common * values, information / common**3
        score = (fitted / common - traces) / common / 2
        step = _bounded_step(values, score, information)
        values, gain = values + step, 2 * score @ step - step @ information @ step
        if probing and gain < 1.5:
            probing, last = False, None
        elif gain < (SETTLED_WHEN_LARGE if is_large else SETTLED):
            return Estimates(values, information, True)
    return Estimates(values, information, False)


def invertible(information: np.ndarray) -> np.ndarray:
    """The data may not tell two components apart at all."""
    return information + np.diag(1e-8 * information.diagonal() + 1e-6)


def _bounded_step(values: np.ndarray, score: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Newton's, but no variance goes below 0, and the error's falls at most tenfold."""
    floor = np.zeros(len(values))
    floor[-1] = max(LEAST_ERROR, values[-1] / 10)
    curvature = invertible(information)
    root = cholesky(curvature)
    target = solve_triangular(root, score + curvature @ (values - floor), "T")
    return np.asarray(floor + nnls(root, target)[0] - values)
