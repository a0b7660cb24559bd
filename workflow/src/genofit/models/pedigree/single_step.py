"""The single-step relationships H (Legarra et al. 2009, Journal of Dairy Science 92:4656).

    G* = shift + slope G + 0.05 A₂₂
    H = A + T (G* − A₂₂) T',    T = A_·2 A₂₂⁻¹

The index 2 marks the genotyped. T regresses everyone on them, so its rows for them are those of
the identity, and H among them is G*. G* has the mean diagonal and the mean entry of A₂₂.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import linalg

from genofit.files import load_arrays, save_arrays
from genofit.genotypes.indexing import slices
from genofit.models.kernel import row_batches
from genofit.models.pedigree.relationships import PedigreeRegression, PedigreeRelationships
from genofit.study.pedigree import StudyPedigree

PEDIGREE_SHARE = 0.05  # of the genetic variance, which the variants are taken not to explain
COLUMNS_SOLVED_AT_ONCE = 256
FILE = "single_step.npz"


class Tuning(NamedTuple):
    """The two numbers that put G on the pedigree's scale."""

    shift: float
    slope: float

    @classmethod
    def of(cls, kinship: np.ndarray, by_pedigree: np.ndarray) -> "Tuning":
        """Return the tuning that gives G, the `kinship`, the mean diagonal and entry of A₂₂."""
        pedigree_spread = by_pedigree.diagonal().mean() - by_pedigree.mean()
        slope = pedigree_spread / (kinship.diagonal().mean() - kinship.mean())
        shift = by_pedigree.mean() - slope * kinship.mean()
        genomic_share = 1 - PEDIGREE_SHARE
        return cls(float(genomic_share * shift), float(genomic_share * slope))

    def blended(self, kinship: np.ndarray, by_pedigree: np.ndarray) -> np.ndarray:
        """Return the entries of G*, given the same entries of G and of A."""
        return self.shift + self.slope * kinship + PEDIGREE_SHARE * by_pedigree


@dataclass(frozen=True)
class Imputation:
    """The matrix T among some individuals, of whom the genotyped come first."""

    of_ungenotyped: np.ndarray  # its rows for the others, as ungenotyped × genotyped

    @classmethod
    def of(cls, by_pedigree: np.ndarray, n_genotyped: int) -> "Imputation":
        """Return T, given A among the individuals."""
        factor = linalg.cho_factor(by_pedigree[:n_genotyped, :n_genotyped])
        return cls(linalg.cho_solve(factor, by_pedigree[:n_genotyped, n_genotyped:]).T)

    @property
    def n_genotyped(self) -> int:
        return int(self.of_ungenotyped.shape[1])

    def extend(self, values: np.ndarray) -> np.ndarray:
        """Return values of the genotyped, along the last axis, followed by the others' expected."""
        return np.concatenate([values, values @ self.of_ungenotyped.T], axis=-1)

    def gather(self, coefficients: np.ndarray) -> np.ndarray:
        """Return T' times a vector with an entry for each individual."""
        of_genotyped, of_others = np.split(coefficients, [self.n_genotyped])
        return np.asarray(of_genotyped + of_others @ self.of_ungenotyped)


