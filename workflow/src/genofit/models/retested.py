"""The baseline of held-out environments, where an individual's own records elsewhere predict it.

Whatever lasts in an individual, genetic or not, reaches its genetic value through its own training
records. So the baseline uses those records too, and genotypes get credit only for what they add.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genofit.models.baseline import Baseline
from genofit.models.fit import Fit
from genofit.models.gblup.baseline import fit_without_genetics
from genofit.models.missing_levels import with_missing_at_mean
from genofit.models.predictor import Predictor
from genofit.study.study import Study
from genofit.study.trait import Trait


def without_unreplicated_effects(study: Study, trait: Trait, fits: Sequence[Fit]) -> list[Fit]:
    """Return the fits, of which any that trained without replicates has no environmental values.

    A joint model's are then the training records' errors, which say nothing of another environment.
    """
    return [
        fit if _has_replicates(study, trait, split) else replace(fit, environmental=None)
        for split, fit in enumerate(fits)
    ]


def own_records_baseline(
    study: Study,
    trait: Trait,
    fits: Sequence[Fit],
    covariate_fits: Sequence[Fit],
    joint_baseline: Sequence[Fit] | None,
) -> Baseline:
    """Return the baseline of the model whose `fits` these are, in held-out environments.

    `covariate_fits` and any `joint_baseline` are the fits without genotypes.
    """
    without_individuals = [replace(fit, environmental=None) for fit in covariate_fits]
    if not trait.retested_rows(study).any():
        return Baseline.of(study, trait, without_individuals, joint_baseline)
    nongenetic_fits = joint_baseline or covariate_fits
    if nongenetic_fits[-1].environmental is None:  # the covariates were fitted by least squares
        [mixed_fits] = fit_without_genetics(study, [trait])
        nongenetic_fits = with_missing_at_mean(study, trait, mixed_fits)
    own_record_fits = []
    for split, (nongenetic_fit, fit) in enumerate(zip(nongenetic_fits, fits, strict=True)):
        if not _has_replicates(study, trait, split):
            nongenetic_fit = _with_shrunken_residuals(study, trait, split, nongenetic_fit, fit)
        own_record_fits.append(nongenetic_fit)
    return Baseline.of(study, trait, without_individuals, own_record_fits)


def _has_replicates(study: Study, trait: Trait, split: int) -> bool:
    """Return whether any individual has two training records in the split, given by index."""
    rows = trait.training_rows(split)
    return bool(study.individuals_with(rows).sum() < rows.sum())


def _with_shrunken_residuals(
    study: Study, trait: Trait, split: int, nongenetic_fit: Fit, genetic_fit: Fit
) -> Fit:
    """Return the non-genetic fit, in which each individual keeps a share of its own residual.

    With one record of each individual, nothing tells how much of it lasts. So the share is the one
    that the genetic fit gives it: the slope of the genetic values on the residuals, in training.
    """
    rows = trait.training_rows(split)
    trained = study.records.individual[rows]
    without_individuals = replace(nongenetic_fit, environmental=None)
    expected = Predictor(study, trait).predict_in_sample(without_individuals)
    residuals = trait.values[rows] - expected[rows]
    genetic_value = genetic_fit.genetic_value
    if genetic_value is None or not np.ptp(residuals):
        return without_individuals
    share = np.cov(genetic_value[trained], residuals, ddof=0)[0, 1] / residuals.var()
    environmental = np.zeros(len(study.individuals))
    environmental[trained] = share * residuals
    return replace(nongenetic_fit, environmental=environmental)
