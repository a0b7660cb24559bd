"""Which training sets each chunk is fitted on, so that the combiner can be nested."""

from dataclasses import dataclass

import numpy as np

MIN_FOLDS = 3
MAX_UNMERGED_FOLDS = 6
MERGED_FOLDS = 4
MAX_STACKED = 1000  # weights that a stack learns


@dataclass(frozen=True)
class Nesting:
    """Each sample gets one prediction per view: a view for each fold, and a last one.

    In view k no prediction has seen fold k, nor, if nested, the sample's own fold. The last view
    is the fit on all training samples.
    """

    held_out: list[tuple[int, ...]]  # per training set; set k is view k's own, the outer fit
    set_for: np.ndarray  # [view, fold] -> training set. The last fold is the one that never trains.

    @property
    def n_views(self) -> int:
        return len(self.set_for)


def needs_nesting(n_chunks: int, calibrates: bool) -> bool:
    """One chunk needs no stack, unless its predictions must first become probabilities."""
    return n_chunks > 1 or calibrates


def plan_nesting(n_folds: int, nested: bool) -> Nesting:
    held_out: list[tuple[int, ...]] = [*((fold,) for fold in range(n_folds)), ()]
    set_for = np.repeat(np.arange(n_folds + 1)[:, None], n_folds + 1, axis=1)
    for view in range(n_folds if nested else 0):
        others = [fold for fold in range(n_folds) if fold != view]
        n_inner = len(others) if n_folds <= MAX_UNMERGED_FOLDS else MERGED_FOLDS
        for inner in (others[start::n_inner] for start in range(n_inner)):
            folds = tuple(sorted([view, *inner]))
            if folds not in held_out:
                held_out.append(folds)
            set_for[view, inner] = held_out.index(folds)
    return Nesting(held_out, set_for)
