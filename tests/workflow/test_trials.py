"""From plot records to a ranked list, and a saved mixed model on other samples."""

import shutil

import numpy as np
import pandas as pd
import pytest
import reference
from cohorts import simulate, write_fileset, write_table
from openpyxl import load_workbook
from runs import assert_refused, run

MODELS = {
    "gblup": {},
    "curved": {"estimator": "gblup", "params": {"kernel": "gaussian"}},
    "blend": {},
}


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Samples 0 to 199 are on trial, and the last 40 are candidates, in both cohorts."""
    folder, rng = tmp_path_factory.mktemp("trial"), np.random.default_rng(0)
    cohort, names = simulate(folder, n_samples=240), np.array([f"s{i}" for i in range(240)], object)
    names[7] = "=1+1"
    write_fileset(folder / "genotypes", cohort.calls, 3, iid=list(names))
    write_fileset(folder / "new", cohort.calls[180:].copy(), 3, iid=list(names[180:]))
    sample, site = np.repeat(np.arange(200), 4), np.tile([0, 0, 1, 2], 200)
    block, plots = rng.integers(12, size=800), rng.integers(1, 4, size=800)
    value = cohort.phenotypes.mass.to_numpy()[sample] + 2 * site + rng.normal(size=12)[block]
    table = pd.DataFrame({"Line": names[sample], "site": np.array(list("ABC"))[site]})
    table = table.assign(block=block, plots=plots, mass=value + rng.normal(size=800) / plots**0.5)
    write_table(folder / "plots.tsv", table)
    return folder, table


def records_config(folder, **more):
    return {
        "genotypes": folder / "genotypes",
        "phenotypes": {"file": folder / "plots.tsv", "repeated": True, "weights": "plots"},
        "covariates": {"columns": ["site"], "random": ["block"]},
        "validation": {"folds": 3, "report_by": ["site"]},
        "models": MODELS,
    } | more


@pytest.fixture(scope="module")
def result(trial):
    predict = {"new": {"genotypes": trial[0] / "new", "phenotypes": trial[0] / "plots.tsv"}}
    score = pd.DataFrame({"id": ["v0", "v1"], "effect_allele": "A", "weight": [1, -1]})
    trained = {"given": {"path": write_table(trial[0] / "score.tsv", score), "trait": "mass"}}
    return run(trial[0] / "run", records_config(trial[0], predict=predict, trained=trained))


def test_a_predictions_table_has_a_row_of_weighted_means_for_each_sample(trial, result):
    table, found = trial[1], result.table("predictions/gblup/mass").set_index("IID")
    means = (table.mass * table.plots).groupby(table.Line).sum() / table.plots.groupby(
        table.Line
    ).sum()
    np.testing.assert_allclose(found.observed[means.index], means)
    assert len(found) == 240 and found.predicted.notna().all()
    assert found["rank"].equals(found.genetic_value.rank(method="min", ascending=False).astype(int))
    assert found.reliability[:200].mean() > found.reliability[200:].mean() > 0
    summary = result.table("r2/summary").query("split == 'cv'")
    assert (summary.n_samples == 200).all() and (summary.gain_low[:3] > 0).all()
    assert summary.model.iloc[3] == "given" and np.ptp(summary.r2_covariates) < 1e-6
    assert list(
        result.table("r2/groups").query("model == 'gblup' and split == 'cv'").group
    ) == list("ABC")
    variance = result.table("variance").groupby("model").component.agg(" ".join)
    assert variance["blend"] == "genetic nonadditive interaction block lasting residual"


@pytest.mark.parametrize("model", MODELS)
def test_a_scored_sample_gets_what_it_has_in_training(result, model):
    columns = ["genetic_value", "reliability", "breeding_value"]
    trained, scored = (
        result.table(f"predictions/{model}/mass"),
        result.table(f"scores/new/{model}/mass"),
    )
    np.testing.assert_allclose(scored[columns], trained[columns][180:], atol=1e-4)
    np.testing.assert_allclose(scored.predicted[20:], trained.predicted[200:], atol=1e-4)
    assert scored.score.isna().all() == (model == "curved")


def test_a_saved_model_needs_its_individuals_only_for_the_kernel(trial, result, tmp_path):
    for name in ("whole", "bare"):
        shutil.copytree(result.results / "models/blend", tmp_path / name)
    (tmp_path / "bare/individuals.npz").unlink()
    predict = {"new": {"genotypes": trial[0] / "new", "phenotypes": trial[0] / "plots.tsv"}}
    trained = {name: {"path": tmp_path / name} for name in ("whole", "bare")}
    later = run(tmp_path, {"trained": trained, "predict": predict})
    whole, bare = (later.table(f"scores/new/{name}/mass") for name in trained)
    pd.testing.assert_frame_equal(whole, result.table("scores/new/blend/mass"))
    expected = result.table("r2/summary").query("model == 'blend' and split == 'external'")
    assert later.table("r2/summary").r2[0] == pytest.approx(expected.r2.item())
    assert bare.genetic_value.equals(whole.breeding_value) and bare.reliability.isna().all()
    assert "gives no reliabilities" in later.text


def test_the_workbook_ranks_each_line_once_and_holds_names_as_text(result):
    [sheet] = load_workbook(result.results / "ranking.xlsx")
    header, *rows = sheet.iter_rows()
    table = pd.DataFrame(
        [[c.value for c in row] for row in rows], columns=[c.value for c in header]
    )
    best = result.table("r2/summary").query("split == 'cv'").nlargest(1, "r2").model.item()
    assert (sheet.title, set(table.model)) == ("mass", {best})
    assert table.cohort.value_counts().to_dict() == {"(this study)": 240}  # it has all of "new"
    assert table.genetic_value.is_monotonic_decreasing
    assert [c.data_type for row in rows for c in row if c.value == "=1+1"] == ["s"]
    assert result.text.count("begin as a formula does") == 1


def test_sites_become_traits_whose_records_any_model_can_hold_out(trial, tmp_path):
    folder, table = trial
    once = table.drop_duplicates(["Line", "site"]).sample(frac=0.8, random_state=0)
    phenotypes = {"file": write_table(tmp_path / "once.tsv", once), "split_by": "site"}
    config = {"genotypes": folder / "genotypes", "phenotypes": phenotypes | {"traits": ["mass"]}}
    joint = {"estimator": "gblup", "params": {"joint": True}, "traits": ["mass"]}
    config["models"] = {"joint": joint, "ridge": {}, "bayes": {"traits": ["mass:A", "mass:B"]}}
    result = run(tmp_path, config | {"validation": {"folds": 3, "hold_out": "records"}})
    folds = pd.concat(
        [result.table(f"predictions/ridge/mass_{site}").fold for site in "ABC"], axis=1
    )
    assert (folds.nunique(axis=1) == folds.count(axis=1)).all()
    for row in result.table("r2/summary").itertuples():
        own = result.table(f"predictions/{row.model}/{row.trait.replace(':', '_')}").dropna(
            subset="observed"
        )
        assert row.r2 == pytest.approx(reference.r2(own.observed, own.predicted))
    assert (result.table("r2/comparisons").query("model == 'joint'").difference > 0).all()
    assert list(result.table("correlations").other) == ["mass:B", "mass:C", "mass:C"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"models": {"bayes": {}}},
            ["bayes cannot honour `phenotypes.repeated`", "`gblup` or `blend`"],
        ),
        ({"cluster": {"max_memory_mb": 270}}, ["240 samples need", "Use `bayes`"]),
    ],
)
def test_what_a_model_cannot_do_is_said_before_any_job(trial, tmp_path, change, words):
    result = run(tmp_path, records_config(trial[0], **change), check=False)
    assert_refused(result, *words)
    assert not result.jobs
