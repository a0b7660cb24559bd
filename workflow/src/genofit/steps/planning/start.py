"""The Snakefile's first line: check the inputs and make the plan, or in a cluster job load it.

Every cluster job parses the Snakefile too, so what only planning needs is imported where needed.
"""

import atexit
import itertools
import os
import sys
from pathlib import Path
from typing import Any

from genofit.cluster.threads import thread_environment
from genofit.errors import UserError
from genofit.files import digest, disk_full, is_disk_full, write_json
from genofit.home import EXAMPLE_CONFIG
from genofit.snakemake_internals.invocation import Invocation
from genofit.steps.allocator import making_lasting_objects
from genofit.steps.messages import collected_warnings, explain, listen, say
from genofit.steps.plan import Plan
from genofit.steps.planning.names import STATE
from genofit.steps.planning.rules import Rules
from genofit.steps.planning.terminal import be_brief

# A workflow may use genofit as several modules. Every process meets them in the same order.
_module_numbers = itertools.count()


def start(workflow: Any, config: dict[str, Any], brief: bool = False) -> Rules:
    """Return what the rules need to know of the run, or exit with one message if it cannot start.

    `workflow` and `config` are the Snakefile's own. With `brief`, a local run shows one line for
    each step. The main process makes the plan, and its jobs find that through a variable.
    """
    try:
        invocation = Invocation.of(workflow)
    except UserError as error:
        sys.exit(f"Error: {error}")
    plan_variable = f"GENOFIT_PLAN_{next(_module_numbers)}"
    if not invocation.is_main_process:
        plan_file = Path(os.environ[plan_variable])
        return Rules(Plan.load(plan_file), plan_file, invocation)

    listen()
    _adjust_snakemake(invocation)
    with making_lasting_objects():
        from genofit.steps.planning.settings import example_config, runs_example

    config_files = invocation.config_files
    try:
        if runs_example(invocation, config):
            config_files = [EXAMPLE_CONFIG]
            config = example_config(overrides=config)
        plan, plan_file = _plan_run(invocation, config, config_files)
        if invocation.runs_jobs:
            _prepare_to_run_jobs(invocation, plan, plan_folder=plan_file.parent)
    except OSError as error:
        problem = disk_full(error.filename) if is_disk_full(error) else error
        sys.exit(f"Error: {problem}")
    except UserError as error:
        sys.exit(f"Error: {explain(error, config_files)}")
    os.environ[plan_variable] = str(plan_file)
    if invocation.runs_jobs and (brief or EXAMPLE_CONFIG in config_files):
        be_brief(invocation, plan)
    return Rules(plan, plan_file, invocation)


def _adjust_snakemake(invocation: Invocation) -> None:
    """Set the defaults, limits and thread counts that every run of genofit needs."""
    if invocation.uses_slurm:
        # Jobs inherit these before they import anything, as do the Snakemake processes around them.
        os.environ.update(thread_environment(1))
    invocation.default_to_one_core()
    invocation.resume_without_asking()
    invocation.limit_resource("dask_clusters", total=1)


def _plan_run(
    invocation: Invocation, raw_config: dict[str, Any], config_files: list[Path]
) -> tuple[Plan, Path]:
    """Check the config, the inputs and any Slurm site. Then make, save and show the plan.

    Returns the plan, and the file that holds it.
    """
    from genofit.snakemake_internals.locks import check_snakemake_locks
    from genofit.snakemake_internals.slurm_plugin import check_slurm_plugin
    from genofit.steps.planning import announcements
    from genofit.steps.planning.planner import make_plan
    from genofit.steps.planning.preflight import check_inputs
    from genofit.steps.planning.restart import recover
    from genofit.steps.planning.settings import read_settings
    from genofit.steps.planning.slurm import needs_slurm, prepare_slurm

    check_snakemake_locks()
    config = read_settings(raw_config, config_files)
    if needs_slurm(invocation, config):
        check_slurm_plugin()
    checked = check_inputs(config)
    if invocation.runs_jobs:
        recover()  # before the site's check, as a killed run's jobs may be what fills the queue
    slurm = prepare_slurm(invocation, config)
    plan = make_plan(config, config_files, checked, slurm, invocation.cores)

    # Named by its content, so that a second run cannot change the plan under the first one's jobs.
    plan_json = plan.to_json()
    plan_file = STATE / "plans" / digest(plan_json) / "plan.json"
    write_json(plan_file, plan_json)
    if not invocation.inspects:
        say(announcements.opening(plan, checked.shape, checked.store))
    return plan, plan_file


def _prepare_to_run_jobs(invocation: Invocation, plan: Plan, plan_folder: Path) -> None:
    """Install the prologue of any cluster jobs, and have `finish_run` called as Snakemake exits."""
    from genofit.steps.planning.finish import finish_run
    from genofit.steps.planning.slurm import install_prologue

    if invocation.uses_slurm:
        install_prologue(invocation, plan.config["cluster"], plan_folder.absolute() / "prologue.sh")
    # Not `onsuccess`: that is skipped in a module, and when there is nothing to do.
    atexit.register(
        finish_run,
        invocation,
        plan,
        plan_folder=plan_folder,
        working_directory=Path.cwd(),
        shown_warnings=list(collected_warnings),
    )
