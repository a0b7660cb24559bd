"""The one place where fits become predictions.

    prediction = inverse_link(x'b + Σ random effects + additive + non-additive + environmental)

Cross-validated records, the test set, scored cohorts and the baseline all go through here. So they
agree by construction, and no model can predict a record by a fit that trained on it.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from genofit.models.fit import Fit
from genofit.study.kinds import TraitKind
from genofit.study.study import Study
from genofit.study.trait import Trait


def linear_predictor(fit: Fit, study: Study, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return the sum of all the fit's effects for the chosen records, on the scale of the link."""
    total = study.design[rows] @ fit.fixed
    for column, labels in study.records.random.items():
        effects = fit.random.get(column, {})
        # A level that the fit has not met has no effect. Nor has a missing one, whose code is -1.
        effect_of_code = np.array([*(effects.get(level, 0.0) for level in labels.names), 0.0])
        total += effect_of_code[labels.codes[rows]]
    return total + _individual_effects(fit, study.records.individual[rows])


def predict_at_covariates(kind: TraitKind, fit: Fit, covariates: np.ndarray) -> np.ndarray:
    """Return the prediction for each of a fit's genetic values, at one value of each covariate."""
    fixed_part = fit.fixed[0] + covariates @ fit.fixed[1:]
    return kind.inverse_link(fixed_part + fit.genetic_value)


def _individual_effects(fit: Fit, individuals: np.ndarray) -> np.ndarray:
    """Return the sum of the genetic and environmental values of the individuals, given by index."""
    total = np.zeros(len(individuals))
    for values in (fit.additive, fit.nonadditive, fit.environmental):
        if values is not None:
            total += values[individuals]
    return total


class Predictor:
    """Predicts one trait from its fits, which are given in the order of the trait's splits.

    Each record is predicted by the fit that is evaluated on it, or else by the final fit. A record
    that only the final fit could predict, and that trained it, gets NaN.
    """

    def __init__(self, study: Study, trait: Trait) -> None:
        self.study = study
        self.trait = trait

    @cached_property
    def _held_out_rows(self) -> list[np.ndarray]:
        """For each fit, the indices of the records that it predicts."""
        predicting_fit = self.trait.predicting_fit()
        return [
            np.flatnonzero((predicting_fit == fit) & ~self.trait.training_rows(fit))
            for fit in range(self.trait.splits.n_fits)
        ]

    def predict_records(self, fits: Sequence[Fit]) -> np.ndarray:
        """Return each record's held-out prediction, in the trait's units or as a probability."""
        predicted = np.full(len(self.study.records), np.nan)
        for fit, rows in zip(fits, self._held_out_rows, strict=True):
            predicted[rows] = self.trait.kind.inverse_link(linear_predictor(fit, self.study, rows))
        return predicted

    def predict_in_sample(self, fit: Fit) -> np.ndarray:
        """Return one fit's prediction of every record, even of those that it trained on."""
        return self.trait.kind.inverse_link(linear_predictor(fit, self.study))

    def genetic_values_of_records(self, fits: Sequence[Fit]) -> np.ndarray:
        """Return the genetic part of each record's held-out prediction."""
        held_out = np.full(len(self.study.records), np.nan)
        for fit, rows in zip(fits, self._held_out_rows, strict=True):
            values = fit.genetic_value
            held_out[rows] = 0.0 if values is None else values[self.study.records.individual[rows]]
        return held_out

    def genetic_values_of_individuals(self, fits: Sequence[Fit]) -> np.ndarray:
        """Return each individual's held-out genetic value.

        It is that of its last shown record. Without a record of the trait, it is the final fit's.
        """
        final_values = fits[-1].genetic_value
        values = np.zeros(len(self.study.individuals))
        if final_values is not None:
            values[:] = final_values
        last_record = self.study.last_record(self.trait.shown_rows(self.study))
        is_phenotyped = last_record >= 0
        values[is_phenotyped] = self.genetic_values_of_records(fits)[last_record[is_phenotyped]]
        return values

    def predict_individuals(self, fits: Sequence[Fit], conditions: np.ndarray) -> np.ndarray:
        """Return each individual's held-out prediction: the weighted mean over its shown records.

        An individual with no record of the trait is predicted by the final fit, without random
        effects. `conditions` gives it a value of each covariate that varies by record; NaN there
        stands for the individual's own mean.
        """
        predicted = self.predict_records(fits)
        if self.study.records.is_one_each:
            return predicted
        is_shown = self.trait.shown_rows(self.study)
        means = self.study.individual_means(np.where(is_shown, predicted, np.nan))
        unphenotyped = np.flatnonzero(~self.study.individuals_with(is_shown))
        means[unphenotyped] = self._predict_without_records(fits[-1], unphenotyped, conditions)
        return means

    def _predict_without_records(
        self, fit: Fit, individuals: np.ndarray, conditions: np.ndarray
    ) -> np.ndarray:
        """Return the predictions of the individuals, given by index, in the stated conditions."""
        covariates = self.study.individuals.covariates[individuals]
        is_stated = ~np.isnan(conditions)
        covariates[:, self.study.records.varying_columns[is_stated]] = conditions[is_stated]
        fixed_part = fit.fixed[0] + covariates @ fit.fixed[1:]
        return self.trait.kind.inverse_link(fixed_part + _individual_effects(fit, individuals))
