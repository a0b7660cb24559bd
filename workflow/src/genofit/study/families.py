"""The families that `validation.relatives` gives: all whom a chain of related pairs connects."""

from pathlib import Path

import numpy as np

from genofit.notices import warn
from genofit.tables.related_pairs import read_related_pairs
from genofit.tables.samples import Samples

# A family with more of the samples than this would overfill one of five folds.
LARGE_FAMILY_SHARE = 0.2


def read_families(
    path: Path, samples: Samples, selected: np.ndarray, groups: np.ndarray | None
) -> np.ndarray:
    """Return a number from 0 for the family of each selected sample.

    `groups` numbers the selected samples' levels of `validation.group_by`, if that is set. Groups
    that share a related pair then make one family.
    """
    pairs = read_related_pairs(path, samples)
    if groups is not None:
        first_of_group = np.unique(groups, return_index=True)[1]
        pairs = np.vstack([pairs, np.column_stack([selected, selected[first_of_group[groups]]])])
    family = np.unique(_connected(pairs, len(samples))[selected], return_inverse=True)[1]
    _warn_of_large_family(path, family, has_groups=groups is not None)
    return family


def _connected(pairs: np.ndarray, n_samples: int) -> np.ndarray:
    """Return for each sample a number that it shares with all to whom the pairs connect it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_nodes = max(n_samples, pairs.max(initial=0) + 1)
    links = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(n_nodes, n_nodes))
    return connected_components(links, directed=False)[1]


def _warn_of_large_family(path: Path, family: np.ndarray, *, has_groups: bool) -> None:
    """Warn if the pairs chain so many samples together that the folds cannot be even."""
    largest = int(np.bincount(family).max())
    if largest <= LARGE_FAMILY_SHARE * len(family):
        return
    with_groups = ", with the groups of `validation.group_by`," if has_groups else ""
    warn(
        "large_family",
        f"The pairs in {path}{with_groups} link {largest:,} of the {len(family):,} samples into "
        "one family, so the folds may be very uneven. List only closer relatives, such as those "
        "with a kinship above 0.0884.",
    )
