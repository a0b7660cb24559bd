"""The suite can fail: it reports each known fault when that is put back."""

from typing import Any, NamedTuple

import pytest
from verification import suite, targets

pytestmark = pytest.mark.acceptance


class Fault(NamedTuple):
    patched: str  # the name that is replaced
    replacement: Any
    only: list[str]  # the studies in which to look, as for --only
    replicates: int
    target: str  # the one that must be missed


FAULTS = {
    "the baseline ignores weights": Fault(
        patched="genofit.models.baseline._needs_mixed_model",
        replacement=lambda study, trait: bool(study.records.random),
        only=["null", "gblup", "alone", "weights", "covariates", "no_random", "normal", "small"],
        replicates=1,
        target="false claims",
    ),
    "the baseline ignores a joint model's other records": Fault(
        patched="genofit.models.gblup.method.GblupMethod.fit_joint_baseline",
        replacement=lambda method, study, traits: None,
        only=["null", "gblup", "joint", "held_out_records", "normal", "small", "calls"],
        replicates=1,
        target="false claims",
    ),
}


def verdict(fault):
    tasks = suite.plan_tasks(seed=1, replicates=fault.replicates, only=fault.only)
    outcomes = targets.judge(suite.run_tasks(tasks, workers=1))
    verdicts = {outcome.name: outcome.verdict for outcome in outcomes}
    assert verdicts["crashes"] == targets.MET
    return verdicts[fault.target]


@pytest.mark.parametrize("fault", FAULTS.values(), ids=list(FAULTS))
def test_a_fault_that_is_put_back_is_reported(fault, monkeypatch):
    assert verdict(fault) in (targets.MET, targets.NEAR)
    monkeypatch.setattr(fault.patched, fault.replacement)
    assert verdict(fault) == targets.MISSED
