"""A held-out sample's phenotype never touches its own prediction."""

import numpy as np
import pandas as pd
from cohorts import write_table
from runs import cohort_config, run

MODELS = {
    "ridge": {"estimator": "ridge"},
    "linear": {"estimator": "linear"},
    "bayes": {"estimator": "bayes"},
    "lasso": {
        "estimator": "sklearn.linear_model.Lasso",
        "grid": {"alpha": [0.02, 0.05, 0.1]},
        "traits": ["size"],
    },
}


def test_changing_held_out_phenotypes_changes_none_of_their_predictions(small, tmp_path):
    is_test = np.arange(300) >= 261
    config = cohort_config(small.folder, "size", "ill", models=MODELS, chunks={"variants": 40})
    config["covariates"] = {"file": small.folder / "covariates.tsv", "pcs": 2}
    test = write_table(tmp_path / "test.tsv", small.folds.loc[is_test, ["FID", "IID"]])
    config["validation"] |= {"group_by": "FID", "test": test}

    def predictions(changed):
        table = small.phenotypes.copy()
        table.loc[changed, "size"] = 500 - 3 * table["size"]
        table.loc[changed, "ill"] = 1 - table["ill"]
        write_table(small.folder / "phenotypes.tsv", table)
        result = run(tmp_path, config)
        names = [name for name in result.table_names() if name.startswith("predictions")]
        assert len(names) == 7
        assert set(result.table("r2/summary").split) == {"cv", "test"}
        return pd.DataFrame({name: result.table(name).predicted for name in names})

    in_fold = (small.folds.fold == 2) & ~is_test & small.phenotypes["size"].notna()
    before = predictions(np.zeros(300, bool))
    pd.testing.assert_frame_equal(predictions(is_test), before, check_exact=True)
    after = predictions(in_fold)
    pd.testing.assert_frame_equal(after[in_fold], before[in_fold], check_exact=True)
    assert (after[~in_fold] != before[~in_fold]).mean().min() > 0.9
