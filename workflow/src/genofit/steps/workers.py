"""The dask workers that a run's fitting jobs may start."""

from genofit.cluster.resources import Jobs
from genofit.cluster.workers import WorkerSize
from genofit.files import digest
from genofit.steps.plan import Plan


def worker_name(plan: Plan) -> str:
    """The same in every run on one output folder, so that a new run can cancel what is left."""
    return f"genofit-dask-{digest(str(plan.path().resolve()))[:8]}"


def worker_size(owner: Jobs) -> WorkerSize:
    return WorkerSize(1, owner.memory_mb // owner.threads + 200, owner.minutes)
