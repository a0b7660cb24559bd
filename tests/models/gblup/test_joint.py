"""Several traits in one mixed model."""

from dataclasses import replace

import mixed_models as plain
import numpy as np
import pytest
from fits import fit_traits
from numpy.testing import assert_allclose
from trials import N, held_out, mean_r2, only_first_genotyped, sites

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
