"""dask-jobqueue's Slurm cluster, made to notice the workers that never arrive.

In dask's terms, a cluster's `plan` is the names of the workers that it wants, and `observed` those
that are connected to its scheduler.
"""

import asyncio
import logging
import shlex
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dask as dask_library
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed.core import Status
from distributed.deploy.adaptive import Adaptive
from tornado.ioloop import PeriodicCallback

from genofit.cluster.clients import NO_DASHBOARD, distributed_settings
from genofit.cluster.commands import Answer, ask
from genofit.cluster.keys import write_temporary_keys
from genofit.cluster.site import Site, sbatch_options
from genofit.cluster.squeue import ListedJob, NoAnswer, list_jobs, read_job_id
from genofit.cluster.workers import (
    Section,
    WorkerSize,
    cancel_workers,
    most_workers,
    worker_prologue,
)
from genofit.notices import warn

log = logging.getLogger(__name__)

WORKER_OPTIONS = [
    "--no-dashboard",
    f"--dashboard-address={NO_DASHBOARD}",
    "--preload=genofit.cluster.preload",
]
MOST_COMMANDS_AT_ONCE = 4  # dask-jobqueue would start an sbatch for every worker together
WATCH_SECONDS = 10  # between two calls of squeue, which is asked only while a worker is awaited
# The wait before a worker that never joined is replaced. It doubles with each such failure, so
# that a fault which every worker meets does not flood the queue.
FIRST_RETRY_SECONDS = 15
LONGEST_RETRY_SECONDS = 900
IDLE_SECONDS = 60  # a released worker must queue again, so a short lull does not release it

_command_pool = ThreadPoolExecutor(MOST_COMMANDS_AT_ONCE)


async def _ask_in_background(program: str, *arguments: str) -> Answer:
    """Run a Slurm command in a thread, so that dask's event loop goes on meanwhile."""
    return await asyncio.wrap_future(_command_pool.submit(ask, program, *arguments))


class WorkerJob(SLURMJob):
    """One worker's Slurm job, run by our commands: dask-jobqueue's own have no time limit."""

    refusal: str | None = None  # what sbatch said, if it would not take the job
    running_since: float | None = None
    has_joined = False  # whether it has ever connected to the scheduler
    replace_at: float | None = None  # set once it has failed

    async def start(self) -> None:
        """Submit the job, and keep either its ID or sbatch's refusal."""
        # On the command line too, because a user's SBATCH_ variables outrank the header.
        options = shlex.split("\n".join(self.job_extra_directives), comments=True)
        with self.job_file() as script:
            answer = await _ask_in_background("sbatch", "--parsable", *options, script)
        self.status = Status.running
        self.job_id = read_job_id(answer.stdout) if answer.ok else None
        if not self.job_id:  # an exception here would stop all scaling for good
            self.refusal = answer.complaint or "sbatch gave no job ID"

    async def close(self) -> None:
        """Cancel the job, if it was ever submitted."""
        if not self.job_id:
            return
        if threading.main_thread().is_alive():
            await _ask_in_background("scancel", self.job_id)
        else:  # Python is exiting, and pools take no more work
            ask("scancel", self.job_id)


class SlurmWorkerScaling(Adaptive):
    """Adaptive scaling that counts and releases Slurm's workers, never the owning job's own."""

    cluster: "WatchedCluster"

    def _connected_workers(self) -> list[Any]:
        return list(self.cluster.scheduler.workers.values())

    async def target(self) -> int:
        """Return how many Slurm workers the work needs, beside workers that came another way."""
        n_unplanned = sum(worker.name not in self.plan for worker in self._connected_workers())
        return int(await super().target()) - n_unplanned

    async def workers_to_close(self, target: int) -> list[str]:
        """Return the names of idle Slurm workers, as many as are connected beyond the target."""
        idle_names = [
            worker.name
            for worker in self._connected_workers()
            if worker.name in self.plan and not worker.processing
        ]
        n_surplus = max(0, len(self.plan & self.observed) - target)
        return idle_names[:n_surplus]

    async def scale_up(self, n: Any) -> None:
        """Ask for `n` workers in all, bypassing our own `scale`, which would end the adapting."""
        SLURMCluster.scale(self.cluster, n)


