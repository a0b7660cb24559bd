"""Takes each of a run's jobs from sbatch to its end, whatever the controller does meanwhile.

One thread calls `Follower.advance` again and again. It alone submits jobs and lists the queue, so
a listing is never older than a submission. All times are those of `time.monotonic`.
"""

import logging
import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from genofit.cluster.commands import PATIENT_SECONDS, ask
from genofit.cluster.reasons import held_error, is_hopeless, never_starts_error
from genofit.cluster.squeue import INTERRUPTED_STATES, ListedJob, NoAnswer, list_jobs, read_job_id
from genofit.errors import ConfigError, UserError

log = logging.getLogger(__name__)

REPORT_SECONDS = 180  # between two lines that say what runs and what waits, while nothing ends
# The longer nothing happens, the less the controller is asked. The gap between two polls is this
# fraction of the time since anything did, up to the longest.
QUIET_SECONDS_PER_GAP_SECOND = 10
LONGEST_GAP_SECONDS = 60
DOUBT_SECONDS = 30  # a pending job's reason is judged once it has stood this long
REJUDGE_SECONDS = 600  # and again after this long
PAUSE_SECONDS = 20  # after a submission that Slurm could not take
MOST_INTERRUPTIONS = 10  # of one job, before it counts as failed

NOT_SUBMITTED = "not yet submitted"
_QUEUE_IS_FULL = re.compile(r"SubmitJob|MaxJobCount", re.IGNORECASE)
# Slurm holds these jobs after faults of its own, until somebody releases them.
_LAUNCH_FAILED = re.compile(r"requeued held|JobHoldMaxRequeue")


@dataclass(frozen=True)
class Ending:
    """How a job has ended. With no fault, it has succeeded."""

    fault: UserError | None = None
    final: bool = False  # another attempt would fare no better


@dataclass(eq=False)
class Submission:
    """One attempt at a job, from before it is submitted until it has an ending."""

    rule: str
    command: str  # sbatch with its arguments, for a shell
    receipt: Path  # the job makes this file as its last act, if all went well
    id: str | None = None  # Slurm's, once it is submitted
    ending: Ending | None = None
    status: str = NOT_SUBMITTED  # in words for the user
    due: float = 0  # when to act on a status that has not changed
    interruptions: int = 0


