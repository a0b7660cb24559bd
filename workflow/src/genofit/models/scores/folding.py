"""Fits a method with scores among its covariates, and folds them into each fit's genetic part."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from genofit.models.fit import Fit
from genofit.models.known_part import ADDITIVE, with_known_part
from genofit.models.method import Allowance, Method
from genofit.models.predictor import linear_predictor
from genofit.models.scores.score_set import ScoreSet
from genofit.models.scores.shrinkage import shrunk_coefficients
from genofit.regression.fixed import FixedEffects
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait

LINK_STEP = 1e-3  # over which the slope of the inverse link is measured


def fit_with_scores(
    method: Method,
    genotypes: Genotypes,
    study: Study,
    traits: Sequence[Trait],
    allowance: Allowance,
    scores: ScoreSet,
) -> Iterator[list[Fit]]:
    """Yield what `method.fit` does, with the scores in each fit's genetic values and weights."""
    folding = ScoreFolding(study, scores)
    fits_by_trait = method.fit(genotypes, folding.with_scores, traits, allowance)
    # A job that does not finish the fit gets none.
    for trait, fits in zip(traits, fits_by_trait, strict=False):
        yield [folding.fold(fit, trait, split) for split, fit in enumerate(fits)]


class ScoreFolding:
    """Turns fits that have the scores as their last covariates into fits of the study itself."""

    def __init__(self, study: Study, scores: ScoreSet) -> None:
        self._study = study
        self._scores = scores
        self._standardised = scores.standardised(len(study.individuals))
        self.with_scores = study.with_covariates(self._standardised)

    def fold(self, fit: Fit, trait: Trait, split: int) -> Fit:
        """Return one split's fit with its scores shrunk, and among its genetic effects.

        It reads no value of the trait but those that the split trains on.
        """
        study = self._study
        rows = trait.training_rows(split)
        covariate_effects, unshrunk = np.split(fit.fixed, [1 + study.n_covariates])
        coefficients = shrunk_coefficients(unshrunk, self._information(fit, trait, rows))
        score_values = self._standardised @ coefficients

        # The covariates take back as much as they can express of what the scores give up.
        given_up = (self._standardised @ (unshrunk - coefficients))[study.records.individual[rows]]
        taken_back = FixedEffects.fit(study.design, rows).solve(given_up @ study.design[rows])
        additive = score_values if fit.additive is None else fit.additive + score_values
        folded = replace(fit, fixed=covariate_effects + taken_back, additive=additive)
        if fit.weights is None:
            return folded
        folded = replace(folded, weights=fit.weights + self._scores.variant_weights(coefficients))
        return with_known_part(folded, study, trait, score_values, ADDITIVE)

    def _information(self, fit: Fit, trait: Trait, rows: np.ndarray) -> np.ndarray:
        """Return the inverse sampling covariance of the scores' coefficients, by quasi-likelihood.

        Each training individual counts once. The model's own genetic effects count as noise.
        """
        study = self.with_scores
        inverse_link = trait.kind.inverse_link
        linear = linear_predictor(Fit(fit.fixed, fit.random), study)
        rise = inverse_link(linear + LINK_STEP) - inverse_link(linear - LINK_STEP)
        is_training = study.individuals_with(rows)

        def of_individuals(values: np.ndarray) -> np.ndarray:
            return study.individual_means(np.where(rows, values, np.nan))[is_training]

        slope = of_individuals(rise / (2 * LINK_STEP))
        residual = of_individuals(trait.values - inverse_link(linear))
        root_slope = np.sqrt(slope)[:, None]
        covariates = self._study.individuals.covariates[is_training]
        design = root_slope * np.column_stack([np.ones(len(slope)), covariates])
        scores = root_slope * self._standardised[is_training]
        scores -= design @ np.linalg.lstsq(design, scores, rcond=None)[0]

        degrees_of_freedom = max(len(slope) - len(fit.fixed), 1)
        dispersion = np.sum((residual - residual.mean()) ** 2) / degrees_of_freedom / slope.mean()
        if not dispersion > 0:  # the covariates leave nothing to explain
            return np.zeros((scores.shape[1], scores.shape[1]))
        return np.asarray(scores.T @ scores / dispersion)
