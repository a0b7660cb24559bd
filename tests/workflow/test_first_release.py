"""A folder that release 3e4539e's `genofit init` and a run of it left behind."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from runs import Run
from slurm_site import slurm_site

ARCHIVE = Path(__file__).with_name("first_release.tar.gz")
# Its config gives these a fixed `alpha`.
FIXED = ["ridge", "linear"]


@pytest.mark.parametrize("where", ["locally", pytest.param("slurm", marks=pytest.mark.acceptance)])
def test_it_runs_unchanged_with_the_same_files_columns_and_fixed_alpha_r2(tmp_path, where):
    shutil.unpack_archive(ARCHIVE, tmp_path / "old")
    old = Run(tmp_path / "old", tmp_path / "old/results")
    folder = shutil.copytree(old.folder, tmp_path / "new")
    store = {p: p.read_bytes() for p in folder.glob("results/*.zarr/**/*") if p.is_file()}
    argv = [sys.executable, "-m", "snakemake", "--set-resources", "fit_chunks:mem_mb=1500"]
    if where == "slurm":
        with slurm_site() as site:
            site.run(*argv, "--profile", "profiles/slurm", cwd=folder, check=True)
    else:
        subprocess.run([*argv, "--cores", "2"], cwd=folder, check=True)

    new = Run(folder, folder / "results")
    assert list(new.results.glob("work/fit_chunks/ridge/*"))
    assert {path: path.read_bytes() for path in store} == store != {}
    for path in [old.results / "report.html", *old.results.glob("figures/*/*.svg")]:
        assert (new.results / path.relative_to(old.results)).exists()
    for name in old.table_names():
        before, after = old.table(name), new.table(name)
        assert list(after)[: before.shape[1]] == list(before), name
        assert len(after) == len(before), name
        if name.startswith("selection/") or name.endswith("matches"):
            pd.testing.assert_frame_equal(after[list(before)], before)
    before, after = (each.table("r2/chunks").query("model in @FIXED") for each in (old, new))
    assert len(before) == 12
    columns = ["r2", "r2_low", "r2_high", "r2_train", "gain"]
    pd.testing.assert_frame_equal(after[columns], before[columns], atol=1e-5)
