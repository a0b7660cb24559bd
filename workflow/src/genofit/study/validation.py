"""The `validation` section: who is in which fold, and who is set aside for the test set."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.notices import SampleIds, warn
from genofit.seeds import random_stream
from genofit.study.assignment import Assignment
from genofit.study.folds import assign_folds
from genofit.tables.folds import read_folds, read_trait_folds
from genofit.tables.ids import read_sample_list
from genofit.tables.samples import Samples

MAX_FOLDS = 100
INNER_FOLDS = 5  # under `folds: 0`, for a model that tunes itself on folds


@dataclass(frozen=True)
class Population:
    """The individuals that are to be divided, and what the division must respect."""

    samples: Samples  # all that are genotyped
    selected: np.ndarray  # the indices among those of the individuals
    # These have an entry for each individual.
    has_trait: Mapping[str, np.ndarray]  # by trait
    strata: np.ndarray  # numbered from 0; each fold gets its share of each
    groups: np.ndarray | None = None  # numbered from 0; each stays whole
    group_labels: Sequence[str | None] = ()
    id_column: str | None = None  # the heading of the IDs in the user's tables
    stratified_trait: str | None = None

    def __len__(self) -> int:
        return len(self.selected)


def assign_individuals(settings: Mapping[str, Any], population: Population) -> list[Assignment]:
    """Return an assignment for each repeat. All have the same test set."""
    is_test = set_aside(settings, population)
    if settings["file"]:
        return [_folds_from_file(settings, population, is_test)]
    if settings["folds"] == "groups":
        return [_one_fold_per_group(settings["group_by"], population, is_test)]
    return [
        _random_folds(settings, population, is_test, repeat)
        for repeat in range(settings["repeats"])
    ]


def _random_folds(
    settings: Mapping[str, Any], population: Population, is_test: np.ndarray, repeat: int
) -> Assignment:
    """Draw the folds of one repeat, among the individuals outside the test set."""
    trains = ~is_test
    groups = None if population.groups is None else population.groups[trains]
    n_folds = _count_folds(settings, int(trains.sum()), groups)
    stream_name = ["folds", repeat] if repeat else ["folds"]
    rng = random_stream(settings["seed"], *stream_name)
    equal_shares = np.full(n_folds, 1 / n_folds)
    fold = np.full(len(population), n_folds)
    fold[trains] = assign_folds(equal_shares, population.strata[trains], groups, rng)
    fold_by_trait = None
    if settings["hold_out"] == "records":
        fold_by_trait = _spread_traits_over_folds(fold, n_folds, population, rng)
    labels = [str(number + 1) for number in range(n_folds)]
    return Assignment(fold, labels, is_test, bool(settings["folds"]), fold_by_trait)


def _count_folds(settings: Mapping[str, Any], n_individuals: int, groups: np.ndarray | None) -> int:
    """Return how many folds to draw, or refuse more than there are individuals or groups."""
    n_units = n_individuals if groups is None else len(np.unique(groups))
    n_folds = settings["folds"] or int(np.clip(n_units, 2, INNER_FOLDS))
    if n_units < n_folds:
        units = "samples" if groups is None else _name_of_groups(settings)
        raise ConfigError(
            "validation.folds",
            f"{n_folds} folds need at least as many {units}, and there are {n_units}.\n"
            "Use fewer folds, or more samples.",
        )
    return n_folds


def _name_of_groups(settings: Mapping[str, Any]) -> str:
    """Return what messages call the groups that stay whole."""
    if settings["relatives"]:
        return "families of `validation.relatives`"
    return "groups of `validation.group_by`"


def _spread_traits_over_folds(
    fold: np.ndarray, n_folds: int, population: Population, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return each trait's folds, such that one individual's traits are held out apart.

    An individual's traits take the folds in turn, in a random order, starting from its own fold.
    """
    priority = rng.random((len(population.has_trait), len(population)))
    for row, (name, has_trait) in enumerate(population.has_trait.items()):
        priority[row, ~has_trait] += 2  # a trait that it lacks comes last
        if name == population.stratified_trait:
            priority[row] -= 1  # this one comes first, so that its folds stay balanced
    turn = np.argsort(np.argsort(priority, axis=0), axis=0)
    folds = np.where(fold < n_folds, (fold + turn) % n_folds, n_folds).astype(np.int16)
    return dict(zip(population.has_trait, folds, strict=True))


def _one_fold_per_group(column: str, population: Population, is_test: np.ndarray) -> Assignment:
    """Make a fold of each group that has a phenotyped individual outside the test set."""
    trains = np.any(list(population.has_trait.values()), axis=0) & ~is_test
    fold_label = np.array(
        ["NA" if label is None else label for label in population.group_labels], object
    )
    fold_label[~trains] = None
    labels, fold = number_folds(fold_label)
    if not 2 <= len(labels) <= MAX_FOLDS:
        raise ConfigError(
            "validation.folds",
            f'"{column}" has {len(labels):,} groups to train on, and `groups` takes 2 to '
            f"{MAX_FOLDS}.\nGive a number of folds, which keeps groups whole too.",
        )
    return Assignment(fold, labels, is_test)


