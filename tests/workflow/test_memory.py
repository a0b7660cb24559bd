"""The memory rule, and the resource model against measured peaks."""

import re

import pytest
from harness import job_records, run_workflow
from simulate import ridge_config, simulate

from genofit.cluster.resources import SNAKEMAKE_MB

pytestmark = pytest.mark.acceptance


@pytest.fixture(scope="module")
def peaks(tmp_path_factory):
    """Runs a simulated cohort, checks each job against the plan, and gives each step's peak."""
    folder = tmp_path_factory.mktemp("memory")

    def measure(n_samples, n_variants, traits=1, model="ridge", chunk=1000):
        cohort, place = simulate(folder, n_samples, n_variants), tmp_path_factory.mktemp("run")
        config = ridge_config(cohort, traits, models={model: {}}, chunks={"variants": chunk})
        usage, found = run_workflow(place, config), {}
        plan = (place / "snakemake.log").read_text()
        for record in job_records(place):
            step, peak = record["step"], record["peak_mb"]
            planned = int(re.search(rf"^  {step} .*? ([\d,]+) MB", plan, re.M)[1].replace(",", ""))
            print(f"{model} {n_samples} x {n_variants}, {step}: {peak:.0f} of {planned} MB")
            assert peak < planned, step
            # On a cluster, the request gains room for Snakemake, whose processes take 160 MB each.
            assert planned + SNAKEMAKE_MB <= 2 * (peak + 160) + 300, step
            found[step] = max(peak, found.get(step, 0))
        assert usage.peak_mb < 1000
        return found

    measure(500, 3000)  # compiles the kernels
    return measure


@pytest.mark.parametrize(
    ("model", "n_samples", "fewer"), [("ridge", 20_000, 10_000), ("linear", 5000, 2000)]
)
def test_ten_times_the_variants_raises_no_peak_by_a_fifth(peaks, model, n_samples, fewer):
    chunk = fewer // 10
    small, large = (peaks(n_samples, m, model=model, chunk=chunk) for m in (fewer, 10 * fewer))
    growth = {step: round(large[step] / small[step], 2) for step in small}
    print(growth)
    assert max(growth.values()) <= 1.2, growth


def test_many_samples_stay_under_a_gigabyte(peaks):
    assert max(peaks(200_000, 5000).values()) < 1000


def test_many_chunks_and_traits_stay_under_a_gigabyte(peaks):
    assert max(peaks(50_000, 10_000, traits=5, chunk=10).values()) < 1000
