"""Training and scoring from every format."""

import numpy as np
import pandas as pd
import pytest
from cohorts import simulate, write_table
from exports import export_all, tool, write_dosage_vcf
from needs import cohort, formats
from reference import r2, standardise
from runs import assert_refused, cohort_config, run
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

TABLES = [
    "r2/summary",
    "r2/chunks",
    "weights/ridge/mass",
    "weights/bayes/mass",
    "selection/variants",
]
# A job then reads the labels, as it does those of a large file.
ALL_ARE_LARGE = "import genofit.genotypes.streamed as s; s.LOGIN_SECONDS = 0"


@pytest.fixture(scope="module")
def from_bed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    data = simulate(folder / "data")
    paths = export_all(data.folder / "genotypes")
    config = cohort_config(data.folder, "mass", models={"ridge": {}, "bayes": {}})
    config |= {"covariates": {"pcs": 1}, "samples": {"first": 290}}
    predict = {kind.replace(".", ""): {"genotypes": path} for kind, path in paths.items()}
    predict["bed"] = {"genotypes": config["genotypes"]}
    return paths, config, run(folder / "run", config | {"predict": predict})


@pytest.mark.acceptance
def test_every_format_is_scored_as_the_bed_is(from_bed):
    paths, _, result = from_bed
    expected = result.table("scores/bed/bayes/mass").score
    for kind in paths:
        found = result.table(f"scores/{kind.replace('.', '')}/bayes/mass").score
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.acceptance
@pytest.mark.parametrize("kind", ["bgen", "bcf", "pgen", "vcf", "vcf.gz"])
def test_every_format_gives_the_beds_tables(from_bed, tmp_path, kind):
    paths, config, expected = from_bed
    (tmp_path / "sitecustomize.py").write_text(ALL_ARE_LARGE * (kind == "bcf"))
    config = config | {"genotypes": paths[kind], "predict": {"own": {"genotypes": paths[kind]}}}
    found = run(tmp_path, config, env={"PYTHONPATH": str(tmp_path)})
    assert ("about 120 variants" in found.text) == (kind == "bcf")
    for name in TABLES:
        pd.testing.assert_frame_equal(found.table(name), expected.table(name), check_exact=True)
    scores = found.table("scores/own/bayes/mass").score
    np.testing.assert_allclose(scores, expected.table("scores/bed/bayes/mass").score, atol=1e-5)
    assert run(tmp_path, config, env={"PYTHONPATH": str(tmp_path)}).jobs == {}


@pytest.mark.acceptance
def test_sites_that_a_vcf_leaves_out_may_count_as_reference(from_bed, tmp_path):
    paths, _, first = from_bed
    tool("bcftools", "view", "-s", "s5", "-o", whole := tmp_path / "whole.vcf", paths["vcf"])
    tool("bcftools", "view", "-e", 'GT="RR"', "-o", part := tmp_path / "part.vcf", whole)
    config = {"trained": {"m": {"path": first.results / "models/bayes"}}}
    refused = run(tmp_path, config | {"predict": {"one": {"genotypes": part}}}, check=False)
    assert_refused(refused, "absent: reference")
    config["predict"] = {"one": {"genotypes": part, "absent": "reference"}}
    [found] = run(tmp_path, config).table("scores/one/m/mass").score
    assert found == pytest.approx(first.table("scores/bed/bayes/mass").score[5])


