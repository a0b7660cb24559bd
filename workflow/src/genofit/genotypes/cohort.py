"""A cohort: the variants of one or more sources end to end, for the samples of the first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.indexing import slices
from genofit.genotypes.overlap import check_overlap
from genofit.genotypes.sample_order import SampleOrder, reorder_samples, sample_order
from genofit.genotypes.source import Source
from genofit.genotypes.variants import VariantCollector, Variants
from genofit.tables.samples import Samples

# A checksum reads this many variants at a time, which bounds its memory.
ROWS_PER_CHECKSUM = 100
# A pass for the labels alone is taken to be so many times faster than reading the genotypes.
SURVEY_SPEEDUP = 3
# The labels of more variants take over a gigabyte, so they are left to a job.
MAX_LOGIN_VARIANTS = 4_000_000


class SourceSpan(NamedTuple):
    """Consecutive variants of one source, numbered as in that source."""

    source: Source
    order: SampleOrder
    start: int
    stop: int


class Cohort:
    """Reads several sources as one matrix of variants × samples."""

    def __init__(self, sources: Sequence[Source], orders: list[SampleOrder] | None = None) -> None:
        """Join the sources. A caller that knows their `orders` spares it reading their samples."""
        self.sources = sources
        # If this is true, the shape is approximate, and the variants are still to be read.
        self.estimated = False
        if orders:
            self.orders = orders

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the labels, so that a dask task stays small."""
        return Cohort, (self.sources, self.orders)

    @cached_property
    def samples(self) -> Samples:
        """Return the cohort's samples, which are those of its first source."""
        return self.sources[0].read_samples()

    @property
    def sample_files(self) -> list[Path]:
        """Return the files that the cohort's samples are read from."""
        return [self.samples.path]

    @cached_property
    def variants(self) -> Variants:
        """Return the variants of all sources, end to end. This also sets each source's shape."""
        collector = VariantCollector(self.sources[-1].path)
        for source, n_samples in zip(self.sources, self._samples_per_source(), strict=True):
            source_variants = source.read_variants()
            source.shape = (len(source_variants), n_samples)
            if len(self.sources) == 1:
                return source_variants  # which spares a copy
            collector.add(*source_variants.columns, cm=source_variants.cm)  # type: ignore
        return collector.variants()

    @cached_property
    def orders(self) -> list[SampleOrder]:
        """Return for each source the column of each of the cohort's samples, or None if alike."""
        orders: list[SampleOrder] = [None]
        for source in self.sources[1:]:
            orders.append(sample_order(self.samples, source.read_samples()))
        return orders

    @property
    def shape(self) -> tuple[int, int]:
        """Return the numbers of variants and of samples."""
        n_variants = sum(source.shape[0] for source in self.sources)
        return n_variants, self.sources[0].shape[1]

    @property
    def n_variants_to_match(self) -> int:
        """Return 0, since sources that lie end to end need no matching of their variants."""
        return 0

    def _samples_per_source(self) -> list[int]:
        """Return how many samples each source has."""
        return [
            len(self.samples) if order is None else int(np.sum(order >= 0)) for order in self.orders
        ]

    @property
    def holds(self) -> str:
        """Return "calls" if every source holds calls, and otherwise "dosages"."""
        return "calls" if all(source.holds == "calls" for source in self.sources) else "dosages"

    @property
    def ploidy(self) -> int:
        """Return the ploidy, which all sources share."""
        return self.sources[0].ploidy

    @property
    def seconds_per_call(self) -> float:
        """Return about how long the slowest source takes to read one genotype."""
        return max(source.seconds_per_call for source in self.sources)

    @property
    def survey_seconds(self) -> float:
        """Return about how long reading the labels takes, beyond what a .bim would take."""
        if not self.estimated and all(source.seeks for source in self.sources):
            return 0.0
        if all(source.count_at_a_glance() for source in self.sources):
            return 0.0  # a pgen's search for a dosage nearly always ends at its first variants
        return math.prod(self.shape) * self.seconds_per_call / SURVEY_SPEEDUP

    def estimate(self) -> bool:
        """Return whether some source is too large for its labels to be read now.

        If one is, every source is given a shape, which for the large ones is approximate.
        """
        sample_counts = self._samples_per_source()
        estimates = [source.estimate() for source in self.sources]
        counts = [source.count_at_a_glance() for source in self.sources]
        if sum(filter(None, counts)) > MAX_LOGIN_VARIANTS:
            estimates = [count or each for count, each in zip(counts, estimates, strict=True)]
        if not any(estimates):
            return self.estimated
        self.estimated = True
        for source, estimate, n_samples in zip(self.sources, estimates, sample_counts, strict=True):
            n_variants = estimate or len(source.read_variants())
            source.shape = (n_variants, n_samples)
        return True

    @property
    def has_quick_labels(self) -> bool:
        """Return whether a login node can read the labels, though it may not have checked all."""
        if not self.estimated:
            return True
        counts = [source.count_at_a_glance() for source in self.sources]
        return all(counts) and sum(filter(None, counts)) <= MAX_LOGIN_VARIANTS

    def variants_to_read(self, n_wanted: int) -> int:
        """Return about how many variants must be read, to get so many from all along the files."""
        if not all(source.seeks for source in self.sources):
            return self.shape[0]
        n_passed_over = max(source.variants_passed_over for source in self.sources)
        return min(self.shape[0], n_wanted * (1 + n_passed_over))

    def stretches(self, size: int) -> list[range]:
        """Cut the variants into blocks of `size`, and group the blocks for reading in parallel.

        Each stretch is a range of block numbers. A block that starts in a source that seeks begins
        a new stretch. A source that must be read from its start begins only one.
        """
        first_blocks: list[int] = []
        start = 0
        for source in self.sources:
            stop = start + source.shape[0]
            blocks_starting_here = range(math.ceil(start / size), math.ceil(stop / size))
            first_blocks += blocks_starting_here if source.seeks else blocks_starting_here[:1]
            start = stop
        n_blocks = math.ceil(self.shape[0] / size)
        return [range(first, end) for first, end in pairwise([*first_blocks, n_blocks])]

    @property
    def outline(self) -> dict[str, Any]:
        """Return what `reopen_cohort` needs to open this cohort without labels, fit for JSON."""
        return {
            "sources": [
                (type(source).__name__, str(source.path), source.shape, source.notes)
                for source in self.sources
            ],
            "options": asdict(self.sources[0].options),
            "estimated": self.estimated,
            "reordered": any(order is not None for order in self.orders),
        }

    def identity(self) -> list[dict[str, Any]]:
        """Return the `Source.identity` of each source."""
        return [source.identity() for source in self.sources]

    def check(self, key: str) -> None:
        """Read all labels, and refuse files that are damaged or do not belong together.

        Errors about the list of files name the config `key`.
        """
        variants = self.variants
        for source in self.sources:
            source.check()
        self._require_one_ploidy(key)
        if len(self.sources) > 1:
            check_overlap(self.sources, variants, key)

    def _require_one_ploidy(self, key: str) -> None:
        """Refuse sources that differ in ploidy, with an error in the config `key`."""
        if len({source.ploidy for source in self.sources}) > 1:
            raise ConfigError(key, "these files differ in ploidy.\nList files of one ploidy.")

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing.

        Both arguments are ascending indices.
        """
        blocks = []
        start = 0
        for source, order in zip(self.sources, self.orders, strict=True):
            stop = start + source.shape[0]
            source_variants = variants[(variants >= start) & (variants < stop)] - start
            if order is None:
                blocks.append(source.read(source_variants, samples))
            else:
                blocks.append(_read_in_any_order(source, source_variants, order[samples]))
            start = stop
        if len(blocks) == 1:
            return blocks[0]
        return np.concatenate(blocks, dtype=dtype_of(self.holds))

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Return variants `start` to `stop` × all samples, and `checksum` continued over them."""
        blocks = []
        for span in self._spans(start, stop):
            calls, checksum = span.source.read_rows(span.start, span.stop, checksum)
            if span.order is not None:
                calls = reorder_samples(calls, span.order)
            blocks.append(calls)
        if len(blocks) == 1:
            return blocks[0], checksum
        return np.concatenate(blocks), checksum

    def checksum(self, start: int, stop: int) -> int:
        """Return the checksum that `read_rows` gives for variants `start` to `stop`."""
        checksum = 0
        for rows in slices(stop, ROWS_PER_CHECKSUM, start=start):
            for span in self._spans(rows.start, rows.stop):
                checksum = span.source.checksum(span.start, span.stop, checksum)
        return checksum

    def paths(self, start: int, stop: int) -> list[Path]:
        """Return the files that hold the genotypes of variants `start` to `stop`."""
        return [span.source.genotype_file for span in self._spans(start, stop)]

    def times(self, start: int, stop: int) -> list[int]:
        """Return when each file that holds variants `start` to `stop` last changed, in ns."""
        return [path.stat().st_mtime_ns for path in self.paths(start, stop)]

    def _spans(self, start: int, stop: int) -> Iterator[SourceSpan]:
        """Split the cohort's variants `start` to `stop` among the sources that hold them."""
        offset = 0
        for source, order in zip(self.sources, self.orders, strict=True):
            n_variants = source.shape[0]
            start_in_source = max(start - offset, 0)
            stop_in_source = min(stop - offset, n_variants)
            if start_in_source < stop_in_source:
                yield SourceSpan(source, order, start_in_source, stop_in_source)
            offset += n_variants


def _read_in_any_order(source: Source, variants: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return variants × samples for a source's `columns` in any order. Column -1 is all missing."""
    ascending_columns, order = np.unique(columns.clip(0), return_inverse=True)
    order[columns < 0] = -1
    return reorder_samples(source.read(variants, ascending_columns), order)
