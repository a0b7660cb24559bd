"""The best crosses among the parents.

    mean = (index_a + index_b) / 2,    usefulness = mean + i × sd

The usefulness is the expected mean of the best tenth of a cross's doubled haploids.
"""

from typing import NamedTuple

import numpy as np

from genofit.breeding.segregation import Segregation
from genofit.genotypes.indexing import slices

SELECTION_INTENSITY = 1.755  # i: the mean of the top tenth of a standard normal
FIRST_PARENTS_AT_ONCE = 100  # their crosses are held together


class Crosses(NamedTuple):
    """Some crosses. Each array has an entry for each, and the parents are given by position."""

    first: np.ndarray
    second: np.ndarray
    mean: np.ndarray
    sd: np.ndarray  # NaN where unknown

    @property
    def usefulness(self) -> np.ndarray:
        """The expected mean of each cross's top tenth, with NaN where its SD is unknown."""
        return self.mean + SELECTION_INTENSITY * self.sd


def best_crosses(
    index: np.ndarray, is_male: np.ndarray | None, segregation: Segregation | None, count: int
) -> Crosses:
    """Return up to `count` crosses, sorted by usefulness, or by mean where that is unknown.

    The first parent is the male or, without sexes, the one that comes earlier in `index`.
    """
    n_parents = len(index)
    best_first = np.empty(0, int)
    best_second = np.empty(0, int)
    for block in slices(n_parents, FIRST_PARENTS_AT_ONCE):
        new_first, new_second = _pairs(block, n_parents, is_male)
        first = np.concatenate([best_first, new_first])
        second = np.concatenate([best_second, new_second])
        crosses = crosses_of(first, second, index, segregation)
        merit = np.where(np.isnan(crosses.sd), crosses.mean, crosses.usefulness)
        best = np.argsort(-merit, kind="stable")[:count]
        best_first = first[best]
        best_second = second[best]
    return crosses_of(best_first, best_second, index, segregation)


def crosses_of(
    first: np.ndarray, second: np.ndarray, index: np.ndarray, segregation: Segregation | None
) -> Crosses:
    """Return the mean and SD of each cross of a first with a second parent."""
    sd = np.full(len(first), np.nan) if segregation is None else segregation.sd(first, second)
    return Crosses(first, second, mean=(index[first] + index[second]) / 2, sd=sd)


def _pairs(
    first_parents: slice, n_parents: int, is_male: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and second parent of every allowed cross that begins with one of these."""
    parents = np.arange(n_parents)
    if is_male is None:
        is_allowed = parents[first_parents, None] < parents
    else:
        is_allowed = is_male[first_parents, None] & ~is_male
    in_block, second = np.nonzero(is_allowed)
    return first_parents.start + in_block, second
