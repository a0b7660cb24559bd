"""A cohort: one or more sources end to end, with samples in the order of the first."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.source import Source
from genofit.genotypes.variants import NO_ID, VariantCollector, Variants
from genofit.tables.samples import Samples

log = logging.getLogger(__name__)

N_EXAMPLES = 3
ROWS_PER_CHECKSUM = 100
Order = np.ndarray | None  # each sample's row in one source, or -1; None where nothing moves


class Cohort:
    def __init__(self, sources: Sequence[Source], orders: list[Order] | None = None) -> None:
        self.sources = sources
        self.estimated = False  # then it has a shape, but its variants are still to be read
        if orders:
            self.orders = orders

    def __reduce__(self) -> tuple[Any, ...]:
        return Cohort, (self.sources, self.orders)

    @cached_property
    def samples(self) -> Samples:
        return self.sources[0].read_samples()

    @cached_property
    def variants(self) -> Variants:
        collector = VariantCollector(self.sources[-1].path)
        for source, n_samples in zip(self.sources, self._widths, strict=True):
            own = source.read_variants()
            source.shape = len(own), n_samples
            if len(self.sources) == 1:
                return own
            collector.add(*own.columns)  # type: ignore[arg-type]
        return collector.variants()

    @cached_property
    def orders(self) -> list[Order]:
        others = (_sample_order(self.samples, each.read_samples()) for each in self.sources[1:])
        return [None, *others]

    @property
    def shape(self) -> tuple[int, int]:
        return sum(source.shape[0] for source in self.sources), self.sources[0].shape[1]

    @property
    def _widths(self) -> list[int]:
        return [
            len(self.samples) if each is None else int(np.sum(each >= 0)) for each in self.orders
        ]

    @property
    def holds(self) -> str:
        return "calls" if all(each.holds == "calls" for each in self.sources) else "dosages"

    @property
    def ploidy(self) -> int:
        return self.sources[0].ploidy

    @property
    def seconds_per_call(self) -> float:
        return max(source.seconds_per_call for source in self.sources)

    @property
    def survey_seconds(self) -> float:
        """Of a pass for the labels, beyond what a .bim takes."""
        streamed = self.estimated or not all(source.seeks for source in self.sources)
        return streamed * math.prod(self.shape) * self.seconds_per_call / 3

    def estimate(self) -> bool:
        """Whether some source is too large for its labels to be read now."""
        widths, counts = self._widths, [source.estimate() for source in self.sources]
        if any(counts):
            self.estimated = True
            for source, count, width in zip(self.sources, counts, widths, strict=True):
                source.shape = count or len(source.read_variants()), width
        return self.estimated

    def stretches(self, size: int) -> list[range]:
        """Runs of blocks of `size` variants. Each run can be read without reading the others."""
        starts: set[int] = set()
        first = 0
        for source in self.sources:
            stop = first + source.shape[0]
            own = range(-(-first // size), -(-stop // size))
            starts.update(own if source.seeks else own[:1])
            first = stop
        return list(starmap(range, pairwise([*sorted(starts), -(-first // size)])))

    @property
    def outline(self) -> dict[str, Any]:
        return {
            "sources": [(type(s).__name__, str(s.path), s.shape, s.notes) for s in self.sources],
            "options": asdict(self.sources[0].options),
            "estimated": self.estimated,
            "reordered": any(order is not None for order in self.orders),
        }

    def check(self, key: str) -> None:
        variants, _ = self.variants, self.orders
        for source in self.sources:
            source.check()
        if len({source.ploidy for source in self.sources}) > 1:
            raise ConfigError(key, "these files differ in ploidy.\nList files of one ploidy.")
        if len(self.sources) > 1:
            _check_overlap(self.sources, variants, key)

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """As `Source.read`."""
        parts, first = [], 0
        for source, order in zip(self.sources, self.orders, strict=True):
            own = variants[(variants >= first) & (variants < first + source.shape[0])] - first
            if order is None:
                parts.append(source.read(own, samples))
            else:
                wanted = order[samples]
                rows, place = np.unique(wanted.clip(0), return_inverse=True)
                parts.append(_arranged(source.read(own, rows), np.where(wanted < 0, -1, place)))
            first += source.shape[0]
        return np.concatenate(parts, dtype=dtype_of(self.holds))

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        parts = []
        for source, order, first, last in self._spans(start, stop):
            calls, checksum = source.read_rows(first, last, checksum)
            parts.append(calls if order is None else _arranged(calls, order))
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)), checksum

    def checksum(self, start: int, stop: int) -> int:
        checksum = 0
        for row in range(start, stop, ROWS_PER_CHECKSUM):
            for source, _, first, last in self._spans(row, min(row + ROWS_PER_CHECKSUM, stop)):
                checksum = source.checksum(first, last, checksum)
        return checksum

    def paths(self, start: int, stop: int) -> list[Path]:
        """The files that hold these variants' genotypes."""
        return [next(iter(source.files.values())) for source, *_ in self._spans(start, stop)]

    def times(self, start: int, stop: int) -> list[int]:
        return [path.stat().st_mtime_ns for path in self.paths(start, stop)]

    def _spans(self, start: int, stop: int) -> Iterator[tuple[Source, Order, int, int]]:
        for source, order in zip(self.sources, self.orders, strict=True):
            first, last = max(start, 0), min(stop, source.shape[0])
            if first < last:
                yield source, order, first, last
            start, stop = start - source.shape[0], stop - source.shape[0]


