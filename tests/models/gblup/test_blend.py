"""`blend` against dense formulas, which take only the output of `bayes` as given."""

import mixed_models as plain
import numpy as np
import pytest
from fits import fit_traits
from numpy.testing import assert_allclose
from stores import splits_of, study_of, trait_of
from trials import N, genetic, only_first_genotyped

from genofit.models.gblup import blend
from genofit.models.predictor import linear_predictor
from genofit.study.kinds import LinearFit
from genofit.tables.labels import Labels


@pytest.fixture
def bayes_calls(monkeypatch):
    """The targets that each run of `bayes` was given, and what it returned."""
    calls = []
    fit_targets = blend.fit_targets

    def record(genotypes, study, trait, allowance, targets):
        calls.append((targets, fit_targets(genotypes, study, trait, allowance, targets)))
        return calls[-1][1]

    monkeypatch.setattr(blend, "fit_targets", record)
    return calls


def weighted_study_in_pens(genotypes, binary):
    """Return a study whose trait has a large locus, a non-additive part and an effect of pens."""
    rng = np.random.default_rng(7)
    age = rng.normal(size=N)
    pen = rng.integers(12, size=N)
    weight = rng.uniform(0.5, 2, N)
    y = genetic(genotypes, rng) + genetic(genotypes, rng) ** 2 + genotypes.standardised()[5]
    y += age + rng.normal(size=12)[pen] + 0.7 * rng.normal(size=N) / weight**0.5
    if binary:
        y = (y > np.median(y)).astype(float)
    y[::17] = np.nan
    study = study_of(age[:, None], weight=weight, random={"pen": Labels.of(pen.astype(str))})
    return study, trait_of("t", y, splits_of(np.arange(N) % 4, 3), binary)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("n_genotyped", [N, N - 30])
def test_blend_equals_its_dense_formulas(
    genotypes, related, tmp_path, bayes_calls, n_genotyped, binary
):
    study, trait = weighted_study_in_pens(genotypes, binary)
    genotypes, study = only_first_genotyped(genotypes, study, n_genotyped)
    [fits] = fit_traits("blend", genotypes, study, [trait], tmp_path)
    [(targets, bayes)] = bayes_calls

    x = study.design
    y = trait.values
    is_genotyped = np.arange(N) < n_genotyped
    related = plain.with_unrelated(related[:n_genotyped, :n_genotyped], N)
    gaussians = [plain.gaussian(related, h, without_linear_part=True) for h in (1, 3)]
    pens = plain.same(study.records.random["pen"].codes)
    matrices = [related, *gaussians, pens, np.diag(1 / study.records.weight)]
    for split, fit in enumerate(fits):
        rows = trait.training_rows(split)
        full = plain.Model(matrices, x, y, rows)
        additive, wide, narrow, pen_effects, _ = full.effects
        centre = (wide + narrow)[rows].mean()
        nonadditive = wide + narrow - centre
        fixed = full.fixed + np.array([centre, 0])

        target = y - x @ fixed - pen_effects
        genotyped_rows = rows & is_genotyped
        assert_allclose(targets[split][rows[is_genotyped]], target[genotyped_rows], atol=2e-3)
        gblup = plain.Model([related, np.eye(N)], x, target, genotyped_rows)
        gain = np.zeros(N)
        gain[is_genotyped] = bayes.values[split] - gblup.effects[0][is_genotyped]
        fixed -= np.linalg.lstsq(x[rows], gain[rows], rcond=None)[0]

        left_out = full.left_out
        if binary:
            left_out[is_genotyped[rows]] += bayes.left_out_values(split) - gblup.left_out
        residuals = y[rows] - x[rows] @ np.linalg.lstsq(x[rows], y[rows], rcond=None)[0]
        linear_fit = LinearFit(x[rows], y[rows], fixed, residuals.var(), left_out.copy)
        fixed, slope = trait.kind.calibrate(linear_fit)

        assert_allclose(fit.additive, slope * (additive + gain), atol=2e-3)
        assert_allclose(fit.nonadditive, slope * nonadditive, atol=2e-3)
        expected = x @ fixed + slope * (additive + gain + nonadditive + pen_effects)
        assert_allclose(linear_predictor(fit, study), expected, atol=2e-3)

    assert np.ptp(gain) > 0.05 and np.ptp(nonadditive) > 0.05 and np.ptp(pen_effects) > 0.05
    assert_allclose(fit.weights @ genotypes.standardised(), fit.additive[is_genotyped], atol=1e-4)
    assert np.array_equal(fit.inclusion, bayes.inclusion())
    assert np.array_equal(fit.regions, bayes.regions())

    centring = np.eye(N) - rows / rows.sum()
    gaussian_part = centring @ np.tensordot(full.variances[1:3], gaussians, 1) @ centring.T
    covariance = full.variances[0] * related + gaussian_part
    explained = np.sum(covariance[:, rows] @ full.p * covariance[:, rows], axis=1)
    assert_allclose(fit.reliability, explained / covariance.diagonal(), atol=2e-3)

    error_of_mean_weight = np.eye(rows.sum()) / study.records.weight[rows].mean()
    shares = plain.shares(full.variances, [*full.training_matrices[:-1], error_of_mean_weight])
    table = {row["component"]: row["share"] for row in fit.tables["variance"]}
    assert table.pop("interaction") == 0
    assert list(table) == ["genetic", "nonadditive", "pen", "residual"]
    assert_allclose(list(table.values()), np.add.reduceat(shares, [0, 1, 3, 4]), atol=1e-3)
