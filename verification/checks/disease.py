"""Whether a disease's odds ratio, gain in AUC, p-value and liability heritability are calibrated.

    P(case) = Φ((genetic value + age − threshold) / residual SD)

The truth is what the study's own fits achieve in a fresh sample, each of whose members counts as a
case and as a control by that probability. Every study has cross-validation, a test set and groups.
A third of them are of twins, who share half their environment and are listed as relatives.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from genofit import outputs
from genofit.in_process import Columns, StudyResults, run_study
from genofit.models.baseline import fit_covariates
from genofit.models.fit import Fit
from genofit.models.predictor import linear_predictor
from genofit.scoring.evaluate import score_metrics_in_study
from verification.check import Check, runs_of
from verification.features import Scenario, recipe_of
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_most, bias, coverage, of, rate
from verification.simulation import MODEL

N_SAMPLES = 300
TEST_SHARE = 0.3
FOLD_COUNTS = (3, 5)
N_FRESH = 2000
VARIANT_COUNTS = (20, 100)  # fewer than the distinct genotypes, so that a fit's weights are known
HERITABILITIES = (0.0, 0.0, 0.25, 0.5)  # of the liability, for each of a study's diseases
PREVALENCES = (0.15, 0.3)
AGE_SD = 0.2  # of its part of the liability, whose variance is 1
TWIN_SHARE = 1 / 3
SHARED_ENVIRONMENT = 0.5
NEWTON_STEPS = 6
SIGNIFICANCE = 0.05
MOST_FALSE_CLAIMS = 0.05
# A p-value is held to the same range as an interval. Cross-validation's may be cautious.
REJECTIONS = {"test": (0.02, 0.08), "cv": at_most(0.08)}
FEWEST_P_VALUES = 180  # a fit that finds no genetic variance gives none


@dataclass(frozen=True)
class Illness:
    """One simulated disease."""

    name: str
    prevalence: float
    heritability: float
    effects: np.ndarray  # on the liability, of each column of `predictors`

    @property
    def residual_sd(self) -> float:
        return float(np.sqrt(1 - self.heritability - AGE_SD**2))

    def risk(self, predictors: np.ndarray) -> np.ndarray:
        """Return the probability of being a case for each row of the predictors."""
        return ndtr(predictors @ self.effects / self.residual_sd)


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield the statistics of one study's diseases, of which half have no genetics."""
    n_variants = int(rng.choice(VARIANT_COUNTS))
    are_twins = rng.random() < TWIN_SHARE
    family = np.arange(N_SAMPLES) // (2 if are_twins else 1)
    predictors = _draw_predictors(N_SAMPLES, n_variants, rng)[family]
    illnesses = [
        _draw_illness(f"disease{number}", heritability, n_variants, rng)
        for number, heritability in enumerate(HERITABILITIES)
    ]
    # Each site gets one of a pair of twins, as a group's intervals are over individuals.
    columns = {"age": predictors[:, 1], "site": np.resize(["north", "south"], N_SAMPLES)}
    for illness in illnesses:
        shared, unshared = rng.normal(size=(2, N_SAMPLES))
        residual = np.sqrt(SHARED_ENVIRONMENT) * shared[family]
        residual += np.sqrt(1 - SHARED_ENVIRONMENT) * unshared
        columns[illness.name] = (ndtr(residual) < illness.risk(predictors)).astype(int)
    table = Columns.of_samples(range(N_SAMPLES), **columns)
    prevalences = {illness.name: illness.prevalence for illness in illnesses}
    validation = {
        "folds": int(rng.choice(FOLD_COUNTS)),
        "test": TEST_SHARE,
        "report_by": ["site"],
        "seed": int(rng.integers(2**31)),
    }
    if are_twins:
        names = np.array(table.arrays["IID"])
        validation["relatives"] = Columns({"IID1": names[::2], "IID2": names[1::2]})
    settings = {
        "phenotypes": {"file": table, "traits": list(prevalences), "prevalence": prevalences},
        "covariates": {"file": table, "columns": ["age"]},
        "validation": validation,
        "models": {MODEL: dict(recipe_of(scenario).model)},
    }
    results = run_study(predictors[:, 2:] + 1, settings)
    to_weights = np.linalg.solve(predictors.T @ predictors, predictors.T)
    for illness in illnesses:
        if not illness.heritability:
            useless_score = predictors[:, 2:] @ rng.normal(size=n_variants)
            yield from _claims(results, illness, useless_score)
            continue
        yield from _estimates(results, illness, to_weights, _fresh_predictors(n_variants, seed))
        if not are_twins:  # their shared environment passes for genetics
            yield _heritability(results, illness)


def _draw_predictors(count: int, n_variants: int, rng: np.random.Generator) -> np.ndarray:
    """Return individuals × (1, age, then each variant's call less its mean of 1)."""
    calls = rng.binomial(2, 0.5, (count, n_variants))
    return np.column_stack([np.ones(count), rng.normal(size=count), calls - 1])


@cache
def _fresh_predictors(n_variants: int, seed: int) -> np.ndarray:
    """Return the predictors of the fresh sample, which all studies of this size share."""
    return _draw_predictors(N_FRESH, n_variants, np.random.default_rng([seed, n_variants]))


def _draw_illness(
    name: str, heritability: float, n_variants: int, rng: np.random.Generator
) -> Illness:
    """Return a disease on which every variant has an effect of the same size."""
    prevalence = float(rng.choice(PREVALENCES))
    per_allele = rng.choice([-1, 1], n_variants) * np.sqrt(2 * heritability / n_variants)
    effects = np.concatenate([[ndtri(prevalence), AGE_SD], per_allele])
    return Illness(name, prevalence, heritability, effects)