@pytest.mark.acceptance
def test_dosages_equal_scikit_learn_and_beat_their_hard_calls(tmp_path):
    rng, n, m = np.random.default_rng(3), 600, 75
    truth = rng.binomial(2, 0.3, (n, m))
    seen = truth + rng.normal(0, 0.5, (n, m))
    chances = np.exp(-2 * (seen[..., None] - np.arange(3)) ** 2) * [0.49, 0.42, 0.09]
    dosages = np.where(rng.random((n, m)) < 0.01, np.nan, chances @ np.arange(3) / chances.sum(2))
    y = truth @ rng.normal(size=m) + rng.normal(0, 2, n)
    table = pd.DataFrame({"Plant": [f"s{i}" for i in range(n)], "y": y, "fold": np.arange(n) % 5})
    write_table(tmp_path / "folds.tsv", table.drop(columns="y").rename(columns={"Plant": "IID"}))
    write_table(tmp_path / "phenotypes.tsv", table[["y", "fold", "Plant"]])
    config = cohort_config(tmp_path, "y", chunks={"variants": 25})
    config["phenotypes"]["id"] = "Plant"
    config["genotypes"] = write_dosage_vcf(tmp_path / "x.vcf", table.Plant, dosages)
    fixed = {"params": {"alpha": 50}}
    models = {"bayes": {}, "ridge": fixed, "linear": fixed}
    models["other"] = {"estimator": "sklearn.linear_model.Ridge"} | fixed
    predict = {"own": {"genotypes": config["genotypes"]}}
    result = run(tmp_path / "dosages", config | {"models": models, "predict": predict})
    z, folds = standardise(dosages), PredefinedSplit(table.fold)
    expected = [
        r2(y, cross_val_predict(Ridge(50), part, y, cv=folds)) for part in np.split(z, 3, 1)
    ]
    for model, rows in result.table("r2/chunks").groupby("model"):
        np.testing.assert_allclose(rows.r2, expected, atol=1e-3, err_msg=model)
    score, fitted = result.table("scores/own/bayes/y").score, result.table("predictions/bayes/y")
    assert np.corrcoef(score, fitted.genetic_value)[0, 1] > 0.9999
    hard = {"models": {"bayes": {}}, "genotype_options": {"values": "calls"}}
    [on_calls] = run(tmp_path / "calls", config | hard).table("r2/summary").r2
    on_dosages = result.table("r2/summary").set_index("model").r2["bayes"]
    best = r2(y, cross_val_predict(Ridge(50), z, y, cv=folds))
    print(f"bayes: {on_dosages:.3f} on dosages, {on_calls:.3f} on calls; ridge on all: {best:.3f}")
    assert on_dosages > max(on_calls + 0.05, best - 0.01)


@pytest.mark.acceptance
def test_tetraploid_potato_trains_and_scores(tmp_path):
    folder = cohort("potato")
    means = pd.read_csv(folder / "records.csv").groupby("id")["Yield.Mg.ha"].mean().reset_index()
    own = {"genotypes": folder / "markers.csv", "genotype_options": {"ploidy": 4}}
    config = own | {"phenotypes": {"file": write_table(tmp_path / "means.tsv", means)}}
    config |= {"validation": {"file": folder / "folds.tsv"}, "models": {"ridge": {}, "bayes": {}}}
    result = run(tmp_path, config | {"predict": {"own": own}})
    print(summary := result.table("r2/summary")[["model", "r2", "pearson_r"]])
    assert summary.r2.min() > 0.1
    markers = pd.read_csv(folder / "markers.csv", index_col=0)
    np.testing.assert_allclose(
        result.table("selection/variants").frequency, markers.mean(axis=1) / 4
    )
    weights = result.table("weights/bayes/Yield.Mg.ha").set_index("id").weight
    scores = result.table("scores/own/bayes/Yield.Mg.ha").score
    np.testing.assert_allclose(scores, weights @ markers.loc[weights.index], atol=1e-6)


@pytest.mark.acceptance
@pytest.mark.parametrize(("only_alike", "tolerance"), [(True, 1e-6), (False, 0.02)])
def test_gapits_two_files_give_one_r2(tmp_path, only_alike, tolerance):
    folder, found = formats("gapit"), []
    numbers = pd.read_csv(folder / "mdp_numeric.txt", sep="\t", dtype={"taxa": str})
    letters = pd.read_csv(folder / "mdp_genotype_test.hmp.txt", sep="\t", index_col=0).iloc[:, 10:]
    shared = pd.DataFrame({"IID": [name for name in numbers.taxa if name in letters]})
    write_table(folds := tmp_path / "folds.tsv", shared.assign(fold=shared.index % 5))
    write_table(keep := tmp_path / "keep.tsv", shared)
    config = {"phenotypes": {"file": folder / "mdp_traits.txt"}, "samples": {"keep": keep}}
    config |= {"validation": {"file": folds}, "models": {"ridge": {}}}
    # The matrix has 1 for NN, and miscodes markers with two genotypes.
    filled = letters.replace("NN", np.nan)
    same = filled.index[(filled.nunique(axis=1) == 3) & (filled.isna().sum(axis=1) == 0)]
    (extract := tmp_path / "extract.txt").write_text("\n".join(same))
    config["variants"] = {"extract": extract} if only_alike else {}
    matrix = {"genotype_options": {"map": folder / "mdp_SNP_information.txt"}}
    for name, more in (("mdp_genotype_test.hmp.txt", {}), ("mdp_numeric.txt", matrix)):
        result = run(tmp_path / name, config | more | {"genotypes": folder / name})
        found.append(result.table("r2/summary").r2.to_numpy())
    print(found)
    np.testing.assert_allclose(*found, atol=tolerance)
