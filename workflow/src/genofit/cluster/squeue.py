"""This user's jobs, as the controller lists them, and how to be rid of some."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass

from genofit.cluster.commands import PATIENT_SECONDS, ask

# After these, the job itself is not to blame.
INTERRUPTED = {"BOOT_FAIL", "NODE_FAIL", "PREEMPTED"}
ENDED = INTERRUPTED | {"CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT"}


class NoAnswer(Exception):
    """Holds what the command said."""


@dataclass(frozen=True)
class Listed:
    id: str
    state: str
    partition: str
    reason: str
    name: str

    @property
    def ended(self) -> bool:
        return self.state in ENDED


def list_jobs(timeout: float = PATIENT_SECONDS) -> dict[str, Listed]:
    """By ID, in hidden partitions too. Slurm forgets a job some time after its end."""
    options = ["--all", "--noheader", "--states=all", f"--user={os.getuid()}"]
    answer = ask("squeue", *options, "--format=%i|%T|%P|%r|%j", timeout=timeout)
    if not answer.ok:
        raise NoAnswer(answer.complaint)
    rows = (line.split("|", 4) for line in answer.out.splitlines())
    return {row[0]: Listed(*row) for row in rows if len(row) == 5}


def cancel_jobs(marks: Collection[str], seconds: float, ids: Collection[str] = ()) -> str | None:
    """Cancel the jobs with these IDs, or with one of `marks` in their name, and see them leave.

    Gives what is amiss, if they have not left within `seconds`.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            left = [
                job
                for job in list_jobs(min(seconds, PATIENT_SECONDS)).values()
                if not job.ended and (job.id in ids or any(mark in job.name for mark in marks))
            ]
            if not left:
                return None
            # Each time round, because a job may have submitted another as it ended.
            if alive := [job.id for job in left if job.state != "COMPLETING"]:
                ask("scancel", *alive)
            problem = f"Slurm still lists {', '.join(job.id for job in left)}"
        except NoAnswer as error:
            problem = str(error)
        if time.monotonic() > deadline:
            return problem
        time.sleep(1)
