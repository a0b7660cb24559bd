"""Holding out each year or site, with new and retested lines apart."""

import numpy as np
import pandas as pd
import pytest
from cohorts import random_calls
from sklearn.metrics import r2_score, roc_auc_score

from genofit import outputs
from genofit.errors import ConfigError
from genofit.in_process import Columns, run_study
from genofit.scoring.evaluate import score_metrics_in_study

N_LINES = 150
YEARS = [9, 10, 11, 12]  # as text, 9 would come last
YEAR_MEANS = {9: 0, 10: 3, 11: -2, 12: 1}
CALLS = random_calls(np.random.default_rng(0), N_LINES, 60, missing=0)


def trial(seed=1, genetic_sd=1.0, lasting_sd=0.5):
    """Return records in no order. Each year has 60 lines, half of them from the year before."""
    rng = np.random.default_rng(seed)
    value = CALLS @ rng.normal(size=CALLS.shape[1])
    merit = genetic_sd * value / value.std() + lasting_sd * rng.normal(size=N_LINES)
    line = np.concatenate([30 * number + np.arange(60) for number in range(len(YEARS))])
    records = pd.DataFrame({"line": line, "year": np.repeat(YEARS, 60)})
    records["y"] = merit[line] + records.year.map(YEAR_MEANS) + 0.7 * rng.normal(size=len(line))
    return records.sample(frac=1, random_state=seed, ignore_index=True)


def run(records, model=None, covariates=None, **validation):
    table = Columns.of_samples(records.line, **records.drop(columns="line"))
    return run_study(
        CALLS,
        {
            "phenotypes": {"file": table, "repeated": True},
            "covariates": {"columns": ["year"], "categorical": ["year"]} | (covariates or {}),
            "validation": {"environment": "year", "forward": True} | validation,
            "models": {"m": model or {"estimator": "gblup"}},
        },
    )


def with_predictions(records, results, trait="y"):
    """Return the evaluated records with their held-out predictions, which lack the year's mean."""
    pairs = results.result("m", trait).metrics_of("cv").pairs()
    return records.iloc[pairs.rows].assign(predicted=pairs.predicted)


def about_year_means(records, column):
    return records[column] - records.groupby("year")[column].transform("mean")


def test_a_year_is_predicted_as_if_the_table_ended_before_it():
    records = trial()
    evaluated = with_predictions(records, run(records))
    assert sorted(evaluated.year.unique()) == [10, 11, 12]
    settings = {
        "phenotypes": {"traits": ["y"], "repeated": True},
        "covariates": {"columns": ["year"], "categorical": ["year"]},
        "validation": {"folds": 0},
        "models": {"m": {"estimator": "gblup"}},
    }
    earlier = records[records.year < 11]
    settings["phenotypes"]["file"] = Columns.of_samples(
        earlier.line, y=earlier.y, year=earlier.year
    )
    fit = run_study(CALLS, settings).result("m", "y").final_fit
    in_year = evaluated[evaluated.year == 11]
    expected = (fit.additive + fit.environmental)[in_year.line]
    np.testing.assert_allclose(in_year.predicted, expected - expected.mean(), atol=1e-5)


@pytest.mark.parametrize("covariates", [None, {"columns": None, "categorical": []}])
def test_a_score_from_elsewhere_is_evaluated_as_the_runs_own_models_are(covariates):
    records = trial(genetic_sd=0, lasting_sd=2)
    results = run(records, covariates=covariates)
    own = results.result("m", "y")
    noise = np.random.default_rng(2).normal(size=N_LINES)
    [metrics] = score_metrics_in_study(results.study, own.trait, noise, prevalence=None)
    pairs = metrics.pairs()
    evaluated = records.iloc[pairs.rows].assign(predicted=pairs.predicted)
    expected = r2_score(about_year_means(evaluated, "y"), about_year_means(evaluated, "predicted"))
    row = metrics.summary_row()
    assert row["r2"] == pytest.approx(expected)
    # The lines' own records predict them, and the score gets no credit for that.
    assert row["r2"] == pytest.approx(own.metrics_of("cv").summary_row()["r2"], abs=0.03)
    assert row["r2"] > (0.01 if covariates else 0.15)
    assert row["gain"] == pytest.approx(0, abs=0.03)
    assert [group["group"] for group in row["tested"]] == ["new", "retested"]
    np.testing.assert_array_equal(pairs.observed, own.metrics_of("cv").pairs().observed)


def test_statistics_are_about_each_years_means_with_new_and_retested_apart():
    records = trial()
    results = run(records)
    evaluated = with_predictions(records, results)
    [summary] = results.rows(outputs.SUMMARY)
    expected = r2_score(about_year_means(evaluated, "y"), about_year_means(evaluated, "predicted"))
    assert summary["r2"] == pytest.approx(expected)
    assert summary["r2_covariates"] == pytest.approx(0)
    assert 0.1 < summary["r2_baseline"] < summary["r2"]
    assert [row["fold"] for row in results.rows(outputs.FOLDS)] == ["10", "11", "12"]

    first_year = evaluated.line.map(records.groupby("line").year.min())
    members = {("year", str(year)): evaluated.year == year for year in YEARS[1:]}
    members["tested", "new"] = evaluated.year == first_year
    members["tested", "retested"] = evaluated.year > first_year
    rows = results.rows(outputs.GROUPS)
    assert [(row["by"], row["group"]) for row in rows] == list(members)
    for row, is_member in zip(rows, members.values(), strict=True):
        group = evaluated[is_member]
        expected = r2_score(about_year_means(group, "y"), about_year_means(group, "predicted"))
        assert (row["n_samples"], row["r2"]) == (group.line.nunique(), pytest.approx(expected))


