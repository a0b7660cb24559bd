"""From a scored cohort's genetic values to its predictions, and to their accuracy.

Both go through the predictor and the metrics that cross-validation uses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from genofit.models.baseline import Baseline, covariate_baseline, fit_covariates
from genofit.models.fit import Fit
from genofit.models.metrics import EXTERNAL, EvaluationSet, Metrics
from genofit.models.predictor import Predictor
from genofit.models.results import evaluation_sets, metrics_class
from genofit.notices import SampleIds, warn
from genofit.scoring.external import ScoredStudy, all_held_out
from genofit.scoring.saved import INDIVIDUALS, SavedModel
from genofit.scoring.trained import Reading, Trained, TraitModel
from genofit.seeds import random_stream
from genofit.study.folds import assign_folds
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.tables.samples import Samples

# A bare score takes its intercept and scale from cross-validation within the scored cohort.
BARE_SCORE_FOLDS = 10
MIN_VALUES_PER_EFFECT = 5


@dataclass(frozen=True)
class ModelOnCohort:
    """One trait of a saved model, applied to a scored cohort."""

    study: Study
    trait: Trait  # all its values are NaN if the cohort lacks it
    fit: Fit  # the model's effects, with this cohort's genetic values
    covariates_alone: Fit
    conditions: np.ndarray  # for an individual without records, as `Predictor` takes them

    @classmethod
    def of(
        cls, cohort: ScoredStudy, trained: TraitModel, reading: Reading, genetic: Fit
    ) -> "ModelOnCohort":
        """Join the model's fixed and random effects with the cohort's genetic values."""
        study, conditions = _in_usual_conditions(cohort.study, trained, reading)
        n_records = len(study.records)
        trait = cohort.traits.get(trained.name) or Trait(
            trained.name, trained.kind, np.full(n_records, np.nan), all_held_out(n_records)
        )
        fit = replace(genetic, fixed=trained.fit.fixed, random=trained.fit.random)
        return cls(study, trait, fit, trained.covariates_alone, conditions)

    def predict_individuals(self) -> np.ndarray:
        """Return each individual's prediction, in the trait's units or as a probability."""
        return Predictor(self.study, self.trait).predict_individuals([self.fit], self.conditions)

    def metrics(self, prevalence: float | None) -> Metrics:
        """Return the accuracy in the cohort's records of the trait."""
        predictor = Predictor(self.study, self.trait)
        baseline = Baseline.of(self.study, self.trait, [self.covariates_alone])
        evaluated = EvaluationSet(EXTERNAL, self.study, self.trait, self.trait.has_value, baseline)
        predicted = predictor.predict_records([self.fit])
        genetic_value = predictor.genetic_values_of_records([self.fit])
        return Metrics(evaluated, predicted, genetic_value, prevalence)


def _in_usual_conditions(
    study: Study, trained: TraitModel, reading: Reading
) -> tuple[Study, np.ndarray]:
    """Fill in the covariates that varied by record in training, such as the site, where unknown.

    Each takes its mean over this trait's training records. The study is returned with those that
    the cohort lacks filled in, beside the values for an individual that has no record.
    """
    covariates = study.individuals.covariates.copy()
    usual_of_column = np.full(study.n_covariates, np.nan)
    for column, usual in zip(reading.columns_by_row, trained.usual, strict=True):
        usual_of_column[column] = usual
        is_absent = (covariates[:, column] == reading.means[column]).all()
        if is_absent:
            covariates[:, column] = usual
    individuals = replace(study.individuals, covariates=covariates)
    return replace(study, individuals=individuals), usual_of_column[study.records.varying_columns]


