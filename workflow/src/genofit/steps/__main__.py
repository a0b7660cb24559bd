"""Runs one job: python -m genofit.steps STEP --plan FILE ... The rules call it; users need not."""

import argparse
import importlib
import logging
import os
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from genofit.cluster.threads import thread_environment
from genofit.errors import UserError
from genofit.files import digest, disk_full, is_disk_full, write_json
from genofit.steps.job import Job
from genofit.steps.messages import collected_warnings, explain, listen, say
from genofit.steps.plan import STEPS, Plan

log = logging.getLogger("genofit")


def main() -> int:
    started, arguments = time.monotonic(), _arguments()
    # Jobs spread their own work, over processes or dask threads that each keep to one CPU.
    os.environ.update(thread_environment(1))
    plan = Plan.load(arguments.plan)
    os.environ["GENOFIT_FALLBACK_CACHE"] = str(plan.work("compiled").absolute())
    logging.raiseExceptions = False  # a full disk must not bury its own message
    failure = arguments.plan.parent / f"error.{digest(arguments.marker)}.json"
    failure.unlink(missing_ok=True)  # of an earlier attempt
    try:
        _run(plan, arguments, started)
    except Exception as error:
        if (fault := _as_user_error(error, plan)) is None:
            log.exception("The step failed.")
            raise
        _record_failure(explain(fault, list(map(Path, plan.config_files))), failure)
        return 1
    return 0


def _run(plan: Plan, arguments: argparse.Namespace, started: float) -> None:
    job = Job(plan, arguments.threads, arguments.stem, arguments.batch, arguments.link)
    listen(f"[{arguments.step} {job.stem}".strip() + "] ", arguments.log)
    module = importlib.import_module(f"genofit.steps.{STEPS[arguments.step]}")
    getattr(module, arguments.step)(job)
    usage = _usage() | {"seconds": time.monotonic() - started}
    record = {"step": arguments.step, "stem": job.stem, "warnings": collected_warnings}
    write_json(arguments.marker, record | usage)
    log.debug(f"Done in {usage['seconds']:.1f} s, with a peak of {usage['peak_mb']:.0f} MB.")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=STEPS)
    for name in ("plan", "log", "marker"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    for name, default in (("stem", ""), ("batch", "1of1"), ("link", "1of1")):
        parser.add_argument(f"--{name}", default=default)
    return parser.parse_args()


def _usage() -> dict[str, Any]:
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = own.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    with suppress(OSError, IndexError):
        # On Linux, ru_maxrss starts at the size of the Snakemake process that forked this one.
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    cpu_seconds = sum(each.ru_utime + each.ru_stime for each in (own, children))
    return {"cpu_seconds": cpu_seconds, "peak_mb": peak}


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
    try:
        write_json(path, message)
    except (UserError, OSError):
        say(f"Error: {message}")


if __name__ == "__main__":
    sys.exit(main())
