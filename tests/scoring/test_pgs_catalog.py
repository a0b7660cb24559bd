"""The scoring files of `snakemake pgs_catalog`, as genofit, plink2 and the Catalog read them."""

import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cohorts import simulate
from needs import program
from runs import assert_refused, run

from genofit.errors import UserError
from genofit.notices import collecting
from genofit.scoring.pgs_catalog import ScoreLabels, write_scoring_file
from genofit.scoring.published import open_trained

HEADER = "id effect_allele weight other_allele chrom pos frequency inclusion cm"
ROWS = ["rs1 A 0.25 G 1 100 0.1 NA NA", "rs2 CT -1.5e-07 C X 200 0.5 NA NA"]
LABELS = ScoreLabels("bayes_ldl", "bayes", "LDL (1 = high)\nin adults", "hg19")


def export(tmp_path, rows=ROWS, labels=LABELS):
    weights = tmp_path / "ldl.tsv"
    weights.write_text("".join(f"{line}\n" for line in [HEADER, *rows]).replace(" ", "\t"))
    with collecting() as notices:
        write_scoring_file(weights, tmp_path / "ldl.txt.gz", labels)
    return tmp_path / "ldl.txt.gz", [notice.kind for notice in notices]


def test_an_exported_score_comes_back_as_it_was(tmp_path):
    path, warnings = export(tmp_path)
    score = open_trained("back", {"path": path, "trait": None})
    assert (score.build, warnings) == ("GRCh37", [])
    assert list(score.weights.variants().effect_allele) == ["A", "CT"]
    assert list(score.weights.column(0)) == [0.25, -1.5e-07]
    assert list(score.weights.mean()) == [0.2, 1.0]
    assert b"\n#trait_reported=LDL (1 high) in adults\n" in gzip.decompress(path.read_bytes())


def test_what_the_catalog_would_miss_is_warned_of(tmp_path):
    path, warnings = export(tmp_path, ["m1 A 1 G 0 0 0.5 NA NA"], LABELS._replace(build="B73v5"))
    assert warnings == ["exported_without_build", "exported_without_position"]
    text = gzip.decompress(path.read_bytes()).decode()
    assert "#genome_build=NR\n" in text and text.endswith("\nm1\t\t\tA\tG\t1\t0.5\n")


def test_weights_of_unnamed_alleles_are_refused(tmp_path):
    with pytest.raises(UserError, match='no alleles of "m1"'):
        export(tmp_path, ["m1 ALT 1 REF 1 5 0.5 NA NA"])
    assert [path.name for path in tmp_path.iterdir()] == ["ldl.tsv"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    simulate(folder, n_samples=200, n_variants=60, missing=0)
    config = {
        "genotypes": "genotypes",
        "genotype_options": {"build": "hg38"},
        "phenotypes": {"file": "phenotypes.tsv", "traits": ["mass", "ill"]},
        "validation": {"folds": 0},
        "models": {"gblup": {}},
    }
    result = run(folder, config, "--cores", "1", "pgs_catalog")
    assert f"The scoring files are in {result.results / 'pgs_catalog'}" in result.text
    return result


@pytest.mark.acceptance
@pytest.mark.parametrize("trait", ["mass", "ill"])
def test_plink2_gives_the_models_own_values(exported, trait):
    script = (
        f"zgrep -v '^#' results/pgs_catalog/gblup/{trait}.txt.gz > score.txt\n"
        f"{program('plink2')} --bfile genotypes --score score.txt 1 4 6 header-read cols=+scoresums"
    )
    subprocess.run(["bash", "-ec", script], cwd=exported.folder, check=True, capture_output=True)
    sums = pd.read_csv(exported.folder / "plink2.sscore", sep="\t").effect_weight_SUM
    values = exported.table(f"predictions/gblup/{trait}").genetic_value
    assert values.std() > 0.05
    np.testing.assert_allclose(sums - sums.mean(), values, atol=1e-4 * values.std())
    assert not (exported.results / "report.html").exists()


@pytest.mark.acceptance
def test_the_catalogs_own_reader_takes_the_file(exported, tmp_path):
    """It gets an environment of its own, as genofit does not depend on it."""
    uv = os.environ.get("UV") or program("uv")
    subprocess.run([uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    programs = tmp_path / "venv/bin"
    install = [uv, "pip", "install", "--python", programs / "python", "pgscatalog-core"]
    subprocess.run(install, check=True)
    file = exported.results / "pgs_catalog/gblup/mass.txt.gz"
    command = [programs / "pgscatalog-format", "-s", file, "-t", "GRCh38", "-o", tmp_path]
    subprocess.run([*command, "-l", "log.json"], cwd=tmp_path, check=True)
    [formatted] = tmp_path.glob("*.txt.gz")
    theirs = pd.read_csv(formatted, sep="\t")
    ours = exported.table("weights/gblup/mass")
    assert list(theirs.effect_weight) == list(ours.weight)
    assert list(theirs.effect_allele) == list(ours.effect_allele)
    assert list(theirs.chr_position) == list(ours.pos)
    [log] = json.loads((tmp_path / "log.json").read_text())
    assert log["header"]["genome_build"] == "GRCh38"


@pytest.mark.acceptance
def test_a_run_without_weights_says_so(exported, tmp_path):
    config = {
        "trained": {"back": {"path": exported.results / "pgs_catalog/gblup/mass.txt.gz"}},
        "predict": {"other": {"genotypes": exported.folder / "genotypes"}},
    }
    result = run(tmp_path, config, "--cores", "1", "pgs_catalog", check=False)
    assert_refused(result, "fits no model with weights")
