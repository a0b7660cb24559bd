"""Genotypes that are already an array, read tile by tile as a store's are."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from genofit.genotypes.counts import count_calls
from genofit.genotypes.dosages import STEPS, dtype_of
from genofit.genotypes.indexing import slices
from genofit.genotypes.store.layout import Layout
from genofit.notices import warn

MAX_PLOIDY = 16
LARGEST_GAP = 4  # between numbers of copies that occur, as from 0 to 4 in inbred tetraploids
CALLS_PER_BLOCK = 4_000_000


@dataclass
class ArrayStore:
    """Stands in for a store. It never holds more than a block of a lazy array.

    As in a store, dosages are rounded to 1/128 of a copy.
    """

    matrix: Any  # samples × variants, NaN where missing: a NumPy, dask or xarray array
    ploidy: int = 2
    holds: str = "dosages"  # or "calls", if every value is known to be 0, 1 or 2
    unit: float = 1.0  # the value in the matrix that stands for one copy

    @classmethod
    def surveyed(cls, matrix: Any, ploidy: int | None = None) -> "ArrayStore":
        """Read the matrix once, to learn whether it holds calls and, unless given, its ploidy.

        Values beyond any ploidy are counted in a larger unit, a power of 2.
        """
        highest = 0.0
        is_whole = True
        occurs = np.zeros(MAX_PLOIDY + 2, bool)  # by number of copies; the last stands for any more
        n_samples, n_variants = matrix.shape
        for variants in variant_blocks(n_variants, n_samples):
            block = _require_dosages(np.asarray(matrix[:, variants], np.float32))
            present = block[~np.isnan(block)]
            highest = max(highest, float(present.max(initial=0)))
            occurs[np.rint(present).clip(max=MAX_PLOIDY + 1).astype(int)] = True
            is_whole = is_whole and bool((present == np.rint(present)).all())
        if ploidy is None:
            _warn_of_code_for_missing(highest, occurs)
        unit = 2.0 ** math.ceil(math.log2(highest / MAX_PLOIDY)) if highest > MAX_PLOIDY else 1.0
        ploidy = ploidy or max(2, math.ceil(highest / unit))
        return cls(matrix, ploidy, "calls" if is_whole and ploidy == 2 else "dosages", unit)

    @cached_property
    def layout(self) -> Layout:
        """The tiles that a store of this shape would have."""
        n_samples, n_variants = self.matrix.shape
        return Layout.for_shape(n_variants, n_samples)

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return variants × samples, with -1 where missing. Both indices must ascend."""
        # One axis at a time, as a lazy array takes no two lists of indices at once.
        block = self.matrix[:, _as_index(variants)][_as_index(samples)]
        dosages = _require_dosages(np.asarray(block, np.float32)).T
        rounded = np.rint(dosages * np.float32(STEPS / self.unit)) / np.float32(STEPS)
        return np.ascontiguousarray(np.nan_to_num(rounded, nan=-1), dtype_of(self.holds))

    def rows_of(self, variants: np.ndarray) -> np.ndarray:
        """Return the variants themselves, as it holds them all."""
        return variants

    def columns_of(self, samples: np.ndarray) -> np.ndarray:
        """Return the samples themselves, as it holds them all."""
        return samples

    def counts(self, variants: np.ndarray) -> np.ndarray:
        """Return each variant's counts of calls over all samples."""
        everyone = np.arange(self.layout.n_samples)
        blocks = variant_blocks(len(variants), len(everyone))
        return np.concatenate([count_calls(self.read(variants[b], everyone)) for b in blocks])


def _warn_of_code_for_missing(highest: float, occurs: np.ndarray) -> None:
    """Warn of a highest value that no ploidy has, or that stands far above all the others.

    `occurs` says, for each whole number of copies, whether some value rounds to it.
    """
    copies = np.flatnonzero(occurs)
    stands_apart = len(copies) > 1 and copies[-1] - copies[-2] > LARGEST_GAP
    if highest > MAX_PLOIDY or stands_apart:
        warn(
            "likely_code_for_missing",
            f"The genotypes have the value {highest:g}, which is taken for so many copies of an "
            "allele. If it is a code for a missing call, replace it by NaN.",
        )


def variant_blocks(n_variants: int, n_samples: int) -> list[slice]:
    """Return runs of variants that are small enough to read for all the samples at once."""
    return slices(n_variants, max(1, CALLS_PER_BLOCK // max(n_samples, 1)))


def _as_index(ascending: np.ndarray) -> slice | np.ndarray:
    """Return the indices as a slice if they have no gap, which reads faster and copies less."""
    if len(ascending) and ascending[-1] - ascending[0] + 1 == len(ascending):
        return slice(int(ascending[0]), int(ascending[-1]) + 1)
    return ascending


def _require_dosages(block: np.ndarray) -> np.ndarray:
    """Return the block, or refuse it if some value cannot be a count of an allele."""
    if (block < 0).any():
        raise ValueError(
            "Negative values in data: genotypes must count copies of an allele, from 0 up. Add 1 "
            "to calls that are coded -1, 0 and 1, and write NaN for a missing call."
        )
    if np.isinf(block).any():
        raise ValueError("The genotypes hold infinity. Write NaN for a missing call.")
    return block
