"""Hybrids from their files to the tables, the report, and the scores of new parents."""

import shutil

import numpy as np
import pandas as pd
import pytest
from factorial import N_LINES, N_VARIANTS, inbred_calls, named, simulate_hybrids
from needs import cohort
from openpyxl import load_workbook
from runs import assert_refused, run

NEW_LINES = ["new0", "new1", "new2", "new3"]  # the odd ones are of the second pool


def write_lines(path, calls, names):
    markers = [f"m{number}" for number in range(N_VARIANTS)]
    table = pd.DataFrame(calls.astype(int), pd.Index(names, name="line"), markers)
    table.to_csv(path)
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run whose genotypes have four lines without hybrids, which it also scores as a cohort."""
    folder = tmp_path_factory.mktemp("hybrids")
    calls, records = simulate_hybrids()
    new_calls = inbred_calls(np.random.default_rng(9), np.arange(4) % 2)
    names = [f"s{line}" for line in range(N_LINES)]
    table = named(records).assign(dose=np.random.default_rng(2).normal(size=len(records)))
    table["y"] += table.dose
    table.to_csv(folder / "records.csv", index=False)
    cohort_calls = np.vstack([new_calls, calls[:1]])
    config = {
        "genotypes": write_lines(
            folder / "g.csv", np.vstack([new_calls, calls]), NEW_LINES + names
        ),
        "phenotypes": {
            "file": folder / "records.csv",
            "parents": ["dent", "flint"],
            "lower_is_better": ["y"],
        },
        "covariates": {"file": folder / "records.csv", "columns": ["dose"]},
        "validation": {"hold_out": "parents", "folds": 4},
        "models": {"gblup": {}},
        "predict": {
            "new": {"genotypes": write_lines(folder / "new.csv", cohort_calls, [*NEW_LINES, "s0"])}
        },
    }
    return run(folder, config), table


def test_every_pair_is_predicted_and_new_parents_score_alike(trained):
    result, table = trained
    predictions = result.table("predictions/gblup/y").set_index("IID")
    assert len(predictions) == predictions.index.nunique() == (20 + 2) * (16 + 2)
    tested = predictions.loc[table.dent + "/" + table.flint]
    np.testing.assert_allclose(tested.observed, table.y)
    assert set(tested.split) == {"cv", "train"}
    assert (predictions.drop(tested.index).split == "unphenotyped").all()
    assert predictions["rank"].idxmin() == predictions.genetic_value.idxmin()

    combining = result.table("breeding/combining")
    gca = combining[combining.cohort.isna()].set_index("IID")
    assert list(gca.role[NEW_LINES]) == ["dent", "flint", "dent", "flint"]
    assert gca.n_hybrids.sum() == 2 * len(table)
    first, second = zip(*predictions.index.str.split("/"), strict=True)
    summed = gca.gca[list(first)].to_numpy() + gca.gca[list(second)].to_numpy()
    np.testing.assert_allclose(predictions.breeding_value, summed, atol=1e-6)

    scores = result.table("scores/new/gblup/y").set_index("IID")
    assert set(scores.index) == set(predictions.index[predictions.index.str.contains("new|^s0/")])
    values = ["genetic_value", "breeding_value", "reliability"]
    np.testing.assert_allclose(scores[values], predictions.loc[scores.index, values], atol=1e-4)
    untested = scores.index.difference(tested.index)
    np.testing.assert_allclose(
        scores.predicted[untested], predictions.predicted[untested], atol=1e-4
    )
    of_cohort = combining[combining.cohort == "new"].set_index("IID")
    np.testing.assert_allclose(of_cohort.gca, gca.gca[of_cohort.index], atol=1e-4)

    samples = result.table("selection/samples")
    assert (samples.split == "parent").sum() == N_LINES + 4
    book = load_workbook(result.results / "ranking.xlsx")
    assert (book["y"].max_row, book["parents"].max_row) == (1 + len(predictions), 1 + len(gca))
    page = (result.results / "report.html").read_text()
    assert "170 hybrids of 40 lines, 120 variants, 4-fold" in page
    assert "That is for hybrids whose parents are both new." in page
    assert "Best parents" in page
    assert "give no map" not in page  # the model that it would advise refuses hybrids
    assert '2 count as "dent" and 2 as "flint"' in result.text


@pytest.mark.acceptance
def test_a_saved_model_is_evaluated_on_hybrids_of_new_parents(trained, tmp_path):
    first, _ = trained
    shutil.copytree(first.results / "models/gblup", tmp_path / "model")
    predictions = first.table("predictions/gblup/y").set_index("IID")
    records = pd.DataFrame(
        {"dent": ["new0", "new2"] * 8, "flint": [f"s{20 + n}" for n in range(16)]}
    )
    records["y"] = predictions.predicted[records.dent + "/" + records.flint].to_numpy()
    records.to_csv(tmp_path / "records.csv", index=False)
    new = {"genotypes": first.folder / "new.csv", "phenotypes": tmp_path / "records.csv"}
    config = {"trained": {"last": {"path": tmp_path / "model"}}, "predict": {"new": new}}
    result = run(tmp_path, config)
    summary = result.table("r2/summary").iloc[0]
    assert (summary.split, summary.n_samples) == ("external", 16)
    assert summary.r2 == pytest.approx(1, abs=1e-6)
    pd.testing.assert_frame_equal(
        result.table("scores/new/last/y"), first.table("scores/new/gblup/y")
    )
    assert len(result.table("breeding/combining")) == 5
    assert "Best parents" in (result.results / "report.html").read_text()

    (tmp_path / "model/individuals.npz").unlink()
    assert_refused(run(tmp_path, config, check=False), "individuals.npz")


@pytest.mark.acceptance
def test_maize_hybrids_are_predicted_from_their_two_files(tmp_path):
    folder = cohort("maize_hybrids")
    table = {"file": folder / "records.csv", "parents": ["dent", "flint"]}
    config = {
        "genotypes": folder / "parents.csv",
        "phenotypes": table | {"lower_is_better": ["GM"]},
        "models": {"gblup": {}},
    }
    result = run(tmp_path, config)
    summary = result.table("r2/summary").set_index("trait")
    print(summary.T.dropna(), result.table("variance"), sep="\n")
    assert summary.r2["GY"] >= 0.755
    assert result.table("predictions/gblup/GY").genetic_value.count() == 10_578
    assert len(result.table("breeding/combining")) == 2 * (123 + 86)


@pytest.mark.acceptance
def test_maize_hybrids_of_two_new_parents_are_predicted_less_well(tmp_path):
    folder = cohort("maize_hybrids")
    table = {"file": folder / "records.csv", "parents": ["dent", "flint"], "traits": ["GY"]}
    config = {
        "genotypes": folder / "parents.csv",
        "phenotypes": table,
        "validation": {"hold_out": "parents", "repeats": 5},
        "models": {"gblup": {}},
    }
    summary = run(tmp_path, config).table("r2/summary")
    print(summary.T.dropna())
    assert summary.pearson_r.item() == pytest.approx(0.72, abs=0.04)
