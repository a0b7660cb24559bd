"""Models that build on scores from elsewhere."""

from functools import cache

import numpy as np
import pytest
from summary_statistics import N_VARIANTS, gwas_table, linked_calls, sparse_effects, trait_of

from genofit import outputs
from genofit.errors import ConfigError
from genofit.in_process import Columns, run_study
from genofit.models.scores.shrinkage import shrunk_coefficients
from genofit.notices import SAMPLES_IN_GWAS

N = 200
CALLS = linked_calls(N, seed=5)
EFFECTS = sparse_effects(0, n_causal=N_VARIANTS, size=0.1)
AGE = np.random.default_rng(1).normal(size=N)
TRAIT = trait_of(CALLS, EFFECTS, seed=2) + AGE


def score_table(weights, effect_allele="A", other_allele="G"):
    arrays = {"rsID": [f"v{number}" for number in range(len(weights))], "effect_weight": weights}
    arrays["effect_allele"] = [effect_allele] * len(weights)
    arrays["other_allele"] = [other_allele] * len(weights)
    return {"path": Columns(arrays)}


def settings_of(trained, values=TRAIT, model=(), **more):
    n = len(values)
    return {
        "phenotypes": {"file": Columns.of_samples(range(n), y=values)},
        "covariates": {"file": Columns.of_samples(range(n), age=np.resize(AGE, n))},
        "validation": {"folds": 3},
        "trained": trained,
        "models": {"m": {"estimator": "gblup", "scores": list(trained), **dict(model)}},
    } | more


def summary(results):
    [row] = results.rows(outputs.SUMMARY)
    return row


@cache
def plain():
    return run_study(CALLS, settings_of({}))


@cache
def with_true_score():
    return run_study(CALLS, settings_of({"truth": score_table(EFFECTS)}))


def test_a_good_score_counts_as_genetic_and_never_in_the_baseline():
    built, alone = summary(with_true_score()), summary(plain())
    assert built["r2_baseline"] == built["r2_covariates"] == alone["r2_baseline"]
    assert built["gain"] > alone["gain"] + 0.03
    assert built["genetic_r"] > alone["genetic_r"]


def test_the_heritability_and_the_reliabilities_include_the_score():
    genetic, residual = with_true_score().rows(outputs.VARIANCE)
    truth = (CALLS @ EFFECTS).var() / (TRAIT - AGE).var()
    assert genetic["share_low"] < truth < genetic["share_high"] < genetic["share_low"] + 0.3
    assert genetic["share"] + residual["share"] == pytest.approx(1)
    assert with_true_score().result("m", "y").final_fit.reliability.min() > 0.85


def test_the_heritability_is_that_of_a_record_of_mean_weight():
    genetic_value = CALLS @ EFFECTS
    weight = np.resize([0.1, 10], N)
    values = genetic_value + np.random.default_rng(0).normal(size=N) / np.sqrt(weight)
    phenotypes = {"file": Columns.of_samples(range(N), y=values, w=weight), "weights": "w"}
    trained = {"truth": score_table(EFFECTS)}
    settings = settings_of(trained, phenotypes=phenotypes, validation={"folds": 0})
    genetic, _ = run_study(CALLS, settings).rows(outputs.VARIANCE)
    truth = genetic_value.var() / (genetic_value.var() + 1 / weight.mean())
    assert genetic["share"] == pytest.approx(truth, abs=0.1)


def test_individuals_without_genotypes_do_not_dilute_the_scores_share():
    n_genotyped = N // 2
    settings = settings_of({"truth": score_table(EFFECTS)}, validation={"folds": 0})
    settings["phenotypes"]["ungenotyped"] = "keep"
    genetic, _ = run_study(CALLS[:n_genotyped], settings).rows(outputs.VARIANCE)
    correlation = np.corrcoef(CALLS[:n_genotyped] @ EFFECTS, (TRAIT - AGE)[:n_genotyped])[0, 1]
    assert genetic["share"] > correlation**2 - 0.03


