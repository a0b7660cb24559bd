"""Several traits in one mixed model."""

from dataclasses import replace

import mixed_models as plain
import numpy as np
import pytest
from fits import fit_traits
from numpy.testing import assert_allclose
from stores import splits_of, study_of, trait_of
from trials import N, genetic, held_out, mean_r2, only_first_genotyped, sites

from genofit.models.gblup.final import with_kernel_and_reliability
from genofit.models.gblup.term import Genetics
from genofit.models.gblup.terms import terms_of_model
from genofit.models.gblup.training import solve_split


@pytest.mark.parametrize("n_genotyped", [N, N - 30])
def test_a_joint_fit_is_the_blup_under_its_covariances(genotypes, related, n_genotyped):
    study, traits = sites(genotypes, 3)
    _, study = only_first_genotyped(genotypes, study, n_genotyped)
    related = plain.with_unrelated(related[:n_genotyped, :n_genotyped], N)
    terms = terms_of_model(study, Genetics(related, has_additive=True, has_gaussian=False))
    blup, _ = solve_split(study, traits, terms, split=-1)

    model = blup.model
    scale = np.array([records.scale for records in model.records])
    units = np.outer(scale, scale)
    g = np.kron(model.genetic_among_traits * units, model.genetic.kernel().linear * related)
    r = np.kron(model.environmental[0].among_traits * units, np.eye(N))
    y = np.concatenate([trait.values for trait in traits])
    seen = ~np.isnan(y)
    x = np.kron(np.eye(3), np.ones((N, 1)))
    p, fixed = plain.projection((g + r)[np.ix_(seen, seen)], x[seen])
    for k in range(3):
        fit = with_kernel_and_reliability(blup.effects(k), blup, k, related)
        rows = slice(k * N, (k + 1) * N)
        assert_allclose(fit.additive, g[rows, seen] @ p @ y[seen], atol=1e-6)
        assert_allclose(fit.environmental, r[rows, seen] @ p @ y[seen], atol=1e-6)
        assert_allclose(fit.fixed, (fixed @ y[seen])[k], atol=1e-6)
        reliability = np.sum(g[rows, seen] @ p * g[rows, seen], axis=1) / g.diagonal()[rows]
        assert_allclose(fit.reliability, reliability, atol=1e-4)
        _, as_new = fit.kernel.predict(related[:, fit.kernel.trained], related.diagonal())
        assert_allclose(as_new, reliability, atol=1e-4)


@pytest.mark.parametrize("n_traits", [4, 9])
@pytest.mark.slow
def test_sites_fitted_jointly_beat_each_alone(genotypes, tmp_path, n_traits):
    study, traits = sites(genotypes, n_traits)
    joint = fit_traits("gblup", genotypes, study, traits, tmp_path, joint=True)
    alone = [fit_traits("gblup", genotypes, study, [trait], tmp_path)[0] for trait in traits]
    assert mean_r2(study, traits, joint) > mean_r2(study, traits, alone) + 0.12
    rows = [row for fits in joint for row in fits[-1].tables["correlations"]]
    assert len(rows) == n_traits * (n_traits - 1) / 2
    assert np.mean([row["genetic_low"] <= 0.8 <= row["genetic_high"] for row in rows]) > 0.7
    # The prior shrinks the estimates, by about 0.15 with nine traits.
    assert np.nanmean([row["genetic"] for row in rows]) == pytest.approx(0.8, abs=0.17)
    assert np.mean([row["residual"] for row in rows]) == pytest.approx(0.34, abs=0.15)


def test_a_held_out_record_never_touches_its_joint_prediction(genotypes, tmp_path):
    study, traits = sites(genotypes, 3)
    changed = [
        replace(trait, values=np.where(trait.splits.fold == 1, 9 - trait.values, trait.values))
        for trait in traits
    ]
    before = fit_traits("gblup", genotypes, study, traits, tmp_path, joint=True)
    after = fit_traits("gblup", genotypes, study, changed, tmp_path, joint=True)
    for trait, fits_before, fits_after in zip(traits, before, after, strict=True):
        is_same = held_out(study, trait, fits_before) == held_out(study, trait, fits_after)
        assert np.array_equal(is_same, (trait.splits.fold == 1) & trait.has_value)


def weighted_pair(genotypes, seed):
    """Return two weighted traits without a genetic correlation, whose errors correlate at 0.8."""
    rng = np.random.default_rng(seed)
    weight = np.resize(np.repeat([0.2, 1.8], 3), N)  # their mean is 1 in each fold
    errors = (0.8**0.5 * rng.normal(size=N) + 0.2**0.5 * rng.normal(size=(2, N))) / weight**0.5
    values = 1.5 * genetic(genotypes, rng, 2) + errors
    study = study_of(np.empty((N, 0)), weight=weight)
    folds = [(np.arange(N) + shift) % 3 for shift in range(2)]
    return study, [trait_of(f"t{k}", values[k], splits_of(folds[k], 3)) for k in range(2)]


def solved(study, traits, related, split):
    terms = terms_of_model(study, Genetics(related, has_additive=True, has_gaussian=False))
    return solve_split(study, traits, terms, split)[0]


def test_errors_that_weighted_records_share_are_not_taken_for_genetics(genotypes, related):
    models = [solved(*weighted_pair(genotypes, seed), related, -1).model for seed in range(6)]
    covariances = np.array([model.genetic_among_traits for model in models])
    correlations = covariances[:, 0, 1] / np.sqrt(covariances[:, 0, 0] * covariances[:, 1, 1])
    assert correlations.mean() == pytest.approx(0, abs=0.15)
    assert np.mean([model.error_correlation[0, 1] for model in models]) > 0.5


def test_a_joint_fit_with_correlated_errors_is_the_blup_under_its_covariances(genotypes, related):
    study, traits = weighted_pair(genotypes, seed=0)
    blup = solved(study, traits, related, split=0)
    model = blup.model
    scale = np.array([records.scale for records in model.records])
    trains = [trait.training_rows(0) for trait in traits]
    weight = study.records.weight
    error_sd = scale * np.sqrt(model.error_variances)
    units = np.outer(scale, scale)
    g = np.kron(model.genetic_among_traits * units, model.genetic.kernel().linear * related)
    r = np.kron(model.environmental[0].among_traits * units, np.eye(N))
    r += np.kron(model.error_correlation * np.outer(error_sd, error_sd), np.diag(1 / weight))
    seen = np.concatenate(trains)
    y = np.concatenate([trait.values for trait in traits])
    x = np.kron(np.eye(2), np.ones((N, 1)))
    p, _ = plain.projection((g + r)[np.ix_(seen, seen)], x[seen])
    fit = blup.effects(0)
    assert_allclose(fit.additive, g[:N, seen] @ p @ y[seen], atol=1e-5)
    held_out_residuals = (r[:N, seen] @ p @ y[seen])[~trains[0]]
    assert_allclose(fit.environmental[~trains[0]], held_out_residuals, atol=1e-5)
