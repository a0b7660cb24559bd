"""The Slurm site as this run will use it: checked, and with Snakemake's own settings winning."""

import logging
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from genofit.cluster.commands import tightest
from genofit.cluster.plugin import check_slurm_extra, site_resources, warn_of_forgotten_jobs
from genofit.cluster.site import Site, check_site
from genofit.cluster.workers import WorkerSize, most_workers, size_worker, use_scratch
from genofit.files import atomic
from genofit.steps.planning.invocation import SITE_RESOURCES, Invocation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Slurm:
    site: Site | None = None
    resources: dict[str, str] = field(default_factory=dict)
    extra: list[str] = field(default_factory=list)


def check_slurm(invocation: Invocation, config: dict[str, Any]) -> Slurm:
    """No site when Snakemake runs locally, though dask's workers may still go to Slurm."""
    uses_workers = config["dask"]["scheduler"] == "slurm"
    if not (invocation.uses_slurm or (uses_workers and invocation.runs_jobs)):
        return Slurm()
    defaults = {name: invocation.default_resource(name) for name in SITE_RESOURCES}
    cluster = config["cluster"] | {SITE_RESOURCES[name]: v for name, v in defaults.items() if v}
    extra = _extra_options(invocation)
    site = check_site(cluster, extra)
    if uses_workers:
        size_worker(config["dask"], cluster, site, WorkerSize(1, 1, 1))
    if not invocation.uses_slurm:
        return Slurm(extra=extra)
    if invocation.option("slurm_status_command") == "squeue":
        warn_of_forgotten_jobs()
    if site.max_jobs:
        room = max(1, site.max_jobs - uses_workers * most_workers(config["dask"], site))
        invocation.workflow.register_resource(
            "_nodes", min(room, invocation.workflow.nodes or room)
        )
    return Slurm(_within_rule_sites(invocation, site, cluster, extra), site_resources(site), extra)


def _extra_options(invocation: Invocation) -> list[str]:
    text = invocation.default_resource("slurm_extra") or ""
    check_slurm_extra(text)
    constraint = invocation.default_resource("constraint")
    return shlex.split(text) + [f"--constraint={constraint}"] * bool(constraint)


def _within_rule_sites(
    invocation: Invocation, site: Site, cluster: dict[str, Any], extra: list[str]
) -> Site:
    """`set-resources` may send single rules elsewhere. Jobs are sized to fit every such place."""
    for rule in invocation.option("set_resources") or ():
        own = {key: invocation.rule_resource(rule, name) for name, key in SITE_RESOURCES.items()}
        if own := {key: value for key, value in own.items() if value}:
            other = check_site(cluster | own, extra)
            site = replace(
                site,
                cpus=min(site.cpus, other.cpus),
                minutes=tightest(site.minutes, other.minutes),
                request_memory=site.request_memory and other.request_memory,
            )
    return site


def install_prologue(invocation: Invocation, cluster: dict[str, Any], script: Path) -> None:
    """It runs first in the batch script: the job step no longer has variables like SLURM_TMPDIR."""
    if lines := [*cluster["prologue"], *use_scratch(cluster)]:
        with atomic(script, "w") as handle:
            handle.writelines(f"{line}\n" for line in [*lines, "true"])
        # The plugin's scripts run under sh, and users write for bash.
        in_bash = '{ [ -n "$GENOFIT_IN_BASH" ] || GENOFIT_IN_BASH=1 exec bash "$0"; }'
        invocation.run_before_each_job(f"{in_bash} && . {shlex.quote(str(script))}")
