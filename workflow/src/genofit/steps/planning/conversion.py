"""How much of the conversion is left to do. The store itself is the truth, not the markers."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from genofit.files import atomic, digest
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.store.identity import check_identity, identify, is_stale, verify_shard
from genofit.genotypes.store.layout import is_finalised, is_started, record_name
from genofit.genotypes.store.reader import Store
from genofit.genotypes.store.selected import open_store
from genofit.steps.planning.preflight import check_new_store

MAX_LOGIN_SECONDS = 16  # larger files with a new time are checked against the store by jobs
LONG_AGO = 1  # a modification time that is older than every output


@dataclass(frozen=True)
class Conversion:
    """The state of a run's store."""

    # It changes when the genotypes may have, and not when their files are touched or copied.
    genotypes_key: str
    # A text that is new whenever jobs must convert or check again; None if they need not.
    request: str | None

    @property
    def is_needed(self) -> bool:
        """Whether jobs have yet to fill the store, or to check it."""
        return self.request is not None


def plan_conversion(path: Path, cohort: Cohort) -> Conversion:
    """Return what is left to do before the store at `path` holds the cohort's genotypes.

    Raises a `UserError` if the store is damaged, or was made from other genotypes. Where the
    cohort's numbers of variants are estimates, and the store knows them, they are corrected.
    """
    if not is_started(path):
        check_new_store(path)
        genotypes_key = digest(identify(cohort), sorted(set(_modification_times(cohort))))
        return Conversion(genotypes_key, request=uuid.uuid4().hex)

    store = open_store(path)
    is_own_source = cohort.sources[0].path.resolve() == path.resolve()
    identity = identify(cohort)
    cohort = store.filled_from(cohort)
    if not is_own_source:
        check_identity(store, cohort, identity)
    if cohort.estimated:
        for source, n_variants in zip(cohort.sources, store.origin["lengths"], strict=True):
            n_samples = source.shape[1]
            source.shape = (n_variants, n_samples)
    genotypes_key = digest(store.origin["filesets"], _times_when_converted(store, cohort))
    if not is_finalised(path):
        return Conversion(genotypes_key, request=uuid.uuid4().hex)

    store.check()
    if is_own_source or _verify_touched_shards(store, cohort):
        return Conversion(genotypes_key, request=None)
    # The request stays the same until the files are touched again, so jobs check them only once.
    return Conversion(genotypes_key, request=digest(str(path), _modification_times(cohort)))


def _modification_times(cohort: Cohort) -> list[int]:
    """Return the present modification time of each file that holds the cohort's genotypes."""
    n_variants = cohort.shape[0]
    return cohort.times(0, n_variants)


def _times_when_converted(store: Store, cohort: Cohort) -> list[int]:
    """Return the distinct modification times that the source's files had when they were converted.

    For a shard that is still to be written, those are the times that its files have now.
    """
    is_whole = is_finalised(store.path)
    times: set[int] = set()
    for shard in range(store.layout.n_shards):
        if is_whole or (store.path / record_name(shard)).exists():
            times.update(store.record(shard).times)
        else:
            start, stop = store.layout.shard_span(shard)
            times.update(cohort.times(start, stop))
    return sorted(times)


def _verify_touched_shards(store: Store, cohort: Cohort) -> bool:
    """Check each shard whose source file has a new time, and return True; or False if too slow.

    Raises a `ConfigError` if a file no longer holds the genotypes that its shards were made from.
    """
    layout = store.layout
    touched_shards = [shard for shard in range(layout.n_shards) if is_stale(store, cohort, shard)]
    n_calls = len(touched_shards) * layout.shard_variants * layout.n_samples
    if n_calls * cohort.seconds_per_call > MAX_LOGIN_SECONDS:
        return False
    if touched_shards and cohort.estimated:  # even its labels were too slow to read
        return False
    for shard in touched_shards:
        verify_shard(store, cohort, shard)
    return True


def post_request(file: Path, request: str | None) -> None:
    """Write a new request into the file that the conversion's rules take as input.

    Its new time runs those rules again. Deleting their markers would also do so, but Snakemake
    would then repeat every fit. Without a request, the file is only made to exist, as an old one.
    """
    if file.exists() and (request is None or request == file.read_text()):
        return
    with atomic(file, "w") as handle:
        handle.write(request or "none")
    if request is None:
        os.utime(file, (LONG_AGO, LONG_AGO))
