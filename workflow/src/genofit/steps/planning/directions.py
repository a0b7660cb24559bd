"""Which traits' best candidates have the lowest values."""

from collections.abc import Mapping, Sequence

from genofit.config.settings import Config
from genofit.scoring.trained import Trained
from genofit.steps.planning.checked import Training
from genofit.study.names import NamedTrait, require_traits, traits_named

KEY = "phenotypes.lower_is_better"


def lower_is_better_traits(
    config: Config, training: Training | None, trained: Mapping[str, Trained]
) -> list[str]:
    """Return the traits that the config or a saved model marks as better when lower, by name.

    A name in the config that means no trait is refused.
    """
    # Each model may spell a trait in its own way, so each is searched by itself.
    trait_sets: list[Sequence[NamedTrait]] = [model.traits for model in trained.values()]
    if training:
        trait_sets.insert(0, training.design.traits)
    all_traits = [trait for traits in trait_sets for trait in traits]
    names = [name for model in trained.values() for name in model.lower_is_better]
    for name in config["phenotypes"]["lower_is_better"]:
        require_traits(name, all_traits, KEY)
        names.append(name)
    marked: set[str] = set()
    for name in names:
        for traits in trait_sets:
            marked.update(trait.name for trait in traits_named(name, traits))
    return sorted(marked)
