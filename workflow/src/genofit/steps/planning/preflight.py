"""Reading and checking everything but the genotypes, so that no fault waits for a cluster job."""

import importlib.metadata
import inspect
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genofit.cluster.costs import Shape
from genofit.config.settings import BUILT_IN_ESTIMATORS
from genofit.errors import ConfigError
from genofit.files import file_digest
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import open_cohort
from genofit.models.chunked.nesting import MIN_FOLDS, needs_nesting, plan_nesting
from genofit.scoring.external import read_external_covariates, read_external_traits
from genofit.scoring.match import match_variants, require_match
from genofit.study.chunks import chunk_size
from genofit.study.design import Design, find_trait, is_learnable, read_design
from genofit.study.filters import filter_samples, filter_variants
from genofit.tables.phenotypes import Trait

Config = Mapping[str, Any]


@dataclass(frozen=True)
class ModelFacts:
    traits: list[str]
    has_weights: bool
    log_odds: bool
    code: str = ""  # changes when a class-path estimator's code does


@dataclass(frozen=True)
class Checked:
    cohort: Cohort
    traits: list[str]
    shape: Shape  # as if no filter that reads genotypes took anything
    models: dict[str, ModelFacts]
    targets: dict[str, Cohort]


def check_inputs(config: Config) -> Checked:
    _check_writable(config["output"], "output")
    cohort = open_cohort(config["genotypes"])
    rows = filter_samples(config["samples"], cohort.samples).kept
    variants = filter_variants(config["variants"], cohort.variants).kept
    design = read_design(config, cohort.samples, rows)
    shape = _shape(config, cohort, variants, design)
    models = {
        name: _check_model(name, settings, design, shape)
        for name, settings in config["models"].items()
    }
    scored = {name for model in models.values() if model.has_weights for name in model.traits}
    targets = {
        name: _check_target(name, config, cohort, variants, design, scored)
        for name in config["predict"]
    }
    return Checked(cohort, [trait.name for trait in design.traits], shape, models, targets)


def _check_writable(folder: str, key: str) -> None:
    path = Path(folder).absolute()
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise ConfigError(key, f"{nearest} is not a folder.\nChoose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ConfigError(key, f"you may not write in {nearest}.\nChoose another folder.")


def check_new_store(path: Path) -> None:
    _check_writable(str(path), "store")
    if path.exists() and any(path.iterdir()):
        raise ConfigError(
            "store",
            f"{path} holds other files, and is no genofit store or has lost genofit/source.json.\n"
            "Name a new folder, or delete this one.",
        )


def _shape(config: Config, cohort: Cohort, variants: np.ndarray, design: Design) -> Shape:
    size = chunk_size(config["chunks"]["variants"], len(variants))
    per_chromosome = [
        count for count in np.bincount(cohort.variants.contig[variants]).tolist() if count
    ]
    pieces = [math.ceil(count / size) for count in per_chromosome]
    pcs, n_samples = config["covariates"]["pcs"], len(design.study.splits.fold)
    if pcs >= min(n_samples, len(cohort.variants)):
        raise ConfigError(
            "covariates.pcs",
            f"{pcs} components are too many for {n_samples:,} samples and "
            f"{len(cohort.variants):,} variants.\nAsk for fewer.",
        )
    return Shape(
        all_samples=len(cohort.samples),
        all_variants=len(cohort.variants),
        samples=n_samples,
        variants=len(variants),
        chunks=sum(pieces),
        chunk_variants=min(size, max(per_chromosome)),
        folds=design.study.splits.n_folds,
        traits=len(design.traits),
        columns=design.study.covariates.shape[1] + 1 + pcs,
    )


def _check_model(name: str, settings: Config, design: Design, shape: Shape) -> ModelFacts:
    key, kind = f"models.{name}", settings["estimator"]
    wanted = [find_trait(each, design.traits, f"{key}.traits") for each in settings["traits"] or ()]
    traits = {trait.name: trait.binary for trait in wanted or design.traits}
    facts = ModelFacts(list(traits), settings["stack"], log_odds=kind != "ridge")
    if kind not in BUILT_IN_ESTIMATORS:
        facts = _check_estimator(name, settings, traits)
    calibrates = not facts.log_odds and any(traits.values())
    stacks = kind != "bayes" and settings["stack"] and needs_nesting(shape.chunks, calibrates)
    if stacks and shape.folds < MIN_FOLDS:
        raise ConfigError(
            "validation.folds",
            f"stacking the chunks of {name} needs {MIN_FOLDS} folds, and there are {shape.folds}.\n"
            f"Use more folds, or write `stack: false` under {key}.",
        )
    if stacks:
        for trait in wanted or design.traits:
            _check_nested_sets(name, trait, design)
    return facts


def _check_nested_sets(model: str, trait: Trait, design: Design) -> None:
    for held_out in plan_nesting(design.study.splits.n_folds, nested=True).held_out:
        values = trait.values[design.study.splits.training_rows(trait.values, held_out)]
        if not is_learnable(values):
            folds = " and ".join(design.study.splits.labels[fold] for fold in held_out)
            raise ConfigError(
                f"models.{model}.traits",
                f'stacking must learn "{trait.name}" without folds {folds}, and the other folds '
                f"have too few values of it, or of one of its classes.\nLeave it out of {model}, "
                "spread it with `validation.stratify_by`, or write `stack: false`.",
            )


def _check_estimator(name: str, settings: Config, binary: Mapping[str, bool]) -> ModelFacts:
    from genofit.models.chunked.adapter import Estimator  # scikit-learn is slow to import
    from genofit.models.chunked.search import try_out

    estimator = Estimator.from_settings(name, settings)
    if estimator.classifies() and not all(binary.values()):
        trait = next(trait for trait in binary if not binary[trait])
        raise ConfigError(
            f"models.{name}.traits",
            f'{estimator.class_path} is a classifier, and "{trait}" is quantitative.\n'
            "List only binary traits here, or choose a regressor.",
        )
    linear = try_out(estimator, settings["grid"])
    source = Path(inspect.getfile(estimator.load()))
    code = file_digest(source) + importlib.metadata.version("scikit-learn")
    return ModelFacts(list(binary), linear and settings["stack"], estimator.classifies(), code)


def _check_target(
    name: str,
    config: Config,
    cohort: Cohort,
    variants: np.ndarray,
    design: Design,
    scored: set[str],
) -> Cohort:
    key, settings = f"predict.{name}", config["predict"][name]
    if not scored:
        raise ConfigError(
            key, "no model has weights to score with.\nAdd `bayes`, or a stacked linear model."
        )
    target = open_cohort(settings["genotypes"], f"{key}.genotypes")
    trained = cohort.variants.take(variants)
    matches = match_variants(trained, target.variants, settings["match_by"])
    # Filters may yet remove the variants that do not match, so only a hopeless match fails here.
    if np.mean(matches.index >= 0) <= settings["min_match"] / 2:
        require_match(matches, trained, target.variants, settings["min_match"], key)
    if settings["phenotypes"]:
        traits = [trait for trait in design.traits if trait.name in scored]
        samples, reading = target.samples, config["phenotypes"]
        read_external_traits(settings["phenotypes"], reading, traits, samples, f"{key}.phenotypes")
        read_external_covariates(
            settings["covariates"], design.encoding, samples, f"{key}.covariates"
        )
    return target
