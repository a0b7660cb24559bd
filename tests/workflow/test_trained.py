"""Scoring with models that were fitted elsewhere."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from cohorts import simulate, write_fileset, write_table
from needs import cohort, formats, program
from runs import assert_refused, cohort_config, run
from sklearn.metrics import roc_auc_score
from slurm_runs import ClusterRun
from slurm_site import slurm_site

SCORES = ["ridge/size", "ridge/ill", "bayes/size", "bayes/ill"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A finished run whose genotypes, store and work are gone, and what it said of a cohort."""
    folder = tmp_path_factory.mktemp("trained")
    data = simulate(folder / "training", n_samples=402)
    names = {"fid": data.folds.FID[300:], "iid": data.folds.IID[300:]}
    write_fileset(folder / "new", data.calls[300:], 3, **names)
    write_fileset(folder / "one", data.calls[300:301], 3, fid=["f100"], iid=["s300"])
    new = {
        name: shutil.copy(data.folder / f"{name}.tsv", folder)
        for name in ("phenotypes", "covariates")
    }
    new = {name: str(path) for name, path in new.items()} | {"genotypes": folder / "new"}
    config = cohort_config(data.folder, "size", "ill", models={"ridge": {}, "bayes": {}})
    config |= {"samples": {"first": 300}, "predict": {"new": new}}
    config["covariates"] = {"file": data.folder / "covariates.tsv", "pcs": 2}
    result = run(folder / "run", config)
    for gone in (data.folder, result.results / "work", result.results / "genotypes.zarr"):
        shutil.rmtree(gone)
    return data, result, new


def external(result):
    return result.table("r2/summary").query("split == 'external'").reset_index(drop=True)


def test_saved_models_give_the_scores_and_rows_of_their_own_run(study, tmp_path):
    _, first, new = study
    trained = {name: {"path": first.results / "models" / name} for name in ("ridge", "bayes")}
    one = new | {"genotypes": new["genotypes"].with_name("one")}
    later = run(tmp_path, {"trained": trained, "predict": {"new": new, "one": one}})
    for name in SCORES:
        expected = first.table(f"scores/new/{name}")
        pd.testing.assert_frame_equal(later.table(f"scores/new/{name}"), expected, rtol=1e-9)
        assert later.table(f"scores/one/{name}").score[0] == pytest.approx(expected.score[0])
    pd.testing.assert_frame_equal(
        external(later).query("cohort == 'new'"), external(first), rtol=1e-9
    )
    assert len(external(first)) == 4
    assert "cohorts scored with 2 trained models" in (later.results / "report.html").read_text()
    assert run(tmp_path, {"trained": trained, "predict": {"new": new, "one": one}}).jobs == {}


def test_scoring_never_replaces_the_tables_of_a_training_run(study, tmp_path):
    _, first, new = study
    config = {"trained": {"old": {"path": first.results / "models/ridge"}}, "predict": {"new": new}}
    refused = run(tmp_path, config | {"output": first.results}, check=False)
    assert_refused(refused, "output", "holds a training run")
    assert_refused(
        run(tmp_path, config | {"covariates": {"pcs": 2}}, check=False), "covariates.pcs"
    )


def test_a_weights_table_and_a_model_without_its_individuals(study, tmp_path):
    data, first, new = study
    shared = shutil.copytree(first.results / "models/bayes", tmp_path / "shared")
    (shared / "individuals.npz").unlink()
    trained = {"shared": {"path": shared, "trait": "ill"}}
    trained |= {
        name: {"path": first.results / f"weights/bayes/{name}.tsv"} for name in ("size", "ill")
    }
    result = run(tmp_path, {"trained": trained, "predict": {"new": new}})
    assert 'overlap of "new" with the training samples was not checked' in result.text
    for name in ("shared/ill", "size/size", "ill/ill"):
        expected = first.table(f"scores/new/bayes/{name.split('/')[1]}")
        found = result.table(f"scores/new/{name}")
        if not name.startswith("shared"):  # a table has no intercept to predict with
            assert found.pop("predicted").isna().all()
        pd.testing.assert_frame_equal(found, expected[found.columns], atol=1e-8)
    rows, observed = external(result).set_index("model"), data.phenotypes[300:].reset_index()
    size, ill = (result.table(f"scores/new/{name}/{name}").score for name in ("size", "ill"))
    assert rows.pearson_r["size"] == pytest.approx(size.corr(observed["size"]))
    assert rows.auc["ill"] == pytest.approx(roc_auc_score(observed.ill, ill))
    saved = external(first).query("model == 'bayes' and trait == 'size'").iloc[0]
    assert rows.r2["size"] == pytest.approx(saved.r2, abs=0.1)
    assert set(result.table("scores/new/matches").model) == set(trained)


