"""Imputed variants that barely vary in training must not get large weights per allele."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from runs import run

from genofit.genotypes.counts import VariantStatistics, count_calls
from genofit.in_process import Columns, run_study
from genofit.regressor import GenomicRegressor

N_SAMPLES = 120
N_COMMON = 60
N_FLAT = 30


@pytest.fixture(scope="module")
def dosages():
    """Common variants, then some that stay near 0, near 2, or near their imputed mean of 0.6."""
    rng = np.random.default_rng(0)
    common = rng.binomial(2, 0.3, (N_SAMPLES, N_COMMON)) * 0.97 + 0.02
    noise = rng.exponential(0.002, (N_SAMPLES, N_FLAT))
    flat = np.abs(np.repeat([0, 2, 0.6], N_FLAT // 3) - noise)
    return np.hstack([common, flat]).round(3)


@pytest.fixture(scope="module")
def y(dosages):
    rng = np.random.default_rng(1)
    return dosages[:, :N_COMMON] @ rng.normal(0, 0.2, N_COMMON) + rng.normal(size=N_SAMPLES)


def assert_flat_variants_weigh_less(weights_per_allele):
    sizes = np.abs(weights_per_allele)
    assert sizes[N_COMMON:].max() < sizes[:N_COMMON].max()


@pytest.mark.parametrize("model", ["ridge", "linear", "bayes", "gblup", "blend"])
@pytest.mark.slow
def test_no_model_gives_them_more_weight_than_common_variants(dosages, y, model):
    settings = {
        "phenotypes": {"file": Columns.of_samples(range(N_SAMPLES), y=y)},
        "validation": {"folds": 3},
        "models": {model: {}},
    }
    study = run_study(dosages, settings)
    assert study.genotypes.n_variants == N_COMMON + N_FLAT
    weights = study.result(model, "y").final_fit.weights
    assert_flat_variants_weigh_less(weights / study.genotypes.scale)


def test_nor_does_the_regressor(dosages, y):
    assert_flat_variants_weigh_less(GenomicRegressor("gblup").fit(dosages, y).coef_)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_calls_keep_their_scale_even_with_one_carrier_or_one_homozygote(dtype):
    calls = np.array([[1] + [0] * 49, [1, 0] + [-1] * 48, [2] + [1] * 49], dtype)
    statistics = VariantStatistics.from_counts(count_calls(calls), 50)
    assert_array_equal(statistics.floored(statistics.scale, ploidy=2), statistics.scale)


def write_vcf(path, dosages):
    samples = "\t".join(f"s{row}" for row in range(len(dosages)))
    lines = [
        "##fileformat=VCFv4.2",
        "##contig=<ID=1>",
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">',
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}",
    ]
    for number, variant in enumerate(dosages.T, 1):
        fields = ["1", number, f"v{number}", "A", "G", ".", ".", ".", "DS", *variant]
        lines.append("\t".join(map(str, fields)))
    path.write_text("\n".join(lines) + "\n")


@pytest.mark.acceptance
def test_a_cohort_scores_as_in_training_and_a_new_carrier_stays_in_range(tmp_path, dosages, y):
    carriers = dosages.copy()
    carriers[np.arange(N_FLAT), N_COMMON + np.arange(N_FLAT)] = 1
    write_vcf(tmp_path / "train.vcf", dosages)
    write_vcf(tmp_path / "carriers.vcf", carriers)
    iids = [f"s{row}" for row in range(N_SAMPLES)]
    pd.DataFrame({"IID": iids, "y": y}).to_csv(tmp_path / "p.csv", index=False)
    config = {
        "genotypes": "train.vcf",
        "phenotypes": {"file": "p.csv"},
        "covariates": {"pcs": 2},
        "models": {
            "blend": {},
            "gblup": {"params": {"kernel": "gaussian"}},
            "learner": {"estimator": "sklearn.linear_model.BayesianRidge"},
        },
        "predict": {"self": {"genotypes": "train.vcf"}, "new": {"genotypes": "carriers.vcf"}},
    }

    results = run(tmp_path, config)

    for model in config["models"]:
        trained = results.table(f"predictions/{model}/y")
        scored = results.table(f"scores/self/{model}/y")
        new = results.table(f"scores/new/{model}/y")
        assert_allclose(scored.genetic_value, trained.genetic_value, atol=2e-5)
        assert_allclose(new.predicted, scored.predicted, atol=0.5 * y.std())
