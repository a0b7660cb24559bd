"""Checking the `trained` models, and the cohorts that they and the run's own are to score."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from genofit.config.settings import Config, model_scores_cohort
from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.counts import count_calls
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.matching.match import Matches, match_as_asked, require_match
from genofit.genotypes.source import Names
from genofit.scoring.external import CohortTables
from genofit.scoring.published import open_trained
from genofit.scoring.quality import completion
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import Reading, Trained, TraitModel
from genofit.steps.planning.checked import Training
from genofit.steps.planning.names import stems
from genofit.steps.planning.table_columns import table_columns
from genofit.study.filters import Sieve
from genofit.study.quality import filter_variant_calls
from genofit.study.relatives import evenly
from genofit.study.ungenotyped import filter_genotyped
from genofit.tables.names import find_name
from genofit.tables.rows import TableFile

# To see what the quality filters would keep, the login node reads about so many calls.
PROBED_CALLS = 100_000_000
MIN_PROBED_VARIANTS = 200


def id_words(table: str | None) -> Names:
    """Return a function that reads the cells of a table's first two columns, when first called.

    The table's sample IDs are among them, which tells a marker matrix's samples from its markers.
    """

    @cache
    def read_words() -> set[str]:
        if table is None or not Path(table).is_file():
            return set()
        words: set[str] = set()
        for head in TableFile(Path(table), "phenotypes.file").heads():
            for _, cells in head.rows[1:]:
                words.update(cell.strip() for cell in cells[:2])
        return words

    return read_words


def check_trained(name: str, config: Config) -> Trained:
    """Open one entry of `trained`, and read every part of it, so that any damage shows now."""
    trained = open_trained(name, config["trained"][name])
    _require_use(name, config)
    _refuse_own_output(name, trained, config)
    for weights in trained.all_weights:
        for index in range(len(weights.columns)):
            weights.column(index)
    if trained.components:
        trained.components.variants()
    if isinstance(trained, SavedModel) and trained.training_ids is None:
        trained.check_individuals(f"trained.{name}.path", "Copy the model's whole folder.")
    return trained


def _require_use(name: str, config: Config) -> None:
    """Refuse a `trained` model that has no cohort to score, and that no model builds on."""
    if any(name in model["scores"] for model in config["models"].values()):
        return
    if any(model_scores_cohort(config, cohort, name) for cohort in config["predict"]):
        return
    alternative = ""
    if config["models"]:
        alternative = ", give it a `trait` of this run, or list it in a model's `scores`"
    problem = f"there is no cohort to score. Name one under `predict`{alternative}."
    raise ConfigError(f"trained.{name}", problem)


def _refuse_own_output(name: str, trained: Trained, config: Config) -> None:
    """Refuse a `trained` entry that lies where this run will write one of its own models."""
    written_folders = {
        Path(config["output"], folder).resolve() / stem
        for folder in ("models", "weights")
        for stem in stems(config["models"]).values()
    }
    if not written_folders.isdisjoint(trained.file.resolve().parents):
        raise ConfigError(
            f"trained.{name}.path",
            f"this run writes {trained.path} anew.\nCopy it elsewhere, or choose another `output`.",
        )


def check_target(
    name: str, config: Config, training: Training | None, trained: Mapping[str, Trained]
) -> Cohort:
    """Open a cohort under `predict`, and refuse it if its ploidy or its variants do not match."""
    has_own_models = bool(training and training.scored)
    if not (trained or has_own_models or config["ancestry"]["reference"]):
        raise ConfigError(
            f"predict.{name}",
            "no model has weights to score with.\nAdd a built-in one, without `stack: false`.",
        )
    target = _open_target(name, config, training, trained)
    _check_ploidy(name, target, training, trained)
    if target.estimated:  # its labels are slow to read, so the job that matches them checks them
        return target
    is_training_cohort = config["predict"][name].get("is_training")
    if training and has_own_models and not (training.cohort.estimated or is_training_cohort):
        _check_match_with_training(name, config, training, target)
    for owner, model in trained.items():
        # Which variants a GWAS has weights for is known only once it is fitted.
        if model_scores_cohort(config, name, owner) and not model.is_gwas:
            _check_match_with_trained(name, config, owner, model, target)
    return target


def _open_target(
    name: str, config: Config, training: Training | None, trained: Mapping[str, Trained]
) -> Cohort:
    """Open a cohort under `predict`, with the known IDs that tell which way a matrix lies."""
    settings = config["predict"][name]

    def marker_names() -> set[str]:
        panels = [model.weights.variants() for model in trained.values()]
        if training and not training.cohort.estimated:
            panels.append(training.cohort.variants)
        return {variant_id for variants in panels for variant_id in variants.id}

    table = config["phenotypes"]["file"] if settings.get("is_training") else settings["phenotypes"]
    return open_cohort(
        settings["genotypes"],
        f"predict.{name}.genotypes",
        settings["genotype_options"],
        id_words(table),
        marker_names,
        may_estimate=True,
        tables=table_columns(config, settings),
    )


def _check_ploidy(
    name: str, target: Cohort, training: Training | None, trained: Mapping[str, Trained]
) -> None:
    """Refuse a cohort whose ploidy is not that of every model. A bare score has none."""
    ploidies = [model.weights.ploidy for model in trained.values() if isinstance(model, SavedModel)]
    if training:
        ploidies.append(training.cohort.ploidy)
    for ploidy in ploidies:
        if ploidy != target.ploidy:
            raise ConfigError(
                f"predict.{name}.genotype_options.ploidy",
                f"this cohort is read with ploidy {target.ploidy}, but a model was trained with "
                f"{ploidy}.\nSet it, or score cohorts of the model's ploidy.",
            )


def _check_match_with_training(
    name: str, config: Config, training: Training, target: Cohort
) -> None:
    """Refuse a cohort that is sure to lack too many of the variants that this run will keep."""
    key = f"predict.{name}"
    settings = config["predict"][name]
    min_match = settings["min_match"]
    variants = training.cohort.variants.take(training.variants)
    build = config["genotype_options"]["build"]
    matches = match_as_asked(variants, target.variants, settings, build, key)
    is_poor = np.mean(matches.index >= 0) < min_match
    if is_poor and stays_poor(config, training, matches, min_match):
        require_match(matches, variants, target.variants, min_match, key)


def _check_match_with_trained(
    name: str, config: Config, owner: str, model: Trained, target: Cohort
) -> None:
    """Refuse a cohort that lacks too many of a `trained` entry's variants, or its components'."""
    key = f"predict.{name}"
    settings = config["predict"][name]
    variants = model.weights.variants()
    matches = match_as_asked(variants, target.variants, settings, model.build, key)
    noun = f'variants of "{owner}"'
    require_match(matches, variants, target.variants, settings["min_match"], key, noun)
    if model.components and settings["phenotypes"]:
        variants = model.components.variants()
        matches = match_as_asked(variants, target.variants, settings, model.build, key)
        completion(model.components, matches.index >= 0, name)


def stays_poor(config: Config, training: Training, matches: Matches, min_match: float) -> bool:
    """Return whether the match stays below `min_match` after the filters that read genotypes.

    Those may yet remove the variants that do not match. So they are tried on a sample of variants.
    """
    cohort = training.cohort
    samples = filter_genotyped(config, cohort.samples).kept
    most_probed = max(MIN_PROBED_VARIANTS, PROBED_CALLS // len(cohort.samples))
    probed = evenly(len(training.variants), most_probed)
    blocks = np.array_split(training.variants[probed], len(probed) // MIN_PROBED_VARIANTS + 1)
    counts = np.concatenate([count_calls(cohort.read(block, samples)) for block in blocks])
    species = config["genotype_options"]["species"]
    autosomal = cohort.variants.named_for(species).autosomal[training.variants[probed]]
    sieve = Sieve("variant", len(probed))
    try:
        filter_variant_calls(
            sieve, config["variants"], counts, len(samples), cohort.ploidy, autosomal
        )
    except ConfigError:
        return False  # too few are left to tell
    is_matched = matches.index[probed[sieve.kept]] >= 0
    is_exact = len(probed) == len(training.variants) and config["samples"]["max_missing"] == 1
    sampling_margin = 0 if is_exact else 2 / np.sqrt(len(is_matched))
    return bool(is_matched.mean() + sampling_margin < min_match)


def check_external(
    config: Config,
    name: str,
    target: Cohort,
    training: Training | None,
    trained: Mapping[str, Trained],
) -> list[str]:
    """Read a scored cohort's tables for every model, and return the traits that it can evaluate."""
    settings = config["predict"][name]
    if training and settings.get("is_training"):
        return _traits_shared_with_study(config, name, training, trained)
    tables = CohortTables(config, name, target.samples)
    tables.require_samples()
    if (training and training.shape.lines) or any(model.hybrids for model in trained.values()):
        from genofit.steps.planning.hybrids import check_cohort_of_parents

        return check_cohort_of_parents(tables, training, trained)
    if not (settings["phenotypes"] or settings["covariates"]):
        return []
    own_traits = [
        TraitModel(trait.name, trait.column, kind=trait.kind)
        for trait in (training.scored if training else ())
    ]
    if settings["phenotypes"]:
        trained_traits = [trait for model in trained.values() for trait in model.traits]
        tables.require_any([*trained_traits, *own_traits])
    studies = [
        tables.read_for_model(model.traits, model.reading)
        if isinstance(model, SavedModel)
        else tables.read_for_score(model.traits)
        for model in trained.values()
    ]
    if training and own_traits:
        reading = Reading.of(config, training.design.encoding)
        studies.append(tables.read_for_model(own_traits, reading))
    return [trait for study in studies if study for trait in study.traits]


def _traits_shared_with_study(
    config: Config, name: str, training: Training, trained: Mapping[str, Trained]
) -> list[str]:
    """Return the run's own traits on which a `trained` entry is evaluated."""
    study_traits = [trait.name for trait in training.design.traits]
    shared: list[str] = []
    for owner, model in trained.items():
        if model_scores_cohort(config, name, owner):
            names = (find_name(trait.name, study_traits) for trait in model.traits)
            shared += filter(None, names)
    return shared
