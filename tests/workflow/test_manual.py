"""The manual's commands, run as they are written."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from runs import REPO, Run
from slurm_site import slurm_site

PAGES = [
    REPO / "README.md",
    REPO / "CONTRIBUTING.md",
    REPO / "CHANGELOG.md",
    *sorted(REPO.glob("[dc]o*/*.md")),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (REPO / page).read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy whose .venv is the one that runs these tests."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("workflow", "config", "profiles"):
        shutil.copytree(REPO / name, folder / name)
    for name in ("Snakefile", "Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(REPO / name, folder)
    for name in (".venv", ".uv/bin"):
        (folder / name).mkdir(parents=True)
    (folder / ".venv/bin").symlink_to(Path(sys.executable).parent)
    for name in (".uv/bin/uv", ".venv/.ready"):
        (folder / name).touch()
    return folder


def test_the_readme_runs_the_example_and_starts_a_study(checkout):
    # `make test` is what runs this test.
    lines = [line for block in blocks("README.md", "bash") for line in block.splitlines()]
    script = "\n".join(line for line in lines if not line.startswith("make test"))
    with slurm_site("normal") as site:
        done = site.run("bash", "-ec", script, cwd=checkout)
    assert done.returncode == 0, done.stderr
    assert "Results are in" in done.stderr
    assert re.search(r"\[\d+/\d+\] Fitting bayes", done.stderr)
    assert "localrule" not in done.stderr.partition("Results are in")[0]
    summary = Run(checkout, checkout / "results").table("r2/summary")
    assert set(summary.model) == {"linear", "ridge", "bayes"}
    assert (summary.gain_low > 0).all()
    assert (checkout / "my_study/results/report.html").exists()


def test_the_tutorial_and_the_python_pages_work(checkout):
    script = "\n".join(["source .venv/bin/activate", *blocks("docs/tutorial.md", "bash")])
    subprocess.run(["bash", "-ec", script], cwd=checkout, check=True)
    result = Run(checkout, checkout / "tutorial/results")
    scores = result.table("scores/candidates/bayes/height")
    later = Run(checkout, checkout / "later/results").table("scores/candidates/last_year/height")
    assert (len(scores), later.equals(scores)) == (300, True)

    for page in ("docs/python.md", "docs/regressor.md"):
        code = "\n".join(blocks(page, "python"))
        done = subprocess.run(
            [sys.executable], input=code, cwd=checkout / "tutorial", text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        assert 0.05 < float(done.stdout.split()[-1]) < 0.5


@pytest.mark.acceptance
def test_the_breeders_tutorial_works(checkout):
    script = "\n".join(["source .venv/bin/activate", *blocks("docs/breeding.md", "bash")])
    subprocess.run(["bash", "-ec", script], cwd=checkout, check=True)
    ranked = Run(checkout, checkout / "trial/results").table("predictions/gblup/yield")
    assert ranked.split.value_counts().to_dict() == {"cv": 300, "unphenotyped": 100}
    comparisons = Run(checkout, checkout / "trial/by_site").table("r2/comparisons")
    assert len(comparisons) == 4 and comparisons.difference.mean() < 0
    nursery = Run(checkout, checkout / "trial/nursery")
    assert nursery.table("breeding/crosses").sd.gt(0).sum() == 50
    assert nursery.table("breeding/contributions").contribution.sum() == pytest.approx(1)
    assert "(the limit is 0.02)" in (nursery.results / "report.html").read_text()


@pytest.mark.acceptance
def test_the_human_tutorial_works(checkout):
    (checkout / "docs").mkdir(exist_ok=True)
    shutil.copy(REPO / "docs/simulate_people.py", checkout / "docs")
    script = "\n".join(["source .venv/bin/activate", *blocks("docs/human.md", "bash")])
    subprocess.run(["bash", "-ec", script], cwd=checkout, check=True)
    study = Run(checkout, checkout / "heart/results")
    summary = study.table("r2/summary").set_index("model")
    assert summary.or_per_sd_low[["gwas", "both"]].min() > summary.or_per_sd["local"]
    assert summary.auc_full["both"] == pytest.approx(summary.auc_full["gwas"], abs=0.01)
    fold = study.table("selection/samples").fold.to_numpy()
    assert (fold[:75] == fold[-75:]).all()  # parents and their children

    clinic = Run(checkout, checkout / "heart/patient")
    [patient] = clinic.table("scores/clinic/both/cad").itertuples()
    assert patient.ancestry == "AFR" and 0 < patient.percentile < 100

    calls = pd.read_csv(checkout / "heart/patient.vcf", sep="\t", comment="#", header=None)
    copies = calls.set_index(2)[9].str.count("1")
    exported = pd.read_csv(study.results / "pgs_catalog/both/cad.txt.gz", sep="\t", comment="#")
    assert exported.effect_weight @ copies[exported.rsID].to_numpy() == pytest.approx(
        patient.score, abs=1e-4
    )
    assert (study.results / "pgs_catalog/gwas/cad.txt.gz").exists()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_lead_to_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [anchor for target, anchor in targets if anchor not in anchors(target)] == []


def test_the_pages_that_the_source_names_exist():
    sources = [*REPO.glob("workflow/**/*.py"), *REPO.glob("workflow/**/*.yaml")]
    named = {name for path in sources for name in re.findall(r"docs/\w+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (REPO / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
