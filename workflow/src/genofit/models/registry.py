"""The one place that knows the estimators by name."""

from collections.abc import Mapping
from typing import Any

from genofit.config.schema import nearest
from genofit.errors import ConfigError
from genofit.models.bayes.method import BayesMethod
from genofit.models.chunked.method import ChunkMethod, ClassPathMethod, LinearMethod, RidgeMethod
from genofit.models.gblup.method import BlendMethod, GblupMethod
from genofit.models.method import GenomeMethod, Method

METHODS: dict[str, type[Method]] = {
    "linear": LinearMethod,
    "ridge": RidgeMethod,
    "bayes": BayesMethod,
    "gblup": GblupMethod,
    "blend": BlendMethod,
}
DEFAULT_MODEL = "ridge"  # of a config that names none
WITH_MAP = "bayes"  # to suggest to a run that has no map
MIXED_WITH_MAP = "blend"  # and to one whose config needs a mixed model
WITH_BREEDING_VALUES = "gblup"  # to suggest to a run whose index lacks them
BETTER_THAN_CHUNKS = "bayes"
DEFAULT_GENOME_METHOD = "gblup"
DEFAULT_SETTINGS: Mapping[str, Any] = {
    "params": {},
    "grid": {},
    "scoring": None,
    "stack": True,
    "scores": [],
}


def method_of(name: str, settings: Mapping[str, Any]) -> Method:
    """Return the method for one checked entry of `models`. An unknown estimator is a class path."""
    return METHODS.get(settings["estimator"], ClassPathMethod)(name, settings)


def genome_method_named(estimator: str) -> GenomeMethod:
    """Return a genome-wide method with its default settings, or raise ValueError."""
    choices = {name: cls for name, cls in METHODS.items() if issubclass(cls, GenomeMethod)}
    if not isinstance(estimator, str) or estimator not in choices:
        raise ValueError(f"model must be one of {', '.join(choices)}, and not {estimator!r}.")
    method_class = choices[estimator]
    settings = {"estimator": estimator, **DEFAULT_SETTINGS}
    return method_class(estimator, method_class(estimator, settings).checked_settings())


def able(ability: str) -> str:
    """Return, for a message, the estimators whose class has this attribute set to true."""
    return " or ".join(f"`{name}`" for name, cls in METHODS.items() if getattr(cls, ability))


def read_models(section: Mapping[str, Any]) -> dict[str, Any]:
    """Return the config's `models`, each checked and completed by its method."""
    models = {}
    for name, settings in section.items():
        estimator = _estimator(settings["estimator"], name)
        models[name] = method_of(name, settings | {"estimator": estimator}).checked_settings()
    return models


def better_model(section: Mapping[str, Any]) -> str | None:
    """Return an estimator to suggest, if all that a run predicts with is stacked chunks."""
    methods = [method_of(name, settings) for name, settings in section.items()]
    has_only_chunks = all(isinstance(method, ChunkMethod) for method in methods)
    has_a_stack = any(method.settings["stack"] for method in methods)
    return BETTER_THAN_CHUNKS if has_only_chunks and has_a_stack else None


def _estimator(written: str | None, model_name: str) -> str:
    """Return the built-in name or class path that a model means. Its own name is the default."""
    text = (written or model_name).strip()
    if text.lower() in METHODS:
        return text.lower()
    is_class_path = "." in text and all(piece.isidentifier() for piece in text.split("."))
    if written and is_class_path:
        return text
    problem = f'"{written}" is not an estimator' if written else "is required"
    close_name = nearest(text, METHODS)
    guess = f' Did you mean "{close_name}"?' if close_name else ""
    raise ConfigError(
        f"models.{model_name}.estimator",
        f"{problem}.{guess} Write {', '.join(METHODS)}, or a full class path such as "
        "sklearn.linear_model.ElasticNet.",
    )
