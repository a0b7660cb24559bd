"""The heritability and the map of traits whose noise is far from normal, against known truth."""

import numpy as np
import pytest
from scipy.stats import binom

from genofit.in_process import Columns, run_study
from genofit.models.bayes.doubtful import score_evidence

N_SAMPLES = 300
N_VARIANTS = 400
N_COMMON = 120


def common_and_rare_calls(rng):
    """The first N_COMMON variants are common. The others have from 1 to about 20 carriers."""
    frequency = np.exp(rng.uniform(np.log(0.002), np.log(0.03), N_VARIANTS))
    frequency[:N_COMMON] = rng.uniform(0.1, 0.5, N_COMMON)
    return rng.binomial(2, frequency, (N_SAMPLES, N_VARIANTS)).astype(float)


def study_of(calls, y, model="bayes"):
    settings = {
        "phenotypes": {"file": Columns.of_samples(range(len(y)), y=y)},
        "validation": {"folds": 0},
        "models": {model: {}},
    }
    return run_study(calls, settings, chromosome=np.arange(calls.shape[1]) % 8 + 1)


def with_variance(values, variance):
    return values / values.std() * np.sqrt(variance)


NOISES = {
    "lognormal": lambda rng: rng.lognormal(0, 1.5, N_SAMPLES),
    "zero_rich": lambda rng: rng.lognormal(size=N_SAMPLES) * (rng.random(N_SAMPLES) < 0.2),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.slow
def test_outliers_count_in_the_variance_that_the_heritability_is_a_share_of(noise):
    rows = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        calls = rng.binomial(2, 0.3, (N_SAMPLES, N_COMMON)).astype(float)
        genetic = calls[:, :20] @ rng.normal(size=20)
        y = with_variance(genetic, 0.3) + with_variance(NOISES[noise](rng), 0.7)
        rows.append(study_of(calls, y).result("bayes", "y").final_fit.tables["variance"][0])
    assert np.mean([row["share"] for row in rows]) == pytest.approx(0.3, abs=0.03)
    assert sum(row["share_low"] < 0.3 < row["share_high"] for row in rows) >= 3


@pytest.mark.parametrize(("model", "seed"), [("bayes", 0), ("bayes", 1), ("blend", 2)])
def test_eight_random_cases_give_no_finding_though_some_have_private_variants(model, seed):
    rng = np.random.default_rng(seed)
    calls = common_and_rare_calls(rng)
    y = (np.arange(N_SAMPLES) < 8).astype(int)
    calls[:, -3:] = np.eye(N_SAMPLES, 3)

    study = study_of(calls, y, model)

    fit = study.result(model, "y").final_fit
    assert np.isnan(fit.inclusion[-3:]).all()
    assert np.nanmax(fit.inclusion) < 0.9
    assert fit.regions[:, 1].max() < 0.9
    if model == "bayes":
        assert fit.tables["variance"][0]["share_low"] < 0.02
    assert [notice.trait for notice in study.notices if notice.kind == "doubtful_variants"] == ["y"]


def test_a_rare_allele_that_makes_cases_is_still_found():
    calls = common_and_rare_calls(np.random.default_rng(3))
    calls[:, -1] = np.arange(N_SAMPLES) < 7
    y = (np.arange(N_SAMPLES) < 10).astype(int)
    fit = study_of(calls, y).result("bayes", "y").final_fit
    assert fit.inclusion[-1] > 0.99
    assert fit.tables["variance"][0]["share_low"] > 0.4


def test_a_normal_trait_with_common_variants_has_no_doubtful_variant():
    rng = np.random.default_rng(4)
    calls = common_and_rare_calls(rng)[:, :N_COMMON]
    y = calls[:, :10] @ rng.normal(0, 0.4, 10) + rng.normal(size=N_SAMPLES)
    study = study_of(calls, y)
    assert np.isfinite(study.result("bayes", "y").final_fit.inclusion).all()
    assert not study.notices


@pytest.mark.parametrize(("carriers", "carrying_cases"), [(1, 1), (3, 2), (10, 5), (60, 7)])
def test_the_evidence_among_few_cases_is_near_that_of_an_exact_test(carriers, carrying_cases):
    is_case = np.arange(N_SAMPLES) < 8
    first_carrier = 8 - carrying_cases
    carries = np.isin(np.arange(N_SAMPLES), first_carrier + np.arange(carriers))
    exact = -binom.logsf(carrying_cases - 1, 8, carriers / N_SAMPLES)
    if_normal, if_random = score_evidence(carries.astype(float), is_case.astype(float))
    # An exponent leaves out the tail's leading factor, so it is a little too small.
    assert exact - 2.5 < if_random < exact < if_normal
