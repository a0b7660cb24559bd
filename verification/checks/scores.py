"""Whether summary statistics, and models that build on scores, claim only what is true."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from genofit import outputs
from genofit.in_process import Columns, StudyResults, run_study
from genofit.notices import SAMPLES_IN_GWAS
from verification.check import Check, Studies, runs_of
from verification.covering import Levels
from verification.features import Scenario
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_most, bias, coverage, largest, never, of, rate

N_SAMPLES = 180
N_GWAS_SAMPLES = 1500
N_FOLDS = 3
N_VARIANTS = 400
N_OVERLAP_VARIANTS = 2000  # the check for overlap needs some thousands
BLOCK = 5  # variants that copy one allele,
MISCOPY = 0.015  # but for this share of haplotypes
N_TRAITS = 10  # in each study of many
N_USELESS_SCORES = 4
SCORE_SHARE = 0.3  # of a trait's variance
OWN_SHARE = 0.25  # the genetic variance beyond the score
MOST_FALSE_CLAIMS = 0.05
ROUNDING = 1e-4


def draw_calls(
    n_samples: int, rng: np.random.Generator, n_variants: int = N_VARIANTS
) -> np.ndarray:
    """Return samples × variants, in blocks of tightly linked ones."""
    frequency = rng.uniform(0.15, 0.85, n_variants // BLOCK)
    alleles = np.repeat(rng.random((2, n_samples, len(frequency))) < frequency, BLOCK, axis=2)
    return np.asarray((alleles ^ (rng.random(alleles.shape) < MISCOPY)).sum(axis=0), float)


def draw_effects(calls: np.ndarray, variance: float, rng: np.random.Generator) -> np.ndarray:
    """Return normal effects per copy, which give these samples' genetic values this variance."""
    effects = rng.normal(size=calls.shape[1])
    return np.asarray(effects * np.sqrt(variance) / (calls @ effects).std())


def table_of_variants(**columns: Any) -> dict[str, Columns]:
    """Return an entry of `trained` whose table has these columns beside each variant's labels."""
    [n_variants] = set(map(len, columns.values()))
    labels = {
        "rsid": [f"v{column}" for column in range(n_variants)],
        "effect_allele": ["A"] * n_variants,
        "other_allele": ["G"] * n_variants,
    }
    return {"path": Columns(labels | columns)}


def gwas_of(calls: np.ndarray, values: np.ndarray) -> dict[str, Columns]:
    """Return the entry of a GWAS of these samples, by least squares on each variant."""
    centred = calls - calls.mean(axis=0)
    squares = (centred**2).sum(axis=0)
    beta = values @ centred / squares
    error = np.sqrt((len(values) * values.var() / squares - beta**2) / (len(values) - 2))
    return table_of_variants(beta=beta, se=error, n=[len(values)] * len(beta))


def useless_scores(rng: np.random.Generator) -> dict[str, Any]:
    """Return entries of `trained` with random weights."""
    return {
        f"useless{number}": table_of_variants(effect_weight=rng.normal(size=N_VARIANTS))
        for number in range(N_USELESS_SCORES)
    }


def study_of(
    calls: np.ndarray,
    traits: np.ndarray,
    trained: dict[str, Any],
    estimator: str = "gblup",
    folds: int = N_FOLDS,
) -> StudyResults:
    """Return the results of one model that builds on all entries. `traits` is traits × samples."""
    samples = range(len(calls))
    columns = {f"y{number}": values for number, values in enumerate(traits)}
    fold_table = Columns.of_samples(samples, fold=1 + np.arange(len(calls)) % N_FOLDS)
    settings = {
        "phenotypes": {"file": Columns.of_samples(samples, **columns)},
        "validation": {"file": fold_table} if folds else {"folds": 0},
        "trained": trained,
        "models": {"model": {"estimator": estimator, "scores": list(trained)}},
    }
    return run_study(calls, settings)


def without_genetics(
    scenario: Scenario, seed: int, rng: np.random.Generator
) -> Iterator[Measurement]:
    """Yield for traits of noise, half of them binary, whether a gain or a ranking is claimed."""
    calls = draw_calls(N_GWAS_SAMPLES + N_SAMPLES, rng)
    tested, local = np.split(calls, [N_GWAS_SAMPLES])
    other_trait = tested @ draw_effects(calls, 0.5, rng) + rng.normal(size=N_GWAS_SAMPLES)
    traits = rng.normal(size=(N_TRAITS, N_SAMPLES))
    traits[::2] = traits[::2] > 0
    results = study_of(local, traits, {"gwas": gwas_of(tested, other_trait), **useless_scores(rng)})
    for row in results.rows(outputs.SUMMARY):
        yield Measurement("false_claim", float(row["gain_low"] > 0 or row["genetic_r_low"] > 0))
    yield Measurement("false_overlap", float(_warns_of_overlap(results)))


