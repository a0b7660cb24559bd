"""`hold_out: parents`: the parents are in folds, and a hybrid is evaluated when both are new.

A hybrid's own fold is the pair of its parents' folds. The fit for one fold of parents holds out
every pair that has it, and is evaluated on the pair that has it twice.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.seeds import random_stream
from genofit.study.assignment import Assignment
from genofit.study.folds import assign_folds
from genofit.study.hybrid_design import hybrids_of
from genofit.study.hybrids import Hybrids
from genofit.study.splits import FINAL_SPLIT, MIN_TRAINING_SAMPLES, Split
from genofit.study.validation import MAX_FOLDS, Population, number_folds, set_aside
from genofit.tables.folds import read_folds
from genofit.tables.hybrids import HybridSamples
from genofit.tables.samples import Samples
from genofit.wording import counted, examples, quote


def assign_parents(settings: Mapping[str, Any], population: Population) -> list[Assignment]:
    """Return an assignment of the hybrids for each repeat, by the folds of their parents."""
    assert isinstance(population.samples, HybridSamples), "the config names the parents' columns"
    hybrids = hybrids_of(population.samples)
    lines = population.samples.lines
    is_test = set_aside(settings, population)
    trains = np.any(list(population.has_trait.values()), axis=0) & ~is_test
    is_tested_line = np.isin(np.arange(hybrids.n_lines), hybrids.parents[trains])
    if settings["file"]:
        draws = [_folds_from_file(Path(settings["file"]), population, lines, is_tested_line)]
    else:
        repeats = range(settings["repeats"])
        draws = [_random_folds(settings, hybrids, is_tested_line, repeat) for repeat in repeats]
    assignments = []
    for labels, line_fold in draws:
        pair_labels, fold_of_pair, fits = _pairs_of_folds(labels)
        fold = np.full(len(population), len(pair_labels))
        fold[trains] = fold_of_pair[tuple(line_fold[hybrids.parents[trains]].T)]
        _refuse_too_few_evaluated(population, is_evaluated=fold < len(labels))
        fits_by_trait = dict.fromkeys(population.has_trait, fits)
        assignments.append(
            Assignment(fold, pair_labels, is_test, fits_by_trait=fits_by_trait, new_parents=True)
        )
    return assignments


def _random_folds(
    settings: Mapping[str, Any], hybrids: Hybrids, is_tested_line: np.ndarray, repeat: int
) -> tuple[list[str], np.ndarray]:
    """Return the folds' labels, and each line's fold. Every fold gets its share of each pool."""
    n_folds = settings["folds"]
    in_pool = hybrids.in_pool[:, is_tested_line]
    pool_sizes = in_pool.sum(axis=1)
    if pool_sizes.min() < n_folds:
        smaller = pool_sizes.argmin()
        raise ConfigError(
            "validation.hold_out",
            f"`parents` needs a line of each pool in each of the {n_folds} folds, and "
            f"{quote(hybrids.columns[smaller])} has {counted(pool_sizes[smaller], 'line')}.\n"
            "Use fewer folds. To evaluate new lines on the same testers, remove `hold_out`, and "
            f"set `validation.group_by: {hybrids.columns[1 - smaller]}`.",
        )
    rng = random_stream(settings["seed"], "parents", repeat)
    equal_shares = np.full(n_folds, 1 / n_folds)
    line_fold = np.full(hybrids.n_lines, n_folds)
    line_fold[is_tested_line] = assign_folds(equal_shares, in_pool[0].astype(int), None, rng)
    return [str(number + 1) for number in range(n_folds)], line_fold


def _folds_from_file(
    path: Path, population: Population, lines: Samples, is_tested_line: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Return the folds' labels, and each line's fold, as `validation.file` gives them."""
    fold_label = read_folds(path, lines, population.id_column)
    fold_label[~is_tested_line] = None
    labels, line_fold = number_folds(fold_label)
    lacks_fold = is_tested_line & (line_fold == len(labels))
    if lacks_fold.any():
        raise ConfigError(
            "validation.file",
            f"under `hold_out: parents`, {path} must give each parent a fold. It has none for "
            f"{lacks_fold.sum():,}, such as {examples(lines.iid[lacks_fold])}.\nAdd them to it.",
        )
    if not 2 <= len(labels) <= MAX_FOLDS:
        raise ConfigError(
            "validation.file",
            f"{path} puts the parents into {len(labels)} folds.\n"
            f"Give it from 2 to {MAX_FOLDS} different values in its fold column.",
        )
    return labels, line_fold


def _pairs_of_folds(labels: Sequence[str]) -> tuple[list[str], np.ndarray, list[Split]]:
    """Return the hybrids' folds: their labels, their index for each two parents', and the fits.

    A pair of equal folds keeps that fold's label and index. The others follow, labelled as "1+2".
    """
    n_folds = len(labels)
    pair_labels = list(labels)
    fold_of_pair = np.diag(np.arange(n_folds))
    for first, second in combinations(range(n_folds), 2):
        fold_of_pair[first, second] = len(pair_labels)
        fold_of_pair[second, first] = len(pair_labels)
        pair_labels.append(f"{labels[first]}+{labels[second]}")
    fits = [
        Split(held_out=tuple(fold_of_pair[fold].tolist()), evaluated=(fold,))
        for fold in range(n_folds)
    ]
    return pair_labels, fold_of_pair, [*fits, FINAL_SPLIT]


def _refuse_too_few_evaluated(population: Population, is_evaluated: np.ndarray) -> None:
    """Refuse folds in which next to no hybrid with a trait has both its parents."""
    for name, has_trait in population.has_trait.items():
        n_evaluated = int(np.sum(has_trait & is_evaluated))
        if n_evaluated < MIN_TRAINING_SAMPLES:
            raise ConfigError(
                "validation.hold_out",
                f"only {counted(n_evaluated, 'hybrid')} with {quote(name)} would have both parents "
                "in one fold, and so be evaluated.\nUse fewer folds, or leave this trait out.",
            )
