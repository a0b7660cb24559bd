"""Checking the `trained` entries that the run's models build on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from genofit.config.settings import Config
from genofit.errors import ConfigError
from genofit.models.checks import CheckedModel, with_scores
from genofit.scoring.building import match_to_kept, warn_if_trained_on_study
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import Trained
from genofit.steps.planning.checked import Training
from genofit.tables.samples import Samples


def check_scores(config: Config, training: Training, trained: Mapping[str, Trained]) -> Training:
    """Refuse a score that no model can build on, and return the training with the scores' costs."""
    names = [name for settings in config["models"].values() for name in settings["scores"]]
    for name in dict.fromkeys(names):
        _check_entry(name, trained[name], config, training)

    def counting_scores(model: CheckedModel) -> CheckedModel:
        n_scores = sum(len(trained[name].traits) for name in model.method.settings["scores"])
        return with_scores(model, n_scores)

    return replace(training, models=[counting_scores(model) for model in training.models])


def _check_entry(name: str, entry: Trained, config: Config, training: Training) -> None:
    """Refuse an entry that has no weights for this cohort, and warn if it may have seen it."""
    cohort = training.cohort
    if not entry.is_additive:
        raise ConfigError(
            f"trained.{name}",
            "this model has no weights, so no other can build on it.\nTake it out of `scores`.",
        )
    if isinstance(entry, SavedModel) and entry.weights.ploidy != cohort.ploidy:
        raise ConfigError(
            f"trained.{name}",
            f"it was trained with ploidy {entry.weights.ploidy}, and `genotypes` is read with "
            f"{cohort.ploidy}.\nSet `genotype_options.ploidy`, or take it out of `scores`.",
        )
    if not (entry.is_gwas or cohort.estimated):
        match_to_kept(name, entry, cohort.variants.take(training.variants), config)
    warn_if_trained_on_study(name, entry, _phenotyped_samples(training))


def _phenotyped_samples(training: Training) -> Samples:
    """Return the IDs of the individuals that have any trait."""
    design = training.design
    has_a_trait = np.any([trait.has_value for trait in design.traits], axis=0)
    is_phenotyped = design.study.individuals_with(has_a_trait)
    names = design.names
    return Samples(names.fid[is_phenotyped], names.iid[is_phenotyped], names.path)
