"""From summary statistics and linkage to weights, against exact answers and simulated truth."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy import stats
from summary_statistics import (
    N_VARIANTS,
    fitted,
    genotypes_of,
    gwas_table,
    linked_calls,
    sparse_effects,
    trait_of,
)

from genofit.scoring.gwas import alignment, linkage, posterior
from genofit.scoring.gwas.chunk import BAND_STEPS, EffectSizes, LinkedChunk

N_GWAS = 6000
EFFECTS = sparse_effects(3)


def cohort(ancestry=0):
    return linked_calls(1000, seed=1, ancestry=ancestry)


@cache
def statistics(is_n_uneven=False):
    calls = linked_calls(N_GWAS)
    n = np.random.default_rng(0).choice([2000, 4000, N_GWAS], N_VARIANTS) if is_n_uneven else None
    return gwas_table(calls, trait_of(calls, EFFECTS, seed=4), n)


def accuracy(score):
    new = linked_calls(1000, seed=2)
    return np.corrcoef(new @ score.weights, new @ EFFECTS)[0, 1] ** 2


def dense(band):
    matrix = sum(np.diag(band[: len(band) - d, d], d) for d in range(min(band.shape)))
    return matrix + np.triu(matrix, 1).T


def chunk_of(correlations, z, noise=0.002):
    size = len(z)
    band = [np.pad(row[j + 1 :], (0, j + 1)) for j, row in enumerate(correlations)]
    steps = np.rint(BAND_STEPS * np.array(band)).astype(np.int16)
    ones = np.ones(size)
    return LinkedChunk(steps, np.array(z, float), ones, ones > 0, ones, 1, probe=None, noise=noise)


def test_the_band_holds_the_correlations_of_neighbours(monkeypatch):
    monkeypatch.setattr(linkage, "SAMPLES_AT_ONCE", 300)
    calls = cohort().copy()
    calls[::13, ::3] = np.nan
    band = linkage.correlation_band(genotypes_of(calls), width=15)
    expected = np.corrcoef(np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls).T)
    np.testing.assert_allclose(dense(band), np.triu(np.tril(expected, 15), -15), atol=1e-5)


def test_the_band_is_positive_definite_whatever_the_samples_and_their_numbers():
    band = linkage.correlation_band(genotypes_of(cohort()[:30]), width=6)
    assert np.linalg.eigvalsh(dense(band)).min() < -0.1
    linkage.separate_chromosomes(band, np.arange(N_VARIANTS) // 75)
    linkage.allow_for_sample_sizes(band, np.random.default_rng(0).uniform(1, 9, N_VARIANTS))
    matrix = dense(band * linkage.taper(6))
    assert np.linalg.eigvalsh(matrix).min() > 0
    assert not matrix[:75, 75:].any()


def test_the_sampler_gives_the_exact_posterior_mean_of_a_small_problem(monkeypatch):
    monkeypatch.setattr(posterior, "KEPT_SWEEPS", 8000)
    correlations = np.array([[1, 0.6, -0.3], [0.6, 1, 0.1], [-0.3, 0.1, 1]])
    z = np.array([3.5, 2.0, -2.5])
    prior = EffectSizes(np.array([0, 1.0, 9.0]), np.array([0.7, 0.2, 0.1]))
    r = correlations + 0.1 * np.eye(3)
    weights, means = [], []
    for components in map(list, product(range(3), repeat=3)):
        variances = np.diag(prior.variances[components])
        covariance = r @ variances @ r + r
        weights.append(
            prior.shares[components].prod() * stats.multivariate_normal.pdf(z, cov=covariance)
        )
        means.append(variances @ r @ np.linalg.solve(covariance, z))
    chunk = chunk_of(correlations, z, noise=0.1)
    sampled = posterior.posterior_mean(chunk, prior, np.random.default_rng(0))
    np.testing.assert_allclose(sampled, np.average(means, axis=0, weights=weights), atol=0.03)


def test_sound_statistics_give_weights_in_the_traits_units_without_a_warning(tmp_path):
    score, warnings = fitted(tmp_path, statistics(), cohort())
    new = linked_calls(1000, seed=2)
    assert accuracy(score) > 0.97
    assert np.polyfit(new @ score.weights, new @ EFFECTS, 1)[0] == pytest.approx(1, abs=0.06)
    assert warnings == {}


def test_the_weights_do_not_depend_on_which_allele_the_cohort_counts(tmp_path):
    table = statistics().drop(columns="effect_allele_frequency")
    sign = np.where(np.arange(N_VARIANTS) % 3, 1, -1)
    score, _ = fitted(tmp_path, table, cohort())
    mirrored, _ = fitted(tmp_path, table.assign(beta=sign * table.beta), 1 + sign * (cohort() - 1))
    np.testing.assert_allclose(sign * mirrored.weights, score.weights, atol=1e-3)


def test_chunks_with_flanks_count_no_effect_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(linkage, "CHUNK_VARIANTS", 75)  # which cuts blocks of linked variants
    score, _ = fitted(tmp_path, statistics(), cohort())
    assert accuracy(score) > 0.96


def test_mislabelled_alleles_are_dropped_and_named(tmp_path):
    table = statistics().drop(columns="effect_allele_frequency")
    is_mislabelled = np.arange(N_VARIANTS) % 20 == 7
    is_strong = (table.beta / table.standard_error).abs() > 3
    table.loc[is_mislabelled, ["effect_allele", "other_allele"]] = ["G", "A"]
    score, warnings = fitted(tmp_path, table, cohort())
    assert (score.outcome[is_mislabelled & is_strong] == alignment.CONTRADICTED).all()
    assert score.is_used[~is_mislabelled].all()
    assert "mislabelled" in warnings["gwas_variants_dropped"]
    assert accuracy(score) > 0.93


def test_each_variant_counts_by_its_own_n(tmp_path):
    score, warnings = fitted(tmp_path, statistics(is_n_uneven=True), cohort())
    ignoring_n, _ = fitted(tmp_path, statistics(is_n_uneven=True).assign(n=N_GWAS), cohort())
    assert accuracy(score) > 0.88
    assert score.is_used.all()
    assert score.noise < ignoring_n.noise / 10
    assert list(warnings) == ["gwas_uneven_n"]


@pytest.mark.parametrize("without", [[], ["effect_allele_frequency"]])
def test_linkage_from_another_ancestry_is_named(tmp_path, without):
    _, warnings = fitted(tmp_path, statistics().drop(columns=without), cohort(ancestry=1))
    assert any("ancestr" in text for kind, text in warnings.items() if "few" not in kind)


def test_too_few_samples_and_only_significant_variants_are_warned_of(tmp_path):
    table = statistics()
    _, warnings = fitted(
        tmp_path, table[(table.beta / table.standard_error).abs() > 1.5], cohort()[:200]
    )
    assert "only 200 samples" in warnings["gwas_few_linkage_samples"]
    assert "gwas_top_variants_only" in warnings


def test_a_fit_that_diverges_is_repeated_with_caution_and_says_so():
    prior = EffectSizes(np.array([0, 10.0, 1000.0]), np.array([0.9, 0.05, 0.05]))
    correlations = np.array([[1, 0.99], [0.99, 1]])
    sound = posterior.fit_chunk(chunk_of(correlations, [6, 5.9]), prior, seed=1, index=0)
    fit = posterior.fit_chunk(chunk_of(correlations, [3, -3]), prior, seed=1, index=0)
    assert not sound.has_diverged
    assert fit.has_diverged
    assert not fit.is_abandoned
    assert np.abs(fit.effects).max() < 6
    hopeless = posterior.fit_chunk(chunk_of(correlations, [80, -80]), prior, seed=1, index=0)
    assert hopeless.is_abandoned
    assert not hopeless.effects.any()


def test_a_gwas_of_noise_gives_next_to_no_weight(tmp_path):
    calls = linked_calls(N_GWAS)
    score, _ = fitted(tmp_path, gwas_table(calls, trait_of(calls, 0 * EFFECTS, seed=5)), cohort())
    assert (cohort() @ score.weights).var() < 1e-3
