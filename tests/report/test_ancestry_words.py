import math

import numpy as np
import pytest

from genofit.ancestry.checks import ScoreCheck
from genofit.ancestry.groups import Placement
from genofit.outputs import SUMMARY
from genofit.report.ancestry import PersonalScore, summarise_by_group
from genofit.report.ancestry_figure import draw_projection
from genofit.tables.labels import Labels

SOUND = ScoreCheck(100, 100, 1.0, has_z=True, percentile_error=0, uneven_groups=[])


def personal(percentile, called_share=1.0, check=SOUND):
    return PersonalScore("pgs", "height", check, 0.0, percentile, called_share)


@pytest.mark.parametrize(
    ("percentile", "headline"),
    [
        (0.02, "Below the 1st percentile."),
        (12.4, "About the 12th percentile."),
        (82.6, "About the 83rd percentile."),
        (99.98, "Above the 99th percentile."),
        (math.nan, "No percentile."),
    ],
)
def test_a_percentile_is_never_said_to_be_0_or_100(percentile, headline):
    assert personal(percentile).headline == headline


def test_absent_variants_and_missing_calls_together_earn_a_caveat():
    check = SOUND._replace(variance_share=0.9)
    assert personal(50, check=check).caveats == []
    [caveat] = personal(50, called_share=0.9, check=check).caveats
    assert "Only 81% of the score's variance" in caveat


@pytest.mark.parametrize(
    ("low", "is_reversed", "caveats"),
    [(1.2, False, []), (0.9, False, ["did not clearly predict"]), (0.4, True, ["the wrong way"])],
)
def test_a_score_that_failed_its_test_says_so_beside_the_percentile(low, is_reversed, caveats):
    statistics = {"n_samples": 500, "or_per_sd_low": low, "points_wrong_way": is_reversed}
    row = SUMMARY.with_all_columns(statistics)
    score = PersonalScore("pgs", "cad", SOUND, 2.0, 97.7, 1.0, evaluations=[row])
    for expected, sentence in zip(caveats, score.caveats, strict=True):
        assert expected in sentence


def test_the_top_tenth_is_counted_before_and_after_the_adjustment():
    group = np.repeat([0, 1, 2], [20, 18, 2])
    placement = Placement(group, np.ones(40), np.zeros(40, bool))
    percentile = np.tile(np.arange(20) * 5.0, 2)
    raw = percentile + 1000 * (group == 0)
    high, low = summarise_by_group(["high", "low", "few"], placement, raw, raw, percentile)
    assert (high.raw_top_share, high.percentile_top_share) == (0.2, 0.1)
    assert (low.n_samples, low.raw_top_share) == (18, 0)


@pytest.mark.parametrize(("n_components", "n_axes"), [(1, 0), (3, 4)])
def test_the_figure_suits_any_number_of_components(n_components, n_axes):
    points = np.random.default_rng(0).normal(size=(10, n_components))
    placement = Placement(np.zeros(1, int), np.ones(1), np.zeros(1, bool))
    svg = draw_projection("new", points[:1], placement, points, Labels(["a"], np.zeros(10, int)))
    assert svg.count(">PC") == n_axes
