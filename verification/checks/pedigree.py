"""Single-step and kept ungenotyped individuals, in simulated herds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from genofit import outputs
from genofit.in_process import Columns, StudyResults
from verification import herds
from verification.check import Check, Studies, runs_of
from verification.covering import Levels
from verification.features import Scenario
from verification.measurement import Measurement
from verification.outcomes import CONFIDENCE, Outcome, at_least, at_most, bias, largest, of, rate

ONE_FIT = {"validation": {"folds": 0}}
N_NULL_TRAITS = 4
N_WRONG_PARENTS = 4
MOST_DIFFERENCE = 1e-3
MOST_FALSE_CLAIMS = 0.05
LEAST_WRONG_PARENTS_FOUND = 0.95
MOST_RELIABILITY_BIAS = 0.05


def measure_values(
    scenario: Scenario, seed: int, rng: np.random.Generator
) -> Iterator[Measurement]:
    """Yield how single-step compares with the dense equations, with the truth, and with GBLUP."""
    herd = herds.simulate_herd(rng, per_generation=80)
    settings = herd.settings() | ONE_FIT
    results = herd.run(settings)
    values = herd.column(results, "additive")
    reliabilities = herd.column(results, "reliability")

    intercept = np.ones((len(values), 1))
    inverse = herds.inverse_of_h(herd.parents, herd.calls, herd.is_genotyped)
    ratio = herds.variance_ratio(inverse, herd.trait, intercept)
    dense = herds.solve_henderson(inverse, herd.trait, intercept, ratio)
    yield Measurement("dense_difference", np.abs(np.subtract([values, reliabilities], dense)).max())

    is_unrecorded = np.isnan(herd.trait)
    is_pedigree_only = is_unrecorded & ~herd.is_genotyped
    errors = (values - herd.breeding_value)[is_pedigree_only]
    variances = herds.HERITABILITY * np.linalg.inv(inverse).diagonal()[is_pedigree_only]
    true_reliability = 1 - np.mean(errors**2 / variances)
    yield Measurement(
        "single_step_reliability", reliabilities[is_pedigree_only].mean(), true_reliability
    )

    candidates = is_unrecorded & herd.is_genotyped
    without_pedigree = herd.column(herd.run(settings | {"pedigree": None}), "additive")
    truth = herd.breeding_value[candidates]
    accuracy = _accuracy(values[candidates], truth)
    yield Measurement(
        "single_step_accuracy", accuracy, truth=_accuracy(without_pedigree[candidates], truth)
    )


def _accuracy(values: np.ndarray, truth: np.ndarray) -> float:
    """Return the correlation of the values with the truth, or 0 if they are all alike."""
    return float(np.corrcoef(values, truth)[0, 1]) if np.ptp(values) else 0.0


def measure_null(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield whether traits without genetics get credit, and whether wrong parents are found."""
    herd = herds.simulate_herd(rng, per_generation=40, n_variants=600, n_generations=4)
    herd, has_wrong_sire = _with_wrong_sires(herd, rng)
    traits = {f"noise{number}": rng.normal(size=len(herd.trait)) for number in range(N_NULL_TRAITS)}
    settings = herd.settings(**traits)
    settings["phenotypes"]["traits"] = list(traits)
    results = herd.run(settings)
    for row in results.rows(outputs.SUMMARY):
        yield Measurement(
            "single_step_false_claim", float(row["gain_low"] > 0 or row["genetic_r_low"] > 0)
        )

    named = _contradicted_offspring(results)
    for name in herd.names[has_wrong_sire]:
        yield Measurement("wrong_parent_found", float(name in named))
    yield Measurement("true_parents_blamed", len(named - set(herd.names[has_wrong_sire])))


