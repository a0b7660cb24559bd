"""What a dask worker asks of Slurm, and what it runs before it starts."""

import logging
import os
import re
import shlex
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from genofit.cluster.commands import ask, tightest
from genofit.cluster.site import Site
from genofit.cluster.squeue import ENDED
from genofit.cluster.threads import thread_environment
from genofit.errors import ConfigError

logger = logging.getLogger(__name__)

Section = Mapping[str, Any]


@dataclass(frozen=True)
class WorkerSize:
    cores: int
    memory_mb: int
    minutes: int


def size_worker(dask: Section, cluster: Section, site: Site, estimate: WorkerSize) -> WorkerSize:
    """An estimate shrinks to fit the site. A size that the user wrote must fit as it is."""
    most_mb = tightest(site.memory_mb, cluster["max_memory_mb"])
    wanted_cores = site.cpus if site.whole_node else estimate.cores
    cores = _within(dask, "worker_cores", wanted_cores, site.cpus, "CPUs")
    # Each core runs a task of its own, so more cores need more memory.
    wanted_mb = max(estimate.memory_mb, estimate.memory_mb * cores // estimate.cores)
    memory_mb = _within(dask, "worker_memory_mb", wanted_mb, most_mb, "MB")
    if not (dask["worker_cores"] or dask["worker_memory_mb"]):
        cores = max(1, min(cores, estimate.cores * memory_mb // estimate.memory_mb))
    minutes = _within(dask, "worker_minutes", estimate.minutes, site.minutes, "minutes")
    return WorkerSize(cores, memory_mb, minutes)


def _within(dask: Section, key: str, estimate: int, limit: int | None, unit: str) -> int:
    given: int | None = dask[key]
    if given and limit and given > limit:
        raise ConfigError(
            f"dask.{key}",
            f"a worker cannot have {given:,} {unit}: one job may have {limit:,} here. Write:\n"
            f"  dask: {{{key}: {limit}}}",
        )
    return given or min(estimate, limit or estimate)


def most_workers(dask: Section, site: Site) -> int:
    """Half of a cap on submitted jobs is left to the workflow's own jobs."""
    wanted: int = dask["max_workers"]
    return wanted if site.max_jobs is None else min(wanted, site.max_jobs // 2)


def cancel_workers(name: str) -> None:
    """Cancel this user's jobs of that name. Those still queued would outlive their scheduler."""
    answer = ask("scancel", f"--user={os.getuid()}", f"--name={name}")
    if not answer.ok:
        logger.warning("Could not cancel the dask workers %s (%s).", name, answer.complaint)


def check_interface(interface: str | None) -> None:
    import psutil

    known = [
        name
        for name, addresses in psutil.net_if_addrs().items()
        if any(address.family == socket.AF_INET for address in addresses)
    ]
    if interface and interface not in known:
        raise ConfigError(
            "dask.interface",
            f'{socket.gethostname()} has no network interface "{interface}". '
            f"It has: {', '.join(known)}. Name one that every node has, or leave the key out.",
        )


def worker_prologue(cluster: Section, settings: Section) -> list[str]:
    """Shell lines. The user's come first: they may define `scratch`, or reset thread counts."""
    # dask runs one task per core, so each task's libraries get one thread.
    variables = thread_environment(1) | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    for key, value in settings.items():
        variables[f"DASK_{key.upper().replace('.', '__').replace('-', '_')}"] = str(value)
    # Some sites export nothing to jobs.
    inherited = {"PYTHONPATH": os.environ["PYTHONPATH"]} if "PYTHONPATH" in os.environ else {}
    own = [*cluster["prologue"], *use_scratch(cluster)]
    return [*_leave_if_orphaned(), *_exports(inherited), *own, *_exports(variables)]


def _exports(variables: Mapping[str, str]) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]


def _leave_if_orphaned() -> list[str]:
    """A job that is killed outright cannot cancel its queued workers."""
    owner = os.environ.get("SLURM_JOB_ID", "")
    if not owner.isdigit():
        return []
    listing = f"timeout 20 squeue -h -o %i -j {owner} -t COMPLETING,{','.join(sorted(ENDED))}"
    return [f'[ -z "$({listing} 2>/dev/null)" ] || exit 0']


def use_scratch(cluster: Section) -> list[str]:
    if not cluster["scratch"]:
        return []
    # Variables are expanded on the worker's node, and an unset one is an error.
    folder = re.sub(r'(["`\\]|\$(?=\())', r"\\\1", cluster["scratch"])
    return [
        f'TMPDIR=$(set -u; printf %s "{folder}") && mkdir -p "$TMPDIR" || exit 1',
        'export TMPDIR DASK_TEMPORARY_DIRECTORY="$TMPDIR"',
    ]
