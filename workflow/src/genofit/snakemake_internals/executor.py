"""Snakemake's Slurm executor, with a `Follower` in place of its submitting and polling.

The plugin still turns resources into sbatch's options, and runs each job through srun. All that
this module uses of it is listed in slurm_plugin.py, whose check must pass before this is imported.
"""

import logging
import os
import shlex
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from snakemake_executor_plugin_slurm import Executor
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import get_job_wildcards, set_gres_string
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from genofit.cluster.following import Ending, Follower, Submission
from genofit.cluster.recovery import RunRecord
from genofit.cluster.site import memory_per_cpu_option
from genofit.errors import UserError
from genofit.snakemake_internals.slurm_plugin import SIZED_BY, check_resources

log = logging.getLogger(__name__)

# Between two turns of the follower, which decides for itself when to ask the controller.
TURN_SECONDS = 0.5
# Slurm's commands need variables that begin so to find the controller, and to be let in.
CONNECTION_VARIABLES = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")
# The plugin removes SLURM_CONF before it calls srun. This script stands in front, and puts it back.
SRUN_WRAPPER = '#!/bin/sh\nSLURM_CONF=$GENOFIT_SLURM_CONF exec "$GENOFIT_SRUN" "$@"\n'


def follow_jobs(record: RunRecord, faults: list[UserError]) -> None:
    """Make `executor: slurm` mean `FollowingExecutor` from now on.

    It notes its jobs in `record`, and appends to `faults` why any job was given up without running.
    """
    plugin: Any = ExecutorPluginRegistry().get_plugin("slurm")
    plugin.executor = FollowingExecutor
    FollowingExecutor.record = record
    FollowingExecutor.faults = faults


