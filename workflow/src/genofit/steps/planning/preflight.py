"""Reading and checking everything but the genotypes, so that no fault waits for a cluster job."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from genofit.config.settings import scores_it
from genofit.costs import Shape
from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.counts import count_calls
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.source import Names
from genofit.genotypes.store.identity import check_vacant
from genofit.models.method import Abilities, Method
from genofit.models.registry import able, method_of
from genofit.scoring.match import Matches, match_as_asked, require_match
from genofit.scoring.published import open_trained
from genofit.scoring.quality import completion
from genofit.scoring.saved import INDIVIDUALS, Reading, SavedModel, TraitModel
from genofit.steps.messages import collected_warnings
from genofit.steps.planning.names import stems
from genofit.study.chunks import assign_chunks
from genofit.study.design import Design, find_trait, read_design, traits_named
from genofit.study.filters import Sieve, filter_samples, filter_variants
from genofit.study.quality import filter_variant_calls
from genofit.study.relatives import evenly
from genofit.tables.columns import number
from genofit.tables.matching import quote
from genofit.tables.phenotypes import Trait
from genofit.tables.rows import TableFile
from genofit.tables.table import find_name
from genofit.tables.variant_labels import read_variant_labels

log = logging.getLogger(__name__)
Config = Mapping[str, Any]
MIN_PROBED, PROBED_CALLS = 200, 100_000_000


@dataclass(frozen=True)
class CheckedModel:
    method: Method
    traits: list[str]
    abilities: Abilities


@dataclass(frozen=True)
class Training:
    cohort: Cohort
    variants: np.ndarray  # these three as if no filter that reads genotypes took anything
    design: Design
    shape: Shape
    models: list[CheckedModel]

    @property
    def scored(self) -> list[Trait]:
        """The traits of the models that are saved."""
        saved = (each for each in self.models if each.abilities.has_weights or each.abilities.saved)
        names = {name for each in saved for name in each.traits}
        return [trait for trait in self.design.traits if trait.name in names]


@dataclass(frozen=True)
class Checked:
    training: Training | None  # None in a run that only scores
    trained: dict[str, SavedModel]
    targets: dict[str, Cohort]
    judged: list[str]  # the traits that some target has
    shape: Shape
    warnings: list[str]


def check_inputs(config: Config) -> Checked:
    _check_writable(config["output"], "output")
    if not config["genotypes"] and Path(config["output"], "selection").exists():
        raise ConfigError(
            "output",
            f"{config['output']} holds a training run, whose tables and report this run would "
            "replace.\nScore into another folder, such as `output: scored`.",
        )
    training = _check_training(config) if config["genotypes"] else None
    trained = {name: _check_trained(name, config) for name in config["trained"]}
    targets = {name: _check_target(name, config, training, trained) for name in config["predict"]}
    judged = [
        t
        for name in targets
        for t in _check_external(config, name, targets[name], training, trained)
    ]
    _warn_of_formulas(config, training, targets)
    shape = training.shape if training else Shape(0, 0, 0, 0, 0, 0, 0, len(judged), 1)
    return Checked(training, trained, targets, judged, shape, list(collected_warnings))


def _check_training(config: Config) -> Training:
    _refuse_unable_models(config)
    cohort = open_cohort(
        config["genotypes"],
        "genotypes",
        config["genotype_options"],
        _words(config["phenotypes"]["file"]),
        may_estimate=True,
    )
    if cohort.ploidy > 2 and config["variants"]["min_hwe_p"]:
        raise ConfigError("variants.min_hwe_p", "this test is for diploids.\nRemove it.")
    rows = filter_samples(config["samples"], cohort.samples).kept
    if cohort.estimated:
        _check_lists(config["variants"])
        variants = np.arange(min(cohort.shape[0], config["variants"]["first"] or cohort.shape[0]))
    else:
        variants = filter_variants(config["variants"], cohort.variants).kept
        if groups := config["variants"]["groups"]:
            read_variant_labels(Path(groups), cohort.variants.id)
    design = read_design(config, cohort.samples, rows)
    _check_prevalences(config, design.traits)
    shape, models = _shape(config, cohort, variants, design), []
    for name, settings in config["models"].items():
        method, key = method_of(name, settings), f"models.{name}.traits"
        wanted = [
            trait
            for each in settings["traits"] or ()
            for trait in traits_named(each, design.traits) or [find_trait(each, design.traits, key)]
        ]
        traits = {trait.name: trait for trait in wanted or design.traits}
        abilities = method.check_study(list(traits.values()), design.study, shape)
        models.append(CheckedModel(method, list(traits), abilities))
    if config["variants"]["groups"] and not any(each.method.uses_labels for each in models):
        log.warning(f"No model of this run uses `variants.groups`; {able('uses_labels')} would.")
    return Training(cohort, variants, design, shape, models)


def _refuse_unable_models(config: Config) -> None:
    keys = ("phenotypes", "repeated"), ("phenotypes", "weights"), ("covariates", "random")
    asked = [f"`{section}.{name}`" for section, name in keys if config[section][name]]
    for name, settings in config["models"].items() if asked else ():
        if not method_of(name, settings).takes_records:
            raise ConfigError(
                f"models.{name}",
                f"{settings['estimator']} cannot honour {' or '.join(asked)}.\nUse "
                f"{able('takes_records')} under `models` in its place.",
            )


def _check_prevalences(config: Config, traits: list[Trait]) -> None:
    key = "phenotypes.prevalence"
    for name in config["phenotypes"]["prevalence"]:
        scored = config["trained"] and not traits_named(name, traits)
        for trait in (
            () if scored else traits_named(name, traits) or [find_trait(name, traits, key)]
        ):
            if not trait.binary:
                raise ConfigError(key, f'"{name}" is not a binary trait.\nRemove it.')


def _warn_of_formulas(
    config: Config, training: Training | None, targets: Mapping[str, Cohort]
) -> None:
    cohorts = [*targets.values(), *([training.cohort] if training else [])]
    names = chain(
        config["models"],
        config["trained"],
        targets,
        (trait.name for trait in training.design.traits) if training else (),
        *(ids for each in cohorts for ids in (each.samples.iid, each.samples.fid)),
    )
    if found := next((n for n in names if n[1:] and n[0] in "=+-@" and number(n) is None), None):
        log.warning(
            f"Names such as {quote(found)} begin as a formula does. The tables keep them as they "
            "are, so import those into a spreadsheet as text. ranking.xlsx holds them as text."
        )


def _words(table: str | None) -> Names:
    """Every cell of its first columns, among which are its sample IDs."""

    @cache
    def read() -> set[str]:
        if table is None or not Path(table).is_file():
            return set()
        file = TableFile(Path(table), "phenotypes.file")
        rows = (cells for head in file.heads() for _, cells in head.rows[1:])
        return {cell.strip() for cells in rows for cell in cells[:2]}

    return read


def _check_lists(settings: Config) -> None:
    """What they list is checked by the job that reads the labels."""
    for name in ("extract", "exclude", "groups"):
        if settings[name]:
            TableFile(Path(settings[name]), f"variants.{name}")


def _check_writable(folder: str, key: str) -> None:
    path = Path(folder).absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise ConfigError(key, f"{nearest} is not a folder.\nChoose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ConfigError(key, f"you may not write in {nearest}.\nChoose another folder.")


def check_new_store(path: Path) -> None:
    _check_writable(str(path), "store")
    check_vacant(path)


def _shape(config: Config, cohort: Cohort, variants: np.ndarray, design: Design) -> Shape:
    contig = (
        np.zeros(len(variants), np.int32) if cohort.estimated else cohort.variants.contig[variants]
    )
    sizes = np.bincount(assign_chunks(contig, config["chunks"]["variants"]))
    pcs, n_samples = config["covariates"]["pcs"], len(design.study.splits.fold)
    if pcs >= min(n_samples, cohort.shape[0]):
        raise ConfigError(
            "covariates.pcs",
            f"{pcs} components are too many for {n_samples:,} samples and "
            f"{cohort.shape[0]:,} variants.\nAsk for fewer.",
        )
    return Shape(
        all_samples=len(cohort.samples),
        all_variants=cohort.shape[0],
        samples=n_samples,
        variants=len(variants),
        chunks=len(sizes) - 1,
        chunk_variants=int(sizes.max()),
        folds=design.study.splits.n_folds,
        traits=len(design.traits),
        columns=design.study.covariates.shape[1] + 1 + pcs,
        dosages=cohort.holds == "dosages",
        fits=len(design.study.splits.held_out),
        records=len(design.study.records.sample),
        folds_by_trait=bool(design.study.splits.by_trait),
    )


def _check_trained(name: str, config: Config) -> SavedModel:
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
    if model.training_ids() is None and model.has_kernel:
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


def _check_target(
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
    names = _words(table), markers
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


def _check_external(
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
        return [own for each in named if (own := find_name(each, known))]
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
