"""Reading and checking everything but the genotypes, so that no fault waits for a cluster job."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genofit.costs import Shape
from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import open_cohort
from genofit.models.method import Abilities, Method
from genofit.models.registry import method_of
from genofit.scoring.match import match_variants, require_match
from genofit.scoring.saved import TraitModel
from genofit.steps.messages import collected_warnings
from genofit.study.chunks import chunk_size
from genofit.study.design import Design, find_trait, read_design
from genofit.study.filters import filter_samples, filter_variants

Config = Mapping[str, Any]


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


@dataclass(frozen=True)
class Checked:
    training: Training
    targets: dict[str, Cohort]
    warnings: list[str]


def check_inputs(config: Config) -> Checked:
    _check_writable(config["output"], "output")
    training = _check_training(config)
    return Checked(
        training,
        {name: _check_target(name, config, training) for name in config["predict"]},
        list(collected_warnings),
    )


def _check_training(config: Config) -> Training:
    cohort = open_cohort(config["genotypes"])
    rows = filter_samples(config["samples"], cohort.samples).kept
    variants = filter_variants(config["variants"], cohort.variants).kept
    design = read_design(config, cohort.samples, rows)
    shape, models = _shape(config, cohort, variants, design), []
    for name, settings in config["models"].items():
        method, key = method_of(name, settings), f"models.{name}.traits"
        wanted = [find_trait(each, design.traits, key) for each in settings["traits"] or ()]
        traits = {trait.name: trait for trait in wanted or design.traits}
        abilities = method.check_study(list(traits.values()), design.study.splits, shape)
        models.append(CheckedModel(method, list(traits), abilities))
    return Training(cohort, variants, design, shape, models)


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


def _check_target(name: str, config: Config, training: Training) -> Cohort:
    key, settings = f"predict.{name}", config["predict"][name]
    scored = {t for model in training.models if model.abilities.has_weights for t in model.traits}
    if not scored:
        raise ConfigError(
            key, "no model has weights to score with.\nAdd a built-in one, without `stack: false`."
        )
    target = open_cohort(settings["genotypes"], f"{key}.genotypes")
    trained = training.cohort.variants.take(training.variants)
    matches = match_variants(trained, target.variants, settings["match_by"])
    # Filters may yet remove the variants that do not match, so only a hopeless match fails here.
    if np.mean(matches.index >= 0) <= settings["min_match"] / 2:
        require_match(matches, trained, target.variants, settings["min_match"], key)
    if settings["phenotypes"]:
        from genofit.scoring.external import External  # SciPy is slow to import

        external = External(config, name, target.samples)
        traits = [trait for trait in training.design.traits if trait.name in scored]
        external.require_any([trait.name for trait in traits])
        external.traits([TraitModel(t.name, t.binary, t.case, t.control) for t in traits])
        external.covariates(training.design.encoding)
    return target
