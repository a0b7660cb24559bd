"""Checking the reference panel of `ancestry` against every cohort and score, before any job."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from genofit.ancestry.panel import (
    REFERENCE_KEY,
    find_in_panel,
    read_panel_samples,
    require_in_panel,
    shared_variants,
)
from genofit.config.settings import Config, model_scores_cohort
from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import open_cohort
from genofit.scoring.trained import Trained
from genofit.steps.planning.checked import Reference, Training
from genofit.steps.planning.targets import id_words, stays_poor

DIPLOID = 2


def check_reference(
    config: Config,
    training: Training | None,
    trained: Mapping[str, Trained],
    targets: Mapping[str, Cohort],
) -> Reference:
    """Open the panel and its groups, and refuse it if it lacks what a cohort or a score needs.

    Where labels are too slow to read here, the jobs that match them make these checks.
    """
    settings = config["ancestry"]
    groups_file = settings["groups"]
    panel = open_cohort(
        settings["reference"], REFERENCE_KEY, samples=id_words(groups_file), may_estimate=True
    )
    _require_diploids({"the panel": panel} | {f'"{name}"': targets[name] for name in targets})
    members = read_panel_samples(Path(groups_file), panel.samples, settings["pcs"])
    if not panel.estimated:
        for name, cohort in targets.items():
            if not cohort.estimated:
                shared_variants(panel.variants, cohort.variants, config["predict"][name], name)
            _check_trained_in_panel(config, name, trained, panel)
            if training and not config["predict"][name].get("is_training"):
                _check_training_in_panel(config, name, training, panel)
    return Reference(panel, len(members.indices))


def _require_diploids(cohort_by_description: Mapping[str, Cohort]) -> None:
    """Refuse a cohort of any ploidy but 2."""
    for description, cohort in cohort_by_description.items():
        if cohort.ploidy != DIPLOID:
            raise ConfigError(
                REFERENCE_KEY,
                f"{description} has ploidy {cohort.ploidy}, and `ancestry` is for diploids.\n"
                "Remove that section.",
            )


def _check_trained_in_panel(
    config: Config, name: str, trained: Mapping[str, Trained], panel: Cohort
) -> None:
    """Refuse a panel that lacks too many variants of a `trained` entry that scores this cohort."""
    settings = config["predict"][name]
    for owner, model in trained.items():
        if model_scores_cohort(config, name, owner) and not model.is_gwas:
            noun = f'variants of "{owner}"'
            variants = model.weights.variants()
            matches = find_in_panel(variants, panel.variants, settings, noun)
            require_in_panel(matches, variants, panel.variants, settings["min_match"], name, noun)


def _check_training_in_panel(config: Config, name: str, training: Training, panel: Cohort) -> None:
    """Refuse a panel that is sure to lack too many of the variants that this run will keep."""
    if training.cohort.estimated or not training.scored:
        return
    settings = config["predict"][name]
    min_match = settings["min_match"]
    noun = "trained variants"
    variants = training.cohort.variants.take(training.variants)
    matches = find_in_panel(variants, panel.variants, settings, noun)
    if np.mean(matches.index >= 0) < min_match and stays_poor(config, training, matches, min_match):
        require_in_panel(matches, variants, panel.variants, min_match, name, noun)
