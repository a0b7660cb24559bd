"""Notices when the samples of a study were themselves in a GWAS.

    probe_i = Σ_j t_j x_ij

x_j is what tells a tightly linked variant from its neighbours, and t_j the GWAS's statistic for
that contrast. True effects hardly show in a contrast, so t_j is mostly the noise of the GWAS's own
samples. The probe therefore follows the trait in those samples, with a known slope, and in no
others. The idea is that of Homer et al. 2008 (PLoS Genet. 4:e1000167).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from genofit.models.scores.score_set import ScoreSet
from genofit.notices import SAMPLES_IN_GWAS, warn
from genofit.regression.fixed import FixedEffects
from genofit.scoring.gwas.alignment import AlignedGwas
from genofit.scoring.gwas.consistency import Neighbourhoods
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait

LARGEST_CONTRAST = 3.0  # in SDs; a larger one is a true effect or a fault, and is cut back
# The slope must pass by so many SEs what true effects explain, taken this many times as the study's
# trait may be more heritable than the GWAS's, plus the slope of this share of overlap.
SIGNIFICANT_SES = 4.0
EFFECTS_ALLOWANCE = 2.0
NEGLIGIBLE_OVERLAP = 0.05


@dataclass(frozen=True)
class Probe:
    """The weights of the probe, and its slopes on a standardised trait."""

    weights: np.ndarray  # on standardised genotypes
    slope_in_gwas: float  # what being among the GWAS's samples adds
    slope_from_effects: float  # in any samples

    @classmethod
    def of_chunk(
        cls, neighbourhoods: Neighbourhoods, noise: float, n: np.ndarray, core: slice
    ) -> "Probe":
        """Return the probe of a chunk's core, with a weight for each variant in its flanks too."""
        tight = neighbourhoods.tightly_linked()
        tight = tight[(tight >= core.start) & (tight < core.stop)]
        prediction = neighbourhoods.predict(tight, noise)
        contrast_sd = np.sqrt(prediction.unshared)
        statistic = (neighbourhoods.z[tight] - prediction.mean) / contrast_sd
        limited = statistic.clip(-LARGEST_CONTRAST, LARGEST_CONTRAST)

        weights = np.zeros(len(n))
        weights[tight] = limited / contrast_sd
        np.subtract.at(
            weights, prediction.neighbours, weights[tight, None] * prediction.coefficients
        )
        from_noise = noise * (1 + np.sum(prediction.coefficients**2, axis=1))
        from_genotypes = 1 - from_noise / prediction.unshared
        slope_in_gwas = np.sum(from_genotypes / np.sqrt(n[tight]))
        slope_of_both = np.sum(limited * statistic / np.sqrt(n[tight]))
        return cls(weights, float(slope_in_gwas), float(slope_of_both - slope_in_gwas))

    @classmethod
    def joined(cls, gwas: AlignedGwas, parts: Iterable["Probe"]) -> "Probe":
        """Return the sum of the probes of all chunks, with a weight for each kept variant."""
        weights = np.zeros(len(gwas.outcome))
        slope_in_gwas = 0.0
        slope_from_effects = 0.0
        for span, part in zip(gwas.spans, parts, strict=True):
            weights[gwas.variants[span.with_flanks]] += part.weights
            slope_in_gwas += part.slope_in_gwas
            slope_from_effects += part.slope_from_effects
        return cls(weights, slope_in_gwas, slope_from_effects)


def warn_if_in_gwas(
    name: str, probe: Probe, genotypes: Genotypes, study: Study, traits: Iterable[Trait]
) -> None:
    """Warn for each trait whose phenotyped samples seem to have been in the GWAS `name`."""
    if probe.slope_in_gwas <= 0:
        return
    [values] = ScoreSet.of(probe.weights[None], genotypes).values
    for trait in traits:
        slope, standard_error = _slope_on_trait(values, study, trait)
        from_effects = max(probe.slope_from_effects, 0)
        limit = EFFECTS_ALLOWANCE * from_effects + NEGLIGIBLE_OVERLAP * probe.slope_in_gwas
        if slope > limit + SIGNIFICANT_SES * standard_error:
            share = min((slope - from_effects) / probe.slope_in_gwas, 1)
            warn(
                SAMPLES_IN_GWAS,
                f'Samples of this study, or their relatives, seem to be in the GWAS "{name}": '
                f'its noise follows their "{trait.name}" as if {share:.0%} of them were. If so, '
                "the R² of its score is too high, as is that of any model that builds on it. Use a "
                "GWAS without this cohort, or leave those samples out.",
                trait=trait.name,
            )


def _slope_on_trait(values: np.ndarray, study: Study, trait: Trait) -> tuple[float, float]:
    """Return the slope of the probe's values on the standardised trait, and its standard error.

    Both are adjusted for the covariates. The slope is 0 if those explain all of the trait.
    """
    observed = study.individual_means(trait.values)[: len(values)]
    has_value = np.flatnonzero(~np.isnan(observed))
    design = np.column_stack([np.ones(len(has_value)), study.individuals.covariates[has_value]])
    columns = np.column_stack([values[has_value], observed[has_value]])
    probe, adjusted = (columns - design @ FixedEffects.fit(design).solve(design.T @ columns)).T
    products = probe * adjusted / (adjusted.std() or np.inf)
    return float(products.mean()), float(products.std() / np.sqrt(len(products)))