class Follower:
    """Submits the jobs of one run, and finds out how each ends."""

    def __init__(self, job_name: str, *, gap_seconds: float, latency_seconds: float) -> None:
        """Prepare to follow jobs that all have the name `job_name` in Slurm.

        The queue is polled at most every `gap_seconds`. A job's file may take `latency_seconds` to
        appear on this host.
        """
        self.job_name = job_name
        self.submitted_ids: set[str] = set()
        self.stopped = False  # another thread sets this, to end all submitting
        self._gap_seconds = gap_seconds
        self._latency_seconds = latency_seconds
        self._snakemake_job_id = os.environ.get("SLURM_JOB_ID")
        self._last_progress_at = time.monotonic()
        self._last_report_at = time.monotonic()
        self._next_poll_at = 0.0
        self._next_submission_at = 0.0
        self._silent_since: float | None = None  # set while the controller does not answer
        self._unconfirmed_job: Submission | None = None  # whose sbatch got no answer
        self._has_said_queue_is_full = False

    def advance(self, jobs: Sequence[Submission]) -> None:
        """Poll the queue if that is due, and submit the jobs that Slurm does not have yet.

        `jobs` are all that had not ended by the last call. This sets the `ending` of any that has.
        """
        is_silent = self._silent_since is not None
        has_reason_to_poll = any(job.id or is_silent for job in jobs)
        if has_reason_to_poll and time.monotonic() >= self._next_poll_at:
            self._poll(jobs)

        for job in jobs:
            if not self._may_submit():
                break
            if not job.id and not job.ending:
                self._submit(job)

        if not jobs or any(job.ending for job in jobs):
            self._last_progress_at = time.monotonic()
            self._last_report_at = time.monotonic()
        elif time.monotonic() - self._last_report_at >= REPORT_SECONDS:
            self._report_statuses(jobs)

    def _may_submit(self) -> bool:
        """Return whether the run goes on, the controller answers, and any pause is over."""
        if self.stopped or self._silent_since is not None:
            return False
        return time.monotonic() >= self._next_submission_at

    def _submit(self, job: Submission) -> None:
        """Call sbatch for a job.

        If Slurm refuses it, the job ends. If Slurm is silent or the queue is full, the job stays
        unsubmitted, and all submitting pauses.
        """
        answer = ask("sh", "-c", f"exec {job.command}", timeout=PATIENT_SECONDS)
        job_id = read_job_id(answer.stdout) if answer.ok else None
        if job_id:
            self._note_submitted(job, job_id)
        elif answer.unanswered:
            self._unconfirmed_job = job
            self._next_submission_at = time.monotonic() + PAUSE_SECONDS
            self._note_silence(answer.complaint.replace("sh gave", "sbatch gave"))
        elif _QUEUE_IS_FULL.search(answer.stderr):
            if not self._has_said_queue_is_full:
                log.info("Your Slurm queue is full (%s): waiting for room.", answer.complaint)
                self._has_said_queue_is_full = True
            job.status = "waiting for room in your queue"
            self._next_submission_at = time.monotonic() + PAUSE_SECONDS
        else:
            problem = answer.complaint or "it gave no job ID"
            advice = "Correct that rule's resources, or the `cluster` keys."
            fault = ConfigError("cluster", f"sbatch refuses {job.rule} ({problem}).\n{advice}")
            job.ending = Ending(fault)

    def _note_submitted(self, job: Submission, job_id: str) -> None:
        """Record that Slurm has the job under this ID, end any pause, and poll again soon."""
        job.id = job_id
        job.status = "submitted"
        self.submitted_ids.add(job_id)
        self._last_progress_at = time.monotonic()
        self._next_submission_at = 0
        self._next_poll_at = min(self._next_poll_at, time.monotonic() + self._gap_seconds)

    def _poll(self, jobs: Sequence[Submission]) -> None:
        """List the queue, and bring each submitted job's status and ending up to date."""
        try:
            queue = list_jobs()
        except NoAnswer as error:
            self._note_silence(str(error))
            return
        if self._silent_since is not None:
            log.info("Slurm answers again, after %s.", _time_since(self._silent_since))
            self._silent_since = None
            self._last_progress_at = time.monotonic()
        self._claim_or_cancel_strays(queue)
        for job in jobs:
            if job.id:
                job.ending = self._check_job(job, queue.get(job.id))
        if any(job.ending for job in jobs):
            self._last_progress_at = time.monotonic()
        self._schedule_next_poll()

    def _schedule_next_poll(self) -> None:
        """Set the time of the next poll, which is later the longer nothing has happened."""
        quiet_seconds = time.monotonic() - self._last_progress_at
        slowed_gap = min(LONGEST_GAP_SECONDS, quiet_seconds / QUIET_SECONDS_PER_GAP_SECOND)
        self._next_poll_at = time.monotonic() + max(self._gap_seconds, slowed_gap)

    def _note_silence(self, complaint: str) -> None:
        """Record that the controller does not answer, and say so if that is new."""
        if self._silent_since is None:
            self._silent_since = time.monotonic()
            log.info("Slurm does not answer (%s). Running jobs go on: waiting.", complaint)
        self._schedule_next_poll()

    def _claim_or_cancel_strays(self, queue: dict[str, ListedJob]) -> None:
        """Deal with queued jobs that bear this run's name, but whose ID sbatch never gave us.

        An sbatch that got no answer may have queued its job all the same. The first stray is taken
        to be that job, and any other is cancelled.
        """
        for listed in queue.values():
            if listed.name != self.job_name or listed.id in self.submitted_ids:
                continue
            if self._unconfirmed_job:
                self._note_submitted(self._unconfirmed_job, listed.id)
                self._unconfirmed_job = None
            elif not listed.has_ended:
                ask("scancel", listed.id)
        self._unconfirmed_job = None

    def _check_job(self, job: Submission, listed: ListedJob | None) -> Ending | None:
        """Update a job from its line in the queue. Return its ending, or None if it goes on."""
        if listed is None:
            return self._check_forgotten_job(job)
        if listed.is_held or listed.state == "PENDING":
            return self._check_pending_job(job, listed)
        if not listed.has_known_state:
            return _check_job_in_unknown_state(job, listed)
        if not listed.has_ended:
            job.status = listed.state.lower()
            return None
        if listed.state == "COMPLETED" or job.receipt.exists():
            return Ending()
        if listed.state in INTERRUPTED_STATES:
            return _resubmit_or_fail(job, cause=listed.state)
        return _failure(job, f"failed, SLURM status is: '{listed.state}'")

    def _check_forgotten_job(self, job: Submission) -> Ending | None:
        """Return the ending of a job that Slurm no longer lists, going by its receipt.

        Returns None while a missing receipt may still be on its way through the file system.
        """
        if job.receipt.exists():
            return Ending()
        _set_status(job, "gone from the queue, with no output yet", due_in=self._latency_seconds)
        if time.monotonic() < job.due:
            return None
        return _failure(job, "is gone from the queue without its output")

    def _check_pending_job(self, job: Submission, listed: ListedJob) -> Ending | None:
        """Cancel a waiting job that would never start, and return its ending. None if it goes on.

        A job that Slurm holds after a failed launch is cancelled too, but is submitted again.
        """
        if _LAUNCH_FAILED.search(listed.reason):
            ask("scancel", listed.id)
            return _resubmit_or_fail(job, cause=listed.reason)
        reason = listed.reason if listed.state == "PENDING" else listed.state
        _set_status(job, f"waiting ({reason})", due_in=DOUBT_SECONDS)
        if time.monotonic() < job.due:
            return None
        job.due = time.monotonic() + REJUDGE_SECONDS
        if listed.is_held:
            ask("scancel", listed.id)
            return Ending(held_error(listed, job.rule), final=True)
        if not is_hopeless(listed, self._snakemake_job_id):
            return None
        ask("scancel", listed.id)
        return Ending(never_starts_error(listed, job.rule), final=True)

    def _report_statuses(self, jobs: Sequence[Submission]) -> None:
        """Log one line that counts the jobs of each rule and status."""
        self._last_report_at = time.monotonic()
        counts = Counter(f"{job.rule} {job.status}" for job in jobs)
        text = "; ".join(f"{count} {rule_and_status}" for rule_and_status, count in counts.items())
        if self._silent_since is not None:
            text = f"no answer for {_time_since(self._silent_since)}. Last seen: {text}"
        log.info("Slurm at %s: %s.", time.strftime("%H:%M"), text)


