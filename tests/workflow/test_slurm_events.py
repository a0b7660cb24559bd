"""What happens to a cluster, or to Snakemake, in the middle of an ordinary user's run."""

import shlex
import signal
import time

import pytest
from slurm_runs import PROBE, WORKERS, ClusterRun, small_config
from slurm_site import slurm_site, wait_until

pytestmark = pytest.mark.acceptance

OWN_RULES = """
include: GENOFIT

rule nap:
    output: "nap{n}"
    shell: "sleep 600"

rule note:
    output: touch("note")

rule naps:
    input: expand("nap{n}", n=range(40))
"""


def paused_run(site, **more):
    run = ClusterRun(site, small_config(site, PROBE, **more)).with_copied_profile()
    run.beside(OWN_RULES).pause().start("all", "--retries", "0").seen("paused job")
    return run


def test_a_controller_that_is_down_for_110_seconds_is_waited_for():
    with slurm_site(unprivileged=True) as site:
        run = paused_run(site)
        site.stop("slurmctld")
        time.sleep(110)
        assert run.said("Slurm does not answer")
        site.restart_controller()
        run.resume()
        assert "Slurm answers again" in run.finish().text
        assert len(run.requests("fit_chunks")) == 1


def test_a_preempted_job_is_submitted_again_as_it_was():
    urgent = "PartitionName=urgent Nodes=ALL PriorityTier=9"
    settings = ["PreemptType=preempt/partition_prio", "PreemptMode=CANCEL", urgent]
    with slurm_site("one_slot", settings=settings, unprivileged=True) as site:
        run = paused_run(site)
        site.run("srun", "--partition=urgent", "true", check=True)
        run.resume()
        assert "(PREEMPTED): submitting it again" in run.finish().text
        first, second = run.requests("fit_chunks")
        assert first == second


def test_a_job_that_slurm_has_forgotten_is_known_by_its_own_word():
    with slurm_site(settings=["MinJobAge=2"], unprivileged=True) as site:
        run = paused_run(site)
        run.process.send_signal(signal.SIGSTOP)
        run.resume()
        wait_until(lambda: not site.queue("--states=all"), 200)
        run.process.send_signal(signal.SIGCONT)
        run.finish()
        assert len(run.requests("fit_chunks")) == 1


def test_ctrl_c_amid_submissions_leaves_the_queue_empty():
    with slurm_site("one_slot", unprivileged=True) as site:
        site.before("sbatch", 'case "$*" in *--parsable*) sleep 0.5; esac')
        run = ClusterRun(site, small_config(site, PROBE)).beside(OWN_RULES).start("naps")
        run.wait_for(lambda: len(site.submissions()) >= 4)
        run.process.send_signal(signal.SIGINT)
        submitted = len(site.submissions())
        assert run.wait().code != 0
        assert not site.queue()
        assert len(site.submissions()) <= submitted + 2  # one was under way, or just about to be


def test_a_second_run_takes_neither_the_jobs_nor_the_lock_of_a_live_one():
    with slurm_site(unprivileged=True) as site:
        run = paused_run(site, dask=WORKERS)
        run.seen("paused worker")
        jobs = site.queue()
        refused = site.run(*run.command("all"), env=run.env)
        assert refused.returncode != 0
        assert "Another run, on" in refused.stderr
        assert "Directory cannot be locked" in refused.stderr
        site.run(*run.command("note"), env=run.env, check=True)
        assert site.queue() == jobs
        assert len(list(run.folder.glob(".snakemake/locks/*"))) == 2
        run.resume()
        run.finish()
        assert not list(run.folder.glob(".snakemake/locks/*"))


def test_snakemake_runs_as_a_batch_job_and_again_after_that_is_killed():
    with slurm_site(unprivileged=True) as site:
        run = ClusterRun(site, small_config(site, PROBE)).pause()
        sbatch = ["sbatch", "--wait", "--time=30", "--mem=2G", f"--output={run.output}"]
        sbatch += ["--job-name=genofit", "--wrap", f"exec {shlex.join(run.command())}"]
        run.process = site.start(*sbatch, env=run.env)
        left = run.seen("paused job")["job"]
        site.run("scancel", "--name=genofit", check=True)
        assert run.wait().code != 0
        assert left in [job.id for job in site.queue()]
        run.process = site.start(*sbatch, env=run.env)
        run.wait_for(lambda: left not in [job.id for job in site.queue()])
        run.resume()
        assert "was killed" in run.finish().text
