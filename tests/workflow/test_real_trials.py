"""Published trials, from their files as they are."""

import pandas as pd
import pytest
from needs import COHORTS, cohort
from openpyxl import load_workbook
from runs import cohort_config, run

pytestmark = pytest.mark.acceptance


def test_potato_plots_give_a_ranked_list(tmp_path):
    folder = cohort("potato")
    config = {
        "genotypes": folder / "markers.csv",
        "genotype_options": {"ploidy": 4},
        "phenotypes": {"file": folder / "records.csv", "traits": ["Yield.Mg.ha"], "repeated": True},
        "covariates": {"columns": ["env"]},
        "validation": {"repeats": 2, "report_by": ["loc"]},
        "models": {"gblup": {}, "blend": {}},
    }
    result = run(tmp_path, config)
    print(result.table("r2/summary").T, result.table("variance"), result.table("r2/comparisons"))
    assert (result.table("r2/summary").genetic_r_low > 0.1).all()
    [sheet] = load_workbook(result.results / "ranking.xlsx")
    assert sheet.max_row == 1 + 336
    assert "reliability" in [cell.value for cell in sheet[1]]
    assert "blend cannot tell non-additive genetics from other causes" in result.text


def test_a_random_cage_lifts_mouse_body_weight(tmp_path):
    config = cohort_config(folder := cohort("mice"), "body_weight", models={"gblup": {}})
    config["covariates"] = {
        "file": folder / "covariates.tsv",
        "columns": ["sex"],
        "random": ["cage"],
    }
    result = run(tmp_path, config)
    print(result.table("r2/summary").T, result.table("variance"))
    assert result.table("r2/summary").r2.item() >= 0.68


def test_all_maize_experiments_are_fitted_together(tmp_path):
    folder = cohort("maize_drops")
    table = {"file": folder / "records.csv", "id": "Variety_ID", "split_by": "Experiment"}
    config = {
        "genotypes": folder / "genotypes",
        "phenotypes": table | {"traits": ["grain.yield"]},
        "validation": {"hold_out": "records"},
        "models": {"joint": {"estimator": "gblup", "params": {"joint": True}}, "gblup": {}},
    }
    summary = run(tmp_path, config).table("r2/summary")
    print(r2 := summary.groupby("model").r2.mean())
    assert summary.trait.nunique() == 37
    assert r2["joint"] > r2["gblup"] + 0.1


@pytest.mark.parametrize("name", COHORTS)
def test_gblup_equals_the_peers(tmp_path, name):
    peers = pd.read_csv(cohort(name).parent / "peers.tsv", sep="\t").dropna()
    own = peers[peers.cohort == name]
    result = run(tmp_path, cohort_config(cohort(name), *own.trait, models={"gblup": {}}))
    assert list(result.table("r2/summary").r2) == pytest.approx(list(own.gblup), abs=0.002)
