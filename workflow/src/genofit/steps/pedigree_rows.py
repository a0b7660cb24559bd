"""The rows that predictions/ has for individuals that are only in the pedigree."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from genofit.models.fit import Fit
from genofit.models.predictor import Predictor
from genofit.steps.value_columns import genetic_value_of, ranking_columns
from genofit.study.saved import Selection
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.tsv import MISSING, cells

Columns = Mapping[str, Iterable[str]]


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
    further = {
        "FID\tIID": (f"0\t{name}" for name in cells(names)),
        "split": repeat("unphenotyped", len(names)),
        "predicted": cells(_predict_at_mean_covariates(selection.study, trait, fit, values)),
        "genetic_value": cells(genetic_value_of(values)),
        "held_out_value": cells(genetic_value_of(values)),
    }
    continued = {
        heading: chain(texts, further.get(heading, repeat(MISSING, len(names))))
        for heading, texts in columns.items()
    }
    return {**continued, **ranking_columns(_joined(fit, values), lower_is_better=lower_is_better)}


def _predict_at_mean_covariates(study: Study, trait: Trait, fit: Fit, values: Fit) -> np.ndarray:
    """Return the predictions for these genetic values, at the training records' mean covariates."""
    mean_of_fixed_effects = np.mean((study.design @ fit.fixed)[trait.training_rows()])
    n_individuals = len(genetic_value_of(values))
    without_covariates = Study.of_genotyped(np.empty((n_individuals, 0)), study.seed)
    at_mean = replace(values, fixed=np.array([mean_of_fixed_effects]))
    return Predictor(without_covariates, trait).predict_in_sample(at_mean)


def _joined(first: Fit, second: Fit) -> Fit:
    """Return the genetic values and reliabilities of two sets of individuals, end to end."""
    arrays = {
        name: np.concatenate([getattr(first, name), getattr(second, name)])
        for name in ("additive", "nonadditive", "reliability")
        if getattr(first, name) is not None
    }
    return replace(first, **arrays)
