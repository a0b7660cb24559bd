"""What a run says, and tidies away, as Snakemake exits."""

import os
import shutil
from pathlib import Path

from genofit.errors import UserError
from genofit.files import atomic, disk_full, read_json
from genofit.notices import Notice
from genofit.snakemake_internals.invocation import Invocation
from genofit.steps.declared import STEPS
from genofit.steps.messages import say
from genofit.steps.plan import Plan
from genofit.steps.planning import announcements

FIRST_RELEASE_WORK = ("analysis", "store")  # folders under work/ that no later release reads
PROBE_BYTES = 1_000_000  # a disk that cannot take a file of this size counts as full


def finish_run(
    invocation: Invocation,
    plan: Plan,
    *,
    plan_folder: Path,
    working_directory: Path,
    shown_warnings: list[Notice],
) -> None:
    """Show the jobs' warnings, then the results if the run is complete, and then any errors.

    A complete run also removes its outdated work. Jobs leave their errors in `plan_folder`.
    `shown_warnings` were given at the start, and are not repeated.
    """
    os.chdir(working_directory)  # Snakemake has left it by now
    if not invocation.has_started:
        return
    for text in announcements.late_warnings(plan, shown_warnings):
        say(f"Warning: {text}")
    is_complete = invocation.has_made(plan.folder("write_report"))
    if is_complete:
        _remove_outdated_work(plan)
        say(announcements.closing(plan))
    for step in STEPS.values():
        if step.closing_line is None or step.name not in plan.stages:
            continue
        if invocation.has_made(plan.folder(step.name)):
            say(step.closing_line.format(plan.path().absolute()))

    error_files = sorted(plan_folder.glob("error.*.json"))
    distinct_messages = dict.fromkeys(read_json(path) for path in error_files)
    for message in distinct_messages:
        say(f"\nError: {message}")
    # Snakemake writes a job's benchmark itself, so a full disk can fail a run but none of its jobs.
    if not is_complete and not error_files and _is_output_disk_full(plan):
        say(f"\nError: {disk_full(plan.output)}")
    for path in error_files:
        path.unlink()


def _is_output_disk_full(plan: Plan) -> bool:
    """Return whether a trial file cannot be written among the run's logs, if it has any."""
    if not plan.path("logs").is_dir():
        return False
    probe = plan.path("logs", "room")
    try:
        with atomic(probe) as handle:
            handle.write(os.urandom(PROBE_BYTES))  # a file system may compress zeros
    except UserError:
        return True
    probe.unlink()
    return False


def _remove_outdated_work(plan: Plan) -> None:
    """Remove what the plan's stages made under earlier settings, and the first release's work.

    The fits of a model that has left the config stay, in case it returns.
    """
    current_folders = {plan.path(stage.folder) for stage in plan.stages.values()}
    outdated_folders = {plan.path("work", name) for name in FIRST_RELEASE_WORK}
    for folder in current_folders:
        # A stage's folder is named by the key of its settings, beside those of its other keys.
        outdated_folders |= set(folder.parent.glob("*")) - current_folders
    for folder in outdated_folders:
        shutil.rmtree(folder, ignore_errors=True)
