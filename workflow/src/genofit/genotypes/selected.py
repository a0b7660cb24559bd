"""Some of a cohort's variants and samples, as a cohort from which a store can be filled."""

import math
import zlib
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit.genotypes.cohort import ROWS_PER_CHECKSUM, Cohort
from genofit.genotypes.indexing import slices
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples


class Part(NamedTuple):
    """The ascending indices of some of a cohort's variants, and of some of its samples."""

    variants: np.ndarray
    samples: np.ndarray

    def covers(self, other: "Part") -> bool:
        """Return whether it has every variant and every sample of another part."""
        has_variants = np.isin(other.variants, self.variants, assume_unique=True).all()
        return bool(has_variants and np.isin(other.samples, self.samples, assume_unique=True).all())


class SelectedCohort(Cohort):
    """Reads only a part of a cohort, and numbers its variants and samples from 0."""

    def __init__(self, whole: Cohort, part: Part) -> None:
        super().__init__(whole.sources)
        self.whole = whole
        self.part = part
        self.estimated = whole.estimated

    @cached_property
    def samples(self) -> Samples:
        """Return the IDs of the selected samples."""
        everyone = self.whole.samples
        chosen = self.part.samples
        return Samples(everyone.fid[chosen], everyone.iid[chosen], everyone.path)

    @cached_property
    def variants(self) -> Variants:
        """Return the labels of the selected variants."""
        return self.whole.variants.take(self.part.variants)

    @property
    def shape(self) -> tuple[int, int]:
        """Return the numbers of selected variants and samples."""
        return len(self.part.variants), len(self.part.samples)

    @property
    def seconds_per_call(self) -> float:
        """Return about how long one selected genotype takes, with those that are passed over."""
        n_variants, n_samples = self.shape
        n_read = self.whole.variants_to_read(n_variants) * self.whole.shape[1]
        return self.whole.seconds_per_call * n_read / (n_variants * n_samples)

    def stretches(self, size: int) -> list[range]:
        """Cut the variants into blocks of `size`, and group the blocks for reading in parallel.

        Blocks that start in one stretch of the whole cohort stay together.
        """
        starts = [stretch.start for stretch in self.whole.stretches(size)]
        stretch_of_block = np.searchsorted(starts, self.part.variants[::size] // size, "right")
        first_blocks = np.flatnonzero(np.diff(stretch_of_block, prepend=-1)).tolist()
        n_blocks = math.ceil(self.shape[0] / size)
        return [range(first, end) for first, end in pairwise([*first_blocks, n_blocks])]

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing."""
        return self.whole.read(self.part.variants[variants], self.part.samples[samples])

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Return variants `start` to `stop` × all samples, and `checksum` continued over them."""
        calls = self.whole.read(self.part.variants[start:stop], self.part.samples)
        return calls, zlib.crc32(np.ascontiguousarray(calls).data, checksum)

    def checksum(self, start: int, stop: int) -> int:
        """Return the checksum that `read_rows` gives for variants `start` to `stop`."""
        checksum = 0
        for rows in slices(stop, ROWS_PER_CHECKSUM, start=start):
            _, checksum = self.read_rows(rows.start, rows.stop, checksum)
        return checksum

    def paths(self, start: int, stop: int) -> list[Path]:
        """Return the files that hold the genotypes of variants `start` to `stop`."""
        variants = self.part.variants
        return self.whole.paths(int(variants[start]), int(variants[stop - 1]) + 1)

    def times(self, start: int, stop: int) -> list[int]:
        """Return when each file of the whole cohort last changed, in ns, for any span of variants.

        A file without a selected variant counts too, since the store holds its labels.
        """
        return self.whole.times(0, self.whole.shape[0])
