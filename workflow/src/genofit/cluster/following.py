"""Takes each of a run's jobs from sbatch to its end, whatever the controller does meanwhile.

One thread calls `Follower.advance` again and again. It alone submits and looks, so a listing is
never older than a submission.
"""

import logging
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from genofit.cluster.commands import PATIENT_SECONDS, ask
from genofit.cluster.reasons import is_hopeless, never_starts
from genofit.cluster.squeue import INTERRUPTED, Listed, NoAnswer, list_jobs
from genofit.errors import ConfigError, UserError

logger = logging.getLogger(__name__)

REPORT_SECONDS = 180
LONGEST_GAP_SECONDS = 60  # between two looks at the queue
DOUBT_SECONDS = 30  # a pending job's reason is judged once it has stood this long
REJUDGE_SECONDS = 600
PAUSE_SECONDS = 20  # after a submission that Slurm could not take
MOST_INTERRUPTIONS = 10
_FULL = re.compile(r"SubmitJob|MaxJobCount", re.IGNORECASE)
# Slurm holds these jobs after faults of its own, until somebody releases them.
_LAUNCH_FAILED = re.compile(r"requeued held|JobHoldMaxRequeue")


@dataclass(frozen=True)
class Ending:
    fault: UserError | None = None
    final: bool = False  # another attempt would fare no better


@dataclass(eq=False)
class Submission:
    rule: str
    command: str  # sbatch with its arguments, for a shell
    receipt: Path  # the job makes this file as its last act, if all went well
    id: str | None = None
    ending: Ending | None = None
    status: str = "not yet submitted"
    due: float = 0  # when to act on a status that has not changed
    interruptions: int = 0


