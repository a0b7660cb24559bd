"""A Slurm cluster for notebooks, behind the workflow's own site checks."""

import difflib
import math
import uuid
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from genofit.cluster.jobqueue import WatchedCluster, start_cluster
from genofit.cluster.site import check_site, sbatch_options, try_request
from genofit.cluster.workers import WorkerSize, check_interface, size_worker
from genofit.errors import ConfigError

# As in the config's schema, which an installed package does not carry.
DEFAULTS: dict[str, Any] = {
    "partition": None,
    "account": None,
    "qos": None,
    "request_memory": "auto",
    "whole_node": "auto",
    "max_memory_mb": None,
    "prologue": [],
    "scratch": None,
    "scheduler": "slurm",
    "max_workers": 8,
    "worker_cores": None,
    "worker_memory_mb": None,
    "worker_minutes": None,
    "worker_timeout": 600,
    "interface": None,
}
_COUNTS = ("max_memory_mb", "max_workers", "worker_minutes", "worker_timeout")
_ARGUMENTS = {"worker_cores": "cores", "worker_memory_mb": "memory"}
_MINUTES = 60
_LEAST_MB = 100
_LOGS = Path("dask-logs")


def slurm_cluster(cores: int, memory: str | int, **settings: Any) -> WatchedCluster:
    """`memory` is text such as "8GB", or a number of MB. Nothing is queued until all is checked."""
    config = _read(settings)
    config["worker_cores"] = config["worker_cores"] or cores
    config["worker_memory_mb"] = _megabytes(config["worker_memory_mb"] or memory)
    _check_count("cores", config["worker_cores"])
    check_interface(config["interface"])
    site = check_site(config)
    try:
        wanted = WorkerSize(config["worker_cores"], config["worker_memory_mb"], _MINUTES)
        size = size_worker(config, config, site, wanted)
    except ConfigError as error:
        key = error.key.removeprefix("dask.")
        problem = error.problem.partition(" Write:")[0]
        raise ConfigError(_ARGUMENTS.get(key, key), f"{problem} Ask for less.") from None
    trial = try_request(sbatch_options(site, size.cores, size.memory_mb, size.minutes))
    if not trial.ok:
        raise ConfigError(
            "cores and memory",
            f"Slurm refuses a worker of {size.cores} CPUs and {size.memory_mb:,} MB "
            f"({trial.complaint}). Ask for less, or name another partition.",
        )
    name = f"genofit-dask-{uuid.uuid4().hex[:8]}"
    return start_cluster(config, config, site, size, name=name, directory=_LOGS)


def _read(settings: dict[str, Any]) -> dict[str, Any]:
    for key in settings:
        if key not in DEFAULTS:
            close = difflib.get_close_matches(key, DEFAULTS, 1)
            guess = f'Did you mean "{close[0]}"? ' if close else ""
            raise ConfigError(key, f"unknown setting. {guess}They are {', '.join(DEFAULTS)}.")
    config = DEFAULTS | {key: value for key, value in settings.items() if value is not None}
    for key in _COUNTS:
        if config[key] is not None:
            _check_count(key, config[key])
    for key in ("request_memory", "whole_node"):
        if config[key] not in ("auto", True, False):
            raise ConfigError(key, f'takes "auto", True or False, not {config[key]!r}.')
    if isinstance(config["prologue"], str):
        config["prologue"] = [config["prologue"]]
    if config["scratch"]:
        config["scratch"] = str(Path(config["scratch"]).expanduser())
    return config


def _check_count(key: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise ConfigError(key, f"takes a whole number of at least 1, not {value!r}.")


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
