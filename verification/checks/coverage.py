"""Whether the estimates and intervals of a trait with genetics agree with the truth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from genofit import outputs
from genofit.in_process import StudyResults
from genofit.notices import DOUBTFUL_KERNEL_SHARE, DOUBTFUL_NONADDITIVE_SHARE
from verification.check import Check, Studies
from verification.covering import Levels
from verification.features import Recipe, Scenario, recipe_of
from verification.measurement import Measurement
from verification.outcomes import (
    Outcome,
    at_least,
    at_most,
    bias,
    coverage,
    covers,
    of,
    rate,
)
from verification.plans import every_pair, single_fits
from verification.simulation import MODEL, TRAIT, Simulation, simulate
from verification.truth import HELD_TO_COVER, Truth, candidates, squared_correlation
from verification.variants import high_inclusions, judge_weights, largest_weight

RIVAL = "rival"  # the config's name of the model that `difference` compares with
LEAST_COVERAGE_OF_A_TRAIT = 0.85
FEWEST_OF_A_TRAIT = 40  # a true coverage of 95% is then three standard errors above that
MOST_WITHOUT_INTERVAL = 0.25  # so that giving NA is no way to cover
# In a small study, a Gaussian kernel can pass for noise, and its mean reliability then errs by 0.2
# or more. So the models that have one are held to saying so, and only `gblup` to a small bias.
MODELS_WITH_KERNELS = ("gaussian", "blend")
FAR_TOO_HIGH = 0.3  # a mean reliability's excess over the truth
MOST_UNWARNED = 0.05  # the share of a model's studies that may be so without a warning
FEWEST_OF_A_MODEL = 100  # the studies that it takes to judge that share
WARNED = "warned"  # the `detail` of a reliability that the run warned of
LEAST_CAUSAL_SHARE = 0.9
FEWEST_INCLUSIONS = 40  # one false variant more or less then moves that share by under 0.03
# By levels, how many each replicate has. Without them, variances would rest on too few studies.
SINGLE_FITS = {
    ("gblup", "alone"): 18,
    ("gblup", "joint"): 22,
    ("gaussian", "alone"): 16,
    ("bayes",): 6,
    ("blend",): 12,
}


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield each estimate of one study, with its interval and its true value."""
    recipe = recipe_of(scenario)
    simulation = simulate(recipe, has_genetics=True, population_seed=seed, rng=rng)
    genotypes = np.vstack([simulation.study.genotypes, candidates(simulation)])
    results = simulation.run(genotypes, config={"models": _rival(recipe)})
    truth = Truth(simulation, results)
    # Such a fit predicts from an individual's other training records, which no fresh one has.
    if not (recipe.is_joint and recipe.holds_out_records):
        yield from _accuracies(results, truth)
    yield from _final_fit(simulation, results, truth)


def measure_final_fit(
    scenario: Scenario, seed: int, rng: np.random.Generator
) -> Iterator[Measurement]:
    """Yield only those estimates of one study that need no held-out records."""
    simulation = simulate(recipe_of(scenario), has_genetics=True, population_seed=seed, rng=rng)
    results = simulation.run()
    yield from _final_fit(simulation, results, Truth(simulation, results))


def _final_fit(
    simulation: Simulation, results: StudyResults, truth: Truth
) -> Iterator[Measurement]:
    """Yield the heritability, reliability, correlations, inclusions and weights that a fit has."""
    if _has_true_variances(simulation.recipe):
        yield from _heritability(results, truth)
        yield from _reliability(simulation, results)
    for row in results.rows(outputs.CORRELATIONS):
        yield _estimate("genetic_correlation", row, "genetic", truth.genetic_correlation())
    yield from high_inclusions(simulation, results)
    yield from largest_weight(simulation, results)


def _has_true_variances(recipe: Recipe) -> bool:
    """Return whether the weights, if any, are inverse variances. A threshold undoes that."""
    return not (recipe.has_weights and (recipe.prevalence or recipe.zero_share))


def _rival(recipe: Recipe) -> dict[str, Any]:
    """Return the entry under `models` of the cheapest other model that takes the study, if any."""
    takes_ridge = not (recipe.has_weights or recipe.has_repeats or recipe.has_blocks)
    # `linear` has the solution of `ridge`, and a difference of 0 would always be covered.
    if takes_ridge and recipe.model["estimator"] not in ("ridge", "linear"):
        return {RIVAL: {"estimator": "ridge", "traits": [TRAIT]}}
    if recipe.is_joint or recipe.model != {"estimator": "gblup"}:
        return {RIVAL: {"estimator": "gblup", "traits": [TRAIT]}}
    return {}


def _accuracies(results: StudyResults, truth: Truth) -> Iterator[Measurement]:
    """Yield each split's `r2`, `gain`, `genetic_r` and `difference`."""
    for row in _rows_of_model(results, outputs.SUMMARY):
        split = row["split"]
        true_values = truth.accuracy(MODEL, split)
        for name, true_value in true_values.items():
            yield _estimate(name, row, name, true_value)._replace(detail=split)
        for comparison in results.comparisons(TRAIT, split):
            difference = true_values["r2"] - truth.accuracy(RIVAL, split)["r2"]
            estimate = _estimate("difference", comparison, "difference", difference)
            yield estimate._replace(detail=split)


