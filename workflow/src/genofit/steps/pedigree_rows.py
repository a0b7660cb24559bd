"""The rows that predictions/ has for individuals that are only in the pedigree."""

from dataclasses import replace

from genofit.models.fit import Fit
from genofit.models.predictor import predict_at_covariates
from genofit.steps.further_rows import Columns, with_further_rows
from genofit.study.saved import Selection
from genofit.study.trait import Trait


def with_pedigree_rows(
    columns: Columns, selection: Selection, trait: Trait, fit: Fit, *, lower_is_better: bool
) -> Columns:
    """Return the study's columns of predictions/, continued for any pedigree-only individuals.

    All are ranked together. `fit` is the final one. They are predicted at the mean covariates of
    the training records.
    """
    values = fit.pedigree_only
    if values is None or selection.pedigree is None:
        return columns
    names = selection.pedigree.listed_names
    mean_covariates = selection.study.design[trait.training_rows(), 1:].mean(axis=0)
    predicted = predict_at_covariates(trait.kind, replace(values, fixed=fit.fixed), mean_covariates)
    return with_further_rows(
        columns, fit, names, values, predicted, lower_is_better=lower_is_better
    )
