"""Dealing samples into folds or a test set, by whole group and evenly over strata."""

import numpy as np

from genofit.study.chunks import group_indices
from genofit.tables.phenotypes import Trait

QUANTITATIVE_STRATA = 10


def strata_of(trait: Trait | None, rows: np.ndarray) -> np.ndarray:
    """Classes or deciles of a trait, numbered from 0; samples without it come last."""
    if trait is None:
        return np.zeros(len(rows), int)
    values = trait.values[rows]
    if not trait.binary and not np.isnan(values).all():
        edges = np.nanquantile(values, np.linspace(0, 1, QUANTITATIVE_STRATA + 1)[1:-1])
        values = np.where(np.isnan(values), np.nan, np.searchsorted(edges, values))
    return np.unique(values, return_inverse=True)[1]


def deal(
    shares: np.ndarray, strata: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Each sample's part, such that part i gets `shares[i]` of every stratum."""
    if groups is None:
        return _deal_samples(shares, strata, rng)
    return _deal_groups(shares, strata, groups, rng)


def _deal_samples(shares: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n = len(strata)
    sizes = np.diff(np.round(np.cumsum([0, *shares]) * n).astype(int))
    # Space each part's turns evenly along the line of samples, which is sorted by stratum.
    turns = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
    sequence = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(turns, kind="stable")]
    part = np.empty(n, int)
    part[np.lexsort((rng.permutation(n), strata))] = sequence
    return part


def _deal_groups(
    shares: np.ndarray, strata: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Largest groups first, each to the part that is least full of its kind of sample."""
    members = group_indices(groups)
    totals = np.maximum(np.bincount(strata), 1)
    order = np.lexsort((rng.permutation(len(members)), -np.array([*map(len, members)])))
    filled, part = np.zeros((len(shares), len(totals))), np.empty(len(strata), int)
    for group in order:
        adds = np.bincount(strata[members[group]], minlength=len(totals)) / totals
        chosen = np.argmin((filled + adds / 2) @ adds / shares + 1e-9 * filled.sum(axis=1))
        filled[chosen] += adds
        part[members[group]] = chosen
    return part


def number_groups(labels: np.ndarray) -> np.ndarray:
    """Groups numbered from 0. A sample with no label is a group of its own."""
    numbers: dict[object, int] = {}
    keys = (row if label is None else label for row, label in enumerate(labels))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
