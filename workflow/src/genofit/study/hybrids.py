"""A study of hybrids: its individuals have no genotypes of their own, but their parents have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# Of more untested pairs than this, a table lists only the best.
MAX_LISTED_PAIRS = 200_000


@dataclass(frozen=True)
class Hybrids:
    """The parents of a study's individuals. A line is a row of the study's `Genotypes`.

    A parent's side is 0 or 1, after its column. The lines of one side make a pool.
    """

    columns: Sequence[str]  # the headings of the two sides
    parents: np.ndarray  # individuals × 2 lines
    n_lines: int  # some of which may be in no hybrid
    is_one_pool: bool  # whether the columns share lines, so that both sides have them all

    @property
    def in_pool(self) -> np.ndarray:
        """A mask of the sides × the lines."""
        in_pool = np.zeros((2, self.n_lines), bool)
        for side in range(2):
            in_pool[side, self.parents if self.is_one_pool else self.parents[:, side]] = True
        return in_pool

    @property
    def is_parent(self) -> np.ndarray:
        """A mask of the lines that are in any pool."""
        return np.asarray(self.in_pool.any(axis=0))

    @property
    def among_parents(self) -> np.ndarray:
        """`parents`, as indices among only those lines that are in a pool."""
        return np.asarray((np.cumsum(self.is_parent) - 1)[self.parents])

    def to_json(self) -> dict[str, Any]:
        """Return all fields but `parents`, by name."""
        return {"columns": self.columns, "n_lines": self.n_lines, "is_one_pool": self.is_one_pool}


def pool_names(columns: Sequence[str], *, is_one_pool: bool) -> list[str]:
    """Return what the outputs call each pool: its column, or both columns if they share lines."""
    return ["+".join(columns)] if is_one_pool else list(columns)