def test_without_forward_each_year_is_predicted_from_all_others():
    results = run(trial(), forward=False)
    trait = results.result("m", "y").trait
    assert [split.held_out for split in trait.splits.fits] == [(0,), (1,), (2,), (3,), ()]
    counts = {row["group"]: row["n_samples"] for row in results.rows(outputs.GROUPS)}
    assert (counts["new"], counts["retested"]) == (60, 90)


def test_a_lines_row_shows_its_last_year():
    records = trial()
    results = run(records)
    result = results.result("m", "y")
    last = records.sort_values("year").drop_duplicates("line", keep="last")
    assert set(np.flatnonzero(result.trait.shown_rows(results.study))) == set(last.index)
    assert np.isnan(result.predicted[:30]).all()  # these were only in the first year
    fit_for_11 = results.fits["m", "y"][0][1]
    np.testing.assert_array_equal(result.held_out_value[60:90], fit_for_11.additive[60:90])


@pytest.mark.parametrize(
    "model",
    [
        {"estimator": "gblup"},
        pytest.param({"estimator": "blend"}, marks=pytest.mark.acceptance),
        pytest.param(
            {"estimator": "gblup", "params": {"joint": True}}, marks=pytest.mark.acceptance
        ),
    ],
)
@pytest.mark.parametrize("forward", [True, False])
def test_no_value_of_a_year_touches_its_predictions(model, forward):
    records = trial().assign(other=lambda table: np.cos(table.y))
    is_changed = records.year >= 11 if forward else records.year == 11
    changed = records.copy()
    changed.loc[is_changed, ["y", "other"]] *= -2
    before, after = (
        with_predictions(table, run(table, model, forward=forward)).query("year == 11")
        for table in (records, changed)
    )
    np.testing.assert_array_equal(before.predicted, after.predicted)
    assert np.corrcoef(before.y, before.predicted)[0, 1] > 0.5


def test_what_lasts_in_a_line_is_no_credit_to_its_genotypes():
    rows = []
    for seed in range(6):
        records = trial(seed, genetic_sd=0, lasting_sd=1.5)
        rows += run(records).rows(outputs.SUMMARY)
    summary = pd.DataFrame(rows)
    assert summary.r2.min() > 0.1
    assert summary.gain.mean() < 0.005
    assert abs(summary.genetic_r.mean()) < 0.07


def test_a_diseases_auc_owes_nothing_to_the_years_prevalence():
    records = trial()
    records["y"] = (about_year_means(records, "y") > (records.year - 10.5)).astype(int)
    results = run(records)
    [summary] = results.rows(outputs.SUMMARY)
    evaluated = with_predictions(records, results)
    assert summary["auc_covariates"] == 0.5
    assert summary["auc"] == pytest.approx(roc_auc_score(evaluated.y, evaluated.predicted))
    log_odds = np.log(evaluated.predicted / (1 - evaluated.predicted))
    assert np.ptp(log_odds.groupby(evaluated.year).mean()) < 1e-9


def test_a_trait_that_began_later_is_evaluated_later():
    records = trial()
    records["late"] = records.y.where(records.year >= 11) ** 2
    folds = [row["fold"] for row in run(records).rows(outputs.FOLDS) if row["trait"] == "late"]
    assert folds == ["12"]
    with pytest.raises(ConfigError, match="not first measured in the same level"):
        run(records, {"estimator": "gblup", "params": {"joint": True}})


def test_a_test_set_stays_out_of_every_year():
    results = run(trial(), test=0.2)
    trait = results.result("m", "y").trait
    is_test = results.study.individuals_with(trait.test_rows())
    assert is_test.sum() == 30
    assert not (is_test & results.study.individuals_with(trait.training_rows())).any()
    assert [row["split"] for row in results.rows(outputs.SUMMARY)] == ["cv", "test"]


def test_years_without_means_and_years_in_words_are_warned_of():
    records = trial()
    assert run(records).notices == []
    without_fixed = {"columns": None, "categorical": []}
    assert run(records, covariates=without_fixed | {"random": ["year"]}).notices == []
    in_words = records.assign(year=records.year.map({9: "a", 10: "b", 11: "d", 12: "c"}))
    kinds = [notice.kind for notice in run(in_words, covariates=without_fixed).notices]
    assert kinds == ["environments_ordered_as_text", "environment_not_modelled"]


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"environment": None}, "needs `environment`"),
        ({}, {"repeats": 2}, "rules out `repeats`"),
        ({}, {"environment": "yaer"}, "yaer"),
        ({}, {"model": {"estimator": "bayes"}}, "`validation.environment`.\nUse `gblup`"),
        ({"site": "north"}, {"environment": "site"}, '"site" has 1'),
        ({"year": lambda table: table.year.where(table.index > 1)}, {}, "missing in 2 rows"),
        ({"once": lambda table: table.y.where(table.year == 10)}, {}, "at least two levels"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(change, settings, message):
    with pytest.raises(ConfigError, match=message):
        run(trial().assign(**change), **settings)
