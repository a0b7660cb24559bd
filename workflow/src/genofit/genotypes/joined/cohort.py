"""The cohort that has the samples of several batches, and the variants that they all share."""

import math
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import load_arrays, save_arrays
from genofit.genotypes.cohort import ROWS_PER_CHECKSUM, Cohort
from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.indexing import slices
from genofit.genotypes.joined.agreement import check_agreement, variants_to_compare
from genofit.genotypes.joined.alignment import Alignment, align
from genofit.genotypes.joined.batches import PooledSamples, batch_name, pool_samples
from genofit.genotypes.joined.frequencies import check_frequencies
from genofit.genotypes.joined.reader import BatchReader
from genofit.genotypes.matching.alleles import has_nucleotides
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

ALIGNMENT_FILE = "alignment.npz"
# A store records this. Raise it when the same files would be joined into other genotypes.
JOIN_VERSION = 1


class JoinedCohort(Cohort):
    """Reads batches of different samples as one matrix of variants × samples."""

    def __init__(
        self,
        batches: Sequence[Cohort],
        alignment: Alignment | None = None,
        pooled: PooledSamples | None = None,
    ) -> None:
        """Join the batches. A caller that knows the other arguments spares it reading labels."""
        super().__init__([source for batch in batches for source in batch.sources])
        self.batches = batches
        if alignment:
            self.alignment = alignment
        if pooled:
            self._pooled = pooled

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle with all that reading needs, so that a dask task matches nothing again."""
        return JoinedCohort, (self.batches, self.alignment, self._pooled)

    @cached_property
    def _pooled(self) -> PooledSamples:
        return pool_samples([batch.samples for batch in self.batches])

    @cached_property
    def samples(self) -> Samples:
        """Return the samples of all batches, each once, in the order in which they first appear."""
        return self._pooled.samples

    @property
    def sample_files(self) -> list[Path]:
        """Return the file that each batch's samples are read from."""
        return [batch.samples.path for batch in self.batches]

    @cached_property
    def variants(self) -> Variants:
        """Return the variants that all batches have, with the labels and order of the first."""
        self._align("genotypes")
        return self.variants

    @cached_property
    def alignment(self) -> Alignment:
        """Return where each batch has the joined variants."""
        self._align("genotypes")
        return self.alignment

    def _align(self, key: str) -> None:
        """Match the batches' variants, and set `variants` and `alignment`. Errors name `key`."""
        self.variants, self.alignment = align(self.batches, key)

    @cached_property
    def _readers(self) -> list[BatchReader]:
        alignment = self.alignment
        return list(map(BatchReader, self.batches, alignment.rows, alignment.swapped))

    @property
    def shape(self) -> tuple[int, int]:
        """Return the numbers of variants and of samples. An estimate takes the shortest batch's."""
        if self.estimated:
            n_variants = min(batch.shape[0] for batch in self.batches)
        else:
            n_variants = self.alignment.rows.shape[1]
        return n_variants, len(self.samples)

    @property
    def n_variants_to_match(self) -> int:
        """Return how many variants all batches have together."""
        return sum(batch.shape[0] for batch in self.batches)

    @property
    def seconds_per_call(self) -> float:
        """Return about how long one joined genotype takes, with those that are passed over."""
        n_calls_in_files = sum(math.prod(batch.shape) for batch in self.batches)
        calls_read_for_each = max(1.0, n_calls_in_files / math.prod(self.shape))
        return super().seconds_per_call * calls_read_for_each

    def estimate(self) -> bool:
        """Return whether some batch is too large for its labels to be read now.

        If one is, every source is given a shape, which for the large ones is approximate.
        """
        are_estimated = [batch.estimate() for batch in self.batches]
        self.estimated = any(are_estimated)
        return self.estimated

    @property
    def has_quick_labels(self) -> bool:
        """Return whether the labels have been read. Joining them would read genotypes too."""
        return not self.estimated

    def stretches(self, size: int) -> list[range]:
        """Cut the variants into blocks of `size`, and group the blocks for reading in parallel.

        Every block needs every batch, so one source that cannot seek makes them all one stretch.
        """
        n_blocks = math.ceil(self.shape[0] / size)
        if all(source.seeks for source in self.sources):
            return [range(block, block + 1) for block in range(n_blocks)]
        return [range(n_blocks)]

    @property
    def outline(self) -> dict[str, Any]:
        """Return what `reopen_cohort` needs to open each batch without labels, fit for JSON."""
        return {
            "batches": [batch.outline for batch in self.batches],
            "estimated": self.estimated,
            "reordered": True,
        }

    def identity(self) -> list[dict[str, Any]]:
        """Return each source's identity, with its batch's number and the version of the join."""
        identities = []
        for number, batch in enumerate(self.batches):
            join = {"join": f"batch {number}, version {JOIN_VERSION}"}
            identities += [identity | join for identity in batch.identity()]
        return identities

    def check(self, key: str) -> None:
        """Read all labels, match the variants, and warn of batches whose genotypes disagree.

        Errors about the list of files name the config `key`.
        """
        for batch in self.batches:
            batch.check(key)
        self._require_one_ploidy(key)
        self._align(key)
        names = [batch_name(batch) for batch in self.batches]
        compared = variants_to_compare(len(self.variants))
        check_agreement(self._readers, names, self._pooled, compared)
        if not has_nucleotides(self.variants):
            check_frequencies(self._readers, names, self._pooled, compared, self.ploidy)

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing.

        Both arguments are ascending indices. A sample in several batches gets its first call.
        """
        calls: np.ndarray = np.full((len(variants), len(samples)), -1, dtype_of(self.holds))
        for reader, batch_columns in zip(self._readers, self._pooled.columns, strict=True):
            columns = batch_columns[samples]
            in_batch = np.flatnonzero(columns >= 0)
            if not len(in_batch) or not len(variants):
                continue
            batch_calls = reader.read(variants, columns[in_batch])
            # A row at a time, since masks of the whole block would triple the memory.
            for row, batch_row in zip(calls, batch_calls, strict=True):
                earlier_calls = row[in_batch]
                row[in_batch] = np.where(earlier_calls < 0, batch_row, earlier_calls)
        return calls

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Return variants `start` to `stop` × all samples, and `checksum` continued over them.

        The checksum covers the labels too, as they may have no file of their own to be digested.
        """
        calls = self.read(np.arange(start, stop), np.arange(len(self.samples)))
        label_checksums = self.alignment.label_checksums[start:stop]
        for row, label_checksum in zip(calls, label_checksums, strict=True):
            checksum = zlib.crc32(label_checksum.tobytes(), checksum)
            checksum = zlib.crc32(row, checksum)
        return calls, checksum

    def checksum(self, start: int, stop: int) -> int:
        """Return the checksum that `read_rows` gives for variants `start` to `stop`."""
        checksum = 0
        for rows in slices(stop, ROWS_PER_CHECKSUM, start=start):
            _, checksum = self.read_rows(rows.start, rows.stop, checksum)
        return checksum

    def paths(self, start: int, stop: int) -> list[Path]:
        """Return all files of genotypes, since a change to any may move any joined variant."""
        return [source.genotype_file for source in self.sources]


def save_alignment(folder: Path, alignment: Alignment) -> None:
    """Write an alignment into a folder, so that later jobs need not match the variants again."""
    save_arrays(folder / ALIGNMENT_FILE, alignment._asdict())


def load_alignment(folder: Path) -> Alignment:
    """Return the alignment that `save_alignment` wrote into this folder."""
    return Alignment(*load_arrays(folder / ALIGNMENT_FILE, *Alignment._fields))
