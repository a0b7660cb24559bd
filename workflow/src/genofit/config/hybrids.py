"""The keys that a study of hybrids needs, and those that it rules out."""

from collections.abc import Mapping
from typing import Any

from genofit.errors import ConfigError


def check_hybrids(config: Mapping[str, Any]) -> None:
    """Raise an error if `phenotypes.parents` or `hold_out: parents` cannot go with another key."""
    if config["validation"]["hold_out"] == "parents":
        _check_holding_out_parents(config)
    if not (config["phenotypes"]["parents"] and config["genotypes"]):
        return
    is_set_by_key = {
        "pedigree": config["pedigree"],
        "phenotypes.ungenotyped": config["phenotypes"]["ungenotyped"] == "keep",
        "covariates.pcs": config["covariates"]["pcs"],
        "validation.relatives": config["validation"]["relatives"],
    }
    for name, trained in config["trained"].items():
        is_set_by_key[f"trained.{name}.trait"] = trained["trait"]
    for key, is_set in is_set_by_key.items():
        if is_set:
            raise ConfigError(
                key,
                "cannot go with `phenotypes.parents`, under which the records are of hybrids and "
                "the genotypes of their parents. Remove one.",
            )


def _check_holding_out_parents(config: Mapping[str, Any]) -> None:
    """Raise an error if there are no parents to hold out, or if another key decides the folds."""
    key = "validation.hold_out"
    validation = config["validation"]
    if not config["phenotypes"]["parents"]:
        raise ConfigError(key, "`parents` needs `phenotypes.parents`. Name the two columns there.")
    if validation["group_by"] or validation["folds"] == 0:
        obstacle = "`group_by`" if validation["group_by"] else "`folds: 0`"
        raise ConfigError(
            key, f"`parents` puts the parents in folds, which {obstacle} rules out. Remove one."
        )
    if validation["repeats"] > 1 and validation["report_by"]:
        raise ConfigError(
            key,
            "`parents` evaluates other hybrids in each of the `repeats`, so the groups of "
            "`report_by` cannot be averaged. Remove one of those two.",
        )
