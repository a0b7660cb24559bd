"""Runs with `ancestry`, on populations whose allele frequencies, and so whose true z, are known."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
import runs
from cohorts import write_table
from exports import write_vcf
from openpyxl import load_workbook
from reference_panel import IDS, N_KNOWN, N_VARIANTS, NAMES, POSITIONS, World
from scipy import stats


def assert_near(table, true_z):
    assert np.sqrt(np.mean((table.z - true_z)[:N_KNOWN] ** 2)) < 0.17


def page_text(run):
    page = (run.results / "report.html").read_text()
    return " ".join(unescape(re.sub("<[^>]*>", " ", page.split("<body>")[1])).split())


def test_a_published_score_gets_its_true_z_among_others_and_alone(tmp_path):
    world = World(tmp_path)
    is_recessive = np.arange(N_VARIANTS) % 3 == 0
    world.write("patient", world.calls[:, 3:4], iid=["c3"])
    config = {
        "trained": {"pgs": {"path": world.write_score(is_recessive=is_recessive)}},
        "predict": {name: {"genotypes": tmp_path / name} for name in ("clinic", "patient")},
        "ancestry": world.ancestry,
    }
    run = runs.run(tmp_path, config)

    ancestry = run.table("ancestry/clinic")
    assert list(ancestry) == ["FID", "IID", "ancestry", "probability", "outside", "PC1", "PC2"]
    assert ancestry.ancestry[:N_KNOWN].tolist() == NAMES[world.groups[:N_KNOWN]].tolist()
    assert ancestry.outside.tolist() == [False] * N_KNOWN + [True]
    scores = run.table("scores/clinic/pgs/pgs")
    assert list(scores)[-3:] == ["ancestry", "z", "percentile"]
    assert_near(scores, world.true_z(world.weights, is_recessive))
    expected = np.where(ancestry.outside, np.nan, 100 * stats.norm.cdf(scores.z))
    np.testing.assert_allclose(scores.percentile, expected, atol=1e-6)
    assert run.table("scores/patient/pgs/pgs").z.item() == pytest.approx(scores.z[3], abs=1e-8)

    text = page_text(run)
    assert f"about {round(scores.percentile[3])} would have a lower score" in text
    assert "It is not a diagnosis." in text
    assert "group “<south>”, which has 300 people" in text
    assert '"clinic" has 1 sample unlike every group of the reference panel ("c40")' in text
    header = next(load_workbook(run.results / "ranking.xlsx")["pgs"].values)
    assert {"z", "percentile"} <= set(header)


@pytest.mark.acceptance
def test_own_models_and_a_gwas_are_adjusted_and_a_saved_model_serves_one_sequenced_person(tmp_path):
    world = World(tmp_path)
    calls = world.draw(np.zeros(300, int))
    world.write("study", calls)
    value = world.weights @ calls
    trait = pd.DataFrame({"IID": [f"s{i}" for i in range(300)], "size": value / value.std()})
    gwas = {"rsid": IDS, "effect_allele": "A", "other_allele": "G", "n": 50_000}
    gwas["z"] = 5 * world.weights
    (tmp_path / "withdrawn.txt").write_text("c0\n")
    config = {
        "genotypes": tmp_path / "study",
        "phenotypes": {"file": write_table(tmp_path / "traits.tsv", trait)},
        "covariates": {"pcs": 1},
        "models": {"gblup": {}, "kernel": {"estimator": "gblup", "params": {"kernel": "gaussian"}}},
        "trained": {"gwas": {"path": write_table(tmp_path / "gwas.tsv", pd.DataFrame(gwas))}},
        "predict": {"clinic": {"genotypes": tmp_path / "clinic", "remove": "withdrawn.txt"}},
        "ancestry": world.ancestry,
        "report": {"show_ids": False},
    }
    run = runs.run(tmp_path, config)
    iids = [f"c{i}" for i in range(N_KNOWN + 1)]
    assert run.table("ancestry/clinic").IID.tolist() == iids[1:]
    for name in ("gblup/size", "gwas/gwas"):
        weights = run.table(f"weights/{name}").set_index("id")
        of_a = weights.weight.where(weights.effect_allele == "A", -weights.weight)
        scores = run.table(f"scores/clinic/{name}").set_index("IID").reindex(iids)
        assert_near(scores, world.true_z(of_a.reindex(IDS, fill_value=0).to_numpy()))
    assert run.table("scores/clinic/kernel/size").z.isna().all()
    assert '"kernel, size" gets no `z`' in run.text
    assert "c40" not in page_text(run)

    # A VCF of one sample lists only the sites where it differs from the reference genome.
    spelling = {-1: "./.", 1: "0/1", 2: "1/1"}
    sites = zip(POSITIONS, IDS, world.calls[:, 5], strict=True)
    lines = [f"1 {place} {name} G A GT {spelling[call]}" for place, name, call in sites if call]
    vcf = write_vcf(tmp_path / "patient.vcf", ["c5"], lines)
    genome = tmp_path / "genome.fa"
    length = POSITIONS[-1]
    genome.write_text(f">1\n{'G' * length}\n")
    (tmp_path / "genome.fa.fai").write_text(f"1\t{length}\t3\t{length}\t{length + 1}\n")
    config = {
        "trained": {"saved": {"path": run.results / "models/gblup"}},
        "predict": {
            "patient": {"genotypes": vcf, "absent": "reference", "reference_genome": genome}
        },
        "ancestry": world.ancestry,
    }
    alone = runs.run(tmp_path / "alone", config)
    among_others = run.table("scores/clinic/gblup/size").set_index("IID").z["c5"]
    assert alone.table("scores/patient/saved/size").z.item() == pytest.approx(among_others)
    assert page_text(alone).startswith("What does this person's score mean?")
    assert "Top candidates" not in page_text(alone)


@pytest.mark.acceptance
def test_ancestry_alone_needs_no_score_and_is_kept_when_one_is_added(tmp_path):
    world = World(tmp_path)
    config = {"predict": {"clinic": {"genotypes": tmp_path / "clinic"}}, "ancestry": world.ancestry}
    run = runs.run(tmp_path, config)
    assert run.table("ancestry/clinic").outside.sum() == 1
    assert "1 cohort projected on a reference panel" in page_text(run)

    run = runs.run(tmp_path, config | {"trained": {"pgs": {"path": world.write_score()}}})
    assert "project_cohort_clinic" not in run.jobs
    assert_near(run.table("scores/clinic/pgs/pgs"), world.true_z(world.weights))


@pytest.mark.acceptance
def test_one_persons_raw_score_is_said_to_mean_nothing_alone(tmp_path):
    world = World(tmp_path)
    world.write("patient", world.calls[:, :1])
    config = {
        "trained": {"pgs": {"path": world.write_score()}},
        "predict": {"patient": {"genotypes": tmp_path / "patient"}},
    }
    run = runs.run(tmp_path, config)
    assert "z" not in run.table("scores/patient/pgs/pgs")
    assert "One person's raw score cannot be called high or low." in page_text(run)
    assert "It is not a diagnosis." in page_text(run)
