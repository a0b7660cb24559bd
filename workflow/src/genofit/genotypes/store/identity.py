"""Whether a store was made from these files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from genofit.errors import ConfigError
from genofit.files import file_digest
from genofit.genotypes.cohort import Fileset
from genofit.genotypes.plink.bed import Beds
from genofit.genotypes.store.reader import Store

Identity = list[dict[str, Any]]


def identify(filesets: Sequence[Fileset]) -> Identity:
    return [
        {"bim": file_digest(f.bim), "fam": file_digest(f.fam), "bed": f.bed.stat().st_size}
        for f in filesets
    ]


def bed_times(paths: Iterable[Path]) -> list[int]:
    return [path.stat().st_mtime_ns for path in paths]


def check_identity(store: Store, filesets: Sequence[Fileset], identity: Identity) -> None:
    recorded = store.source["filesets"]
    if len(recorded) != len(identity):
        raise mismatch(store, f"{len(recorded)} filesets, and `genotypes` has {len(identity)}")
    for fileset, then, now in zip(filesets, recorded, identity, strict=True):
        for part in now:
            if then[part] != now[part]:
                raise mismatch(store, f"a different file than {getattr(fileset, part)}")


def stale_shards(store: Store, beds: Beds) -> list[int]:
    """The shards whose bed has another time than when they were written."""
    return [shard for shard in range(store.layout.n_shards) if _is_stale(store, beds, shard)]


def verify_shard(store: Store, beds: Beds, shard: int) -> None:
    span = store.layout.shard_span(shard)
    if _is_stale(store, beds, shard) and beds.checksum(*span) != store.record(shard).bed_checksum:
        now = " and ".join(map(str, beds.paths(*span)))
        raise mismatch(store, f"other genotypes than {now} holds now")


def mismatch(store: Store, origin: str) -> ConfigError:
    return ConfigError(
        "store",
        f"{store.path} was converted from {origin}.\n"
        "Set `store` to a new folder, or delete this one if no other analysis uses it.",
    )


def _is_stale(store: Store, beds: Beds, shard: int) -> bool:
    return store.record(shard).bed_times != bed_times(beds.paths(*store.layout.shard_span(shard)))
