"""This user's jobs, as the controller lists them, and how to be rid of some."""

import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass

from genofit.cluster.commands import PATIENT_SECONDS, ask

# After these states, the job itself is not to blame.
INTERRUPTED_STATES = {"BOOT_FAIL", "NODE_FAIL", "PREEMPTED"}
ENDED_STATES = INTERRUPTED_STATES | {
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "OUT_OF_MEMORY",
    "TIMEOUT",
}
# A job in one of these states is in the queue, but stays there until somebody releases it.
HELD_STATES = {"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
# The other states and flags of Slurm 21.08 to 25.11. A job leaves them without anyone's help.
PASSING_STATES = {
    "COMPLETING",
    "CONFIGURING",
    "EXPEDITING",
    "LAUNCH_FAILED",
    "PENDING",
    "POWER_UP_NODE",
    "RECONFIG_FAIL",
    "REQUEUED",
    "REQUEUE_FED",
    "RESIZING",
    "REVOKED",  # it runs on another cluster of a federation
    "RUNNING",
    "SIGNALING",
    "STAGE_OUT",
    "STOPPED",
    "SUSPENDED",
    "UPDATE_DB",
}
# squeue's codes for the fields of `ListedJob`. The name is last, as it may hold the separator.
_FIELD_CODES = ("%i", "%T", "%P", "%r", "%j")
# sbatch prints 123 or 123;cluster, and a whole sentence if a wrapper has dropped --parsable.
_JOB_ID_LINE = re.compile(
    r"^\s*(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\s*$", re.MULTILINE
)


class NoAnswer(Exception):
    """squeue has failed. The message is what it said."""


@dataclass(frozen=True)
class ListedJob:
    """One line of squeue."""

    id: str
    state: str
    partition: str
    reason: str  # why it waits, if it does
    name: str

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED_STATES

    @property
    def is_held(self) -> bool:
        """Whether Slurm has taken the job out of turn until somebody releases it."""
        return self.state in HELD_STATES or self.reason == "job requeued in held state"

    @property
    def has_known_state(self) -> bool:
        return self.has_ended or self.is_held or self.state in PASSING_STATES


def read_job_id(sbatch_output: str) -> str | None:
    """Return the job's ID in what `sbatch --parsable` has printed, or None if there is none.

    A site's wrapper may print a banner with numbers of its own, before or after Slurm's line.
    """
    job_ids = _JOB_ID_LINE.findall(sbatch_output)
    return job_ids[-1] if job_ids else None


def list_jobs(timeout: float = PATIENT_SECONDS) -> dict[str, ListedJob]:
    """Return this user's jobs by ID, in hidden partitions too, or raise `NoAnswer`.

    Jobs that have ended are listed until Slurm forgets them, some time later.
    """
    answer = ask(
        "squeue",
        "--all",
        "--noheader",
        "--states=all",
        f"--user={os.getuid()}",
        f"--format={'|'.join(_FIELD_CODES)}",
        timeout=timeout,
    )
    if not answer.ok:
        raise NoAnswer(answer.complaint)
    jobs = {}
    for line in answer.stdout.splitlines():
        cells = line.split("|", maxsplit=len(_FIELD_CODES) - 1)
        if len(cells) == len(_FIELD_CODES):
            job = ListedJob(*cells)
            jobs[job.id] = job
    return jobs


def cancel_jobs(
    name_parts: Collection[str], wait_seconds: float, ids: Collection[str] = ()
) -> str | None:
    """Cancel the jobs with these IDs, or with one of `name_parts` in their name, and see them end.

    Returns None once they have ended. If `wait_seconds` pass first, it returns what is amiss.
    """

    def is_to_cancel(job: ListedJob) -> bool:
        return job.id in ids or any(name_part in job.name for name_part in name_parts)

    deadline = time.monotonic() + wait_seconds
    while True:
        try:
            # Listed anew each time round, because a job may have submitted another as it ended.
            queue = list_jobs(timeout=min(wait_seconds, PATIENT_SECONDS))
        except NoAnswer as error:
            problem = str(error)
        else:
            remaining = [job for job in queue.values() if not job.has_ended and is_to_cancel(job)]
            if not remaining:
                return None
            uncancelled_ids = [job.id for job in remaining if job.state != "COMPLETING"]
            if uncancelled_ids:
                ask("scancel", *uncancelled_ids)
            problem = f"Slurm still lists {', '.join(job.id for job in remaining)}"
        if time.monotonic() > deadline:
            return problem
        time.sleep(1)
