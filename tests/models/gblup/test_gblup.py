"""One trait's mixed model, against plain NumPy over records, and against known truths."""

from dataclasses import replace

import mixed_models as plain
import numpy as np
import pytest
from cohorts import random_calls
from fits import fit_traits
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import r2_score
from stores import genotypes_of, splits_of, study_of, trait_of
from trials import N, genetic, held_out, only_first_genotyped, simple, trial

from genofit.models.gblup import reml
from genofit.models.gblup.baseline import fit_without_genetics
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.final import with_kernel_and_reliability
from genofit.models.gblup.term import Genetics
from genofit.models.gblup.terms import terms_of_model
from genofit.models.gblup.training import solve_split
from genofit.models.kernel import BANDWIDTHS
from genofit.models.predictor import Predictor


def solve_final_gblup(study, trait, related):
    terms = terms_of_model(study, Genetics(related, has_additive=True, has_gaussian=False))
    blup, [components] = solve_split(study, [trait], terms, split=-1)
    return blup, components


@pytest.mark.parametrize("n_genotyped", [N, N - 30])
def test_records_weights_and_random_effects_equal_plain_reml(
    genotypes, related, tmp_path, n_genotyped
):
    study, trait = trial(genotypes)
    genotypes, study = only_first_genotyped(genotypes, study, n_genotyped)
    related = plain.with_unrelated(related[:n_genotyped, :n_genotyped], N)
    [fits] = fit_traits("gblup", genotypes, study, [trait], tmp_path)
    predicted = held_out(study, trait, fits)

    records = study.records
    individual = records.individual
    block = records.random["block"].codes
    matrices = [
        related[np.ix_(individual, individual)],
        plain.same(block) * (block >= 0),
        plain.same(individual),
        np.diag(1 / records.weight),
    ]
    for split in range(trait.splits.n_fits):
        rows = trait.training_rows(split)
        model = plain.Model(matrices, study.design, trait.values, rows)
        expected = study.design @ model.fixed + model.effects[0] + model.effects[1]
        is_evaluated = trait.has_value & (trait.splits.fold == split)
        assert_allclose(predicted[is_evaluated], expected[is_evaluated], atol=2e-4)

    final = fits[-1]
    covariance = model.variances[0] * related[:, individual[rows]]
    values = covariance @ model.alpha
    assert_allclose(final.genetic_value, values, atol=2e-4)
    assert_allclose(final.environmental[individual], model.effects[2], atol=2e-4)
    assert_allclose(final.weights @ genotypes.standardised(), values[:n_genotyped], atol=2e-4)
    explained = np.sum(covariance @ model.p * covariance, axis=1)
    reliability = explained / (model.variances[0] * related.diagonal())
    assert_allclose(final.reliability, reliability, atol=2e-4)

    error_of_mean_weight = np.eye(rows.sum()) / records.weight[rows].mean()
    shares = plain.shares(model.variances, [*model.training_matrices[:-1], error_of_mean_weight])
    table = final.tables["variance"]
    assert [row["component"] for row in table] == ["genetic", "block", "lasting", "residual"]
    assert_allclose([row["share"] for row in table], shares, atol=1e-4)

    conditions = study.mean_conditions(rows)
    of_individuals = Predictor(study, trait).predict_individuals(fits, conditions)
    means = study.individual_means(np.where(trait.has_value, predicted, np.nan))
    assert_allclose(of_individuals[~np.isnan(means)], means[~np.isnan(means)])
    assert np.isfinite(of_individuals).all()


def test_the_gaussian_kernel_equals_plain_reml(genotypes, related, tmp_path):
    rng = np.random.default_rng(1)
    y = genetic(genotypes, rng) + genetic(genotypes, rng) ** 2 + 0.3 * rng.normal(size=N)
    study, trait = simple(y)
    [fits] = fit_traits("gblup", genotypes, study, [trait], tmp_path, kernel="gaussian")
    final = fits[-1]

    distance = related.diagonal()[:, None] + related.diagonal() - 2 * related
    kernels = [np.exp(-h * distance / distance.mean()) for h in BANDWIDTHS]
    variances = plain.reml([*kernels, np.eye(N)], np.ones((N, 1)), y)
    centring = np.eye(N) - 1 / N
    covariance = centring @ np.tensordot(variances[:-1], kernels, 1) @ centring
    p, _ = plain.projection(covariance + variances[-1] * np.eye(N), np.ones((N, 1)))
    assert_allclose(final.genetic_value, covariance @ p @ y, atol=2e-3)
    reliability = np.sum(covariance @ p * covariance, axis=1) / covariance.diagonal()
    assert_allclose(final.reliability, reliability, atol=2e-3)
    assert final.weights is None and final.additive is None
    assert [row["component"] for row in final.tables["variance"]] == ["kernel", "residual"]


def test_a_large_fits_shortcuts_end_near_the_maximum(genotypes, related, monkeypatch):
    study, trait = trial(genotypes)
    trait = replace(trait, splits=splits_of(np.zeros(len(trait.values), int), 1))
    exact = solve_final_gblup(study, trait, related)[1].estimates
    monkeypatch.setattr(reml, "LARGE", 10)
    gap = solve_final_gblup(study, trait, related)[1].estimates.variances - exact.variances
    assert 0 < gap @ exact.information @ gap < 0.1**2


