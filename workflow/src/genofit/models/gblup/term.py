"""What a mixed model asks of a relationship term, and sums of such terms.

    u ~ N(0, σ²K)

A term gives each individual one effect u. It states K, and REML learns σ². The terms themselves
are in `terms.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.models.gblup.matrices import CovarianceMatrix, DenseMatrix, DiagonalMatrix
from genofit.models.gblup.reduced import ReducedRecords
from genofit.models.kernel import Kernel, row_batches
from genofit.study.study import Study

if TYPE_CHECKING:  # it imports numba
    from genofit.models.pedigree.single_step import SingleStep

# K's diagonal is read off square blocks of this size, which are too small to cost anything.
DIAGONAL_BLOCK = 64


class Role(Enum):
    """Which of a `Fit`'s values a term's effects are added to."""

    ADDITIVE = auto()
    NONADDITIVE = auto()  # these are centred on the individuals that trained the fit
    ENVIRONMENTAL = auto()  # the baseline has these too

    @property
    def is_genetic(self) -> bool:
        return self is not Role.ENVIRONMENTAL


@dataclass(frozen=True)
class Genetics:
    """The genomic relationships, and which uses a model makes of them."""

    kinship: np.ndarray  # G, as individuals × individuals; for hybrids, that of the lines
    has_additive: bool
    has_gaussian: bool
    single_step: "SingleStep | None" = None  # with a pedigree

    @property
    def additive_relationships(self) -> np.ndarray:
        """H if there is a pedigree, and otherwise G. The Gaussian kernels always use G."""
        return self.kinship if self.single_step is None else self.single_step.matrix


class RelationshipTerm(ABC):
    """A named covariance among individuals. A subclass gives `name`, `role` and `between`."""

    name: str  # of its component in variance.tsv, where terms of one name are summed
    role: ClassVar[Role]
    is_diagonal: ClassVar[bool] = False  # whether K is, which makes the term far cheaper
    # K as a function of genomic relationships. Only a term that has one reaches new samples.
    kernel: Kernel | None = None

    def __init__(self, study: Study, genetics: Genetics | None) -> None:
        """Make the term for a study. `genetics` is None only in the baseline."""
        self.n_individuals = len(study.individuals)

    @classmethod
    def of_model(cls, study: Study, genetics: Genetics | None) -> Sequence["RelationshipTerm"]:
        """Return the terms of this class that a model has; by default, one."""
        return [cls(study, genetics)]

    @abstractmethod
    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return K between two lists of individuals, given by index, as rows × columns.

        Callers ask for few enough rows that a temporary array of rows × all individuals is small.
        """

    def is_estimable(self, records: ReducedRecords, is_joint: bool) -> bool:
        """Return whether a trait with these training records gets the term; by default, it does."""
        return True

    def diagonal(self, individuals: np.ndarray) -> np.ndarray:
        """Return the entry of K's diagonal for each of the individuals, given by index."""
        diagonal = np.empty(len(individuals))
        for block in slices(len(individuals), DIAGONAL_BLOCK):
            diagonal[block] = self.between(individuals[block], individuals[block]).diagonal()
        return diagonal

    def among(self, individuals: np.ndarray) -> np.ndarray:
        """Return K among any number of individuals, given by index, as a square matrix."""
        matrix = np.empty((len(individuals), len(individuals)))
        for rows in row_batches(len(individuals), self.n_individuals):
            matrix[rows] = self.between(individuals[rows], individuals)
        return matrix

    def among_observations(self, records: ReducedRecords) -> CovarianceMatrix:
        """Return the covariance that the term gives the observations, at a variance of 1."""
        if self.is_diagonal:
            return DiagonalMatrix(records.on_means(self.diagonal(records.individuals)))
        return DenseMatrix(self.among(records.individuals))

    def times(self, columns: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Return K[:, columns] @ vector, which has an entry for every individual.

        K is this term's covariance among individuals, at a variance of 1, and `columns` holds
        individuals' indices. K is never formed whole.
        """
        product = np.zeros(self.n_individuals)
        if self.is_diagonal:
            product[columns] = self.diagonal(columns) * vector
            return product
        everyone = np.arange(self.n_individuals)
        for rows in row_batches(self.n_individuals, self.n_individuals):
            product[rows] = self.between(everyone[rows], columns) @ vector
        return product


@dataclass(frozen=True)
class TermSum:
    """The covariance Σ σ²K of some terms. It may have none, and is then 0."""

    terms: Sequence[RelationshipTerm]
    variances: np.ndarray  # σ² of each

    def of_role(self, role: Role) -> "TermSum":
        """Return the sum of those terms that have the role."""
        return self._subset([term.role is role for term in self.terms])

    def with_kernels(self) -> "TermSum":
        """Return the sum of those terms that are functions of genomic relationships."""
        return self._subset([term.kernel is not None for term in self.terms])

    def _subset(self, is_kept: list[bool]) -> "TermSum":
        kept = np.flatnonzero(is_kept)
        return TermSum([self.terms[index] for index in kept], self.variances[kept])

    def nonzero(self) -> list[tuple[RelationshipTerm, float]]:
        """Return each term whose variance is not 0, with that variance."""
        pairs = zip(self.terms, self.variances, strict=True)
        return [(term, variance) for term, variance in pairs if variance]

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the covariance of a few individuals with others, as rows × columns."""
        total = np.zeros((len(rows), len(columns)))
        for term, variance in self.nonzero():
            total += variance * term.between(rows, columns)
        return total

    def diagonal(self, individuals: np.ndarray) -> np.ndarray:
        """Return the variance of each of the individuals, given by index."""
        total = np.zeros(len(individuals))
        for term, variance in self.nonzero():
            total += variance * term.diagonal(individuals)
        return total

    def mean_covariances(self, individuals: np.ndarray) -> np.ndarray:
        """Return for each of the individuals its mean covariance with all of them.

        The individuals are given by index. The covariance is the sum of the terms' matrices, each
        times its variance.
        """
        equal_weights = np.full(len(individuals), 1 / len(individuals))
        total = np.zeros(len(individuals))
        for term, variance in self.nonzero():
            total += variance * term.times(individuals, equal_weights)[individuals]
        return total

    def kernel(self) -> Kernel:
        """Return the weighted sum of the terms' kernels. At least one term must have a kernel.

        A kernel gives a term's covariance as a function of genomic relationships, and its weight is
        the term's variance.
        """
        kernels = [term.kernel for term in self.terms if term.kernel is not None]
        variances = self.with_kernels().variances
        return replace(
            kernels[0],
            linear=float(variances @ [kernel.linear for kernel in kernels]),
            gaussian=variances @ [kernel.gaussian for kernel in kernels],
        )