class Follower:
    def __init__(
        self,
        name: str,
        *,
        gap_seconds: float,
        latency_seconds: float,
        read_id: Callable[[str], str | None],
    ) -> None:
        """`name` is that of all the jobs. A file may take `latency_seconds` to appear here."""
        self.name = name
        self.ids: set[str] = set()
        self.stopped = self._was_full = False
        self._gap, self._latency, self._read_id = gap_seconds, latency_seconds, read_id
        self._last_news = self._last_report = time.monotonic()
        self._next_look = self._next_submission = 0.0
        self._silent_since: float | None = None
        self._own_job = os.environ.get("SLURM_JOB_ID")
        self._in_doubt: Submission | None = None

    def advance(self, jobs: Sequence[Submission]) -> None:
        """Sets the `ending` of those that have ended."""
        if time.monotonic() >= self._next_look and any(j.id or self._silent_since for j in jobs):
            self._look(jobs)
        for job in jobs:
            if self.stopped or self._silent_since or time.monotonic() < self._next_submission:
                break
            if not (job.id or job.ending):
                self._submit(job)
        if not jobs or any(job.ending for job in jobs):
            self._last_news = self._last_report = time.monotonic()
        elif time.monotonic() - self._last_report >= REPORT_SECONDS:
            self._report(jobs)

    def _submit(self, job: Submission) -> None:
        answer = ask("sh", "-c", f"exec {job.command}", timeout=PATIENT_SECONDS)
        if answer.ok and (number := self._read_id(answer.out)):
            self._follow(job, number)
        elif answer.unanswered:
            self._in_doubt, self._next_submission = job, time.monotonic() + PAUSE_SECONDS
            self._note_silence(answer.complaint.replace("sh gave", "sbatch gave"))
        elif _FULL.search(answer.err):
            if not self._was_full:
                logger.info("Your Slurm queue is full (%s): waiting for room.", answer.complaint)
            job.status, self._was_full = "waiting for room in your queue", True
            self._next_submission = time.monotonic() + PAUSE_SECONDS
        else:
            problem = answer.complaint or "it gave no job ID"
            advice = "Correct that rule's resources, or the `cluster` keys."
            fault = ConfigError("cluster", f"sbatch refuses {job.rule} ({problem}).\n{advice}")
            job.ending = Ending(fault)

    def _follow(self, job: Submission, number: str) -> None:
        job.id, job.status = number, "submitted"
        self.ids.add(number)
        self._next_submission, self._last_news = 0, time.monotonic()
        self._next_look = min(self._next_look, time.monotonic() + self._gap)

    def _look(self, jobs: Sequence[Submission]) -> None:
        try:
            listed = list_jobs()
        except NoAnswer as error:
            self._note_silence(str(error))
            return
        if self._silent_since:
            logger.info("Slurm answers again, after %s.", _span(self._silent_since))
            self._silent_since, self._last_news = None, time.monotonic()
        self._claim_strays(listed)
        for job in jobs:
            if job.id:
                job.ending = self._judge(job, listed.get(job.id))
        if any(job.ending for job in jobs):
            self._last_news = time.monotonic()
        self._plan_next_look()

    def _plan_next_look(self) -> None:
        """The longer nothing happens, the less the controller is asked."""
        slowed = min(LONGEST_GAP_SECONDS, (time.monotonic() - self._last_news) / 10)
        self._next_look = time.monotonic() + max(self._gap, slowed)

    def _note_silence(self, complaint: str) -> None:
        if not self._silent_since:
            self._silent_since = time.monotonic()
            logger.info("Slurm does not answer (%s). Running jobs go on: waiting.", complaint)
        self._plan_next_look()

    def _claim_strays(self, listed: dict[str, Listed]) -> None:
        """An sbatch that got no answer may have queued its job all the same."""
        for stray in listed.values():
            if stray.name == self.name and stray.id not in self.ids:
                if self._in_doubt:
                    self._follow(self._in_doubt, stray.id)
                    self._in_doubt = None
                elif not stray.ended:
                    ask("scancel", stray.id)
        self._in_doubt = None

    def _judge(self, job: Submission, seen: Listed | None) -> Ending | None:
        if seen is None:
            return self._judge_forgotten(job)
        if seen.state == "PENDING":
            return self._judge_pending(job, seen)
        if not seen.ended:
            job.status = seen.state.lower()
            return None
        if seen.state == "COMPLETED" or job.receipt.exists():
            return Ending()
        if seen.state in INTERRUPTED:
            return self._submit_again(job, seen.state)
        return _failed(job, f"failed, SLURM status is: '{seen.state}'")

    def _judge_forgotten(self, job: Submission) -> Ending | None:
        if job.receipt.exists():
            return Ending()
        if _has_lasted(job, "gone from the queue, with no output yet", self._latency):
            return _failed(job, "is gone from the queue without its output")
        return None

    def _judge_pending(self, job: Submission, seen: Listed) -> Ending | None:
        if _LAUNCH_FAILED.search(seen.reason):
            ask("scancel", seen.id)
            return self._submit_again(job, seen.reason)
        if not _has_lasted(job, f"waiting ({seen.reason})", DOUBT_SECONDS):
            return None
        job.due = time.monotonic() + REJUDGE_SECONDS
        if not is_hopeless(seen, self._own_job):
            return None
        ask("scancel", seen.id)
        return Ending(never_starts(seen, job.rule), final=True)

    def _submit_again(self, job: Submission, cause: str) -> Ending | None:
        """As it was: this costs no retry, and asks for no more memory or time."""
        job.interruptions += 1
        if job.interruptions > MOST_INTERRUPTIONS:
            return _failed(job, f"was interrupted {job.interruptions} times, last by {cause}")
        logger.info(
            "Slurm interrupted job %s of %s (%s): submitting it again.", job.id, job.rule, cause
        )
        job.id, job.status = None, "not yet submitted"
        return None

    def _report(self, jobs: Sequence[Submission]) -> None:
        self._last_report = time.monotonic()
        counts = Counter(f"{job.rule} {job.status}" for job in jobs)
        text = "; ".join(f"{count} {what}" for what, count in counts.items())
        if self._silent_since:
            text = f"no answer for {_span(self._silent_since)}. Last seen: {text}"
        logger.info("Slurm at %s: %s.", time.strftime("%H:%M"), text)


def _has_lasted(job: Submission, status: str, seconds: float) -> bool:
    if job.status != status:
        job.status, job.due = status, time.monotonic() + seconds
    return time.monotonic() >= job.due


def _failed(job: Submission, how: str) -> Ending:
    return Ending(UserError(f"Job {job.id} of {job.rule} {how}."))


def _span(since: float) -> str:
    seconds = time.monotonic() - since
    return f"{seconds:.0f} s" if seconds < 300 else f"{seconds / 60:.0f} minutes"
