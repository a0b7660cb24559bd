"""Whether a store was made from these files."""

from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.selected import SelectedCohort
from genofit.genotypes.source import SLICES, Source
from genofit.genotypes.store.layout import READERS_KEY, is_finalised
from genofit.genotypes.store.reader import Store

# The `Source.identity` of each of a cohort's sources.
Identity = list[dict[str, Any]]


def identify(cohort: Cohort) -> Identity:
    """Return the digests and sizes by which a store knows each of a cohort's sources again."""
    return cohort.identity()


def check_identity(store: Store, cohort: Cohort, identity: Identity) -> None:
    """Refuse a store that was converted from other files than the cohort with this `identity`."""
    if store.is_selected and not isinstance(cohort, SelectedCohort):
        raise _mismatch(store, "only some of the genotypes")
    recorded_identity = store.origin["filesets"]
    if len(recorded_identity) != len(identity):
        origin = f"{len(recorded_identity)} filesets, and `genotypes` has {len(identity)}"
        raise _mismatch(store, origin)
    for source, recorded, current in zip(cohort.sources, recorded_identity, identity, strict=True):
        _check_source(store, source, recorded=recorded, current=current)
    # An edit that keeps a file's size may still change which variants the files of a join share.
    if not cohort.estimated and store.layout.n_variants != cohort.shape[0]:
        origin = f"{store.layout.n_variants:,} variants, and `genotypes` has {cohort.shape[0]:,}"
        raise _mismatch(store, origin)
    lacks_dosages = store.stores == "calls" and cohort.holds == "dosages" and not cohort.estimated
    if lacks_dosages and _may_hold_misread_values(store, cohort):
        raise _mismatch(store, "the hard calls of files whose dosages an earlier release missed")
    if isinstance(cohort, SelectedCohort):
        _check_source_labels(store, cohort)


def _check_source_labels(store: Store, cohort: SelectedCohort) -> None:
    """Refuse a store of selected genotypes whose source has other variant labels by now.

    A VCF holds its labels itself, and the checksums of a selected store cover only genotypes.
    Labels that are too slow to read now are compared by the job that reads them.
    """
    if cohort.estimated or not is_finalised(store.path) or not is_stale(store, cohort, shard=0):
        return
    stored_columns = store.read_variants().columns
    if not all(map(np.array_equal, stored_columns, cohort.whole.variants.columns)):
        files = " and ".join(str(source.path) for source in cohort.sources)
        raise _mismatch(store, f"other variants than {files} lists now")


def _may_hold_misread_values(store: Store, cohort: Cohort) -> bool:
    """Return whether an earlier release filled the store, from a file that it may have misread."""
    if READERS_KEY in store.origin:
        return False
    return any(source.may_have_been_misread() for source in cohort.sources)


def _check_source(
    store: Store, source: Source, *, recorded: dict[str, Any], current: dict[str, Any]
) -> None:
    """Refuse a store whose `recorded` identity of one source differs from its `current` one."""
    roles = (recorded.keys() | current.keys()) - {SLICES}
    for role in sorted(roles):
        if recorded.get(role) != current.get(role):
            # A role without a file stands for the way in which the genotypes are read.
            file = source.files.get(role, f"{source.path}, or with other `genotype_options`")
            raise _mismatch(store, f"a different file than {file}")
    # Stores of the first release have no checksum of slices.
    if SLICES in recorded and recorded[SLICES] != current.get(SLICES):
        raise _mismatch(store, f"other genotypes than {source.path} holds now")


def is_stale(store: Store, cohort: Cohort, shard: int) -> bool:
    """Return whether a shard must be compared with its source files.

    That is so if their modification times are not those that it recorded, or if an earlier release
    may have misread them.
    """
    if _may_hold_misread_values(store, cohort):
        return True
    start, stop = store.layout.shard_span(shard)
    return store.record(shard).times != cohort.times(start, stop)


def verify_shard(store: Store, cohort: Cohort, shard: int) -> None:
    """Refuse a shard whose genotypes have changed in the source since it was written.

    The source is read again only if the shard `is_stale`.
    """
    if not is_stale(store, cohort, shard):
        return
    start, stop = store.layout.shard_span(shard)
    if cohort.checksum(start, stop) != store.record(shard).checksum:
        files = " and ".join(map(str, cohort.paths(start, stop)))
        origin = f"other genotypes than {files} holds now"
        if _may_hold_misread_values(store, cohort):
            origin += ", or by an earlier release that misread its dosages"
        raise _mismatch(store, origin)


def _mismatch(store: Store, origin: str) -> ConfigError:
    """Return the error for a store of other genotypes. `origin` says what it was made from."""
    return ConfigError(
        "store",
        f"{store.path} was converted from {origin}.\n"
        "Set `store` to a new folder, or delete this one if no other analysis uses it.",
    )


def check_vacant(path: Path) -> None:
    """Refuse to start a store in a folder that already holds anything."""
    if path.exists() and any(path.iterdir()):
        raise ConfigError(
            "store",
            f"{path} holds other files, and is no genofit store or has lost genofit/source.json.\n"
            "Name a new folder, or delete this one.",
        )
