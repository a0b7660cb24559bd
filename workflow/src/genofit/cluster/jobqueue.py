"""dask-jobqueue's Slurm cluster, made to notice the workers that never arrive."""

import asyncio
import logging
import shlex
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import dask as dask_library
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import Security
from distributed.core import Status
from distributed.deploy.adaptive import Adaptive
from tornado.ioloop import PeriodicCallback

from genofit.cluster.clients import NO_DASHBOARD, distributed_settings
from genofit.cluster.commands import ask
from genofit.cluster.site import Site, sbatch_options
from genofit.cluster.squeue import Listed, NoAnswer, list_jobs
from genofit.cluster.workers import (
    Section,
    WorkerSize,
    cancel_workers,
    most_workers,
    worker_prologue,
)

logger = logging.getLogger(__name__)

_WORKER_OPTIONS = [
    "--no-dashboard",
    f"--dashboard-address={NO_DASHBOARD}",
    "--preload=genofit.cluster.preload",
]
_COMMANDS = ThreadPoolExecutor(4)  # dask-jobqueue would start an sbatch for every worker together
_WATCH_SECONDS = 10  # squeue is asked only while a worker is awaited
_FIRST_RETRY_SECONDS = 15
_LONGEST_RETRY_SECONDS = 900
_IDLE_SECONDS = 60  # a released worker must queue again, so a short lull does not release it


class WorkerJob(SLURMJob):
    """Calls Slurm as we do: dask-jobqueue's own calls have no time limit."""

    refusal: str | None = None
    running_since: float | None = None
    joined = False
    replace_at: float | None = None

    async def start(self) -> None:
        # On the command line too, because a user's SBATCH_ variables outrank the header.
        options = shlex.split("\n".join(self.job_extra_directives), comments=True)
        with self.job_file() as script:
            submitted = _COMMANDS.submit(ask, "sbatch", "--parsable", *options, script)
            answer = await asyncio.wrap_future(submitted)
        self.status = Status.running
        if answer.ok:
            self.job_id = self._job_id_from_submit_output(answer.out)
        else:  # raised, it would stop all scaling for good
            self.refusal = answer.complaint

    async def close(self) -> None:
        if self.job_id and threading.main_thread().is_alive():
            await asyncio.wrap_future(_COMMANDS.submit(ask, "scancel", self.job_id))
        elif self.job_id:  # Python is exiting, and pools take no more work
            ask("scancel", self.job_id)


class WorkerCount(Adaptive):
    """Counts and releases Slurm's workers only, never the one inside the owning job."""

    cluster: "WatchedCluster"

    def _connected(self) -> list[Any]:
        return list(self.cluster.scheduler.workers.values())

    async def target(self) -> int:
        others = sum(worker.name not in self.plan for worker in self._connected())
        return int(await super().target()) - others

    async def workers_to_close(self, target: int) -> list[str]:
        idle = [w.name for w in self._connected() if w.name in self.plan and not w.processing]
        return idle[: max(0, len(self.plan & self.observed) - target)]

    async def scale_up(self, n: Any) -> None:
        SLURMCluster.scale(self.cluster, n)


