"""The shipped scenario configs, against the same analysis by hand."""

import json

import numpy as np
import pandas as pd
import pytest
import reference
import yaml
from cohorts import read_calls
from needs import cohort
from runs import REPO, cohort_config, run
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit


def scenario(name):
    return yaml.safe_load((REPO / f"config/{name}.yaml").read_text())


def selected_z(result, prefix):
    samples, variants = (
        result.table(f"selection/{n}").excluded.isna() for n in ("samples", "variants")
    )
    return reference.standardise(read_calls(prefix)[samples][:, variants])


@pytest.mark.parametrize("real", [False, True], ids=["example", "mouse_hs1940"])
def test_the_subset_is_one_chunk_fitted_by_least_squares(tmp_path, real):
    prefix = cohort("mouse_hs1940") / "genotypes" if real else "example_data/cohort"
    result = run(tmp_path, scenario("subset") | {"genotypes": prefix})
    z, y = (
        selected_z(result, tmp_path / prefix),
        result.table("predictions/linear/phenotype").observed,
    )
    x = np.column_stack([np.ones(1000), z])[y.notna()]
    [row] = result.table("r2/chunks").itertuples()
    assert (row.chrom, 90 < row.n_variants <= 100) == ("11", True)
    fitted = x @ reference.least_squares(x, y.dropna())
    assert row.r2_train == pytest.approx(reference.r2(y.dropna(), fitted), abs=1e-6)
    assert result.table("r2/summary").r2[0] == row.r2


def test_elastic_net_equals_gridsearchcv_by_hand(tmp_path):
    config = scenario("elastic_net")
    result, model = run(tmp_path, config), config["models"]["enet"]
    z, table = (
        selected_z(result, tmp_path / "example_data/cohort"),
        result.table("predictions/enet/disease"),
    )
    rows = table.split == "cv"
    search = GridSearchCV(
        LogisticRegression(**model["params"], random_state=0),
        model["grid"],
        scoring=model["scoring"],
        cv=PredefinedSplit(table.fold[rows].astype(int)),
    ).fit(z[rows], table.observed[rows])
    assert json.loads(result.table("r2/chunks").chosen[0]) == search.best_params_
    np.testing.assert_allclose(
        table.predicted[~rows], search.predict_proba(z[~rows])[:, 1], atol=1e-3
    )
    assert (~rows).sum() == 240
    assert np.ptp(pd.crosstab(table.fold, table.observed)[1]) <= 1


@pytest.mark.acceptance
def test_an_unstacked_model_that_does_not_converge_is_reported(small, tmp_path):
    forest = {"estimator": "sklearn.ensemble.RandomForestRegressor", "params": {"n_estimators": 3}}
    hasty = {"estimator": "sklearn.linear_model.Lasso", "params": {"alpha": 1e-4, "max_iter": 1}}
    models = {"forest": forest, "hasty": hasty | {"stack": False}}
    result = run(tmp_path, cohort_config(small.folder, "mass", models=models))
    assert 'Warning: hasty did not converge for "mass" in 18 fits' in result.text
    assert result.table("r2/chunks").query("model == 'hasty'").r2_drop.isna().all()
    assert [name for name in result.table_names() if "/mass" in name] == ["predictions/forest/mass"]


@pytest.mark.parametrize(
    "scheduler", ["threads", pytest.param("local", marks=pytest.mark.acceptance)]
)
def test_l1_equals_scikit_learns_lasso(small, tmp_path, scheduler):
    model = {"estimator": "linear", "params": {"penalty": "l1", "alpha": 15}}
    config = cohort_config(
        small.folder, "mass", models={"lasso": model}, dask={"scheduler": scheduler}
    )
    result = run(tmp_path, config)
    y, fold, expected = small.phenotypes.mass, small.folds.fold, []
    for z in np.array_split(reference.standardise(small.calls), 3, axis=1):
        predicted = np.empty(len(y))
        for held in (fold == k for k in range(1, 6)):
            lasso = Lasso(15 / (~held).sum(), tol=1e-10).fit(z[~held], y[~held])
            predicted[held] = lasso.predict(z[held])
        expected.append(reference.r2(y, predicted))
    np.testing.assert_allclose(result.table("r2/chunks").r2, expected, atol=1e-4)
    assert (result.table("weights/lasso/mass").weight == 0).mean() > 0.3
    assert "a lasso penalty of 15" in (result.results / "report.html").read_text()
