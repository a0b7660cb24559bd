"""Which studies a run of the suite has, the processes that run them, and their outcomes."""

import logging
import time
import traceback
import zlib
from collections.abc import Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

from genofit.errors import UserError
from verification.check import Measure
from verification.checks import CHECKS
from verification.covering import levels_limited_to
from verification.features import FEATURES, Scenario
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_most, never, of, rate

MOST_REFUSED = 0.05  # so that refusing the hard studies is no way to meet the other targets


@dataclass(frozen=True)
class Task:
    """One study to simulate and check."""

    check_name: str
    measure: Measure
    scenario: Scenario
    seed: int  # of the whole run
    number: int  # among the studies of its check


def plan_tasks(seed: int, replicates: int, only: Collection[str] = ()) -> list[Task]:
    """Return a run's studies. `only` may name checks, and levels of any features."""
    levels = levels_limited_to(only)
    tasks = []
    for name in [name for name in CHECKS if name in only] or CHECKS:
        # Every check starts from the same stream, so each scenario runs with and without genetics.
        planned = CHECKS[name].plan(levels, replicates, np.random.default_rng(seed))
        for number, (measure, scenario) in enumerate(planned):
            tasks.append(Task(name, measure, scenario, seed, number))
    return tasks


def run_tasks(tasks: Sequence[Task], workers: int) -> pd.DataFrame:
    """Return a row for each measurement of each task. One worker means this process."""
    if workers == 1:
        rows_by_task = list(map(run_task, tasks))
    else:
        context = get_context("spawn")
        with ProcessPoolExecutor(workers, context, initializer=silence_warnings) as pool:
            rows_by_task = list(pool.map(run_task, tasks))
    return pd.DataFrame([row for rows in rows_by_task for row in rows])


def judge(rows: pd.DataFrame) -> list[Outcome]:
    """Return the outcome of every target of the checks that gave these rows."""
    outcomes = []
    for name, of_check in rows.groupby("check", sort=False):
        outcomes += CHECKS[name].judge(of_check)
    outcomes.append(rate("refused studies", of(rows, "refused").value, at_most(MOST_REFUSED)))
    outcomes.append(never("crashes", of(rows, "crashed").value))
    return outcomes


def silence_warnings() -> None:
    """Keep the warnings of thousands of studies off the terminal. Checks still get the notices."""
    logging.getLogger("genofit").setLevel(logging.ERROR)


def run_task(task: Task) -> list[dict[str, Any]]:
    """Return one study's rows. They say whether it was refused or crashed, and its CPU time."""
    rng = np.random.default_rng([task.seed, zlib.crc32(task.check_name.encode()), task.number])
    started = time.process_time()
    measurements = []
    refusal = ""
    crash = ""
    try:
        measurements = list(task.measure(task.scenario, task.seed, rng))
    except UserError as error:  # such as a fold without cases
        refusal = str(error)
    except Exception:  # one study's crash is a finding, and must not lose all the others
        crash = traceback.format_exc(limit=-2)
    measurements += [
        Measurement("refused", float(bool(refusal)), detail=" ".join(refusal.split())),
        Measurement("crashed", float(bool(crash)), detail=" ".join(crash.split())),
        Measurement("cpu_seconds", time.process_time() - started),
    ]
    study = {"check": task.check_name, "study": task.number}
    levels = dict(zip(FEATURES, task.scenario, strict=True))
    return [study | measurement._asdict() | levels for measurement in measurements]
