"""Checking the `trained` models, and the cohorts that they and the run's own are to score."""

import logging
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from genofit.config.settings import Config, scores_it
from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.counts import count_calls
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.source import Names
from genofit.scoring.match import Matches, match_as_asked, require_match
from genofit.scoring.published import open_trained
from genofit.scoring.quality import completion
from genofit.scoring.saved import INDIVIDUALS, Reading, SavedModel, TraitModel
from genofit.steps.planning.checked import Training
from genofit.steps.planning.names import stems
from genofit.study.filters import Sieve, filter_samples
from genofit.study.quality import filter_variant_calls
from genofit.study.relatives import evenly
from genofit.tables.rows import TableFile
from genofit.tables.table import find_name

log = logging.getLogger(__name__)
MIN_PROBED, PROBED_CALLS = 200, 100_000_000


def id_words(table: str | None) -> Names:
    """Every cell of its first columns, among which are its sample IDs."""

    @cache
    def read() -> set[str]:
        if table is None or not Path(table).is_file():
            return set()
        file = TableFile(Path(table), "phenotypes.file")
        rows = (cells for head in file.heads() for _, cells in head.rows[1:])
        return {cell.strip() for cells in rows for cell in cells[:2]}

    return read


def check_trained(name: str, config: Config) -> SavedModel:
    """Reads every part of it."""
    model = open_trained(name, config["trained"][name])
    made = (Path(config["output"], part).resolve() for part in ("models", "weights"))
    own = {folder / stem for folder in made for stem in stems(config["models"]).values()}
    if own & set(model.file.resolve().parents):
        raise ConfigError(
            f"trained.{name}.path",
            f"this run writes {model.path} anew.\nCopy it elsewhere, or choose another `output`.",
        )
    for weights in filter(None, [model.weights, model.components]):
        for place in range(len(weights.columns)):
            weights.column(place)
    if model.components:
        model.components.variants()
    if model.training_ids is None and model.has_kernel:
        if not model.is_additive:
            raise ConfigError(
                f"trained.{name}.path",
                f"{model.path} has no weights, and cannot score without its {INDIVIDUALS}.\n"
                "Copy the model's whole folder.",
            )
        log.warning(
            f"{model.path} comes without {INDIVIDUALS}, so it gives no reliabilities, and only the "
            "additive part of a genetic value."
        )
    return model


def check_target(
    name: str, config: Config, training: Training | None, trained: Mapping[str, SavedModel]
) -> Cohort:
    key, settings = f"predict.{name}", config["predict"][name]
    if not (trained or (training and training.scored)):
        raise ConfigError(
            key, "no model has weights to score with.\nAdd a built-in one, without `stack: false`."
        )

    def markers() -> set[str]:
        known = [model.weights.variants() for model in trained.values()]
        known += [training.cohort.variants] if training and not training.cohort.estimated else []
        return {name for variants in known for name in variants.id}

    options, least = settings["genotype_options"], settings["min_match"]
    table = config["phenotypes"]["file"] if settings.get("is_training") else settings["phenotypes"]
    names = id_words(table), markers
    target = open_cohort(
        settings["genotypes"], f"{key}.genotypes", options, *names, may_estimate=True
    )
    ploidies = [model.weights.ploidy for model in trained.values() if model.path.is_dir()]
    for ploidy in ploidies + ([training.cohort.ploidy] if training else []):
        if ploidy != target.ploidy:
            raise ConfigError(
                f"{key}.genotype_options.ploidy",
                f"this cohort is read with ploidy {target.ploidy}, but a model was trained with "
                f"{ploidy}.\nSet it, or score cohorts of the model's ploidy.",
            )
    if target.estimated:
        return target
    is_training = settings.get("is_training")
    trained = {owner: model for owner, model in trained.items() if scores_it(config, name, owner)}
    if training and training.scored and not (training.cohort.estimated or is_training):
        ours, build = (
            training.cohort.variants.take(training.variants),
            config["genotype_options"]["build"],
        )
        matches = match_as_asked(ours, target.variants, settings, build, key)
        if np.mean(matches.index >= 0) < least and _stays_poor(config, training, matches, least):
            require_match(matches, ours, target.variants, least, key)
    for owner, model in trained.items():
        ours = model.weights.variants()
        matches = match_as_asked(ours, target.variants, settings, model.build, key)
        require_match(matches, ours, target.variants, least, key, f'variants of "{owner}"')
        if model.components and settings["phenotypes"]:
            ours = model.components.variants()
            found = match_as_asked(ours, target.variants, settings, model.build, key)
            completion(model.components, found.index >= 0, name)
    return target


def _stays_poor(config: Config, training: Training, matches: Matches, least: float) -> bool:
    """The filters that read genotypes may yet remove what does not match. A few variants tell."""
    rows = filter_samples(config["samples"], training.cohort.samples).kept
    most = max(MIN_PROBED, PROBED_CALLS // len(training.cohort.samples))
    probed = evenly(len(training.variants), most)
    counts = [
        count_calls(training.cohort.read(training.variants[part], rows))
        for part in np.array_split(probed, len(probed) // MIN_PROBED + 1)
    ]
    sieve, wanted = Sieve("variant", len(probed)), config["variants"]
    autosomal = training.cohort.variants.autosomal[training.variants[probed]]
    try:
        filter_variant_calls(
            sieve, wanted, np.concatenate(counts), len(rows), training.cohort.ploidy, autosomal
        )
    except ConfigError:
        return False  # too few are left to tell
    kept = matches.index[probed[sieve.kept]] >= 0
    is_exact = len(probed) == len(training.variants) and config["samples"]["max_missing"] == 1
    return bool(kept.mean() + (0 if is_exact else 2 / np.sqrt(len(kept))) < least)


def check_external(
    config: Config,
    name: str,
    target: Cohort,
    training: Training | None,
    trained: Mapping[str, SavedModel],
) -> list[str]:
    settings = config["predict"][name]
    if training and settings.get("is_training"):
        known = [trait.name for trait in training.design.traits]
        named = (t.name for n, m in trained.items() if scores_it(config, name, n) for t in m.traits)
        return [found for each in named if (found := find_name(each, known))]
    if not (settings["phenotypes"] or settings["covariates"]):
        return []
    from genofit.scoring.external import External  # SciPy is slow to import

    external, judged = External(config, name, target.samples), []
    models = [(model.traits, model.reading) for model in trained.values()]
    if training and (traits := training.scored):
        own = [TraitModel(t.name, t.binary, t.case, t.control, column=t.column) for t in traits]
        models.append((own, Reading.of(config, training.design.encoding)))
    if settings["phenotypes"]:
        external.require_any([trait for own, _ in models for trait in own])
    for own, reading in models:
        seen = external.observe(own, reading)
        judged += [trait.name for trait in seen.traits]
        if own[0].binary is not None or seen.traits:
            external.study(seen, reading, is_bare=own[0].binary is None)
    return judged
