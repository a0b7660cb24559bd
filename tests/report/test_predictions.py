import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from genofit.report.predictions import calibration, roc_curve


def predictions(n, shift, decimals=12):
    rng = np.random.default_rng(0)
    predicted = (1 / (1 + np.exp(shift + rng.normal(size=n)))).round(decimals)
    return (rng.random(n) < predicted).astype(float), predicted


@pytest.mark.parametrize(
    ("n", "shift", "decimals"), [(60, 0, 12), (5000, 0, 1), (200_000, 6, 12), (200_000, 0, 12)]
)
def test_a_short_roc_curve_encloses_the_exact_auc(n, shift, decimals):
    observed, predicted = predictions(n, shift, decimals)
    x, y = roc_curve(observed, predicted)
    assert len(x) <= 300
    assert (x[0], y[0], x[-1], y[-1]) == (0, 0, 1, 1)
    area = np.diff(x) @ (y[1:] + y[:-1]) / 2
    assert area == pytest.approx(roc_auc_score(observed, predicted), abs=0.001)


def test_probabilities_that_crowd_at_the_ends_still_give_a_curve():
    predicted = np.r_[np.zeros(900), np.linspace(0.1, 1, 100)]
    assert len(calibration(predicted.round(), predicted)[0]) >= 5


@pytest.mark.parametrize("decimals", [12, 2])
def test_calibration_equals_scikit_learns(decimals):
    observed, predicted = predictions(3000, 1, decimals)
    predicted /= 3
    expected = calibration_curve(observed, predicted, n_bins=10, strategy="quantile")[::-1]
    np.testing.assert_allclose(calibration(observed, predicted), expected)
