"""What a saved model's interactions add to the genetic values of another cohort."""

from functools import cache

import numpy as np

from genofit.genotypes.cohort import Cohort
from genofit.models.interactions import centred_dosages, total_values
from genofit.notices import warn
from genofit.scoring.counting import effect_dosages
from genofit.scoring.related import Places
from genofit.scoring.saved import SavedModel
from genofit.scoring.sums import rounded_as_in_training
from genofit.scoring.trained import TraitModel
from genofit.wording import examples


def interaction_values(
    model: SavedModel, trait: TraitModel, cohort: Cohort, places: Places
) -> np.ndarray:
    """Return each sample's sum over a trait's interactions. An absent variant counts as a gap."""
    mean = model.weights.mean()
    everyone = np.arange(cohort.shape[1])

    @cache
    def read(variant: int) -> np.ndarray:
        is_this = places.order == variant
        if not is_this.any():
            return np.full(len(everyone), np.nan)
        [dosages] = effect_dosages(cohort, places.alleles.take(is_this), everyone)
        return centred_dosages(rounded_as_in_training(dosages), mean[variant])

    return np.asarray(total_values(trait.fit.interactions, read))


def warn_of_absent_loci(model: SavedModel, places: Places, cohort_name: str) -> None:
    """Warn if the cohort lacks a variant of an interaction, as no neighbour makes up for it."""
    for trait in model.traits:
        variants = [variant for term in trait.fit.interactions for variant in term.variants]
        absent = np.setdiff1d(variants, places.order)
        if len(absent):
            warn(
                "interaction_unmatched",
                f'"{cohort_name}" lacks {examples(model.weights.variants().id[absent])}, which '
                f'the model of "{trait.name}" needs for an interaction. That interaction counts as '
                "0 for every sample, so the genetic values are less reliable than they say.",
                trait=trait.name,
            )
