"""Whether the config's models can fit a study, checked before any of them is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genofit.config.schema import nearest
from genofit.costs import Shape
from genofit.errors import ConfigError
from genofit.models.method import Abilities, Method
from genofit.models.registry import able, method_of
from genofit.notices import warn
from genofit.study.design import Design
from genofit.study.names import require_traits, traits_named
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.wording import quote

# The keys that only a method which `takes_records` can honour, each as a section and a name.
RECORD_KEYS = (
    ("phenotypes", "repeated"),
    ("phenotypes", "weights"),
    ("covariates", "random"),
    ("validation", "environment"),
)

# Each score takes a degree of freedom from the model's own effects, even if it is then shrunk away.
MIN_OBSERVATIONS_PER_SCORE = 5


@dataclass(frozen=True)
class CheckedModel:
    """A model of the config that has accepted the study."""

    method: Method
    traits: list[str]
    abilities: Abilities
    shape: Shape  # with its own traits alone


def refuse_unable_models(config: Mapping[str, Any]) -> None:
    """Refuse a model that would ignore the config's repeats, weights or the like."""
    refuse_unusable_scores(config)
    if config["phenotypes"]["parents"]:
        _refuse_models_without("takes_hybrids", ["`phenotypes.parents`"], config)
    if keys := keys_for_mixed_models(config):
        _refuse_models_without("takes_records", keys, config)


def keys_for_mixed_models(config: Mapping[str, Any]) -> list[str]:
    """Return, for a message, the config's keys that only a method which `takes_records` honours."""
    keys = [f"`{section}.{name}`" for section, name in RECORD_KEYS if config[section][name]]
    if config["phenotypes"]["ungenotyped"] == "keep":
        keys.append("`phenotypes.ungenotyped: keep`")
    if config["pedigree"]:
        keys.append("`pedigree`")
    return keys


def _refuse_models_without(ability: str, keys: list[str], config: Mapping[str, Any]) -> None:
    """Refuse any model whose method lacks the attribute `ability`, which these keys need."""
    for name, settings in config["models"].items():
        if not getattr(method_of(name, settings), ability):
            raise ConfigError(
                f"models.{name}",
                f"{settings['estimator']} cannot honour {' or '.join(keys)}.\nUse "
                f"{able(ability)} under `models` in its place.",
            )


def refuse_unusable_scores(config: Mapping[str, Any]) -> None:
    """Refuse `scores` that name no entry of `trained`, or that a model or the study cannot take."""
    for name, settings in config["models"].items():
        if not settings["scores"]:
            continue
        key = f"models.{name}.scores"
        if not method_of(name, settings).takes_scores:
            problem = f"{settings['estimator']} cannot build on scores."
            raise ConfigError(key, f"{problem}\nUse {able('takes_scores')} in its place.")
        for entry in settings["scores"]:
            if entry not in config["trained"]:
                close_name = nearest(entry, config["trained"])
                fix = (
                    f'Did you mean "{close_name}"?'
                    if close_name
                    else "Add it there, with its path."
                )
                raise ConfigError(key, f"{quote(entry)} is no entry of `trained`.\n{fix}")
        if config["pedigree"] or config["phenotypes"].get("parents"):
            obstacle = "pedigree" if config["pedigree"] else "phenotypes.parents"
            raise ConfigError(
                key,
                f"a score needs each individual's own genotypes, which `{obstacle}` does without."
                "\nRemove one of the two.",
            )


def with_scores(model: CheckedModel, n_scores: int) -> CheckedModel:
    """Return the model with so many scores in its shape, or refuse them if it cannot take them."""
    if not n_scores:
        return model
    key = f"{model.method.key}.scores"
    if not model.abilities.has_weights:
        raise ConfigError(
            key,
            "this model has no weights that those of the scores could join.\nRemove its `kernel`, "
            "or use `blend`.",
        )
    fewest_observations = min(model.shape.observations)
    if n_scores * MIN_OBSERVATIONS_PER_SCORE > fewest_observations:
        raise ConfigError(
            key,
            f"{n_scores:,} scores are too many for a trait with {fewest_observations:,} training "
            f"samples, as each needs {MIN_OBSERVATIONS_PER_SCORE}.\nList fewer. Of a saved model, "
            "choose one trait with its `trait`.",
        )
    shape = replace(model.shape, columns=model.shape.columns + n_scores, scores=n_scores)
    return replace(model, shape=shape)


