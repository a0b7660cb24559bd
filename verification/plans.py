"""Which scenarios the checks that cross the features run."""

from itertools import product

import numpy as np

from verification.check import Measure, Studies
from verification.covering import Levels, can_complete, covering_design
from verification.features import recipe_of, scenario_with

RUNS_OF_A_FAST_STUDY = 2  # in each replicate; a slow one has one
REPLICATES_PER_EXACT_CHECK = 10  # invariances and leaks are no rates, so they need few studies


def every_pair(
    measure: Measure, levels: Levels, replicates: int, rng: np.random.Generator
) -> Studies:
    """Yield a covering design for each replicate. Each is new, so that more triples occur too."""
    for _ in range(replicates):
        for scenario in covering_design(levels, rng):
            n_runs = 1 if recipe_of(scenario).is_slow else RUNS_OF_A_FAST_STUDY
            yield from [(measure, scenario)] * n_runs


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