def _heritability(results: StudyResults, truth: Truth) -> Iterator[Measurement]:
    """Yield the heritability, if the model gives one."""
    for row in _rows_of_model(results, outputs.VARIANCE):
        if row["component"] == "genetic":
            yield _estimate("heritability", row, "share", truth.heritability())


def _reliability(simulation: Simulation, results: StudyResults) -> Iterator[Measurement]:
    """Yield the mean reliability of the study's individuals, and their true squared accuracy."""
    fit = results.result(MODEL, TRAIT).final_fit
    if fit.reliability is not None:
        true_value = simulation.study.genetic_value[:, 0]
        in_study = slice(len(true_value))
        squared_accuracy = squared_correlation(fit.genetic_value[in_study], true_value)
        is_warned_of = any(
            notice.kind in (DOUBTFUL_KERNEL_SHARE, DOUBTFUL_NONADDITIVE_SHARE)
            and notice.trait == TRAIT
            for notice in results.notices
        )
        mean = fit.reliability[in_study].mean()
        detail = WARNED if is_warned_of else ""
        yield Measurement("reliability", mean, squared_accuracy, detail=detail)


def _rows_of_model(results: StudyResults, table: outputs.OutputTable) -> list[outputs.Row]:
    """Return the table's rows of the model and the trait that are checked."""
    return [row for row in results.rows(table) if (row["model"], row["trait"]) == (MODEL, TRAIT)]


def _estimate(statistic: str, row: outputs.Row, column: str, truth: float) -> Measurement:
    """Return a column's value with its bounds, which are NaN where the row has none."""
    low = row.get(f"{column}_low", np.nan)
    high = row.get(f"{column}_high", np.nan)
    return Measurement(statistic, row[column], truth, low, high)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcomes for every interval's coverage, for biases, and for single variants."""
    for statistic in HELD_TO_COVER:
        if len(of(rows, statistic)):
            yield from _judge_intervals(statistic, of(rows, statistic))
    for statistic in ("heritability", "reliability"):
        estimates = of(rows, statistic)
        if len(estimates):
            yield bias(f"bias of {statistic}", estimates)
        for model, of_model in estimates.groupby("model"):
            if statistic == "reliability" and model in MODELS_WITH_KERNELS:
                yield _judge_warnings_of_reliability(model, of_model)
            else:
                yield bias(f"bias of {statistic}: {model}", of_model)
    # Without an estimate the interval is from -1 to 1, and could not miss.
    told = of(rows, "genetic_correlation").dropna(subset="value")
    if len(told):
        name = "coverage of genetic_correlation: where it is not NA"
        yield rate(name, covers(told), at_least(LEAST_COVERAGE_OF_A_TRAIT), FEWEST_OF_A_TRAIT)
    is_causal = of(rows, "causal_inclusion").value
    if len(is_causal):
        yield rate(
            "causal high inclusions", is_causal, at_least(LEAST_CAUSAL_SHARE), FEWEST_INCLUSIONS
        )
    yield from judge_weights("largest weight per allele", rows)


def _judge_warnings_of_reliability(model: str, reliabilities: pd.DataFrame) -> Outcome:
    """Return how often a model's mean reliability was far too high, and no warning said so."""
    is_far_too_high = reliabilities.value - reliabilities.truth > FAR_TOO_HIGH
    is_unwarned = is_far_too_high & (reliabilities.detail != WARNED)
    name = f"reliabilities far too high without a warning: {model}"
    return rate(name, is_unwarned, at_most(MOST_UNWARNED), FEWEST_OF_A_MODEL)


def _judge_intervals(statistic: str, estimates: pd.DataFrame) -> Iterator[Outcome]:
    """Yield a statistic's coverage, overall and by kind of trait, and how often it has none."""
    name = f"coverage of {statistic}"
    yield coverage(name, estimates)
    for trait, of_trait in estimates.groupby("trait"):
        allowed = at_least(LEAST_COVERAGE_OF_A_TRAIT)
        yield rate(f"{name}: {trait}", covers(of_trait), allowed, fewest=FEWEST_OF_A_TRAIT)
    lacks_interval = estimates.low.isna() | estimates.high.isna()
    allowed = at_most(MOST_WITHOUT_INTERVAL)
    yield rate(f"share of {statistic} without an interval", lacks_interval, allowed)


def plan(levels: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield the studies of every pair of features, single fits of some models, and pairs again.

    With one round of pairs, a coverage has a standard error of 1%. Intervals that truly hold 96.5%
    would then pass the upper limit by chance in about one run in twenty.
    """
    yield from every_pair(measure, levels, replicates, rng)
    for chosen, count in SINGLE_FITS.items():
        studies = single_fits(measure_final_fit, chosen, count * replicates, levels, rng)
        for study in studies:
            _, scenario = study
            if "joint" in chosen or _has_true_variances(recipe_of(scenario)):
                yield study
    yield from every_pair(measure, levels, replicates, rng)


CHECK = Check(plan, judge)
