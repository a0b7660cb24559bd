"""Whole runs with summary statistics, and with models that build on scores."""

import shutil

import numpy as np
import pandas as pd
import pytest
from cohorts import write_fileset, write_table
from exports import plink2
from needs import formats
from runs import assert_refused, run
from summary_statistics import N_VARIANTS, gwas_table, linked_calls, sparse_effects, trait_of

EFFECTS = sparse_effects(0, n_causal=100, size=0.12)
N_LOCAL = 240


def write_cohort(prefix, calls, first=0):
    names = [f"s{first + row}" for row in range(len(calls))]
    write_fileset(prefix, calls, 1, fid=names, iid=names, allele_2=["G"] * calls.shape[1])
    return names


def write_inputs(folder):
    """A local cohort, new samples, a GWAS of others, and a useless published score."""
    local, tested = linked_calls(N_LOCAL, seed=1), linked_calls(4000)
    names = write_cohort(folder / "local", local)
    write_cohort(folder / "new", np.vstack([local[:10], linked_calls(90, seed=2)]), first=1000)
    values = trait_of(local, EFFECTS, seed=3)
    write_table(
        folder / "y.tsv", pd.DataFrame({"IID": names, "y": values, "ill": 1 * (values > 0)})
    )
    table = gwas_table(tested, trait_of(tested, EFFECTS, seed=4))
    write_table(folder / "gwas.tsv", table[5:])
    useless = table[["rsid", "effect_allele", "other_allele"]]
    write_table(folder / "pgs.tsv", useless.assign(effect_weight=sparse_effects(9)))
    return {
        "genotypes": folder / "local",
        "phenotypes": {"file": folder / "y.tsv", "traits": ["y"]},
        "validation": {"folds": 3},
        "trained": {"gwas": {"path": folder / "gwas.tsv"}, "pgs": {"path": folder / "pgs.tsv"}},
        "models": {"both": {"estimator": "gblup", "scores": ["gwas", "pgs"]}},
    }


def plink2_scores(genotypes, weights):
    out = weights.with_name("plink2")
    plink2("--bfile", genotypes, "--score", weights, "header", "cols=+scoresums", "--out", out)
    return pd.read_csv(f"{out}.sscore", sep="\t").SCORE1_SUM


def test_a_model_builds_on_a_gwas_and_plink2_gives_its_values_from_its_weights(tmp_path):
    result = run(tmp_path, write_inputs(tmp_path))
    assert result.table("weights/gwas/gwas").id.tolist() == [f"v{j}" for j in range(5, N_VARIANTS)]
    outcomes = result.table("selection/gwas/gwas").outcome.value_counts().to_dict()
    assert outcomes == {"used": 195, "not in the GWAS": 5}
    by_plink2 = plink2_scores(tmp_path / "local", result.results / "weights/both/y.tsv")
    values = result.table("predictions/both/y").genetic_value
    np.testing.assert_allclose(by_plink2 - by_plink2.mean(), values, atol=1e-4)
    assert np.corrcoef(values, linked_calls(N_LOCAL, seed=1) @ EFFECTS)[0, 1] > 0.93
    assert "only 240 samples" in result.text
    assert '"pgs" does not say which samples' in result.text
    assert "It built on “gwas” and “pgs”" in (result.results / "report.html").read_text()


@pytest.mark.acceptance
def test_scored_cohorts_saved_models_repeats_and_reruns_agree_with_training(tmp_path):
    config = write_inputs(tmp_path)
    config["phenotypes"]["traits"] = ["y", "ill"]
    config["trained"]["gwas"]["trait"] = "y"
    config["models"]["both"]["estimator"] = "blend"
    config |= {
        "validation": {"folds": 3, "repeats": 2},
        "predict": {"new": {"genotypes": tmp_path / "new"}},
    }
    result = run(tmp_path, config)
    assert set(result.table("r2/summary").model) == {"both", "gwas"}
    for trait in ("y", "ill"):
        columns = ["genetic_value", "reliability", "breeding_value"]
        scored = result.table(f"scores/new/both/{trait}")[columns][:10]
        trained = result.table(f"predictions/both/{trait}")[columns][:10]
        np.testing.assert_allclose(scored, trained, atol=1e-3)
    for model in ("both", "gwas"):
        by_plink2 = plink2_scores(tmp_path / "new", result.results / f"weights/{model}/y.tsv")
        np.testing.assert_allclose(
            by_plink2, result.table(f"scores/new/{model}/y").score, atol=1e-4
        )

    assert run(tmp_path, config, "-n").jobs == {}
    with (tmp_path / "pgs.tsv").open("a") as file:
        file.write("v999\tA\tG\t1\n")
    rerun = run(tmp_path, config, "-n").jobs
    assert "sum_scores_both" in rerun
    assert "fit_gwas" not in rerun
    with (tmp_path / "gwas.tsv").open("a") as file:
        file.write("\n")
    assert "fit_gwas" in run(tmp_path, config, "-n").jobs

    shutil.copytree(result.results / "models/both", tmp_path / "saved")
    config["trained"]["pgs"] = {"path": tmp_path / "saved"}
    assert 'have the IID of one that trained "pgs"' in run(tmp_path, config, "-n").text


@pytest.mark.acceptance
def test_a_panel_without_phenotypes_takes_a_published_gwas_to_percentiles(tmp_path):
    folder = formats("gwas")
    panel = folder / "ref.chr22.pgen"
    people = pd.read_csv(folder / "ref.chr22.psam", sep="\t").rename(columns={"#IID": "IID"})
    is_european = people.SuperPop == "EUR"
    groups = people[["IID"]].assign(ancestry=people.SuperPop)
    config = {
        "genotypes": panel,
        "samples": {"keep": write_table(tmp_path / "keep.tsv", people[is_european][["IID"]])},
        "trained": {
            "gwas": {"path": folder / "yengo_2022_height_eur.txt.gz", "trait": "height"},
            "pgs": {"path": folder / "PGS002804.txt.gz", "trait": "height"},
        },
        "predict": {"all": {"genotypes": panel}},
        "ancestry": {"reference": panel, "groups": write_table(tmp_path / "groups.tsv", groups)},
    }
    result = run(tmp_path, config)
    ours, published = (result.table(f"scores/all/{name}/height") for name in ("gwas", "pgs"))
    # The authors fitted PGS002804 to the same statistics, by SBayesC.
    assert ours.score[is_european].corr(published.score[is_european]) > 0.8
    assert ours.score.std() == pytest.approx(published.score.std(), rel=0.3)
    assert ours.z[is_european].mean() == pytest.approx(0, abs=0.2)


@pytest.mark.acceptance
def test_an_entry_that_cannot_be_used_is_refused_before_any_job(tmp_path):
    config = write_inputs(tmp_path)
    only_scores = {
        "trained": config["trained"],
        "predict": {"new": {"genotypes": tmp_path / "new"}},
    }
    assert_refused(run(tmp_path, only_scores, check=False), "genotypes", "linkage")
    unused = config | {"models": {"gblup": {}}}
    assert_refused(run(tmp_path, unused, check=False), "trained.pgs", "no cohort to score")
