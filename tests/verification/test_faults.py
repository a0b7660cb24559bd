"""The suite can fail: it reports each known fault when that is put back."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from verification import suite
from verification.outcomes import MISSED

from genofit.evaluation.liability import observed_to_liability
from genofit.evaluation.r2 import r_squared

pytestmark = pytest.mark.acceptance


class Fault(NamedTuple):
    patched: str  # the name that is replaced
    replacement: Any
    only: str  # the studies in which to look, as for --only
    n_studies: int  # the first so many of those are run
    target: str  # the one that must be missed


def converted_as_if_linear(sample, prevalence):
    factor = observed_to_liability(prevalence, sample.observed.mean())
    return factor * r_squared(sample.observed, sample.predicted)


FAULTS = {
    "the baseline ignores weights": Fault(
        patched="genofit.models.baseline._needs_mixed_model",
        replacement=lambda study, trait: bool(study.records.random),
        only="null gblup alone weights covariates no_random normal small folds",
        n_studies=10,
        target="false claims",
    ),
    "the baseline ignores a joint model's other records": Fault(
        patched="genofit.models.gblup.method.GblupMethod.fit_joint_baseline",
        replacement=lambda method, study, traits: None,
        only="null gblup joint held_out_records normal small no_weights single_records",
        n_studies=4,
        target="false claims",
    ),
    "probabilities go into the formula for a linear R²": Fault(
        patched="genofit.evaluation.disease.liability_gain",
        replacement=converted_as_if_linear,
        only="liability ridge",
        n_studies=1,
        target="largest r2_liability",
    ),
    "nothing says that parents absorb the genetics": Fault(
        patched="genofit.study.relatives._warn_of_random_columns",
        replacement=lambda z, probes, study: None,
        only="absorption",
        n_studies=2,
        target="silent absorptions",
    ),
    "outliers are left out of the trait's variance": Fault(
        patched="genofit.models.bayes.response.ChainResponse.shift_variance",
        replacement=lambda response: np.zeros(response.target.shape[1]),
        only="far_values heavy_tailed",
        n_studies=12,
        target="bias of heritability with far outliers",
    ),
    "one carrier who is a case counts as proof": Fault(
        patched="genofit.models.bayes.outcome.doubtful_variants",
        replacement=lambda *arguments: np.empty(0, np.int64),
        only="far_values rare_cases",
        n_studies=6,
        target="false findings among eight cases",
    ),
    "dosages that barely vary are scaled up": Fault(
        patched="genofit.genotypes.counts.VariantStatistics.floored",
        replacement=lambda statistics, scale, ploidy: scale,
        only="coverage ridge dosages normal small",
        n_studies=3,
        target="largest weight per allele",
    ),
}


def verdict(fault):
    tasks = suite.plan_tasks(seed=1, replicates=10, only=fault.only.split())
    outcomes = suite.judge(suite.run_tasks(tasks[: fault.n_studies], workers=1))
    verdicts = {outcome.name: outcome.verdict for outcome in outcomes}
    assert verdicts["crashes"] != MISSED
    return verdicts[fault.target]


@pytest.mark.parametrize("fault", FAULTS.values(), ids=list(FAULTS))
def test_a_fault_that_is_put_back_is_reported(fault, monkeypatch):
    assert verdict(fault) != MISSED
    monkeypatch.setattr(fault.patched, fault.replacement)
    assert verdict(fault) == MISSED
