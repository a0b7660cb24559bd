"""`validation.environment`: the levels of a column, such as the years, are the records' folds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.notices import warn
from genofit.study.assignment import Assignment
from genofit.study.observations import Observations
from genofit.study.splits import FINAL_SPLIT, Split, Splits, is_learnable
from genofit.study.study import Study
from genofit.study.validation import MAX_FOLDS, natural_order
from genofit.tables.columns import number
from genofit.tables.labels import Labels
from genofit.tables.phenotypes import TraitColumn
from genofit.wording import examples, quote

KEY = "validation.environment"
# An environment's mean counts as modelled if the covariates leave less than this share of its
# indicator's variance.
UNMODELLED_SHARE = 0.01


def assign_environments(
    settings: Mapping[str, Any], observations: Observations, study: Study, is_test: np.ndarray
) -> Assignment:
    """Return the assignment in which each record is in the fold of its environment.

    `settings` is the section `validation`, and `is_test` masks the individuals that are set aside.
    """
    column = settings["environment"]
    traits = observations.trait_columns
    has_a_trait = np.any([~np.isnan(trait.values) for trait in traits], axis=0)
    trains = has_a_trait & ~is_test[study.records.individual]
    labels = observations.labels_of_records(column, KEY)
    _refuse_records_without_level(column, labels, trains, observations)
    levels, record_fold = _number_levels(column, labels, trains)
    if settings["forward"]:
        _warn_of_order_by_text(column, levels)
    _warn_of_unmodelled_means(column, study, record_fold, trains)

    n_levels = len(levels)
    candidates = _forward_fits(n_levels) if settings["forward"] else _fits_without_each(n_levels)
    splits = Splits(record_fold, levels, candidates, environment=column)
    fits_by_trait = {trait.name: _learnable_fits(study, trait, splits) for trait in traits}
    last_level = np.full(len(study.individuals), -1)
    np.maximum.at(last_level, study.records.individual[trains], record_fold[trains])
    return Assignment(
        fold=np.where(last_level >= 0, last_level, n_levels),
        labels=levels,
        is_test=is_test,
        record_fold=record_fold,
        fits_by_trait=fits_by_trait,
        environment=column,
    )


def _refuse_records_without_level(
    column: str, labels: Labels, trains: np.ndarray, observations: Observations
) -> None:
    """Refuse training records that have no level, as no fit could know whether to use them."""
    lacks_level = trains & (labels.codes < 0)
    if lacks_level.any():
        samples = observations.selected[observations.individual[lacks_level]]
        ids = list(dict.fromkeys(observations.samples.iid[samples]))
        raise ConfigError(
            KEY,
            f"{quote(column)} is missing in {lacks_level.sum():,} rows with a trait, of the "
            f"samples {examples(ids, 3)}.\nFill it in on every row, or remove those rows.",
        )


def _number_levels(column: str, labels: Labels, trains: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the training records' levels in order, and each record's index among them.

    A record that never trains gets the number of levels.
    """
    levels = [labels.names[code] for code in np.unique(labels.codes[trains])]
    levels.sort(key=_as_number if _are_numbers(levels) else natural_order)
    if not 2 <= len(levels) <= MAX_FOLDS:
        raise ConfigError(
            KEY,
            f"takes a column with 2 to {MAX_FOLDS} levels, and {quote(column)} has "
            f"{len(levels):,} ({examples(levels, 3)}).\nName one such as the year or the site.",
        )
    fold_of_level = {level: fold for fold, level in enumerate(levels)}
    fold_of_code = np.array([fold_of_level.get(name, len(levels)) for name in labels.names])
    return levels, np.where(trains, fold_of_code[labels.codes], len(levels))


def _are_numbers(levels: Sequence[str]) -> bool:
    """Return whether every level is a finite number."""
    return all(math.isfinite(_as_number(level)) for level in levels)


def _as_number(level: str) -> float:
    """Return the number that a level spells, or NaN."""
    value = number(level)
    return math.nan if value is None else value


def _warn_of_order_by_text(column: str, levels: Sequence[str]) -> None:
    """Say in what order levels that are not numbers are taken, as it need not be that of time."""
    if not _are_numbers(levels):
        warn(
            "environments_ordered_as_text",
            f"The levels of {quote(column)} are not numbers, so `validation.forward` takes them in "
            f"this order: {examples(levels, 12)}. If that is not their order in time, number them.",
        )


def _warn_of_unmodelled_means(
    column: str, study: Study, record_fold: np.ndarray, trains: np.ndarray
) -> None:
    """Warn unless the covariates, or a random column, give each environment a mean of its own."""
    fold = record_fold[trains]
    for labels in study.records.random.values():
        distinct_pairs = np.unique(np.column_stack([labels.codes[trains], fold]), axis=0)
        if len(distinct_pairs) == len(np.unique(labels.codes[trains])):
            return  # each of its levels lies within one environment
    in_fold = (fold[:, None] == np.unique(fold)).astype(float)
    design = study.design[trains]
    unexplained = in_fold - design @ np.linalg.lstsq(design, in_fold, rcond=None)[0]
    if np.any(unexplained.var(axis=0) > UNMODELLED_SHARE * in_fold.var(axis=0)):
        warn(
            "environment_not_modelled",
            f"The model gives the levels of {quote(column)} no means of their own, so it takes "
            "differences between them for differences between the samples that they had. Add "
            f"{quote(column)} to `covariates.columns` and `covariates.categorical`.",
        )


def _fits_without_each(n_levels: int) -> list[Split]:
    """Return a split for each level, which trains on all the others."""
    return [Split(held_out=(level,), evaluated=(level,)) for level in range(n_levels)]


def _forward_fits(n_levels: int) -> list[Split]:
    """Return a split for each level but the first, which trains only on those before it."""
    return [
        Split(held_out=tuple(range(level, n_levels)), evaluated=(level,))
        for level in range(1, n_levels)
    ]


def _learnable_fits(study: Study, trait: TraitColumn, candidates: Splits) -> list[Split]:
    """Return the candidates' fits that have enough of the trait to train on, then the final one.

    So a trait that was first measured in a later year is first evaluated in the year after that.
    """
    has_value = ~np.isnan(trait.values)
    fits = []
    evaluates_any = False
    for split in candidates.fits:
        [level] = split.evaluated
        rows = candidates.training_rows(trait.values, split.held_out)
        means = study.individual_means(np.where(rows, trait.values, np.nan))
        has_level = bool(np.any(has_value & (candidates.fold == level)))
        if is_learnable(means[~np.isnan(means)]):
            fits.append(split)
            evaluates_any |= has_level
        elif has_level and rows.any():
            warn(
                "environment_not_evaluated",
                f"{quote(trait.name)} is not evaluated in {quote(candidates.labels[level])}: the "
                "levels that would train for it have too few values, or only equal ones.",
                trait=trait.name,
            )
    if not evaluates_any:
        raise ConfigError(
            KEY,
            f"{quote(trait.name)} needs values in at least two levels of "
            f"{quote(str(candidates.environment))}: one to train on, and one to predict.\nLeave "
            "this trait out of `phenotypes.traits`, and do not name this column in `split_by`.",
        )
    return [*fits, FINAL_SPLIT]
