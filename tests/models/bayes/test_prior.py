"""The updates of the prior, against distributions that are known."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from genofit.models.bayes import factors
from genofit.models.bayes import prior as constants
from genofit.models.bayes.fast_start import FastStart
from genofit.models.bayes.kernel_data import FactorTerms, PassTotals
from genofit.models.bayes.layout import FAST_START, LANES
from genofit.models.bayes.prior import MixturePrior


def test_updates_keep_the_prior_when_the_data_come_from_it():
    """Geweke's test: simulating data and updating in turn must leave the prior as it is."""
    rng, n, m = np.random.default_rng(4), 3, 30
    prior, z = MixturePrior(np.full(LANES, float(n)), n, m), rng.normal(size=(n, m))
    now, trace = prior.draw_start(rng), []
    median = stats.betaprime(constants.ODDS_SHAPE, constants.ODDS_TAIL).median() * prior.usual_odds
    for _ in range(6000):
        weights, precisions, _ = prior.mixture(now)
        below = np.cumsum(weights / weights.sum(0), 0)[:-1, None]
        classes = (below < rng.random((m, LANES))).sum(0)
        effects = rng.normal(size=(m, LANES)) / np.take_along_axis(precisions, classes, 0) ** 0.5
        member = classes == np.arange(len(weights))[:, None, None]
        residual = rng.normal(size=(n, LANES)) * now.noise**0.5
        totals = PassTotals(member.sum(1), None, (member * effects**2).sum(1), None, None, None)
        prior.draw_mixture(now, totals, rng)
        prior.draw_scale_and_noise(now, totals, z @ effects + residual, residual, rng)
        trace.append([now.background / prior.mean_background, *2 * (now.odds > median)])
        trace[-1].append(constants.NOISE_SCALE / now.noise)
    assert_allclose(np.mean(trace, (0, 2)), 1, atol=0.08)


@pytest.mark.parametrize(("n_training", "usual_spread"), [(5000, 0.2), (250, 0.0125)])
def test_the_factors_steps_reach_a_known_posterior_and_otherwise_keep_the_prior(
    n_training, usual_spread
):
    """The slope has a normal likelihood about 1, and the intervals have none."""
    rng, trace = np.random.default_rng(5), []
    state = factors.VarianceFactors(np.zeros(200, int), 1, np.full(LANES, n_training))
    for _ in range(2000):
        windows, labels, slope = state.terms()
        flat = 0 * windows, 0 * labels
        evidence = FactorTerms(*flat, 12 * (1 - slope)), FactorTerms(*flat, 12 + 0 * slope)
        state.update(PassTotals(None, None, None, *evidence, None), rng)
        trace.append([state.slope[0].copy(), state.log_spreads[0].copy()])
    precision = 12 + factors.SLOPE_SD**-2
    mean = (12 + factors.SLOPE_MEAN / factors.SLOPE_SD**2) / precision
    assert_allclose(np.mean(trace, (0, 2)), [mean, np.log(usual_spread)], atol=0.06)
    assert_allclose(np.std(trace, (0, 2)), [precision**-0.5, factors.LOG_SPREAD_SD], rtol=0.1)


def test_the_fast_start_climbs_to_a_far_mode_and_comes_to_rest():
    mode = np.linspace(-3, 3, LANES)[None]
    position = np.zeros((1, LANES))
    fast_start = FastStart(n_components=1)
    for n_steps_left in range(len(FAST_START), 0, -1):
        steps = fast_start.steps(1e-6 * (mode - position), n_steps_left)
        position += steps
    assert_allclose(position, mode, atol=0.2)
    assert np.abs(steps).max() <= 0.15


def test_the_slopes_of_the_fast_start_are_those_of_the_log_posterior():
    """With independent variants, the posterior of the mixture is known in closed form."""
    rng, n, m = np.random.default_rng(6), 2000, 400
    prior = MixturePrior(np.full(LANES, float(n)), n, m)
    state = prior.draw_start(rng)
    estimates = rng.normal(size=(m, 1, 1)) * 0.04

    def densities(state):
        weights = np.vstack([np.ones(LANES), state.odds]) / (1 + state.odds.sum(axis=0))
        variances = np.vstack([state.background, prior.slab_variances]) + 1 / n
        return weights * stats.norm.pdf(estimates, scale=variances**0.5)

    def log_posterior(steps):
        moved = deepcopy(state)
        moved.move(steps)
        background = stats.expon.logpdf(moved.background, scale=prior.mean_background)
        shapes = constants.ODDS_SHAPE, constants.ODDS_TAIL
        odds = stats.betaprime.logpdf(moved.odds, *shapes, scale=prior.usual_odds)
        jacobian = np.log(moved.background) + np.log(moved.odds).sum(axis=0)
        likelihood = np.log(densities(moved).sum(axis=1)).sum(axis=0)
        return likelihood + background + odds.sum(axis=0) + jacobian

    chances = densities(state) / densities(state).sum(axis=1, keepdims=True)
    spread = state.background + 1 / n
    scores = chances[:, 0] * (estimates[:, 0] ** 2 / spread - 1) * state.background / spread / 2
    totals = PassTotals(None, chances.sum(axis=0), None, None, None, (scores.sum(axis=0), None))
    nudges = 1e-5 * np.eye(chances.shape[1])[..., None]
    expected = [(log_posterior(nudge) - log_posterior(-nudge)) / 2e-5 for nudge in nudges]
    assert_allclose(prior.slopes(state, totals), expected, atol=1e-4)
