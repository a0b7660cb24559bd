"""From one trait's finished chains to its genetic values, its weights and its `Fit`s."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.models.bayes.arrays import Doubles, Indices, Singles
from genofit.models.bayes.calibration import left_out_values, robust_fixed_effects
from genofit.models.bayes.doubtful import doubtful_variants
from genofit.models.bayes.posterior import Posterior
from genofit.models.bayes.products import cross_product
from genofit.models.bayes.regions import RegionVariances
from genofit.models.bayes.segments import SegmentFile
from genofit.models.fit import Fit, Row, variance_row
from genofit.notices import warn
from genofit.study.genotypes import Genotypes
from genofit.study.kinds import LinearFit
from genofit.wording import counted

# Pooling copies every chain's sums, so it takes only this many variants at a time.
VARIANTS_POOLED_AT_ONCE = 4096
CREDIBLE_QUANTILES = (0.025, 0.975)
# Doubtful variants get a warning from this inclusion probability, or this share of the variance.
NOTABLE_INCLUSION = 0.5
NOTABLE_VARIANCE = 0.02


class TraitOutcome:
    """The results of all one trait's fits. They are complete once the sampler has scored them."""

    def __init__(
        self,
        posteriors: list[Posterior],
        genotypes: Genotypes,
        segments: SegmentFile,
        genetic_values: Doubles,
        folder: Path,
    ) -> None:
        """`posteriors` follow the trait's splits. `folder` is for the draws of the effects.

        Scoring fills `genetic_values`, as fits × samples, with Z times each fit's weights.
        """
        self._segments = segments
        self.posteriors = posteriors
        self._genotypes = genotypes
        self.final = posteriors[-1]
        self.trait = self.final.trait
        self.regions = RegionVariances(self.final, genotypes.chunks, folder)
        self.genetic_values = genetic_values  # before any calibration
        self._variant_slices = slices(genotypes.n_variants, VARIANTS_POOLED_AT_ONCE)

    def state(self) -> dict[str, np.ndarray]:
        """Return the arrays that a checkpoint must hold. They only ever change in place."""
        return {"scores": self.genetic_values, "variances": self.regions.variances}

    def weights(self) -> Doubles:
        """Return the final fit's weight of each variant, before any calibration."""
        return np.concatenate([self.final.weights(variants) for variants in self._variant_slices])

    def inclusion(self) -> Doubles:
        """Return each variant's inclusion probability in the final fit; NaN if it is doubtful."""
        inclusion = self._inclusion_in_chains()
        inclusion[self.doubtful] = np.nan
        return inclusion

    def _inclusion_in_chains(self) -> Doubles:
        return np.concatenate([self.final.inclusion(variants) for variants in self._variant_slices])

    @cached_property
    def doubtful(self) -> Indices:
        """The variants whose support may be chance. Ask only once the chains have finished."""
        inclusion = self._inclusion_in_chains()
        return doubtful_variants(self.final, self._genotypes, inclusion, self._segments.variant_z)

    def draws_for_map(self, variants: np.ndarray) -> Singles:
        """Return the saved draws of effects as variants × draws, with 0 for doubtful variants."""
        draws = self.regions.read_draws(variants)
        draws[np.isin(variants, self.doubtful)] = 0
        return draws

    @cached_property
    def doubtful_variance(self) -> float:
        """The mean variance of the doubtful variants' summed effects, in the chains' units."""
        if not len(self.doubtful):
            return 0.0
        z = self._genotypes.subset(self.doubtful).of_samples(self.regions.samples).standardised()
        values = cross_product(self.regions.read_draws(self.doubtful).astype(np.float64), z)
        return float(values.var(axis=1).mean())

    def warn_of_doubtful_variants(self) -> None:
        """Warn if doubtful variants would have been findings, or hold much of the variance."""
        highest_inclusion = self._inclusion_in_chains()[self.doubtful].max(initial=0)
        if highest_inclusion < NOTABLE_INCLUSION and self.doubtful_variance < NOTABLE_VARIANCE:
            return
        warn(
            "doubtful_variants",
            f"The support for {counted(len(self.doubtful), 'variant')} in {self.trait.name} rests "
            "on a few samples that are cases or have far values, and may be chance. Such a variant "
            "has an `inclusion` of NA, and does not count in bayes's map or heritability, but "
            "keeps its weight. To leave rare variants out, set `variants.min_mac`.",
            trait=self.trait.name,
        )

    def calibrated_fits(self, design: Doubles) -> list[Fit]:
        """Return a fit for each of the trait's splits, given the study's design."""
        return [self._calibrated_fit(posterior, design) for posterior in self.posteriors]

    def _calibrated_fit(self, posterior: Posterior, design: Doubles) -> Fit:
        """Return one training set's fit, on the scale of the trait's link."""
        samples = posterior.training_samples
        training_design = design[samples]
        observed = self.trait.values[samples]
        genetic = self.genetic_values[posterior.fit]
        fixed = robust_fixed_effects(posterior, training_design, observed - genetic[samples])
        calibration = self.trait.kind.calibrate(
            LinearFit(
                design=training_design,
                observed=observed,
                fixed=fixed,
                residual_variance=posterior.scale**2,
                left_out_values=partial(left_out_values, posterior, training_design),
            )
        )
        fit = Fit(fixed, additive=genetic)
        if posterior is self.final:
            fit = replace(
                fit,
                weights=self.weights(),
                inclusion=self.inclusion(),
                regions=self.regions.summary(),
                tables={"variance": self._variance_rows()},
            )
        return fit.calibrated(calibration)

    def _variance_rows(self) -> list[Row]:
        """Return the final fit's genetic and residual shares of the variance, with intervals."""
        heritability = self.final.heritability_draws(self.doubtful_variance)
        rows = []
        for component, draws in (("genetic", heritability), ("residual", 1 - heritability)):
            low, high = np.quantile(draws, CREDIBLE_QUANTILES)
            rows.append(variance_row(component, np.clip(_mode(draws), low, high), low, high))
        return rows


def _mode(shares: Doubles) -> float:
    """Return the mode of the beta distribution that has the mean and variance of these draws.

    In a small study the posterior of a low heritability has a long upper tail, so its mean is too
    high. Draws that do not vary, or that have no single peak, give their mean.
    """
    mean = float(shares.mean())
    if not shares.var() > 0:
        return mean
    concentration = mean * (1 - mean) / shares.var() - 1
    if concentration <= 2:
        return mean
    return float((mean * concentration - 1) / (concentration - 2))
