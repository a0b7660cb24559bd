"""Runs one job of a plan. `snakemake --printshellcmds` shows each job's command."""

import argparse
import gc
import logging
import os
import pkgutil
import resource
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from genofit.cluster.threads import thread_environment
from genofit.costs import MB
from genofit.errors import UserError
from genofit.files import digest, disk_full, is_disk_full, write_json
from genofit.steps.allocator import making_lasting_objects
from genofit.steps.declared import STEPS
from genofit.steps.job import Job
from genofit.steps.messages import explain, listen, say
from genofit.steps.plan import ONLY_JOB, WARNINGS, Plan
from genofit.steps.stamps import unchanged

log = logging.getLogger("genofit")

KIBIBYTE = 1024


def main() -> int:
    """Run the job that the command line names, and return the exit status.

    A fault that the user can mend gives one message and status 1. Any other error is raised.
    """
    started = time.monotonic()
    options = _parse_command_line()
    # Jobs spread their own work, over processes or dask threads that each keep to one CPU.
    os.environ.update(thread_environment(1))
    plan = Plan.load(options.plan)
    job = Job(plan, options.step, options.threads, options.stem, options.batch, options.link)
    os.environ["GENOFIT_FALLBACK_CACHE"] = str(plan.path("work/compiled").absolute())
    logging.raiseExceptions = False  # a full disk must not bury its own message
    failure_file = options.plan.with_name(f"error.{digest(job.folder)}.json")
    failure_file.unlink(missing_ok=True)  # of an earlier attempt
    try:
        _run(job, options.log)
    except Exception as error:
        user_error = _as_user_error(error, plan)
        if user_error is None:
            log.exception("The step failed.")
            raise
        config_files = [Path(name) for name in plan.config_files]
        _report_failure(explain(user_error, config_files), failure_file)
        return 1
    log.debug(
        f"Done in {time.monotonic() - started:.2f} s, {_cpu_seconds():.2f} CPU s, "
        f"with a peak of {_peak_memory_mb():.1f} MB."
    )
    gc.freeze()  # or Python would search every library's objects for garbage as it exits
    return 0


def _parse_command_line() -> argparse.Namespace:
    """Return the step's name and the options of its job."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("--plan", type=Path, required=True)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--stem", default="")
    parser.add_argument("--batch", default=ONLY_JOB)
    parser.add_argument("--link", default="")
    return parser.parse_args()


def _run(job: Job, log_file: Path) -> None:
    """Call the step's function on a draft folder, and make that the job's output if it succeeds."""
    step = STEPS[job.step]
    if not step.resumes:
        shutil.rmtree(job.draft, ignore_errors=True)
    if not step.batched and not step.fills_store:
        _remove_work_of_other_settings(job)
    job.draft.mkdir(parents=True, exist_ok=True)
    prefix = f"[{job.step} {job.stem}] " if job.stem else f"[{job.step}] "
    listen(prefix, log_file, warnings_file=job.draft / WARNINGS)
    with unchanged(job.stage.files):
        with making_lasting_objects():
            step_function = pkgutil.resolve_name(step.function)
        step_function(job)
    shutil.rmtree(job.folder, ignore_errors=True)  # Snakemake has, unless this is run by hand
    job.draft.rename(job.folder)


def _remove_work_of_other_settings(job: Job) -> None:
    """Delete the folders that this job's step and stem have under any other key.

    The job is about to replace the tables that they made, so their work must not count as done.
    """
    stage_folder = job.folder.parent
    for folder in list(stage_folder.parent.glob("*")):
        if folder != stage_folder:
            shutil.rmtree(folder, ignore_errors=True)


def _cpu_seconds() -> float:
    """Return the exact CPU time of this process and its finished children."""
    seconds = 0.0
    for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN):
        usage = resource.getrusage(who)
        seconds += usage.ru_utime + usage.ru_stime
    return seconds


def _peak_memory_mb() -> float:
    """Return this process's exact peak of resident memory, which Snakemake only samples."""
    # On Linux, ru_maxrss starts at the size of the Snakemake process that forked this one.
    with suppress(OSError, IndexError):
        status = Path("/proc/self/status").read_text()
        peak_kibibytes = int(status.split("VmHWM:")[1].split()[0])
        return peak_kibibytes * KIBIBYTE / MB
    bytes_per_unit = 1 if sys.platform == "darwin" else KIBIBYTE
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / MB


def _as_user_error(error: Exception, plan: Plan) -> UserError | None:
    """Return an error in a user's words, or None if it is no fault that a user can mend."""
    if isinstance(error, UserError):
        return error
    if not (isinstance(error, OSError) and error.errno):
        return None
    if is_disk_full(error):
        return disk_full(error.filename or plan.config["output"])
    return UserError(
        f"{error.filename or 'A file or connection'}: {error.strerror}.\n"
        "Check that it exists, and that jobs may use it, then run again."
    )


def _report_failure(message: str, failure_file: Path) -> None:
    """Log an error, and leave it in a file that the run prints after Snakemake's own report.

    The message is printed at once if the job was started by hand, or the file cannot be written.
    """
    log.error(message)
    is_part_of_a_run = "GENOFIT_PLAN_0" in os.environ
    if is_part_of_a_run:
        with suppress(UserError, OSError):
            write_json(failure_file, message)
            return
    say(f"Error: {message}")


if __name__ == "__main__":
    sys.exit(main())
