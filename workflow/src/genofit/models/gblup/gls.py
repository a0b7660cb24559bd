"""Generalised least squares: the fixed effects of observations whose covariance is known.

    y ~ N(Xb, V),    b = (X'V⁻¹X)⁻¹X'V⁻¹y,    P = V⁻¹ − V⁻¹X(X'V⁻¹X)⁻¹X'V⁻¹

It works with the Cholesky factor V = U'U, and the decomposition U'⁻¹X = QR.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from genofit.models.gblup.matrices import CovarianceMatrix
from genofit.models.kernel import row_batches
from genofit.models.kinship import mirror_lower_triangle


class GeneralisedLeastSquares(ABC):
    """The solution for one V. Arguments named `vectors` are observations × vectors, or just one."""

    def __init__(self, x: np.ndarray, y: np.ndarray, factor_diagonal: np.ndarray) -> None:
        """Estimate the fixed effects b of y ~ N(xb, V), and the restricted likelihood.

        `factor_diagonal` is the diagonal of V's Cholesky factor, which `_whiten` divides by.
        `alpha` is V⁻¹(y − xb), from which random effects are predicted.
        """
        self._q, self._r = np.linalg.qr(self._whiten(x))
        whitened = self._whiten(y)
        self.fixed = solve_triangular(self._r, self._q.T @ whitened)  # b
        self.alpha = self.times_root_of_projection(whitened)  # Py
        log_roots = np.log(factor_diagonal).sum() + np.log(np.abs(self._r.diagonal())).sum()
        self.deviance = float(2 * log_roots + y @ self.alpha)  # −2 × the restricted log-likelihood

    @abstractmethod
    def _whiten(self, vectors: np.ndarray) -> np.ndarray:
        """Return U'⁻¹ times the vectors."""

    @abstractmethod
    def _solve_factor(self, vectors: np.ndarray) -> np.ndarray:
        """Return U⁻¹ times the vectors."""

    @abstractmethod
    def projection_diagonal(self) -> np.ndarray:
        """Return the diagonal of P."""

    @abstractmethod
    def traces(self, matrices: Sequence[CovarianceMatrix]) -> np.ndarray:
        """Return the trace of P times each of the matrices of which V is a weighted sum."""

    def times_root_of_projection(self, vectors: np.ndarray) -> np.ndarray:
        """Return L times the vectors, where LL' = P. White noise thus gets the covariance P."""
        return self._solve_factor(vectors - self._q @ (self._q.T @ vectors))

    def decorrelate(self, vectors: np.ndarray) -> np.ndarray:
        """Return L' times the vectors, where LL' = P. Their products through P become plain."""
        whitened = self._whiten(vectors)
        return whitened - self._q @ (self._q.T @ whitened)

    def times_projection(self, vectors: np.ndarray) -> np.ndarray:
        """Return P times the vectors."""
        return self.times_root_of_projection(self._whiten(vectors))

    @cached_property
    def _fixed_part_root(self) -> np.ndarray:
        """The matrix S = U⁻¹Q, as observations × fixed effects, for which P = V⁻¹ − SS'."""
        return self._solve_factor(self._q)

    def influence_on_fixed(self) -> np.ndarray:
        """Return the change in b for a unit change in each y, as observations × fixed effects."""
        return solve_triangular(self._r, self._fixed_part_root.T).T


class DenseLeastSquares(GeneralisedLeastSquares):
    """The solution for any V. To save memory, the factor overwrites V, and P the factor.

    So once `projection` has been used, as the exact traces and the diagonal do, the methods
    that multiply vectors no longer work.
    """

    def __init__(self, covariance: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        """Solve for the `covariance`, of which only the lower triangle is read."""
        # The transpose is in LAPACK's order, so nothing is copied.
        self._factor = cholesky(covariance.T, overwrite_a=True, check_finite=False)
        super().__init__(x, y, self._factor.diagonal())

    def _whiten(self, vectors: np.ndarray) -> np.ndarray:
        return solve_triangular(self._factor, vectors, trans="T", check_finite=False)

    def _solve_factor(self, vectors: np.ndarray) -> np.ndarray:
        return solve_triangular(self._factor, vectors, check_finite=False)

    @cached_property
    def projection(self) -> np.ndarray:
        """P = V⁻¹ − V⁻¹X(X'V⁻¹X)⁻¹X'V⁻¹, for the observations' covariance V and their design X.

        It is observations × observations. Computing it destroys V's Cholesky factor.
        """
        root = self._fixed_part_root
        upper_inverse, _ = lapack.dpotri(self._factor, overwrite_c=True)
        del self._factor
        projection = mirror_lower_triangle(upper_inverse.T)
        for rows in row_batches(*projection.shape):
            projection[rows] -= root[rows] @ root.T
        return projection

    def projection_diagonal(self) -> np.ndarray:
        """Return the diagonal of P."""
        return self.projection.diagonal()

    def traces(self, matrices: Sequence[CovarianceMatrix]) -> np.ndarray:
        """Return the trace of P times each of the matrices."""
        return np.array([matrix.trace_with(self.projection) for matrix in matrices])


class WeightedLeastSquares(GeneralisedLeastSquares):
    """The solution for a diagonal V, which needs no matrix of observations × observations."""

    def __init__(self, variances: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        """Solve for the V whose diagonal is `variances`."""
        self._deviations = np.sqrt(variances)
        super().__init__(x, y, self._deviations)

    def _whiten(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors.T / self._deviations).T

    def _solve_factor(self, vectors: np.ndarray) -> np.ndarray:
        return self._whiten(vectors)  # a diagonal factor is its own transpose

    def projection_diagonal(self) -> np.ndarray:
        """Return the diagonal of P."""
        return self._deviations**-2 - np.sum(self._fixed_part_root**2, axis=1)

    def traces(self, matrices: Sequence[CovarianceMatrix]) -> np.ndarray:
        """Return the trace of P times each of the matrices, which are all diagonal, as V is."""
        diagonal = self.projection_diagonal()[:, None]
        return np.array([matrix.times(diagonal).sum() for matrix in matrices])
