"""Whether crosses have the mean and SD of simulated progeny, and contributions are optimal."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from genofit.breeding.coancestry import genomic_coancestry
from genofit.breeding.contributions import ContributionProblem
from genofit.breeding.crosses import best_crosses
from genofit.breeding.index import weights_per_unit
from genofit.breeding.segregation import GeneticMap, find_inbred, segregation_of
from genofit.in_process import Columns, StudyResults, run_study
from verification.check import Check, runs_of
from verification.features import Scenario
from verification.measurement import Measurement
from verification.meiosis import Loci, doubled_haploid_values
from verification.outcomes import Outcome, largest, never, of

N_LINES = 80
N_TEST_LINES = 20  # their phenotypes are held out, as those of new candidates
N_FOUNDERS = 8
N_MARKERS = 150
N_CHROMOSOMES = 4
MISSING_SHARE = 0.02
N_PROGENY = 40_000  # chance then moves a mean by 0.5% of the SD, and an SD by 0.35%
N_CROSSES = 3
ESTIMATORS = ("gblup", "ridge")
WEIGHTS = {"grain": 1.0, "lodged": -0.5}  # the second trait is binary

MOST_ERROR = 0.03  # of a cross's mean or SD, as a share of its SD
MOST_DIFFERENCE = 1e-3  # between two solvers' contributions


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield the errors of one population's best crosses and contributions, and any leak."""
    loci = Loci.at_random(N_MARKERS, N_CHROMOSOMES, rng)
    calls = _inbred_lines(loci, rng)
    traits = _phenotypes(calls, rng)
    calls[rng.random(calls.shape) < MISSING_SHARE] = np.nan
    estimator = str(rng.choice(ESTIMATORS))
    results = _fit(calls, traits, estimator)
    index, effects = _index_and_effects(results)

    changed_traits = {name: values.copy() for name, values in traits.items()}
    for values in changed_traits.values():
        values[:N_TEST_LINES] = rng.permutation(values[:N_TEST_LINES])
    changed_index, _ = _index_and_effects(_fit(calls, changed_traits, estimator))
    yield Measurement("index_leak", np.abs(changed_index - index).max(), detail=estimator)

    kept = results.genotypes.variants
    kept_loci = Loci(loci.chromosome[kept], loci.cm[kept])
    dosages = calls[:, kept].T
    yield from _errors_of_crosses(dosages, kept_loci, index, effects, rng)
    yield from _errors_of_contributions(dosages, index, rng)


def _inbred_lines(loci: Loci, rng: np.random.Generator) -> np.ndarray:
    """Return lines × markers of doubled haploids from crosses among a few founders."""
    founders = rng.integers(2, size=(N_FOUNDERS, N_MARKERS))
    first, second = rng.integers(N_FOUNDERS, size=(2, N_LINES))
    return 2.0 * np.where(loci.strands(N_LINES, rng), founders[second], founders[first])


