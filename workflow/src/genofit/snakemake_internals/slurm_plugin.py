"""The way in to the Slurm plugin: the check of its version, and the resources that it reads.

Importing this module does not import the plugin, so that `check_slurm_plugin` can come first.
"""

import re
from collections.abc import Callable
from typing import Any

from genofit.cluster.site import Site
from genofit.errors import ConfigError
from genofit.snakemake_internals.compatibility import (
    SLURM_PLUGIN,
    SNAKEMAKE,
    missing_instance_attributes,
    missing_names,
    refuse_if_any_missing,
)

# What this module and executor.py import, call or override. The list cannot be in executor.py,
# whose imports would fail before it was checked.
USED_PLUGIN_NAMES = [
    "snakemake_executor_plugin_slurm:Executor.cancel_jobs",
    "snakemake_executor_plugin_slurm:Executor.check_active_jobs",
    "snakemake_executor_plugin_slurm:Executor.format_job_exec",
    "snakemake_executor_plugin_slurm:Executor.get_job_exec_suffix",
    "snakemake_executor_plugin_slurm:Executor.get_partition_arg",
    "snakemake_executor_plugin_slurm:Executor.get_python_executable",
    "snakemake_executor_plugin_slurm:Executor.report_job_error",
    "snakemake_executor_plugin_slurm:Executor.report_job_submission",
    "snakemake_executor_plugin_slurm:Executor.report_job_success",
    "snakemake_executor_plugin_slurm:Executor.run_job",
    "snakemake_executor_plugin_slurm:Executor.run_jobs",
    "snakemake_executor_plugin_slurm:Executor.shutdown",
    "snakemake_executor_plugin_slurm:Executor.sleep",
    "snakemake_executor_plugin_slurm:Executor.tmpdir",
    "snakemake_executor_plugin_slurm:Executor.warn_on_jobcontext",
    "snakemake_executor_plugin_slurm:ExecutorSettings.keep_successful_logs",
    "snakemake_executor_plugin_slurm.submit_string:get_submit_command",
    "snakemake_executor_plugin_slurm.utils:get_job_wildcards",
    "snakemake_executor_plugin_slurm.utils:set_gres_string",
    "snakemake_executor_plugin_slurm.validation:get_forbidden_slurm_options",
]
USED_EXECUTOR_ATTRIBUTES = [
    "_failed_nodes",
    "_partitions",
    "array_jobs",
    "executor_settings",
    "run_uuid",
    "slurm_logdir",
]
# The interface packages are installed with Snakemake, which chooses their versions.
USED_SNAKEMAKE_NAMES = [
    "snakemake.jobs:GroupJob.attempt",
    "snakemake.jobs:GroupJob.restart_times",
    "snakemake.jobs:Job.attempt",
    "snakemake.jobs:Job.restart_times",
    "snakemake.settings.types:ExecutionSettings.latency_wait",
    "snakemake.settings.types:RemoteExecutionSettings.seconds_between_status_checks",
    "snakemake.workflow:Workflow.workdir_init",
    "snakemake_interface_common.exceptions:WorkflowError",
    "snakemake_interface_executor_plugins.executors.base:SubmittedJobInfo",
    "snakemake_interface_executor_plugins.registry:ExecutorPluginRegistry.get_plugin",
]

# The plugin's resources that say where a job goes, each with the `cluster` key that it stands for.
SITE_RESOURCES = {"slurm_partition": "partition", "slurm_account": "account", "qos": "qos"}
# A resource of our own, by which the executor tells genofit's jobs from those of a user's rules.
SIZED_BY = "sized_by"
# Any of these resources sends a job to another cluster.
CLUSTER_RESOURCES = ("clusters", "cluster", "slurm_cluster")
# Patterns of sbatch's options with which a job could not be followed, and what each option sets.
UNFOLLOWABLE_OPTIONS = {
    r"(^|\s)(--array|-a)": "job array",
    r"(^|\s)(--wait(\s|$)|-W)": "waiting of sbatch",
    r"(^|\s)(--clusters?[=\s]|-M)": "cluster",
}


def check_slurm_plugin() -> None:
    """Raise a `UserError` if the plugin or Snakemake lacks something that a run on Slurm uses."""
    missing = missing_names(USED_PLUGIN_NAMES)
    missing += missing_instance_attributes(
        "snakemake_executor_plugin_slurm:Executor", USED_EXECUTOR_ATTRIBUTES
    )
    refuse_if_any_missing(SLURM_PLUGIN, missing)
    refuse_if_any_missing(SNAKEMAKE, missing_names(USED_SNAKEMAKE_NAMES))


def site_resources(site: Site) -> dict[str, str]:
    """Return the resources that send one of our rules to the site, and mark it as sized by us."""
    destination = {
        "slurm_partition": site.partition,
        "slurm_account": site.account,
        "qos": site.qos,
    }
    resources = {resource: name for resource, name in destination.items() if name}
    resources[SIZED_BY] = "genofit"
    return resources


def check_resources(resource: Callable[[str], Any], origin: str) -> None:
    """Raise a `ConfigError` for resources with which a job could not be submitted, or followed.

    `resource` gives a resource's value by its name. `origin` tells the user where they were set.
    """
    from snakemake_executor_plugin_slurm.validation import get_forbidden_slurm_options

    slurm_extra = str(resource("slurm_extra") or "")
    forbidden_options = get_forbidden_slurm_options() | UNFOLLOWABLE_OPTIONS
    for pattern, subject in forbidden_options.items():
        if re.search(pattern, slurm_extra):
            raise ConfigError(
                "slurm_extra",
                f'"{slurm_extra}", in {origin}, sets the {subject}, which is forbidden there.\n'
                "Remove that option, and use the `cluster` key or Snakemake resource for it.",
            )
    for name in CLUSTER_RESOURCES:
        if resource(name):
            raise ConfigError(
                name,
                f"this resource, in {origin}, sends jobs to a cluster where they cannot be "
                "followed.\nRemove it, and start Snakemake on that cluster's own login node.",
            )
