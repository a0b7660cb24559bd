"""Run the bayes model for some traits, in as many instalments as the caller likes."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from genofit.models.bayes.calibration import left_out_values
from genofit.models.bayes.convergence import ChainAgreement
from genofit.models.bayes.layout import SamplerSettings
from genofit.models.bayes.outcome import TraitOutcome
from genofit.models.bayes.sampler import Sampler, SamplerPhase
from genofit.models.bayes.threads import SamplerThreads
from genofit.models.fit import Fit
from genofit.models.method import Allowance
from genofit.notices import warn
from genofit.progress import progress
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60.0  # the least time between checkpoints
WORK_PER_CHECKPOINT = 30  # on a slow disk, work this many times as long as saving took


def advance(
    genotypes: Genotypes,
    study: Study,
    traits: Sequence[Trait],
    allowance: Allowance,
    settings: SamplerSettings | None = None,
) -> list[list[Fit]]:
    """Resume from the allowance's folder, and work until its share is done.

    At a share of 1, return for each trait a fit for each of its splits; before that, an empty list.
    A trait's result does not depend on the allowance, the other traits, or earlier stops.
    """
    traits_by_settings = defaultdict(list)
    for trait in traits:
        traits_by_settings[settings or _settings_for(trait)].append(trait)
    fits_by_name = {}
    for number, (shared_settings, alike) in enumerate(traits_by_settings.items()):
        folder = allowance.folder / f"group{number}" if number else allowance.folder
        group_allowance = replace(allowance, folder=folder)
        for outcome in _run_sampler(genotypes, study, alike, group_allowance, shared_settings):
            fits_by_name[outcome.trait.name] = _finished_fits(outcome, study)
    return [fits_by_name[trait.name] for trait in traits] if fits_by_name else []


def _settings_for(trait: Trait) -> SamplerSettings:
    """Return the sampler's settings for a trait that has one record for each sample."""
    n_training = int(trait.training_rows().sum())
    return SamplerSettings.for_size(len(trait.values), trait.splits.n_fits, n_training)


def _finished_fits(outcome: TraitOutcome, study: Study) -> list[Fit]:
    """Return a trait's calibrated fits, and warn if the covariates left it nothing to fit."""
    fits = outcome.calibrated_fits(study.design)
    if not np.asarray(fits[-1].additive).any():
        name = outcome.trait.name
        warn(
            "explained_by_covariates",
            f"bayes gives every variant a weight of 0: the covariates explain {name}.",
            trait=name,
        )
    return fits


class TargetFits:
    """The uncalibrated fits of one trait to targets that took the place of its values."""

    def __init__(self, outcome: TraitOutcome, design: np.ndarray) -> None:
        self._outcome = outcome
        self._design = design

    @property
    def values(self) -> np.ndarray:
        """Z times each fit's weights, as fits × individuals."""
        return self._outcome.genetic_values

    def left_out_values(self, fit: int) -> np.ndarray:
        """Return the leave-one-out value of each of a fit's training individuals, ascending.

        Only a trait whose kind calibrates on such values has them.
        """
        posterior = self._outcome.posteriors[fit]
        individuals = posterior.training_samples
        return left_out_values(posterior, self._design[individuals])[np.argsort(individuals)]

    def weights(self) -> np.ndarray:
        """Return the final fit's weight of each variant, on standardised genotypes."""
        return self._outcome.weights()

    def inclusion(self) -> np.ndarray:
        """Return each variant's inclusion probability in the final fit; NaN if it is doubtful."""
        return self._outcome.inclusion()

    def regions(self) -> np.ndarray:
        """Return the final fit's chunks × (variance_share, probability)."""
        return self._outcome.regions.summary()


def fit_targets(
    genotypes: Genotypes, study: Study, trait: Trait, allowance: Allowance, targets: np.ndarray
) -> TargetFits:
    """Fit `targets` (fits × individuals) in place of the trait's values, and return the results.

    The study must have one record for each genotyped individual, and the allowance a share of 1.
    """
    [outcome] = _run_sampler(genotypes, study, [trait], allowance, _settings_for(trait), [targets])
    return TargetFits(outcome, study.design)


def _run_sampler(
    genotypes: Genotypes,
    study: Study,
    traits: Sequence[Trait],
    allowance: Allowance,
    settings: SamplerSettings,
    targets: Sequence[np.ndarray] | None = None,
) -> list[TraitOutcome]:
    """Do the allowance's share. If that ends the fit, report convergence and return the results."""
    label = f"bayes, {traits[0].name}"
    if len(traits) > 1:
        label += f" and {len(traits) - 1} more"
    allowance.folder.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1), SamplerThreads(allowance.threads) as threads:
        sampler = Sampler(genotypes, study, traits, allowance, settings, threads, targets)
        _work_until(allowance.share, sampler, label)
    if allowance.share < 1:
        return []
    for outcome in sampler.outcomes:
        ChainAgreement.of(outcome.posteriors).report(outcome.trait.name)
        outcome.warn_of_doubtful_variants()
    return sampler.outcomes


def _work_until(share: float, sampler: Sampler, label: str) -> None:
    """Take steps until this share of the fit is done. Save now and then, and after the last."""
    phases = sampler.phases()
    steps_due = steps_within(share, phases)
    next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
    steps_before_phase = 0
    for phase in phases:
        first_step = int(sampler.steps_done) - steps_before_phase
        steps = range(first_step, min(steps_due - steps_before_phase, phase.n_steps))
        steps_before_phase += phase.n_steps
        if not steps:
            continue
        heading = f"{label}: {phase.name}"
        log.info(f"{heading} {steps.start + 1:,} to {steps.stop:,} of {phase.n_steps:,}")
        for step in progress(steps, len(steps), heading):
            phase.do_step(step)
            sampler.steps_done += 1
            if time.monotonic() >= next_checkpoint or sampler.steps_done == steps_due:
                next_checkpoint = _save_and_schedule(sampler)


def _save_and_schedule(sampler: Sampler) -> float:
    """Save a checkpoint, and return when the next is due, by the monotonic clock."""
    started = time.monotonic()
    sampler.save_checkpoint()
    saving_seconds = time.monotonic() - started
    return started + max(CHECKPOINT_SECONDS, WORK_PER_CHECKPOINT * saving_seconds)


def steps_within(share: float, phases: list[SamplerPhase]) -> int:
    """Return how many steps, from the first, fit within this share of the expected time."""
    seconds_per_step = [phase.seconds / phase.n_steps for phase in phases]
    seconds_of_steps = np.repeat(seconds_per_step, [phase.n_steps for phase in phases])
    finish_times = np.cumsum(seconds_of_steps)
    return int(np.searchsorted(finish_times, share * finish_times[-1], side="right"))
