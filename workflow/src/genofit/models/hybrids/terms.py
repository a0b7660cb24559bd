"""The relationship terms of hybrids. Between a/b and c/d, they are

    with two pools:   GCA: G_ac, and G_bd              SCA: G_ac G_bd
    with one pool:    GCA: G_ac + G_ad + G_bc + G_bd   SCA: G_ac G_bd + G_ad G_bc

Each G is taken about the mean of its pool, as in `pools.py`.
"""

from collections.abc import Sequence

import numpy as np

from genofit.models.gblup.reduced import ReducedRecords
from genofit.models.gblup.term import Genetics, RelationshipTerm, Role
from genofit.models.hybrids.pools import SIDES, pools_of
from genofit.study.hybrids import Hybrids, pool_names
from genofit.study.study import Study


class HybridTerm(RelationshipTerm):
    """A covariance among hybrids that follows from their parents' relationships."""

    def __init__(self, study: Study, hybrids: Hybrids, centred: Sequence[np.ndarray]) -> None:
        """`centred` has for each side the parents' relationships about the mean of its pool."""
        super().__init__(study, genetics=None)
        self._parents = hybrids.among_parents
        self._is_one_pool = hybrids.is_one_pool
        self._centred = centred

    def _related(
        self, rows: np.ndarray, columns: np.ndarray, row_side: int, column_side: int
    ) -> np.ndarray:
        """Return the relationships of one parent of some hybrids with one parent of others."""
        row_parents = self._parents[rows, row_side]
        column_parents = self._parents[columns, column_side]
        return self._centred[row_side][row_parents].take(column_parents, axis=1)

    def _has_several_parents(self, records: ReducedRecords, side: int) -> bool:
        """Return whether the training hybrids differ in their parents of that side."""
        return self._is_one_pool or bool(np.ptp(self._parents[records.individuals, side]))


class GcaTerm(HybridTerm):
    """The general combining ability of the parents of one pool."""

    role = Role.ADDITIVE

    def __init__(
        self, study: Study, hybrids: Hybrids, centred: Sequence[np.ndarray], pool: int
    ) -> None:
        """Make the term of the pool with this index, which is 0 if there is only one."""
        super().__init__(study, hybrids, centred)
        self.name = "gca:" + pool_names(hybrids.columns, is_one_pool=hybrids.is_one_pool)[pool]
        self.sides = SIDES if hybrids.is_one_pool else (pool,)

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the summed relationships of the parents in the pool, as rows × columns."""
        total = np.zeros((len(rows), len(columns)))
        for row_side in self.sides:
            for column_side in self.sides:
                total += self._related(rows, columns, row_side, column_side)
        return total

    def is_estimable(self, records: ReducedRecords, is_joint: bool) -> bool:
        """Return whether the pool has several parents. A single tester's GCA is the intercept."""
        return self._has_several_parents(records, self.sides[0])


class ScaTerm(HybridTerm):
    """The specific combining ability of each pair."""

    name = "sca"
    role = Role.NONADDITIVE

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the products of the relationships of the hybrids' parents, as rows × columns."""
        product = self._related(rows, columns, 0, 0) * self._related(rows, columns, 1, 1)
        if self._is_one_pool:
            product += self._related(rows, columns, 0, 1) * self._related(rows, columns, 1, 0)
        return product

    def is_estimable(self, records: ReducedRecords, is_joint: bool) -> bool:
        """Return whether both pools have several parents. With one tester, SCA is part of GCA."""
        return all(self._has_several_parents(records, side) for side in SIDES)


def hybrid_terms(study: Study, hybrids: Hybrids, genetics: Genetics) -> list[RelationshipTerm]:
    """Return the GCA term of each pool, and then the SCA term."""
    pools = pools_of(hybrids, genetics.kinship)
    centred = [pools.centred(pools.parents, side).with_parents for side in SIDES]
    n_pools = 1 if hybrids.is_one_pool else 2
    gca_terms = [GcaTerm(study, hybrids, centred, pool) for pool in range(n_pools)]
    return [*gca_terms, ScaTerm(study, hybrids, centred)]
