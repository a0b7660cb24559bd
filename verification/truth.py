"""What a study's fits are really worth, measured in a large fresh sample of its population.

Only the fits come from genofit. None of its statistics is used here. HELD_TO_COVER says what each
interval is compared with.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from genofit.in_process import StudyResults
from genofit.models.baseline import fit_covariates
from genofit.models.fit import Fit
from genofit.models.predictor import linear_predictor
from genofit.study.trait import Trait
from verification.simulation import N_BLOCKS, N_SITES, TRAIT, Records, Simulation

HELD_TO_COVER = {
    "r2": (
        "1 − the mean squared error over the trait's variance, in fresh records of the same "
        "population, sites and blocks. For a test set the error is the final fit's. For "
        "cross-validation it is the mean over the folds' own fits, weighted by the records that "
        "each predicted, and then over any repeats. The fresh individuals come from the study's "
        "families, or from new ones where whole families were held out."
    ),
    "gain": "That R², less the same of the fits without genotypes, or less 0 if there are none.",
    "genetic_r": (
        "The correlation, in those fresh records, of the same fits' genetic values with the trait, "
        "both adjusted for the fixed covariates. With a random column, the trait first loses what "
        "the fits without genotypes predict."
    ),
    "difference": "The true R² of the model, less that of `ridge` or `gblup` on the same folds.",
    "heritability": (
        "The share of the population's variance, after the fixed covariates and at the mean "
        "weight, that a regression on the true genetic value explains. So it is on the observed "
        "scale, and is that of the effects that were drawn. It is not checked for a Gaussian "
        "kernel alone, nor where a trait with a threshold has weights, which are then no inverse "
        "variances."
    ),
    "genetic_correlation": "The correlation of the two traits' true genetic values.",
}


class Truth:
    """The true worth of the fits of one study with genetics."""

    def __init__(self, simulation: Simulation, results: StudyResults) -> None:
        self._simulation = simulation
        self._results = results
        self._recipe = simulation.recipe
        self._fresh = simulation.fresh
        self._observed = simulation.trait_values(self._fresh.records.liability)[:, 0]

    def accuracy(self, model: str, split: str) -> dict[str, float]:
        """Return a model's true `r2`, `gain` and `genetic_r` in a split, averaged over repeats."""
        repeats = zip(
            self._results.results[model, TRAIT], self._results.fits[model, TRAIT], strict=True
        )
        by_repeat = [self._accuracy(result.trait, fits, split) for result, fits in repeats]
        return dict(zip(("r2", "gain", "genetic_r"), np.mean(by_repeat, axis=0), strict=True))

    def heritability(self) -> float:
        """Return the share of the adjusted trait's variance that is linear in its genetic value."""
        records = self._fresh.records
        observed = self._simulation.trait_values(records.liability_at_mean_weight)[:, 0]
        value = self._fresh.genetic_value[records.individual, 0]
        return squared_correlation(value, self._adjusted(observed))

    def genetic_correlation(self) -> float:
        """Return the correlation of the two traits' genetic values in the population."""
        return float(np.corrcoef(self._fresh.genetic_value.T)[0, 1])

    def _accuracy(self, trait: Trait, fits: Sequence[Fit], split: str) -> list[float]:
        """Return the true R², gain and genetic correlation of one repeat's fits."""
        is_evaluated = trait.test_rows() if split == "test" else trait.cross_validated_rows()
        n_predicted = np.bincount(trait.predicting_fit()[is_evaluated], minlength=len(fits))
        has_baseline = self._recipe.has_covariates or self._recipe.has_blocks
        baseline_fits = fit_covariates(self._results.study, trait)
        moments = []
        for index in np.flatnonzero(n_predicted):
            value = self._genetic_values(fits[index])
            predicted = self._inverse_link(self._nongenetic_part(fits[index]) + value)
            baseline = self._observed.mean()
            if has_baseline:
                baseline = self._inverse_link(self._nongenetic_part(baseline_fits[index]))
            to_rank = self._observed - baseline if self._recipe.has_blocks else self._observed
            adjusted_trait = self._adjusted(to_rank)
            adjusted_value = value - value.mean()  # it is independent of the covariates
            moments.append(
                [
                    np.mean((self._observed - predicted) ** 2),
                    np.mean((self._observed - baseline) ** 2),
                    np.mean(adjusted_value * adjusted_trait),
                    np.mean(adjusted_value**2),
                    np.mean(adjusted_trait**2),
                ]
            )
        pooled = np.average(moments, axis=0, weights=n_predicted[n_predicted > 0])
        error, baseline_error, covariance, value_variance, trait_variance = pooled
        variance = self._observed.var()
        genetic_r = covariance / np.sqrt(value_variance * trait_variance) if value_variance else 0.0
        return [1 - error / variance, (baseline_error - error) / variance, genetic_r]

    def _genetic_values(self, fit: Fit) -> np.ndarray:
        """Return the fit's genetic value of each fresh record, from those of the `candidates`."""
        values = fit.genetic_value[self._recipe.n_samples :]
        fresh_values = self._linear_extension @ values if self._recipe.is_linear else values
        return fresh_values[self._fresh.records.individual]

    @cached_property
    def _linear_extension(self) -> np.ndarray:
        """The matrix that takes a linear function of the study's genotypes to the fresh ones."""
        return linear_extension(self._simulation.study.genotypes, self._fresh.genotypes)

    def _nongenetic_part(self, fit: Fit) -> np.ndarray:
        """Return the sum of the fit's fixed and random effects in each fresh record."""
        effects = replace(fit, additive=None, nonadditive=None, environmental=None)
        records = self._simulation.study.records
        in_study = linear_predictor(effects, self._results.study)[: len(records.age)]
        conditions = np.column_stack(
            [records.age, np.eye(N_SITES)[records.site], np.eye(N_BLOCKS)[records.block]]
        )
        coefficients = np.linalg.lstsq(conditions, in_study, rcond=None)[0]
        if not np.allclose(conditions @ coefficients, in_study, atol=1e-6):
            raise AssertionError("The fit has effects besides those of age, site and block.")
        slope, site_effects, block_effects = np.split(coefficients, [1, 1 + N_SITES])
        fresh = self._fresh.records
        return slope * fresh.age + site_effects[fresh.site] + block_effects[fresh.block]

    def _inverse_link(self, total: np.ndarray) -> np.ndarray:
        """Return the prediction of the trait, given the sum of all effects."""
        return expit(total) if self._recipe.prevalence else total

    def _adjusted(self, values: np.ndarray) -> np.ndarray:
        """Return the fresh records' values, less their regression on any fixed covariates."""
        if self._recipe.has_covariates:
            return _adjusted_for_covariates(values, self._fresh.records)
        return values - values.mean()


