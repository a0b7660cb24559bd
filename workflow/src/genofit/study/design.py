"""From the user's tables to the traits, covariates and splits of the selected samples."""

import difflib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.files import listed
from genofit.study.capacity import check_capacity
from genofit.study.copies import check_copies
from genofit.study.folds import number_groups, strata_of
from genofit.study.splits import MIN_TRAINING_SAMPLES, Splits, is_learnable
from genofit.study.study import Study
from genofit.study.validation import Candidates, make_splits
from genofit.tables.covariates import Encoding, learn_encoding, read_covariates
from genofit.tables.folds import read_groups
from genofit.tables.matching import quote
from genofit.tables.notes import Notes
from genofit.tables.phenotypes import Trait, read_traits
from genofit.tables.samples import Samples
from genofit.tables.table import find_name

log = logging.getLogger(__name__)
# An outlier lies 10 SDs out, or in a small study 5, if it holds a tenth of the sum of squares.
OUTLIER_SDS, OUTLIER_SHARE = (5, 10), 0.1


@dataclass(frozen=True)
class Design:
    study: Study
    traits: list[Trait]
    encoding: Encoding


def read_design(config: Mapping[str, Any], samples: Samples, rows: np.ndarray) -> Design:
    validation = config["validation"]
    group_by = validation["group_by"]
    skip = [group_by] if group_by else []
    # In one sheet for both, a column that is named as either is not the other by default.
    one_sheet = config["phenotypes"]["file"] in listed(config["covariates"]["file"])
    named_traits, named_covariates = (
        (names or []) if one_sheet else []
        for names in (config["phenotypes"]["traits"], config["covariates"]["columns"])
    )
    traits = read_traits(config["phenotypes"], samples, skip + named_covariates)
    covariates = read_covariates(
        config["covariates"], samples, skip + named_traits, ids=config["phenotypes"].get("id")
    )
    _refuse_traits_as_covariates(config, traits, {covariate.name for covariate in covariates})
    encoding = learn_encoding(covariates, rows)
    groups = _read_groups(config, samples, rows) if group_by else None
    strata = strata_of(_stratifier(config, traits), rows)
    splits = make_splits(validation, Candidates(samples, rows, strata, groups), traits)
    matrix = encoding.matrix(covariates, rows)
    study = Study(splits, matrix, validation["seed"])
    traits = [replace(trait, values=trait.values[rows]) for trait in traits]
    notes = Notes()
    for trait in traits:
        check_trait(trait, splits, notes)
    notes.sum_up()
    fitted, nested = _fitted(config, traits), any(m["stack"] for m in config["models"].values())
    check_copies(fitted, covariates, rows, _covariate_files(config))
    check_capacity(fitted, encoding, matrix, config["covariates"]["pcs"], splits, nested)
    return Design(study, traits, encoding)


def _covariate_files(config: Mapping[str, Any]) -> str:
    return " or ".join(map(str, listed(config["covariates"]["file"])))


def _fitted(config: Mapping[str, Any], traits: list[Trait]) -> list[Trait]:
    """Those that some model fits."""
    lists = [model["traits"] for model in config["models"].values()]
    if not all(lists):
        return traits
    known = dict.fromkeys(trait.name for trait in traits)
    named = {find_name(name, known) for names in lists for name in names}
    return [trait for trait in traits if trait.name in named]


def _refuse_traits_as_covariates(
    config: Mapping[str, Any], traits: list[Trait], covariates: set[str]
) -> None:
    both = [trait.name for trait in traits if trait.name in covariates]
    if both:
        raise ConfigError(
            "covariates.columns",
            f'"{both[0]}" is a trait, and also a covariate in {_covariate_files(config)}, so '
            "it would predict itself.\nList the columns to use in `phenotypes.traits` and "
            "`covariates.columns`.",
        )


def _read_groups(config: Mapping[str, Any], samples: Samples, rows: np.ndarray) -> np.ndarray:
    column = config["validation"]["group_by"]
    files = [
        Path(file) for part in ("covariates", "phenotypes") for file in listed(config[part]["file"])
    ]
    labels = read_groups(column, files, samples, config["phenotypes"].get("id"))[rows]
    if alone := sum(label is None for label in labels):
        log.warning(f'{alone:,} samples have no "{column}": each counts as a group of its own.')
    return number_groups(labels)


def _stratifier(config: Mapping[str, Any], traits: list[Trait]) -> Trait | None:
    name = config["validation"]["stratify_by"]
    return None if name is None else find_trait(name, traits, "validation.stratify_by")


def find_trait(name: str, traits: list[Trait], key: str) -> Trait:
    by_name = {trait.name.casefold(): trait for trait in traits} | {t.name: t for t in traits}
    if found := by_name.get(name) or by_name.get(name.casefold()):
        return found
    names = [trait.name for trait in traits]
    near = difflib.get_close_matches(name, names, 1)
    advice = f'Did you mean "{near[0]}"?' if near else f"Choose from: {', '.join(names[:20])}."
    raise ConfigError(key, f'"{name}" is not one of the traits that this run reads.\n{advice}')


def check_trait(trait: Trait, splits: Splits, notes: Notes) -> None:
    for fold, label in enumerate(splits.labels):
        values = trait.values[splits.training_rows(trait.values, (fold,))]
        if not is_learnable(values):
            found = "too few" if len(values) < MIN_TRAINING_SAMPLES else "one value in all"
            raise ConfigError(
                "phenotypes.traits",
                f'"{trait.name}" cannot be learnt without fold {label}: it has {found} of the '
                f"other selected samples ({len(values):,}).\nLeave this trait out, select more "
                "samples, or spread it with `validation.stratify_by`.",
            )
    known = trait.values[~np.isnan(trait.values)]
    extreme = known[np.abs(known - known.mean()).argmax()]
    limit = np.clip(np.sqrt(OUTLIER_SHARE * len(known)), *OUTLIER_SDS)
    if not trait.binary and abs(extreme - known.mean()) > limit * known.std():
        notes.warn(
            "traits with an outlier",
            trait.name,
            f'"{trait.name}" has the value {extreme:g}, over {int(limit)} standard deviations '
            "from its mean, which can decide R² by itself. If it means missing, add it to this "
            f"trait's codes, as in `phenotypes.missing: {{{quote(trait.name)}: [{extreme:.15g}]}}`"
            "; otherwise check it, or transform the trait.",
        )
    if splits.is_test.any() and not splits.test_rows(trait.values).any():
        text = f'No sample of the test set has "{trait.name}", so it gets no test row.'
        notes.warn("traits that the test set lacks", trait.name, text)
