"""Finding a covariate that is a trait under another name or coding.

A few random pairs of records first rule out nearly all covariates at once. Each one that remains
is then compared with the trait by ranks, in all records that have both.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genofit.errors import ConfigError
from genofit.seeds import random_stream
from genofit.study.trait import Trait
from genofit.tables.covariate_columns import Covariate
from genofit.tables.notes import Notes
from genofit.wording import quote

N_PROBED_PAIRS = 256
MIN_ORDERED_PAIRS = 5
MAX_DISORDERED_SHARE = 0.1
MAX_CODED_LEVELS = 6  # numbers with no more distinct values may be codes, in any order
NOTABLE_RANK_CORRELATION = 0.95
FALSE_ALARMS_PER_STUDY = 1e-3  # were every covariate unrelated to every trait
ADVICE = "list the covariates that you want, without it, in `covariates.columns`."


@dataclass(frozen=True)
class Likeness:
    """How closely a covariate follows a trait."""

    n_records: int  # that have both
    is_copy: bool  # whether each decides the other
    words: str  # to stand between the covariate and the trait in a sentence


def check_copies(traits: Sequence[Trait], covariates: Sequence[Covariate], file: str) -> None:
    """Refuse a covariate that is a copy of a trait, and warn of one that nearly is.

    The covariates, which come from `file`, have a value for each of the traits' records.
    """
    if not covariates or not traits:
        return
    coded = [_as_numbers(covariate) for covariate in covariates]
    values = np.column_stack([column for column, _ in coded])
    n_levels = np.array([count for _, count in coded])
    log_threshold = math.log(FALSE_ALARMS_PER_STUDY / len(traits) / len(covariates))
    notes = Notes()
    for trait in traits:
        for index in _suspects(trait.values, values, n_levels):
            is_unordered = n_levels[index] > 0
            likeness = _likeness(trait.values, values[:, index], is_unordered, log_threshold)
            if likeness is not None:
                _refuse_or_warn(trait, covariates[index].name, file, likeness, notes)
    notes.sum_up()


def _refuse_or_warn(
    trait: Trait, covariate: str, file: str, likeness: Likeness, notes: Notes
) -> None:
    """Refuse an exact copy that covers at least half of the trait's values; else warn."""
    fault = (
        f"covariate {quote(covariate)} of {file} {likeness.words} the trait "
        f"{quote(trait.name)}, in the {likeness.n_records:,} samples that have both"
    )
    if likeness.is_copy and 2 * likeness.n_records >= trait.has_value.sum():
        raise ConfigError(
            "covariates.columns",
            f"the {fault}, so the trait would predict itself.\n{ADVICE.capitalize()}",
        )
    text = f"The {fault}. If one was made from the other, R² is too high: {ADVICE}"
    notes.warn("traits that a covariate all but repeats", trait.name, text, trait=trait.name)


def _as_numbers(covariate: Covariate) -> tuple[np.ndarray, int]:
    """Return a covariate as numbers, with NaN where missing, and its count of unordered levels.

    That count is 0 where the numbers' order means something, or there are only two levels.
    Otherwise the numbers are the levels' indices.
    """
    values = covariate.values
    if covariate.categorical:
        index_of_level = {level: index for index, level in enumerate(sorted(set(values) - {None}))}
        codes = np.array([index_of_level.get(level, np.nan) for level in values], float)
        return codes, len(index_of_level) if len(index_of_level) > 2 else 0
    levels = np.unique(values[~np.isnan(values)])
    if 2 < len(levels) <= MAX_CODED_LEVELS:
        return np.where(np.isnan(values), np.nan, np.searchsorted(levels, values)), len(levels)
    return values, 0


