import numpy as np
from numpy.testing import assert_allclose

from genofit.models.bayes import prior as constants
from genofit.models.bayes.gibbs import Tally
from genofit.models.bayes.layout import CHAINS
from genofit.models.bayes.prior import Prior


def test_updates_keep_the_prior_when_the_data_come_from_it():
    """Geweke's test: simulating data and updating in turn must leave the prior as it is."""
    rng, n, m = np.random.default_rng(4), 3, 30
    prior, z = Prior(n, m), rng.normal(size=(n, m))
    now, trace = prior.start(), []
    for _ in range(6000):
        weights, precisions, _ = prior.mixture(now)
        below = np.cumsum(weights / weights.sum(0), 0)[:-1, None]
        classes = (below < rng.random((m, CHAINS))).sum(0)
        effects = rng.normal(size=(m, CHAINS)) / np.take_along_axis(precisions, classes, 0) ** 0.5
        member = classes == np.arange(len(weights))[:, None, None]
        residual = rng.normal(size=(n, CHAINS)) * now.noise**0.5
        tally = Tally(member.sum(1), (member * effects**2).sum(1))
        prior.update(now, tally, z @ effects + residual, residual, rng)
        trace.append([now.background / prior.mean_background, *now.odds / prior.mean_odds])
        trace[-1].append(constants.NOISE_GUESS / now.noise)
    assert_allclose(np.mean(trace, (0, 2)), 1, atol=0.08)