class FollowingExecutor(Executor):
    """The plugin's executor, whose jobs are all submitted and followed by its polling thread."""

    # Snakemake makes the instance, so `follow_jobs` hands these over through the class.
    record: ClassVar[RunRecord]
    faults: ClassVar[list[UserError]]

    def __init__(self, workflow: Any, logger: Any) -> None:
        # The base class starts the polling thread, which needs these three at once.
        self._wake_up = threading.Event()
        self._follower_lock = threading.Lock()
        self._follower = Follower(
            job_name="",  # the base class chooses it, below
            gap_seconds=workflow.remote_execution_settings.seconds_between_status_checks,
            latency_seconds=workflow.execution_settings.latency_wait,
        )
        workflow.executor_settings.status_command = None  # or it warns of what no longer matters
        super().__init__(workflow, logger)
        self._follower.job_name = self.run_uuid
        self.record.add_job_name(self.run_uuid)
        if self.array_jobs:
            log.info("--slurm-array-jobs: jobs are submitted one by one, so each can be retried.")
        self._srun_wrapper = Path(self.tmpdir, "srun")
        self._srun_wrapper.write_text(SRUN_WRAPPER)
        self._srun_wrapper.chmod(0o755)

    def warn_on_jobcontext(self) -> None:
        """If Snakemake is itself a Slurm job, remove that job's variables, and give no warning.

        Its own allocation must not shape the jobs that it submits.
        """
        if "SLURM_JOB_ID" not in os.environ:
            return
        for name in list(os.environ):
            if name.startswith("SLURM_") and not name.startswith(CONNECTION_VARIABLES):
                del os.environ[name]

    def get_python_executable(self) -> str:
        """Return the shell words that start Python in a job.

        Where SLURM_CONF is set, they also put our wrapper in front of srun.
        """
        python = shlex.quote(super().get_python_executable())
        if "SLURM_CONF" not in os.environ:
            return python
        wrapper_variables = 'GENOFIT_SLURM_CONF="$SLURM_CONF" GENOFIT_SRUN="$(command -v srun)"'
        wrapper_folder = shlex.quote(str(self._srun_wrapper.parent))
        return f'{wrapper_variables} PATH={wrapper_folder}:"$PATH" {python}'

    def get_job_exec_suffix(self, job: Any) -> str:
        """Return the shell command by which a job that has succeeded leaves its receipt."""
        return f": > {shlex.quote(str(self._receipt(job)))}"

    def run_jobs(self, jobs: list[Any]) -> None:
        """Hand these jobs to the polling thread, and wake it to submit them."""
        for job in jobs:
            self.run_job(job)
        self._wake_up.set()

    def run_job(self, job: Any) -> None:
        """Hand a job to the polling thread to submit. One with bad resources fails for good."""
        try:
            check_resources(job.resources.get, origin=f"rule {job.name}")
            command = self._sbatch_command(job)
        except (UserError, WorkflowError) as error:
            fault = error if isinstance(error, UserError) else UserError(f"{job.name}: {error}")
            self._report_ending(SubmittedJobInfo(job), Ending(fault, final=True))
            return
        submission = Submission(rule=job.name, command=command, receipt=self._receipt(job))
        self.report_job_submission(SubmittedJobInfo(job, aux={"submission": submission}))

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """Give the follower a turn, report the jobs that have ended, and yield those that go on."""
        with self._follower_lock:
            if self._follower.stopped:
                return
            self._follower.advance([job_info.aux["submission"] for job_info in active_jobs])
        for job_info in active_jobs:
            submission = job_info.aux["submission"]
            if submission.id and submission.id != job_info.external_jobid:
                job_info.external_jobid = submission.id
                self.logger.info(
                    f"Job {job_info.job.jobid} has been submitted with SLURM jobid {submission.id} "
                    f"(log: {self._log_file(job_info)})."
                )
            if submission.ending:
                self._report_ending(job_info, submission.ending)
            else:
                yield job_info

    async def sleep(self) -> None:
        """Pause the polling thread between two turns, or until it is woken."""
        self._wake_up.wait(TURN_SECONDS)
        self._wake_up.clear()

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """Do nothing, and leave the cancelling to `shutdown`.

        `active_jobs` lacks the jobs that the polling thread is submitting or checking just now.
        """

    def shutdown(self) -> None:
        """Stop submitting, cancel all of the run's jobs that are left, and end the polling."""
        self._follower.stopped = True
        with self._follower_lock:
            self.record.cancel_jobs(self._follower.submitted_ids)
        self._wake_up.set()
        super().shutdown()

    def _sbatch_command(self, job: Any) -> str:
        """Write a job's batch script, and return the shell command that submits it."""
        self._log_folder(job).mkdir(parents=True, exist_ok=True)
        parameters = self._submit_parameters(job)
        words = [
            get_submit_command(job, parameters, self.executor_settings, self._failed_nodes),
            set_gres_string(job),
        ]
        resources = job.resources
        if resources.get(SIZED_BY) and resources.get("mem_mb_per_cpu"):
            # The plugin would send only the user's amount, which may be too little for our job.
            cpus = max(1, resources.get("cpus_per_task") or job.threads)
            needed_mb = resources.get("mem_mb", 0)
            words.append(memory_per_cpu_option(resources.mem_mb_per_cpu, needed_mb, cpus))
        script = self._temporary_file(job, suffix="sh")
        script.write_text(f"#!/usr/bin/env bash\n{self.format_job_exec(job)}\n")
        words.append(shlex.quote(str(script)))
        return " ".join(words)

    def _submit_parameters(self, job: Any) -> dict[str, str]:
        """Return what the plugin's `get_submit_command` needs to know, beside a job's resources."""
        comment = f"rule_{job.name}"
        wildcards = get_job_wildcards(job)
        if wildcards:
            comment += f"_wildcards_{wildcards}"
        escaped_log_folder = str(self._log_folder(job)).replace("%", "%%")
        # Left unnamed, the account and partition are Slurm's defaults. The plugin would ask for
        # them with commands that have no time limit.
        accounts = str(job.resources.get("slurm_account") or "").replace(",", " ").split()
        has_partition = job.resources.get("slurm_partition") or self._partitions
        return {
            "run_uuid": self.run_uuid,
            "slurm_logfile": f"{escaped_log_folder}/%j.log",
            "comment_str": comment,
            "account": f"-A {shlex.quote(accounts[0])}" if accounts else "",
            "partition": self.get_partition_arg(job) if has_partition else "",
            "workdir": self.workflow.workdir_init,
        }

    def _report_ending(self, job_info: SubmittedJobInfo, ending: Ending) -> None:
        """Tell Snakemake that a job has succeeded or failed. A final failure gets no retry."""
        if ending.fault is None:
            if not self.executor_settings.keep_successful_logs:
                with suppress(OSError):
                    self._log_file(job_info).unlink()
            self.report_job_success(job_info)
            return

        job: Any = job_info.job
        if ending.final:
            # Snakemake has no failure that is not retried, so this uses up the job's retries.
            job.attempt = job.restart_times + 1
        is_last_attempt = job.attempt > job.restart_times
        has_run = bool(job_info.external_jobid) and not ending.final
        if is_last_attempt and not has_run:
            self.faults.append(ending.fault)
        log_files = [str(self._log_file(job_info))] if has_run else []
        self.report_job_error(job_info, msg=f"{ending.fault} ", aux_logs=log_files)

    def _receipt(self, job: Any) -> Path:
        """Return the path of the file by which this attempt at a job shows that it succeeded."""
        return self._temporary_file(job, suffix="done")

    def _temporary_file(self, job: Any, suffix: str) -> Path:
        """Return a path in the run's temporary folder that belongs to this attempt at a job."""
        return Path(self.tmpdir, f"{job.jobid}.{job.attempt}.{suffix}")

    def _log_folder(self, job: Any) -> Path:
        """Return the folder for Slurm's logs of a job, where the plugin would have put them."""
        kind = "group" if job.is_group() else "rule"
        return Path(self.slurm_logdir, f"{kind}_{job.name}", get_job_wildcards(job))

    def _log_file(self, job_info: SubmittedJobInfo) -> Path:
        """Return the path of Slurm's log of a submitted job."""
        return self._log_folder(job_info.job) / f"{job_info.external_jobid}.log"