def _suspects(trait: np.ndarray, covariates: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """Return the indices of the covariates that put nearly all probed pairs in the trait's order.

    Such a covariate may be a copy of the trait. The reverse order counts too. A probed pair is two
    records, one with a lower value of the trait than the other. `covariates` is records ×
    covariates, and `n_levels` has each one's number of categories, which is 0 for a number.
    """
    lower, higher = _probed_pairs(trait)
    records = np.concatenate([lower, higher])
    probes = covariates[records]
    is_unordered = n_levels > 0
    if is_unordered.any():
        probes[:, is_unordered] = _levels_as_trait_means(
            probes[:, is_unordered], n_levels[is_unordered], trait[records]
        )
    at_lower, at_higher = np.split(probes, 2)
    n_rising = (at_higher > at_lower).sum(axis=0)
    n_falling = (at_higher < at_lower).sum(axis=0)
    n_ordered = n_rising + n_falling
    is_one_sided = np.minimum(n_rising, n_falling) <= MAX_DISORDERED_SHARE * n_ordered
    return np.flatnonzero(is_one_sided & (n_ordered >= MIN_ORDERED_PAIRS))


def _probed_pairs(trait: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw pairs of records with different values, and return the lower and higher of each."""
    ascending = np.argsort(trait)[: np.count_nonzero(~np.isnan(trait))]  # NaN sorts last
    sorted_values = trait[ascending]
    n_values = len(ascending)
    rng = random_stream(0, "copies")
    first = rng.integers(n_values, size=N_PROBED_PAIRS)
    ties_start = np.searchsorted(sorted_values, sorted_values[first], "left")
    ties_end = np.searchsorted(sorted_values, sorted_values[first], "right")
    # The second is drawn from all that do not tie with the first, counting on round the end.
    second = (ties_end + rng.integers(n_values - (ties_end - ties_start))) % n_values
    return ascending[np.minimum(first, second)], ascending[np.maximum(first, second)]


def _levels_as_trait_means(
    codes: np.ndarray, n_levels: np.ndarray, trait: np.ndarray
) -> np.ndarray:
    """Replace each level, in each column of `codes`, by the trait's mean at that level."""
    # Number the levels of all columns in one sequence. Each column's first number is for NaN.
    first_numbers = np.cumsum(n_levels + 1) - (n_levels + 1)
    numbers = np.nan_to_num(codes + 1).astype(int) + first_numbers
    means = _means_by_level(numbers.ravel(), np.repeat(trait, len(n_levels)))
    return np.where(np.isnan(codes), np.nan, means[numbers])


def _likeness(
    trait: np.ndarray, covariate: np.ndarray, is_unordered: bool, log_threshold: float
) -> Likeness | None:
    """Return how closely the covariate follows the trait, or None if it is not notably close.

    It is also None if the log of the chance of a perfect match by luck is above the threshold.
    """
    has_both = ~np.isnan(trait) & ~np.isnan(covariate)
    n_records = int(has_both.sum())
    trait_level, trait_counts = _levels_and_counts(trait[has_both])
    covariate_level, covariate_counts = _levels_and_counts(covariate[has_both])
    n_parameters = len(covariate_counts) if is_unordered else 2
    # Shuffled, the coarser of the two falls into the other's order this seldom.
    log_ties = max(_log_tied_orders(trait_counts), _log_tied_orders(covariate_counts))
    log_chance = log_ties - math.lgamma(n_records + 1) + math.lgamma(n_parameters + 1)
    if log_chance > log_threshold or n_records <= n_parameters:
        return None

    trait_rank = _mean_ranks(trait_level, trait_counts)
    if is_unordered:  # put the levels in the order of the trait's mean rank
        order = np.argsort(_means_by_level(covariate_level, trait_rank), kind="stable")
        covariate_level = np.argsort(order)[covariate_level]
        covariate_counts = covariate_counts[order]
    r = np.corrcoef(trait_rank, _mean_ranks(covariate_level, covariate_counts))[0, 1]
    exact = _monotone_likeness(trait_level, covariate_level if r >= 0 else -covariate_level)
    if exact is not None:
        return exact
    adjusted_r2 = 1 - (1 - r**2) * (n_records - 1) / (n_records - n_parameters)
    if adjusted_r2 >= NOTABLE_RANK_CORRELATION**2:
        return Likeness(n_records, False, f"has a rank correlation of {r:.3f} with")
    return None


def _monotone_likeness(trait: np.ndarray, covariate: np.ndarray) -> Likeness | None:
    """Return the likeness if one of the two is a rising function of the other; else None."""
    order = np.lexsort((covariate, trait))
    covariate_steps = np.diff(covariate[order])
    trait_steps = np.diff(trait[order])
    if (covariate_steps < 0).any():
        return None
    decides_trait = covariate_steps[trait_steps > 0].all()
    is_decided_by_trait = not covariate_steps[trait_steps == 0].any()
    if decides_trait and is_decided_by_trait:
        return Likeness(len(trait), True, "is, apart from its name or coding,")
    if decides_trait:
        return Likeness(len(trait), False, "alone decides")
    if is_decided_by_trait:
        return Likeness(len(trait), False, "is a coarser form of")
    return None


def _levels_and_counts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's index among the sorted distinct values, and how often each occurs."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return level, counts


def _mean_ranks(level: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return each record's rank by its level. Records of one level share their mean rank."""
    return (np.cumsum(counts) - counts / 2)[level]


def _means_by_level(level: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the mean of the values at each level, or 0 for a level that does not occur."""
    return np.bincount(level, values) / np.maximum(np.bincount(level), 1)


def _log_tied_orders(counts: np.ndarray) -> float:
    """Return the log of the number of ways to reorder records within ties of these sizes."""
    return sum(math.lgamma(count + 1) for count in counts[counts > 1].tolist())
