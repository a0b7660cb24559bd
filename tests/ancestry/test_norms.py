import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor, LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from verification.populations import Populations, as_calls, with_missing

from genofit.ancestry import checks
from genofit.ancestry.norms import VARIANCE_SLOPE_SD, fit_norms, sum_residuals
from genofit.tables.labels import Labels


class Study:
    """People of any mix of two populations, whose true shares serve as their coordinate."""

    def __init__(self, n_panel, n_new=400):
        self.rng = np.random.default_rng(6)
        self.populations = Populations.drifted(400, [0.05, 0.4], self.rng)
        self.panel_shares = self.rng.dirichlet([0.3, 0.3], n_panel)
        self.shares = self.rng.dirichlet([0.3, 0.3], n_new)
        self.panel = self.populations.draw(self.panel_shares, self.rng)
        self.new = self.populations.draw(self.shares, self.rng)
        self.weights = self.rng.normal(size=(400, 1)) + np.diff(self.populations.frequencies)

    def z(self):
        norms, spread, _ = fit_norms(as_calls(self.panel), self.panel_shares[:, :1], self.weights)
        residuals = sum_residuals(as_calls(self.new), self.shares[:, :1], self.weights, norms)
        return spread.z(residuals, self.shares[:, :1])[:, 0]


def test_z_is_that_of_scikit_learns_two_regressions_on_the_whole_score():
    study = Study(n_panel=80)
    x, new_x = (
        study.panel_shares[:, :1],
        study.shares[:, :1].clip(*np.sort(study.panel_shares[:, 0])[[0, -1]]),
    )
    score = study.panel.T @ study.weights[:, 0]
    held_out = score - cross_val_predict(LinearRegression(), x, score, cv=LeaveOneOut())
    gamma = GammaRegressor(alpha=4 / VARIANCE_SLOPE_SD**2 / len(x) / 2, tol=1e-9)
    sd = np.sqrt(gamma.fit(x / x.std(), held_out**2).predict(new_x / x.std()))
    mean = LinearRegression().fit(x, score).predict(study.shares[:, :1])
    np.testing.assert_allclose(
        study.z(), (study.new.T @ study.weights[:, 0] - mean) / sd, atol=1e-4
    )


@pytest.mark.parametrize("side", ["new", "panel"])
def test_missing_calls_leave_z_near_the_truth(side):
    study = Study(n_panel=1500)
    share = {"new": 0.3, "panel": 0.12}[side]
    setattr(study, side, with_missing(getattr(study, side), share, study.rng))
    truth = study.populations.true_z(study.new, study.shares, study.weights)[:, 0]
    assert np.sqrt(np.mean((study.z() - truth) ** 2)) < 0.12


def test_a_sample_with_few_calls_gets_no_z():
    study = Study(n_panel=60, n_new=2)
    study.new[100:, 0] = -1
    assert np.isnan(study.z()).tolist() == [True, False]


def test_a_score_that_does_not_vary_in_the_panel_gets_no_z():
    study = Study(n_panel=60)
    study.panel[:10] = 2
    study.weights[10:] = 0
    assert np.isnan(study.z()).all()


def test_a_score_ruled_by_one_variant_is_known_not_to_be_normal():
    rng = np.random.default_rng(7)
    ruled = 6 * rng.binomial(2, 0.15, 1000) + rng.normal(size=1000)
    assert checks.percentile_error((ruled - ruled.mean()) / ruled.std()) > 10
    assert checks.percentile_error(rng.normal(size=1000)) == 0


def test_a_group_that_is_left_off_centre_is_named():
    groups = Labels(["a", "b"], np.repeat([0, 1], [500, 100]))
    z = np.random.default_rng(8).normal(size=600) + groups.codes
    assert checks.uneven_groups(z, groups) == ["b"]
