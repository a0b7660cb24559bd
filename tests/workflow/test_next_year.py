"""A published rice programme, predicted one year ahead."""

import numpy as np
import pandas as pd
import pytest
from needs import cohort
from runs import run

pytestmark = pytest.mark.acceptance


def test_rice_is_predicted_a_year_ahead_but_its_new_lines_are_not(tmp_path):
    folder = cohort("rice")
    table = {"file": folder / "records.csv", "id": "geno_ID", "repeated": True}
    config = {
        "genotypes": folder / "markers.csv",
        "phenotypes": table | {"traits": ["GY", "PH"]},
        "covariates": {"columns": ["year"], "categorical": ["year"]},
        "validation": {"environment": "year", "forward": True},
        "models": {"gblup": {}},
        "breeding": {"index": {"GY": 2, "PH": -1}},
    }
    result = run(tmp_path, config)
    groups = result.table("r2/groups").set_index(["group", "trait"])
    folds = result.table("r2/folds").set_index(["fold", "trait"])
    print(groups.to_string(), folds.to_string(), sep="\n")
    assert list(folds.pearson_r["2013"]) == pytest.approx([0.55, 0.85], abs=0.02)
    assert (groups.genetic_r["new"] < 0.2).all()
    page = (result.results / "report.html").read_text()
    assert page.count("In the next year, new samples are not ranked clearly better than by") == 2
    assert page.count("Do not rely on this list for samples that have never been tested.") == 2
    assert "In a held-out year, new samples were ranked poorly for GY and PH." in page

    last = pd.read_csv(folder / "records.csv").sort_values("year").groupby("geno_ID").last()
    predictions = result.table("predictions/gblup/GY").set_index("IID").loc[last.index]
    assert list(predictions.fold) == list(last.year.astype(str))
    np.testing.assert_allclose(predictions.observed, last.GY)
    assert list(predictions.split) == list(np.where(last.year == 2009, "train", "cv"))
