"""The steps of `ancestry` against the memory rule, and against their declared costs."""

import pandas as pd
import pytest
from cohorts import write_table
from harness import job_records, planned_mb, run_workflow
from simulate import simulate

pytestmark = pytest.mark.acceptance

STEPS = ("project_cohort", "score_reference", "adjust_scores", "write_scores", "write_report")


def peaks(folder, n_samples, n_panel, n_variants):
    """Return each step's peak, having checked it against the plan."""
    cohort, panel = (simulate(folder, n, n_variants) / "genotypes" for n in (n_samples, n_panel))
    groups = pd.DataFrame({"IID": [f"s{i}" for i in range(n_panel)], "group": "one"})
    score = pd.DataFrame({"rsID": [f"v{j}" for j in range(n_variants)], "effect_allele": "A"})
    config = {
        "trained": {
            "pgs": {"path": str(write_table(folder / "pgs.txt", score.assign(effect_weight=1)))}
        },
        "predict": {"new": {"genotypes": str(cohort)}},
        "ancestry": {
            "reference": str(panel),
            "groups": str(write_table(folder / "groups.tsv", groups)),
        },
    }
    place = folder / f"run{n_variants}"
    run_workflow(place, config)
    peak_of_step = {}
    for record in job_records(place):
        step = record["step"]
        if step in STEPS:
            print(record, f"planned: {planned_mb(place, step)} MB")
            assert record["peak_mb"] < planned_mb(place, step), step
            peak_of_step[step] = record["peak_mb"]
    return peak_of_step


def test_ten_times_the_variants_raises_no_peak_by_a_fifth(tmp_path):
    small, large = (peaks(tmp_path, 6000, 1500, n_variants) for n_variants in (2000, 20_000))
    assert max(large[step] / small[step] for step in STEPS) <= 1.2


def test_many_samples_on_the_largest_panel_stay_under_a_gigabyte(tmp_path):
    assert max(peaks(tmp_path, 100_000, 5500, 1000).values()) < 1000
