"""Whether `bayes` is misled by a few far values: outliers, or a handful of cases.

These studies are harder than the traits of features.py: their tails are heavier, and most of their
variants have only a carrier or two.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genofit.in_process import Columns, run_study
from genofit.models.fit import Fit
from genofit.report.data import FINDING_PROBABILITY
from verification.check import Check, Studies, runs_of
from verification.covering import Levels
from verification.features import Scenario, recipe_of
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_least, at_most, bias, covers, of, rate
from verification.simulation import MODEL, TRAIT
from verification.variants import HIGH_INCLUSION

N_SAMPLES = 300
N_COMMON = 100
N_RARE = 400
RARE_FREQUENCY = 1 / N_SAMPLES  # two carriers, on average
N_CHROMOSOMES = 10
N_CASES = 8
HERITABILITY = 0.3
LOG_NOISE_SD = 1.5
OUTLIER_STUDIES = 4  # in each replicate
FEW_CASES_STUDIES = 6
LEAST_COVERAGE = 0.85
MOST_FALSE_FINDINGS = 0.05
# With so many studies, one miss or false finding more or less does not decide a target.
FEWEST_FOR_COVERAGE = 40
FEWEST_FOR_FINDINGS = 60


def measure_outliers(
    scenario: Scenario, seed: int, rng: np.random.Generator
) -> Iterator[Measurement]:
    """Yield the heritability of a trait with lognormal noise, whose true share is this sample's."""
    calls = rng.binomial(2, 0.3, (N_SAMPLES, N_COMMON))
    value = calls @ rng.normal(size=N_COMMON)
    noise = rng.lognormal(0, LOG_NOISE_SD, N_SAMPLES)
    trait = np.sqrt(HERITABILITY) * value / value.std()
    trait += np.sqrt(1 - HERITABILITY) * noise / noise.std()
    row = _final_fit(scenario, calls, trait).tables["variance"][0]
    yield Measurement("share", row["share"], HERITABILITY, row["share_low"], row["share_high"])


def measure_few_cases(
    scenario: Scenario, seed: int, rng: np.random.Generator
) -> Iterator[Measurement]:
    """Yield whether a few cases, drawn at random, give a variant or a region as a finding."""
    frequency = rng.permutation(np.repeat([0.3, RARE_FREQUENCY], [N_COMMON, N_RARE]))
    calls = rng.binomial(2, frequency, (N_SAMPLES, len(frequency)))
    fit = _final_fit(scenario, calls, (np.arange(N_SAMPLES) < N_CASES).astype(int))
    has_variant = (fit.inclusion > HIGH_INCLUSION).any()
    has_region = (fit.regions[:, 1] > FINDING_PROBABILITY).any()
    yield Measurement("finding", float(has_variant or has_region))


def _final_fit(scenario: Scenario, calls: np.ndarray, trait: np.ndarray) -> Fit:
    """Return the fit of the scenario's model to all the samples."""
    settings = {
        "phenotypes": {"file": Columns.of_samples(range(N_SAMPLES), **{TRAIT: trait})},
        "validation": {"folds": 0},
        "models": {MODEL: dict(recipe_of(scenario).model)},
    }
    n_variants = calls.shape[1]
    chromosome = 1 + np.arange(n_variants) * N_CHROMOSOMES // n_variants
    return run_study(calls.astype(float), settings, chromosome).result(MODEL, TRAIT).final_fit


def plan(levels: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield the studies with outliers, and then those with few cases."""
    with_outliers = runs_of(measure_outliers, OUTLIER_STUDIES, ("bayes", "heavy_tailed"))
    with_few_cases = runs_of(measure_few_cases, FEW_CASES_STUDIES, ("bayes", "rare_cases"))
    yield from with_outliers(levels, replicates, rng)
    yield from with_few_cases(levels, replicates, rng)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcomes for the heritability among outliers, and for findings among few cases."""
    shares = of(rows, "share")
    if len(shares):
        yield bias("bias of heritability with far outliers", shares)
        name = "coverage of heritability with far outliers"
        yield rate(name, covers(shares), at_least(LEAST_COVERAGE), FEWEST_FOR_COVERAGE)
    findings = of(rows, "finding").value
    if len(findings):
        name = "false findings among eight cases"
        yield rate(name, findings, at_most(MOST_FALSE_FINDINGS), FEWEST_FOR_FINDINGS)


CHECK = Check(plan, judge)
