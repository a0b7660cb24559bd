"""A run's record on disk, by which a later run can clear up after it if it is killed.

The record names the run's host and its jobs. While the run lives it holds a lock on the record,
and keeps touching it, because on some file systems other hosts do not see locks.
"""

import errno
import fcntl
import logging
import os
import shutil
import socket
import threading
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from genofit.cluster.squeue import cancel_jobs
from genofit.errors import UserError

logger = logging.getLogger(__name__)

RUN_VARIABLE = "GENOFIT_RUN"  # holds the run's ID in every process that it starts
PULSE_SECONDS = 5
SILENCE_SECONDS = 75  # a network file system may show an old time for a minute
_CANCEL_SECONDS, _RECOVERY_SECONDS = 60, 300


class RunRecord:
    """Of the run in this process."""

    def __init__(self, folder: Path) -> None:
        self.id = os.environ[RUN_VARIABLE] = uuid.uuid4().hex[:12]
        self._path = folder.absolute() / f"{self.id}.run"
        self._marks = [self.id]
        self._cancelled = False
        self._problem: str | None = None
        folder.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        self._file = draft.open("w", buffering=1)
        _is_locked(self._file)
        print(socket.gethostname(), self.id, sep="\n", file=self._file)
        draft.rename(self._path)
        threading.Thread(target=self._pulse, daemon=True).start()

    def add_job_name(self, name: str) -> None:
        self._marks.append(name)
        print(name, file=self._file)
        os.fsync(self._file.fileno())

    def cancel_jobs(self, ids: Collection[str] = ()) -> None:
        """All that are left, dask's workers too."""
        if self._cancelled:
            return
        self._cancelled, self._problem = True, "interrupted"
        self._problem = cancel_jobs(self._marks, _CANCEL_SECONDS, ids)
        if self._problem:
            logger.warning("Jobs may be left (%s). The next run here cancels them.", self._problem)

    def close(self) -> None:
        self.cancel_jobs()
        if not self._problem:
            self._path.unlink(missing_ok=True)

    def _pulse(self) -> None:
        while True:
            time.sleep(PULSE_SECONDS)
            with suppress(OSError):
                os.utime(self._path)


def clear_dead_runs(folder: Path) -> Iterator[str]:
    """Stops what each killed run left running, and then gives its ID. Live runs are left alone.

    Call it before this process has a record: closing a file drops the process's locks on it.
    """
    for path in sorted(folder.glob("*.run")):
        # Another user's jobs are not ours to cancel.
        with suppress(FileNotFoundError, PermissionError), path.open("r+") as file:
            host, *marks = file.read().split() or [""]
            if path.stat().st_uid != os.getuid() or _is_alive(path, file, host):
                logger.info("Another run, on %s, is at work in this folder.", host)
                continue
            logger.info("A run in this folder was killed: cancelling what is left of it.")
            _end_its_processes(path.stem, marks)  # first, as they may still submit jobs
            _cancel_its_jobs(marks)
            yield path.stem
            path.unlink()


def _is_locked(file: IO[str]) -> bool | None:
    """By another process; if not, it is ours now. None where the file system has no locks."""
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return True if error.errno in (errno.EACCES, errno.EAGAIN) else None
    return False


def _is_alive(path: Path, file: IO[str], host: str) -> bool:
    locked = _is_locked(file)
    if locked or (locked is False and host == socket.gethostname()):
        return bool(locked)
    logger.info("Watching for up to %d s whether the run on %s still lives.", SILENCE_SECONDS, host)
    before = path.stat().st_mtime_ns
    for _ in range(SILENCE_SECONDS):
        time.sleep(1)
        if path.stat().st_mtime_ns != before:
            return True
    return False


def _cancel_its_jobs(marks: list[str]) -> None:
    if not shutil.which("squeue"):
        logger.warning("This machine has no Slurm, so the killed run's jobs are not cancelled.")
    elif problem := cancel_jobs(marks, _RECOVERY_SECONDS):
        raise UserError(
            f"The jobs of a killed run may still be writing to this folder ({problem}).\n"
            "Run again once `squeue` answers, and lists none of them."
        )


def _end_its_processes(run: str, marks: list[str]) -> None:
    """Its steps on this machine outlive a killed Snakemake too. Its jobs are Slurm's to end."""
    import psutil

    spared = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            variables = process.environ()
            in_job = any(mark in variables.get("SLURM_JOB_NAME", "") for mark in marks)
            if variables.get(RUN_VARIABLE) == run and not in_job and process.pid not in spared:
                process.kill()
