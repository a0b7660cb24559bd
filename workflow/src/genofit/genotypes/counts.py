"""Call counts, from which frequency, missingness and variance all follow exactly."""

from dataclasses import dataclass

import numpy as np

from genofit.genotypes.dosages import NEAR, STEPS, to_steps
from genofit.genotypes.indexing import slices

COUNTED_CALLS = (-1, 1, 2)
# For dosages, those near a call count as one. Their further columns are the zeros, the sum and the
# sum of squares in STEPS, and how many are not whole.
FRACTIONS = 6
ROWS_AT_ONCE = 10_000


def n_columns(holds: str) -> int:
    return len(COUNTED_CALLS) if holds == "calls" else FRACTIONS + 1


def count_calls(calls: np.ndarray) -> np.ndarray:
    """Per variant: how many calls are missing, 1 and 2."""
    if calls.dtype != np.int8:
        return count_steps(to_steps(calls))
    counts = np.zeros((len(calls), len(COUNTED_CALLS)), np.int64)
    # Sums in 16 bits are several times faster than NumPy's default.
    for columns in slices(calls.shape[1], np.iinfo(np.uint16).max):
        for column, call in enumerate(COUNTED_CALLS):
            found = (calls[:, columns] == call).view(np.uint8)
            counts[:, column] += found.sum(axis=1, dtype=np.uint16)
    return counts


def count_steps(steps: np.ndarray) -> np.ndarray:
    """From a histogram of each variant."""
    values = np.arange(-1, steps.max(initial=0) + 1)
    near = [(values >= 0) & (np.abs(values - call * STEPS) <= NEAR * STEPS) for call in (1, 2, 0)]
    known = values.clip(0)
    columns = np.column_stack([values < 0, *near, known, known**2, known % STEPS > 0])
    return np.array([np.bincount(row + 1, minlength=len(values)) for row in steps]) @ columns


@dataclass(frozen=True)
class VariantStatistics:
    missing: np.ndarray  # share of samples
    mean: np.ndarray  # dosage; NaN with no calls
    scale: np.ndarray  # standard deviation once missing calls have the mean

    @classmethod
    def from_counts(cls, counts: np.ndarray, n_samples: int) -> "VariantStatistics":
        missing, mean, scale = (np.full(len(counts), np.nan) for _ in range(3))
        unit = 1 if counts.shape[1] == len(COUNTED_CALLS) else STEPS
        for rows in slices(len(counts), ROWS_AT_ONCE):
            # Python's integers do not overflow, and give exactly 0 for a constant variant.
            gaps, ones, twos, *more = counts[rows].astype(np.int64 if unit == 1 else object).T
            total, squares = more[1:3] or (ones + 2 * twos, ones + 4 * twos)
            spread = ((n_samples - gaps) * squares - total**2).astype(float) / unit**2
            called = n_samples - gaps.astype(np.int64)
            np.divide(total.astype(float) / unit, called, out=mean[rows], where=called > 0)
            missing[rows] = (n_samples - called) / n_samples
            scale[rows] = np.sqrt(spread / np.maximum(called, 1) / n_samples)
        return cls(missing, mean, scale)
