"""Each fault gets one message, with its place and its fix."""

import pytest
from cohorts import write_fileset, write_table
from runs import assert_refused, cohort_config, run

LOGISTIC = "sklearn.linear_model.LogisticRegression"
FAULTS = {
    "mistyped key": ({"variants": {"min_mfa": 0.1}}, ["config.yaml, line", "min_mfa", "min_maf"]),
    "missing fileset": ({"genotypes": "nowhere"}, ["genotypes", "nowhere"]),
    "missing table": ({"covariates": {"file": "absent.tsv"}}, ["covariates.file", "absent.tsv"]),
    "absent trait": ({"models": {"ridge": {"traits": ["sise"]}}}, ["ridge.traits", '"size"']),
    "empty region": ({"variants": {"regions": ["1:1-2"]}}, ["variants.regions", "none of the 120"]),
    "empty by frequency": ({"variants": {"min_maf": 0.5, "first": 2}}, ["variants.min_maf"]),
    "too few folds": ({"validation": {"folds": 2}}, ["validation.folds", "stack: false"]),
    "classifier": ({"models": {"m": {"estimator": LOGISTIC}}}, ["models.m.traits", "quantitative"]),
    "foreign store": ({"store": "data"}, ["store", "holds other files"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_config_is_refused(small, tmp_path, fault):
    change, words = FAULTS[fault]
    result = run(tmp_path, cohort_config(small.folder) | change, check=False)
    assert_refused(result, *words)
    assert not (result.results / "r2").exists()


def test_a_cut_bed_is_refused_before_any_job(small, tmp_path):
    bed = small.folder / "genotypes.bed"
    bed.write_bytes(bed.read_bytes()[:-1])
    result = run(tmp_path, cohort_config(small.folder), check=False)
    assert_refused(result, bed)
    assert not result.results.exists()


def test_odd_paths_ids_and_names_stay_text(small, tmp_path):
    odd, names = "a b'c\"{d}$(touch x)é", ["a/b $(touch x)", '{größe}\'s "<b>"', "A/B"]
    ids = [f"{{{i}}}'é/$(x)" for i in range(300)]
    write_fileset(tmp_path / odd / "g", small.calls, 3, iid=ids)
    table = small.phenotypes.assign(IID=ids).set_axis(["FID", "IID", *names], axis=1)
    config = {
        "genotypes": tmp_path / odd / "g",
        "output": f"{odd}/out",
        "phenotypes": {"file": write_table(tmp_path / odd / "p.tsv", table)},
        "models": {"../m {1}": {"estimator": "ridge"}},
        "predict": {"$(touch x)": {"genotypes": tmp_path / odd / "g"}},
    }
    result = run(tmp_path / "work dir", config)
    summary = result.table("r2/summary")
    assert (summary.trait.tolist(), set(summary.model)) == (names, {"../m {1}"})
    tables = [name for name in result.table_names() if name.startswith("predictions/")]
    assert len(tables) == 3
    assert result.table(tables[0]).IID.tolist() == ids
    assert not list(tmp_path.rglob("x"))
    assert run(tmp_path / "work dir", config).jobs == {}


def test_a_trait_in_only_two_folds_is_refused_before_stacking(small, tmp_path):
    table = small.phenotypes.assign(mass=small.phenotypes.mass.where(small.folds.fold <= 2))
    write_table(small.folder / "phenotypes.tsv", table)
    result = run(tmp_path, cohort_config(small.folder), check=False)
    assert_refused(result, '"mass" without folds 1 and 2')