def check_prevalences(config: Mapping[str, Any], traits: list[Trait]) -> None:
    """Refuse a prevalence of a trait that does not exist, or that is no disease."""
    for name in config["phenotypes"]["prevalence"]:
        if config["trained"] and not traits_named(name, traits):
            continue  # it may be a trait of a model that was trained elsewhere
        for trait in require_traits(name, traits, "phenotypes.prevalence"):
            trait.kind.check_prevalence(name)


def study_shape(
    config: Mapping[str, Any],
    design: Design,
    chunk_sizes: np.ndarray,
    all_variants: int,
    all_samples: int,
    has_dosages: bool,
) -> Shape:
    """Return the sizes on which costs depend. `chunk_sizes` counts each chunk's variants."""
    study = design.study
    n_pcs = config["covariates"]["pcs"]
    n_individuals = len(study.individuals)
    if n_pcs >= min(n_individuals, all_variants):
        raise ConfigError(
            "covariates.pcs",
            f"{n_pcs} components are too many for {n_individuals:,} samples and "
            f"{all_variants:,} variants.\nAsk for fewer.",
        )
    splits = design.traits[0].splits
    return Shape(
        all_samples=all_samples,
        all_variants=all_variants,
        samples=max(n_individuals, len(design.line_names)),
        variants=int(chunk_sizes.sum()),
        chunks=len(chunk_sizes),
        chunk_variants=int(chunk_sizes.max()),
        folds=splits.n_folds,
        traits=len(design.traits),
        columns=1 + study.n_covariates + n_pcs,
        dosages=has_dosages,
        fits=max(trait.splits.n_fits for trait in design.traits),
        records=len(study.records),
        folds_by_trait=design.assignments[0].fold_by_trait is not None,
        levels=sum(len(labels.names) for labels in study.records.random.values()),
        pedigree=len(design.pedigree.whole) if design.pedigree else 0,
        lines=len(design.line_names),
    )


def check_models(config: Mapping[str, Any], design: Design, shape: Shape) -> list[CheckedModel]:
    """Let each model of the config accept or refuse the study, with the traits that it lists."""
    models = []
    for name, settings in config["models"].items():
        method = method_of(name, settings)
        traits = _traits_of_model(method, design.traits)
        observations = tuple(_count_observations(trait, design.study, shape) for trait in traits)
        model_shape = replace(shape, traits=len(traits), observations=observations)
        abilities = method.check_study(traits, design.study, model_shape)
        trait_names = [trait.name for trait in traits]
        models.append(CheckedModel(method, trait_names, abilities, model_shape))
    if config["variants"]["groups"] and not any(model.method.uses_labels for model in models):
        text = f"No model of this run uses `variants.groups`; {able('uses_labels')} would."
        warn("unused_variant_groups", text)
    return models


def _traits_of_model(method: Method, traits: list[Trait]) -> list[Trait]:
    """Return the traits that the model lists, each once, or all if it lists none."""
    listed_traits = {}
    for name in method.settings["traits"] or ():
        for trait in require_traits(name, traits, f"{method.key}.traits"):
            listed_traits[trait.name] = trait
    return list(listed_traits.values()) or traits


def _count_observations(trait: Trait, study: Study, shape: Shape) -> int:
    """Return the most observations to which a mixed model reduces the trait's training records.

    That is one for each individual, and one for each effect that may vary among its records.
    """
    n_individuals = int(study.individuals_with(trait.training_rows()).sum())
    if study.records.is_one_each:
        return n_individuals
    return n_individuals + shape.levels + len(study.records.varying_columns)
