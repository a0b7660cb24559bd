"""Held-out years: false claims where lines differ for other reasons, accuracy, and leaks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from genofit import outputs
from genofit.in_process import Columns, StudyResults, run_study
from verification.check import Check, Studies
from verification.covering import Levels
from verification.features import Scenario, scenario_with
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_most, bias, largest, of, rate

NULL_STUDIES = 20  # in each replicate
GENETIC_STUDIES = 5
MOST_FALSE_CLAIMS = 0.05
N_VARIANTS = 60
N_YEARS = 3
# Each year has so many lines that are new, and as many from the year before.
NEW_EACH_YEAR = 50
N_LINES = NEW_EACH_YEAR * (N_YEARS + 1)
YEAR, PLOT = np.divmod(np.arange(N_YEARS * 2 * NEW_EACH_YEAR), 2 * NEW_EACH_YEAR)
LINE = NEW_EACH_YEAR * YEAR + PLOT
YEAR_SD = 2.0  # beside errors of SD 1


def _draw_calls(rng: np.random.Generator) -> np.ndarray:
    """Return the genotypes of unrelated lines, as lines × variants."""
    return rng.binomial(2, rng.uniform(0.1, 0.5, N_VARIANTS), (N_LINES, N_VARIANTS)).astype(float)


def _draw_genetic_values(calls: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each line's genetic value. They have a variance of 1."""
    values = calls @ rng.normal(size=N_VARIANTS)
    return np.asarray(values / values.std())


def _draw_records(merit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each plot's value, given all that lasts in each line."""
    year_effects = YEAR_SD * rng.normal(size=N_YEARS)
    return np.asarray(merit[LINE] + year_effects[YEAR] + rng.normal(size=len(LINE)))


def _run(calls: np.ndarray, values: np.ndarray, *, forward: bool) -> StudyResults:
    """Fit `gblup` to the plots' values, holding out each year."""
    settings: dict[str, Any] = {
        "phenotypes": {"file": Columns.of_samples(LINE, y=values, year=YEAR), "repeated": True},
        "covariates": {"columns": ["year"], "categorical": ["year"]},
        "validation": {"environment": "year", "forward": forward},
        "models": {"gblup": {}},
    }
    return run_study(calls, settings)


def measure_null(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield whether genotypes get credit for a trait without genetics, which may last in a line."""
    lasting_sd = rng.choice([0.0, 1.0])
    values = _draw_records(lasting_sd * rng.normal(size=N_LINES), rng)
    results = _run(_draw_calls(rng), values, forward=rng.random() < 0.5)
    [summary] = results.rows(outputs.SUMMARY)
    new, retested = summary[outputs.TESTED]
    claims = {
        "overall": summary["gain_low"] > 0 or summary["genetic_r_low"] > 0,
        "new lines": new["genetic_r_low"] > 0,
        "retested lines": retested["gain_low"] > 0 and retested["r2"] > 0,
    }
    for subject, is_claimed in claims.items():
        yield Measurement("year_claim", float(is_claimed), detail=subject)


def measure_truth(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield `genetic_r` of new and retested lines, beside what the true values lead to."""
    calls = _draw_calls(rng)
    merit = _draw_genetic_values(calls, rng) + 0.5 * rng.normal(size=N_LINES)
    results = _run(calls, _draw_records(merit, rng), forward=True)
    [summary] = results.rows(outputs.SUMMARY)
    fits = results.fits["gblup", "y"][0]
    is_new = PLOT >= NEW_EACH_YEAR
    for row, is_member in zip(summary[outputs.TESTED], (is_new, ~is_new), strict=True):
        lines_by_year = [LINE[is_member & (year == YEAR)] for year in range(1, N_YEARS)]
        covariance = np.mean(
            [
                np.cov(np.asarray(fit.genetic_value)[lines], merit[lines])
                for fit, lines in zip(fits, lines_by_year, strict=False)
            ],
            axis=0,
        )
        expected = covariance[0, 1] / np.sqrt(covariance[0, 0] * (covariance[1, 1] + 1))
        yield Measurement("year_r", row["genetic_r"], truth=expected, detail=row["group"])


def measure_leak(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield how far a year's predictions move when it, and under `forward` the next, is changed."""
    calls = _draw_calls(rng)
    values = _draw_records(_draw_genetic_values(calls, rng), rng)
    forward = rng.random() < 0.5
    is_held_out = YEAR >= 1 if forward else YEAR == 1
    changed = np.where(is_held_out, 10 * rng.normal(size=len(values)), values)
    before, after = (
        _run(calls, trait, forward=forward).result("gblup", "y").metrics_of("cv").pairs()
        for trait in (values, changed)
    )
    moved = np.abs(after.predicted - before.predicted)[YEAR[before.rows] == 1].max()
    yield Measurement("year_leak", moved)


def plan(levels: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield each replicate's studies: with genetics, without, and of leaks."""
    if "gblup" not in levels["model"]:
        return
    measures = [measure_truth] * GENETIC_STUDIES + [measure_null] * NULL_STUDIES + [measure_leak]
    for measure in measures * replicates:
        yield measure, scenario_with("gblup")


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome of each target for held-out years."""
    for subject, claims in of(rows, "year_claim").groupby("detail"):
        yield rate(f"next year: false claims, {subject}", claims.value, at_most(MOST_FALSE_CLAIMS))
    for group, of_group in of(rows, "year_r").groupby("detail"):
        yield bias(f"next year: bias of genetic_r, {group} lines", of_group)
    yield largest("next year: largest leak", of(rows, "year_leak").value, 0)


CHECK = Check(plan, judge)
