"""What the page says first of a disease, and of a score that points the wrong way."""

import html
import re

import pytest
from report.finished import Made

from genofit.notices import collecting
from genofit.report.words import p_value
from genofit.scoring.direction import warn_of_direction
from genofit.steps.job import Job
from genofit.steps.report import write_report


def odds_ratio(value, low, high, p):
    return {"or_per_sd": value, "or_per_sd_low": low, "or_per_sd_high": high, "p_value": p}


NO_GAIN = {"gain": 0.001, "gain_low": -0.002, "gain_high": 0.004}
AUCS = {"auc_score": 0.63, "auc_covariates": 0.76, "auc_full": 0.77, "auc_gain": 0.01}
RARE = NO_GAIN | AUCS | {"auc_gain_low": -0.004, "auc_gain_high": 0.024, "n_cases": 45_000}
CLEAR = odds_ratio(1.63, 1.31, 2.02, 8.2e-6)
ONLY_THE_DISEASE = {"ridge": {"traits": ["trait1"]}}


def page_text(folder, **shape):
    write_report(Job(Made(chunks={"1": 2}, **shape).write(folder), "write_report"))
    text = re.sub("<[^>]+>", " ", (folder / "report.html").read_text())
    return " ".join(html.unescape(text).split())


def test_a_clear_odds_ratio_leads_though_r2_gains_nothing(tmp_path):
    test = odds_ratio(1.2, 0.8, 1.8, 0.38)
    text = page_text(tmp_path, models=ONLY_THE_DISEASE, cv=RARE | CLEAR, test=test)
    assert (
        "Genotypes are clearly associated with being a case: the odds ratio is 1.63 per standard "
        "deviation of genetic value, allowing for age (95% interval 1.31 to 2.02, p = 8e-6)."
    ) in text
    assert "from 0.760 by age to 0.770, which is no clear gain (−0.004 to 0.024)." in text
    assert "18.0% of the 10% with the highest genetic values, against 9.0% overall" in text
    assert "The test set has no clear odds ratio: 1.20 (0.80 to 1.80, p = 0.38)." in text
    assert "Genotypes alone have an AUC of 0.630. The covariates alone have" in text
    assert "and both together 0.770." in text
    assert "do not clearly raise" not in text and "Do not choose by this list" not in text


@pytest.mark.acceptance
def test_an_unclear_odds_ratio_claims_nothing(tmp_path):
    text = page_text(tmp_path, models=ONLY_THE_DISEASE, cv=RARE | odds_ratio(1.1, 0.9, 1.3, 0.3))
    assert "is not clearly associated" in text and "Do not choose by this list" in text
    assert "They take the AUC" not in text


@pytest.mark.acceptance
def test_a_reversed_score_gets_no_credit_for_its_r2(tmp_path):
    genetic_r = {"genetic_r": -0.4, "genetic_r_low": -0.5, "genetic_r_high": -0.3}
    cv = genetic_r | AUCS | odds_ratio(0.6, 0.5, 0.7, 1e-9) | {"points_wrong_way": True}
    text = page_text(tmp_path, cv=cv)
    assert text.count("The score points the wrong way") == 2
    assert text.count("This list is upside down") == 2 and "predict a further" not in text


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (odds_ratio(0.6, 0.5, 0.7, 1e-9), "fewer cases (odds ratio per SD 0.60"),
        (odds_ratio(0.9, 0.7, 1.1, 0.3) | {"genetic_r_high": -0.01}, None),
        ({"genetic_r": -0.2, "genetic_r_low": -0.3, "genetic_r_high": -0.1}, "lower values"),
        ({"genetic_r_high": 0.02}, None),
    ],
)
def test_only_a_clearly_reversed_score_is_warned_of(row, words):
    with collecting() as notices:
        warn_of_direction([row], "pgs", "ill", "clinic")
    assert [words in notice.text for notice in notices] == ([True] if words else [])


def test_p_values_keep_their_size():
    assert [p_value(p) for p in (0.5, 0.0123, 8.2e-6, 3e-120, 0.0)] == [
        "0.50",
        "0.012",
        "8e-6",
        "3e-120",
        "< 1e-300",
    ]
