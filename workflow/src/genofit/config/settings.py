"""Loads the user's config, and checks the rules between its keys that the schema cannot state."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from genofit.config.hybrids import check_hybrids
from genofit.config.regions import parse_region
from genofit.config.schema import nearest, read_section
from genofit.config.typed_text import locate
from genofit.errors import ConfigError

__all__ = ["Config", "load_config", "locate", "model_scores_cohort"]

Config = Mapping[str, Any]

# The top-level keys that a run which only scores never reads.
TRAINING_ONLY = ("models", "store", "samples", "variants", "chunks")
# With the run's own genotypes, these make the entry under `predict` for the training cohort.
TRAINING_COHORT_SETTINGS = {
    "phenotypes": None,
    "covariates": None,
    "match_by": "auto",
    "absent": "mean",
    "reference_genome": None,
    "min_match": 0.01,  # a poor match is only warned of
    "is_training": True,
}
SCHEDULERS = ("threads", "local", "slurm")
SCHEDULER_ADDRESS = re.compile(r"\w+://\S+|\S+:[0-9]+")


def load_config(parsed: Mapping[str, Any], files: Sequence[Path], schema: Path) -> dict[str, Any]:
    """Return the checked config, with every default filled in, as plain JSON-like data.

    `parsed` is what Snakemake read from the config `files` and from --config.
    """
    # Every cluster job parses the Snakefile, and the C loader is ten times as fast.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    root_schema = yaml.load(schema.read_bytes(), Loader=loader)
    config = read_section(parsed, root_schema, key="", files=files)
    _check_regions(config["variants"])
    _check_validation(config["validation"])
    _check_environment(config["validation"])
    _check_relatives(config["validation"])
    check_hybrids(config)
    _add_training_cohort(config)
    _check_ancestry(config)
    if config["genotypes"]:
        _check_model_names_differ(config)
        _check_tables_are_named(config["phenotypes"], config["covariates"])
    else:
        _check_run_only_scores(config, parsed)
        config["models"] = {}
    _check_breeding_has_index(config, parsed)
    _check_scheduler(config["dask"]["scheduler"])
    return config


def model_scores_cohort(config: Config, cohort: str, model: str) -> bool:
    """Return whether a model scores a cohort under `predict`.

    Every model does, except that the run's own cohort is scored only by those `trained` models that
    name a trait.
    """
    if not config["predict"][cohort].get("is_training"):
        return True
    return bool(config["trained"].get(model, {}).get("trait"))


def _check_regions(variants: Config) -> None:
    """Raise an error if a region in the `variants` section is malformed."""
    for name in ("regions", "exclude_regions"):
        for region in variants[name] or []:
            parse_region(region, f"variants.{name}")


def _add_training_cohort(config: dict[str, Any]) -> None:
    """List the run's own genotypes under `predict`, if a `trained` model names a trait."""
    names_a_trait = any(model["trait"] for model in config["trained"].values())
    if not (config["genotypes"] and names_a_trait):
        return
    name = "training"
    while name in config["predict"]:
        name += "_"
    config["predict"][name] = {
        "genotypes": config["genotypes"],
        "genotype_options": reading_options(config["genotype_options"]),
        "remove": config["samples"]["remove"],
        **TRAINING_COHORT_SETTINGS,
    }


