"""How much of the conversion is left to do. The store itself is the truth, not the markers."""

import re
from pathlib import Path

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.plink.bed import row_bytes
from genofit.genotypes.store.identity import check_identity, identify, is_stale, verify_shard
from genofit.genotypes.store.layout import is_finalised, is_started, shard_name
from genofit.genotypes.store.reader import Store
from genofit.steps.planning.preflight import check_new_store

MAX_LOGIN_BYTES = 2e9  # a larger bed with a new time is checked by jobs


def earlier_count(folder: Path, step: str) -> int | None:
    """Into how many jobs an earlier run cut this step. Keeping to it keeps its finished jobs."""
    for marker in folder.glob(f"{step}.*.done"):
        if found := re.fullmatch(rf"{step}\.\d+of(\d+)\..*", marker.name):
            return int(found[1])
    return None


def partition_count(path: Path, cohort: Cohort, markers: Path) -> int | None:
    """0 when the store is ready, and None when no earlier run has decided."""
    if not is_started(path):
        check_new_store(path)
        _forget(markers, "*.done")
        return None
    store = Store(path)
    check_identity(store, cohort, identify(cohort))
    count = earlier_count(markers, "convert_partition")
    if not is_finalised(path):
        _forget(markers, "finalise_store.done")
        for shard in range(store.layout.n_shards if count else 0):
            if not (path / shard_name(shard)).exists():
                _forget(markers, f"convert_partition.{shard % (count or 1) + 1}of{count}.done")
        return count
    store.check()
    stale = [s for s in range(store.layout.n_shards) if is_stale(store, cohort, s)]
    if len(stale) * store.layout.shard_variants * row_bytes(cohort.shape[1]) > MAX_LOGIN_BYTES:
        return count
    for shard in stale:
        verify_shard(store, cohort, shard)
    return count or 0


def _forget(markers: Path, pattern: str) -> None:
    for marker in markers.glob(pattern):
        marker.unlink()
