"""genofit without its checkout, in new environments."""

import shutil
import subprocess
import sys

import pytest
import yaml
from needs import cohort, program
from runs import REPO, Run, assert_same_tables, cohort_config, plain, run
from slurm_site import slurm_site

MODULE = """\
from genofit.home import SNAKEFILE

module first:
    snakefile: SNAKEFILE
    config: config["first"]

module second:
    snakefile: SNAKEFILE
    config: config["second"]

use rule * from first as first_*
use rule * from second as second_*

rule all:
    default_target: True
    input: rules.first_all.input, rules.second_all.input
"""


def call(*argv, cwd=None):
    subprocess.run(list(map(str, argv)), cwd=cwd, check=True)


def test_it_works_twice_over_as_a_module(small, tmp_path):
    config = cohort_config(small.folder, "mass")
    both = {"first": config, "second": config | {"output": "other", "samples": {"first": 100}}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(plain(both)))
    (tmp_path / "Snakefile").write_text(MODULE)
    call(sys.executable, "-m", "snakemake", "--configfile", "config.yaml", "-c2", cwd=tmp_path)
    assert Run(tmp_path, tmp_path / "results").table("r2/summary").n_samples[0] == 300
    assert Run(tmp_path, tmp_path / "other").table("r2/summary").n_samples[0] == 100


def test_the_catalogues_entry_point_builds_everything(tmp_path):
    argv = [sys.executable, "-m", "snakemake", "-s", REPO / "workflow/Snakefile", "--dry-run"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "write_report" in done.stdout + done.stderr


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    argv = [sys.executable, "-c", "from genofit.cli import main; main()", "init", tmp_path]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert (done.returncode, "would overwrite" in done.stderr) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def install(source, folder):
    prefix = folder / "env"
    if source == "environment.yml":
        call("git", "clone", "--quiet", REPO, folder / "clone")
        options = ["--yes", "--quiet", "--prefix", prefix, "--file", source]
        call(program("micromamba"), "create", *options, cwd=folder / "clone")
        shutil.rmtree(folder / "clone")
        return prefix / "bin"
    call(sys.executable, "-m", "venv", prefix)
    pip, package = prefix / "bin/pip", f"git+file://{REPO}"
    if source == "checkout":
        package = folder / "clone"
        call("git", "clone", "--quiet", REPO, package)
    if source == "wheel":
        call(pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", folder / "dist", REPO)
        [package] = (folder / "dist").glob("*.whl")
    call(pip, "install", "--quiet", package)
    return prefix / "bin"


@pytest.mark.acceptance
@pytest.mark.parametrize("source", ["checkout", "wheel", "git", "environment.yml"])
def test_a_fresh_install_runs_the_example_and_wheat(tmp_path, source):
    programs, wheat = install(source, tmp_path), cohort("wheat")
    call(programs / "genofit", "init", tmp_path / "example")
    call(programs / "snakemake", cwd=tmp_path / "example")
    assert (tmp_path / "example/results/report.html").stat().st_size > 10_000

    def start(folder):
        call(programs / "genofit", "init", folder)
        config = yaml.safe_load((folder / "config.yaml").read_text()) | plain(cohort_config(wheat))
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return Run(folder, folder / "results"), config

    local, config = start(tmp_path / "study")
    call(programs / "snakemake", cwd=local.folder)
    assert_same_tables(local, run(tmp_path / "checkout", config))
    assert (local.results / "report.html").stat().st_size > 10_000
    if source == "wheel":
        with slurm_site("normal") as site:
            remote, _ = start(site.home / "study")
            site.run(
                programs / "snakemake", "--profile", "profiles/slurm", cwd=remote.folder, check=True
            )
            assert_same_tables(remote, local)
