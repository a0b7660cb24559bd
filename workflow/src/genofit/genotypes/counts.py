"""Call counts, from which frequency, missingness and variance all follow exactly."""

from dataclasses import dataclass

import numpy as np

from genofit.genotypes.indexing import slices

COUNTED_CALLS = (-1, 1, 2)
ROWS_AT_ONCE = 10_000


def count_calls(calls: np.ndarray) -> np.ndarray:
    """Per variant: how many calls are missing, 1 and 2."""
    counts = np.zeros((len(calls), len(COUNTED_CALLS)), np.int64)
    # Sums in 16 bits are several times faster than NumPy's default.
    for columns in slices(calls.shape[1], np.iinfo(np.uint16).max):
        for column, call in enumerate(COUNTED_CALLS):
            found = (calls[:, columns] == call).view(np.uint8)
            counts[:, column] += found.sum(axis=1, dtype=np.uint16)
    return counts


@dataclass(frozen=True)
class VariantStatistics:
    missing: np.ndarray  # share of samples
    mean: np.ndarray  # dosage; NaN with no calls
    scale: np.ndarray  # standard deviation once missing calls have the mean

    @classmethod
    def from_counts(cls, counts: np.ndarray, n_samples: int) -> "VariantStatistics":
        missing, mean, scale = (np.full(len(counts), np.nan) for _ in range(3))
        for rows in slices(len(counts), ROWS_AT_ONCE):
            gaps, ones, twos = counts[rows].astype(np.int64).T
            called, total = n_samples - gaps, ones + 2 * twos
            spread = called * (ones + 4 * twos) - total**2  # an integer, so exactly 0 when constant
            np.divide(total, called, out=mean[rows], where=called > 0)
            missing[rows] = gaps / n_samples
            scale[rows] = np.sqrt(spread / np.maximum(called, 1) / n_samples)
        return cls(missing, mean, scale)