def candidates(simulation: Simulation) -> np.ndarray:
    """Return the genotypes without phenotypes that a run needs, for `Truth` to judge its fits.

    For a linear model they are copies of the study's own, which change no variant's frequency. The
    originals would not do: a stack gives its training samples the values of inner folds' fits. For
    any other model they are the fresh sample.
    """
    sample = simulation.study if simulation.recipe.is_linear else simulation.fresh
    return sample.genotypes


def linear_extension(genotypes: np.ndarray, fresh_genotypes: np.ndarray) -> np.ndarray:
    """Return fresh individuals × individuals, which extends values that are linear in genotypes.

    The values must have a mean of 0. Variants that the study cannot tell apart share an effect.
    """
    varies = genotypes.std(axis=0) > 0
    mean = genotypes[:, varies].mean(axis=0)
    to_weights = np.linalg.pinv(genotypes[:, varies] - mean, rcond=1e-9)
    return (fresh_genotypes[:, varies] - mean) @ to_weights


def squared_correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Return the squared correlation of x and y, or 0 if either is constant."""
    return float(np.corrcoef(x, y)[0, 1] ** 2) if np.ptp(x) and np.ptp(y) else 0.0


def _adjusted_for_covariates(values: np.ndarray, records: Records) -> np.ndarray:
    """Return the residuals of the values from a regression on site and age."""

    def within_sites(column: np.ndarray) -> np.ndarray:
        means = np.bincount(records.site, column) / np.bincount(records.site)
        return column - means[records.site]

    age = within_sites(records.age)
    centred = within_sites(values)
    return centred - age * (age @ centred) / (age @ age)
