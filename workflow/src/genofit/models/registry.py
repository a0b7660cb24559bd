"""The one place that knows the estimators by name."""

from collections.abc import Mapping
from typing import Any

from genofit.config.schema import nearest
from genofit.errors import ConfigError
from genofit.models.bayes.method import BayesMethod
from genofit.models.chunked.method import ChunkMethod, ClassPathMethod, LinearMethod, RidgeMethod
from genofit.models.gblup.method import BlendMethod, GblupMethod
from genofit.models.method import Method

METHODS: dict[str, type[Method]] = {
    "linear": LinearMethod,
    "ridge": RidgeMethod,
    "bayes": BayesMethod,
    "gblup": GblupMethod,
    "blend": BlendMethod,
}
WITH_MAP = "bayes"  # to suggest to a run that has no map


def method_of(name: str, settings: Mapping[str, Any]) -> Method:
    return METHODS.get(settings["estimator"], ClassPathMethod)(name, settings)


def able(ability: str) -> str:
    """The estimators that have it, for a message."""
    return " or ".join(f"`{name}`" for name, kind in METHODS.items() if getattr(kind, ability))


def read_models(section: Mapping[str, Any]) -> dict[str, Any]:
    """The config's `models`, checked and completed by their methods."""
    return {
        name: method_of(
            name, own | {"estimator": _estimator(own["estimator"], name)}
        ).checked_settings()
        for name, own in section.items()
    }


def better_model(section: Mapping[str, Any]) -> str | None:
    """The estimator to suggest, if all that a run predicts with is stacked chunks."""
    kinds = [isinstance(method_of(*each), ChunkMethod) for each in section.items()]
    return "bayes" if all(kinds) and any(each["stack"] for each in section.values()) else None


def _estimator(given: str | None, name: str) -> str:
    text = (given or name).strip()
    if text.lower() in METHODS:
        return text.lower()
    if given and "." in text and all(part.isidentifier() for part in text.split(".")):
        return text
    problem = f'"{given}" is not an estimator' if given else "is required"
    guess = f' Did you mean "{close}"?' if (close := nearest(text, METHODS)) else ""
    raise ConfigError(
        f"models.{name}.estimator",
        f"{problem}.{guess} Write {', '.join(METHODS)}, or a full class path such as "
        "sklearn.linear_model.ElasticNet.",
    )