def test_a_poor_match_or_a_wrong_trait_is_refused_before_any_job(study, tmp_path):
    data, first, new = study
    write_fileset(tmp_path / "few", data.calls[:, :50], chromosome=1 + np.arange(50) // 40)
    trained = {"old": {"path": first.results / "models/ridge"}}
    config = {"trained": trained, "predict": {"few": {"genotypes": tmp_path / "few"}}}
    assert_refused(
        run(tmp_path, config, check=False), "predict.few", '50 of the 120 variants of "old"'
    )
    trained["old"]["trait"] = "mass"
    config["predict"] = {"new": new}
    assert_refused(run(tmp_path, config, check=False), "trained.old.trait", '"size", "ill"')
    assert not (tmp_path / "results").exists()


def test_a_pgs_catalog_score_equals_plink2s(tmp_path):
    folder = formats("pgsc_calc")
    prefix, file = folder / "cineca_synthetic_subset", folder / "PGS001229_22.txt"
    table = pd.read_csv(file, sep="\t", comment="#")
    bare = write_table(tmp_path / "bare.txt.gz", table[["rsID", "effect_allele", "effect_weight"]])
    trained = {"height": {"path": file}, "bare": {"path": bare}}
    result = run(tmp_path, {"trained": trained, "predict": {"c": {"genotypes": prefix}}})
    for model, trait in (("height", "PGS001229"), ("bare", "bare")):
        outcomes = result.table("scores/c/matches").query("model == @model").outcome
        matched = table[outcomes.str.match("matched|alleles swapped$").to_numpy()]
        print(model, outcomes.value_counts())
        assert len(matched) > 0.95 * len(table)
        write_table(tmp_path / "matched.tsv", matched[["rsID", "effect_allele", "effect_weight"]])
        options = ["--score", "matched.tsv", "1", "2", "3", "header", "cols=+scoresums"]
        subprocess.run([program("plink2"), "--bfile", prefix, *options], cwd=tmp_path, check=True)
        theirs = pd.read_csv(tmp_path / "plink2.sscore", sep="\t")
        ours = result.table(f"scores/c/{model}/{trait}")
        assert ours.IID.tolist() == theirs.IID.tolist()
        np.testing.assert_allclose(ours.score, theirs.SCORE1_SUM, rtol=6e-6, atol=1e-8)


@pytest.mark.acceptance
def test_mice_trained_on_slurm_are_scored_there_from_the_saved_model_alone():
    folder = cohort("mouse_hs1940")
    mice = {name: folder / f"{name}.tsv" for name in ("phenotypes", "covariates")}
    predict = {"mice": mice | {"genotypes": folder / "genotypes"}}
    config = cohort_config(folder, models={"ridge": {}, "bayes": {}}, predict=predict)
    config["covariates"] = {"file": mice["covariates"], "pcs": 3}
    with slurm_site() as first, slurm_site() as second:
        trained = ClusterRun(first, config).start("--retries", "0").wait()
        assert trained.code == 0, trained.text
        model = shutil.copytree(trained.results / "models/bayes", second.home / "model")
        scores, rows = trained.table("scores/mice/bayes/CD8"), external(trained)
        shutil.rmtree(trained.folder)
        scoring = ClusterRun(second, {"trained": {"bayes": {"path": model}}, "predict": predict})
        result = scoring.start("--retries", "0").wait()
        assert result.code == 0, result.text
        assert len(scoring.requests("score_cohort")) == 1
        pd.testing.assert_frame_equal(result.table("scores/mice/bayes/CD8"), scores, rtol=1e-9)
        expected = rows.query("model == 'bayes'").reset_index(drop=True)
        pd.testing.assert_frame_equal(external(result), expected, rtol=1e-9)