def _check_job_in_unknown_state(job: Submission, listed: ListedJob) -> Ending | None:
    """Go by a job's receipt, and tell the user again and again that its state is a new one."""
    if job.receipt.exists():
        return Ending()
    _set_status(job, f"in the unknown state {listed.state}", due_in=0)
    if time.monotonic() >= job.due:
        job.due = time.monotonic() + REJUDGE_SECONDS
        log.info(
            f"Slurm lists job {job.id} of {job.rule} as {listed.state}, a state that genofit does "
            "not know. The run waits for the job's output. Cancel the job if "
            f"`scontrol show job {job.id}` says that it will not run."
        )
    return None


def _set_status(job: Submission, status: str, *, due_in: float) -> None:
    """Give a job this status. If the status is new, the job becomes due in so many seconds."""
    if job.status != status:
        job.status = status
        job.due = time.monotonic() + due_in


def _resubmit_or_fail(job: Submission, cause: str) -> Ending | None:
    """Mark an interrupted job to be submitted again, or return its failure after too many times.

    It is submitted as it was: that costs no retry, and asks for no more memory or time.
    """
    job.interruptions += 1
    if job.interruptions > MOST_INTERRUPTIONS:
        return _failure(job, f"was interrupted {job.interruptions} times, last by {cause}")
    log.info("Slurm interrupted job %s of %s (%s): submitting it again.", job.id, job.rule, cause)
    job.id = None
    job.status = NOT_SUBMITTED
    return None


def _failure(job: Submission, what_happened: str) -> Ending:
    return Ending(UserError(f"Job {job.id} of {job.rule} {what_happened}."))


def _time_since(moment: float) -> str:
    """Return the time since a moment as text: in seconds, or from five minutes on in minutes."""
    seconds = time.monotonic() - moment
    return f"{seconds:.0f} s" if seconds < 5 * 60 else f"{seconds / 60:.0f} minutes"
