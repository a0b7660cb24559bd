"""`genofit.slurm_cluster`, on a real Slurm."""

import os
import sys
from unittest import mock

import pytest
from slurm_site import slurm_site

import genofit
from genofit.errors import ConfigError

NOTEBOOK = """
import os, time
from dask_jobqueue import SLURMCluster
from distributed import Client
import genofit

cluster = genofit.slurm_cluster(cores=2, memory="1GB", interface="lo", security=True)
assert cluster.scheduler_address.startswith("tls://")
assert isinstance(cluster, SLURMCluster)
client = Client(cluster)
print(client.submit(os.getenv, "SLURM_CPUS_PER_TASK").result())
cluster.scale(4)  # the site has room for three
client.wait_for_workers(3)
time.sleep(3)
print(len(cluster.plan))
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"partiton": "main"}, 'Did you mean "partition"'),
        ({"memory": "lots"}, "memory: takes a size"),
        ({"memory": 8}, "memory: takes a size"),
        ({"cores": 0}, "cores: takes a whole number"),
        ({"whole_node": "half"}, "whole_node: takes .*auto"),
        ({"security": "yes"}, "security: takes True or False"),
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


def test_a_cluster_without_security_warns_and_takes_a_plain_client(tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.chdir(tmp_path)
    with slurm_site("one_slot") as site, mock.patch.dict(os.environ, site.env):
        site.run("sbatch", "--wrap", "sleep 600", check=True)
        with pytest.warns(UserWarning, match="can run code as you. Pass security=True"):
            cluster = genofit.slurm_cluster(cores=1, memory="1GB", interface="lo")
        with cluster, Client(cluster.scheduler_address) as client:
            assert client.run_on_scheduler(os.getpid) == os.getpid()


@pytest.mark.acceptance
def test_a_notebook_computes_on_small_boards_and_leaves_no_job_behind():
    with slurm_site("small_boards") as site:
        done = site.run(sys.executable, "-c", NOTEBOOK, timeout=200)
        assert (done.returncode, done.stdout.split()) == (0, ["2", "4"]), done.stderr
        assert "Traceback" not in done.stderr
        assert "run code as you" not in done.stderr
        assert not list(site.home.rglob(".keys-*"))
        site.wait_until_empty(15)
