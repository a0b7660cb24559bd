"""Awkward clusters: the plain request fails, and the workflow gives the tables of a local run."""

import sys

import pytest
from cohorts import simulate
from needs import cohort
from runs import assert_refused, cohort_config
from slurm_runs import (
    LINEAR,
    PROBE,
    RIDGE,
    WORKERS,
    ClusterRun,
    large_config,
    python_path,
    small_config,
)
from slurm_site import slurm_site, wait_until

BAYES = {"bayes": {"estimator": "bayes"}}

# Each process sizes its BLAS pool for the node, as it does by itself on a real one of 64 cores.
TEN_WIDE_WORKERS = """
import multiprocessing, time, numpy, threadpoolctl

def work():
    threadpoolctl.threadpool_limits(64)
    started.release()
    time.sleep(60)

started = multiprocessing.Semaphore(0)
for _ in range(10):
    multiprocessing.Process(target=work, daemon=True).start()
    started.acquire(timeout=10)
"""

# A file system so slow that the process which would run the tasks needs 65 s to start.
SLOW_START = """
import sys, time
if {"--multiprocessing-fork", "--no-nanny"} & set(sys.orig_argv):
    time.sleep(65)
"""

PLAIN_CLUSTER = """
import time
from dask_jobqueue import SLURMCluster

options = {"dashboard_address": "127.0.0.1:0"}
local = ["--dashboard-address", "127.0.0.1:0"]
cluster = SLURMCluster(
    cores=1, memory="1GB", interface="lo", n_workers=1, log_directory="plain",
    scheduler_options=options, worker_extra_args=local,
)
"""

READ_WITH_PANDAS_PLINK = """
from distributed import Client
from pandas_plink import read_plink1_bin

genotypes = read_plink1_bin("cohort/genotypes.bed", verbose=False)
print("opened", flush=True)
with Client(cluster):
    genotypes[:, :100].mean("sample").compute()
"""


def test_small_boards_get_no_memory_request_and_threads_that_fit():
    with slurm_site("small_boards") as site:
        assert "Memory specification" in site.run("sbatch", "--mem=100", "--wrap=true").stderr
        config = small_config(site, RIDGE | BAYES)
        wrong = ClusterRun(site, config | {"cluster": {"partition": "regular"}})
        assert_refused(wrong.start().wait(), "config.yaml", "cluster: {partition: boards}")
        assert len(site.submissions()) == 1

        run = ClusterRun(site, config)
        assert run.start().finish().text.count("RealMemory=1") == 1
        assert len(run.requests()) == 3
        for request in run.requests():
            assert "--mem" not in request
            assert int(request["--cpus-per-task"]) <= 3


@pytest.mark.acceptance
def test_whole_nodes_need_only_the_account_and_are_filled():
    with slurm_site("whole_nodes") as site:
        assert site.run("sbatch", "--account=lab", "--mem=100", "--wrap=true").returncode
        config = small_config(site, RIDGE)
        assert_refused(ClusterRun(site, config).start().wait(), "cluster.account")
        assert len(site.submissions()) == 1

        run = ClusterRun(site, config | {"cluster": {"account": "lab"}})
        run.start().finish()
        assert [request["--cpus-per-task"] for request in run.requests("fit_chunks")] == ["4"]


@pytest.mark.acceptance
def test_many_cores_under_a_process_limit_get_small_pools_scratch_and_the_prologue():
    with slurm_site("many_cores") as site:
        naive = site.run(sys.executable, "-c", TEN_WIDE_WORKERS)
        assert "Resource temporarily unavailable" in naive.stderr

        pools = [f"{name}_NUM_THREADS=64" for name in ("OMP", "OPENBLAS", "NUMBA")]
        prologue = [f"export {' '.join(pools)} LOADED_MODULE=yes", f"NODE_DISK={site.home}/disk"]
        cluster = {"prologue": prologue, "scratch": "$NODE_DISK/mine"}
        run = ClusterRun(site, small_config(site, PROBE, cluster=cluster, dask=WORKERS))
        run.pause().start()
        for seen in [run.seen("job"), run.seen("worker")]:
            assert seen["uid"] != 0
            assert (seen["module"], seen["temporary"]) == ("yes", f"{site.home}/disk/mine")
            assert seen["pools"] == [1]
            assert max(seen["threads"], seen["files"]) < 64
        run.resume()
        run.finish()


@pytest.mark.acceptance
@pytest.mark.parametrize("models", [RIDGE, BAYES], ids=" ".join)
def test_real_mice_get_the_tables_of_a_local_run(models):
    config = cohort_config(cohort("mouse_hs1940"), models=models)
    with slurm_site() as site:
        run = ClusterRun(site, config)
        run.start("--retries", "0").finish()
        assert all("--mem" in request for request in run.requests())


