"""Lets a run on Slurm that was killed be started again by the same command."""

import atexit
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from genofit.cluster.recovery import RunRecord, clear_dead_runs

RECORDS = Path(".snakemake/genofit-runs")
LOCKS = Path(".snakemake/locks")

# Both happen once, however many times a workflow uses genofit as a module.


@cache
def recover() -> None:
    _spare_other_locks()
    for run in clear_dead_runs(RECORDS):
        for lock in LOCKS.glob("*.lock"):
            with suppress(FileNotFoundError):
                if lock.read_bytes().startswith(_signature(run).encode()):
                    lock.unlink()


@cache
def record_run() -> RunRecord:
    record = RunRecord(RECORDS)
    atexit.register(record.close)
    for method in ("all_inputfiles", "all_outputfiles"):
        _sign_lock(method, _signature(record.id))
    return record


def _signature(run: str) -> str:
    return str(RECORDS / run)


def _sign_lock(method: str, signature: str) -> None:
    """A lock is a list of files with no owner, and --unlock would remove a live run's too."""
    from snakemake.persistence import PersistenceBase

    files = getattr(PersistenceBase, method)

    def signed(persistence: Any) -> list[Any]:
        return [signature, *files(persistence)]

    setattr(PersistenceBase, method, signed)


def _spare_other_locks() -> None:
    """As a run ends, Snakemake would remove every lock in the folder. Only --unlock should."""
    from snakemake.persistence.file import FilePersistence

    def unlock_own(persistence: Any) -> None:
        while persistence._lockfile:
            Path(persistence._lockfile.popitem()[1]).unlink(missing_ok=True)

    FilePersistence.cleanup_locks, FilePersistence.unlock = FilePersistence.unlock, unlock_own
