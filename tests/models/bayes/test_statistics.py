"""What the model predicts, against closed forms and known truths."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import stores
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from stores import splits_of, study_of, trait_of
from unrelated import simulate_unrelated

from genofit.models.bayes.layout import SamplerSettings
from genofit.study.genotypes import Genotypes
from genofit.study.quality import variant_statistics
from genofit.study.splits import FINAL_SPLIT, Split, Splits

SHORT = SamplerSettings(passes=40, sweeps=2)


def genetic_values(genotypes, n_causal, rng):
    causal = np.sort(rng.choice(genotypes.n_variants, n_causal, replace=False))
    genetic = rng.normal(size=n_causal) @ genotypes.subset(causal).standardised()
    return genetic / genetic.std()


def dichotomised(values):
    return np.where(np.isnan(values), np.nan, values > np.nanmedian(values))


def test_one_fixed_normal_prior_gives_the_ridge_solution(fit, genotypes, study, splits, values):
    alpha = 300.0
    result = fit(
        genotypes,
        values,
        study=study,
        splits=splits,
        settings=SamplerSettings(800, 2, 6, ridge_alpha=alpha),
    )
    x = np.hstack([study.design[:, :3], genotypes.standardised().T])
    penalty = np.diag([0] * 3 + [alpha] * genotypes.n_variants)
    for k, held_out in enumerate(splits.held_out):
        rows = splits.training_rows(values, held_out)
        exact = np.linalg.solve(x[rows].T @ x[rows] + penalty, x[rows].T @ values[rows])
        chosen = trait_of("t", values, splits).predicting_fit() == k
        assert_allclose(result.predicted[chosen], x[chosen] @ exact, atol=0.04)
    assert np.linalg.norm(result.final.weights - exact[3:]) < 0.02 * np.linalg.norm(exact[3:])


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("changed", [0, 1, 2, 3])
def test_held_out_phenotypes_never_touch_their_predictions(
    fit, genotypes, study, splits, values, binary, changed
):
    values = dichotomised(values) if binary else values
    chosen = splits.fold == changed
    other = np.where(chosen, 1 - values if binary else values**2, values)
    other[np.flatnonzero(chosen)[:5]] = np.nan
    before, after = (
        fit(genotypes, y, study=study, splits=splits, binary=binary, settings=SHORT)
        for y in (values, other)
    )
    kept = chosen & ~np.isnan(other)
    assert np.array_equal(before.predicted[kept], after.predicted[kept])
    is_test_set = changed == splits.n_folds
    assert np.array_equal(before.final.weights, after.final.weights) == is_test_set


@pytest.mark.parametrize("binary", [False, True])
def test_a_fold_that_is_held_out_but_not_evaluated_does_not_train(
    fit, genotypes, study, splits, values, binary
):
    values = dichotomised(values) if binary else values
    splits = replace(splits, fits=[Split(held_out=(0, 1), evaluated=(0,)), FINAL_SPLIT])
    changed = np.where(splits.fold == 1, 1 - values, values)
    before, after = (
        fit(genotypes, y, study=study, splits=splits, binary=binary, settings=SHORT)
        for y in (values, changed)
    )
    evaluated = (splits.fold == 0) & ~np.isnan(values)
    assert np.array_equal(before.predicted[evaluated], after.predicted[evaluated])
    assert not np.array_equal(before.final.weights, after.final.weights)


@pytest.mark.parametrize("binary", [False, True])
def test_weights_reproduce_the_final_fit(fit, genotypes, study, splits, values, binary):
    values = dichotomised(values) if binary else values
    result = fit(genotypes, values, study=study, splits=splits, binary=binary, settings=SHORT)
    assert_allclose(
        result.final.genetic_value, result.final.weights @ genotypes.standardised(), atol=1e-10
    )
    linear = study.design @ result.final.fixed + result.final.genetic_value
    outside = ~splits.training_rows(values)
    assert_allclose(result.predicted[outside], (expit(linear) if binary else linear)[outside])


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.slow
def test_a_shuffled_trait_is_not_predicted(fit, simulated, binary):
    genotypes, rng = simulated(300, 1500), np.random.default_rng(5)
    y = rng.permutation(genetic_values(genotypes, 10, rng))
    y = dichotomised(y) if binary else y
    assert -0.02 < r2_score(y, fit(genotypes, y, binary=binary).predicted) <= 0.005


@pytest.mark.parametrize(("n_causal", "least_gain"), [(4, 0.15), (600, -0.015)])
@pytest.mark.slow
def test_it_beats_ridge_on_few_effects_and_matches_it_on_many(
    fit, simulated, caplog, n_causal, least_gain
):
    genotypes = simulated(600, 900)
    rng = np.random.default_rng(6)
    y = genetic_values(genotypes, n_causal, rng) + rng.normal(size=900)
    ridge = cross_val_predict(
        RidgeCV(np.logspace(1, 5, 20)),
        genotypes.standardised().T,
        y,
        cv=PredefinedSplit(np.arange(900) % 3),
    )
    caplog.set_level(logging.INFO)
    assert r2_score(y, fit(genotypes, y).predicted) > r2_score(y, ridge) + least_gain
    assert "t: converged" in caplog.text


@pytest.mark.parametrize("intercept", [0, -3])
@pytest.mark.parametrize("n_causal", [5, 500])
@pytest.mark.slow
def test_probabilities_are_calibrated(fit, simulated, n_causal, intercept):
    genotypes, rng = simulated(500, 3000), np.random.default_rng(7)
    age = rng.normal(size=(3000, 1))
    log_odds = intercept + age[:, 0] + 1.5 * genetic_values(genotypes, n_causal, rng)
    y = (rng.random(3000) < expit(log_odds)).astype(float)
    p = fit(
        genotypes, y, study=study_of(age), binary=True, settings=SamplerSettings(100, 1)
    ).predicted
    slope = LogisticRegression(C=1e6).fit(np.log(p / (1 - p))[:, None], y).coef_.item()
    assert slope == pytest.approx(1, abs=0.12)
    assert p.mean() == pytest.approx(y.mean(), abs=0.015)


@pytest.mark.slow
def test_cases_with_private_variants_do_not_flatten_the_probabilities(fit, stored):
    rng, n = np.random.default_rng(10), 900
    calls = rng.binomial(2, 0.3, (200, n)).astype(np.int8)
    y = (rng.random(n) < expit(-4 + 2.0 * calls[0])).astype(float)
    unexpected = np.flatnonzero((y == 1) & (calls[0] == 0))
    calls[-6:] = np.arange(n) == unexpected[:6, None]
    genotypes = stored(calls)
    binary, linear = (fit(genotypes, y, binary=b).predicted for b in (True, False))
    assert r2_score(y, binary) > r2_score(y, linear) - 0.01 > 0.05


def test_units_and_covariate_effects_do_not_reach_the_weights(
    fit, genotypes, study, splits, values
):
    before = fit(genotypes, values, study=study, splits=splits)
    rescaled = 1e-6 * (values + 1000 * study.individuals.covariates[:, 1])
    after = fit(genotypes, rescaled, study=study, splits=splits)
    assert_allclose(after.final.genetic_value * 1e6, before.final.genetic_value, atol=0.1)


def test_chains_cut_short_give_a_warning(fit, genotypes, study, splits, caplog):
    y = genetic_values(genotypes, 50, np.random.default_rng(8))
    fit(genotypes, y, study=study, splits=splits, settings=SamplerSettings(passes=6, sweeps=1))
    assert "for t, and has not converged" in caplog.text


@pytest.mark.parametrize("binary", [False, True])
def test_a_training_set_in_which_the_trait_is_constant_predicts_that_value(
    fit, genotypes, study, splits, values, binary
):
    y = np.where(splits.fold == 0, dichotomised(values), 0)
    result = fit(genotypes, y, study=study, splits=splits, binary=binary, settings=SHORT)
    assert np.isfinite(result.predicted).all()
    # Firth's penalty leaves a binary trait about half a case for each coefficient.
    assert_allclose(
        result.predicted[(splits.fold == 0) & ~np.isnan(y)], 0, atol=0.02 if binary else 1e-3
    )


def test_a_trait_that_the_covariates_explain_gets_no_weights(fit, genotypes, study, splits, caplog):
    y = 3 + study.individuals.covariates[:, 1]
    result = fit(genotypes, y, study=study, splits=splits, settings=SHORT)
    assert_allclose(result.predicted, y, atol=1e-8)
    assert not result.final.weights.any()
    assert "the covariates explain t" in caplog.text


def test_one_variant_and_a_fold_without_phenotypes_are_enough(fit, genotypes):
    single = genotypes.subset(slice(1))
    y = 2 * single.standardised()[0] + np.random.default_rng(9).normal(size=genotypes.n_samples)
    y[1::3] = np.nan  # the second fold
    assert fit(single, y).final.weights == pytest.approx([2], abs=0.2)


def test_a_variant_that_is_also_a_covariate_gets_no_weight(fit, genotypes, splits, values):
    study = study_of(genotypes.standardised()[[10]].T)
    result = fit(genotypes, values, study=study, splits=splits, settings=SHORT)
    assert abs(result.final.weights[10]) < 1e-4 < abs(result.final.weights).mean()


def test_many_folds_take_several_vectors_and_none_takes_one(fit, genotypes, study, values):
    many = splits_of(np.arange(400) % 12, 11)
    once = Splits.final_fit_only(many.fold, many.labels)
    result = fit(genotypes, values, study=study, splits=many, settings=SamplerSettings(200, 2))
    alone = fit(genotypes, values, study=study, splits=once, settings=SamplerSettings(200, 2))
    known = ~np.isnan(values)
    assert r2_score(values[known], result.predicted[known]) > 0.45
    assert_allclose(alone.final.genetic_value, result.final.genetic_value, atol=0.2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_one_value_far_out_costs_the_others_nothing(fit, stored, seed):
    """Its sample has a rare allele, which would otherwise take the blame."""
    rng, n = np.random.default_rng(seed), 600
    calls = rng.binomial(2, 0.3, (300, n)).astype(np.int8)
    calls[:3] = np.isin(np.arange(n), [0, 1, 2, 4, 5])
    calls[1:3, 1:] = 0
    genotypes = stored(calls)
    study = study_of(rng.normal(size=(n, 2)))
    y = genetic_values(genotypes.subset(slice(3, None)), 30, rng) + rng.normal(size=n)
    spoilt = np.r_[20 * y.std(), y[1:]]
    clean, result = (
        fit(genotypes, each, study=study, settings=SamplerSettings(200, 2)).predicted[1:]
        for each in (y, spoilt)
    )
    assert r2_score(y[1:], result) > r2_score(y[1:], clean) - 0.01


def test_a_large_effect_of_a_rare_allele_is_no_outlier(fit, stored):
    rng, n = np.random.default_rng(11), 900
    calls = rng.binomial(2, 0.3, (200, n)).astype(np.int8)
    calls[0] = np.arange(n) < 9
    y = 8.0 * calls[0] + rng.normal(size=n)
    assert fit(stored(calls), y).predicted[:9].mean() == pytest.approx(8, abs=1)


@pytest.mark.parametrize("pattern", ["label", "place", "frequency"])
@pytest.mark.slow
def test_the_prior_learns_where_effects_are_large(fit, stored, pattern):
    rng, n, m = np.random.default_rng(12), 900, 1600
    is_rich = np.arange(m) < m // 8 if pattern == "place" else rng.random(m) < 1 / 8
    frequency = np.where(is_rich | (pattern != "frequency"), 0.4, 0.03)[:, None]
    genotypes = stored(rng.binomial(2, frequency, (m, n)).astype(np.int8))
    z = genotypes.standardised()
    genetic = rng.normal(size=m) * is_rich @ z
    y = genetic / genetic.std() + 0.7 * rng.normal(size=n)
    genotypes = replace(genotypes, label=is_rich.astype(np.uint8) * (pattern == "label"))
    split = PredefinedSplit(np.arange(n) % 3)
    told = cross_val_predict(RidgeCV(np.logspace(1, 5, 20)), z[is_rich].T, y, cv=split)
    result = fit(genotypes, y, settings=SamplerSettings(200, 1)).predicted
    assert r2_score(y, result) > r2_score(y, told) - 0.05


def test_the_map_and_the_heritability_are_near_the_truth(fit, simulated):
    rng, n, chunk = np.random.default_rng(13), 3000, np.arange(1000) // 100 + 1
    genotypes = replace(simulated(1000, n), chunk=chunk)
    effects = rng.normal(size=1000) * np.isin(chunk, [2, 7]) * (np.arange(1000) % 10 == 5)
    effects[950] = 5
    z = genotypes.standardised()
    y = effects @ z + rng.normal(0, (effects @ z).std(), n)
    result = fit(genotypes, y, settings=SamplerSettings(120, 2))
    variances = np.array([(effects * (chunk == c) @ z).var() for c in range(1, 11)])
    assert_allclose(result.final.regions[:, 0], variances / variances.sum(), atol=0.04)
    assert np.array_equal(result.final.regions[:, 1] > 0.9, variances > 0)
    assert result.final.inclusion[950] > 0.99 > 0.05 > result.final.inclusion[200:600].mean()
    genetic, residual = result.final.tables["variance"]
    truth = (effects @ z).var() / ((effects @ z).var() + (y - effects @ z).var())
    assert genetic["share_low"] < truth < genetic["share_high"]
    assert genetic["share"] == pytest.approx(1 - residual["share"]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.acceptance
def test_chunks_that_are_called_large_are_so_and_most_large_ones_are_called(fit, tmp_path):
    rng, n, m = np.random.default_rng(14), 16_000, 10_000
    store = stores.convert(simulate_unrelated(tmp_path, n, m) / "genotypes", tmp_path / "store")
    everything, chunk = (np.arange(m), np.arange(n)), np.arange(m) // 100
    known = variant_statistics(store, *everything)
    genotypes = Genotypes(store, *everything, known.mean, known.scale, chunk + 1)
    effects = rng.normal(size=m) * (chunk % 5 == 2) * (rng.random(m) < 0.2) * rng.random(100)[chunk]
    parts = [
        effects[chosen] @ genotypes.subset(chosen).standardised()
        for chosen in np.split(everything[0], 100)
    ]
    y = sum(parts) / np.std(sum(parts)) + rng.normal(size=n)
    result, size = fit(genotypes, y), np.var(parts, axis=1)
    size, called = size / size.mean(), result.final.regions[:, 1] > 0.9
    figures = (
        (size[called] > 1).mean(),
        called[size > 2].mean(),
        result.final.tables["variance"][0]["share"],
    )
    print(figures, called.sum())
    assert figures[0] >= 0.9 and figures[1] >= 0.5
    assert figures[2] == pytest.approx(0.5, abs=0.03)
