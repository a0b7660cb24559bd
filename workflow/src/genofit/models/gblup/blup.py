"""The best linear unbiased predictions (BLUP) of one training set, for one trait or several.

    u = Cov(u, y) Py

P is as in `gls.py`. Arguments named `trait` are indices among the model's traits. Results are in
the trait's own units.
"""

import numpy as np

from genofit.models.fit import Fit
from genofit.models.gblup.gls import DenseLeastSquares
from genofit.models.gblup.model import MixedModel, TermCovariance
from genofit.models.gblup.term import Role

# A smaller entry of P's diagonal is 0 but for rounding: a fixed effect fits that observation alone.
LEAST_PROJECTION = 1e-9


class Blup:
    """A solved mixed model. It holds a matrix of observations × observations, so do not keep it."""

    def __init__(self, model: MixedModel) -> None:
        """Solve the mixed model, and keep the coefficients from which all its predictions follow.

        Those are Py: the observations' residuals from the fixed effects, times their inverse
        covariance.
        """
        self.model = model
        self.solution = model.solve()
        # Py of the individuals' means, as trained × traits, with 0 where one lacks the trait.
        self._alphas = np.zeros((len(model.trained), len(model.records)))
        for trait in range(len(model.records)):
            alpha = self.solution.alpha[model.means_of(trait)]
            self._alphas[self._among_trained(trait), trait] = alpha

    def _among_trained(self, trait: int) -> np.ndarray:
        """Return the positions in `model.trained` of the individuals that have the trait."""
        return np.searchsorted(self.model.trained, self.model.records[trait].individuals)

    def effects(self, trait: int) -> Fit:
        """Return the trait's fixed and random effects, and every individual's values.

        `trait` is an index among the model's traits. An individual's values are the predicted
        effects of the relationship terms, summed by role: additive, non-additive or environmental.
        The non-additive ones are centred on the training individuals, and the intercept takes their
        mean.
        """
        model = self.model
        records = model.records[trait]
        fixed = records.fixed_on_design(self.solution.fixed[model.fixed_effects_of(trait)])

        values: dict[Role, np.ndarray] = {}
        for term_covariance in model.term_covariances:
            role = term_covariance.term.role
            values[role] = values.get(role, 0.0) + self.term_effects(term_covariance, trait)
        if model.error_correlation is not None:
            environmental = values[Role.ENVIRONMENTAL]
            environmental[model.trained] += self._errors_in_gaps(trait)
        if Role.NONADDITIVE in values:
            training_mean = values[Role.NONADDITIVE][model.trained].mean()
            values[Role.NONADDITIVE] -= training_mean
            fixed[0] += training_mean

        random = {
            name: dict(zip(records.random[name].levels, effects.tolist(), strict=True))
            for name, effects in self.level_effects(trait).items()
        }
        return Fit(
            fixed,
            random,
            additive=values.get(Role.ADDITIVE),
            nonadditive=values.get(Role.NONADDITIVE),
            environmental=values.get(Role.ENVIRONMENTAL),
        )

    def _errors_in_gaps(self, trait: int) -> np.ndarray:
        """Return for each trained individual the error in this trait that its others predict.

        That is for the records that its other traits were measured on. It is 0 for an individual
        that has a training record of this trait.
        """
        model = self.model
        errors = np.zeros(len(model.trained))
        for other, records in enumerate(model.records):
            with_other = self._among_trained(other)
            covariance = model.error_covariance(trait, other) * records.noise[: len(with_other)]
            errors[with_other] += covariance * self._alphas[with_other, other]
        errors[self._among_trained(trait)] = 0
        return model.records[trait].scale * errors

    def term_effects(self, term_covariance: TermCovariance, trait: int) -> np.ndarray:
        """Return one term's predicted effect on the trait, for every individual."""
        term, among_traits = term_covariance
        if not among_traits[trait].any():
            return np.zeros(term.n_individuals)
        return term.times(self.model.trained, self._coefficients(among_traits, trait))

    def level_effects(self, trait: int) -> dict[str, np.ndarray]:
        """Return for each random column the predicted effects of its levels on the trait.

        A random column is a factor of `covariates.random`, such as block. `trait` is an index among
        the model's traits, and the effects are in its own units.
        """
        records = self.model.records[trait]
        alpha = self.solution.alpha[self.model.observations_of(trait)]
        return {
            name: records.scale * variance * alpha @ records.random[name].incidence
            for name, variance in self.model.random_variances[trait].items()
        }

    def genetic_coefficients(self, trait: int) -> np.ndarray:
        """Return the c for which the genetic values are `model.genetic`[:, trained] @ c."""
        return self._coefficients(self.model.genetic_among_traits, trait)

    def _coefficients(self, among_traits: np.ndarray, trait: int) -> np.ndarray:
        """Return the c for which effects of covariance `among_traits` ⊗ K are K[:, trained] @ c."""
        return self.model.records[trait].scale * self._alphas @ among_traits[trait]

    def genetic_precision(self, trait: int) -> np.ndarray:
        """Return the matrix C, as trained × trained in single precision, that gives reliabilities.

        For an individual whose covariances with the trained under `model.genetic` are k, the
        variance of its predicted genetic value is k'Ck, in the units of `model.genetic`.

        `trait` is an index among the model's traits, and the trained are the individuals with a
        training record. C comes from P, the observations' inverse covariance with the fixed effects
        projected out.
        """
        model = self.model
        assert isinstance(self.solution, DenseLeastSquares), "genetic terms are not diagonal"
        projection = self.solution.projection
        if len(model.records) == 1:
            return projection[model.means_of(0), model.means_of(0)].astype(np.float32)

        # C = A P A', where A sums each individual's means of all traits, with these factors.
        among_traits = model.genetic_among_traits
        factors = among_traits[trait] / among_traits[trait, trait] ** 0.5
        n_trained = len(model.trained)
        left_product = np.zeros((n_trained, len(projection)))
        for other, factor in enumerate(factors):
            left_product[self._among_trained(other)] += factor * projection[model.means_of(other)]
        precision = np.zeros((n_trained, n_trained), np.float32)
        for other, factor in enumerate(factors):
            columns = left_product[:, model.means_of(other)]
            precision[self._among_trained(other)] += factor * columns.T
        return precision

    def left_out_values(self, trait: int) -> np.ndarray:
        """Return each training individual's prediction had its own mean of the trait been unknown.

        The individuals are those that have the trait, in ascending order. The prediction is without
        the fixed effects, and is exact for the model's variances.

        `trait` is an index among the model's traits. The leave-one-out error is (Py)_i / P_ii,
        where P is the observations' inverse covariance with the fixed effects projected out. An
        individual that a fixed effect fits alone gets 0.
        """
        records = self.model.records[trait]
        means = self.model.means_of(trait)
        fixed_effects = self.model.fixed_effects_of(trait)
        x = records.x[: len(records.individuals)]
        y = records.y[: len(records.individuals)]

        diagonal = self.solution.projection_diagonal()[means]
        is_informative = diagonal > LEAST_PROJECTION
        left_out_error = self.solution.alpha[means] / np.where(is_informative, diagonal, np.inf)
        influence = self.solution.influence_on_fixed()[means, fixed_effects]
        leverage = np.sum(x * influence, axis=1)
        left_out_fixed_part = x @ self.solution.fixed[fixed_effects] - leverage * left_out_error
        left_out = records.scale * (y - left_out_error - left_out_fixed_part)
        return np.where(is_informative, left_out, 0.0)