class WatchedCluster(SLURMCluster):
    """A cluster that replaces a worker that Slurm refused, that died, or that never connected."""

    job_cls: Any = WorkerJob

    def __init__(
        self, *, worker_timeout: int, log_folder: Path, key_files: ExitStack, **settings: Any
    ) -> None:
        """Start the scheduler. `key_files` is closed with the cluster, which removes its keys."""
        self._worker_timeout = worker_timeout
        self._log_folder = log_folder
        self._key_files = key_files
        self._failures_in_a_row = 0
        super().__init__(death_timeout=worker_timeout, **settings)

    def adapt(self, *args: Any, **settings: Any) -> Adaptive:
        """Let the number of workers follow the work, by default through `SlurmWorkerScaling`."""
        settings.setdefault("Adaptive", SlurmWorkerScaling)
        return super().adapt(*args, **settings)

    def scale(self, *args: Any, **settings: Any) -> Any:
        """Stop adapting, and keep a fixed number of workers from now on."""
        if self._adaptive and self.loop:
            self.loop.add_callback(self._adaptive.stop)
        return super().scale(*args, **settings)

    def close(self, *args: Any, **settings: Any) -> Any:
        """Close the cluster, and then remove the files that hold its keys."""
        with self._key_files:
            return super().close(*args, **settings)

    def release(self) -> None:
        """Cancel every worker at once, and ask for no more."""
        self.sync(self._stop_asking_for_workers)
        cancel_workers(self.job_name)

    async def _stop_asking_for_workers(self) -> None:
        self.periodic_callbacks["watch"].stop()
        self._adaptive.stop()

    async def _start(self) -> None:
        """Start the cluster as dask does, with a periodic check for workers that have failed."""
        seconds = min(WATCH_SECONDS, self._worker_timeout)
        watch = PeriodicCallback(self._replace_failed_workers, callback_time=seconds * 1000)
        self.periodic_callbacks["watch"] = watch
        await super()._start()

    def _update_worker_status(self, op: str, msg: Any) -> None:
        """Note the workers that have newly joined. dask calls this when any comes or goes."""
        super()._update_worker_status(op, msg)
        for name in self.observed & self.workers.keys():
            job = self.workers[name]
            if not job.has_joined:
                job.has_joined = True
                self._failures_in_a_row = 0
                log.info("dask worker %s has joined.", job.job_id)

    async def _replace_failed_workers(self) -> None:
        """Look up the unconnected workers in the queue, and in due time replace the failed ones."""
        awaited = {name: job for name, job in self.workers.items() if name not in self.observed}
        if not awaited:
            return
        try:
            queue = await asyncio.to_thread(list_jobs)
        except NoAnswer:
            return
        if self.status != Status.running:
            return
        for name, job in awaited.items():
            # While squeue ran, the worker may have connected, or been released.
            if name in self.observed or name not in self.worker_spec:
                continue
            if job.replace_at is None:
                await self._cancel_if_failed(job, queue.get(job.job_id))
            if job.replace_at is not None and time.monotonic() >= job.replace_at:
                self.workers.pop(name, None)
        await self._correct_state()  # which submits a job for each wanted worker that has none

    async def _cancel_if_failed(self, job: WorkerJob, listed: ListedJob | None) -> None:
        """If an unconnected worker has failed, warn, cancel it, and set when to replace it."""
        failure = self._describe_failure(job, listed)
        if failure is None:
            return
        warn("dask_worker_failed", f"A dask worker {failure}")
        delay_seconds = 0
        if not job.has_joined:
            doubled_seconds = FIRST_RETRY_SECONDS * 2**self._failures_in_a_row
            delay_seconds = min(LONGEST_RETRY_SECONDS, doubled_seconds)
            self._failures_in_a_row += 1
        job.replace_at = time.monotonic() + delay_seconds
        await job.close()

    def _describe_failure(self, job: WorkerJob, listed: ListedJob | None) -> str | None:
        """Return how an unconnected worker has failed, or None if it may yet connect.

        This also keeps the job's `running_since`, by which it is timed.
        """
        if job.refusal is not None:
            return f"was refused by Slurm ({job.refusal})."
        log_file = self._log_folder / f"{job.job_id}.log"
        if job.has_joined:
            return f"was lost, and its tasks run again. Its log is {log_file}."
        if listed is None or listed.has_ended:
            return f"ended before it connected. Its log is {log_file}."
        if listed.is_held or not listed.has_known_state:
            return f"was left by Slurm in the state {listed.state} ({listed.reason})."
        if listed.state != "RUNNING":  # time in the queue does not count
            job.running_since = None
            return None
        if job.running_since is None:
            job.running_since = time.monotonic()
        if time.monotonic() - job.running_since < self._worker_timeout:
            return None
        return (
            f"did not connect within {self._worker_timeout} s of starting. Raise "
            f"dask.worker_timeout, or set dask.interface. Its log is {log_file}."
        )


def start_cluster(
    dask: Section,
    cluster: Section,
    site: Site,
    size: WorkerSize,
    *,
    job_name: str,
    log_folder: Path,
    extra: Sequence[str] = (),
    secure: bool = True,
) -> WatchedCluster:
    """Start a scheduler in this process, with from one Slurm worker to as many as the work needs.

    `dask` and `cluster` are those sections of the config, and `extra` holds further sbatch options.
    With `secure`, only a holder of the cluster's temporary keys can connect.
    """
    log_folder = log_folder.absolute()
    log_folder.mkdir(parents=True, exist_ok=True)
    key_files = ExitStack()
    dask_settings = distributed_settings(dask)
    if secure:
        dask_settings |= write_temporary_keys(log_folder, key_files)

    escaped_log_folder = str(log_folder).replace("%", "%%")
    options = [
        *sbatch_options(site, size.cores, size.memory_mb, size.minutes),
        f"--job-name={job_name}",
        "--no-requeue",  # a worker that Slurm started again would bear the name of its replacement
        *extra,
        f"--output={escaped_log_folder}/%j.log",
    ]
    users_directives = dask_library.config.get("jobqueue.slurm.job-extra-directives") or []
    with dask_library.config.set(dask_settings):
        dask_cluster = WatchedCluster(
            name=job_name,
            job_name=job_name,
            job_directives_skip=["#SBATCH"],
            job_extra_directives=[*users_directives, *map(shlex.quote, options)],
            cores=size.cores,
            memory=f"{size.memory_mb}MiB",
            processes=1,
            nanny=False,  # Slurm's queue replaces a dead worker, and a nanny costs 100 MB
            python=f"exec {shlex.quote(sys.executable)}",
            job_script_prologue=worker_prologue(cluster, dask_settings),
            worker_extra_args=WORKER_OPTIONS,
            interface=dask["interface"],
            protocol="tls://" if secure else None,
            scheduler_options={"dashboard": False, "dashboard_address": NO_DASHBOARD},
            worker_timeout=dask["worker_timeout"],
            log_folder=log_folder,
            key_files=key_files,
        )
    maximum = most_workers(dask, site)
    # dask releases a worker that was surplus at `wait_count` checks in a row, here one a second.
    dask_cluster.adapt(
        minimum=min(1, maximum), maximum=maximum, interval="1s", wait_count=IDLE_SECONDS
    )
    return dask_cluster
