"""Covariances of genetic values as functions of genomic relationships, and a fit that uses them.

    k(i, j) = a G_ij + Σ_h b_h exp(−h d²_ij / mean d²),    d²_ij = G_ii + G_jj − 2 G_ij

G is ZZ'/m, and h runs over `BANDWIDTHS`. As k needs nothing but G, a saved model can apply it to
new samples. See `gblup` in docs/mixed_models.md.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genofit.genotypes.indexing import slices

BANDWIDTHS = (0.25, 1.0, 3.0)
# Large matrices are worked on this many entries at a time, so that temporary arrays stay small.
ENTRIES_AT_ONCE = 2_000_000


def row_batches(n_rows: int, n_columns: int) -> list[slice]:
    """Cut a matrix's rows into runs that each hold at most about `ENTRIES_AT_ONCE` entries."""
    rows_at_once = max(1, ENTRIES_AT_ONCE // max(n_columns, 1))
    return slices(n_rows, rows_at_once)


@dataclass(frozen=True)
class Kernel:
    """The function k of this module's equation."""

    linear: float  # a, the factor on the relationship itself
    gaussian: np.ndarray  # b, the factor on the Gaussian of each of `BANDWIDTHS`
    mean_squared_distance: float
    # If so, each Gaussian loses the term of its Taylor series that is linear in the relationship.
    without_linear_part: bool

    def gaussian_part(
        self, related: np.ndarray, first_self_related: np.ndarray, second_self_related: np.ndarray
    ) -> np.ndarray:
        """Return the non-additive covariance of pairs of individuals: a sum of Gaussian kernels.

        Each is exp(−bandwidth × d² / mean d²), where d²_ij = G_ii + G_jj − 2 G_ij for the genomic
        relationships G. `related` is each pair's G_ij. The other two arrays hold G_ii and G_jj, and
        broadcast to the shape of `related`.
        """
        total = np.zeros(related.shape)
        for bandwidth, factor in zip(BANDWIDTHS, self.gaussian, strict=True):
            if not factor:
                continue
            rate = bandwidth / self.mean_squared_distance
            scaled = 2 * rate * related
            first_decay = rate * first_self_related
            second_decay = rate * second_self_related
            exponent = scaled - first_decay
            exponent -= second_decay
            gaussian = np.exp(exponent, out=exponent)
            if self.without_linear_part:
                gaussian -= scaled * np.exp(-first_decay) * np.exp(-second_decay)
            gaussian *= factor
            total += gaussian
        return total


@dataclass(frozen=True)
class KernelFit:
    """One trait's fit, in the form that predicts any sample from its genomic relationships."""

    kernel: Kernel
    trained: np.ndarray  # the indices of the individuals that trained it
    # These have an entry for each of `trained`.
    self_related: np.ndarray  # its relationship with itself
    alpha: np.ndarray  # a sample's genetic value is its kernel with `trained`, times this
    centre: np.ndarray  # the mean of its `gaussian_part` with all of `trained`
    precision: np.ndarray  # trained × trained, as `reliabilities` takes it
    known_share: float = 0.0  # of the genetic variance, which scores or interactions give

    def scaled(self, factor: float) -> "KernelFit":
        """Return the fit whose values are these times the factor."""
        return replace(self, alpha=factor * self.alpha)

    def predict(
        self, related: np.ndarray, self_related: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return new samples' non-additive values, and the reliabilities of their genetic values.

        `related` holds their genomic relationships as new samples × training individuals, and
        `self_related` each new sample's relationship with itself. `self.alpha` is the training
        individuals' coefficients in the kernel regression.
        """
        nonadditive = np.empty(len(related))
        reliability = np.empty(len(related))
        for rows in row_batches(*related.shape):
            covariance, variance = self.centred_gaussian_part(related[rows], self_related[rows])
            nonadditive[rows] = covariance @ self.alpha
            covariance += self.kernel.linear * related[rows]
            variance += self.kernel.linear * self_related[rows]
            reliability[rows] = reliabilities(covariance, variance, self.precision)
        return nonadditive, self.known_share + (1 - self.known_share) * reliability

    def centred_gaussian_part(
        self, related: np.ndarray, self_related: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return new samples' non-additive covariances with the trained, and their variances.

        `related` holds the genomic relationships as new samples × training individuals.
        `self_related` is each new sample's with itself, and `self.self_related` each training
        individual's. The results are those of genetic values less their mean in the training
        individuals.
        """
        covariance = self.kernel.gaussian_part(related, self_related[:, None], self.self_related)
        variance = self.kernel.gaussian_part(self_related, self_related, self_related)
        centre_on_training(covariance, variance, self.centre)
        return covariance, variance

    def arrays(self) -> dict[str, Any]:
        """Return the fit as arrays, under the names that the format of saved models fixes."""
        known = {"known_share": self.known_share} if self.known_share else {}
        return known | {
            "linear": self.kernel.linear,
            "curved": self.kernel.gaussian,
            "unit": self.kernel.mean_squared_distance,
            "pure": self.kernel.without_linear_part,
            "trained": self.trained,
            "own": self.self_related,
            "alpha": self.alpha,
            "centre": self.centre,
            "precision": self.precision,
        }

    @classmethod
    def from_arrays(cls, read: Callable[[str], np.ndarray]) -> "KernelFit":
        """Return the fit that `arrays` described, given a function that reads one by its name."""
        kernel = Kernel(
            linear=float(read("linear")),
            gaussian=read("curved"),
            mean_squared_distance=float(read("unit")),
            without_linear_part=bool(read("pure")),
        )
        known_share = 0.0
        with suppress(KeyError):  # only a model with scores or interactions has it
            known_share = float(read("known_share"))
        return cls(
            kernel,
            trained=read("trained"),
            self_related=read("own"),
            alpha=read("alpha"),
            centre=read("centre"),
            precision=read("precision"),
            known_share=known_share,
        )


def centre_on_training(covariance: np.ndarray, variance: np.ndarray, centre: np.ndarray) -> None:
    """Turn, in place, values' (co)variances into those of the values less their training mean.

    `covariance` is samples × training individuals, and `variance` has an entry for each sample.
    `centre` is each training individual's mean covariance with all the training individuals.
    """
    covariance_with_mean = covariance.mean(axis=1)
    variance_of_mean = centre.mean()
    variance += variance_of_mean - 2 * covariance_with_mean
    covariance -= centre
    covariance -= (covariance_with_mean - variance_of_mean)[:, None]


def reliabilities(
    covariance: np.ndarray, variance: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """Return for each sample the share of its genetic variance that its prediction explains.

    That is k'Ck / variance. k is the sample's row of `covariance`, its genetic covariances with the
    training individuals. C is the symmetric `precision` of those individuals' phenotypes, with the
    fixed effects projected out. A sample without variance gets 0.
    """
    from scipy.linalg import get_blas_funcs

    covariance = covariance.astype(precision.dtype)
    # Twice one triangle of C, less its diagonal, gives k'Ck in half the time.
    triangular_product = get_blas_funcs("trmm", [precision])
    product = triangular_product(2, precision.T, covariance.T).T
    product -= covariance * precision.diagonal()
    explained = np.sum(product * covariance, axis=1, dtype=np.float64)
    return np.clip(explained / np.where(variance > 0, variance, np.inf), 0, 1)
