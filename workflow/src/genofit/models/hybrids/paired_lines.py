"""The lines that a fit of hybrids is applied to, and which of their pairs are listed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genofit.models.fit import Fit
from genofit.models.hybrids.hybrid_fit import HybridFit
from genofit.models.hybrids.pools import SIDES, Pools, Relationships
from genofit.models.kernel import row_batches
from genofit.study.hybrids import MAX_LISTED_PAIRS

NO_PAIRS = np.empty((0, 2), int)


class ListedPairs(NamedTuple):
    """The pairs that a table lists."""

    pairs: np.ndarray  # pairs × 2 indices of lines
    n_possible: int  # more than those, if only the best are listed


@dataclass(frozen=True)
class PairedLines:
    """Lines that can be paired. The model's own parents come first, in their order."""

    in_pool: np.ndarray  # a mask of the sides × the lines
    is_one_pool: bool
    kinship: np.ndarray  # G, as lines × lines
    centred: Sequence[Relationships]  # for each side, all lines' about the mean of its pool
    # What any variants that `kinship` lacks would add to a line's relationship with itself.
    lost_variance: float = 0.0

    @classmethod
    def of_parents(cls, pools: Pools) -> "PairedLines":
        """Return the model's own parents, without any other line."""
        centred = [pools.centred(pools.parents, side) for side in SIDES]
        return cls(pools.in_pool, pools.is_one_pool, pools.kinship, centred)

    @classmethod
    def of_lines(cls, pools: Pools, kinship: np.ndarray) -> "PairedLines":
        """Return the parents and further lines, each of which joins the pool that it resembles.

        `kinship` is of them all. It may lack some of the model's variants.
        """
        n_parents = len(pools.kinship)
        lines = Relationships(kinship[:, :n_parents], kinship.diagonal())
        seen = lines.take(np.arange(n_parents))
        others = lines.take(np.arange(n_parents, len(kinship)))
        in_pool = np.hstack([pools.in_pool, pools.place(others, seen)])
        centred = []
        for side in SIDES:
            completed = pools.completed(others, seen, side)
            everyone = Relationships(
                np.vstack([pools.kinship, completed.with_parents]),
                np.concatenate([pools.parents.with_self, completed.with_self]),
            )
            centred.append(pools.centred(everyone, side))
        lost_variance = float(np.mean(pools.parents.with_self - seen.with_self))
        return cls(in_pool, pools.is_one_pool, kinship, centred, lost_variance)

    def fit_of_pairs(self, fit: HybridFit, pairs: np.ndarray) -> Fit:
        """Return a fit with only the genetic values and reliabilities of these pairs × 2 lines."""
        first, second = pairs.T
        with_self = self.kinship.diagonal() + self.lost_variance
        distances = with_self[first] + with_self[second] - 2 * self.kinship[first, second]
        distances[first == second] = 0
        sca, reliability = fit.predict_pairs(self.centred[0], self.centred[1], pairs, distances)
        gca = fit.gca(self.centred[0], side=0)[first] + fit.gca(self.centred[1], side=1)[second]
        return Fit(np.empty(0), additive=gca, nonadditive=sca, reliability=reliability)

    def listed_pairs(
        self,
        fit: HybridFit,
        is_wanted: np.ndarray,
        left_out: np.ndarray = NO_PAIRS,
        *,
        lower_is_better: bool,
        most: int = MAX_LISTED_PAIRS,
    ) -> ListedPairs:
        """Return each pair that has a wanted line or, of more than `most`, the best of those.

        `is_wanted` is a mask of the lines, and `left_out` has pairs × 2 lines that are not to be
        listed. The result is in the order of the lines.
        """
        pairs = NO_PAIRS
        merits = np.empty(0)
        n_possible = 0
        for block_pairs, values in self._valued_pairs(fit, is_wanted, left_out):
            n_possible += len(values)
            pairs = np.concatenate([pairs, block_pairs])
            merits = np.concatenate([merits, -values if lower_is_better else values])
            if len(pairs) > most:
                best = np.sort(np.argpartition(-merits, most)[:most])
                pairs = pairs[best]
                merits = merits[best]
        if self.is_one_pool:  # a hybrid of the table keeps its name, whichever parent is first
            is_reversed = np.isin(self._numbers(pairs[:, ::-1]), self._numbers(fit.recorded))
            pairs[is_reversed] = pairs[is_reversed, ::-1]
        return ListedPairs(pairs, n_possible)

    def _valued_pairs(
        self, fit: HybridFit, is_wanted: np.ndarray, left_out: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the pairs that may be listed with their genetic values, a block at a time."""
        all_first, second = map(np.flatnonzero, self.in_pool)
        first_gca = fit.gca(self.centred[0], side=0)
        second_gca = fit.gca(self.centred[1], side=1)
        of_second = self.centred[1].take(second)
        left_out_numbers = self._numbers(np.sort(left_out) if self.is_one_pool else left_out)
        for block in row_batches(len(all_first), len(second)):
            first = all_first[block]
            values = fit.sca(self.centred[0].take(first), of_second)
            values += first_gca[first, None] + second_gca[second]
            is_pair = first[:, None] < second if self.is_one_pool else first[:, None] != second
            rows, columns = np.nonzero(is_pair & (is_wanted[first, None] | is_wanted[second]))
            pairs = np.column_stack([first[rows], second[columns]])
            is_kept = ~np.isin(self._numbers(pairs), left_out_numbers)
            yield pairs[is_kept], values[rows[is_kept], columns[is_kept]]

    def _numbers(self, pairs: np.ndarray) -> np.ndarray:
        """Return a distinct number for each distinct row of the pairs × 2 lines."""
        return np.asarray(pairs[:, 0].astype(np.int64) * len(self.kinship) + pairs[:, 1])
