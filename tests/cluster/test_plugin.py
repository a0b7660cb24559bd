"""The shipped profile and `site_resources`, under the real Snakemake plugin."""

import logging
import os
from pathlib import Path
from unittest import mock

import pytest
from slurm_site import KINDS, slurm_site

from genofit.cluster.plugin import check_slurm_extra, site_resources, warn_of_forgotten_jobs
from genofit.cluster.site import check_site
from genofit.errors import ConfigError

PROFILE = Path(__file__).parents[2] / "profiles" / "slurm"
SNAKEFILE = """
from genofit.cluster.plugin import site_resources
from genofit.cluster.site import check_site
SITE = check_site({"account": config.get("account")})
rule one:
    output: "cpus.txt"
    threads: SITE.cpus
    resources: mem_mb=900 * SITE.request_memory, runtime=5, **site_resources(SITE)
    shell: "echo $SLURM_CPUS_PER_TASK > {output}"
"""


def run_one_rule(site, *arguments):
    folder = site.home / "my analysis"
    folder.mkdir()
    (folder / "Snakefile").write_text(SNAKEFILE)
    done = site.run("snakemake", "--profile", PROFILE, *arguments, cwd=folder, timeout=300)
    assert done.returncode == 0, done.stderr
    assert len(site.submissions()) == 1
    return (folder / "cpus.txt").read_text().split()


@pytest.mark.acceptance
@pytest.mark.parametrize(("kind", "cpus"), list(zip(KINDS, [4, 3, 4, 64, 1, 4], strict=True)))
def test_a_rule_runs_on_every_kind_of_site(kind, cpus):
    with slurm_site(kind) as site:
        account = ["--config", "account=lab"] if kind == "whole_nodes" else []
        assert run_one_rule(site, *account) == [str(cpus)]
        assert ("--mem" in site.submissions()[0]) == (kind not in ["small_boards", "whole_nodes"])


@pytest.mark.acceptance
def test_a_rule_runs_where_the_plugin_cannot_test_the_account():
    with slurm_site("whole_nodes") as site:
        (site.folder / "bin" / "sshare").write_text("#!/bin/sh\nexit 1\n")
        assert run_one_rule(site, "--config", "account=lab") == ["4"]


def test_the_account_goes_by_environment_only_where_the_plugin_would_hang():
    with slurm_site() as site, mock.patch.dict(os.environ, site.env, clear=True):
        checked = check_site({"account": "lab"})
        assert site_resources(checked) == {"slurm_partition": "main", "slurm_account": "lab"}
        assert "SBATCH_ACCOUNT" not in os.environ
        (site.folder / "bin" / "sshare").write_text("#!/bin/sh\nexit 1\n")
        assert site_resources(checked) == {"slurm_partition": "main"}
        assert os.environ["SBATCH_ACCOUNT"] == "lab"


def test_a_controller_that_soon_forgets_jobs_is_warned_of(caplog):
    with slurm_site(settings=["MinJobAge=30"]) as site, mock.patch.dict(os.environ, site.env):
        caplog.set_level(logging.WARNING)
        warn_of_forgotten_jobs()
    assert "after 30 s" in caplog.text


def test_options_that_would_hang_the_plugin_are_refused():
    with slurm_site() as site, mock.patch.dict(os.environ, site.env):  # its import calls Slurm
        check_slurm_extra("--reservation=course")
        with pytest.raises(ConfigError, match="sets the account"):
            check_slurm_extra("--account=lab")
