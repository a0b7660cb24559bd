"""Whether `blend` finds the pairs of loci that interact, and only those."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genofit import outputs
from genofit.in_process import StudyResults
from verification.check import Check, Studies, runs_of
from verification.covering import Levels
from verification.epistatic import PATTERNS, POPULATIONS, simulate
from verification.features import Scenario
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_least, at_most, bias, of, rate

MOST_LOST_TO_TOLD_MODEL = 0.02


def measure_pairs(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield R² beside that of a model that is told the pairs, the share, and each pair's truth."""
    population = rng.choice(POPULATIONS)
    pattern = rng.choice(PATTERNS)
    study = simulate(rng, population, pattern, n_pairs=rng.integers(1, 4))
    detail = f"{population}, {pattern}"
    results = study.run()
    told_r2 = _r2(study.run(is_told=True))
    yield Measurement("r2_with_pairs", _r2(results), told_r2, detail=detail)
    [row] = [row for row in results.rows(outputs.VARIANCE) if row["component"] == "interaction"]
    yield Measurement("interaction_share", row["share"], study.interaction_share(), detail=detail)
    true_pairs = [set(study.chromosome[pair]) for pair in study.pairs]
    for row in results.rows(outputs.INTERACTIONS):
        chromosomes = set(study.chromosome[results.genotypes.variants[list(row["variants"])]])
        is_true = any(chromosomes <= pair for pair in true_pairs)
        yield Measurement("named_pair_is_true", float(is_true), detail=detail)


def measure_none(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield whether any interaction is named for an additive trait."""
    study = simulate(
        rng, rng.choice(POPULATIONS), PATTERNS[0], n_pairs=0, n_training=300, n_test=20
    )
    yield Measurement("false_interaction", float(bool(study.run().rows(outputs.INTERACTIONS))))


def _r2(results: StudyResults) -> float:
    [row] = results.rows(outputs.SUMMARY)
    return float(row["r2"])


def plan(allowed: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield studies with pairs, and more without."""
    yield from runs_of(measure_pairs, per_replicate=3, levels=("blend",))(allowed, replicates, rng)
    yield from runs_of(measure_none, per_replicate=6, levels=("blend",))(allowed, replicates, rng)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcomes for accuracy, for the share of the variance, and for false pairs."""
    with_pairs = of(rows, "r2_with_pairs")
    yield bias("R² less that of a model told the pairs", with_pairs, MOST_LOST_TO_TOLD_MODEL)
    yield bias("bias of the share `interaction`", of(rows, "interaction_share"))
    is_true = of(rows, "named_pair_is_true").value
    yield rate("named pairs on the right chromosomes", is_true, at_least(0.9), fewest=30)
    is_false = of(rows, "false_interaction").value
    yield rate("additive traits with an interaction", is_false, at_most(0.05), fewest=60)


CHECK = Check(plan, judge)
