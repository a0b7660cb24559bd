"""A pairwise covering design: a few scenarios in which every allowed pair of levels occurs."""

from collections.abc import Collection, Sequence
from itertools import combinations, product

import numpy as np

from verification.features import (
    COSTLY_LEVELS,
    FEATURE_OF_LEVEL,
    FEATURES,
    REFUSED,
    Scenario,
    scenario_with,
)

Levels = dict[str, list[str]]  # by feature, the levels that a design may use


def levels_limited_to(names: Collection[str]) -> Levels:
    """Return for each feature those of its levels that are named, or all of them if none is."""
    limited = {}
    for feature, levels in FEATURES.items():
        limited[feature] = [level for level in levels if level in names] or list(levels)
    return limited


def covering_design(levels: Levels, rng: np.random.Generator) -> list[Scenario]:
    """Return scenarios that together hold every allowed pair of these levels.

    Each starts from a pair that is still lacking, and greedily takes the levels that add most.
    """
    lacking = set()
    for first, second in combinations(levels.values(), 2):
        for pair in product(first, second):
            if can_complete(pair, levels):
                lacking.add(frozenset(pair))
    scenarios = []
    while lacking:
        # Sorting makes the design the same in every process, whatever the order of a set.
        in_order = sorted(sorted(pair) for pair in lacking)
        chosen = in_order[rng.integers(len(in_order))]
        for feature in rng.permutation(_open_features(chosen, levels)):
            chosen.append(_best_level(feature, chosen, levels, lacking, rng))
        lacking -= {frozenset(pair) for pair in combinations(chosen, 2)}
        scenarios.append(scenario_with(*chosen))
    return scenarios


def random_scenario(chosen: Sequence[str], levels: Levels, rng: np.random.Generator) -> Scenario:
    """Return an allowed scenario that has the chosen levels, and others at random."""
    chosen = list(chosen)
    for feature in _open_features(chosen, levels):
        allowed = [level for level in levels[feature] if can_complete([*chosen, level], levels)]
        chosen.append(str(rng.choice(allowed)))
    return scenario_with(*chosen)


def can_complete(chosen: Sequence[str], levels: Levels) -> bool:
    """Return whether some scenario without a refused pair has all the chosen levels."""
    if any(first in chosen and second in chosen for first, second in REFUSED):
        return False
    open_features = _open_features(chosen, levels)
    if not open_features:
        return True
    return any(can_complete([*chosen, level], levels) for level in levels[open_features[0]])


def _open_features(chosen: Sequence[str], levels: Levels) -> list[str]:
    """Return the features of which no level is chosen yet."""
    settled = {FEATURE_OF_LEVEL[level] for level in chosen}
    return [feature for feature in levels if feature not in settled]


def _best_level(
    feature: str,
    chosen: list[str],
    levels: Levels,
    lacking: set[frozenset[str]],
    rng: np.random.Generator,
) -> str:
    """Return the feature's allowed level that makes most lacking pairs with the chosen levels."""

    def n_new_pairs(level: str) -> int:
        return sum(frozenset((level, other)) in lacking for other in chosen)

    shuffled = rng.permutation(levels[feature]).tolist()  # so that ties fall at random
    cheap_first = sorted(shuffled, key=lambda level: level in COSTLY_LEVELS)
    best_first = sorted(cheap_first, key=n_new_pairs, reverse=True)
    return next(level for level in best_first if can_complete([*chosen, level], levels))
