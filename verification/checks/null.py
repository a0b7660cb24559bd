"""What genofit claims of a trait that has no genetics."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from genofit import outputs
from genofit.in_process import StudyResults
from genofit.report.data import ChunkScores
from verification.check import Check, Studies
from verification.covering import Levels
from verification.features import FEATURES, Scenario, recipe_of
from verification.measurement import Measurement
from verification.outcomes import FEWEST_FOR_A_RATE, Outcome, at_most, never, of, rate
from verification.plans import every_pair, single_fits
from verification.simulation import MODEL, TRAIT, simulate
from verification.variants import HIGH_INCLUSION, judge_weights, largest_weight

MOST_FALSE_CLAIMS = 0.05
PAIR_SIGNIFICANCE = 0.05  # for all pairs together
FEWEST_OF_A_SUBSET = 90  # for what only some models or traits have; 5% is then four or five runs
BAYES_FITS = 6  # in each replicate


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield whether any split claims a gain or a ranking, and whether the run has a finding."""
    simulation = simulate(recipe_of(scenario), has_genetics=False, population_seed=seed, rng=rng)
    results = simulation.run()
    summary = [row for row in results.rows(outputs.SUMMARY) if row["trait"] == TRAIT]
    claims = [
        f"{row['split']} {name}"
        for row in summary
        for name in ("gain", "genetic_r")
        if row[f"{name}_low"] > 0
    ]
    yield Measurement("false_claim", float(bool(claims)), detail=", ".join(claims))
    if simulation.recipe.prevalence:
        claims_risk = any(row["or_per_sd_low"] > 1 or row["auc_gain_low"] > 0 for row in summary)
        yield Measurement("false_risk", float(claims_risk))
    chunk_scores = _chunk_scores(results, summary[0])
    if chunk_scores is not None:
        yield Measurement("false_region", float(chunk_scores.stands_out().any()))
    inclusion = results.result(MODEL, TRAIT).final_fit.inclusion
    if inclusion is not None:
        yield Measurement("false_inclusion", float((inclusion > HIGH_INCLUSION).any()))
    yield from largest_weight(simulation, results)


def _chunk_scores(results: StudyResults, summary_row: outputs.Row) -> ChunkScores | None:
    """Return the map from which the report lists regions, or None if the model has no map."""
    repeats = results.results[MODEL, TRAIT]
    final_fit = repeats[0].final_fit
    if final_fit.regions is not None:
        share, probability = final_fit.regions.T
        series = {"variance_share": share, "probability": probability}
    elif "drops" in final_fit.tables:
        series = {"r2_drop": np.mean([repeat.tables["drops"] for repeat in repeats], axis=0)}
    else:
        return None
    r2 = summary_row["r2"] if summary_row["split"] == "cv" else 0.0
    return ChunkScores(series, n_samples=repeats[0].trait.training_rows().sum(), r2=r2)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcomes for false claims and findings, overall and by pair of features."""
    for name, statistic, fewest in (
        ("false claims", "false_claim", FEWEST_FOR_A_RATE),
        ("false regions", "false_region", FEWEST_FOR_A_RATE),
        ("false inclusions", "false_inclusion", FEWEST_OF_A_SUBSET),
        ("false claims of an odds ratio or a gain in AUC", "false_risk", FEWEST_OF_A_SUBSET),
    ):
        happened = of(rows, statistic).value
        if len(happened):
            yield rate(name, happened, at_most(MOST_FALSE_CLAIMS), fewest)
    yield never("pairs with too many false claims", false_claims_by_pair(rows).stands_out)
    yield from judge_weights("largest weight per allele without genetics", rows)


def false_claims_by_pair(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each pair of levels' false claims, from the least likely by chance to the most.

    A pair stands out if a binomial test against the allowed rate passes Bonferroni's limit.
    """
    claims = of(rows, "false_claim")
    counts = []
    for features in combinations(FEATURES, 2):
        for levels, claimed in claims.groupby(list(features)).value:
            counts.append((" + ".join(levels), int(claimed.sum()), len(claimed)))
    pairs = pd.DataFrame(counts, columns=["pair", "claims", "runs"])
    pairs = pairs.astype({"claims": int, "runs": int})
    pairs["p"] = stats.binom.sf(pairs.claims - 1, pairs.runs, MOST_FALSE_CLAIMS)
    pairs["stands_out"] = pairs.p * len(pairs) < PAIR_SIGNIFICANCE
    return pairs.sort_values("p")


def plan(levels: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield the studies of every pair of features, and then more of `bayes`, for its findings."""
    yield from every_pair(measure, levels, replicates, rng)
    yield from single_fits(measure, ("bayes",), BAYES_FITS * replicates, levels, rng)


CHECK = Check(plan, judge)
