"""Which runs count as dead, and what is cleared after them."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from unittest import mock

import psutil
import pytest
from slurm_site import slurm_site, wait_until

from genofit.cluster import recovery
from genofit.cluster.recovery import clear_dead_runs

# Queues a job, and starts a step on this machine. Elsewhere, no other host sees its lock.
RUN = """
import fcntl, socket, subprocess, sys, time
from pathlib import Path
from genofit.cluster import recovery

recovery.PULSE_SECONDS = 0.1
if sys.argv[1] == "elsewhere":
    socket.gethostname, fcntl.lockf = lambda: "login2", lambda *arguments: None
record = recovery.RunRecord(Path("runs"))
record.add_job_name(name := f"jobs-of-{record.id[::-1]}")
subprocess.run(["sbatch", "-Q", "--hold", "-J", name, "--wrap=true"], check=True)
print(record.id, name, subprocess.Popen(["sleep", "600"]).pid, flush=True)
time.sleep(600)
"""


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(recovery, "SILENCE_SECONDS", 3)
    with slurm_site() as site, mock.patch.dict(os.environ, site.env, clear=True):
        yield site


def start(site, stack, place):
    process = site.start(sys.executable, "-c", RUN, place, stdout=subprocess.PIPE)
    stack.enter_context(process)
    stack.callback(process.kill)
    run, name, step = process.stdout.readline().split()
    return process, run, name, psutil.Process(int(step))


def is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("place", ["here", "elsewhere"])
def test_only_the_killed_one_of_two_runs_is_cleared(site, place):
    with ExitStack() as stack:
        live, _, live_name, live_step = start(site, stack, place)
        dead, dead_run, _, dead_step = start(site, stack, place)
        dead.kill(), dead.wait()
        if place == "here":
            live.send_signal(signal.SIGSTOP)  # as by Ctrl-Z
        assert list(clear_dead_runs(site.home / "runs")) == [dead_run]
        assert [job.name for job in site.queue()] == [live_name]
        wait_until(lambda: is_over(dead_step))
        assert not is_over(live_step)
        assert len(list((site.home / "runs").iterdir())) == 1
