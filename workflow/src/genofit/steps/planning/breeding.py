"""Checking the `breeding` section: which traits, models and cohorts its index is made from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.breeding.listed import KEY, NO_FAMILY, find_listed, require_two
from genofit.config.settings import Config, model_scores_cohort
from genofit.errors import ConfigError
from genofit.models.registry import WITH_BREEDING_VALUES
from genofit.notices import collecting, warn
from genofit.scoring.external import CohortTables
from genofit.scoring.saved import SavedModel
from genofit.steps.planning.checked import BreedingChoice, Checked
from genofit.steps.value_files import TRAINING_COHORT
from genofit.study.hybrids import MAX_LISTED_PAIRS
from genofit.study.names import NamedTrait, require_traits
from genofit.tables.names import find_name
from genofit.tables.rows import TableFile
from genofit.wording import examples, quote

ADDITIVE_ADVICE = f"`{WITH_BREEDING_VALUES}` has breeding values, and so does its saved model."


@dataclass(frozen=True)
class _AdditiveModel:
    """A model of the run, or a saved one, that gives breeding values, or the values of hybrids."""

    name: str
    traits: list[str]
    cohorts: list[str]  # whose individuals get those values
    is_fitted_here: bool


def check_breeding(config: Config, checked: Checked) -> BreedingChoice:
    """Return what the index is made from, or refuse a fault in the `breeding` section."""
    weights = _weights_by_trait(config["breeding"]["index"], _all_traits(checked))
    _warn_of_signs(weights, checked.lower_is_better)
    models = _additive_models(config, checked)
    chosen = _chosen_model(config, models)
    rivals = {trait: _rivals_for_index(trait, models, chosen) for trait in weights}
    index_models = [model for of_trait in rivals.values() for model in of_trait]
    cohorts = _shared_cohorts(index_models, config)

    # The other traits are shown beside the index, where some model gives them for all candidates.
    covering = [model for model in models if set(cohorts) <= set(model.cohorts)]
    model_names = {}
    for trait in dict.fromkeys(trait for model in covering for trait in model.traits):
        of_trait = rivals.get(trait) or _rivals(trait, covering, chosen)
        model_names[trait] = [model.name for model in of_trait]

    if checked.has_hybrids:
        n_hybrids = _check_hybrids(config, checked, cohorts)
        return BreedingChoice(weights, model_names, cohorts, n_hybrids, n_hybrids)
    fid, iid = _names_in(cohorts, config, checked)
    n_candidates = int(find_listed(config["breeding"]["candidates"], fid, iid).sum())
    require_two(n_candidates)
    if config["pedigree"] and TRAINING_COHORT in cohorts and not config["breeding"]["candidates"]:
        warn(
            "ancestors_are_candidates",
            "Every individual of the pedigree is a candidate for crosses, ancestors included. List "
            "those that can still breed under `breeding.candidates`.",
        )
    return BreedingChoice(weights, model_names, cohorts, len(iid), n_candidates)


def _all_traits(checked: Checked) -> list[NamedTrait]:
    """Return the traits of the study, and then those of the `trained` entries."""
    traits: list[NamedTrait] = list(checked.training.design.traits) if checked.training else []
    for trained in checked.trained.values():
        traits += trained.traits
    return traits


def _weights_by_trait(index: Mapping[str, float], traits: Sequence[NamedTrait]) -> dict[str, float]:
    """Return the weight of each trait that `breeding.index` gives one other than 0.

    A column that `split_by` has split gives its weight to each level that has none of its own.
    """
    weights: dict[str, float] = {}
    key_of_trait: dict[str, str] = {}
    for name, weight in index.items():
        for trait in require_traits(name, traits, "breeding.index"):
            if _is_its_column(name, trait):
                weights.setdefault(trait.name, weight)
                continue
            first_key = key_of_trait.setdefault(trait.name, name)
            if first_key != name:
                problem = f"{quote(first_key)} and {quote(name)} are the same trait.\nKeep one."
                raise ConfigError("breeding.index", problem)
            weights[trait.name] = weight
    if not any(weights.values()):
        raise ConfigError("breeding.index", "every weight is 0.\nGive some trait a weight.")
    return {trait: weight for trait, weight in weights.items() if weight}


def _is_its_column(name: str, trait: NamedTrait) -> bool:
    """Return whether a name is that of the column which `split_by` made the trait of."""
    return bool(trait.column and find_name(name, [trait.column]))


def _warn_of_signs(weights: Mapping[str, float], lower_is_better: Collection[str]) -> None:
    """Warn of each trait that is better when lower, and yet has a positive weight."""
    for trait, weight in weights.items():
        if trait in lower_is_better and weight > 0:
            warn(
                "index_against_direction",
                f"{quote(trait)} is better when lower, but its weight in `breeding.index` is "
                f"positive, so the index favours high values. For low ones, write {-weight:g}.",
                trait=trait,
            )


def _additive_models(config: Config, checked: Checked) -> list[_AdditiveModel]:
    """Return the models that give breeding values: those of the run, then the saved ones."""

    def scored_cohorts(model: str) -> list[str]:
        return [name for name in config["predict"] if model_scores_cohort(config, name, model)]

    models = []
    for fitted in checked.training.models if checked.training else ():
        if fitted.abilities.has_weights or checked.has_hybrids:
            name = fitted.method.name
            cohorts = [TRAINING_COHORT, *scored_cohorts(name)]
            models.append(_AdditiveModel(name, fitted.traits, cohorts, is_fitted_here=True))
    for name, trained in checked.trained.items():
        if isinstance(trained, SavedModel) and (trained.is_additive or checked.has_hybrids):
            traits = [trait.name for trait in trained.traits]
            models.append(_AdditiveModel(name, traits, scored_cohorts(name), is_fitted_here=False))
    return models


def _chosen_model(config: Config, models: Sequence[_AdditiveModel]) -> _AdditiveModel | None:
    """Return the model that `breeding.model` names, if it names one."""
    name = config["breeding"]["model"]
    if name is None:
        return None
    for model in models:
        if model.name == name:
            return model
    is_known = name in config["models"] or name in config["trained"]
    problem = "has no breeding values" if is_known else "is not under `models` or `trained`"
    able_names = examples((model.name for model in models), most=10)
    advice = f"Choose from: {able_names}." if models else ADDITIVE_ADVICE
    raise ConfigError("breeding.model", f"{quote(name)} {problem}.\n{advice}")


def _rivals(
    trait: str, models: Sequence[_AdditiveModel], chosen: _AdditiveModel | None
) -> list[_AdditiveModel]:
    """Return the models of which the best will give a trait's breeding values.

    That is the chosen one if it has the trait. Otherwise the run's own come before saved ones.
    """
    if chosen and trait in chosen.traits:
        return [chosen]
    with_trait = [model for model in models if trait in model.traits]
    return [model for model in with_trait if model.is_fitted_here] or with_trait


def _rivals_for_index(
    trait: str, models: Sequence[_AdditiveModel], chosen: _AdditiveModel | None
) -> list[_AdditiveModel]:
    """Return what `_rivals` does for a trait of the index, or refuse a trait that has none."""
    if chosen and trait not in chosen.traits:
        raise ConfigError(
            "breeding.model",
            f"{quote(chosen.name)} lacks the trait {quote(trait)} of the index.\n"
            "Remove this key, so that each trait takes its best model.",
        )
    rivals = _rivals(trait, models, chosen)
    if not rivals:
        problem = f"no model gives breeding values for {quote(trait)}.\n{ADDITIVE_ADVICE}"
        raise ConfigError("breeding.index", problem)
    return rivals


def _shared_cohorts(models: Sequence[_AdditiveModel], config: Config) -> list[str]:
    """Return the cohorts to whose individuals all these models give breeding values.

    It warns if the run's own individuals are not among them.
    """
    cohorts = [name for name in models[0].cohorts if all(name in model.cohorts for model in models)]
    saved_names = examples(
        dict.fromkeys(model.name for model in models if not model.is_fitted_here)
    )
    only_scored = (
        f"draws on a saved model ({saved_names}), so it ranks only cohorts under `predict`"
    )
    advice = "To rank this study's individuals, name their genotypes there."
    if not cohorts:
        raise ConfigError("breeding.index", f"it {only_scored}, and there is none.\n{advice}")
    has_study = any(
        name == TRAINING_COHORT or config["predict"][name]["genotypes"] == config["genotypes"]
        for name in cohorts
    )
    if config["genotypes"] and not has_study:
        warn("index_without_study", f"`breeding.index` {only_scored}. {advice}")
    return cohorts


def _check_hybrids(config: Config, checked: Checked, cohorts: Sequence[str]) -> int:
    """Refuse an unreadable list of hybrids, and return the most that these cohorts' tables have.

    Their names are known only once the models are fitted.
    """
    listed = config["breeding"]["candidates"]
    if isinstance(listed, str):
        TableFile(Path(listed), KEY)
    return checked.shape.samples + len(cohorts) * MAX_LISTED_PAIRS


def _names_in(
    cohorts: Sequence[str], config: Config, checked: Checked
) -> tuple[np.ndarray, np.ndarray]:
    """Return the FID and the IID of all individuals of these cohorts, end to end."""
    fids = []
    iids = []
    for name in cohorts:
        if name == TRAINING_COHORT:
            assert checked.training is not None
            names = checked.training.design.names
            fids.append(names.fid)
            iids.append(names.iid)
            if pedigree := checked.training.design.pedigree:
                fids.append(np.full(len(pedigree.listed), NO_FAMILY, object))
                iids.append(pedigree.listed_names)
            continue
        samples = checked.targets[name].samples
        with collecting():  # the cohort's own check has given any warning
            kept = CohortTables(config, name, samples).kept
        fids.append(samples.fid[kept])
        iids.append(samples.iid[kept])
    return np.concatenate(fids), np.concatenate(iids)
