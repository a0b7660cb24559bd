"""The exact test of Hardy-Weinberg proportions (Wigginton et al. 2005), as in plink2 --hwe."""

import math

import numpy as np

REACH = 40  # standard deviations, beyond which a chance is 0 in double precision


def exact_p(heterozygous: np.ndarray, one_kind: np.ndarray, other_kind: np.ndarray) -> np.ndarray:
    """From each variant's counts of the three genotypes."""
    tables = np.column_stack([heterozygous, one_kind, other_kind]).astype(np.int64)
    distinct, place = np.unique(tables, axis=0, return_inverse=True)
    return np.array([_exact_p(*table) for table in distinct.tolist()])[place.ravel()]


def _exact_p(heterozygous: int, one_kind: int, other_kind: int) -> float:
    n, rare = heterozygous + one_kind + other_kind, heterozygous + 2 * min(one_kind, other_kind)
    if rare < 2:
        return 1.0
    expected = rare * (2 * n - rare) / (2 * n)
    reach = REACH * (expected / math.sqrt(n) + 10)
    first, last = max(0, int(expected - reach)), min(rare, int(expected + reach))
    counts = np.arange(first + (rare - first) % 2, last + 1, 2)
    if not counts[0] <= heterozygous <= counts[-1]:
        return 0.0
    rare_pairs = (rare - counts[:-1]) / 2
    ratios = 4 * rare_pairs * (n - counts[:-1] - rare_pairs) / (counts[1:] * (counts[1:] - 1.0))
    logs = np.append(0, np.cumsum(np.log(ratios)))
    chances = np.exp(logs - logs.max())
    seen = chances[(heterozygous - counts[0]) // 2]
    return float(chances[chances <= seen * (1 + 1e-9)].sum() / chances.sum())
