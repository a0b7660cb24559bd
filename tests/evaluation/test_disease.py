"""The statistics of a disease, each against a reference that shares no code or route with it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from genofit import outputs
from genofit.evaluation.disease import disease_statistics
from genofit.evaluation.sample import HeldOutSample
from genofit.in_process import Columns, run_study


def sample_of(is_case, value, age, groups=None, inflation=1.0):
    by_age = special.expit(age - 1)
    return HeldOutSample(
        observed=is_case * 1.0,
        predicted=special.expit(age - 1 + value / 2).round(2),  # with ties
        covariates_alone=by_age,
        genetic_value=value,
        design=np.column_stack([np.ones(len(age)), age]),
        is_genetic_value_informative=True,
        baseline=by_age,
        prevalence=None,
        groups=groups,
        variance_inflation=inflation,
    )


def draw(n_samples=400, seed=0):
    rng = np.random.default_rng(seed)
    value, age = rng.normal(size=(2, n_samples))
    return rng.random(n_samples) < special.expit(age - 1 + value / 2), value, age


def wald(is_case, value, age):
    """The log odds ratio by a general optimiser, and its error from a numerical Hessian."""
    x = np.column_stack([np.ones(len(age)), age, stats.zscore(value)])

    def loss(coefficients):
        return -stats.bernoulli.logpmf(is_case, special.expit(x @ coefficients)).sum()

    best = optimize.minimize(loss, np.zeros(3)).x
    hessian = optimize.approx_fprime(best, lambda at: optimize.approx_fprime(at, loss, 1e-4), 1e-4)
    return best[-1], np.sqrt(np.linalg.inv(hessian)[-1, -1])


def test_the_odds_ratio_has_the_wald_interval():
    row = disease_statistics(sample_of(*draw()))
    estimate, error = wald(*draw())
    bounds = np.exp(stats.norm.interval(0.95, estimate, error))
    assert row["or_per_sd"] == pytest.approx(np.exp(estimate), rel=1e-3)
    assert [row["or_per_sd_low"], row["or_per_sd_high"]] == pytest.approx(bounds, rel=1e-3)


@pytest.mark.parametrize("inflation", [1, 2])
def test_the_p_value_is_that_of_the_likelihood_ratio(inflation):
    is_case, value, age = draw()
    losses = []
    for x in (age[:, None], np.column_stack([age, value])):
        fit = LogisticRegression(C=1e9, tol=1e-10).fit(x, is_case)
        losses.append(log_loss(is_case, fit.predict_proba(x), normalize=False))
    expected = stats.chi2.sf(2 * (losses[0] - losses[1]) / inflation, 1)
    row = disease_statistics(sample_of(is_case, value, age, inflation=inflation))
    assert row["p_value"] == pytest.approx(expected, rel=1e-3)


def test_a_value_that_separates_the_cases_has_a_finite_interval_and_a_small_p_value():
    _, value, age = draw()
    row = disease_statistics(sample_of(value > 1, value, age))
    assert 1 < row["or_per_sd_low"] < row["or_per_sd_high"] < np.inf and row["p_value"] < 0.01


def test_the_gain_in_auc_has_the_interval_of_a_jackknife():
    """DeLong's variance is that of leaving out each case, plus that of leaving out each control."""
    sample = sample_of(*draw(120))
    is_case = sample.observed == 1
    wins = [
        np.sign(risk[is_case, None] - risk[~is_case]) / 2
        for risk in (sample.predicted, sample.baseline)
    ]
    paired = wins[0] - wins[1]
    variance = 0
    for axis, count in enumerate(paired.shape):
        left_out = [np.delete(paired, index, axis).mean() for index in range(count)]
        variance += (count - 1) * np.var(left_out)
    full, alone = (roc_auc_score(is_case, risk) for risk in (sample.predicted, sample.baseline))
    bounds = stats.t.interval(0.95, is_case.sum() - 1, full - alone, np.sqrt(variance))
    row = disease_statistics(sample)
    assert row["auc_score"] == pytest.approx(roc_auc_score(is_case, sample.genetic_value))
    assert [row["auc_full"], row["auc_gain"]] == pytest.approx([full, full - alone])
    assert [row["auc_gain_low"], row["auc_gain_high"]] == pytest.approx(bounds)


