"""From one model's fits of a trait to everything that is reported of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from genofit.evaluation.liability import observed_to_liability
from genofit.models.baseline import Baseline, fit_covariates
from genofit.models.environment_metrics import EnvironmentMetrics
from genofit.models.fit import Fit
from genofit.models.fitted_noise import cross_validation_inflation
from genofit.models.heavy_tails import allow_for_heavy_tails
from genofit.models.method import Method
from genofit.models.metrics import CROSS_VALIDATION, TEST, EvaluationSet, Metrics, metric_tables
from genofit.models.missing_levels import with_missing_at_mean
from genofit.models.predictor import Predictor
from genofit.study.names import setting_of
from genofit.study.study import Study
from genofit.study.trait import Trait


@dataclass(frozen=True)
class TraitResult:
    """What one model gives for one trait."""

    trait: Trait
    final_fit: Fit
    covariates_alone: Fit  # the final fit without genotypes, the baseline of a scored cohort
    # For each individual, by the fit that did not train on it. NaN where there is no such fit.
    predicted: np.ndarray
    held_out_value: np.ndarray  # the genetic part of that prediction
    metrics: list[Metrics]  # of cross-validation and of the test set, where those exist

    @cached_property
    def tables(self) -> dict[str, list[Any]]:
        """This result's rows of each output table, by the table's name."""
        return {**self.final_fit.tables, **metric_tables(self.metrics)}

    def metrics_of(self, split: str) -> Metrics:
        """Return the metrics of the named split, which must exist."""
        [metrics] = [metrics for metrics in self.metrics if metrics.evaluated.split == split]
        return metrics


def evaluate_model(
    method: Method,
    study: Study,
    traits: Sequence[Trait],
    fits_by_trait: Iterable[list[Fit]],
    prevalences: Mapping[str, Any],
) -> Iterator[TraitResult]:
    """Yield the result of each of a batch of traits, given the method's fits of them."""
    joint_baselines = method.fit_joint_baseline(study, traits)
    for index, (trait, fits) in enumerate(zip(traits, fits_by_trait, strict=True)):
        joint_baseline = None if joint_baselines is None else joint_baselines[index]
        yield evaluate_fits(study, trait, fits, setting_of(prevalences, trait), joint_baseline)


def evaluate_fits(
    study: Study,
    trait: Trait,
    fits: Sequence[Fit],
    prevalence: float | None = None,
    joint_baseline: Sequence[Fit] | None = None,
) -> TraitResult:
    """Predict each record by the fit that held it out, and measure that against the baseline."""
    fits = with_missing_at_mean(study, trait, fits)
    if joint_baseline is not None:
        joint_baseline = with_missing_at_mean(study, trait, joint_baseline)
    predictor = Predictor(study, trait)
    covariate_fits = fit_covariates(study, trait)
    if trait.splits.environment is None:
        baseline = Baseline.of(study, trait, covariate_fits, joint_baseline)
    else:
        from genofit.models import retested  # it imports the mixed models

        fits = retested.without_unreplicated_effects(study, trait, fits)
        baseline = retested.own_records_baseline(study, trait, fits, covariate_fits, joint_baseline)
    predicted = predictor.predict_records(fits)
    genetic_value = predictor.genetic_values_of_records(fits)
    usual_conditions = study.mean_conditions(trait.training_rows())
    inflation = cross_validation_inflation(study, trait, fits)
    final_fit = allow_for_heavy_tails(fits[-1], study, trait)
    return TraitResult(
        trait=trait,
        final_fit=_with_liability_shares(final_fit, trait, prevalence),
        covariates_alone=covariate_fits[-1],
        predicted=predictor.predict_individuals(fits, usual_conditions),
        held_out_value=predictor.genetic_values_of_individuals(fits),
        metrics=[
            metrics_class(evaluated)(evaluated, predicted, genetic_value, prevalence)
            for evaluated in evaluation_sets(study, trait, baseline, inflation)
        ],
    )


def metrics_class(evaluated: EvaluationSet) -> type[Metrics]:
    """Return the class that computes the statistics of this set of records."""
    if evaluated.split == CROSS_VALIDATION and evaluated.trait.splits.environment is not None:
        return EnvironmentMetrics
    return Metrics


def _with_liability_shares(fit: Fit, trait: Trait, prevalence: float | None) -> Fit:
    """Return the final fit with `share_liability` in its rows of variance.tsv, given a prevalence.

    The residual takes what the other components leave.
    """
    if not prevalence or "variance" not in fit.tables:
        return fit
    factor = observed_to_liability(prevalence, trait.values[trait.training_rows()].mean())
    rows = fit.tables["variance"]
    shares = {row["component"]: factor * row["share"] for row in rows}
    shares["residual"] = 1 - sum(share for name, share in shares.items() if name != "residual")
    rows = [
        row | {"share_liability": float(np.clip(shares[row["component"]], 0, 1))} for row in rows
    ]
    return replace(fit, tables={**fit.tables, "variance": rows})


def evaluation_sets(
    study: Study, trait: Trait, baseline: Baseline, inflation: float = 1.0
) -> list[EvaluationSet]:
    """Return the trait's cross-validated records and its test set, leaving out an empty one.

    `inflation` is the factor on the variance of a statistic of the cross-validated records.
    """
    cross_validated = trait.cross_validated_rows()
    sets = [
        EvaluationSet(CROSS_VALIDATION, study, trait, cross_validated, baseline, inflation),
        EvaluationSet(TEST, study, trait, trait.test_rows(), baseline),
    ]
    return [evaluated for evaluated in sets if evaluated.rows.any()]
