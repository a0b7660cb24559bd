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

TRAINING_ONLY = ("models", "store", "samples", "variants", "chunks")
SCHEDULERS = ("threads", "local", "slurm")
SCHEDULER_ADDRESS = re.compile(r"\w+://\S+|\S+:[0-9]+")


def load_config(given: Mapping[str, Any], files: Sequence[Path], schema: Path) -> dict[str, Any]:
    """`given` is what Snakemake parsed from `files` and --config. The result is JSON-like."""
    # Every cluster job parses the Snakefile, and the C loader is ten times as fast.
    root = yaml.load(schema.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    config = read_section(given, root, "", files)
    for name in ("regions", "exclude_regions"):
        for region in config["variants"][name] or []:
            parse_region(region, f"variants.{name}")
    if config["validation"]["folds"] == 1:
        raise ConfigError("validation.folds", "takes 2 or more, or 0 for no cross-validation.")
    _check_trained(config, given)
    if config["genotypes"]:
        _check_covariates(config["covariates"])
    _check_scheduler(config["dask"]["scheduler"])
    return config


def _check_trained(config: dict[str, Any], given: Mapping[str, Any]) -> None:
    if config["trained"] and not config["predict"]:
        raise ConfigError("trained", "there is no cohort to score. Name one under `predict`.")
    if not config["genotypes"]:
        tables = [f"{name}.file" for name in ("phenotypes", "covariates") if config[name]["file"]]
        tables += ["covariates.pcs"] * bool(config["covariates"]["pcs"])
        tables += ["genotype_options"] * bool(given.get("genotype_options"))
        unused = [*tables, *(name for name in TRAINING_ONLY if given.get(name))]
        if unused or not config["trained"]:
            also = (
                f", or remove `{unused[0]}`, which only training reads" if config["trained"] else ""
            )
            raise ConfigError("genotypes", f"is required. Name your genotype files{also}.")
        config["models"] = {}
    for name in config["trained"].keys() & config["models"].keys():
        raise ConfigError(f"trained.{name}", "a model of this run has that name. Choose another.")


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