@pytest.mark.acceptance
def test_a_worker_that_takes_over_a_minute_to_start_still_joins():
    with slurm_site() as site:
        (site.home / "slow").mkdir()
        (site.home / "slow" / "sitecustomize.py").write_text(SLOW_START)
        slow = python_path(site.home / "slow")
        naive = site.start(sys.executable, "-c", PLAIN_CLUSTER + "time.sleep(600)", env=slow)
        run = ClusterRun(site, small_config(site, PROBE, dask=WORKERS), slow).pause().start()

        def gave_up():
            return any("TimeoutError" in log.read_text() for log in site.home.glob("plain/*"))

        wait_until(gave_up, 200)
        naive.kill()
        site.run("scancel", "--name=dask-worker")
        run.resume_with_a_worker().finish()
        assert len(list(run.results.glob("logs/dask/*.log"))) == 1


@pytest.mark.acceptance
def test_dask_workers_on_a_large_bed_need_no_memory_for_it():
    with slurm_site() as site:
        run = ClusterRun(site, large_config(site, LINEAR | PROBE, dask=WORKERS))
        script = PLAIN_CLUSTER + READ_WITH_PANDAS_PLINK
        naive = site.run("srun", "--mem=1000", sys.executable, "-c", script)
        assert "opened" in naive.stdout
        assert "exceeded memory limit" in naive.stderr.lower()
        site.run("scancel", "--name=dask-worker")

        run.pause().start("--retries", "0").resume_with_a_worker().finish(tolerance=1e-4)
        assert all(int(request["--mem"]) <= 1000 for request in run.requests())


@pytest.mark.acceptance
def test_slurm_workers_are_no_obstacle_on_a_site_with_room_for_one_job():
    with slurm_site("one_slot") as site:
        run = ClusterRun(site, small_config(site, RIDGE | PROBE, dask=WORKERS))
        run.pause().start("--retries", "0")
        run.wait_for(lambda: any("dask" in job.name for job in site.queue("--states=PENDING")))
        run.resume()
        run.finish()
        assert not list(run.results.glob("logs/dask/*.log"))


@pytest.mark.acceptance
def test_a_cap_on_submitted_jobs_is_never_hit():
    with slurm_site("accounted") as site:
        site.manage("modify", "account", "lab", "set", "MaxSubmitJobs=2")
        run = ClusterRun(site, small_config(site, RIDGE | BAYES | PROBE, dask=WORKERS))
        run.start("--retries", "0").finish()
        assert "refused" not in run.logs()


@pytest.mark.acceptance
def test_a_bayes_fit_longer_than_the_time_limit_spreads_over_several_allocations():
    with slurm_site(minutes=1) as site:
        folder = simulate(site.home / "cohort", n_variants=36_000).folder
        run = ClusterRun(site, cohort_config(folder, "size", models=BAYES))
        run.start("--retries", "0").finish()
        minutes = [request["-t"] for request in run.requests("fit_genome")]
        assert len(minutes) > 1 and set(minutes) == {"1"}


@pytest.mark.acceptance
def test_local_dask_workers_fit_the_memory_of_their_job():
    with slurm_site() as site:
        run = ClusterRun(site, small_config(site, PROBE, dask={"scheduler": "local"}))
        run.start("--retries", "0").finish()
        assert len(site.submissions()) == len(run.requests())


@pytest.mark.acceptance
def test_snakemakes_own_settings_win_and_reach_the_workers():
    with slurm_site(settings=["PartitionName=other Nodes=ALL MaxTime=30"]) as site:
        config = small_config(site, PROBE, cluster={"partition": "main"}, dask=WORKERS)
        defaults = ["--default-resources", "slurm_partition=other", "slurm_extra='--nice=7'"]
        run = ClusterRun(site, config)
        run.pause().start(*defaults, "--set-resources", "fit_chunks:mem_mb=1234")
        run.resume_with_a_worker().finish()
        assert [request["--mem"] for request in run.requests("fit_chunks")] == ["1234"]
        assert len(site.submissions()) == 3
        assert all("--nice=7" in call for call in site.submissions())
        assert len(site.queue("--states=all", "--partition=other")) == 3


@pytest.mark.acceptance
def test_a_local_run_may_send_only_its_dask_workers_to_slurm():
    with slurm_site("whole_nodes") as site:
        config = small_config(site, PROBE, cluster={"account": "lab"}, dask=WORKERS)
        run = ClusterRun(site, config)
        run.pause().start("--executor", "local", "--cores", "1").resume_with_a_worker().finish()
        assert not run.requests()
