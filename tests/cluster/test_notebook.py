"""`genofit.slurm_cluster`, on a real Slurm."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest
import yaml
from slurm_site import slurm_site

import genofit
from genofit.cluster.notebook import DEFAULTS
from genofit.errors import ConfigError

SCHEMA = Path(__file__).parents[2] / "workflow" / "schemas" / "config.schema.yaml"
NOTEBOOK = """
import os, time
from dask_jobqueue import SLURMCluster
from distributed import Client
import genofit

cluster = genofit.slurm_cluster(cores=2, memory="1GB", interface="lo")
assert isinstance(cluster, SLURMCluster)
client = Client(cluster)
print(client.submit(os.getenv, "SLURM_CPUS_PER_TASK").result())
cluster.scale(4)  # the site has room for three
client.wait_for_workers(3)
time.sleep(3)
print(len(cluster.plan))
"""


def test_the_settings_and_defaults_are_those_of_the_config():
    sections = yaml.safe_load(SCHEMA.read_text())["properties"]
    keys = sections["cluster"]["properties"] | sections["dask"]["properties"]
    assert {key: part["default"] for key, part in keys.items()} | {"scheduler": "slurm"} == DEFAULTS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"partiton": "main"}, 'Did you mean "partition"'),
        ({"memory": "lots"}, "memory: takes a size"),
        ({"memory": 8}, "memory: takes a size"),
        ({"cores": 0}, "cores: takes a whole number"),
        ({"whole_node": "no"}, 'whole_node: takes "auto", True or False'),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ConfigError, match=message):
        genofit.slurm_cluster(**{"cores": 1, "memory": "1GB"} | arguments)


def test_a_worker_that_would_wait_for_ever_is_refused_at_once():
    with slurm_site("small_boards") as site, mock.patch.dict(os.environ, site.env):
        with pytest.raises(ConfigError, match=r"^cores: .* 24 CPUs: one job may have 3 here"):
            genofit.slurm_cluster(cores=24, memory="1GB", interface="lo")
        with pytest.raises(ConfigError, match="can run jobs: boards"):
            genofit.slurm_cluster(cores=1, memory="1GB", partition="regular", interface="lo")
        assert not site.submissions()


@pytest.mark.acceptance
def test_a_notebook_computes_on_small_boards_and_leaves_no_job_behind():
    with slurm_site("small_boards") as site:
        done = site.run(sys.executable, "-c", NOTEBOOK, timeout=200)
        assert (done.returncode, done.stdout.split()) == (0, ["2", "4"]), done.stderr
        assert "Traceback" not in done.stderr
        site.wait_until_empty(15)
