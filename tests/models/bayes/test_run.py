"""However the work is divided or interrupted, the result is the same."""

import logging
import pickle
import subprocess
import sys
import time
from dataclasses import astuple

import numpy as np
import pytest

from genofit.errors import UserError
from genofit.models.bayes import cost, layout
from genofit.models.bayes.chains import Settings
from genofit.models.bayes.run import advance
from genofit.tables.phenotypes import Trait

SHORT = Settings(passes=20, sweeps=2)


@pytest.fixture(scope="module")
def inputs(simulated, study, values):
    """Enough variants for several segments."""
    genotypes = simulated(14_000, len(values))
    assert layout.segment_variants(genotypes.n_samples, 14_000, 4, 4) < 14_000 / 2
    return genotypes, study, Trait("t", values, False)


@pytest.fixture(scope="module")
def whole(inputs, tmp_path_factory):
    return advance(*inputs, tmp_path_factory.mktemp("whole"), settings=SHORT)


def same(a, b):
    return all(map(np.array_equal, astuple(a), astuple(b)))


def test_threads_and_tiles_change_nothing(inputs, whole, tmp_path):
    assert same(advance(*inputs, tmp_path, threads=3, tile_samples=77, settings=SHORT), whole)


@pytest.mark.parametrize("shares", [(1 / 3, 2 / 3), (1e-9, 0.02, 0.02, 0.5, 0.1, 0.999)])
def test_shares_add_up_to_the_whole(inputs, whole, tmp_path, shares):
    for share in shares:
        assert advance(*inputs, tmp_path, share, settings=SHORT) is None
    assert same(advance(*inputs, tmp_path, settings=SHORT), whole)


def test_a_share_resumes_where_the_last_one_stopped(genotypes, study, values, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    for share in (0.5, 1):
        advance(genotypes, study, Trait("t", values, False), tmp_path, share, settings=SHORT)
    first, second = (line.split() for line in caplog.messages if "sampling passes" in line)
    assert 5 < int(first[-3]) == int(second[-5]) - 1 < 15


def test_a_killed_job_resumes_to_the_same_result(inputs, whole, tmp_path):
    script = (
        "import pickle, sys; from genofit.models.bayes import run;"
        "run.CHECKPOINT_SECONDS = run.WORK_PER_CHECKPOINT = 0;"
        "*inputs, settings = pickle.load(sys.stdin.buffer); run.advance(*inputs, settings=settings)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as job:
        with job.stdin:
            pickle.dump((*inputs, tmp_path, SHORT), job.stdin)
        while job.poll() is None and steps_done(tmp_path) < 6:
            time.sleep(0.005)
        job.kill()
    assert steps_done(tmp_path) >= 6
    assert same(advance(*inputs, tmp_path, settings=SHORT), whole)


def steps_done(folder):
    if not (folder / "checkpoint.npz").exists():
        return 0
    with np.load(folder / "checkpoint.npz") as checkpoint:
        return checkpoint["done"]


def test_half_written_files_are_replaced(inputs, whole, tmp_path):
    advance(*inputs, tmp_path, 0.02, settings=SHORT)
    with (tmp_path / "segments.bin").open("ab") as handle:
        handle.write(b"half a segment")
    (tmp_path / ".checkpoint.partial").write_bytes(b"half a checkpoint")
    for _ in range(2):
        assert same(advance(*inputs, tmp_path, settings=SHORT), whole)


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("segments.bin", lambda path: path.unlink()),
        ("segments.bin", lambda path: path.write_bytes(path.read_bytes()[:-1])),
        ("segments.bin", lambda path: path.write_bytes(b"XXXX" + path.read_bytes()[4:])),
        ("checkpoint.npz", lambda path: path.write_bytes(path.read_bytes()[:1000])),
    ],
)
def test_a_damaged_working_file_is_an_error(genotypes, study, values, tmp_path, name, harm):
    inputs = genotypes, study, Trait("t", values, False), tmp_path
    advance(*inputs, 0.5, settings=SHORT)
    harm(tmp_path / name)
    with pytest.raises(UserError, match=f"{name}.*\nDelete the folder"):
        advance(*inputs, settings=SHORT)


def test_the_disk_estimate_covers_the_working_files(inputs, tmp_path):
    genotypes, study, _ = inputs
    advance(*inputs, tmp_path, 0.5, settings=SHORT)
    used = sum(path.stat().st_size for path in tmp_path.iterdir()) / 1e6
    shape = (
        genotypes.n_samples,
        genotypes.n_variants,
        study.splits.n_folds,
        study.covariates.shape[1],
    )
    assert used < cost.disk_mb(*shape) < 1.5 * used


def test_the_login_node_can_estimate_costs_without_numpy():
    script = "import sys, genofit.models.bayes.cost; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