@dataclass(frozen=True)
class SingleStep:
    """H among a study's individuals, and what carries their values to the rest of the pedigree."""

    matrix: np.ndarray  # H, as individuals × individuals
    tuning: Tuning
    imputation: Imputation
    regression: PedigreeRegression  # on the study's individuals
    # These have an entry for each pedigree-only individual that gets a value.
    listed: np.ndarray  # its position in the pedigree
    listed_diagonal: np.ndarray  # its entry on H's diagonal

    @classmethod
    def of(cls, pedigree: StudyPedigree, kinship: np.ndarray) -> "SingleStep":
        """Return the relationships of a study, given G among its genotyped individuals."""
        relationships = PedigreeRelationships.of(pedigree.whole.parents)
        by_pedigree = relationships.between(pedigree.members, pedigree.members)
        tuning = Tuning.of(kinship, by_pedigree[: len(kinship), : len(kinship)])
        matrix, imputation = _genomic_correction(by_pedigree, kinship, tuning)
        cholesky = linalg.cholesky(by_pedigree, lower=True)
        regression = PedigreeRegression(relationships, pedigree.members, cholesky)
        listed_diagonal = relationships.diagonal(pedigree.listed)
        if len(pedigree.listed):
            listed_diagonal += _regressed_diagonal(regression, matrix)[pedigree.listed]
        matrix += by_pedigree
        return cls(matrix, tuning, imputation, regression, pedigree.listed, listed_diagonal)

    def genomic_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the q for which Gq is the part of the genotyped's Hc that the variants give.

        `coefficients` is c, with an entry for each individual.
        """
        return self.tuning.slope * self.imputation.gather(coefficients)

    def save(self, folder: Path) -> None:
        """Write the relationships into the folder, for `load`."""
        arrays = {
            "matrix": self.matrix,
            "tuning": np.array(self.tuning),
            "imputation": self.imputation.of_ungenotyped,
            **vars(self.regression.relationships),
            "members": self.regression.members,
            "cholesky": self.regression.cholesky,
            "listed": self.listed,
            "listed_diagonal": self.listed_diagonal,
        }
        save_arrays(folder / FILE, arrays)

    @classmethod
    def load(cls, folder: Path) -> "SingleStep":
        """Read what `save` wrote into the folder."""
        file = folder / FILE
        matrix, tuning, imputation = load_arrays(file, "matrix", "tuning", "imputation")
        descent = load_arrays(file, "parents", "inbreeding", "mendelian_variances")
        members, cholesky = load_arrays(file, "members", "cholesky")
        regression = PedigreeRegression(PedigreeRelationships(*descent), members, cholesky)
        listed = load_arrays(file, "listed", "listed_diagonal")
        return cls(matrix, Tuning(*tuning), Imputation(imputation), regression, *listed)


def single_step_among(
    parents: np.ndarray, positions: np.ndarray, kinship: np.ndarray, tuning: Tuning
) -> np.ndarray:
    """Return H among the individuals at some distinct positions of a pedigree with these `parents`.

    The genotyped come first, and `kinship` is G among them.
    """
    relationships, members = PedigreeRelationships.of_ancestry(parents, positions)
    matrix = relationships.between(members, members)
    correction, _ = _genomic_correction(matrix, kinship, tuning)
    matrix += correction
    return matrix


def _genomic_correction(
    by_pedigree: np.ndarray, kinship: np.ndarray, tuning: Tuning
) -> tuple[np.ndarray, Imputation]:
    """Return H − A with its T, given A and given G among the first individuals."""
    n_genotyped = len(kinship)
    of_genotyped = by_pedigree[:n_genotyped, :n_genotyped]
    imputation = Imputation.of(by_pedigree, n_genotyped)
    correction = np.empty(by_pedigree.shape)
    for rows in row_batches(n_genotyped, len(by_pedigree)):
        difference = tuning.blended(kinship[rows], of_genotyped[rows]) - of_genotyped[rows]
        correction[rows] = imputation.extend(difference)
    np.matmul(imputation.of_ungenotyped, correction[:n_genotyped], out=correction[n_genotyped:])
    return correction, imputation


def _regressed_diagonal(regression: PedigreeRegression, matrix: np.ndarray) -> np.ndarray:
    """Return the diagonal of R M R', for the regression R and a matrix M among its members."""
    diagonal = np.zeros(len(regression.relationships))
    for columns in slices(len(matrix), COLUMNS_SOLVED_AT_ONCE):
        identity_columns = np.eye(len(matrix), columns.stop - columns.start, k=-columns.start)
        diagonal += regression.row_products(matrix[:, columns], identity_columns)
    return diagonal
