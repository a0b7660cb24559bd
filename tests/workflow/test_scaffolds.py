"""Assemblies with many contigs."""

import re

import numpy as np
import pytest
from cohorts import random_calls, write_fileset, write_table
from harness import job_records
from runs import cohort_config, run


def test_rare_variants_on_small_scaffolds_cost_nothing(small, tmp_path):
    rng, rare = np.random.default_rng(0), np.zeros((300, 20))
    for column in rare.T:
        column[rng.choice(300, 2, replace=False)] = 1
    contigs = [*(1 + np.arange(120) // 40), *(f"scaffold{number}" for number in range(20))]
    config = cohort_config(small.folder, "mass")
    without = run(tmp_path / "without", config)
    write_fileset(small.folder / "genotypes", np.hstack([small.calls, rare]), chromosome=contigs)
    result = run(tmp_path, config)
    r2 = [each.table("r2/summary").r2[0] for each in (result, without)]
    assert r2[0] == pytest.approx(r2[1], abs=0.015)
    assert result.table("weights/ridge/mass").weight.abs().max() < 2


@pytest.mark.acceptance
@pytest.mark.parametrize("size", ["auto", 50])
def test_five_thousand_contigs_are_pooled_and_their_signal_found(small, tmp_path, size):
    calls = random_calls(np.random.default_rng(0), 300, 10_000)
    write_fileset(
        small.folder / "genotypes", calls, chromosome=[f"s{j // 2}" for j in range(10_000)]
    )
    y = np.nan_to_num(calls[:, 5000], nan=1) + np.random.default_rng(1).normal(0, 0.7, 300)
    write_table(small.folder / "phenotypes.tsv", small.phenotypes.assign(mass=y))
    result = run(tmp_path, cohort_config(small.folder, "mass", chunks={"variants": size}))
    number, unit = re.search(r"(\d+) (s|min) of CPU time", result.text).groups()
    spent = sum(record["cpu_seconds"] for record in job_records(tmp_path))
    print(f"{size}: {spent:.0f} CPU s on a plan of {number} {unit}")
    chunks = result.table("r2/chunks")
    assert len(chunks) == (100 if size == "auto" else 5000)
    assert chunks.chrom[chunks.r2.idxmax()] == ("s2500..s2549" if size == "auto" else "s2500")
    assert result.table("r2/summary").r2[0] > 0.1
