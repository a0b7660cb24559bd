"""The mixed model without genetic terms, which is the baseline of `gblup` and `blend`."""

import tracemalloc
from dataclasses import replace

import mixed_models as plain
import numpy as np
import pytest
from fits import fit_traits, method_named
from numpy.testing import assert_allclose
from stores import splits_of, study_of, trait_of
from trials import N, held_out, mean_r2, sites, trial, with_gaps

from genofit.models.gblup.baseline import fit_without_genetics
from genofit.models.gblup.terms import terms_of_model
from genofit.models.gblup.training import solve_split


def correlated_errors(n_traits, n, seed):
    """Return traits without genetics, whose errors have a correlation of 0.74."""
    rng = np.random.default_rng(seed)
    return with_gaps(rng.normal(size=n) + 0.6 * rng.normal(size=(n_traits, n)), rng)


@pytest.mark.parametrize("has_blocks", [False, True])
def test_one_trait_equals_plain_reml(genotypes, has_blocks):
    study, trait = trial(genotypes)
    records = study.records
    matrices = [plain.same(records.individual), np.diag(1 / records.weight)]
    if has_blocks:
        block = records.random["block"].codes
        matrices.insert(0, plain.same(block) * (block >= 0))
    else:
        study = replace(study, records=replace(records, random={}))
    [fits] = fit_without_genetics(study, [trait])
    predicted = held_out(study, trait, fits)
    for split, fit in enumerate(fits):
        model = plain.Model(matrices, study.design, trait.values, trait.training_rows(split))
        expected = study.design @ model.fixed + sum(model.effects[:-1])
        is_evaluated = trait.has_value & (trait.splits.fold == split)
        assert_allclose(predicted[is_evaluated], expected[is_evaluated], atol=2e-4)
        assert_allclose(fit.environmental[records.individual], model.effects[-2], atol=2e-4)
        assert fit.genetic_value is None


def test_weights_and_replicates_alone_need_no_square_matrix():
    rng = np.random.default_rng(0)
    n = 5000
    individual = np.repeat(np.arange(n), 2)
    study = study_of(np.empty((n, 0)), individual=individual, weight=rng.uniform(1, 3, 2 * n))
    y = rng.normal(size=n)[individual] + rng.normal(size=2 * n)
    tracemalloc.start()
    fit_without_genetics(study, [trait_of("t", y, splits_of(individual % 2, 2))])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < n**2  # an eighth of such a matrix


def residual_covariance(study, traits, split):
    """Return the covariance that the baseline learns in a split, in the traits' units."""
    blup, _ = solve_split(study, traits, terms_of_model(study, None), split)
    scale = np.array([records.scale for records in blup.model.records])
    return blup.model.environmental[0].among_traits * np.outer(scale, scale)


@pytest.mark.slow
def test_the_residual_covariance_is_near_the_likeliest():
    """It differs by the Monte Carlo error, and by a prior that is worth two individuals."""
    study, traits = correlated_errors(3, 300, seed=0)
    y = np.column_stack([trait.values for trait in traits])
    likeliest = plain.ml_covariance(y[~np.isnan(y).all(axis=1)])
    assert_allclose(residual_covariance(study, traits, split=-1), likeliest, rtol=0.03)


def test_several_traits_get_the_blup_under_their_residual_covariance():
    n = 150
    split = 1
    study, traits = correlated_errors(3, n, seed=0)
    r = np.kron(residual_covariance(study, traits, split), np.eye(n))
    y = np.concatenate([np.where(t.training_rows(split), t.values, np.nan) for t in traits])
    seen = ~np.isnan(y)
    x = np.kron(np.eye(3), np.ones((n, 1)))
    p, fixed = plain.projection(r[np.ix_(seen, seen)], x[seen])
    expected = (x @ fixed @ y[seen] + r[:, seen] @ p @ y[seen]).reshape(3, n)
    for k, fits in enumerate(fit_without_genetics(study, traits)):
        is_evaluated = traits[k].has_value & (traits[k].splits.fold == split)
        predicted = held_out(study, traits[k], fits)
        assert_allclose(predicted[is_evaluated], expected[k, is_evaluated], atol=1e-8)


@pytest.mark.parametrize("n_traits", [3, 8])
@pytest.mark.slow
def test_correlated_errors_give_a_joint_model_no_gain(genotypes, tmp_path, n_traits):
    study, traits = correlated_errors(n_traits, N, seed=1)
    joint = fit_traits("gblup", genotypes, study, traits, tmp_path, joint=True)
    baseline = method_named("gblup", joint=True).fit_joint_baseline(study, traits)
    joint_r2 = mean_r2(study, traits, joint)
    assert joint_r2 > 0.4
    assert joint_r2 < mean_r2(study, traits, baseline) + 0.01


def test_a_held_out_record_never_touches_its_joint_baseline():
    study, traits = correlated_errors(3, N, seed=2)
    changed = [
        replace(trait, values=np.where(trait.splits.fold == 1, 9 - trait.values, trait.values))
        for trait in traits
    ]
    before = fit_without_genetics(study, traits)
    after = fit_without_genetics(study, changed)
    for trait, fits_before, fits_after in zip(traits, before, after, strict=True):
        is_same = held_out(study, trait, fits_before) == held_out(study, trait, fits_after)
        assert np.array_equal(is_same, (trait.splits.fold == 1) & trait.has_value)


def test_only_a_joint_model_with_held_out_records_has_a_joint_baseline(genotypes):
    study, traits = sites(genotypes, 3)
    assert method_named("gblup").fit_joint_baseline(study, traits) is None
    assert method_named("blend").fit_joint_baseline(study, traits) is None
    individuals_held_out = [replace(trait, splits=traits[0].splits) for trait in traits]
    assert method_named("gblup", joint=True).fit_joint_baseline(study, individuals_held_out) is None
