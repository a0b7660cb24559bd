import numpy as np
import pandas as pd
import pytest
import reference
from cohorts import read_calls, write_table
from needs import COHORTS, cohort
from runs import assert_same_tables, cohort_config, run
from sklearn.linear_model import Ridge
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict


def test_mouse_chunks_equal_scikit_learn_and_the_genome_reaches_its_mark(tmp_path):
    folder, fixed = cohort("mouse_hs1940"), {"params": {"alpha": 100}, "stack": False}
    table = pd.read_csv(folder / "phenotypes.tsv", sep="\t")[["FID", "IID", "CD8"]]
    table["shuffled"] = np.random.default_rng(0).permutation(table.CD8)
    only = {"traits": ["CD8"]}
    models = {"auto": {"estimator": "ridge"}, "ridge": fixed | only, "linear": fixed | only}
    config = cohort_config(folder, models=models, chunks={"variants": 1000})
    config["phenotypes"] = {"file": write_table(tmp_path / "traits.tsv", table)}
    result = run(tmp_path, config)

    r2 = result.table("r2/summary").set_index("trait").r2
    print(r2)
    assert r2["CD8"] >= 0.43
    assert r2["shuffled"] <= 0.005
    assert "have a close relative" in result.text

    calls, chunk = read_calls(folder / "genotypes"), result.table("selection/variants").chunk
    known, y = table.CD8.notna(), table.CD8.dropna()
    folds = PredefinedSplit(pd.read_csv(folder / "folds.tsv", sep="\t").fold[known])
    chunks = (reference.standardise(calls[:, chunk == n])[known] for n in np.unique(chunk.dropna()))
    expected = [reference.r2(y, cross_val_predict(Ridge(100), z, y, cv=folds)) for z in chunks]
    for model in ("ridge", "linear"):
        found = result.table("r2/chunks").query("model == @model").r2
        print(model, np.abs(found - expected).max())
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.acceptance
def test_mice_albino_lies_on_chromosome_7_in_one_fileset_or_many(tmp_path):
    folder = cohort("mice")
    config = cohort_config(folder, "albino", "HDL")
    whole = run(tmp_path / "whole", config)
    row = whole.table("r2/summary").query("trait == 'albino'").iloc[0]
    table = whole.table("predictions/ridge/albino")
    print(row)
    assert row.auc > 0.95
    assert row.auc == pytest.approx(roc_auc_score(table.observed, table.predicted))
    assert row.brier == pytest.approx(brier_score_loss(table.observed, table.predicted))
    chunks = whole.table("r2/chunks").query("trait == 'albino'")
    assert chunks.chrom[chunks.r2.idxmax()] == chunks.chrom[chunks.r2_drop.idxmax()] == "7"

    bim = pd.read_csv(folder / "genotypes.bim", sep=r"\s+", header=None, dtype=str)
    rows = np.fromfile(folder / "genotypes.bed", np.uint8, offset=3).reshape(len(bim), -1)
    for chrom, own in bim.groupby(0):
        own.to_csv(tmp_path / f"chr{chrom}.bim", sep="\t", header=False, index=False)
        (tmp_path / f"chr{chrom}.bed").write_bytes(b"\x6c\x1b\x01" + rows[own.index].tobytes())
        (tmp_path / f"chr{chrom}.fam").symlink_to(folder / "genotypes.fam")
    split = run(tmp_path / "split", config | {"genotypes": tmp_path / "chr{chrom}"})
    assert_same_tables(split, whole)


@pytest.mark.acceptance
@pytest.mark.parametrize("name", COHORTS)
def test_every_cohort_runs_as_it_stands(tmp_path, name):
    folder = cohort(name)
    config = cohort_config(folder, predict={"itself": {"genotypes": folder / "genotypes"}})
    if (folder / "covariates.tsv").exists():
        config["covariates"] = {"file": folder / "covariates.tsv"}
    groups = {"mice": "cage", "pine": "family", "salmon": "family", "soynam": "family"}
    if name in groups:
        config["validation"] = {"group_by": groups[name]}
    result = run(tmp_path, config)
    for row in result.table("r2/summary").itertuples():
        table = result.table(f"predictions/ridge/{row.trait}")
        assert row.r2 == pytest.approx(reference.r2(table.observed, table.predicted), abs=1e-7)
        assert row.r2_low < row.r2 < row.r2_high
        score = result.table(f"scores/itself/ridge/{row.trait}").score
        assert np.ptp(score - table.genetic_value) < 1e-4 * table.observed.std()


@pytest.mark.acceptance
def test_stacked_ridge_reaches_its_mean_and_one_chunk_equals_gblup(tmp_path):
    peers = pd.read_csv(cohort("wheat").parent / "peers.tsv", sep="\t").set_index("trait")
    found = [run(tmp_path / name, cohort_config(cohort(name))) for name in COHORTS]
    r2 = pd.concat(each.table("r2/summary") for each in found).set_index("trait").r2
    print(r2.round(4), r2.drop("albino").mean())
    assert len(r2) == 15
    assert r2.drop("albino").mean() >= 0.248
    whole = run(tmp_path / "whole", cohort_config(cohort("wheat"), chunks={"variants": 2000}))
    summary = whole.table("r2/summary").set_index("trait")
    print(summary[["r2", "slope"]])
    assert whole.table("r2/chunks").chunk.max() == 1
    assert (summary.r2 - peers.gblup[summary.index]).abs().max() < 0.01
