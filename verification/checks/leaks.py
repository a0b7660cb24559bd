"""Whether a held-out value touches its own prediction."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from verification.check import Check
from verification.features import Scenario, recipe_of
from verification.measurement import Measurement
from verification.outcomes import Outcome, largest, of
from verification.plans import every_model
from verification.simulation import MODEL, N_GIVEN_FOLDS, TRAIT, TRAITS, simulate


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield how far held-out predictions move when those individuals get other phenotypes.

    The first fold and the test set are changed. Only the final fit, which predicts the test set,
    trains on the first fold, so the two need a run each.
    """
    simulation = simulate(recipe_of(scenario), has_genetics=True, population_seed=seed, rng=rng)
    table = simulation.table()
    expected = simulation.run().result(MODEL, TRAIT).predicted
    for split, fold in (("cv", 0), ("test", N_GIVEN_FOLDS)):
        is_held_out = table["fold"] == fold
        changed = dict(table)
        for trait in TRAITS:
            others = rng.choice(table[trait], len(is_held_out))
            changed[trait] = np.where(is_held_out, others, table[trait])
        predicted = simulation.run(table=changed).result(MODEL, TRAIT).predicted
        movement = np.abs(predicted - expected)[table["sample"][is_held_out]].max()
        yield Measurement("leak", movement, detail=split)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome for the largest movement, which must be 0 to the last digit."""
    yield largest("largest leak", of(rows, "leak").value, 0)


CHECK = Check(partial(every_model, measure), judge)
