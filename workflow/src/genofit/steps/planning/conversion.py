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
from genofit.steps.planning.preflight import check_new_store

MAX_LOGIN_SECONDS = 16  # larger files with a new time are checked against the store by jobs


@dataclass(frozen=True)
class Conversion:
    genotypes: str  # changes when they may have, and not when their files are touched or copied
    request: str | None  # new whenever jobs must convert or check again; None if they need not


def plan_conversion(path: Path, cohort: Cohort) -> Conversion:
    """The genotypes count by the times that their files had when they were converted."""
    if not is_started(path):
        check_new_store(path)
        times = cohort.times(0, cohort.shape[0])
        return Conversion(digest(identify(cohort), sorted(set(times))), uuid.uuid4().hex)
    store, times = Store(path), []
    shards = range(store.layout.n_shards)
    is_source = cohort.sources[0].path.resolve() == path.resolve()
    if not is_source:
        check_identity(store, cohort, identify(cohort))
    if cohort.estimated:  # the store knows better
        for source, length in zip(cohort.sources, store.origin["lengths"], strict=True):
            source.shape = length, source.shape[1]
    for shard in shards:
        written = is_finalised(path) or (path / record_name(shard)).exists()
        times += (
            store.record(shard).times if written else cohort.times(*store.layout.shard_span(shard))
        )
    genotypes = digest(store.origin["filesets"], sorted(set(times)))
    if not is_finalised(path):
        return Conversion(genotypes, uuid.uuid4().hex)
    store.check()
    stale = [shard for shard in shards if not is_source and is_stale(store, cohort, shard)]
    calls = len(stale) * store.layout.shard_variants * store.layout.n_samples
    if calls * cohort.seconds_per_call > MAX_LOGIN_SECONDS or (stale and cohort.estimated):
        return Conversion(genotypes, digest(str(path), cohort.times(0, cohort.shape[0])))
    for shard in stale:
        verify_shard(store, cohort, shard)
    return Conversion(genotypes, None)


def post_request(file: Path, request: str | None) -> None:
    """The conversion's rules take this file as input, so a new request runs them again.

    Deleting their markers would also do so, but Snakemake would then repeat every fit.
    """
    if file.exists() and request in (None, file.read_text()):
        return
    with atomic(file, "w") as handle:
        handle.write(request or "none")
    if request is None:
        os.utime(file, (1, 1))