def _arranged(calls: np.ndarray, order: np.ndarray) -> np.ndarray:
    found = calls.take(order, axis=1)
    found[:, order < 0] = -1
    return found


def _sample_order(first: Samples, other: Samples) -> Order:
    if np.array_equal(first.iid, other.iid) and np.array_equal(first.fid, other.fid):
        _warn_if_phenotypes_differ(first, other, slice(None))
        return None
    row_of = {pair: row for row, pair in enumerate(zip(other.fid, other.iid, strict=True))}
    order = np.array([row_of.get(pair, -1) for pair in zip(first.fid, first.iid, strict=True)])
    if len(extra := np.setdiff1d(np.arange(len(other)), order)):
        raise UserError(
            f"{other.path} and {first.path} hold different samples."
            f"{_only_in(first, np.flatnonzero(order < 0))}{_only_in(other, extra)}\n"
            "The first fileset must hold every sample. List the fullest first, or cut the others "
            "down to its samples with plink2 --keep, under new names."
        )
    if (order < 0).any():
        lacking = _only_in(first, np.flatnonzero(order < 0))
        log.warning("%s lacks some samples, whose calls there are missing.%s", other.path, lacking)
    else:
        _warn_if_phenotypes_differ(first, other, order)
    return order


def _only_in(samples: Samples, rows: np.ndarray) -> str:
    if not len(rows):
        return ""
    names = ", ".join(f'"{samples.fid[row]} {samples.iid[row]}"' for row in rows[:N_EXAMPLES])
    more = ", ..." if len(rows) > N_EXAMPLES else ""
    return f"\n{len(rows):,} only in {samples.path}: {names}{more}"


def _warn_if_phenotypes_differ(first: Samples, other: Samples, order: np.ndarray | slice) -> None:
    if first.phenotype is None or other.phenotype is None:
        return
    if (first.phenotype != other.phenotype[order]).any():
        log.warning(
            "Column 6 of %s differs from that of %s. Only the latter can serve as a trait.",
            other.path,
            first.path,
        )


def _check_overlap(sources: Sequence[Source], variants: Variants, key: str) -> None:
    """A pattern such as chr{chrom} also matches chr1_pruned, whose variants would count twice."""
    owner = np.repeat(np.arange(len(sources)), [source.shape[0] for source in sources])
    order = np.lexsort((variants.position, variants.contig))
    same_site = (np.diff(variants.contig[order]) == 0) & (np.diff(variants.position[order]) == 0)
    earlier, later = owner[order[:-1][same_site]], owner[order[1:][same_site]]
    suspects = np.union1d(earlier[earlier != later], later[earlier != later])
    seen: dict[tuple[int, int, str, frozenset[str]], int] = {}
    shared: Counter[tuple[int, int]] = Counter()
    at_shared_site = np.union1d(order[:-1][same_site], order[1:][same_site])
    for row in at_shared_site[np.isin(owner[at_shared_site], suspects)]:
        if variants.position[row] <= 0 and variants.id[row] == NO_ID:
            continue
        alleles = frozenset((variants.effect_allele[row], variants.other_allele[row]))
        name = (variants.contig[row], variants.position[row], variants.id[row], alleles)
        if seen.setdefault(name, owner[row]) != owner[row]:
            shared[seen[name], owner[row]] += 1
    for (i, j), count in shared.items():
        one, two = sources[i], sources[j]
        problem = f"{one.path} and {two.path} share {count:,} variants, which would count twice."
        if 2 * count > min(one.shape[0], two.shape[0]):
            raise ConfigError(key, f"{problem} List the filesets so that each variant is in one.")
        log.warning("%s", problem)