def score_metrics_in_cohort(
    study: Study, trait: Trait, score: np.ndarray, prevalence: float | None, cohort_name: str
) -> Metrics:
    """Return a bare score's accuracy in a scored cohort, which is divided into folds for it."""
    is_phenotyped = study.individuals_with(trait.has_value)
    n_effects = study.n_covariates + 2  # with the intercept and the score's slope
    if is_phenotyped.sum() >= MIN_VALUES_PER_EFFECT * n_effects:
        folded_trait = replace(trait, splits=_random_splits(study, is_phenotyped))
        predicted = _predict_with_score(study, folded_trait, score)
        baseline = covariate_baseline(study, folded_trait)
    else:
        predicted = np.full(len(study.records), np.nan)
        baseline = Baseline(None)
        warn(
            "too_few_values_for_score",
            f'"{cohort_name}" has too few values of "{trait.name}" to give a bare score an R².',
            trait=trait.name,
        )
    evaluated = EvaluationSet(EXTERNAL, study, trait, trait.has_value, baseline)
    return Metrics(evaluated, predicted, score[study.records.individual], prevalence)


def score_metrics_in_study(
    study: Study, trait: Trait, score: np.ndarray, prevalence: float | None
) -> list[Metrics]:
    """Return a score's accuracy on the folds and the test set that the run's own models use."""
    predicted = _predict_with_score(study, trait, score)
    return [
        metrics_class(evaluated)(evaluated, predicted, score[study.records.individual], prevalence)
        for evaluated in evaluation_sets(study, trait, _baseline_of_score(study, trait))
    ]


def _baseline_of_score(study: Study, trait: Trait) -> Baseline:
    """Return what the study predicts without a score.

    In held-out environments a retested individual's own records count, as they do with the score.
    """
    if trait.splits.environment is None:
        return covariate_baseline(study, trait)
    from genofit.models.retested import own_records_baseline  # it imports the mixed models

    fits = fit_covariates(study, trait)
    return own_records_baseline(study, trait, fits, covariate_fits=fits, joint_baseline=None)


def _random_splits(study: Study, is_phenotyped: np.ndarray) -> Splits:
    """Return cross-validation over random folds of the phenotyped individuals."""
    shares = np.full(BARE_SCORE_FOLDS, 1 / BARE_SCORE_FOLDS)
    one_stratum = np.zeros(is_phenotyped.sum(), int)
    rng = random_stream(study.seed, "external")
    fold = np.full(len(is_phenotyped), BARE_SCORE_FOLDS)
    fold[is_phenotyped] = assign_folds(shares, one_stratum, None, rng)
    labels = [str(number + 1) for number in range(BARE_SCORE_FOLDS)]
    return Splits.cross_validation(fold[study.records.individual], labels)


def _predict_with_score(study: Study, trait: Trait, score: np.ndarray) -> np.ndarray:
    """Return each record's held-out prediction, with the score as one more covariate."""
    standardised = (score - score.mean()) / (score.std() or 1)
    with_score = study.with_covariates(standardised[:, None])
    return Predictor(with_score, trait).predict_records(fit_covariates(with_score, trait))


def warn_of_overlap(
    trained: Trained, samples: Samples, evaluated: Sequence[int] | np.ndarray, cohort_name: str
) -> None:
    """Warn if the evaluated samples, given by index or mask, may have trained the model.

    They stay in, since two cohorts may give different animals the same number.
    """
    if not isinstance(trained, SavedModel):
        warn(
            "overlap_unknown",
            f"{trained.path} does not say which samples it was trained on. If some are among "
            f'those that it is evaluated on here (cohort "{cohort_name}"), its R² is too high.',
        )
    elif trained.training_ids is None:
        warn(
            "overlap_unknown",
            f"{trained.path} comes without the training IDs ({INDIVIDUALS}), so overlap of "
            f'"{cohort_name}" with the training samples was not checked.',
        )
    elif shared := trained.trained_on(samples.fid[evaluated], samples.iid[evaluated]):
        warn(
            "overlap_with_training",
            f'{len(shared):,} phenotyped samples of "{cohort_name}" have the IID of a training '
            "sample, such as ",
            SampleIds(shared[:1]),
            ". If they are the same individuals, its R² there is too high: remove them from its "
            "`phenotypes`.",
        )
