"""The pools of parents, and genomic relationships about a pool's own mean.

    G̃_xy = (z_x − z̄)'(z_y − z̄) / m

z̄ is the mean standardised genotype of the pool's parents. So a pool's GCAs sum to 0, as do a
line's SCAs with all of the other pool, and no part of a GCA can pass for an SCA.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genofit.study.hybrids import Hybrids

SIDES = (0, 1)


class Relationships(NamedTuple):
    """The genomic relationships of some lines."""

    with_parents: np.ndarray  # lines × the parents of a model
    with_self: np.ndarray

    def take(self, lines: np.ndarray) -> "Relationships":
        """Return those of some of the lines, given by index or by mask."""
        return Relationships(self.with_parents[lines], self.with_self[lines])


@dataclass(frozen=True)
class Pools:
    """The parents of a study's hybrids."""

    kinship: np.ndarray  # G, as parents × parents
    in_pool: np.ndarray  # a mask of the sides × the parents

    @property
    def is_one_pool(self) -> bool:
        """Whether both sides have the same parents."""
        return bool(np.array_equal(*self.in_pool))

    @property
    def parents(self) -> Relationships:
        """The relationships of the parents themselves."""
        return Relationships(self.kinship, self.kinship.diagonal())

    def centred(self, lines: Relationships, side: int) -> Relationships:
        """Return the lines' relationships about the mean of that side's pool."""
        share = self.in_pool[side] / self.in_pool[side].sum()
        lines_with_mean = lines.with_parents @ share
        parents_with_mean = self.kinship @ share
        mean_with_self = parents_with_mean @ share
        return Relationships(
            lines.with_parents - lines_with_mean[:, None] - (parents_with_mean - mean_with_self),
            lines.with_self - 2 * lines_with_mean + mean_with_self,
        )

    def completed(self, lines: Relationships, seen: Relationships, side: int) -> Relationships:
        """Return the relationships of lines whose absent variants take the pool's mean.

        `seen` has the parents' own relationships, as they come out without those variants.
        """
        in_pool = self.in_pool[side]
        lost_with_parents = (self.kinship - seen.with_parents)[in_pool].mean(axis=0)
        lost_with_self = (self.kinship.diagonal() - seen.with_self)[in_pool].mean()
        return Relationships(
            lines.with_parents + lost_with_parents, lines.with_self + lost_with_self
        )

    def place(self, lines: Relationships, seen: Relationships) -> np.ndarray:
        """Return a mask of the sides × the lines: the pool that each resembles, or else both.

        A line takes both sides unless genotypes tell every parent's own pool. A single tester gets
        no company. `seen` has the parents' relationships by the variants that the lines have.
        """
        sizes = self.in_pool.sum(axis=1)
        if sizes.min() == 1:
            return np.repeat((sizes == sizes.max())[:, None], len(lines.with_self), axis=1)
        boundary = self._boundary(seen)
        if boundary is None:
            return np.ones((2, len(lines.with_self)), bool)
        with_first, with_second = (self.in_pool / sizes[:, None]) @ lines.with_parents.T
        is_first = with_first - with_second > boundary
        return np.array([is_first, ~is_first])

    def _boundary(self, seen: Relationships) -> float | None:
        """Return the middle of the gap between the pools, or None if they overlap.

        It is on the scale of a line's mean relationship with the first pool, less that with the
        second. A parent's relationship with itself is left out, as a new line would have none.
        """
        without_self = seen.with_parents - np.diag(seen.with_parents.diagonal())
        n_others = self.in_pool.sum(axis=1, keepdims=True) - self.in_pool
        with_first, with_second = self.in_pool @ without_self.T / n_others
        leaning = with_first - with_second
        lowest_of_first = leaning[self.in_pool[0]].min()
        highest_of_second = leaning[self.in_pool[1]].max()
        if lowest_of_first <= highest_of_second:
            return None
        return float(lowest_of_first + highest_of_second) / 2


def pools_of(hybrids: Hybrids, kinship: np.ndarray) -> Pools:
    """Return the pools of a study's parents, given the relationships of all its lines."""
    is_parent = hybrids.is_parent
    return Pools(kinship[np.ix_(is_parent, is_parent)], hybrids.in_pool[:, is_parent])