def reading_options(genotype_options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those `genotype_options` that say how to read the files, and not what to store."""
    return {name: value for name, value in genotype_options.items() if name != "convert"}


def _check_ancestry(config: Config) -> None:
    """Raise an error unless `ancestry` is unused, or has a panel, its groups and a cohort."""
    settings = config["ancestry"]
    if settings["groups"] and not settings["reference"]:
        raise ConfigError("ancestry.reference", "is required. Name the panel's genotype files.")
    if settings["reference"] and not settings["groups"]:
        raise ConfigError(
            "ancestry.groups",
            "is required. Name a table of the panel's IDs and their groups, such as EUR and AFR.",
        )
    if settings["reference"] and not config["predict"]:
        raise ConfigError(
            "ancestry.reference",
            "there is no cohort to project. Name one under `predict`. It may have the same "
            "genotypes as training.",
        )


def _check_model_names_differ(config: Config) -> None:
    """Raise an error if a `trained` model has the name of one that this run fits."""
    for model in config["trained"]:
        if model in config["models"]:
            problem = "a model of this run has that name. Choose another."
            raise ConfigError(f"trained.{model}", problem)


def _check_run_only_scores(config: Config, parsed: Mapping[str, Any]) -> None:
    """Require that a config without `genotypes` has work to do, and no key for training.

    `parsed` is the config without its defaults, which shows the sections that the user wrote.
    """
    if not (config["trained"] or config["ancestry"]["reference"]):
        raise ConfigError("genotypes", "is required. Name your genotype files.")
    training_keys = []
    for section, name in (("phenotypes", "file"), ("covariates", "file"), ("covariates", "pcs")):
        if config[section][name]:
            training_keys.append(f"{section}.{name}")
    for key in ("genotype_options", *TRAINING_ONLY):
        if parsed.get(key):
            training_keys.append(key)
    if training_keys == ["samples"] and config["samples"]["remove"]:
        problem = "only training reads it. Name the file in each cohort's `predict.NAME.remove`."
        raise ConfigError("samples.remove", problem)
    if training_keys:
        raise ConfigError(
            "genotypes",
            f"is required. Name your genotype files, or remove `{training_keys[0]}`, which only "
            "training reads.",
        )


def _check_validation(validation: Config) -> None:
    """Raise an error if keys of the `validation` section contradict each other."""
    folds = validation["folds"]
    file = validation["file"]
    group_by = validation["group_by"]
    folds_are_drawn = folds not in ("groups", 0)
    if folds == 1:
        raise ConfigError("validation.folds", "takes 2 or more, or 0 for no cross-validation.")
    if file and not folds_are_drawn:
        raise ConfigError("validation.folds", f"is {folds}, but `file` gives folds. Remove one.")
    if folds == "groups" and not group_by:
        raise ConfigError("validation.folds", "`groups` needs `group_by`. Name the column.")
    if validation["repeats"] > 1 and (file or not folds_are_drawn):
        obstacle = "`file`" if file else f"`folds: {folds}`"
        raise ConfigError(
            "validation.repeats", f"{obstacle} leaves no folds to draw anew. Remove one."
        )
    if validation["hold_out"] == "records" and (group_by or folds == 0):
        obstacle = "`group_by`" if group_by else "`folds: 0`"
        raise ConfigError(
            "validation.hold_out",
            f"`records` spreads a sample over the folds, which {obstacle} rules out. Remove one.",
        )


def _check_environment(validation: Config) -> None:
    """Raise an error if `environment` is missing for `forward`, or another key also makes folds."""
    if not validation["environment"]:
        if validation["forward"]:
            problem = "needs `environment`. Name the column of years there."
            raise ConfigError("validation.forward", problem)
        return
    makes_folds = {
        "file": validation["file"],
        "folds": validation["folds"] in ("groups", 0),
        "repeats": validation["repeats"] > 1,
        "hold_out": validation["hold_out"] != "samples",
        "group_by": validation["group_by"],
        "relatives": validation["relatives"],
    }
    for name, is_set in makes_folds.items():
        if is_set:
            raise ConfigError(
                "validation.environment",
                f"makes a fold of each of its levels, which rules out `{name}`. Remove one.",
            )


def _check_relatives(validation: Config) -> None:
    """Raise an error if `relatives` is set, and another key would divide families anyway."""
    if not validation["relatives"]:
        return
    divides_families = {
        "folds: groups": validation["folds"] == "groups",
        "hold_out: " + validation["hold_out"]: validation["hold_out"] != "samples",
    }
    for setting, is_set in divides_families.items():
        if is_set:
            raise ConfigError(
                "validation.relatives",
                f"keeps each family in one fold, which `{setting}` cannot do. Remove one.",
            )


def _check_tables_are_named(phenotypes: Config, covariates: Config) -> None:
    """Raise an error if a key of these sections speaks of a table, and no file is named."""
    for name in ("repeated", "weights", "split_by", "parents"):
        if phenotypes[name] and phenotypes["file"] is None:
            raise ConfigError(f"phenotypes.{name}", "needs a table. Name it in phenotypes.file.")
    # A table of repeated records can supply the covariates itself.
    has_covariate_table = covariates["file"] is not None or phenotypes["repeated"]
    for name in ("columns", "categorical"):
        if covariates[name] and not has_covariate_table:
            raise ConfigError(
                f"covariates.{name}",
                "names columns, but covariates.file is not set. It may be the phenotype table.",
            )


def _check_breeding_has_index(config: Config, parsed: Mapping[str, Any]) -> None:
    """Raise an error if the user wrote a `breeding` section, in `parsed`, without an index."""
    if parsed.get("breeding") and not config["breeding"]["index"]:
        problem = "is required. Give each trait its weight, such as index: {yield: 1, disease: -1}."
        raise ConfigError("breeding.index", problem)


def _check_scheduler(scheduler: str) -> None:
    """Raise an error unless `dask.scheduler` is a known name or an address."""
    if scheduler in SCHEDULERS or SCHEDULER_ADDRESS.fullmatch(scheduler):
        return
    problem = (
        f'takes threads, local, slurm or an address such as tcp://host:8786, not "{scheduler}".'
    )
    suggestion = nearest(scheduler, SCHEDULERS)
    if suggestion:
        problem += f' Did you mean "{suggestion}"?'
    raise ConfigError("dask.scheduler", problem)
