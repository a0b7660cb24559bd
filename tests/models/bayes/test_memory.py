"""Peak memory of a real process, against the memory rule and the estimate."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from stores import splits_of, study_of, trait_of

from genofit.models.bayes.cost import BatchSize
from genofit.models.bayes.layout import SamplerSettings
from genofit.models.method import Allowance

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
    study = study_of(rng.normal(size=(N, 10)))
    splits = splits_of(np.arange(N) % 5, 5)
    settings = replace(SamplerSettings.for_size(N, 6), passes=60)
    gapped = np.where(rng.random((4, N)) < 0.1, np.nan, rng.normal(size=(4, N)))

    def peak_mb(m, threads, n_traits):
        allowance = Allowance(tmp_path / f"{m}.{threads}", 1, threads, 10_000, load_kinship=None)
        subset = replace(genotypes.subset(slice(m)), chunk=np.arange(m) // 1000 + 1)
        job = (
            subset,
            study,
            [trait_of("t", y, splits) for y in gapped[:n_traits]],
            allowance,
            settings,
        )
        kilobytes = subprocess.check_output([sys.executable, "-c", SCRIPT], input=pickle.dumps(job))
        peak, size = int(kilobytes) * 1024 / 1e6, BatchSize(N, m, 6, n_traits, 11)
        print(m, threads, n_traits, peak)
        # The estimate has room to compile, and for all threads to peak at once, which few cores
        # do not let them.
        assert peak < INTERPRETER_MB + size.memory_mb(10_000, threads) < 2 * peak
        return peak

    peak_mb(5000, 6, 4)  # first, so that neither of the pair has to compile
    assert peak_mb(100_000, 1, 1) <= 1.25 * peak_mb(10_000, 1, 1)