class WatchedCluster(SLURMCluster):
    """Replaces a worker that Slurm refused, that died, or that started and never connected."""

    job_cls: Any = WorkerJob

    def __init__(
        self, *, worker_timeout: int, logs: Path, keys: ExitStack, **settings: Any
    ) -> None:
        self._worker_timeout = worker_timeout
        self._logs = logs
        self._failures = 0
        self._keys = keys
        super().__init__(death_timeout=worker_timeout, **settings)

    def adapt(self, *args: Any, **settings: Any) -> Adaptive:
        settings.setdefault("Adaptive", WorkerCount)
        return super().adapt(*args, **settings)

    def scale(self, *args: Any, **settings: Any) -> Any:
        """A fixed number of workers, from now on."""
        if self._adaptive and self.loop:
            self.loop.add_callback(self._adaptive.stop)
        return super().scale(*args, **settings)

    def close(self, *args: Any, **settings: Any) -> Any:
        with self._keys:
            return super().close(*args, **settings)

    def release(self) -> None:
        """Cancel every worker at once, and ask for no more."""
        self.sync(self._stop_asking)
        cancel_workers(self.job_name)

    async def _stop_asking(self) -> None:
        self.periodic_callbacks["watch"].stop()
        self._adaptive.stop()

    async def _start(self) -> None:
        seconds = min(_WATCH_SECONDS, self._worker_timeout)
        self.periodic_callbacks["watch"] = PeriodicCallback(self._watch, seconds * 1000)
        await super()._start()

    def _update_worker_status(self, op: str, msg: Any) -> None:
        super()._update_worker_status(op, msg)
        for name in self.observed & self.workers.keys():
            if not self.workers[name].joined:
                self.workers[name].joined = True
                self._failures = 0
                logger.info("dask worker %s has joined.", self.workers[name].job_id)

    async def _watch(self) -> None:
        awaited = {name: job for name, job in self.workers.items() if name not in self.observed}
        listed = None
        with suppress(NoAnswer):
            listed = await asyncio.to_thread(list_jobs) if awaited else None
        if listed is None or self.status != Status.running:
            return
        for name, job in awaited.items():
            if name in self.observed or name not in self.worker_spec:
                continue
            if job.replace_at is None and (fault := self._fault(job, listed.get(job.job_id))):
                logger.warning("A dask worker %s", fault)
                job.replace_at = time.monotonic() + (0 if job.joined else self._next_delay())
                await job.close()
            if job.replace_at is not None and time.monotonic() >= job.replace_at:
                self.workers.pop(name, None)
        await self._correct_state()

    def _fault(self, job: WorkerJob, seen: Listed | None) -> str | None:
        if job.refusal is not None:
            return f"was refused by Slurm ({job.refusal})."
        log = self._logs / f"{job.job_id}.log"
        if job.joined:
            return f"was lost, and its tasks run again. Its log is {log}."
        if seen is None or seen.ended:
            return f"ended before it connected. Its log is {log}."
        if seen.state != "RUNNING":  # time in the queue does not count
            job.running_since = None
            return None
        job.running_since = job.running_since or time.monotonic()
        if time.monotonic() - job.running_since < self._worker_timeout:
            return None
        return (
            f"did not connect within {self._worker_timeout} s of starting. Raise "
            f"dask.worker_timeout, or set dask.interface. Its log is {log}."
        )

    def _next_delay(self) -> int:
        """Grows, so that a fault which every worker meets does not flood the queue."""
        self._failures += 1
        return int(min(_LONGEST_RETRY_SECONDS, _FIRST_RETRY_SECONDS * 2 ** (self._failures - 1)))


def start_cluster(
    dask: Section,
    cluster: Section,
    site: Site,
    size: WorkerSize,
    name: str,
    directory: Path,
    extra: Sequence[str] = (),
    secure: bool = True,
) -> WatchedCluster:
    """A scheduler in this process, with from one worker to as many as the work needs."""
    logs, keys = directory.absolute(), ExitStack()
    logs.mkdir(parents=True, exist_ok=True)
    settings = distributed_settings(dask) | (_temporary_keys(logs, keys) if secure else {})
    options = sbatch_options(site, size.cores, size.memory_mb, size.minutes)
    # A worker that Slurm started again would bear the name of its replacement.
    options += [f"--job-name={name}", "--no-requeue", *extra]
    options.append(f"--output={str(logs).replace('%', '%%')}/%j.log")
    own = dask_library.config.get("jobqueue.slurm.job-extra-directives") or []
    with dask_library.config.set(settings):
        workers = WatchedCluster(
            name=name,
            job_name=name,
            job_directives_skip=["#SBATCH"],
            job_extra_directives=[*own, *map(shlex.quote, options)],
            cores=size.cores,
            memory=f"{size.memory_mb}MiB",
            processes=1,
            nanny=False,  # Slurm's queue replaces a dead worker, and a nanny costs 100 MB
            python=f"exec {shlex.quote(sys.executable)}",
            job_script_prologue=worker_prologue(cluster, settings),
            worker_extra_args=_WORKER_OPTIONS,
            interface=dask["interface"],
            protocol="tls://" if secure else None,
            scheduler_options={"dashboard": False, "dashboard_address": NO_DASHBOARD},
            worker_timeout=dask["worker_timeout"],
            logs=logs,
            keys=keys,
        )
    most = most_workers(dask, site)
    workers.adapt(minimum=min(1, most), maximum=most, interval="1s", wait_count=_IDLE_SECONDS)
    return workers


def _temporary_keys(folder: Path, lifetime: ExitStack) -> dict[str, Any]:
    """dask's settings for them. dask-jobqueue's `security=True` breaks on a space in a path."""
    made = Security.temporary()
    # Only its owner can read such a file.
    file = lifetime.enter_context(NamedTemporaryFile("w", dir=folder, prefix=".keys-"))  # noqa: SIM115
    print(made.tls_worker_key, made.tls_worker_cert, sep="", file=file, flush=True)
    roles = ("client", "scheduler", "worker")
    uses = ["ca-file", *(f"{role}.{part}" for role in roles for part in ("cert", "key"))]
    paths = {f"distributed.comm.tls.{use}": file.name for use in uses}
    return paths | {"distributed.comm.require-encryption": True}
