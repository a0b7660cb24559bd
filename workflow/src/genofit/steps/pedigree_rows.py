"""The rows that predictions/ has for individuals that are only in the pedigree."""

from dataclasses import replace

import numpy as np

from genofit.models.fit import Fit
from genofit.models.predictor import Predictor
from genofit.steps.further_rows import Columns, with_further_rows
from genofit.steps.value_columns import genetic_value_of
from genofit.study.saved import Selection
from genofit.study.study import Study
from genofit.study.trait import Trait


def with_pedigree_rows(
    columns: Columns, selection: Selection, trait: Trait, fit: Fit, *, lower_is_better: bool
) -> Columns:
    """Return the study's columns of predictions/, continued for any pedigree-only individuals.

    All are ranked together. `fit` is the final one.
    """
    values = fit.pedigree_only
    if values is None or selection.pedigree is None:
        return columns
    names = selection.pedigree.listed_names
    predicted = _predict_at_mean_covariates(selection.study, trait, fit, values)
    return with_further_rows(
        columns, fit, names, values, predicted, lower_is_better=lower_is_better
    )


def _predict_at_mean_covariates(study: Study, trait: Trait, fit: Fit, values: Fit) -> np.ndarray:
    """Return the predictions for these genetic values, at the training records' mean covariates."""
    mean_of_fixed_effects = np.mean((study.design @ fit.fixed)[trait.training_rows()])
    n_individuals = len(genetic_value_of(values))
    without_covariates = Study.of_genotyped(np.empty((n_individuals, 0)), study.seed)
    at_mean = replace(values, fixed=np.array([mean_of_fixed_effects]))
    return Predictor(without_covariates, trait).predict_in_sample(at_mean)
