"""Peak memory of a real process, against the memory rule and the estimate."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from stores import study_of

from genofit.models.bayes import cost, layout
from genofit.models.bayes.chains import Settings
from genofit.tables.phenotypes import Trait

INTERPRETER_MB = 200
N = 20_000
SCRIPT = """
import pickle, sys
from genofit.models.bayes.run import advance
advance(*pickle.load(sys.stdin.buffer))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.acceptance
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_as_estimated_and_barely_grows_with_variants(stored, tmp_path):
    rng = np.random.default_rng(1)
    genotypes = stored(np.tile(rng.integers(3, size=(1000, N), dtype=np.int8), (100, 1)))
    study = study_of(np.arange(N) % 5, 5, rng.normal(size=(N, 10)), 1)
    trait, settings = Trait("t", rng.normal(size=N), False), Settings(6, layout.sweeps(N))

    def peak_mb(m, threads):
        folder = tmp_path / f"{m}.{threads}"
        job = genotypes.subset(slice(m)), study, trait, folder, 1, threads, 10_000, settings
        kilobytes = subprocess.check_output([sys.executable, "-c", SCRIPT], input=pickle.dumps(job))
        peak = int(kilobytes) * 1024 / 1e6
        assert peak < INTERPRETER_MB + cost.memory_mb(N, m, 5, 10, 10_000, threads) < 1.7 * peak
        return peak

    peak_mb(10_000, threads=6)  # first, so that neither of the pair has to compile
    assert peak_mb(100_000, threads=1) <= 1.25 * peak_mb(10_000, threads=1)
