"""Intervals allow for cross-validation and for far values."""

import numpy as np
import pytest
from scipy.stats import kurtosis

from genofit import outputs
from genofit.evaluation import genetic
from genofit.evaluation.kurtosis import odds_factor
from genofit.in_process import Columns, run_study


def test_a_correlation_of_fitted_noise_needs_twice_the_variance():
    rng = np.random.default_rng(0)
    fold = np.arange(100) % 5
    x = rng.normal(size=(100, 300))
    smoother = x @ x.T * (fold[:, None] != fold)
    traits = rng.normal(size=(400, 100))

    def coverage(inflation):
        estimates = [genetic.correlation(smoother @ y, y, None, inflation) for y in traits]
        return np.mean([estimate.low < 0 < estimate.high for estimate in estimates])

    assert coverage(1) < 0.88
    assert 0.92 < coverage(2) < 0.98


def test_only_tails_heavier_than_the_normals_move_a_bound():
    rng = np.random.default_rng(1)
    heavy = rng.lognormal(size=500)
    expected = np.exp(1.2 * np.sqrt(kurtosis(heavy) / 500))
    assert odds_factor(heavy - heavy.mean()) == pytest.approx(expected)
    assert odds_factor(rng.uniform(-1, 1, 500)) == odds_factor(np.zeros(5)) == 1


@pytest.mark.parametrize(("n_cases", "warns"), [(8, True), (60, False)])
def test_a_variance_that_rests_on_few_cases_gets_a_warning(n_cases, warns):
    calls = np.random.default_rng(2).binomial(2, 0.3, (150, 40)).astype(float)
    table = Columns.of_samples(range(150), y=(np.arange(150) < n_cases).astype(int))
    settings = {"phenotypes": {"file": table}, "validation": {"folds": 0}, "models": {"gblup": {}}}
    results = run_study(calls, settings)
    assert ("few_far_values" in [notice.kind for notice in results.notices]) == warns
    for row in results.rows(outputs.VARIANCE):
        assert 0 <= row["share_low"] <= row["share"] <= row["share_high"] <= 1
