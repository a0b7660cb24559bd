"""A run that is disturbed ends with the tables of one that was not, and repeats no work."""

import os
import signal

import pytest
from slurm_runs import PROBE, RIDGE, WORKERS, ClusterRun, large_config, small_config
from slurm_site import slurm_site, wait_until

pytestmark = pytest.mark.acceptance

CHUNKS, SHARDS = "work/**/*.fit", "genotypes.zarr/call_dosage/c.*"


@pytest.fixture
def site():
    with slurm_site() as site:
        yield site


def written(run, pattern):
    """A file that is written again gets a new time."""
    return {path.name: path.stat().st_mtime_ns for path in run.results.glob(pattern)}


def finish_keeping(run, pattern):
    before = written(run, pattern)
    run.finish()
    assert before
    assert before.items() < written(run, pattern).items()


def kill(run):
    """Gives the jobs that it leaves."""
    run.process.kill()
    run.wait()
    left = {job.id for job in run.site.queue()}
    assert left
    return left


def test_a_job_killed_for_memory_runs_again_with_more(site):
    run = ClusterRun(site, small_config(site, PROBE))
    (run.folder / "ballast").touch()
    run.start().wait_for(lambda: "exceeded memory limit" in run.logs().lower())
    finish_keeping(run, CHUNKS)
    first, second = (int(request["--mem"]) for request in run.requests("fit_chunks"))
    assert second > first


def test_a_job_that_runs_out_of_time_runs_again_with_more(site):
    run = ClusterRun(site, small_config(site, PROBE)).pause().start()
    job = run.seen("paused job")["job"]
    site.run("scontrol", "update", f"JobId={job}", "TimeLimit=1", check=True)
    wait_until(lambda: site.queue("--states=TIMEOUT"), 150)
    run.resume()
    finish_keeping(run, CHUNKS)
    first, second = (int(request["-t"]) for request in run.requests("fit_chunks"))
    assert second > first


def test_a_cancelled_job_runs_again_and_takes_its_workers_with_it(site):
    run = ClusterRun(site, small_config(site, PROBE, dask=WORKERS)).pause().start()
    owner, worker = (run.seen(f"paused {role}")["job"] for role in ("job", "worker"))
    site.run("scancel", owner, check=True)
    wait_until(lambda: not {owner, worker} & {job.id for job in site.queue()})
    run.resume()
    finish_keeping(run, CHUNKS)
    assert len(run.requests("fit_chunks")) == 2


def test_a_killed_dask_worker_costs_no_job(site):
    run = ClusterRun(site, small_config(site, PROBE, dask=WORKERS)).pause().start()
    os.kill(run.seen("paused worker")["pid"], signal.SIGKILL)
    run.wait_for(lambda: "was lost, and its tasks run again" in run.logs())
    run.resume()
    run.finish()
    assert len(run.requests("fit_chunks")) == 1


def test_snakemake_killed_during_conversion(site):
    run = ClusterRun(site, large_config(site, RIDGE)).start()
    run.wait_for(lambda: written(run, SHARDS))
    kill(run)
    finish_keeping(run.start(), SHARDS)


def test_snakemake_killed_during_fitting(site):
    run = ClusterRun(site, small_config(site, PROBE, dask=WORKERS)).pause().start()
    run.seen("paused worker")
    (converter,) = (job.id for job in site.queue("--states=COMPLETED"))
    left = kill(run)
    run.start().wait_for(lambda: run.said("SLURM run ID"))
    assert len(left) == 2
    assert left == {job.id for job in site.queue("--states=CANCELLED,COMPLETED")} - {converter}
    run.resume()
    finish_keeping(run, CHUNKS)
    assert len(run.requests("convert_partition")) == 1


def test_ctrl_c_empties_the_queue_and_needs_no_unlocking(site):
    run = ClusterRun(site, small_config(site, PROBE, dask=WORKERS)).pause().start()
    run.seen("paused worker")
    run.process.send_signal(signal.SIGINT)
    assert run.wait().code != 0
    assert not site.queue()
    run.resume()
    finish_keeping(run.start(), CHUNKS)
