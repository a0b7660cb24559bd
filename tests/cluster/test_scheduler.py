"""`dask_scheduler`, with real dask workers and a real Slurm."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap

import pytest
from slurm_site import slurm_site, wait_until

from genofit.cluster.notebook import read_arguments
from genofit.cluster.scheduler import dask_scheduler
from genofit.cluster.workers import WorkerSize
from genofit.errors import ConfigError

DEFAULTS = read_arguments({"scheduler": "slurm"})
OWNER = """
import json, logging, os, sys, time
from pathlib import Path
import dask
from genofit.cluster.scheduler import dask_scheduler
from genofit.cluster.workers import WorkerSize

def client():
    import distributed
    return distributed.get_client()

def granted():
    workers = client().scheduler_info(-1)["workers"]
    return [address for address, worker in workers.items() if worker["name"] != "owner"]

def wait_for(condition):
    while not condition():
        time.sleep(0.1)

def on_worker(function, *arguments):
    wait_for(granted)
    return client().submit(function, *arguments, workers=granted()[:1], pure=False).result()

def pools():
    import sklearn.ensemble, threadpoolctl
    return sorted({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})

def work():
BODY

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    config = json.loads(sys.argv[1])
    with dask_scheduler(
        config, config, None, threads=2, memory_mb=2000, worker=WorkerSize(1, 900, 10),
        name="workers", directory=Path("worker logs"),
    ):
        result = work()
    print(json.dumps(result))