def test_beating_cross_validated_covariates_that_are_below_chance_is_no_clear_gain():
    is_case, _, age = draw()
    noise = np.random.default_rng(1).random(len(age))
    sample = replace(sample_of(is_case, noise, -age, inflation=1.5), predicted=noise)
    row = disease_statistics(sample)
    assert row["auc_gain"] > 0.15 and row["auc_gain_low"] < 0


def test_copies_of_a_record_make_no_interval_narrower():
    once = disease_statistics(sample_of(*draw()))
    copies = (np.repeat(column, 4) for column in draw())
    copied = disease_statistics(sample_of(*copies, groups=np.repeat(np.arange(400), 4)))
    for name in ("or_per_sd", "auc_gain"):
        widths = [row[f"{name}_high"] - row[f"{name}_low"] for row in (once, copied)]
        assert widths[1] == pytest.approx(widths[0], rel=0.1)


@pytest.mark.parametrize("n_cases", [0, 1, 30])
def test_too_few_cases_or_controls_give_no_interval_and_no_error(n_cases):
    _, value, age = draw(30)
    row = outputs.SUMMARY.with_all_columns(
        disease_statistics(sample_of(np.arange(30) < n_cases, value, age))
    )
    assert row["n_cases"] == n_cases and np.isnan(row["auc_gain_low"])
    assert not row["p_value"] < 0.05


def test_a_value_that_the_covariates_explain_has_no_odds_ratio():
    is_case, _, age = draw()
    assert "or_per_sd" not in disease_statistics(sample_of(is_case, 2 * age, age))


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.4, (500, 30)) * 1.0
    age = rng.normal(size=500)
    liability = stats.zscore(calls @ rng.normal(size=30)) / 2 + age / 2 + rng.normal(size=500)
    columns = {"ill": (liability > 0.5) * 1, "age": age, "site": np.tile(["north", "south"], 250)}
    table = Columns.of_samples(range(500), **columns)
    settings = {
        "phenotypes": {"file": table, "traits": ["ill"], "prevalence": {"ill": 0.2}},
        "covariates": {"file": table, "columns": ["age"]},
        "validation": {"folds": 3, "test": 0.4, "report_by": ["site"]},
        "models": {"gblup": {"estimator": "gblup"}},
    }
    return columns, run_study(calls, settings)


def test_each_group_has_the_statistics_of_its_own_records(study):
    columns, results = study
    result = results.result("gblup", "ill")
    baseline = result.metrics_of("test").evaluated.baseline.predicted
    rows = [row for row in results.rows(outputs.GROUPS) if row["split"] == "test"]
    assert len(rows) == 2
    for row in rows:
        members = result.trait.test_rows() & (columns["site"] == row["group"])
        is_case = columns["ill"][members]
        value = result.held_out_value[members]
        estimate, error = wald(is_case, value, columns["age"][members])
        bounds = np.exp(stats.norm.interval(0.95, estimate, error))
        assert [row["or_per_sd_low"], row["or_per_sd_high"]] == pytest.approx(bounds, rel=1e-3)
        assert row["n_cases"] == is_case.sum()
        assert row["auc_score"] == pytest.approx(roc_auc_score(is_case, value))
        with_genotypes = r2_score(is_case, result.predicted[members])
        assert row["gain"] == pytest.approx(with_genotypes - r2_score(is_case, baseline[members]))


def test_cross_validation_widens_the_interval_by_at_most_the_root_of_two(study):
    columns, results = study
    result = results.result("gblup", "ill")
    rows = result.trait.cross_validated_rows()
    _, error = wald(columns["ill"][rows], result.held_out_value[rows], columns["age"][rows])
    row = result.metrics_of("cv").summary_row()
    widened_error = np.log(row["or_per_sd_high"] / row["or_per_sd"]) / 1.96
    assert 1.02 < widened_error / error < 1.415


def test_heritability_on_the_liability_scale_is_that_of_lee(study):
    columns, results = study
    genetic, residual = results.rows(outputs.VARIANCE)
    case_share = columns["ill"][results.result("gblup", "ill").trait.training_rows()].mean()
    in_population = genetic["share"] * 0.2 * 0.8 / stats.norm.pdf(stats.norm.isf(0.2)) ** 2
    sampling = 0.2 * 0.8 / (case_share * (1 - case_share))
    assert genetic["share_liability"] == pytest.approx(in_population * sampling)
    assert genetic["share_liability"] + residual["share_liability"] == pytest.approx(1)
