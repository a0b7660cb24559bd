"""Checks that each trait can be learnt, and that the covariates neither swamp nor repeat it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.files import listed
from genofit.notices import warn
from genofit.study.capacity import check_capacity
from genofit.study.copies import check_copies
from genofit.study.names import traits_named
from genofit.study.observations import Observations
from genofit.study.slopes import check_slopes
from genofit.study.splits import MIN_TRAINING_SAMPLES, Splits, is_learnable
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.tables.covariate_columns import Covariate
from genofit.tables.encoding import Encoding
from genofit.tables.notes import Notes
from genofit.tables.phenotypes import TraitColumn
from genofit.wording import quote

# A value is an outlier if it alone holds this share of the sum of squares. The number of standard
# deviations that this takes grows with the study, and is kept between these two.
OUTLIER_SHARE_OF_SQUARES = 0.1
FEWEST_OUTLIER_SDS = 5
MOST_OUTLIER_SDS = 10


def refuse_traits_as_covariates(
    config: Mapping[str, Any], traits: Sequence[TraitColumn], covariates: Sequence[Covariate]
) -> None:
    """Refuse a covariate that has the name of a trait's column."""
    covariate_names = {covariate.name for covariate in covariates}
    for trait in traits:
        name = trait.column or trait.name
        if name in covariate_names:
            raise ConfigError(
                "covariates.columns",
                f'"{name}" is a trait, and also a covariate in {_covariate_files(config)}, so '
                "it would predict itself.\nList the columns to use in `phenotypes.traits` and "
                "`covariates.columns`.",
            )


def check_traits(study: Study, traits_by_repeat: list[list[Trait]], has_test_set: bool) -> None:
    """Refuse a trait that some training set cannot learn, and warn of doubtful values."""
    for traits in traits_by_repeat:
        for trait in traits:
            _refuse_unlearnable(study, trait)
    notes = Notes()
    for trait in traits_by_repeat[0]:
        _warn_of_outlier(trait, notes)
        if has_test_set and not trait.test_rows().any():
            text = f'No sample of the test set has "{trait.name}", so it gets no test row.'
            notes.warn("traits that the test set lacks", trait.name, text, trait=trait.name)
    notes.sum_up()
    _warn_of_blank_levels(study, traits_by_repeat[0])


def check_covariates(
    observations: Observations,
    study: Study,
    traits: list[Trait],
    covariates: Sequence[Covariate],
    encoding: Encoding,
) -> None:
    """Check the covariates against each trait that some model fits."""
    config = observations.config
    fitted_traits = _fitted_traits(config, traits)
    covariates_of_records = [
        replace(
            covariate, values=observations.values_of_records(covariate.values, covariate.by_row)
        )
        for covariate in covariates
    ]
    check_copies(fitted_traits, covariates_of_records, _covariate_files(config))
    check_slopes(study, fitted_traits, covariates_of_records)
    matrix = study.individuals.covariates if study.records.is_one_each else study.design[:, 1:]
    is_nested = any(model["stack"] for model in config["models"].values())
    check_capacity(fitted_traits, encoding, matrix, config["covariates"]["pcs"], is_nested)


def _covariate_files(config: Mapping[str, Any]) -> str:
    """Return the names of the tables that covariates come from, for a message."""
    files = listed(config["covariates"]["file"] or config["phenotypes"]["file"])
    return " or ".join(map(str, files))


def _fitted_traits(config: Mapping[str, Any], traits: list[Trait]) -> list[Trait]:
    """Return the traits that some model fits. A model that lists none fits them all."""
    fitted_names = set()
    for model in config["models"].values():
        if not model["traits"]:
            return traits
        for name in model["traits"]:
            fitted_names |= {trait.name for trait in traits_named(name, traits)}
    return [trait for trait in traits if trait.name in fitted_names]


def _refuse_unlearnable(study: Study, trait: Trait) -> None:
    """Refuse a trait of which too few individuals, or only equal values, lie outside a fold."""
    splits = trait.splits
    # Under `folds: 0` a model may still tune itself on the folds.
    with_folds = (
        splits if splits.is_cross_validated else Splits.cross_validation(splits.fold, splits.labels)
    )
    for split in with_folds.fits[:-1]:
        label = splits.labels[split.evaluated[0]]
        rows = splits.training_rows(trait.values, split.held_out)
        means = study.individual_means(np.where(rows, trait.values, np.nan))
        observed = means[~np.isnan(means)]
        if not is_learnable(observed):
            fault = "too few" if len(observed) < MIN_TRAINING_SAMPLES else "one value in all"
            raise ConfigError(
                "phenotypes.traits",
                f'"{trait.name}" cannot be learnt without fold {label}: it has {fault} of the '
                f"other selected samples ({len(observed):,}).\nLeave this trait out, select more "
                "samples, or spread it with `validation.stratify_by`.",
            )


def _warn_of_outlier(trait: Trait, notes: Notes) -> None:
    """Warn of a value so far from the mean that it could decide R² by itself."""
    observed = trait.values[trait.has_value]
    farthest = trait.kind.farthest_value(observed)
    if farthest is None:
        return
    sds_for_share = np.sqrt(OUTLIER_SHARE_OF_SQUARES * len(observed))
    limit = np.clip(sds_for_share, FEWEST_OUTLIER_SDS, MOST_OUTLIER_SDS)
    if abs(farthest - observed.mean()) > limit * observed.std():
        notes.warn(
            "traits with an outlier",
            trait.name,
            f'"{trait.name}" has the value {farthest:g}, over {int(limit)} standard deviations '
            "from its mean, which can decide R² by itself. If it means missing, add it to this "
            f"trait's codes, as in `phenotypes.missing: {{{quote(trait.name)}: [{farthest:.15g}]}}`"
            "; otherwise check it, or transform the trait.",
            trait=trait.name,
        )


def _warn_of_blank_levels(study: Study, traits: list[Trait]) -> None:
    """Warn of records with a trait but no label in a random column.

    Merged cells, or a label typed once for a block, leave most of a block's rows blank.
    """
    for column, labels in study.records.random.items():
        has_a_trait = np.any([trait.has_value for trait in traits], axis=0)
        n_blank = np.count_nonzero(labels.codes[has_a_trait] < 0)
        if n_blank:
            warn(
                "blank_random_levels",
                f'`covariates.random`: "{column}" is missing for {n_blank:,} of '
                f"{has_a_trait.sum():,} rows with a trait, which get no effect of it. If its cells "
                "were merged, or a label was typed only once, fill it in on every row.",
            )
