"""A single-step fit's values for an individual j that is genotyped after training.

They are those of the model to which j's genotypes, and no other's, have been added. The variances,
the allele frequencies and the tuning of G stay as they were.

    δ = u_j − T_j u₂
    u_t = T_t u₂ + b δ + independent error
    H⁺ = H + b h' + h b' + s b b'

δ is j's departure from what the genotyped predict by pedigree. The slope b of a training individual
t is 0 unless t is an ungenotyped relative, such as j's dam. Genotypes give δ the covariances h with
T_t u₂, and add s to its variance. So H changes by a matrix of rank 2, and the fit follows by
Woodbury's identity.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from genofit.models.kernel import KernelFit
from genofit.models.pedigree.relationships import PedigreeRelationships
from genofit.models.pedigree.single_step import Imputation, Tuning

# A δ with less variance is 0 but for rounding: the newcomer is one of the genotyped.
LEAST_DEPARTURE_VARIANCE = 1e-8


class NewcomerValues(NamedTuple):
    """What a fit says of each newcomer, beyond the sum of its variants' weights."""

    nonadditive: np.ndarray
    reliability: np.ndarray
    additive_remainder: np.ndarray  # its breeding value less that sum


@dataclass(frozen=True)
class NewcomerLinks:
    """How newcomers relate to a model's individuals. Matrices are newcomers × those."""

    genomic: np.ndarray  # G, with 0 for the ungenotyped
    genomic_diagonal: np.ndarray  # each newcomer's G with itself
    single_step: np.ndarray  # H⁺
    single_step_diagonal: np.ndarray
    through_variants: np.ndarray  # the part of H⁺ that the variants' weights account for
    slopes: np.ndarray  # b
    departure_covariances: np.ndarray  # h
    added_variance: np.ndarray  # s

    def values(self, fit: KernelFit) -> NewcomerValues:
        """Return what one trait's fit says of the newcomers."""
        trained = fit.trained
        additive_variance = fit.kernel.linear
        gaussian_covariance, variance = fit.centred_gaussian_part(
            self.genomic[:, trained], self.genomic_diagonal
        )
        additive_covariance = additive_variance * self.single_step[:, trained]
        covariance = additive_covariance + gaussian_covariance
        variance += additive_variance * self.single_step_diagonal

        alpha = self._updated(fit, np.broadcast_to(fit.alpha, covariance.shape))
        weighted_covariance = self._updated(fit, _times_precision(covariance, fit))
        explained = _row_products(covariance, weighted_covariance)
        from_variants = additive_variance * self.through_variants[:, trained] @ fit.alpha
        return NewcomerValues(
            nonadditive=_row_products(gaussian_covariance, alpha),
            reliability=np.clip(explained / np.where(variance > 0, variance, np.inf), 0, 1),
            additive_remainder=_row_products(additive_covariance, alpha) - from_variants,
        )

    def _updated(self, fit: KernelFit, products: np.ndarray) -> np.ndarray:
        """Return C⁺x for each newcomer, given Cx as its row of `products` (newcomers × trained).

        C is the fit's precision, and C⁺ what it becomes with that newcomer's genotypes. With
        U = [b, h] and H⁺ − H = U M U' / σ², Woodbury's identity is C⁺ = C − CU (I + MU'CU)⁻¹ M U'C.
        """
        if not self.slopes.any():
            return products
        directions = np.stack([self.slopes, self.departure_covariances], axis=1)[..., fit.trained]
        weighted_directions = _times_precision(directions, fit)
        middle = np.tile([[0.0, 1.0], [1.0, 0.0]], (len(products), 1, 1))
        middle[:, 0, 0] = self.added_variance
        middle *= fit.kernel.linear
        system = np.eye(2) + middle @ weighted_directions @ directions.swapaxes(1, 2)
        amounts = np.linalg.solve(system, middle @ directions @ products[:, :, None])
        return np.asarray(products - np.sum(amounts * weighted_directions, axis=1))


class NewcomerLinker:
    """Relates newcomers to a single-step model's individuals, of whom the genotyped come first."""

    def __init__(
        self,
        relationships: PedigreeRelationships,
        members: np.ndarray,
        tuning: Tuning,
        blended: np.ndarray,
    ) -> None:
        """`members` are the individuals' positions in the pedigree, and `blended` is G*."""
        self._relationships = relationships
        self._members = members
        self._tuning = tuning
        self._blended = blended
        n_genotyped = len(blended)
        with_genotyped = relationships.between(members[:n_genotyped], members)
        self._imputation = Imputation.of(with_genotyped, n_genotyped)
        self._factor = linalg.cho_factor(with_genotyped[:, :n_genotyped])

    def link(
        self, newcomers: np.ndarray, genomic: np.ndarray, genomic_diagonal: np.ndarray
    ) -> NewcomerLinks:
        """Return the links of the newcomers, given by their positions in the pedigree.

        `genomic` is G as newcomers × all the model's individuals, with 0 for the ungenotyped, and
        `genomic_diagonal` has each newcomer's G with itself.
        """
        extend = self._imputation.extend
        genotyped = slice(self._imputation.n_genotyped)
        by_pedigree = self._relationships.between(self._members, newcomers).T
        pedigree_diagonal = self._relationships.diagonal(newcomers)
        blended = self._tuning.blended(genomic[:, genotyped], by_pedigree[:, genotyped])
        blended_diagonal = self._tuning.blended(genomic_diagonal, pedigree_diagonal)

        # What the pedigree alone says of δ.
        regression = linalg.cho_solve(self._factor, by_pedigree[:, genotyped].T).T
        prior_variance = pedigree_diagonal - _row_products(regression, by_pedigree[:, genotyped])
        prior_covariances = by_pedigree - extend(by_pedigree[:, genotyped])
        departs = prior_variance > LEAST_DEPARTURE_VARIANCE
        slopes = prior_covariances / np.where(departs, prior_variance, np.inf)[:, None]

        # What the genotypes say of it.
        with_genotyped = blended - regression.astype(self._blended.dtype) @ self._blended
        with_newcomer = blended_diagonal - _row_products(regression, blended)
        variance = with_newcomer - _row_products(regression, with_genotyped)
        return NewcomerLinks(
            genomic=genomic,
            genomic_diagonal=genomic_diagonal,
            single_step=extend(blended) + with_newcomer[:, None] * slopes,
            single_step_diagonal=blended_diagonal,
            through_variants=extend(self._tuning.slope * genomic[:, genotyped]),
            slopes=slopes,
            departure_covariances=extend(with_genotyped),
            added_variance=variance - prior_variance,
        )


def _times_precision(vectors: np.ndarray, fit: KernelFit) -> np.ndarray:
    """Return the vectors, which lie along the last axis, times the fit's precision."""
    rows = vectors.reshape(-1, len(fit.trained)).astype(fit.precision.dtype)
    return np.asarray((rows @ fit.precision).reshape(vectors.shape), np.float64)


def _row_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the inner product of each row of one matrix with the same row of another."""
    return np.asarray(np.einsum("ij,ij->i", left, right))
