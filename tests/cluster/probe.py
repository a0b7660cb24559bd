"""A user's own estimator. It fits as Ridge does; inside jobs it also serves the tests.

It notes what it finds in `seen/`. Once two chunks are fitted, it obeys files in the run's folder:
it waits while there is a `pause`, and takes more memory than was planned if there is a `ballast`.
"""

import json
import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info

BALLAST_MB = 450


class Probe(Ridge):
    def fit(self, x, y):
        if "snakemake" not in sys.orig_argv:  # which tries each estimator before any job
            note_surroundings()
            if len(list(Path("results/work").rglob("*.fit"))) >= 2:
                obey()
        return super().fit(x, y)


def role():
    return "worker" if "dask" in os.environ.get("SLURM_JOB_NAME", "") else "job"


def note(name, value):
    Path("seen").mkdir(exist_ok=True)
    draft = Path("seen", f".{os.getpid()}")
    draft.write_text(json.dumps(value))
    draft.rename(Path("seen", name))


@cache
def note_surroundings():
    import numba
    import zarr

    pools = [pool["num_threads"] for pool in threadpool_info()]
    pools += [numba.config.NUMBA_NUM_THREADS, zarr.config.get("threading.max_workers")]
    process = psutil.Process()
    surroundings = {
        "uid": os.getuid(),
        "pools": sorted(set(pools)),
        "threads": process.num_threads(),
        "files": process.num_fds(),
        "temporary": tempfile.gettempdir(),
        "module": os.environ.get("LOADED_MODULE"),
    }
    note(role(), surroundings)


def obey():
    if Path("ballast").exists():
        ballast()
    if Path("pause").exists():
        note(f"paused {role()}", {"pid": os.getpid(), "job": os.environ.get("SLURM_JOB_ID")})
    while Path("pause").exists():
        time.sleep(0.1)


@cache
def ballast():
    held = np.ones(BALLAST_MB * 2**20, np.int8)
    time.sleep(5)  # Slurm looks once a second
    return held
