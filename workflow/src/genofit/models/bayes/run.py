"""Run the bayes model for one trait, in as many instalments as the caller likes."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from genofit.models.bayes import layout
from genofit.models.bayes.chains import Settings
from genofit.models.bayes.fit import Fit, Phase
from genofit.models.bayes.segments import Each
from genofit.models.prediction import Prediction
from genofit.progress import progress
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60.0
WORK_PER_CHECKPOINT = 30  # on a slow disk, work this many times as long as saving took


def advance(
    genotypes: Genotypes,
    study: Study,
    trait: Trait,
    folder: Path,
    share: float = 1.0,
    threads: int = 1,
    tile_samples: int = 10_000,
    settings: Settings | None = None,
) -> Prediction | None:
    """Resume from `folder`, and work until `share` of the fit is done; at 1, return it.

    The result does not depend on `threads`, `tile_samples`, or where earlier calls stopped.
    """
    if not 0 < share <= 1:
        raise ValueError(f"share must be above 0 and at most 1, not {share}")
    n = genotypes.n_samples
    settings = settings or Settings(layout.passes(n), layout.sweeps(n))
    folder.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1), _workers(threads) as each:
        fit = Fit(genotypes, study, trait, folder, settings, tile_samples, each)
        _work_until(share, fit, f"bayes, {trait.name}")
        if share < 1:
            return None
        prediction = fit.prediction()
    fit.convergence().report(trait.name)
    if not prediction.genetic_value.any():
        log.warning(
            f"bayes gives every variant a weight of 0: the covariates explain {trait.name}."
        )
    return prediction


def _work_until(share: float, fit: Fit, label: str) -> None:
    phases = fit.phases()
    stop, first = steps_within(share, phases), 0
    due = time.monotonic() + CHECKPOINT_SECONDS
    for phase in phases:
        todo = range(int(fit.done) - first, min(stop - first, phase.steps))
        first += phase.steps
        if not todo:
            continue
        log.info(f"{label}: {phase.name} {todo.start + 1:,} to {todo.stop:,} of {phase.steps:,}")
        for step in progress(todo, len(todo), f"{label}: {phase.name}"):
            phase.action(step)
            fit.done += 1
            if (now := time.monotonic()) >= due or fit.done == stop:
                fit.save()
                pause = WORK_PER_CHECKPOINT * (time.monotonic() - now)
                due = now + max(CHECKPOINT_SECONDS, pause)


def steps_within(share: float, phases: list[Phase]) -> int:
    """How many steps make up `share` of the expected time."""
    reached = np.cumsum(
        np.repeat([s.seconds / s.steps for s in phases], [s.steps for s in phases]),
    )
    return int(np.searchsorted(reached, share * reached[-1], "right"))


@contextmanager
def _workers(threads: int) -> Iterator[Each]:
    with ThreadPoolExecutor(threads) as pool:

        def each(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
            return list(pool.map(function, items) if threads > 1 else map(function, items))

        yield each
