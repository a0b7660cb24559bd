"""Sorts a list of files into batches by their samples, and lists the samples of all batches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.sample_order import SampleOrder, are_alike, sample_order
from genofit.genotypes.source import Source
from genofit.tables import limits
from genofit.tables.samples import Samples

NO_FAMILY = "0"


@dataclass
class _GrowingBatch:
    """A batch to which later files may still be added."""

    samples: Samples  # of its first file
    sources: list[Source] = field(default_factory=list)
    orders: list[SampleOrder] = field(default_factory=list)

    @cached_property
    def _full_ids(self) -> set[tuple[str, str]]:
        return set(zip(self.samples.fid, self.samples.iid, strict=True))

    def has_all(self, samples: Samples) -> bool:
        """Return whether each of these samples is in the batch's first file."""
        if are_alike(self.samples, samples):
            return True
        return self._full_ids.issuperset(zip(samples.fid, samples.iid, strict=True))


def sort_into_batches(sources: Sequence[Source]) -> list[Cohort]:
    """Return a cohort for each set of samples among the sources, in the order of the list.

    A source adds its variants to the smallest earlier batch that has all its samples. If there is
    none, it starts a new batch.
    """
    if len(sources) == 1:
        return [Cohort(sources)]
    batches: list[_GrowingBatch] = []
    for source in sources:
        samples = source.read_samples()
        candidates = [batch for batch in batches if batch.has_all(samples)]
        if candidates:
            batch = min(candidates, key=lambda candidate: len(candidate.samples))
            batch.sources.append(source)
            batch.orders.append(sample_order(batch.samples, samples))
        else:
            batches.append(_GrowingBatch(samples, sources=[source], orders=[None]))

    cohorts = []
    for batch in batches:
        cohort = Cohort(batch.sources, batch.orders)
        cohort.samples = batch.samples  # which spares reading them again
        cohorts.append(cohort)
    return cohorts


def batch_name(batch: Cohort) -> str:
    """Return the words by which a message names a batch: its first file, and how many more."""
    first_path = batch.sources[0].path
    if len(batch.sources) == 1:
        return str(first_path)
    return f"{first_path} (and {len(batch.sources) - 1} more with its samples)"


class PooledSamples(NamedTuple):
    """The samples of all batches, each once, in the order in which they first appear."""

    samples: Samples
    # For each batch, the column in it of each pooled sample, or -1 where it lacks the sample.
    columns: list[np.ndarray]


def pool_samples(samples_by_batch: Sequence[Samples]) -> PooledSamples:
    """Return the samples of all batches. One that is in several keeps the labels of the first."""
    pooled = samples_by_batch[0]
    positions_by_batch = [np.arange(len(pooled))]
    for samples in samples_by_batch[1:]:
        positions = _positions_among(pooled, samples)
        is_new = positions < 0
        positions[is_new] = len(pooled) + np.arange(is_new.sum())
        positions_by_batch.append(positions)
        pooled = _with_samples(pooled, samples, is_new)
    if len(pooled) > limits.MAX_SAMPLES:
        raise UserError(f"{pooled.path}: more than {limits.MAX_SAMPLES:,} samples.\nTake a subset.")

    columns_by_batch = []
    for positions in positions_by_batch:
        columns = np.full(len(pooled), -1)
        columns[positions] = np.arange(len(positions))
        columns_by_batch.append(columns)
    return PooledSamples(pooled, columns_by_batch)


def _positions_among(known: Samples, later: Samples) -> np.ndarray:
    """Return the position among the `known` samples of each later one, or -1 if it is new.

    Both FID and IID must agree. But some formats have no families, so where either FID is 0, an IID
    that occurs once on each side is enough.
    """
    known_ids = zip(known.fid, known.iid, strict=True)
    position_of_full_id = {full_id: position for position, full_id in enumerate(known_ids)}
    position_of_iid = {iid: position for position, iid in enumerate(known.iid)}
    known_counts = Counter(known.iid)
    later_counts = Counter(later.iid)

    positions = np.full(len(later), -1)
    for column, (fid, iid) in enumerate(zip(later.fid, later.iid, strict=True)):
        if (fid, iid) in position_of_full_id:
            positions[column] = position_of_full_id[fid, iid]
        elif known_counts[iid] == 1 and later_counts[iid] == 1:
            namesake = position_of_iid[iid]
            if NO_FAMILY in (fid, known.fid[namesake]):
                positions[column] = namesake
    return positions


def _with_samples(known: Samples, later: Samples, is_new: np.ndarray) -> Samples:
    """Return the known samples, followed by the later ones in the mask `is_new`.

    They have a phenotype, as in a .fam, only if both sides do.
    """
    phenotype = None
    if known.phenotype is not None and later.phenotype is not None:
        phenotype = np.concatenate([known.phenotype, later.phenotype[is_new]])
    return Samples(
        fid=np.concatenate([known.fid, later.fid[is_new]]),
        iid=np.concatenate([known.iid, later.iid[is_new]]),
        path=Path(f"{known.path} + {later.path}"),  # only messages use it
        phenotype=phenotype,
        sex=np.concatenate([known.sexes(), later.sexes()[is_new]]),
    )
