"""Runs that are disturbed at random end with the undisturbed tables.

The seed fixes what happens, after which submission, and how many seconds later.
"""

import random
import time

import pytest
from slurm_runs import RIDGE, ClusterRun, small_config
from slurm_site import slurm_site

pytestmark = pytest.mark.acceptance


def node_of(run, job):
    return run.site.run("squeue", "-h", "-j", job, "-t", "all", "-o", "%N").stdout.strip()


def cancel(run, job):
    run.site.run("scancel", job, check=True)


def drain_node(run, job):
    run.site.control("update", f"NodeName={node_of(run, job)}", "State=DRAIN", "Reason=chaos")


def fail_node(run, job):
    run.site.control("update", f"NodeName={node_of(run, job)}", "State=DOWN", "Reason=chaos")


def restart_controller(run, job):
    run.site.stop("slurmctld")
    time.sleep(5)
    run.site.restart_controller()


def kill_snakemake(run, job):
    run.process.kill()
    run.wait()
    run.start()


DISTURBANCES = [cancel, drain_node, fail_node, restart_controller, kill_snakemake]


@pytest.mark.parametrize("seed", range(10))
def test_a_disturbed_run_ends_with_the_undisturbed_tables(seed):
    rng = random.Random(seed)
    # Each kind comes first in two runs. Any but a node's loss may follow: there are two nodes.
    first = DISTURBANCES[seed % len(DISTURBANCES)]
    second = rng.choice([cancel, restart_controller, kill_snakemake])
    rules = rng.choice([("convert_partition", "fit_chunks"), ("convert_partition",) * 2])
    with slurm_site(settings=[f"JobRequeue={seed % 2}"], unprivileged=True) as site:
        run = ClusterRun(site, small_config(site, RIDGE)).start()
        for disturb, rule in zip([first, second], rules, strict=True):

            def running(rule=rule):
                jobs = site.queue("--states=RUNNING")
                return [job for job in jobs if rule in job.comment or "fit_chunks" in job.comment]

            job = run.wait_for(running)[0]
            time.sleep(rng.uniform(0, 2))
            disturb(run, job.id)
        run.finish()