def _with_wrong_sires(herd: herds.Herd, rng: np.random.Generator) -> tuple[herds.Herd, np.ndarray]:
    """Give a few genotyped animals a genotyped founder as their sire, who is no close relative."""
    related = herds.tabular_relationships(herd.parents)
    is_founder = (herd.parents < 0).all(axis=1)
    changed = rng.choice(
        np.flatnonzero(herd.is_genotyped & ~is_founder), N_WRONG_PARENTS, replace=False
    )
    parents = herd.parents.copy()
    for animal in changed:
        is_stranger = herd.is_genotyped & is_founder & (related[animal] == 0)
        parents[animal, 0] = rng.choice(np.flatnonzero(is_stranger[:animal]))
    return replace(herd, parents=parents), changed


def _contradicted_offspring(results: StudyResults) -> set[str]:
    """Return the IIDs that selection/parentage.tsv would list."""
    iids = results.design.names.iid
    return {iids[contradiction.offspring] for contradiction in results.contradictions}


def measure_leaks(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield how far a fold's predictions move when its animals get other values."""
    herd = herds.simulate_herd(rng, per_generation=40, n_variants=150)
    fold = rng.integers(3, size=len(herd.trait))
    is_changed = (fold == 0) & ~np.isnan(herd.trait)
    other_trait = np.where(is_changed, rng.normal(10, 1, len(fold)), herd.trait)
    validation = {"file": Columns({"IID": herd.names, "fold": fold})}
    estimator = "blend" if "blend" in scenario else "gblup"
    for detail, more in (("pedigree", {}), ("unrelated", {"pedigree": None})):
        predictions = []
        for trait in (herd.trait, other_trait):
            settings = herd.settings(estimator, y=trait) | {"validation": validation} | more
            settings["phenotypes"]["ungenotyped"] = "keep"
            results = herd.run(settings)
            is_held_out = np.isin(results.design.names.iid, herd.names[is_changed])
            predictions.append(results.result("model", "y").predicted[is_held_out])
        yield Measurement(
            "ungenotyped_leak", np.abs(np.subtract(*predictions)).max(), detail=detail
        )


def plan(allowed: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield the studies. Those of `blend` are slow, so it has one however many the replicates."""
    yield from runs_of(measure_values, per_replicate=6, levels=("gblup",))(allowed, replicates, rng)
    yield from runs_of(measure_null, per_replicate=5, levels=("gblup",))(allowed, replicates, rng)
    yield from runs_of(measure_leaks, per_replicate=1, levels=("gblup",))(allowed, replicates, rng)
    yield from runs_of(measure_leaks, per_replicate=1, levels=("blend",))(allowed, 1, rng)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome of each kind of measurement that was made."""
    if len(differences := of(rows, "dense_difference").value):
        yield largest("single-step: difference from dense equations", differences, MOST_DIFFERENCE)
        reliabilities = of(rows, "single_step_reliability")
        yield bias("single-step: bias of reliability", reliabilities, MOST_RELIABILITY_BIAS)
        yield _gain_in_accuracy(of(rows, "single_step_accuracy"))
    if len(claims := of(rows, "single_step_false_claim").value):
        yield rate("single-step: false claims", claims, at_most(MOST_FALSE_CLAIMS))
        is_found = of(rows, "wrong_parent_found").value
        yield rate("wrong parents found", is_found, at_least(LEAST_WRONG_PARENTS_FOUND))
        yield largest("true parents blamed", of(rows, "true_parents_blamed").value, 0)
    if len(leaks := of(rows, "ungenotyped_leak").value):
        yield largest("largest leak with ungenotyped individuals", leaks, 0)


def _gain_in_accuracy(rows: pd.DataFrame) -> Outcome:
    """Return the outcome for single-step's accuracy less that of GBLUP, which is in `truth`."""
    gains = rows.value - rows.truth
    margin = stats.norm.ppf((1 + CONFIDENCE) / 2) * gains.sem()
    by_chance = (gains.mean() - margin, gains.mean() + margin)
    name = "single-step: accuracy gained over genotyped-only gblup"
    return Outcome(name, gains.mean(), len(gains), at_least(0), by_chance, is_precise=False)


CHECK = Check(plan, judge)
