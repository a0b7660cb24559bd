"""Planted causal regions are the peaks of `r2_drop`."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import runs
from cohorts import random_calls, write_fileset, write_table
from report import reading

from genofit.config.regions import parse_region

pytestmark = pytest.mark.acceptance


def assert_peaks(run, page, trait, planted):
    """`planted` holds a chromosome and a position for each region."""
    chunks = run.table("r2/chunks").query("trait == @trait and model == 'ridge'")
    drops = chunks.r2_drop.sort_values(ascending=False).to_numpy()
    assert drops[len(planted) - 1] > 2 * drops[len(planted)]
    rows = reading.table_rows(reading.section(page, trait).locator(".leaders").first)
    assert len(rows) >= len(planted)
    peaks = [parse_region(row[0]) for row in rows[: len(planted)]]
    for chrom, position in planted:
        assert any(peak.chrom == chrom and peak.start <= position <= peak.end for peak in peaks)


def test_in_the_example(tmp_path, open_page):
    command = ["-m", "snakemake", "-s", runs.REPO / "Snakefile", "--directory", tmp_path, "-c2"]
    subprocess.run([sys.executable, *command], check=True)
    run = runs.Run(tmp_path, tmp_path / "results")
    page = open_page(run.results / "report.html")
    causal = pd.read_csv(tmp_path / "example_data/causal.tsv", sep="\t", dtype={"chrom": str})
    assert set(causal.trait) == {"height", "disease"}
    for trait, regions in causal.groupby("trait"):
        assert_peaks(run, page, trait, list(zip(regions.chrom, regions.start, strict=True)))


def full_siblings(rng, families, siblings, n_variants):
    """One chromosome, with a crossover every 50 variants."""
    founders = (random_calls(rng, 4 * families, n_variants, missing=0) > 1).astype(float)
    parent = np.repeat(np.arange(2 * families), siblings)[:, None]
    crossings = np.cumsum(rng.random((len(parent), n_variants)) < 0.02, axis=1)
    side = (crossings + rng.integers(2, size=parent.shape)) % 2
    gametes = founders[2 * parent + side, np.arange(n_variants)]
    return gametes.reshape(families, 2, siblings, -1).sum(axis=1).reshape(-1, n_variants)


def test_in_large_families_where_every_chunk_predicts(tmp_path, open_page):
    rng, families, siblings, causal = np.random.default_rng(0), 20, 75, [175, 625, 1075]
    calls = np.hstack([full_siblings(rng, families, siblings, 150) for _ in range(10)])
    write_fileset(tmp_path / "genotypes", calls, n_chromosomes=10)
    parts = [(0.07, calls[:, j - 2 : j + 3] @ rng.normal(size=5)) for j in causal]
    parts.append((0.1, calls @ rng.normal(size=calls.shape[1])))
    parts.append((0.35, np.repeat(rng.normal(size=families), siblings)))
    parts.append((0.34, rng.normal(size=len(calls))))
    value = sum(np.sqrt(share) * part / part.std() for share, part in parts)
    table = pd.DataFrame({"IID": [f"s{i}" for i in range(len(calls))], "size": value})
    phenotypes = {"file": write_table(tmp_path / "phenotypes.tsv", table)}
    run = runs.run(tmp_path, {"genotypes": tmp_path / "genotypes", "phenotypes": phenotypes})

    gains = run.table("r2/chunks").gain
    assert gains.min() > 0.1 and gains.sum() > 5
    page = open_page(run.results / "report.html")
    assert "close relative" in page.locator("#warnings").inner_text()
    assert_peaks(run, page, "size", [(str(j // 150 + 1), 1000 * (j + 1)) for j in causal])


def test_beside_a_covariate_that_explains_most_of_the_trait(tmp_path, open_page):
    rng, n = np.random.default_rng(0), 1000
    calls = random_calls(rng, n, 1000, missing=0)
    write_fileset(tmp_path / "genotypes", calls, n_chromosomes=10)
    age, noise = rng.normal(size=(2, n))
    signal = calls[:, 170:180] @ rng.normal(size=10)
    table = pd.DataFrame({"IID": [f"s{i}" for i in range(n)], "age": age, "luck": 10 * age + noise})
    table["size"] = table.luck + 0.5 * signal / signal.std()
    file = write_table(tmp_path / "phenotypes.tsv", table)
    config = {
        "genotypes": tmp_path / "genotypes",
        "phenotypes": {"file": file, "traits": ["size", "luck"]},
        "covariates": {"file": file, "columns": ["age"]},
    }
    run = runs.run(tmp_path, config)
    page = open_page(run.results / "report.html")
    assert run.table("r2/chunks").r2_drop.max() < 0.005
    assert_peaks(run, page, "size", [("2", 175_000)])
    assert "No region stands out" in reading.section(page, "luck").inner_text()