def number_folds(fold_label: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the distinct labels in order, and each entry's index. None gets their number."""
    labels = sorted(set(fold_label.ravel()) - {None}, key=natural_order)
    numbers = {label: number for number, label in enumerate(labels)}
    fold = np.array([numbers.get(label, len(labels)) for label in fold_label.ravel()])
    return labels, fold.reshape(fold_label.shape)


def natural_order(label: str) -> list[Any]:
    """Return a sort key that compares runs of digits as numbers, so that 2 comes before 10."""
    pieces: list[Any] = re.split(r"([0-9]+)", label)
    pieces[1::2] = map(int, pieces[1::2])
    return pieces


def set_aside(settings: Mapping[str, Any], population: Population) -> np.ndarray:
    """Return a mask of the individuals that are set aside, by a list of IDs or a random share."""
    key = "validation.test"
    list_or_share = settings["test"]
    if list_or_share is None:
        return np.zeros(len(population), bool)
    if isinstance(list_or_share, str):
        is_listed = read_sample_list(Path(list_or_share), population.samples, key)
        _warn_of_filtered_test_samples(list_or_share, is_listed, population)
        is_test = _with_whole_groups(is_listed[population.selected], population.groups)
    else:
        shares = np.array([1 - list_or_share, list_or_share])
        rng = random_stream(settings["seed"], "test")
        is_test = assign_folds(shares, population.strata, population.groups, rng) == 1
    if is_test.all() or not is_test.any():
        raise ConfigError(
            key,
            f"this sets aside {'all' if is_test.any() else 'none'} of the {len(is_test):,} "
            "selected samples.\nChoose a test set that leaves samples, and groups, on both sides.",
        )
    return is_test


def _warn_of_filtered_test_samples(
    path: str, is_listed: np.ndarray, population: Population
) -> None:
    """Warn if the `samples` filters have removed some of those listed for the test set."""
    is_removed = is_listed.copy()
    is_removed[population.selected] = False
    is_removed[population.samples.n_genotyped :] = False  # those may only lack a value
    if is_removed.any():
        warn(
            "test_samples_filtered",
            f"The `samples` filters remove {is_removed.sum():,} of the {is_listed.sum():,} "
            f"genotyped samples in {path} (",
            SampleIds(population.samples.iid[is_removed]),
            f"), which leaves {is_listed[population.selected].sum():,} in the test set. They apply "
            "to `validation.test` too: to evaluate on all of it, let its samples pass them.",
        )


def _with_whole_groups(is_listed: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Return the mask, widened to every individual whose group has a listed one."""
    if groups is None:
        return is_listed
    is_test = np.isin(groups, groups[is_listed])
    n_added = int((is_test & ~is_listed).sum())
    if n_added:
        warn(
            "test_set_widened",
            f"{n_added:,} samples join the test set, as others of their group or family are in it.",
        )
    return is_test


def _folds_from_file(
    settings: Mapping[str, Any], population: Population, is_test: np.ndarray
) -> Assignment:
    """Read the folds that `validation.file` gives: one for each individual, or for each trait."""
    path = Path(settings["file"])
    trait_names = list(population.has_trait)
    is_by_trait = settings["hold_out"] == "records"
    if is_by_trait:
        fold_label = read_trait_folds(path, population.samples, trait_names, population.id_column)
    else:
        fold_label = read_folds(path, population.samples, population.id_column)[None]
    fold_label = fold_label[:, population.selected]  # a row for each trait, or one for all
    fold_label[:, is_test] = None
    labels, folds = number_folds(fold_label)
    if not 2 <= len(labels) <= MAX_FOLDS:
        raise ConfigError(
            "validation.file",
            f"{path} puts the selected samples into {len(labels)} folds.\n"
            f"Give it from 2 to {MAX_FOLDS} different values in its fold column.",
        )
    _refuse_values_without_fold(path, population, (folds == len(labels)) & ~is_test)
    fold = folds.min(axis=0)
    if population.groups is not None:
        has_fold = fold < len(labels)
        _warn_of_divided_groups(settings, population.groups[has_fold], fold[has_fold])
    fold_by_trait = dict(zip(trait_names, folds, strict=True)) if is_by_trait else None
    return Assignment(fold, labels, is_test, fold_by_trait=fold_by_trait)


def _refuse_values_without_fold(path: Path, population: Population, lacks_fold: np.ndarray) -> None:
    """Refuse a file that gives no fold to an individual for a trait that it has."""
    has_trait = np.array(list(population.has_trait.values()))
    unplaced = population.selected[np.any(has_trait & lacks_fold, axis=0)]
    if len(unplaced):
        raise ConfigError(
            "validation.file",
            f"{path} has no fold for {len(unplaced):,} phenotyped samples, such as "
            f"{', '.join(population.samples.iid[unplaced[:3]])}.\n"
            "Add them to it, or leave them out with `samples.remove`.",
        )


def _warn_of_divided_groups(
    settings: Mapping[str, Any], groups: np.ndarray, fold: np.ndarray
) -> None:
    """Warn if the file puts members of one group into different folds."""
    distinct_pairs = np.unique(np.column_stack([groups, fold]), axis=0)
    n_divided = int((np.bincount(distinct_pairs[:, 0]) > 1).sum())
    if n_divided:
        warn(
            "groups_divided",
            f"{settings['file']} spreads {n_divided:,} {_name_of_groups(settings)} over several "
            "folds, and is followed. Remove `validation.file` to keep each group in one fold.",
        )
