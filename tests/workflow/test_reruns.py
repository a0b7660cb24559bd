"""A run does what is left to do, and no more."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from cohorts import write_fileset
from needs import unavailable
from runs import Run, assert_refused, assert_same_tables, cohort_config, command, run

CONVERSION = {"init_store", "convert_partition", "finalise_store"}


def times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_only_what_changed_is_done_again(small, tmp_path):
    models = {name: {"estimator": "ridge", "params": {"alpha": 10}} for name in "ab"}
    config = cohort_config(small.folder, "mass", models=models)
    assert not run(tmp_path, config, "--dry-run").results.exists()
    first = run(tmp_path, config)
    before, store = times(first.results), times(first.results / "genotypes.zarr")

    second = run(tmp_path, config, "--cores", "1")
    assert (second.jobs, times(second.results)) == ({}, before)
    assert "Summary of held-out R²" in second.text

    models["b"]["params"]["alpha"] = 1000
    assert run(tmp_path, config).jobs == dict.fromkeys(
        ["fit_chunks", "stack_chunks", "write_model_b", "aggregate_r2", "write_report"], 1
    )

    config["predict"] = {"again": {"genotypes": small.folder / "genotypes"}}
    scoring = {"match_cohort_again", "score_cohort", "write_scores_again"}
    assert set(run(tmp_path, config).jobs) == scoring | {"aggregate_r2", "write_report"}

    config["samples"] = {"first": 200}
    del models["b"]
    subset = run(tmp_path, config)
    assert "left over from an earlier config: predictions/b/mass.tsv" in subset.text
    assert not CONVERSION & set(subset.jobs)
    assert set(subset.table("r2/summary").n_samples) == {200}
    assert times(subset.results / "genotypes.zarr") == store
    assert len(list((subset.results / "work/analysis").iterdir())) == 1


def test_a_store_is_never_overwritten_and_a_deleted_one_comes_back(small, tmp_path):
    config = cohort_config(small.folder, "mass")
    first = run(tmp_path, config)
    r2, store = first.table("r2/summary").r2[0], first.results / "genotypes.zarr"
    before = times(store)

    os.utime(small.folder / "genotypes.bed", (1, 1))
    assert run(tmp_path, config).table("r2/summary").r2[0] == r2

    write_fileset(small.folder / "genotypes", np.roll(small.calls, 1, axis=0), 3)
    assert_refused(run(tmp_path, config, check=False), "store", "genotypes.bed")
    assert times(store) == before

    shutil.rmtree(store)
    assert run(tmp_path, config).table("r2/summary").r2[0] < 0.05 < r2


def test_a_flipped_bit_in_the_store_is_named_and_gives_no_number(small, tmp_path):
    config = cohort_config(small.folder, "mass", store=tmp_path / "shared.zarr")
    first = run(tmp_path / "first", config)
    shard = tmp_path / "shared.zarr/call_dosage/c.0.0"
    data = bytearray(shard.read_bytes())
    data[100] ^= 1
    shard.write_bytes(data)
    second = run(tmp_path / "second", config, check=False)
    assert_refused(second, shard, "damaged")
    assert not (second.results / "r2/summary.tsv").exists()

    shutil.rmtree(tmp_path / "shared.zarr")  # as the message advises
    assert_same_tables(run(tmp_path / "second", config), first)


@pytest.mark.acceptance
@pytest.mark.parametrize("attempt", range(3))
def test_two_analyses_started_together_share_one_store(small, tmp_path, attempt):
    config = cohort_config(small.folder, "mass")
    shared = config | {"store": tmp_path / "shared.zarr"}
    started = [subprocess.Popen(command(tmp_path / name, shared)) for name in "ab"]
    assert [process.wait() for process in started] == [0, 0]
    alone = run(tmp_path / "alone", config)
    for name in "ab":
        assert_same_tables(Run(tmp_path / name, tmp_path / name / "results"), alone)


@pytest.mark.acceptance
@pytest.mark.parametrize("kilobytes", [40, 130, 230, 300])
def test_a_full_disk_is_named_and_the_run_resumes_with_more_room(small, tmp_path, kilobytes):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", f"-osize={kilobytes}k", "tmpfs", disk]).returncode:
        unavailable("this user cannot mount a small file system")
    try:
        config = cohort_config(small.folder, output=str(disk / "results"))
        full = run(tmp_path, config, "--cores", "1", check=False)
        assert_refused(full, "the disk is full")
        subprocess.run(["mount", "-oremount,size=50m", disk], check=True)
        resumed = run(tmp_path, config, "--cores", "1")
        assert_same_tables(resumed, run(tmp_path / "plain", cohort_config(small.folder)))
    finally:
        subprocess.run(["umount", disk], check=True)
