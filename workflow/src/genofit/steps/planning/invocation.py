"""How Snakemake was called.

A Snakefile is parsed before Snakemake tells it the executor, or whether any job will run. Both
decide the plan, so this one module takes them from the command line's parsed arguments.
"""

import inspect
import logging
import sys
import threading
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

# With any of these, Snakemake starts no job.
INSPECTING = [
    "lint",
    "list_rules",
    "list_target_rules",
    "dag",
    "rulegraph",
    "filegraph",
    "d3dag",
    "summary",
    "detailed_summary",
    "unlock",
    "report",
    "reporter",
    "cleanup_metadata",
    "cleanup_shadow",
    "delete_all_output",
    "delete_temp_output",
    "list_changes",
    "list_input_changes",
    "list_params_changes",
    "list_untracked",
    "archive",
    "containerize",
    "touch",
    "conda_create_envs_only",
    "list_conda_envs",
    "generate_unit_tests",
]
SITE_RESOURCES = {"slurm_partition": "partition", "slurm_account": "account", "qos": "qos"}


@dataclass(frozen=True)
class Invocation:
    workflow: Any
    arguments: Namespace  # empty under Snakemake's Python API

    @classmethod
    def of(cls, workflow: Any) -> "Invocation":
        from snakemake.cli import args_to_api

        frame = inspect.currentframe()
        while frame and frame.f_code is not args_to_api.__code__:
            frame = frame.f_back
        return cls(workflow, frame.f_locals["args"] if frame else Namespace())

    def confirm_executor(self, planned_for_slurm: bool) -> None:
        """Once Snakemake builds its graph, it does tell the executor."""
        plugin = self.workflow.executor_plugin
        if (
            self.workflow.is_main_process
            and plugin
            and plugin.name == "slurm"
            and not planned_for_slurm
        ):
            sys.exit(
                "Error: genofit could not see that this run uses Slurm, and has not checked the "
                "cluster.\nStart it with the `snakemake` command, in a version that genofit allows."
            )

    @property
    def inspects(self) -> bool:
        if self.option("report_after_run"):
            return False
        return any(self.option(name) for name in INSPECTING)

    @property
    def runs_jobs(self) -> bool:
        return not (self.inspects or self.workflow.output_settings.dryrun)

    @property
    def uses_slurm(self) -> bool:
        return self.option("executor") == "slurm" and not self.inspects

    @property
    def cores(self) -> int:
        return int(self.workflow.resource_settings.cores or 1)

    @property
    def config_files(self) -> list[Path]:
        return [Path(path).absolute() for path in self.workflow.configfiles]

    def default_to_one_core(self) -> None:
        """Snakemake itself would refuse to start without --cores."""
        settings = self.workflow.resource_settings
        if self.runs_jobs and settings.cores is None and settings.nodes is None:
            log.info("Using one core. To use more, add --cores N.")
            settings.cores = self.workflow.global_resources["_cores"] = 1

    def resume_without_asking(self) -> None:
        """Every output appears whole, and a job's folder last, so none is ever incomplete."""
        if self.workflow.modifier.is_main_snakefile() and not self.option("rerun_incomplete"):
            self.arguments.ignore_incomplete = True

    def has_made(self, output: Path) -> bool:
        """Whether the run has ended with every job done, and was meant to make this."""
        dag = self.workflow.dag
        wanted = any(str(output) in map(str, job.output) for job in dag.jobs)
        return wanted and output.exists() and not list(dag.needrun_jobs())

    def stop_timers(self) -> None:
        """Snakemake's scheduler leaves one running, which holds up the exit by a second."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    def option(self, name: str) -> Any:
        """Raises if Snakemake has renamed it."""
        return getattr(self.arguments, name) if "cores" in self.arguments else None

    def default_resource(self, name: str) -> str | None:
        return _text((self.workflow.resource_settings.default_resources or {}).get(name))

    def rule_resource(self, rule: str, name: str) -> str | None:
        return _text(self.workflow.resource_settings.overwrite_resources.get(rule, {}).get(name))

    def run_before_each_job(self, command: str) -> None:
        self.arguments.precommand = " && ".join(filter(None, [self.option("precommand"), command]))


def _text(resource: Any) -> str | None:
    """A resource as the user wrote it; None if it depends on the job."""
    if resource is None:
        return None
    try:
        if resource.is_evaluable():
            resource = resource.evaluate(
                None, input=None, attempt=1, threads=1, rulename=None, async_run=None
            )
        return None if resource.value is None else str(resource.value)
    except Exception:
        return None
