"""Whether a store was made from these files."""

from pathlib import Path
from typing import Any

from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.source import SLICES
from genofit.genotypes.store.reader import Store

Identity = list[dict[str, Any]]


def identify(cohort: Cohort) -> Identity:
    return [source.identity() for source in cohort.sources]


def check_identity(store: Store, cohort: Cohort, identity: Identity) -> None:
    recorded = store.origin["filesets"]
    if len(recorded) != len(identity):
        raise mismatch(store, f"{len(recorded)} filesets, and `genotypes` has {len(identity)}")
    for source, then, now in zip(cohort.sources, recorded, identity, strict=True):
        for role in sorted((now | then).keys() - {SLICES}):
            if then.get(role) != now.get(role):
                file = source.files.get(role, f"{source.path}, or with other `genotype_options`")
                raise mismatch(store, f"a different file than {file}")
        if then.get(SLICES, now.get(SLICES)) != now.get(SLICES):  # the first release kept none
            raise mismatch(store, f"other genotypes than {source.path} holds now")


def is_stale(store: Store, cohort: Cohort, shard: int) -> bool:
    """Whether the shard's source has another time than when it was written."""
    return store.record(shard).times != cohort.times(*store.layout.shard_span(shard))


def verify_shard(store: Store, cohort: Cohort, shard: int) -> None:
    span = store.layout.shard_span(shard)
    if is_stale(store, cohort, shard) and cohort.checksum(*span) != store.record(shard).checksum:
        now = " and ".join(map(str, cohort.paths(*span)))
        raise mismatch(store, f"other genotypes than {now} holds now")


def mismatch(store: Store, origin: str) -> ConfigError:
    return ConfigError(
        "store",
        f"{store.path} was converted from {origin}.\n"
        "Set `store` to a new folder, or delete this one if no other analysis uses it.",
    )


def check_vacant(path: Path) -> None:
    if path.exists() and any(path.iterdir()):
        raise ConfigError(
            "store",
            f"{path} holds other files, and is no genofit store or has lost genofit/source.json.\n"
            "Name a new folder, or delete this one.",
        )