def heritability(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield the heritability of traits that a score explains in part, with its interval."""
    calls = draw_calls(N_SAMPLES, rng)
    score = draw_effects(calls, SCORE_SHARE, rng)
    genetic = np.array(
        [calls @ (score + draw_effects(calls, OWN_SHARE, rng)) for _ in range(N_TRAITS)]
    )
    noise_variance = 1 - SCORE_SHARE - OWN_SHARE
    traits = genetic + np.sqrt(noise_variance) * rng.normal(size=genetic.shape)
    trained = {"score": table_of_variants(effect_weight=score), **useless_scores(rng)}
    rows = study_of(calls, traits, trained, folds=0).rows(outputs.VARIANCE)
    genetic_rows = [row for row in rows if row["component"] == "genetic"]
    for row, variance in zip(genetic_rows, genetic.var(axis=1), strict=True):
        truth = variance / (variance + noise_variance)
        yield Measurement("heritability", row["share"], truth, row["share_low"], row["share_high"])


def leak(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield how far a fold's own values move its predictions, and the weights' own error."""
    estimator = str(rng.choice(["gblup", "bayes", "blend"]))
    calls = draw_calls(N_SAMPLES, rng)
    score = draw_effects(calls, SCORE_SHARE, rng)
    values = calls @ score + rng.normal(size=N_SAMPLES)
    if rng.random() < 0.5:
        values = (values > np.median(values)).astype(float)
    first_fold = slice(0, None, N_FOLDS)
    changed = values.copy()
    changed[first_fold] = rng.permutation(values[first_fold])
    trained = {"score": table_of_variants(effect_weight=score), **useless_scores(rng)}
    studies = [study_of(calls, trait[None], trained, estimator) for trait in (values, changed)]
    before, after = (study.result("model", "y0") for study in studies)
    movement = np.abs(before.predicted - after.predicted)[first_fold].max()
    yield Measurement("leak", float(movement), detail=estimator)

    fit = before.final_fit
    assert fit.weights is not None
    by_weights = (calls - calls.mean(axis=0)) @ (fit.weights / studies[0].genotypes.scale)
    yield Measurement("weights", float(np.abs(by_weights - fit.additive).max()), detail=estimator)


def overlap(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield whether a GWAS is warned of when it had the study's samples, and only then."""
    n_local = N_GWAS_SAMPLES // 3
    calls = draw_calls(N_GWAS_SAMPLES + n_local, rng, N_OVERLAP_VARIANTS)
    values = calls @ draw_effects(calls, 0.3, rng) + rng.normal(size=len(calls))
    for had_them, first in ((True, 0), (False, n_local)):
        tested = slice(first, first + N_GWAS_SAMPLES)
        trained = {"gwas": gwas_of(calls[tested], values[tested])}
        results = study_of(calls[:n_local], values[None, :n_local], trained, folds=0)
        is_wrong = _warns_of_overlap(results) != had_them
        yield Measurement("missed_overlap" if had_them else "false_overlap", float(is_wrong))


def _warns_of_overlap(results: StudyResults) -> bool:
    return any(notice.kind == SAMPLES_IN_GWAS for notice in results.notices)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcomes for false claims, the heritability, leaks, weights and overlap."""
    yield rate(
        "false claims with scores", of(rows, "false_claim").value, at_most(MOST_FALSE_CLAIMS)
    )
    yield bias("heritability with scores, bias", of(rows, "heritability"))
    yield coverage("heritability with scores, coverage", of(rows, "heritability"))
    yield largest("leak with scores", of(rows, "leak").value, 0)
    yield largest("error of weights with scores", of(rows, "weights").value, ROUNDING)
    yield never("false warnings of samples in a GWAS", of(rows, "false_overlap").value)
    yield never("unnoticed samples in a GWAS", of(rows, "missed_overlap").value)


def plan(levels: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield each kind of study, so many times in each replicate."""
    for measure, per_replicate in (
        (without_genetics, 3),
        (heritability, 3),
        (leak, 1),
        (overlap, 1),
    ):
        yield from runs_of(measure, per_replicate, levels=("gblup",))(levels, replicates, rng)


CHECK = Check(plan, judge)
