"""A Slurm cluster for notebooks, behind the workflow's own site checks."""

import math
import uuid
import warnings
from pathlib import Path
from typing import Any

import yaml
from dask.utils import parse_bytes

from genofit.cluster.jobqueue import WatchedCluster, start_cluster
from genofit.cluster.site import check_site, sbatch_options, try_request
from genofit.cluster.workers import WorkerSize, check_interface, size_worker
from genofit.config.schema import read_section
from genofit.errors import ConfigError
from genofit.home import SCHEMA

_ARGUMENTS = {"worker_cores": "cores", "worker_memory_mb": "memory"}
_MINUTES, _LEAST_MB = 60, 100
_OPEN = "Anyone who can reach this cluster's ports can run code as you. Pass security=True."


def slurm_cluster(cores: int, memory: str | int, security: bool, **settings: Any) -> WatchedCluster:
    """`memory` is text such as "8GB", or a number of MB. Nothing is queued until all is checked."""
    settings["worker_cores"] = settings.get("worker_cores") or cores
    settings["worker_memory_mb"] = _megabytes(settings.get("worker_memory_mb") or memory)
    if not isinstance(security, bool):
        raise ConfigError("security", f"takes True or False, not {security!r}.")
    try:
        config = read_arguments(settings)
        check_interface(config["interface"])
        site = check_site(config)
        wanted = WorkerSize(config["worker_cores"], config["worker_memory_mb"], _MINUTES)
        size = size_worker(config, config, site, wanted)
    except ConfigError as error:
        key = error.key.removeprefix("dask.")
        problem = error.problem.partition(" Write:\n  dask:")[0]
        raise ConfigError(_ARGUMENTS.get(key, key), problem) from None
    trial = try_request(sbatch_options(site, size.cores, size.memory_mb, size.minutes))
    if not trial.ok:
        raise ConfigError(
            "cores and memory",
            f"Slurm refuses a worker of {size.cores} CPUs and {size.memory_mb:,} MB "
            f"({trial.complaint}). Ask for less, or name another partition.",
        )
    if not security:
        warnings.warn(_OPEN, stacklevel=3)
    name = f"genofit-dask-{uuid.uuid4().hex[:8]}"
    return start_cluster(config, config, site, size, name, Path("dask-logs"), secure=security)


def read_arguments(settings: dict[str, Any]) -> dict[str, Any]:
    """The config's `cluster` and `dask` sections as one, with their defaults."""
    sections = yaml.safe_load(SCHEMA.read_bytes())["properties"]
    keys = sections["cluster"]["properties"] | sections["dask"]["properties"]
    return read_section(settings, {"properties": keys}, "")


def _megabytes(memory: str | int) -> int:
    try:
        megabytes = parse_bytes(memory) / 2**20 if isinstance(memory, str) else memory
    except ValueError:
        megabytes = 0
    if megabytes < _LEAST_MB:
        raise ConfigError(
            "memory", f'takes a size such as "8GB", or at least {_LEAST_MB} (MB), not {memory!r}.'
        )
    return math.ceil(megabytes)
