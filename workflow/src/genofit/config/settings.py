"""The user's config, checked, with every default filled in."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from genofit.config.regions import parse_region
from genofit.config.schema import nearest, read_section
from genofit.config.typed_text import locate
from genofit.errors import ConfigError

__all__ = ["load_config", "locate"]

BUILT_IN_ESTIMATORS = ("linear", "ridge", "bayes")
SCHEDULERS = ("threads", "local", "slurm")
SCHEDULER_ADDRESS = re.compile(r"\w+://\S+|\S+:[0-9]+")
ALPHA = {"anyOf": [{"enum": ["auto"]}, {"type": "number", "minimum": 0}], "default": "auto"}


def load_config(given: Mapping[str, Any], files: Sequence[Path], schema: Path) -> dict[str, Any]:
    """`given` is what Snakemake parsed from `files` and --config. The result is JSON-like."""
    # Every cluster job parses the Snakefile, and the C loader is ten times as fast.
    root = yaml.load(schema.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    config = read_section(given, root, "", files)
    for region in config["variants"]["regions"] or []:
        parse_region(region)
    for name, model in config["models"].items():
        _complete_model(model, name)
    _check_covariates(config["covariates"])
    _check_scheduler(config["dask"]["scheduler"])
    return config


def _complete_model(model: dict[str, Any], name: str) -> None:
    key = f"models.{name}"
    model["estimator"] = _estimator(model["estimator"], name, f"{key}.estimator")
    if model["estimator"] in BUILT_IN_ESTIMATORS:
        _complete_built_in(model, key)
    for argument, values in model["grid"].items():
        if values == []:
            raise ConfigError(f"{key}.grid.{argument}", "the list is empty. Give values to try.")
        if argument in model["params"]:
            raise ConfigError(
                f"{key}.grid.{argument}", "is also under params. Keep one of the two."
            )
        model["grid"][argument] = values if isinstance(values, list) else [values]


def _estimator(given: str | None, name: str, key: str) -> str:
    text = (given or name).strip()
    if text.lower() in BUILT_IN_ESTIMATORS:
        return text.lower()
    if given and "." in text and all(part.isidentifier() for part in text.split(".")):
        return text
    problem = f'"{given}" is not an estimator' if given else "is required"
    close = nearest(text, BUILT_IN_ESTIMATORS)
    guess = f' Did you mean "{close}"?' if close else ""
    raise ConfigError(
        key,
        f"{problem}.{guess} Write linear, ridge, bayes, or a full class path such as "
        "sklearn.linear_model.ElasticNet.",
    )


def _complete_built_in(model: dict[str, Any], key: str) -> None:
    estimator, params = model["estimator"], model["params"]
    for name in ("grid", "scoring"):
        if model[name]:
            raise ConfigError(
                f"{key}.{name}",
                f"{estimator} tunes itself, and takes no {name}. Remove the key, or give a "
                "class path as the estimator, such as sklearn.linear_model.Ridge.",
            )
    for name in params:
        if estimator == "bayes":
            raise ConfigError(f"{key}.params.{name}", "bayes takes no params. Remove them.")
        if name != "alpha":
            raise ConfigError(
                f"{key}.params.{name}", f'unknown key. {estimator} takes only "alpha".'
            )
    if estimator != "bayes":
        params.update(read_section(params, {"properties": {"alpha": ALPHA}}, f"{key}.params"))
    elif not model["stack"]:
        raise ConfigError(f"{key}.stack", "bayes has no per-chunk scores. Remove the key.")


def _check_covariates(covariates: dict[str, Any]) -> None:
    for name in ("columns", "categorical"):
        if covariates[name] and covariates["file"] is None:
            raise ConfigError(
                f"covariates.{name}",
                "names columns, but covariates.file is not set. It may be the phenotype table.",
            )


def _check_scheduler(scheduler: str) -> None:
    if scheduler not in SCHEDULERS and not SCHEDULER_ADDRESS.fullmatch(scheduler):
        close = nearest(scheduler, SCHEDULERS)
        raise ConfigError(
            "dask.scheduler",
            f'takes threads, local, slurm or an address such as tcp://host:8786, not "{scheduler}".'
            + (f' Did you mean "{close}"?' if close else ""),
        )
