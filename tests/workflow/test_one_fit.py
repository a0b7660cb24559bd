"""`folds: 0`, and the tables of the map."""

import numpy as np
import pytest
import reference
from runs import cohort_config, run


def test_one_fit_is_judged_on_the_test_set_alone_and_gives_the_map(small, tmp_path):
    (groups := tmp_path / "groups.txt").write_text("".join(f"v{j} {j % 2}\n" for j in range(100)))
    config = cohort_config(small.folder, "size", "ill", models={"bayes": {}, "ridge": {}})
    config |= {"validation": {"folds": 0, "test": 0.3}, "variants": {"groups": groups}}
    result = run(tmp_path, config)
    summary = result.table("r2/summary")
    assert list(summary.split) == ["test"] * 4
    assert result.table("r2/folds").empty
    for row in summary.itertuples():
        table = result.table(f"predictions/{row.model}/{row.trait}")
        assert set(table.split[table.predicted.isna()]) == {"train"}
        assert table.fold.isna().all()
        test = table.query("split == 'test'")
        assert row.r2 == pytest.approx(reference.r2(test.observed, test.predicted))
    regions = result.table("r2/regions").query("trait == 'size'")
    chunks = result.table("r2/chunks").query("trait == 'size'")
    assert np.array_equal(regions[["chunk", "start", "end"]], chunks[["chunk", "start", "end"]])
    assert regions.variance_share.sum() == pytest.approx(1)
    assert result.table("variance").groupby("trait").share.sum().tolist() == pytest.approx([1, 1])
    assert result.table("weights/bayes/size").inclusion.between(0, 1).all()
    assert result.table("weights/ridge/size").inclusion.isna().all()


def test_a_fit_that_nothing_judges_is_still_saved_and_ranked(small, tmp_path):
    config = cohort_config(small.folder, "size", models={"gblup": {}}, validation={"folds": 0})
    result = run(tmp_path, config)
    assert result.table("r2/summary").empty
    assert result.table("predictions/gblup/size")["rank"].min() == 1
    assert (result.results / "models/gblup/model.json").exists()
    assert "No sample was held out" in (result.results / "report.html").read_text()
