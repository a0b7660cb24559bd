"""The relationship terms. To add one, subclass `RelationshipTerm` and list it in `TERMS`.

See `gblup` and `blend` in docs/mixed_models.md.
"""

from collections.abc import Sequence

import numpy as np

from genofit.models.gblup.reduced import ReducedRecords
from genofit.models.gblup.term import Genetics, RelationshipTerm, Role
from genofit.models.kernel import BANDWIDTHS, Kernel
from genofit.study.study import Study

# Error variances that differ by less than this are equal but for rounding.
EQUAL_NOISE = 1e-9


class GenomicTerm(RelationshipTerm):
    """K = G = Z'Z / m

    These are the breeding values that independent effects of all m variants give. With a pedigree,
    K is the single-step matrix H.
    """

    name = "genetic"
    role = Role.ADDITIVE

    def __init__(self, study: Study, genetics: Genetics) -> None:
        super().__init__(study, genetics)
        self._kinship = genetics.additive_relationships
        self.kernel = _kernel(genetics, linear=1.0, gaussian=np.zeros(len(BANDWIDTHS)))

    @classmethod
    def of_model(cls, study: Study, genetics: Genetics | None) -> Sequence[RelationshipTerm]:
        """Return the term if the model has additive effects, and otherwise nothing."""
        return [cls(study, genetics)] if genetics and genetics.has_additive else []

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the genomic relationships of two lists of individuals, as rows × columns."""
        return self._kinship[rows].take(columns, axis=1)

    def diagonal(self, individuals: np.ndarray) -> np.ndarray:
        """Return each individual's genomic relationship with itself."""
        return self._kinship.diagonal()[individuals]

    def times(self, columns: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Return G[:, columns] @ vector, without copying any of G."""
        padded = np.zeros(self.n_individuals)
        padded[columns] = vector
        return self._kinship @ padded


class GaussianTerm(RelationshipTerm):
    """K_ij = exp(−h d²_ij / mean d²),    d²_ij = G_ii + G_jj − 2 G_ij

    A model has one for each bandwidth h, so that learning their variances learns the bandwidth.
    Beside an additive term, K loses the part that is linear in G_ij.
    """

    role = Role.NONADDITIVE
    kernel: Kernel

    def __init__(self, study: Study, genetics: Genetics, bandwidth: float) -> None:
        """Make the Gaussian kernel of genomic distance that has this one of `BANDWIDTHS`."""
        super().__init__(study, genetics)
        self.name = "nonadditive" if genetics.has_additive else "kernel"
        self._kinship = genetics.kinship
        is_chosen = np.array(BANDWIDTHS) == bandwidth
        self.kernel = _kernel(genetics, linear=0.0, gaussian=is_chosen.astype(float))

    @classmethod
    def of_model(cls, study: Study, genetics: Genetics | None) -> Sequence[RelationshipTerm]:
        """Return a term for each bandwidth that the model uses."""
        if not (genetics and genetics.has_gaussian):
            return []
        # Without its linear part, next to nothing is left of the first and widest Gaussian.
        bandwidths = BANDWIDTHS[1:] if genetics.has_additive else BANDWIDTHS
        return [cls(study, genetics, bandwidth) for bandwidth in bandwidths]

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the Gaussian kernel of two lists of individuals, as rows × columns."""
        related = self._kinship[rows].take(columns, axis=1)
        self_related = self._kinship.diagonal()
        return self.kernel.gaussian_part(related, self_related[rows, None], self_related[columns])


class PermanentEnvironmentTerm(RelationshipTerm):
    """K = I

    This is the effect, not genetic, that all the records of one individual share.
    """

    name = "lasting"
    role = Role.ENVIRONMENTAL
    is_diagonal = True

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return 1 where a row and a column are the same individual, and 0 elsewhere."""
        return (rows[:, None] == columns).astype(float)

    def is_estimable(self, records: ReducedRecords, is_joint: bool) -> bool:
        """Return whether the permanent environment effect can be told from the error.

        That takes replicates or, in a joint model of several traits, records of unequal weight.
        `records.noise` is each observation's relative error variance, which shows the weights.
        """
        has_replicates = records.counts.max() > 1
        has_weights = np.ptp(records.noise) > EQUAL_NOISE
        return bool(has_replicates or (is_joint and has_weights))


TERMS: list[type[RelationshipTerm]] = [GenomicTerm, GaussianTerm, PermanentEnvironmentTerm]


def terms_of_model(study: Study, genetics: Genetics | None) -> list[RelationshipTerm]:
    """Return a mixed model's relationship terms, each a covariance among individuals.

    Without `genetics`, they are the non-genetic ones, which make the baseline.
    """
    terms: list[RelationshipTerm] = []
    if genetics and study.individuals.hybrids:
        from genofit.models.hybrids.terms import hybrid_terms

        terms += hybrid_terms(study, study.individuals.hybrids, genetics)
    for term_class in TERMS:
        if genetics or not term_class.role.is_genetic:
            terms += term_class.of_model(study, genetics)
    return terms


def _kernel(genetics: Genetics, linear: float, gaussian: np.ndarray) -> Kernel:
    """Return the kernel with these factors, in the form that all terms of the model share."""
    # Z is centred, so the mean relationship is 0, and the mean of d² is twice the mean diagonal.
    mean_squared_distance = 2 * genetics.kinship.diagonal().mean()
    return Kernel(linear, gaussian, mean_squared_distance, genetics.has_additive)
