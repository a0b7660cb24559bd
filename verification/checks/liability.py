"""Whether `r2_liability` is the share of the liability's variance that the fits explain.

The truth is the squared correlation of each fold's genetic value with the liability itself, in a
fresh sample of the population. No conversion between scales enters it.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from genofit import outputs
from genofit.in_process import Columns, run_study
from verification.check import Check, Studies
from verification.covering import Levels
from verification.features import Scenario, recipe_of, scenario_with
from verification.measurement import Measurement
from verification.outcomes import Outcome, bias, largest, of
from verification.simulation import MODEL, TRAIT
from verification.truth import squared_correlation

PREVALENCES = (0.005, 0.01, 0.05, 0.2)
SAMPLINGS = ("population", "case_control")
HERITABILITIES = (0.1, 0.3)  # with so few variants, a fit explains nearly all of it
HIGH_HERITABILITY = 0.7  # only to see that the estimate stays below 1
N_VARIANTS = 20
N_CASES = 200  # as many are expected in a population sample
SMALLEST_POPULATION_SAMPLE = 2000
N_FRESH = 20_000
REPLICATES_PER_RUN = 2  # an estimate's error is so small that ten studies fix a disease's bias


class Disease(NamedTuple):
    """A disease, and how its study is sampled."""

    prevalence: float
    sampling: str
    heritability: float  # of the liability


def measure(
    disease: Disease, scenario: Scenario, seed: int, rng: np.random.Generator
) -> Iterator[Measurement]:
    """Yield one study's `r2_liability`, with its true value. Only the scenario's model counts."""
    # Effects of one size make the liability nearly normal, as the statistic assumes.
    effects = rng.choice([-1, 1], N_VARIANTS) * np.sqrt(2 * disease.heritability / N_VARIANTS)

    def draw(count: int) -> tuple[np.ndarray, np.ndarray]:
        calls = rng.integers(2, size=(2, count, N_VARIANTS), dtype=np.int8).sum(axis=0) * 1.0
        noise = np.sqrt(1 - disease.heritability) * rng.normal(size=count)
        return calls, (calls - 1) @ effects + noise

    calls, liability = draw(max(SMALLEST_POPULATION_SAMPLE, round(N_CASES / disease.prevalence)))
    is_case = liability > -ndtri(disease.prevalence)
    if disease.sampling == "case_control":
        cases = np.flatnonzero(is_case)
        chosen = np.union1d(cases, np.flatnonzero(~is_case)[: len(cases)])
        calls = calls[chosen]
        is_case = is_case[chosen]
    table = Columns.of_samples(range(len(calls)), **{TRAIT: is_case.astype(int)})
    phenotypes = {"file": table, "prevalence": {TRAIT: disease.prevalence}}
    models = {MODEL: dict(recipe_of(scenario).model)}
    results = run_study(calls, {"phenotypes": phenotypes, "models": models})

    fresh_calls, fresh_liability = draw(N_FRESH)
    [fits] = results.fits[MODEL, TRAIT]
    predicting_fit = results.result(MODEL, TRAIT).trait.predicting_fit()
    squared_correlations = []
    for index, fit in enumerate(fits[:-1]):
        # A stack gives its training samples the values of inner folds' fits, so those are no guide.
        is_held_out = predicting_fit == index
        centred = calls[is_held_out] - calls[is_held_out].mean(axis=0)
        weights = np.linalg.lstsq(centred, fit.genetic_value[is_held_out], rcond=None)[0]
        squared_correlations.append(squared_correlation(fresh_calls @ weights, fresh_liability))
    truth = np.mean(squared_correlations)
    [row] = results.rows(outputs.SUMMARY)
    statistic = "r2_liability" if disease.heritability in HERITABILITIES else "high_r2_liability"
    detail = f"{disease.sampling}, prevalence {disease.prevalence:.1%}"
    yield Measurement(statistic, row["r2_liability"], truth, detail=detail)


def plan(levels: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield each disease's studies. Population samples are too large for all but `ridge`."""
    for fields in product(PREVALENCES, SAMPLINGS, (HIGH_HERITABILITY, *HERITABILITIES)):
        disease = Disease(*fields)
        able = ["ridge"] if disease.sampling == "population" else ["ridge", "linear", "gblup"]
        models = [model for model in able if model in levels["model"]]
        if not models:
            continue
        is_high = disease.heritability == HIGH_HERITABILITY
        for run in range(1 if is_high else math.ceil(replicates / REPLICATES_PER_RUN)):
            yield partial(measure, disease), scenario_with(models[run % len(models)], "binary")


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcomes for each disease's bias, and for the highest estimate of all."""
    for disease, of_disease in of(rows, "r2_liability").groupby("detail"):
        yield bias(f"bias of r2_liability: {disease}", of_disease)
    yield largest("largest r2_liability", of(rows, "r2_liability", "high_r2_liability").value, 1)


CHECK = Check(plan, judge)