"""

# dask-ml's solver, as the `linear` model calls it. Gives its distance from scikit-learn's answer.
RIDGE = """
import dask.array as da, numpy as np
from dask_ml.linear_model import LinearRegression
from sklearn.linear_model import Ridge
x = da.random.default_rng(1).normal(size=(400, 8), chunks=(100, 8))
y = x[:, 0] + x[:, 1] * x[:, 2]
fit = LinearRegression(
    C=1 / 20, solver="lbfgs", fit_intercept=False, solver_kwargs={"normalize": False}
).fit(x, y)
exact = Ridge(10, fit_intercept=False).fit(x.compute(), y.compute())
return float(np.abs(fit.coef_ - exact.coef_).max())
"""


def owner(folder, body, **settings):
    """The command of a job that runs `body` under `dask_scheduler`, and prints what it returns."""
    script = folder / "owner.py"
    script.write_text(OWNER.replace("BODY", textwrap.indent(textwrap.dedent(body), "    ")))
    return [sys.executable, script, json.dumps(DEFAULTS | {"interface": "lo"} | settings)]


def result(done):
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def run_here(folder, body, **settings):
    command = owner(folder, body, **settings)
    wide = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    return result(subprocess.run(command, env=wide, capture_output=True, text=True, timeout=300))


def run_on(site, body, **settings):
    done = site.run(*owner(site.home, body, **settings), timeout=300)
    site.wait_until_empty(15)
    return result(done), done.stderr


def test_importing_the_scheduler_leaves_dask_unimported():
    code = "import sys, genofit.cluster.scheduler; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_threads_stay_in_the_job_with_one_library_thread_each(tmp_path):
    body = """
        before = pools()
        within, pid = dask.compute(dask.delayed(pools)(), dask.delayed(os.getpid)())
        return before, within, pid != os.getpid()
    """
    before, within, elsewhere = run_here(tmp_path, body, scheduler="threads")
    assert (max(before), within, elsewhere) == (2, [1], False)


@pytest.mark.slow
def test_local_workers_are_processes_and_open_no_port_to_the_network(tmp_path):
    body = """
        import psutil
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        ports = [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
        pids = set(client().run(os.getpid).values()) - {os.getpid()}
        threads = dask.delayed(os.getenv)("NUMBA_NUM_THREADS").compute()
        return len(pids), threads, list({port.ip for port in ports}), 8787 in dict(ports).values()
    """
    assert run_here(tmp_path, body, scheduler="local") == [2, "1", ["127.0.0.1"], False]


# Gives, for the scheduler and a worker, who got an answer: a client with the cluster's keys, one
# with no keys, one with keys of its own, and one that trusts the cluster and shows no certificate.
KNOCK = """
import asyncio, psutil, ssl
from distributed import Security
from distributed.core import rpc

async def answers(address, **arguments):
    try:
        async with rpc(address, connection_args=arguments, timeout=2) as server:
            return bool(await server.identity())
    except OSError:
        return False

def knock(address):
    trusting = ssl.create_default_context()
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    strange = Security.temporary().get_connection_args("client")["ssl_context"]
    strange.verify_mode = ssl.CERT_NONE
    own = client().security.get_connection_args("client")["ssl_context"]
    visitors = {
        "ours": answers(address, ssl_context=own),
        "plain": answers(address.replace("tls://", "tcp://")),
        "no certificate": answers(address, ssl_context=trusting),
        "other keys": answers(address, ssl_context=strange),
    }
    async def together():
        return await asyncio.gather(*visitors.values())
    return [name for name, let_in in zip(visitors, asyncio.run(together())) if let_in]

wait_for(granted)
addresses = [client().scheduler.address, granted()[0], *client().nthreads()]
assert all(address.startswith("tls://127.0.0.1:") for address in addresses), addresses
lines = client().run(lambda: " ".join(psutil.Process().cmdline())).values()
modes = [oct(path.stat().st_mode & 0o777) for path in Path("worker logs").glob(".keys-*")]
return [knock(address) for address in addresses[:2]], list(lines), modes
"""


@pytest.mark.parametrize(("scheduler", "key_files"), [("local", []), ("slurm", ["0o600"])])
def test_the_scheduler_and_its_workers_turn_away_a_client_without_the_keys(scheduler, key_files):
    with slurm_site() as site:
        done = site.run(*owner(site.home, KNOCK, scheduler=scheduler), timeout=300)
        assert done.returncode == 0, done.stderr
        let_in, command_lines, modes = json.loads(done.stdout.splitlines()[-1])
        assert let_in == [["ours"], ["ours"]]
        assert modes == key_files
        assert not any("PRIVATE KEY" in line or ".keys-" in line for line in command_lines)
        assert "PRIVATE KEY" not in str(site.submissions())
        assert not list(site.home.rglob(".keys-*"))


def test_an_address_uses_that_scheduler_and_leaves_it_running(tmp_path):
    from distributed import Client, LocalCluster

    with LocalCluster(
        1, 1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as theirs:
        body = "return dask.delayed(os.getpid)().compute()"
        assert run_here(tmp_path, body, scheduler=theirs.scheduler_address) == os.getpid()
        with Client(theirs) as client:
            assert client.submit(abs, -1).result() == 1


def enter(folder, **settings):
    config = DEFAULTS | settings
    size = {"threads": 1, "memory_mb": 900, "worker": WorkerSize(1, 900, 10)}
    with dask_scheduler(config, config, None, **size, name="workers", directory=folder):
        pass


def test_an_address_where_nothing_answers_is_named(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"dask.scheduler: no dask scheduler .* {address}"):
            enter(tmp_path, scheduler=address, worker_timeout=1)


def test_a_wrong_interface_is_answered_with_the_real_ones(tmp_path):
    with pytest.raises(ConfigError, match=r'no network interface "ib9". It has: .*\blo\b'):
        enter(tmp_path, interface="ib9")


def test_a_slurm_worker_gets_the_prologue_scratch_and_limits():
    body = """
        def seen():
            import distributed
            worker = distributed.get_worker()
            names = ["GREETING", "OMP_NUM_THREADS", "SLURM_JOB_ACCOUNT"]
            timeouts = [worker.death_timeout, dask.config.get("distributed.comm.timeouts.connect")]
            values = [*map(os.getenv, names), worker.state.nthreads, *timeouts]
            return values, worker.local_directory
        return on_worker(seen)
    """
    prologue = ["export GREETING='good day' OMP_NUM_THREADS=64", "PLACE=$PWD"]
    with slurm_site("whole_nodes") as site:
        settings = {"account": "lab", "scratch": "$PLACE/my scratch", "worker_timeout": 77}
        (seen, folder), _ = run_on(site, body, prologue=prologue, **settings)
        assert seen == ["good day", "1", "lab", 4, 77, "77s"]
        assert folder.startswith(f"{site.home}/my scratch/")
        assert list((site.home / "worker logs").glob("*.log"))


def test_the_owner_finishes_alone_when_no_worker_is_granted():
    body = """
        wait_for(lambda: os.popen("squeue -h -n workers").read())
        return dask.delayed(sum)([dask.delayed(abs)(-n) for n in range(10)]).compute()
    """
    with slurm_site("one_slot") as site:
        done = site.run("srun", "--mem=2000", *owner(site.home, body))
        assert result(done) == 45
        site.wait_until_empty(15)
        assert len(site.submissions()) == 1


@pytest.mark.acceptance
@pytest.mark.parametrize("scheduler", ["threads", "local", "slurm"])
def test_dask_ml_gives_the_same_fit_on_every_scheduler(scheduler):
    body = ("wait_for(granted)" if scheduler == "slurm" else "") + RIDGE
    with slurm_site() as site:
        assert run_on(site, body, scheduler=scheduler)[0] < 1e-4


@pytest.mark.acceptance
@pytest.mark.parametrize(("cap", "most"), [(10000, 3), (4, 2)])
def test_workers_grow_with_the_work_up_to_the_limit(cap, most):
    body = f"""
        tasks = client().map(lambda n: time.sleep(1), range(1000))
        wait_for(lambda: len(granted()) == {most})
        time.sleep(3)
    """
    with slurm_site(settings=[f"MaxJobCount={cap}"]) as site:
        run_on(site, body, max_workers=3)
        assert len(site.submissions()) == most


@pytest.mark.acceptance
def test_a_killed_workers_tasks_run_again_and_it_is_replaced():
    body = """
        import dask
        import numpy as np
        pid = on_worker(os.getpid)
        scattered = [client().scatter(np.full(3, n)) for n in range(8)]
        slow = lambda values: time.sleep(1) or int(values[0])
        tasks = client().compute([dask.delayed(slow)(values) for values in scattered])
        wait_for(lambda: any(client().processing(granted()).values()))
        os.kill(pid, 9)
        values = client().gather(tasks)
        return values, on_worker(os.getpid) != pid
    """
    with slurm_site() as site:
        assert run_on(site, body, max_workers=1)[0] == [list(range(8)), True]


@pytest.mark.acceptance
def test_time_in_the_queue_does_not_count_against_the_timeout():
    with slurm_site("one_slot") as site:
        site.run("sbatch", "--wrap", "sleep 50")
        job, log = run_on(site, "return on_worker(os.getenv, 'SLURM_JOB_ID')", worker_timeout=20)
        assert len(site.submissions()) == 2
        assert f"worker {job} has joined" in log


@pytest.mark.acceptance
def test_a_worker_that_starts_too_slowly_is_named_and_replaced():
    with slurm_site() as site:
        prologue = ["if mkdir first; then sleep 600; fi"]
        _, log = run_on(site, "on_worker(os.getpid)", prologue=prologue, worker_timeout=15)
        assert "did not connect within 15 s of starting. Raise dask.worker_timeout" in log


@pytest.mark.acceptance
def test_a_refused_worker_is_reported_and_asked_for_again():
    with slurm_site() as site:
        refusal = 'case "$*" in *--parsable*) mkdir once && echo queue full >&2 && exit 1; esac'
        site.before("sbatch", refusal)
        _, log = run_on(site, "on_worker(os.getpid)")
        assert "refused by Slurm (queue full)" in log


@pytest.mark.acceptance
def test_a_worker_whose_scratch_variable_is_unset_says_so():
    body = "wait_for(lambda: any(job.replace_at for job in client().cluster.workers.values()))"
    with slurm_site() as site:
        _, log = run_on(site, body, scratch="$NO_SUCH_PLACE/dask")
        (worker_log,) = (site.home / "worker logs").iterdir()
        assert f"ended before it connected. Its log is {worker_log}" in log
        assert "NO_SUCH_PLACE" in worker_log.read_text()


@pytest.mark.acceptance
@pytest.mark.parametrize("ending", ["error", signal.SIGTERM, signal.SIGKILL])
def test_no_worker_stays_in_the_queue_however_the_owner_ends(ending):
    body = f"""
        wait_for(lambda: os.popen("squeue -h -n workers").read())
        Path("pid").write_text(str(os.getpid()))
        assert {ending != "error"}
        dask.delayed(time.sleep)(5).compute()
        time.sleep(600)
    """
    with slurm_site("one_slot") as site:
        job = site.start("srun", "--mem=2000", *owner(site.home, body))
        pid = site.home / "pid"
        wait_until(lambda: pid.exists() and pid.read_text())
        if ending != "error":
            os.kill(int(pid.read_text()), ending)
        assert job.wait(60) != 0
        site.wait_until_empty(30)
        started = list((site.home / "worker logs").glob("*.log"))
        assert len(started) == (ending == signal.SIGKILL)


# Real workers, but all in one process: 200 interpreters would not fit the test machine.
CROWD = """
import asyncio, dask, sys
from distributed import Security, Worker

# Or their housekeeping alone would take all of the process's time.
rare = ["admin.tick.interval", "admin.system-monitor.interval", "worker.memory.monitor-interval"]
dask.config.set({f"distributed.{key}": "60s" for key in rare})
dask.config.set({"distributed.worker.profile.enabled": False})

async def main():
    options = {"nthreads": 1, "interface": "lo", "memory_limit": 0, "profile_cycle_interval": "1h"}
    keys = dict.fromkeys(["tls_ca_file", "tls_worker_cert", "tls_worker_key"], sys.argv[2])
    options["security"] = Security(**keys)
    workers = [await Worker(sys.argv[1], **options) for _ in range(200)]
    await workers[0].finished()

asyncio.run(main())
"""


@pytest.mark.acceptance
def test_two_hundred_workers_fit_the_limits_on_processes_and_open_files():
    body = """
        import numpy as np
        client().cluster.scale(200)
        wait_for(lambda: len(client().cluster.workers) == 200)
        Path("address").write_text(client().scheduler.address)
        wait_for(lambda: len(granted()) >= 200)
        shared = client().submit(np.ones, 10, workers=["owner"])
        parts = [client().submit(np.sum, shared, workers=[each], pure=False) for each in granted()]
        total = client().submit(sum, parts, workers=["owner"]).result()
        client().gather(parts)
        return total / len(parts)
    """
    with slurm_site("many_cores") as site:
        command = owner(site.home, body, max_workers=200, worker_cores=64)
        job = site.start(*command, stdout=subprocess.PIPE, stderr=(site.home / "log").open("w"))
        address = site.home / "address"
        wait_until(
            lambda: job.poll() is not None or (address.exists() and address.read_text()), 200
        )
        assert job.poll() is None, (site.home / "log").read_text()
        assert len(site.queue()) == 200
        roomy = ["prlimit", "--nofile=8192:", sys.executable, "-c", CROWD, address.read_text()]
        (keys,) = (site.home / "worker logs").glob(".keys-*")
        subprocess.Popen([*roomy, keys], env=site.env, stderr=subprocess.DEVNULL)
        output = job.communicate(timeout=300)[0]
        log = (site.home / "log").read_text()
        assert (job.returncode, output.strip()) == (0, "10.0"), log
        assert "Too many open files" not in log
        assert "refused" not in log
        site.wait_until_empty()
