"""The user's config, checked, with every default filled in."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from genofit.config.regions import parse_region
from genofit.config.schema import nearest, read_section
from genofit.config.typed_text import locate
from genofit.errors import ConfigError

__all__ = ["Config", "load_config", "locate", "scores_it"]

Config = Mapping[str, Any]

TRAINING_ONLY = ("models", "store", "samples", "variants", "chunks")
OWN_COHORT: dict[str, Any] = {
    "phenotypes": None,
    "covariates": None,
    "match_by": "auto",
    "absent": "mean",
}
OWN_COHORT |= {"min_match": 0.01, "is_training": True}  # a poor match is only warned of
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
    _check_validation(config["validation"])
    _check_trained(config, given)
    if config["genotypes"]:
        _check_tables(config["phenotypes"], config["covariates"])
    _check_scheduler(config["dask"]["scheduler"])
    return config


def scores_it(config: Mapping[str, Any], cohort: str, model: str) -> bool:
    """The run's own cohort is scored only by `trained` models that name a trait."""
    names_one = config["trained"].get(model, {}).get("trait")
    return bool(names_one or not config["predict"][cohort].get("is_training"))


def _check_trained(config: dict[str, Any], given: Mapping[str, Any]) -> None:
    if config["genotypes"] and any(each["trait"] for each in config["trained"].values()):
        name = next(n for k in count() if (n := "training" + "_" * k) not in config["predict"])
        config["predict"][name] = {key: config[key] for key in ("genotypes", "genotype_options")}
        config["predict"][name] |= OWN_COHORT
    for name in config["trained"]:
        if not any(scores_it(config, cohort, name) for cohort in config["predict"]):
            own = ", or give it a `trait` of this run" * bool(config["genotypes"])
            problem = f"there is no cohort to score. Name one under `predict`{own}."
            raise ConfigError(f"trained.{name}", problem)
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


def _check_validation(settings: dict[str, Any]) -> None:
    folds, file, group_by = (settings[name] for name in ("folds", "file", "group_by"))
    if folds == 1:
        raise ConfigError("validation.folds", "takes 2 or more, or 0 for no cross-validation.")
    if folds in ("groups", 0) and file:
        raise ConfigError("validation.folds", f"is {folds}, but `file` gives folds. Remove one.")
    if folds == "groups" and not group_by:
        raise ConfigError("validation.folds", "`groups` needs `group_by`. Name the column.")
    if settings["repeats"] > 1 and (file or folds in ("groups", 0)):
        fixed = "`file`" if file else f"`folds: {folds}`"
        raise ConfigError(
            "validation.repeats", f"{fixed} leaves no folds to draw anew. Remove one."
        )
    if settings["hold_out"] == "records" and (group_by or not folds):
        other = "`group_by`" if group_by else "`folds: 0`"
        raise ConfigError(
            "validation.hold_out",
            f"`records` spreads a sample over the folds, which {other} rules out. Remove one.",
        )


def _check_tables(phenotypes: dict[str, Any], covariates: dict[str, Any]) -> None:
    for name in ("repeated", "weights", "split_by"):
        if phenotypes[name] and phenotypes["file"] is None:
            raise ConfigError(f"phenotypes.{name}", "needs a table. Name it in phenotypes.file.")
    for name in ("columns", "categorical"):
        if covariates[name] and covariates["file"] is None and not phenotypes["repeated"]:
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
