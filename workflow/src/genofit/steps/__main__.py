"""Runs one job of a plan. `snakemake --printshellcmds` shows each job's command."""

import argparse
import importlib
import logging
import os
import resource
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from genofit.cluster.threads import thread_environment
from genofit.errors import UserError
from genofit.files import digest, disk_full, is_disk_full, write_json
from genofit.steps.job import Job
from genofit.steps.messages import explain, listen, say
from genofit.steps.plan import CONVERSION, STEPS, WARNINGS, Plan
from genofit.steps.stamps import unchanged

log = logging.getLogger("genofit")


def main() -> int:
    started, options = time.monotonic(), vars(_arguments())
    # Jobs spread their own work, over processes or dask threads that each keep to one CPU.
    os.environ.update(thread_environment(1))
    plan_file, log_file = options.pop("plan"), options.pop("log")
    job = Job(plan := Plan.load(plan_file), **options)
    os.environ["GENOFIT_FALLBACK_CACHE"] = str(plan.path("work/compiled").absolute())
    logging.raiseExceptions = False  # a full disk must not bury its own message
    failure = plan_file.with_name(f"error.{digest(job.folder)}.json")
    failure.unlink(missing_ok=True)  # of an earlier attempt
    try:
        _run(job, log_file)
    except Exception as error:
        if (fault := _as_user_error(error, plan)) is None:
            log.exception("The step failed.")
            raise
        _record_failure(explain(fault, list(map(Path, plan.config_files))), failure)
        return 1
    log.debug(f"Done in {time.monotonic() - started:.2f} s, {_usage()}.")
    return 0


def _run(job: Job, log_file: Path) -> None:
    step = STEPS[job.step]
    if not step.resumes:
        shutil.rmtree(job.draft, ignore_errors=True)
    if not (step.batched or job.step in CONVERSION):
        # This job replaces tables that other settings made, so their work no longer counts as done.
        for other in set(job.folder.parents[1].glob("*")) - {job.folder.parent}:
            shutil.rmtree(other, ignore_errors=True)
    job.draft.mkdir(parents=True, exist_ok=True)
    listen(f"[{job.step} {job.stem}".strip() + "] ", log_file, job.draft / WARNINGS)
    with unchanged(job.stage.files):
        getattr(importlib.import_module(f"genofit.steps.{step.module}"), job.step)(job)
    shutil.rmtree(job.folder, ignore_errors=True)  # Snakemake has, unless this is run by hand
    job.draft.rename(job.folder)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("step", choices=STEPS)
    for name in ("plan", "log"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--threads", type=int)
    for name in ("stem", "batch", "link"):
        parser.add_argument(f"--{name}")
    return parser.parse_args()


def _usage() -> str:
    """Exact, where Snakemake's benchmark only samples."""
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = own.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    with suppress(OSError, IndexError):
        # On Linux, ru_maxrss starts at the size of the Snakemake process that forked this one.
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    cpu_seconds = sum(each.ru_utime + each.ru_stime for each in (own, children))
    return f"{cpu_seconds:.2f} CPU s, with a peak of {peak:.1f} MB"


def _as_user_error(error: Exception, plan: Plan) -> UserError | None:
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


def _record_failure(message: str, path: Path) -> None:
    """The run prints it as it ends, after Snakemake's own report of the failed job."""
    log.error(message)
    if "GENOFIT_PLAN_0" in os.environ:  # or else there is no run
        with suppress(UserError, OSError):
            write_json(path, message)
            return
    say(f"Error: {message}")


if __name__ == "__main__":
    sys.exit(main())