def _phenotypes(calls: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return a measured and a binary trait, each with a heritability of about 0.7."""
    genetic = calls @ rng.normal(size=(N_MARKERS, 2))
    grain, liability = (genetic / genetic.std(axis=0) + 0.65 * rng.normal(size=genetic.shape)).T
    return {"grain": grain, "lodged": (liability > np.median(liability)).astype(int)}


def _fit(calls: np.ndarray, traits: dict[str, np.ndarray], estimator: str) -> StudyResults:
    """Return the study of these traits, whose first lines are its test set."""
    settings = {
        "phenotypes": {"file": Columns.of_samples(range(N_LINES), **traits)},
        "validation": {"folds": 3, "test": Columns.of_samples(range(N_TEST_LINES))},
        "models": {"model": {"estimator": estimator}},
    }
    return run_study(calls, settings)


def _index_and_effects(results: StudyResults) -> tuple[np.ndarray, np.ndarray]:
    """Return each line's index, and each kept marker's effect on it per copy."""
    fits = [results.result("model", trait).final_fit for trait in WEIGHTS]
    values = np.column_stack([fit.additive for fit in fits])
    per_unit = weights_per_unit(values, np.array(list(WEIGHTS.values())), per="sd")
    per_copy = np.column_stack([fit.weights / results.genotypes.scale for fit in fits])
    return values @ per_unit, per_copy @ per_unit


def _errors_of_crosses(
    dosages: np.ndarray,
    loci: Loci,
    index: np.ndarray,
    effects: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Measurement]:
    """Yield how far the best crosses' means and SDs are from those of simulated progeny."""
    if not effects.any():
        return
    mean = np.nanmean(dosages, axis=1)
    is_inbred = find_inbred(dosages.__getitem__, N_LINES, len(dosages))
    genetic_map = GeneticMap(loci.chromosome, loci.cm)
    segregation = segregation_of(dosages.__getitem__, is_inbred, effects, mean, genetic_map)
    crosses = best_crosses(index, None, segregation, N_CROSSES)
    centred = np.nan_to_num(dosages.T - mean)
    strands = loci.strands(N_PROGENY, rng)
    for first, second, cross_mean, cross_sd in zip(*crosses, strict=True):
        progeny = doubled_haploid_values(centred[first], centred[second], effects, strands)
        yield Measurement("cross_mean_error", abs(cross_mean - progeny.mean()) / progeny.std())
        yield Measurement("cross_sd_error", abs(cross_sd / progeny.std() - 1))


def _errors_of_contributions(
    dosages: np.ndarray, index: np.ndarray, rng: np.random.Generator
) -> Iterator[Measurement]:
    """Yield how far the contributions are from SciPy's, and whether they pass their limit."""
    if not np.ptp(index):
        return
    frequency = np.nanmean(dosages, axis=1) / 2
    coancestry = genomic_coancestry(dosages.__getitem__, N_LINES, frequency, ploidy=2)
    is_male = rng.random(N_LINES) < 0.4 if rng.random() < 0.5 else None
    limit = rng.uniform(0.02, 0.2)
    contributions = ContributionProblem(index, coancestry, is_male).solve(limit)
    reference = contributions_by_slsqp(index, coancestry, limit, is_male)
    yield Measurement("contribution_difference", np.abs(contributions - reference).max())
    yield Measurement("limit_passed", float(contributions @ coancestry @ contributions > limit))


def contributions_by_slsqp(
    index: np.ndarray, coancestry: np.ndarray, limit: float, is_male: np.ndarray | None = None
) -> np.ndarray:
    """Return optimal contributions by SciPy's sequential quadratic programming, on all parents."""
    groups = np.ones((1, len(index))) if is_male is None else np.array([is_male, ~is_male], float)
    shares = {"type": "eq", "fun": lambda c: groups @ c - 1 / len(groups), "jac": lambda _: groups}
    within_limit = {
        "type": "ineq",
        "fun": lambda c: 1 - c @ coancestry @ c / limit,
        "jac": lambda c: -2 * coancestry @ c / limit,
    }
    return minimize(
        lambda c: -index @ c,
        x0=np.full(len(index), 1 / len(index)),
        jac=lambda _: -index,
        bounds=[(0, 1)] * len(index),
        constraints=[shares, within_limit],
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    ).x


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcomes for the crosses, the contributions and the index."""
    for name, statistic, highest in (
        ("largest error of a cross's mean, in SDs", "cross_mean_error", MOST_ERROR),
        ("largest relative error of a cross's SD", "cross_sd_error", MOST_ERROR),
        (
            "largest difference from SLSQP's contribution",
            "contribution_difference",
            MOST_DIFFERENCE,
        ),
        ("largest leak of a test value into the index", "index_leak", 0),
    ):
        yield largest(name, of(rows, statistic).value, highest)
    yield never("contributions above their limit", of(rows, "limit_passed").value)


CHECK = Check(runs_of(measure, per_replicate=3), judge)
