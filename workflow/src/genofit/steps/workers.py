"""The dask workers that a run's fitting jobs may start."""

import os

from genofit.cluster.recovery import RUN_VARIABLE
from genofit.cluster.resources import Jobs
from genofit.cluster.workers import WorkerSize


def worker_name() -> str:
    """It holds the run's ID, by which the run, or the next after a kill, cancels what is left."""
    return f"genofit-dask-{os.environ.get(RUN_VARIABLE, '')}"


def worker_size(owner: Jobs) -> WorkerSize:
    return WorkerSize(1, owner.memory_mb // owner.threads + 200, owner.minutes)
