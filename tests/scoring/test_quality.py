import numpy as np
import pytest

from genofit.errors import ConfigError
from genofit.scoring import quality
from genofit.scoring.weights import Weights
from genofit.tables.covariate_columns import Covariate
from genofit.tables.encoding import learn_encoding


def observe(calls):
    called = ~np.isnan(calls)
    everything = np.ones(calls.shape[1], bool)
    return quality.PanelCalls(len(calls), everything, called.sum(axis=0), np.nansum(calls, axis=0))


@pytest.mark.parametrize("n_samples", [1, 5, 300])
def test_a_cohort_like_the_training_one_raises_nothing_however_small(caplog, n_samples):
    rng = np.random.default_rng(n_samples)
    frequency = rng.uniform(0.01, 0.99, 2000)
    inbred = 2.0 * (rng.random((n_samples, 2000)) < frequency)
    inbred[rng.random(inbred.shape) < 0.02] = np.nan
    quality.warn_of_variants("c", "variants", observe(inbred), frequency)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda p: 1 - p, "labels may be swapped"), (lambda p: p[::-1], "another population")],
)
def test_far_frequencies_come_with_their_likely_cause(caplog, change, cause):
    rng = np.random.default_rng(0)
    frequency = rng.uniform(0.05, 0.95, 500)
    calls = rng.binomial(2, change(frequency), (200, 500)).astype(float)
    quality.warn_of_variants("c", "variants", observe(calls), frequency)
    assert cause in caplog.text


class Loadings(Weights):
    ploidy = 2

    def __init__(self, weights, mean):
        self.weights, self.means, self.columns = weights, mean, ["a", "b"]

    def variants(self):
        raise NotImplementedError

    def mean(self):
        return self.means

    def column(self, place):
        return self.weights[:, place]


def test_components_from_a_part_of_their_variants_are_not_shrunk():
    rng = np.random.default_rng(0)
    frequency = np.clip(rng.uniform(0.2, 0.8, 3000) + 0.15 * rng.normal(size=(3, 3000)), 0.05, 0.95)
    calls = rng.binomial(2, frequency[np.arange(600) % 3])
    mean = calls.mean(axis=0)
    scale = np.sqrt(mean * (1 - mean / 2))
    weights = np.linalg.svd((calls - mean) / scale, full_matrices=False)[2][:2].T / scale[:, None]
    whole, present = (calls - mean) @ weights, rng.random(3000) < 0.1
    part = (
        (calls - mean)
        * present
        @ weights
        @ quality.completion(Loadings(weights, mean), present, "c")
    )
    np.testing.assert_allclose(np.linalg.lstsq(whole, part, rcond=None)[0], np.eye(2), atol=1e-6)
    with pytest.raises(ConfigError, match="cannot be evaluated"):
        quality.completion(Loadings(weights, mean), np.arange(3000) < 5, "c")


@pytest.mark.parametrize(
    ("training", "theirs", "warns"),
    [
        ([1, 2] * 50, [0, 1] * 50, True),
        ([1, 2] * 50, [2], False),
        (range(20, 70), np.arange(20, 70) * 12, True),
        (range(20, 70), np.arange(20, 70) / 10, True),
        (range(20, 70), range(15, 75), False),
        (range(20, 70), [69], False),
    ],
)
def test_a_covariate_in_another_unit_or_coding_is_pointed_out(caplog, training, theirs, warns):
    ours, theirs = (Covariate("x", np.array(each, float), False) for each in (training, theirs))
    [term] = learn_encoding([ours], np.arange(len(training))).terms
    quality.warn_of_range("c.tsv", term, theirs)
    assert ("one unit and coding" in caplog.text) == warns
