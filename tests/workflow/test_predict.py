import subprocess

import numpy as np
import pandas as pd
import pytest
import reference
from cohorts import simulate, write_fileset, write_table
from needs import program
from runs import assert_refused, cohort_config, run

TRAINING = 300


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """Trained on the first samples, with the others as a test set and as other cohorts."""
    data = simulate(tmp_path_factory.mktemp("predict"), n_samples=402)
    folder, rng = data.folder, np.random.default_rng(1)
    calls, ids = data.calls[TRAINING:], data.folds.iloc[TRAINING:, :2]
    names = {"fid": ids.FID, "iid": ids.IID}
    write_fileset(folder / "plain", calls, 3, **names)
    write_fileset(folder / "complete", np.nan_to_num(calls, nan=1), 3, **names)
    write_fileset(folder / "partial", calls[:, :108], chromosome=1 + np.arange(108) // 40, **names)

    bim = pd.read_csv(folder / "plain.bim", sep="\t", names=["chrom", "id", "cm", "pos", "a", "b"])
    swap, flip, order = rng.random(120) < 0.5, rng.random(120) < 0.5, rng.permutation(120)
    bim.loc[swap, ["a", "b"]] = bim.loc[swap, ["b", "a"]].values
    bim.loc[flip, ["a", "b"]] = bim.loc[flip, ["a", "b"]].map(
        dict(zip("ACGT", "TGCA", strict=True)).get
    )
    bim = bim.iloc[order]
    write_fileset(
        folder / "scrambled",
        np.where(swap, 2 - calls, calls)[:, order],
        chromosome="chr" + bim.chrom.astype(str),
        bp_position=bim.pos,
        allele_1=bim.a,
        allele_2=bim.b,
        **names,
    )
    predict = {n: {"genotypes": folder / n} for n in ("plain", "complete", "partial", "scrambled")}
    predict["plain"] |= {name: folder / f"{name}.tsv" for name in ("phenotypes", "covariates")}
    config = cohort_config(
        folder, "size", "ill", predict=predict, models={"ridge": {}, "bayes": {}}
    )
    config["covariates"] = {"file": folder / "covariates.tsv", "pcs": 2}
    config["validation"]["test"] = write_table(folder / "test.tsv", ids)
    return data, run(folder / "run", config)


@pytest.mark.parametrize("name", ["ridge/size", "ridge/ill", "bayes/size", "bayes/ill"])
def test_scores_equal_plink2s_however_the_cohort_is_coded(scored, name):
    data, result = scored
    weights = result.results / f"weights/{name}.tsv"
    options = ["--score", weights, "1", "2", "3", "header-read", "cols=+scoresums"]
    subprocess.run(
        [program("plink2"), "--bfile", "complete", *options], cwd=data.folder, check=True
    )
    theirs = pd.read_csv(data.folder / "plink2.sscore", sep="\t")
    ours = result.table(f"scores/complete/{name}")
    assert ours.IID.tolist() == theirs.IID.tolist()
    np.testing.assert_allclose(ours.score, theirs.weight_SUM, rtol=6e-6)
    plain, scrambled = (result.table(f"scores/{each}/{name}") for each in ("plain", "scrambled"))
    genetic = plain.columns.drop("predicted")  # only one of the two has covariates
    pd.testing.assert_frame_equal(plain[genetic], scrambled[genetic], atol=1e-8)


def test_absent_variants_and_missing_calls_count_as_the_training_mean(scored):
    data, result = scored
    weights, calls = result.table("weights/bayes/size"), data.calls[TRAINING:].copy()
    calls[:, 108:] = np.nan
    expected = np.where(np.isnan(calls), 2 * weights.frequency, calls) @ weights.weight
    np.testing.assert_allclose(result.table("scores/partial/bayes/size").score, expected, atol=1e-7)
    outcomes = result.table("scores/partial/matches").outcome.value_counts().to_dict()
    assert outcomes == {"matched": 108, "not in the cohort": 12}
    assert 'Only 90.0% of the trained variants match in "partial"' in result.text


def test_an_external_cohort_is_judged_as_the_same_samples_are_in_a_test_set(scored):
    data, result = scored
    summary = result.table("r2/summary")
    test, external = (summary[summary.split == split] for split in ("test", "external"))
    columns = ["n_samples", "r2", "r2_low", "slope", "r2_covariates", "gain_high", "auc", "brier"]
    np.testing.assert_allclose(external[columns], test[columns], atol=1e-5)
    assert external.cohort.tolist() == ["plain"] * 4
    predicted = result.table("predictions/ridge/size").predicted[TRAINING:]
    assert test.r2.iloc[0] == pytest.approx(
        reference.r2(data.phenotypes["size"][TRAINING:], predicted)
    )


def test_another_genome_build_is_refused_before_any_job(small, tmp_path):
    write_fileset(tmp_path / "lifted", small.calls, 3, bp_position=7 + 1000 * np.arange(1, 121))
    config = cohort_config(small.folder, predict={"new": {"genotypes": tmp_path / "lifted"}})
    result = run(tmp_path, config, check=False)
    assert_refused(result, "predict.new", "build")
    assert not result.results.exists()


def test_another_coding_a_trait_without_cases_and_known_ids_are_all_handled(small, tmp_path):
    training = small.phenotypes.assign(rare=(np.arange(300) % 7 == 0).astype(int))
    write_table(small.folder / "phenotypes.tsv", training)
    theirs = write_table(tmp_path / "theirs.tsv", training.assign(ill=training.ill + 1, rare=0))
    predict = {"same": {"genotypes": small.folder / "genotypes", "phenotypes": theirs}}
    config = cohort_config(small.folder, "ill", "rare", predict=predict)
    config["phenotypes"]["cases"] = {"ill": 1}
    result = run(tmp_path, config)
    [row] = result.table("r2/summary").query("split == 'external'").itertuples()
    assert (row.trait, row.auc > 0.7) == ("ill", True)
    assert "lacks rare" in result.text
    assert '300 phenotyped samples of "same" have the IID of a training sample' in result.text


def test_poor_cohorts_are_each_warned_of_with_their_cause(small, tmp_path):
    y = np.nan_to_num(small.calls[:, 119], nan=1) + np.random.default_rng(0).normal(0, 0.3, 300)
    write_table(small.folder / "phenotypes.tsv", small.phenotypes.assign(mass=y))
    sparse = small.calls.copy()
    sparse[:, :70], sparse[7, 70:] = np.nan, np.nan
    write_fileset(tmp_path / "sparse", sparse, 3)
    write_fileset(tmp_path / "top", small.calls[:, :116], chromosome=1 + np.arange(116) // 40)
    predict = {name: {"genotypes": tmp_path / name} for name in ("sparse", "top")}
    predict["same"] = {"genotypes": small.folder / "genotypes"}
    text = run(tmp_path, cohort_config(small.folder, "mass", predict=predict)).text
    warnings = "\n".join(line for line in text.splitlines() if line.startswith("Warning"))
    assert '"sparse" has calls for under 50% of its samples at 70 of the 120' in warnings
    assert '1 sample had calls at under 80% of the scored variants ("s7")' in warnings
    assert 'in "top" carry only part of a score\'s variance (ridge, mass' in warnings
    assert '"same"' not in warnings


def test_a_match_below_min_match_is_refused_before_fitting_unless_filters_mend_it(small, tmp_path):
    write_fileset(tmp_path / "part", small.calls[:, :85], chromosome=1 + np.arange(85) // 40)
    config = cohort_config(small.folder, "mass", predict={"new": {"genotypes": tmp_path / "part"}})
    assert_refused(run(tmp_path, config, "--dry-run", check=False), "predict.new", "only 85 of")
    small.calls[:, 100:] = 0
    write_fileset(small.folder / "genotypes", small.calls, 3)
    assert run(tmp_path, config, "--dry-run").jobs["score_cohort"] == 1