def _rows(results: StudyResults, table: outputs.OutputTable, illness: Illness) -> list[outputs.Row]:
    """Return the table's rows of one disease."""
    return [row for row in results.rows(table) if row["trait"] == illness.name]


def _claims(results: StudyResults, illness: Illness, score: np.ndarray) -> Iterator[Measurement]:
    """Yield what the model, and a score from elsewhere, say of a disease without genetics.

    Only the model's cross-validation has folds that trained each other. All other p-values are of
    fixed values, and so count with those of the test set.
    """
    trait = results.result(MODEL, illness.name).trait
    for metrics in score_metrics_in_study(results.study, trait, score, prevalence=None):
        yield Measurement("null_p_value", metrics.summary_row()["p_value"], detail="test")
    for row in _rows(results, outputs.SUMMARY, illness):
        claims_risk = row["or_per_sd_low"] > 1 or row["auc_gain_low"] > 0
        yield Measurement("false_risk", float(claims_risk), detail=row["split"])
        if not np.isnan(row["p_value"]):
            yield Measurement("null_p_value", row["p_value"], detail=row["split"])


def _estimates(
    results: StudyResults, illness: Illness, to_weights: np.ndarray, fresh: np.ndarray
) -> Iterator[Measurement]:
    """Yield each interval of a disease with genetics, with its true value.

    `to_weights` takes values that are linear in the study's predictors to their coefficients.
    """
    [fits] = results.fits[MODEL, illness.name]
    baselines = fit_covariates(results.study, results.result(MODEL, illness.name).trait)

    def weights_of(chosen: Sequence[Fit]) -> np.ndarray:
        return to_weights @ np.column_stack([linear_predictor(f, results.study) for f in chosen])

    for row in _rows(results, outputs.SUMMARY, illness):
        split = row["split"]
        chosen = slice(-1) if split == "cv" else slice(-1, None)
        weights = weights_of(fits[chosen])  # predictors × fits
        risk = np.repeat(illness.risk(fresh), weights.shape[1])
        auc = _true_auc((fresh @ weights).ravel(), risk)
        baseline_auc = _true_auc((fresh @ weights_of(baselines[chosen])).ravel(), risk)
        yield _estimate("auc_gain", row, "auc_gain", auc - baseline_auc)
        if np.isnan(row["or_per_sd"]):
            continue
        age = np.repeat(fresh[:, 1], weights.shape[1])
        odds_ratio = _true_odds_ratio((fresh[:, 2:] @ weights[2:]).ravel(), age, risk)
        yield _estimate("or_per_sd", row, "or_per_sd", odds_ratio)
        for group in _rows(results, outputs.GROUPS, illness):
            if group["split"] == split:
                yield _estimate("or_per_sd of groups", group, "or_per_sd", odds_ratio)


def _heritability(results: StudyResults, illness: Illness) -> Measurement:
    """Return `share_liability`, with the genetic share of the liability that age leaves."""
    genetic, _ = _rows(results, outputs.VARIANCE, illness)
    truth = illness.heritability / (1 - AGE_SD**2)
    return Measurement("share_liability", genetic["share_liability"], truth)


def _estimate(statistic: str, row: outputs.Row, column: str, truth: float) -> Measurement:
    """Return a column's value with its bounds."""
    bounds = row[f"{column}_low"], row[f"{column}_high"]
    return Measurement(statistic, row[column], truth, *bounds, detail=row["split"])


def _true_auc(predicted: np.ndarray, risk: np.ndarray) -> float:
    """Return the AUC of predictions without ties, given each individual's true risk."""
    ordered_risk = risk[np.argsort(predicted)]
    controls_below = np.cumsum(1 - ordered_risk) - (1 - ordered_risk) / 2
    return float(ordered_risk @ controls_below / risk.sum() / (1 - risk).sum())


def _true_odds_ratio(value: np.ndarray, age: np.ndarray, risk: np.ndarray) -> float:
    """Return the odds ratio per SD that a logistic regression would find in endless samples."""
    x = np.column_stack([np.ones(len(age)), age, value / value.std()])
    coefficients = np.zeros(3)
    for _ in range(NEWTON_STEPS):
        fitted = expit(x @ coefficients)
        coefficients += np.linalg.solve((x.T * fitted * (1 - fitted)) @ x, x.T @ (risk - fitted))
    return float(np.exp(coefficients[-1]))


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield each split's coverages, rejections and false claims, and the heritability's bias."""
    for split, allowed in REJECTIONS.items():
        of_split = rows[rows.detail == split]
        for statistic in ("or_per_sd", "auc_gain"):
            yield coverage(f"coverage of {statistic}: {split}", of(of_split, statistic))
        is_rejected = of(of_split, "null_p_value").value < SIGNIFICANCE
        yield rate(f"p below 0.05 without genetics: {split}", is_rejected, allowed, FEWEST_P_VALUES)
        claims = of(of_split, "false_risk").value
        yield rate(f"false claims of risk: {split}", claims, at_most(MOST_FALSE_CLAIMS))
    yield coverage("coverage of or_per_sd in groups", of(rows, "or_per_sd of groups"))
    yield bias("bias of share_liability", of(rows, "share_liability"))


CHECK = Check(runs_of(measure, per_replicate=11, levels=("gblup", "binary")), judge)
