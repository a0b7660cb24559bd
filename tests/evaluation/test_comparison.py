import numpy as np
import pytest
from scipy.stats import pearsonr

from genofit.evaluation import disease, genetic
from genofit.evaluation.comparison import HeldOutPairs, compare
from genofit.evaluation.r2 import r_squared_interval

N, M = 400, 60


def ridge(x, y, alpha):
    return np.linalg.solve(x.T @ x + alpha * np.eye(x.shape[1]), x.T @ y)


def one_study(rng, columns, alphas, equal):
    """Two cross-validated models: their difference's row, and its value on fresh samples."""
    effects = rng.normal(size=M) * (rng.uniform(0.2, 1) / M) ** 0.5
    effects[M // 2 :] = effects[: M // 2] if equal else effects[M // 2 :]
    x, fold = rng.normal(size=(N, M)), np.arange(N) % 5
    y, judged, errors = x @ effects + rng.normal(size=N), {}, []
    for name, own, alpha in zip("ab", columns, alphas, strict=True):
        weights = np.zeros((5, M))
        for k in range(5):
            weights[k, own] = ridge(x[fold != k, own], y[fold != k], alpha)
        judged[name] = HeldOutPairs(np.arange(N), y, np.sum(x * weights[fold], axis=1), None)
        errors.append(np.mean(np.sum((weights - effects) ** 2, axis=1)))
    [row] = compare(judged, is_cross_validated=True)
    return row, (errors[1] - errors[0]) / (1 + effects @ effects)


@pytest.mark.slow
def test_the_interval_covers_the_same_models_difference_on_fresh_samples():
    rng = np.random.default_rng(0)
    studies = [one_study(rng, [slice(M), slice(40)], [100, 20], False) for _ in range(400)]
    coverage = np.mean(
        [row["difference_low"] < true < row["difference_high"] for row, true in studies]
    )
    print(coverage)
    assert 0.9 <= coverage <= 0.98


@pytest.mark.slow
def test_equally_good_models_are_seldom_called_different():
    rng, halves = np.random.default_rng(1), [slice(M // 2), slice(M // 2, M)]
    rows = [one_study(rng, halves, [100, 100], True)[0] for _ in range(400)]
    called = np.mean([row["difference_low"] * row["difference_high"] > 0 for row in rows])
    print(called)
    assert called <= 0.1


def test_a_gain_cannot_pass_what_the_covariates_leave():
    y = np.r_[np.zeros(20), 5.0]
    assert r_squared_interval(y, y, baseline=0.5 * y).high == pytest.approx(
        0.25 * 25 / y.var() / 21
    )


def test_a_correlations_interval_is_near_fishers_and_wider_over_groups():
    rng = np.random.default_rng(2)
    x, noise = rng.normal(size=(2, 2000))
    found, fisher = (
        genetic.correlation(x, x + noise, None),
        pearsonr(x, x + noise).confidence_interval(),
    )
    assert (found.low, found.high) == pytest.approx(fisher, abs=0.003)
    twins = genetic.correlation(np.tile(x, 4), np.tile(x + noise, 4), np.tile(np.arange(2000), 4))
    assert (twins.low, twins.high) == pytest.approx(fisher, abs=0.003)


def test_the_interval_of_the_gain_from_selection_allows_for_families():
    rng, family, covered = np.random.default_rng(0), np.arange(2000) // 50, []
    for _ in range(400):
        value, trait = rng.normal(size=(2, 40))[:, family] + rng.normal(size=(2, 2000))
        gain = genetic.selection_gain(value, trait, np.arange(2000), family)
        covered.append(gain.low < 0 < gain.high)
    assert 0.9 < np.mean(covered) < 0.98


def test_the_gain_from_selection_and_the_risk_by_tenth():
    value, trait = np.arange(100.0), np.arange(100.0) % 50
    gain = genetic.selection_gain(value, trait, np.arange(100), None)
    assert gain.value == pytest.approx(44.5 - 24.5)
    assert disease.risk_by_decile(value, value >= 85) == [[10, 0]] * 8 + [[10, 5], [10, 10]]


def test_models_that_differ_only_by_rounding_are_not_called_different():
    y = np.random.default_rng(3).normal(size=200)
    judged = {
        name: HeldOutPairs(np.arange(200), y, factor * y, None)
        for name, factor in (("a", 1e-14), ("b", 0))
    }
    [row] = compare(judged, is_cross_validated=True)
    assert row["difference_low"] < 0 < row["difference_high"]
