"""Run the bayes model for some traits, in as many instalments as the caller likes."""

import logging
import time
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from genofit.models.bayes.convergence import Convergence
from genofit.models.bayes.fit import Fit, Phase
from genofit.models.bayes.layout import Settings
from genofit.models.bayes.outcome import Outcome
from genofit.models.bayes.threads import Threads
from genofit.models.method import Allowance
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
    traits: Sequence[Trait],
    allowance: Allowance,
    settings: Settings | None = None,
) -> list[Prediction]:
    """Resume from the allowance's folder, and work until its share is done; at 1, give the fits.

    A trait's result does not depend on the allowance, the other traits, or earlier stops.
    """
    outcomes = fit_outcomes(genotypes, study, traits, allowance, settings)
    predictions = [outcome.prediction() for outcome in outcomes]
    for trait, prediction in zip(traits, predictions, strict=False):
        if not prediction.genetic_value.any():
            log.warning(
                f"bayes gives every variant a weight of 0: the covariates explain {trait.name}."
            )
    return predictions


def fit_outcomes(
    genotypes: Genotypes,
    study: Study,
    traits: Sequence[Trait],
    allowance: Allowance,
    settings: Settings | None = None,
    targets: Sequence[np.ndarray] | None = None,
) -> list[Outcome]:
    settings = settings or Settings.for_size(genotypes.n_samples, len(study.splits.held_out))
    allowance.folder.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1), Threads(allowance.threads) as threads:
        where = allowance.folder, settings, allowance.tile_samples, threads
        fit = Fit(genotypes, study, traits, *where, targets)
        others = f" and {len(traits) - 1} more" * (len(traits) > 1)
        _work_until(allowance.share, fit, f"bayes, {traits[0].name}{others}")
    if allowance.share < 1:
        return []
    for outcome in fit.outcomes:
        Convergence.worst(outcome.fits).report(outcome.trait.name)
    return fit.outcomes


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
