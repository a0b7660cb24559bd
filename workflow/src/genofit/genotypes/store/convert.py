"""Filling a store and closing it. Each step is safe to repeat, and to run twice at once."""

import json
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from genofit.errors import UserError
from genofit.files import PARTIAL_SUFFIX, atomic
from genofit.genotypes.counts import count_calls
from genofit.genotypes.plink.bed import Beds
from genofit.genotypes.store import layout as names
from genofit.genotypes.store.identity import bed_times, verify_shard
from genofit.genotypes.store.reader import Store
from genofit.genotypes.store.records import ShardRecord
from genofit.genotypes.store.shards import write_shard


def convert_shard(store: Store, beds: Beds, shard: int) -> None:
    """Write a shard, or check that the one already there came from these beds."""
    path = store.path / names.shard_name(shard)
    if not (names.is_finalised(store.path) or path.exists()):
        try:
            _write(store, beds, shard)
        except FileNotFoundError:
            # Another analysis that finalises meanwhile sweeps our partial file away.
            if not path.exists():
                raise
    verify_shard(store, beds, shard)


def _write(store: Store, beds: Beds, shard: int) -> None:
    start, stop = store.layout.shard_span(shard)
    paths = beds.paths(start, stop)
    times, checksum, counts = bed_times(paths), 0, []

    def tile_rows() -> Iterator[np.ndarray]:
        nonlocal checksum
        for first in range(start, stop, store.layout.tile_variants):
            last = min(first + store.layout.tile_variants, stop)
            calls, checksum = beds.read_rows(first, last, checksum)
            counts.append(count_calls(calls))
            yield calls

    # A shard that is there already may be in use by another analysis, so it is never replaced.
    with atomic(store.path / names.shard_name(shard), overwrite=False) as handle:
        write_shard(handle, store.layout, tile_rows())
        if bed_times(paths) != times:
            raise UserError(f"{paths[0]}: the file changed while it was read.\nRun again.")
        # The record lands first, so that no shard exists whose source is unknown.
        with atomic(store.path / names.record_name(shard), overwrite=False) as record:
            record.write(ShardRecord(times, checksum, np.concatenate(counts)).to_bytes())
        verify_shard(store, beds, shard)


def finalise_store(store: Store) -> None:
    if names.is_finalised(store.path):
        return
    for partial in store.path.rglob(f".*{PARTIAL_SUFFIX}"):
        if partial.parent.name in ("call_dosage", "shards"):
            with suppress(FileNotFoundError):
                partial.unlink()
    found = {
        path.relative_to(store.path).as_posix() for path in store.path.rglob("*") if path.is_file()
    }
    files = {name for name in found if not name.endswith(PARTIAL_SUFFIX)}
    for shard in range(store.layout.n_shards):
        files |= {names.shard_name(shard), names.record_name(shard)}
    files -= {names.MANIFEST, names.ROOT_METADATA}
    manifest = {name: store.describe(name) for name in sorted(files)}
    with atomic(store.path / names.MANIFEST, "w", overwrite=False) as handle:
        json.dump(manifest, handle)
    with atomic(store.path / names.ROOT_METADATA, overwrite=False) as handle:
        handle.write((store.path / names.PENDING_ROOT_METADATA).read_bytes())
