"""Chooses where dask computes. Every job imports this, so dask is imported only when used."""

import logging
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from genofit.cluster.site import Site, check_site
from genofit.cluster.threads import thread_environment
from genofit.cluster.workers import (
    Section,
    WorkerSize,
    cancel_workers,
    check_interface,
    size_worker,
)
from genofit.errors import ConfigError

logger = logging.getLogger(__name__)

_MOST_LOCAL_PROCESSES = 8  # each costs an interpreter's memory and about ten threads
_ADDRESS_SECONDS = 30
_OWN_CONNECTIONS = 64  # to other workers; dask's 512 would take half of `ulimit -n 1024`


@contextmanager
def dask_scheduler(
    dask: Section,
    cluster: Section,
    site: Site | None,
    *,
    threads: int,
    memory_mb: int,
    worker: WorkerSize,
    name: str,
    directory: Path,
    extra: Sequence[str] = (),
) -> Iterator[None]:
    """Within it, dask computes where the config's `dask` section says.

    `threads` and `memory_mb` are this job's own. `worker` is the estimated size of one worker,
    `name` its Slurm job name, `directory` the place for its log, `extra` more sbatch options.
    """
    import dask as dask_library

    with ExitStack() as stack:
        if dask["scheduler"] == "threads":
            pool = stack.enter_context(_task_threads(threads))
            stack.enter_context(dask_library.config.set(scheduler="threads", pool=pool))
            yield
            return

        from genofit.cluster.clients import distributed_settings

        logging.getLogger("distributed").setLevel(logging.WARNING)
        stack.enter_context(_unwinding_on_sigterm())
        stack.enter_context(dask_library.config.set(distributed_settings(dask)))
        if dask["scheduler"] == "local":
            stack.enter_context(_local(threads, memory_mb, worker))
        elif dask["scheduler"] == "slurm":
            from genofit.cluster.jobqueue import start_cluster

            check_interface(dask["interface"])
            site = site or check_site(cluster, extra)
            size = size_worker(dask, cluster, site, worker)
            cancel_workers(name)  # those of an earlier attempt that was killed
            stack.callback(cancel_workers, name)
            workers = start_cluster(dask, cluster, site, size, name, Path(directory), extra)
            stack.enter_context(_owning(workers, threads, memory_mb, dask["interface"]))
        else:
            stack.enter_context(_connect(dask))
        yield


@contextmanager
def _task_threads(threads: int) -> Iterator[ThreadPoolExecutor]:
    """One task per CPU, so each gets one BLAS or OpenMP thread rather than a pool of its own."""
    from threadpoolctl import threadpool_limits

    # OpenMP's limit belongs to the calling thread, so each thread sets it.
    pool = ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1,))
    with threadpool_limits(None):  # restores BLAS afterwards
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Slurm ends a job with SIGTERM, on which Python would stop without cleaning up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def leave(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # a second one must not interrupt the cleaning
        raise SystemExit(128 + number)

    before = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        if signal.signal(signal.SIGTERM, before) == signal.SIG_IGN != before:
            signal.raise_signal(signal.SIGTERM)  # a plain exit would wait for the running tasks


@contextmanager
def _local(threads: int, memory_mb: int, worker: WorkerSize) -> Iterator[None]:
    from distributed import LocalCluster

    from genofit.cluster.clients import NO_DASHBOARD, RecoveringClient

    most = max(1, min(threads, _MOST_LOCAL_PROCESSES, memory_mb // worker.memory_mb))
    processes = max(range(1, most + 1), key=lambda count: (count * (threads // count), count))
    with (
        LocalCluster(
            n_workers=processes,
            threads_per_worker=threads // processes,
            memory_limit=f"{memory_mb // processes}MiB",
            host="127.0.0.1",
            security=True,  # keys that are made here, and reach the workers through a pipe
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": NO_DASHBOARD},
            env=thread_environment(1),
        ) as workers,
        RecoveringClient(workers),
    ):
        yield


@contextmanager
def _owning(workers: Any, threads: int, memory_mb: int, interface: str | None) -> Iterator[None]:
    """This job works too, so the run ends even if Slurm never grants a worker."""
    from distributed import Worker

    from genofit.cluster.clients import NO_DASHBOARD, RecoveringClient

    async def start_own_worker() -> Worker:
        return await Worker(
            workers.scheduler_address,
            name="owner",
            security=workers.security,
            nthreads=threads,
            executor=pool,
            connection_limit=_OWN_CONNECTIONS,
            memory_limit=f"{memory_mb}MiB",
            interface=interface,
            dashboard_address=NO_DASHBOARD,
        )

    with workers, _task_threads(threads) as pool, ExitStack() as stack:
        own = workers.sync(start_own_worker)
        stack.callback(workers.sync, own.close, executor_wait=False)
        stack.enter_context(RecoveringClient(workers))
        # First on the way out: Slurm follows SIGTERM with SIGKILL within seconds.
        stack.callback(workers.release)
        yield


def _connect(dask: Section) -> Any:
    from genofit.cluster.clients import RecoveringClient

    address, seconds = dask["scheduler"], min(dask["worker_timeout"], _ADDRESS_SECONDS)
    try:
        client = RecoveringClient(address, timeout=seconds)
    except (OSError, ValueError) as error:
        raise ConfigError(
            "dask.scheduler",
            f"no dask scheduler answers at {address} ({error}).\n"
            "Start one with `dask scheduler`, correct the address, or write: threads",
        ) from error
    if not client.nthreads():
        logger.warning("The dask scheduler at %s has no workers yet: waiting for one.", address)
    return client
