"""Which scenarios the checks that cross the features run."""

from itertools import product

import numpy as np

from verification.check import Measure, Studies
from verification.covering import Levels, can_complete, covering_design, random_scenario
from verification.features import FEATURE_OF_LEVEL, Scenario, recipe_of, scenario_with

REPLICATES_PER_SLOW_DESIGN = 5
REPLICATES_PER_EXACT_CHECK = 10  # invariances and leaks are no rates, so they need few studies


def every_pair(
    measure: Measure, levels: Levels, replicates: int, rng: np.random.Generator
) -> Studies:
    """Yield a covering design for each replicate, of which only some keep their slow studies.

    Each design is new, so that more triples occur too. The first holds every pair.
    """
    for replicate in range(replicates):
        has_slow_studies = replicate % REPLICATES_PER_SLOW_DESIGN == 0
        for scenario in covering_design(levels, rng):
            if has_slow_studies or not recipe_of(scenario).is_slow:
                yield measure, scenario


def single_fits(
    measure: Measure, chosen: Scenario, count: int, levels: Levels, rng: np.random.Generator
) -> Studies:
    """Yield small studies of one fit each, with the chosen levels and any others at random.

    They cost a fraction of a cross-validation, and suffice for all that only a final fit gives.
    """
    chosen = (*chosen, "test_only", "small")
    if not all(level in levels[FEATURE_OF_LEVEL[level]] for level in chosen):
        return
    if not can_complete(chosen, levels):
        return
    for _ in range(count):
        yield measure, random_scenario(chosen, levels, rng)


def every_model(
    measure: Measure, levels: Levels, replicates: int, rng: np.random.Generator
) -> Studies:
    """Yield for each model, alone and joint, a study with given folds and all that it takes."""
    rounds = range(0, replicates, REPLICATES_PER_EXACT_CHECK)
    for _, model, joint in product(rounds, levels["model"], levels["joint"]):
        chosen = [model, joint]
        if not can_complete(chosen, levels):
            continue
        for level in ("covariates", "weights", "repeated", "random"):
            if level in levels[level] and can_complete([*chosen, level], levels):
                chosen.append(level)
        for feature in ("trait", "population", "genotypes"):
            chosen.append(str(rng.choice(levels[feature])))
        yield measure, scenario_with(*chosen, "given_folds")
