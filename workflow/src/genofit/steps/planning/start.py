"""The Snakefile's first line: check the inputs and make the plan, or in a cluster job load it."""

import atexit
import itertools
import os
import shutil
import sys
import uuid
from pathlib import Path
from typing import Any

from genofit.cluster.threads import thread_environment
from genofit.errors import UserError
from genofit.files import disk_full, is_disk_full, read_json, write_json
from genofit.steps.messages import collected_warnings, explain, listen, say
from genofit.steps.plan import Plan
from genofit.steps.planning.invocation import Invocation
from genofit.steps.planning.names import STATE
from genofit.steps.planning.rules import Rules

# A workflow may use genofit as several modules. Every process meets them in the same order.
_instances = itertools.count()


def start(workflow: Any, config: dict[str, Any]) -> Rules:
    invocation, variable = Invocation.of(workflow), f"GENOFIT_PLAN_{next(_instances)}"
    os.environ["GENOFIT_PYTHON"] = sys.executable
    if not workflow.is_main_process:
        return Rules(Plan.load(Path(os.environ[variable])), variable, invocation)
    folder, files = (STATE / uuid.uuid4().hex).absolute(), invocation.config_files
    listen()
    try:
        plan = _prepare(invocation, config, files, folder)
    except OSError as error:
        problem = disk_full(error.filename) if is_disk_full(error) else error
        sys.exit(f"Error: {problem}")
    except UserError as error:
        sys.exit(f"Error: {explain(error, files)}")
    os.environ[variable] = str(folder / "plan.json")
    workflow.register_resource("dask_clusters", 1)
    return Rules(plan, variable, invocation)


def _prepare(
    invocation: Invocation, given: dict[str, Any], files: list[Path], folder: Path
) -> Plan:
    # Jobs inherit these before they import anything, as do the Snakemake processes around them.
    if invocation.uses_slurm:
        os.environ.update(thread_environment(1))
    # Cluster jobs parse the Snakefile too, and need none of this.
    from genofit.steps.planning import notices, slurm
    from genofit.steps.planning.planner import make_plan
    from genofit.steps.planning.preflight import check_inputs
    from genofit.steps.planning.settings import read_settings

    invocation.default_to_one_core()
    invocation.resume_without_asking()
    config = read_settings(invocation, given, files)
    checked = check_inputs(config)
    plan = make_plan(
        config, files, checked, slurm.check_slurm(invocation, config), invocation.cores
    )
    if not invocation.inspects:
        say(notices.opening(plan, checked.shape))
    if invocation.runs_jobs:
        write_json(folder / "plan.json", plan.to_json())
        if invocation.uses_slurm:
            slurm.install_prologue(invocation, config["cluster"], folder / "prologue.sh")
        # Not `onsuccess`: that is skipped in a module, and when there is nothing to do.
        shown = list(collected_warnings)
        atexit.register(_finish, invocation.workflow, plan, folder, Path.cwd(), shown)
    return plan


def _finish(workflow: Any, plan: Plan, folder: Path, directory: Path, shown: list[str]) -> None:
    from genofit.steps.planning.notices import closing

    os.chdir(directory)
    errors = dict.fromkeys(read_json(path) for path in sorted(folder.glob("error.*.json")))
    shutil.rmtree(folder, ignore_errors=True)
    if workflow.scheduler is None:  # it never started, perhaps because another run has the lock
        return
    if plan.config["dask"]["scheduler"] == "slurm":
        from genofit.cluster.workers import cancel_workers
        from genofit.steps.workers import worker_name

        cancel_workers(worker_name(plan))
    results = [plan.marker(plan.results_folder, "aggregate_r2"), *plan.r2_tables()]
    if not errors and all(path.exists() for path in results):
        _remove_outdated_work(plan)
        say(closing(plan, shown))
    for message in errors:
        say(f"\nError: {message}")


def _remove_outdated_work(plan: Plan) -> None:
    """The fits of a model that has left the config stay, in case it returns."""
    for current in plan.work_folders():
        for other in current.parent.glob("*"):
            if other != current:
                shutil.rmtree(other, ignore_errors=True)