@pytest.mark.parametrize(
    "estimator", ["gblup", "bayes", pytest.param("blend", marks=pytest.mark.acceptance)]
)
def test_the_folded_weights_give_the_models_own_values(estimator):
    trained = {"part": score_table(-EFFECTS[:150], effect_allele="G", other_allele="A")}
    settings = settings_of(trained, model={"estimator": estimator}, validation={"folds": 0})
    results = run_study(CALLS, settings)
    fit = results.result("m", "y").final_fit
    per_copy = fit.weights / results.genotypes.scale
    np.testing.assert_allclose((CALLS - CALLS.mean(axis=0)) @ per_copy, fit.additive, atol=1e-5)
    assert np.corrcoef(per_copy[:150], EFFECTS[:150])[0, 1] > 0.8
    assert fit.fixed[1:] == pytest.approx([1], abs=0.2)


def test_a_scores_scale_sign_and_copies_change_nothing_that_matters():
    expected = with_true_score().result("m", "y").predicted
    rescaled = run_study(CALLS, settings_of({"a": score_table(-1e-6 * EFFECTS)}))
    np.testing.assert_allclose(rescaled.result("m", "y").predicted, expected, atol=1e-4)
    trained = {"a": score_table(EFFECTS), "b": score_table(EFFECTS), "c": score_table(0 * EFFECTS)}
    copies = run_study(CALLS, settings_of(trained))
    np.testing.assert_allclose(copies.result("m", "y").predicted, expected, atol=0.06)


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_held_out_value_never_touches_its_own_prediction(is_binary):
    values = (TRAIT > 0).astype(int) if is_binary else TRAIT
    folds = {"file": Columns.of_samples(range(N), fold=1 + np.arange(N) % 3)}
    trained = {"a": score_table(EFFECTS), "b": score_table(EFFECTS[::-1])}
    changed = values.copy()
    changed[::3] = values[::3][::-1]
    before, after = (
        run_study(CALLS, settings_of(trained, y, validation=folds)).result("m", "y").predicted
        for y in (values, changed)
    )
    np.testing.assert_array_equal(before[::3], after[::3])
    assert (before[1::3] != after[1::3]).all()


def test_useless_scores_are_shrunk_away_and_a_clear_one_is_not():
    noise = np.random.default_rng(0).normal(size=20)
    shrunk = shrunk_coefficients(np.append(12, noise), np.eye(21))
    assert shrunk[0] == pytest.approx(12, rel=0.02)
    assert shrunk[1:] @ shrunk[1:] < 0.15 * noise @ noise


def test_many_alike_scores_are_shrunk_about_as_a_known_normal_prior_would():
    rng = np.random.default_rng(0)
    truth = 3 * rng.normal(size=100)
    estimates = truth + rng.normal(size=100)
    error = shrunk_coefficients(estimates, np.eye(100)) - truth
    assert error @ error < 1.2 * np.sum((0.9 * estimates - truth) ** 2)


@pytest.mark.parametrize("is_in_gwas", [False, True])
def test_a_gwas_that_had_the_studys_own_samples_is_noticed(is_in_gwas):
    calls = linked_calls(1200, seed=6, n_variants=1000)
    values = trait_of(calls, sparse_effects(1, 1000, n_causal=100, size=0.1), seed=3)
    tested = slice(0, 900) if is_in_gwas else slice(300, 1200)
    table = Columns(dict(gwas_table(calls[tested], values[tested])))
    results = run_study(calls[:300], settings_of({"gwas": {"path": table}}, values[:300]))
    warned = [notice.trait for notice in results.notices if notice.kind == SAMPLES_IN_GWAS]
    assert warned == (["y"] if is_in_gwas else [])


@pytest.mark.parametrize(
    ("n_scores", "model", "message"),
    [
        (1, {"estimator": "ridge"}, "Use `bayes` or `gblup` or `blend`"),
        (1, {"params": {"kernel": "gaussian"}}, "has no weights"),
        (1, {"scores": ["pgs00"]}, 'Did you mean "pgs0"'),
        (41, {}, "41 scores are too many"),
    ],
)
def test_scores_that_a_model_cannot_take_are_refused(n_scores, model, message):
    trained = {f"pgs{number}": score_table(EFFECTS[:5]) for number in range(n_scores)}
    with pytest.raises(ConfigError, match=f"(?s)models.m.scores.*{message}"):
        run_study(CALLS, settings_of(trained, model=model))
