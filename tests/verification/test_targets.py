"""Measurements become the right verdicts."""

import numpy as np
import pandas as pd
from verification import outcomes
from verification.checks import coverage, null
from verification.features import FEATURES, scenario_with
from verification.measurement import Measurement


def rows_of(measurements, *levels):
    scenario = dict(zip(FEATURES, scenario_with(*levels), strict=True))
    return pd.DataFrame([measurement._asdict() | scenario for measurement in measurements])


def verdicts(check, *tables):
    rows = pd.concat(tables, ignore_index=True)
    return {outcome.name: outcome.verdict for outcome in check.judge(rows)}


def intervals(n_covering, n_missing):
    truths = [0.2] * n_covering + [0.4] * n_missing
    return [Measurement("r2", 0.2, truth, low=0.1, high=0.3) for truth in truths]


def test_coverage_must_be_neither_too_low_nor_too_high():
    assert verdicts(coverage, rows_of(intervals(950, 50)))["coverage of r2"] == outcomes.MET
    assert verdicts(coverage, rows_of(intervals(910, 90)))["coverage of r2"] == outcomes.NEAR
    assert verdicts(coverage, rows_of(intervals(850, 150)))["coverage of r2"] == outcomes.MISSED
    assert verdicts(coverage, rows_of(intervals(1000, 0)))["coverage of r2"] == outcomes.MISSED


def test_one_kind_of_trait_cannot_hide_among_the_others():
    verdict = verdicts(coverage, rows_of(intervals(950, 20)), rows_of(intervals(10, 20), "binary"))
    assert verdict["coverage of r2"] == outcomes.MET
    assert verdict["coverage of r2: binary"] == outcomes.MISSED


def test_one_pair_of_features_cannot_hide_among_the_others():
    honest = rows_of([Measurement("false_claim", 0.0)] * 500)
    faulty = rows_of([Measurement("false_claim", 1.0)] * 5, "gblup", "weights")
    verdict = verdicts(null, honest, faulty)
    assert verdict["false claims"] == outcomes.MET
    assert verdict["pairs with too many false claims"] == outcomes.MISSED


def test_an_interval_that_is_never_given_is_missing():
    rows = rows_of([Measurement("genetic_correlation", 0.5, 0.5, np.nan, np.nan)])
    assert verdicts(coverage, rows)["coverage of genetic_correlation"] == outcomes.MISSING


def test_too_few_studies_neither_meet_nor_miss_a_target():
    assert verdicts(coverage, rows_of(intervals(19, 1)))["coverage of r2"] == outcomes.UNDECIDED
    assert verdicts(coverage, rows_of(intervals(18, 2)))["coverage of r2"] == outcomes.UNDECIDED
    assert verdicts(coverage, rows_of(intervals(10, 10)))["coverage of r2"] == outcomes.MISSED


def test_a_bias_is_undecided_until_its_standard_error_is_small():
    def verdict(errors):
        rows = rows_of([Measurement("heritability", 0.3 + error, 0.3) for error in errors])
        return outcomes.bias("bias", rows).verdict

    assert verdict([-0.1, 0.1] * 5) == outcomes.UNDECIDED
    assert verdict([-0.1, 0.1] * 50) == outcomes.MET
    assert verdict([0.0, 0.2] * 50) == outcomes.MISSED
