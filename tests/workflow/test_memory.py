"""The memory rule, and the resource model against measured peaks."""

import numpy as np
import pandas as pd
import pytest
from cohorts import random_calls, write_fileset, write_table
from exports import plink2
from harness import job_records, planned_mb, run_workflow
from simulate import ridge_config, simulate

from genofit.cluster.resources import SNAKEMAKE_MB

pytestmark = pytest.mark.acceptance


def peaks_within_plan(place, config):
    """Runs the workflow, checks each job against the plan, and gives each step's peak."""
    usage, found = run_workflow(place, config), {}
    for record in job_records(place):
        step, peak = record["step"], record["peak_mb"]
        planned = planned_mb(place, step)
        print(f"{step}: {peak:.0f} of {planned} MB")
        assert peak < planned, step
        # On a cluster, the request gains room for Snakemake, whose processes take 160 MB each.
        assert planned + SNAKEMAKE_MB <= 2 * (peak + 160) + 300, step
        found[step] = max(peak, found.get(step, 0))
    assert usage.peak_mb < 1000
    return found


@pytest.fixture(scope="module")
def peaks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")

    def measure(n_samples, n_variants, traits=1, model="ridge", chunk=1000):
        cohort, place = simulate(folder, n_samples, n_variants), tmp_path_factory.mktemp("run")
        config = ridge_config(cohort, traits, models={model: {}}, chunks={"variants": chunk})
        print(f"{model}, {n_samples} x {n_variants}")
        return peaks_within_plan(place, config)

    measure(500, 3000)  # compiles the kernels
    return measure


@pytest.mark.parametrize(
    ("model", "n_samples", "fewer"), [("ridge", 20_000, 10_000), ("linear", 5000, 2000)]
)
def test_ten_times_the_variants_raises_no_peak_by_a_fifth(peaks, model, n_samples, fewer):
    chunk = fewer // 10
    small, large = (peaks(n_samples, m, model=model, chunk=chunk) for m in (fewer, 10 * fewer))
    growth = {step: round(large[step] / small[step], 2) for step in small}
    print(growth)
    assert max(growth.values()) <= 1.2, growth


def test_many_samples_stay_under_a_gigabyte(peaks):
    assert max(peaks(200_000, 5000).values()) < 1000


def test_many_chunks_and_traits_stay_under_a_gigabyte(peaks):
    assert max(peaks(50_000, 10_000, traits=5, chunk=10).values()) < 1000


def test_a_kernel_method_keeps_to_its_plan(tmp_path):
    model = {"estimator": "sklearn.kernel_ridge.KernelRidge", "stack": False}
    more = {
        "models": {"kernel": model},
        "validation": {"folds": 5},
        "variants": {"chromosomes": [1]},
    }
    config = ridge_config(simulate(tmp_path, 5000, 500), **more)
    assert peaks_within_plan(tmp_path / "run", config)["fit_chunks"] > 450


def test_scoring_with_many_covariates_keeps_to_its_plan(tmp_path):
    cohort, table = simulate(tmp_path, 100_000, 250), tmp_path / "covariates.tsv"
    samples = pd.read_csv(cohort / "complete.tsv", sep="\t", index_col=[0, 1]).index
    values = np.random.default_rng(1).standard_normal((len(samples), 47))
    pd.DataFrame(values, samples).add_prefix("c").to_csv(table, sep="\t", float_format="%.4f")
    config = ridge_config(cohort, covariates={"file": table})
    files = {"phenotypes": cohort / "complete.tsv", "covariates": table}
    config["predict"] = {"new": {"genotypes": config["genotypes"]} | files}
    assert "write_scores" in peaks_within_plan(tmp_path / "run", config)


@pytest.mark.parametrize("export", [["bgen-1.2", "bits=8"], ["vcf", "bgz"]])
def test_ten_times_the_variants_of_another_format_raises_no_peak_by_a_quarter(tmp_path, export):
    found = []
    for n_variants in (2000, 20_000):
        cohort, suffix = (
            simulate(tmp_path, 5000, n_variants),
            {"vcf": "vcf.gz"}.get(export[0], "bgen"),
        )
        plink2("--bfile", cohort / "genotypes", "--export", *export, "--out", cohort / "x")
        config = ridge_config(cohort, genotypes=cohort / f"x.{suffix}", chunks={"variants": 200})
        found.append(peaks_within_plan(tmp_path / f"run{n_variants}", config))
    print(growth := {step: round(found[1][step] / found[0][step], 2) for step in found[0]})
    assert max(growth.values()) <= 1.25, growth


@pytest.mark.parametrize(
    ("params", "n_samples"), [({}, 6000), ({"kernel": "gaussian"}, 3000), ({"joint": True}, 2000)]
)
def test_a_mixed_model_keeps_to_its_plan(tmp_path, params, n_samples):
    cohort, models = (
        simulate(tmp_path, n_samples, 3000),
        {"m": {"estimator": "gblup", "params": params}},
    )
    config = ridge_config(cohort, 1 + ("joint" in params), models=models, validation={"folds": 0})
    config["predict"] = {"new": {"genotypes": config["genotypes"]}}
    assert "relate_samples" in peaks_within_plan(tmp_path / "run", config)


def test_a_pedigree_of_a_million_needs_no_dense_matrix(tmp_path):
    """Ten generations of 100,000 have 500 sires each. Of the last, 200 are genotyped."""
    rng = np.random.default_rng(0)
    animal = np.arange(1, 1_000_001)
    previous_generation = ((animal - 1) // 100_000 - 1) * 100_000
    pedigree = pd.DataFrame({"animal": animal})
    for parent, (first, last) in {"sire": (1, 500), "dam": (501, 100_000)}.items():
        chosen = previous_generation + rng.integers(first, last + 1, len(animal))
        pedigree[parent] = np.where(previous_generation < 0, 0, chosen)
    calls = random_calls(rng, 200, 300)
    write_fileset(tmp_path / "genotypes", calls, iid=list(map(str, animal[-200:])))
    records = pd.DataFrame({"IID": animal[-400:], "y": rng.normal(size=400)})
    records.loc[200:, "y"] += np.nan_to_num(calls) @ rng.normal(0, 0.1, 300)
    config = {
        "genotypes": str(tmp_path / "genotypes"),
        "pedigree": str(
            write_table(tmp_path / "pedigree.tsv", pedigree.sample(frac=1, random_state=0))
        ),
        "phenotypes": {"file": str(write_table(tmp_path / "records.tsv", records))},
        "models": {"gblup": {}},
        "predict": {"again": {"genotypes": str(tmp_path / "genotypes")}},
    }
    assert max(peaks_within_plan(tmp_path / "run", config).values()) < 1000
    table = pd.read_csv(tmp_path / "run/results/predictions/gblup/y.tsv", sep="\t", index_col="IID")
    assert len(table) == len(animal)
    assert table.reliability.between(0, 1).all()
    # Without records, genotypes or offspring, an animal has the mean of its parents' values.
    young = pedigree[900_000:-400]
    value = table.breeding_value
    parents_mean = (value[young.sire].to_numpy() + value[young.dam].to_numpy()) / 2
    np.testing.assert_allclose(value[young.animal], parents_mean, atol=1e-8)
    assert parents_mean.std() > 0.01