@pytest.mark.slow
def test_reliabilities_and_intervals_mean_what_they_say(tmp_path):
    rng = np.random.default_rng(2)
    n = 300
    z = genotypes_of(tmp_path, random_calls(rng, n, 200)).standardised()
    related = z.T @ z / 200
    study = study_of(np.empty((n, 0)))
    trains = np.arange(n) < 240
    splits = splits_of(np.where(trains, 0, 1), 1)
    gaps = []
    covered = []
    for heritability in rng.uniform(0.2, 0.8, 150):
        truth = rng.normal(0, (heritability / 200) ** 0.5, 200) @ z
        y = truth + rng.normal(0, (1 - heritability) ** 0.5, n)
        blup, components = solve_final_gblup(study, trait_of("t", y, splits), related)
        fit = with_kernel_and_reliability(blup.effects(0), blup, 0, related)
        gaps.append(
            [
                fit.reliability[rows].mean()
                - np.corrcoef(fit.additive[rows], truth[rows])[0, 1] ** 2
                for rows in (trains, ~trains)
            ]
        )
        row = components.rows()[0]
        covered.append(row["share_low"] < heritability < row["share_high"])
    assert np.abs(np.mean(gaps, axis=0)).max() < 0.03
    assert 0.9 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("estimator", "params"),
    [("gblup", {}), ("gblup", {"kernel": "gaussian", "joint": True}), ("blend", {})],
)
def test_held_out_plots_never_touch_their_predictions(
    genotypes, tmp_path, estimator, params, binary
):
    study, quantitative = trial(genotypes)
    known = quantitative.has_value
    y = np.where(known, quantitative.values > 104, np.nan) if binary else quantitative.values
    is_changed = quantitative.splits.fold == 1
    other_traits = [replace(quantitative, name="other")] if params.get("joint") else []

    def fit(values, folder):
        trait = trait_of("t", values, quantitative.splits, binary)
        traits = [trait, *other_traits]
        fits = fit_traits(estimator, genotypes, study, traits, tmp_path / folder, **params)[0]
        [baseline_fits] = fit_without_genetics(study, [trait])
        return fits[-1], held_out(study, trait, fits), held_out(study, trait, baseline_fits)

    final, before, baseline_before = fit(y, "a")
    _, after, baseline_after = fit(np.where(is_changed, 1 - y, y), "b")
    assert np.array_equal((before == after)[known], is_changed[known])
    assert np.array_equal(baseline_before[is_changed & known], baseline_after[is_changed & known])
    assert r2_score(y[known], before[known]) > r2_score(y[known], baseline_before[known])
    if final.weights is not None:
        assert_allclose(final.weights @ genotypes.standardised(), final.additive, atol=1e-5)


def test_left_out_values_equal_refits_without_each_sample(genotypes, related):
    rng = np.random.default_rng(4)
    covariates = rng.normal(size=(N, 2))
    y = genetic(genotypes, rng) + rng.normal(size=N)
    study, trait = simple(y, covariates)
    blup, components = solve_final_gblup(study, trait, related)
    left_out = blup.left_out_values(0)
    genetic_variance, error_variance = components.estimates.variances
    covariance = genetic_variance * related + error_variance * np.eye(N)
    for sample in range(5):
        others = np.arange(N) != sample
        p, _ = plain.projection(covariance[np.ix_(others, others)], study.design[others])
        expected = genetic_variance * related[sample, others] @ p @ y[others]
        assert left_out[sample] == pytest.approx(expected)


@pytest.mark.parametrize("estimator", ["gblup", "blend"])
def test_a_quantitative_trait_is_spared_the_left_out_values(
    genotypes, tmp_path, monkeypatch, estimator
):
    calls = []
    monkeypatch.setattr(Blup, "left_out_values", lambda blup, trait: calls.append(trait))
    study, trait = trial(genotypes)
    [fits] = fit_traits(estimator, genotypes, study, [trait], tmp_path)
    assert len(fits) == trait.splits.n_fits
    assert not calls


def test_probabilities_are_calibrated(tmp_path):
    rng = np.random.default_rng(5)
    n = 1200
    genotypes = genotypes_of(tmp_path, random_calls(rng, n, 90))
    y = (rng.random(n) < expit(1.5 * genetic(genotypes, rng) - 1)).astype(float)
    study, trait = simple(y, binary=True)
    [fits] = fit_traits("gblup", genotypes, study, [trait], tmp_path)
    assert np.polyfit(held_out(study, trait, fits), y, 1) == pytest.approx([1, 0], abs=0.12)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("estimator", ["gblup", "blend"])
def test_a_trait_that_the_covariates_explain_gets_no_genetic_values(
    genotypes, tmp_path, estimator, binary
):
    age = np.random.default_rng(6).normal(size=N)
    covariate = (age > 0).astype(float) if binary else age
    y = covariate if binary else 3 + age
    study, trait = simple(y, covariate[:, None], binary)
    [fits] = fit_traits(estimator, genotypes, study, [trait], tmp_path)
    assert_allclose(held_out(study, trait, fits), y, atol=0.02 if binary else 1e-8)
    assert_allclose(fits[-1].genetic_value, 0, atol=1e-8)
