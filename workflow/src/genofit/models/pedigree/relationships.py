"""The pedigree's relationship matrix A, used through its products and never formed whole.

    E[u | u_m] = A_·m A_mm⁻¹ u_m

That regression carries the breeding values of some members m to everyone else.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve

from genofit.genotypes.indexing import slices
from genofit.models.pedigree.kernels import inbreeding_and_variances, multiply_in_place
from genofit.tables.pedigree.descent import UNKNOWN, parents_within, with_ancestors

# A product with A has a row for everyone, so it is made for only so many entries at a time,
ENTRIES_AT_ONCE = 1_000_000
# but for enough columns that a row fills a line of the processor's cache.
FEWEST_COLUMNS_AT_ONCE = 8


@dataclass(frozen=True)
class PedigreeRelationships:
    """The matrix A of a pedigree. Each array has an entry or a row for each individual."""

    parents: np.ndarray  # individuals × 2; parents come before their offspring
    inbreeding: np.ndarray
    mendelian_variances: np.ndarray

    @classmethod
    def of(cls, parents: np.ndarray) -> "PedigreeRelationships":
        """Return the relationships of a pedigree, computing everyone's inbreeding."""
        parents = _with_more_prolific_first(parents)
        offspring = np.flatnonzero((parents != UNKNOWN).all(axis=1))
        offspring = offspring[np.argsort(parents[offspring, 0], kind="stable")]
        _, first_of_family = np.unique(parents[offspring, 0], return_index=True)
        family_starts = np.append(first_of_family, len(offspring))
        return cls(parents, *inbreeding_and_variances(parents, offspring, family_starts))

    @classmethod
    def of_ancestry(
        cls, parents: np.ndarray, members: np.ndarray
    ) -> tuple["PedigreeRelationships", np.ndarray]:
        """Return the relationships of only the members and their ancestors, and where they are."""
        ancestry = with_ancestors(parents, members)
        return cls.of(parents_within(parents, ancestry)), np.searchsorted(ancestry, members)

    def __len__(self) -> int:
        return len(self.parents)

    def diagonal(self, individuals: np.ndarray) -> np.ndarray:
        """Return each individual's relationship with itself."""
        return np.asarray(1 + self.inbreeding[individuals])

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return A between two lists of individuals, as rows × columns."""
        # Only their ancestors matter, who may be few of the whole pedigree.
        ancestry = with_ancestors(self.parents, np.concatenate([rows, columns]))
        parents = parents_within(self.parents, ancestry)
        variances = self.mendelian_variances[ancestry]
        everyone = np.arange(len(ancestry))
        rows = np.searchsorted(ancestry, rows)
        columns = np.searchsorted(ancestry, columns)
        matrix = np.empty((len(rows), len(columns)))
        for batch in column_batches(len(ancestry), len(columns)):
            width = batch.stop - batch.start
            product = np.zeros((len(ancestry), width))
            product[columns[batch], np.arange(width)] = 1
            multiply_in_place(parents, variances, everyone, product)
            matrix[:, batch] = product[rows]
        return matrix


@dataclass(frozen=True)
class PedigreeRegression:
    """The regression of everyone's breeding value on those of some members."""

    relationships: PedigreeRelationships
    members: np.ndarray  # their positions in the pedigree
    cholesky: np.ndarray  # the lower Cholesky factor of A among them

    @cached_property
    def _ancestors(self) -> np.ndarray:
        return with_ancestors(self.relationships.parents, self.members)

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return everyone's expected value, given a vector of the members' values."""
        return self._times_relationships(self._solve(values[:, None]))[:, 0]

    def row_products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return for everyone the sum, over the columns, of `left`'s prediction times `right`'s.

        Both are members × any number. The predictions are made a few columns at a time.
        """
        left = self._solve(left)
        right = self._solve(right)
        total = np.zeros(len(self.relationships))
        for batch in column_batches(len(self.relationships), left.shape[1]):
            from_left = self._times_relationships(left[:, batch])
            from_right = self._times_relationships(right[:, batch])
            total += np.einsum("ij,ij->i", from_left, from_right)
        return total

    def _solve(self, values: np.ndarray) -> np.ndarray:
        """Return the inverse of A among the members, times the values (members × any number)."""
        return np.asarray(cho_solve((self.cholesky, True), values, check_finite=False))

    def _times_relationships(self, coefficients: np.ndarray) -> np.ndarray:
        """Return A[:, members] @ coefficients, with a row for everyone."""
        relationships = self.relationships
        product = np.zeros((len(relationships), coefficients.shape[1]))
        product[self.members] = coefficients
        variances = relationships.mendelian_variances
        multiply_in_place(relationships.parents, variances, self._ancestors, product)
        return product


def column_batches(n_rows: int, n_columns: int) -> list[slice]:
    """Cut the columns of a product with A into the runs that are computed at once."""
    return slices(n_columns, max(FEWEST_COLUMNS_AT_ONCE, ENTRIES_AT_ONCE // n_rows))


def _with_more_prolific_first(parents: np.ndarray) -> np.ndarray:
    """Return the parents with the one that has more offspring first, as that saves passes."""
    # The spare last entry is the one that UNKNOWN indexes.
    n_offspring = np.bincount(parents[parents != UNKNOWN], minlength=len(parents) + 1)
    is_reversed = n_offspring[parents[:, 0]] < n_offspring[parents[:, 1]]
    return np.ascontiguousarray(np.where(is_reversed[:, None], parents[:, ::-1], parents), np.int64)
