"""Quick scans of the genome, which name the loci and pairs that are worth an exact test.

    statistic of a feature f = (f'r)² / Σ f_i² v_i

r is Py of a mixed model. v_i is the mean of r_i² and of all the squares, so that neither a rare
genotype nor one far value stands out by itself. The statistic ignores relationships, so it serves
only to rank.
"""

import math
from collections.abc import Iterator

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.study.genotypes import Genotypes

VARIANTS_READ_AT_ONCE = 500
TINY = 1e-20  # keeps a feature of zeros from dividing by 0


def best_of_windows(genotypes: Genotypes, residuals: np.ndarray, n_windows: int) -> np.ndarray:
    """Return the best variant of each of at most so many windows of the genome, the best first."""
    alone = np.ones((1, genotypes.n_samples), np.float32)
    [statistics] = np.hstack([found for _, found in _scan(genotypes, alone, residuals)])
    windows = slices(len(statistics), math.ceil(len(statistics) / n_windows))
    best = np.array([window.start + statistics[window].argmax() for window in windows])
    return np.asarray(best[np.argsort(-statistics[best], kind="stable")])


def best_partners(genotypes: Genotypes, z: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return for each row of `z`, as loci × samples, the variant whose product with it is best."""
    partners = np.zeros(len(z), int)
    highest = np.zeros(len(z))
    for variants, statistics in _scan(genotypes, z, residuals):
        is_better = statistics.max(axis=1) > highest
        partners[is_better] = variants.start + statistics.argmax(axis=1)[is_better]
        highest[is_better] = statistics.max(axis=1)[is_better]
    return partners


def best_pairs(z: np.ndarray, residuals: np.ndarray, n_pairs: int) -> list[tuple[int, int]]:
    """Return the best few pairs among the rows of `z`, as loci × samples. No two share a first."""
    statistics = np.triu(_statistics(z, z, residuals), k=1)
    firsts = np.argsort(-statistics.max(axis=1), kind="stable")[:n_pairs]
    return [(first, statistics[first].argmax()) for first in firsts]


def _scan(
    genotypes: Genotypes, z: np.ndarray, residuals: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield each run of variants, with the statistics of their products with each row of `z`."""
    for variants in slices(genotypes.n_variants, VARIANTS_READ_AT_ONCE):
        z_of_run = genotypes.subset(variants).standardised(dtype=np.float32)
        yield variants, _statistics(z, z_of_run, residuals)


def _statistics(first: np.ndarray, second: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return the statistic of the product of each row of `first` with each row of `second`."""
    residuals = residuals.astype(np.float32)
    noise = (residuals**2 + np.mean(residuals**2)) / 2
    scores = (first * residuals) @ second.T
    variances = (first**2 * noise) @ (second**2).T
    return np.asarray(scores**2 / (variances + TINY))
