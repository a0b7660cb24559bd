"""Hybrids from their parents' genotypes: false claims, variance shares, reliabilities and leaks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genofit import outputs
from genofit.models.hybrids.hybrid_fit import HybridFit
from genofit.models.hybrids.paired_lines import PairedLines
from verification.check import Check, Studies
from verification.covering import Levels
from verification.factorials import Factorial
from verification.features import Scenario, scenario_with
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_most, bias, largest, of, rate

NULL_STUDIES = 20  # in each replicate
GENETIC_STUDIES = 12
MOST_FALSE_CLAIMS = 0.05
N_HYBRIDS = 150
# With half as many, the SCA variance is so uncertain that reliabilities come out 0.03 too high.
N_HYBRIDS_FOR_SCA = 300
SCA_SCALE = 0.7  # beside GCAs and errors of about 1


def _draw_validation(rng: np.random.Generator) -> dict[str, object]:
    """Return the settings of folds of hybrids, or of parents."""
    if rng.random() < 0.5:
        return {"folds": 3}
    return {"folds": 4, "hold_out": "parents"}


def measure_null(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield whether a trait without genetics is said to have a gain or a ranking."""
    factorial = Factorial.draw(N_HYBRIDS, rng)
    validation = _draw_validation(rng)
    [row] = factorial.run({"y": rng.normal(size=N_HYBRIDS)}, **validation).rows(outputs.SUMMARY)
    claims = row["gain_low"] > 0 or row["genetic_r_low"] > 0
    yield Measurement("hybrid_claim", float(claims), detail=str(validation))


def measure_truth(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield the shares of GCA and SCA, and the sizes of errors, each beside what it should be."""
    factorial = Factorial.draw(N_HYBRIDS_FOR_SCA, rng)
    gca, sca = factorial.combining_abilities(rng)
    sca *= SCA_SCALE
    first, second = factorial.parents.T
    parts = {
        "gca": gca[0, first] + gca[1, second],
        "sca": sca[first, second],
        "residual": rng.normal(size=N_HYBRIDS_FOR_SCA),
    }
    fit = factorial.run({"y": sum(parts.values())}, folds=0).result("gblup", "y").final_fit
    total = sum(part.var() for part in parts.values())
    for name in ("gca", "sca"):
        rows = [row for row in fit.tables["variance"] if row["component"].startswith(name)]
        share = sum(row["share"] for row in rows)
        yield Measurement(f"{name}_share", share, truth=parts[name].var() / total)
    assert fit.hybrid_fit is not None
    yield from _reliabilities(factorial, fit.hybrid_fit, gca, sca)


def _reliabilities(
    factorial: Factorial, fit: HybridFit, gca: np.ndarray, sca: np.ndarray
) -> Iterator[Measurement]:
    """Yield the mean reliability of untested pairs and of GCAs, beside the squared correlation."""
    lines = PairedLines.of_parents(fit.pools)
    is_wanted = np.ones(len(factorial.calls), bool)
    pairs = lines.listed_pairs(fit, is_wanted, factorial.parents, lower_is_better=False).pairs
    first, second = pairs.T
    of_pairs = lines.fit_of_pairs(fit, pairs)
    assert of_pairs.reliability is not None
    true_values = gca[0, first] + gca[1, second] + sca[first, second]
    accuracy = np.corrcoef(np.asarray(of_pairs.genetic_value), true_values)[0, 1]
    yield Measurement("pair_reliability", of_pairs.reliability.mean(), truth=accuracy**2)

    pool = factorial.pools[0]
    relationships = lines.centred[0].take(pool)
    accuracy = np.corrcoef(fit.gca(relationships, side=0), gca[0, pool])[0, 1]
    reliability = fit.gca_reliability(relationships, side=0).mean()
    yield Measurement("gca_reliability", reliability, truth=accuracy**2)


def measure_leak(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield how far the first fold's predictions move when all that it holds out is changed."""
    factorial = Factorial.draw(N_HYBRIDS, rng)
    gca, _ = factorial.combining_abilities(rng)
    first, second = factorial.parents.T
    values = gca[0, first] + gca[1, second] + rng.normal(size=N_HYBRIDS)
    validation = _draw_validation(rng)
    before = factorial.run({"y": values}, **validation).result("gblup", "y")
    is_evaluated = before.trait.predicting_fit() == 0
    is_held_out = is_evaluated
    if "hold_out" in validation:
        is_held_out = np.isin(factorial.parents, factorial.parents[is_evaluated]).any(axis=1)
    changed = np.where(is_held_out, 10 * rng.normal(size=N_HYBRIDS), values)
    after = factorial.run({"y": changed}, **validation).result("gblup", "y")
    moved = np.abs(after.predicted - before.predicted)[is_evaluated].max(initial=0)
    yield Measurement("hybrid_leak", moved, detail=str(validation))


def plan(levels: Levels, replicates: int, rng: np.random.Generator) -> Studies:
    """Yield each replicate's studies: with genetics, without, and of leaks."""
    if "gblup" not in levels["model"]:
        return
    measures = [measure_truth] * GENETIC_STUDIES + [measure_null] * NULL_STUDIES + [measure_leak]
    for measure in measures * replicates:
        yield measure, scenario_with("gblup")


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome of each target for hybrids."""
    claims = of(rows, "hybrid_claim").value
    yield rate("hybrids: false claims", claims, at_most(MOST_FALSE_CLAIMS))
    yield bias("hybrids: bias of the share of GCA", of(rows, "gca_share"))
    yield bias("hybrids: bias of the share of SCA", of(rows, "sca_share"))
    yield bias("hybrids: bias of untested pairs' reliability", of(rows, "pair_reliability"))
    yield bias("hybrids: bias of the reliability of GCA", of(rows, "gca_reliability"))
    yield largest("hybrids: largest leak", of(rows, "hybrid_leak").value, 0)


CHECK = Check(plan, judge)
