"""Two folders that release d1e86ce's `genofit init` and a run of it left behind.

`cohort` has a bed, a store of format 1, a binary trait and a principal component. `trial` has
tetraploid dosages, a store of format 2, repeated records and a random column.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from runs import Run, run

ARCHIVE = Path(__file__).with_name("second_release.tar.gz")
# `bayes` and `blend` have another prior, and `joint` now lets the errors of one record correlate.
CHANGED_MODELS = ["bayes", "blend", "joint"]


@pytest.fixture(params=["cohort", "trial"])
def old(request, tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path / "old")
    folder = tmp_path / "old" / request.param
    return Run(folder, folder / "results")


def assert_same_columns(before, after, name):
    """Later releases may add columns on the right."""
    assert list(after)[: before.shape[1]] == list(before), name
    # The changelog names the corrections that moved these.
    unchanged = [column for column in before if not column.endswith(("_low", "_high"))]
    pd.testing.assert_frame_equal(
        after[unchanged], before[unchanged], rtol=1e-4, atol=1e-4, obj=name
    )


def is_of_changed_model(table):
    """Return a mask of the rows of the models whose predictions have changed."""
    return table.filter(["model", "other"]).isin(CHANGED_MODELS).any(axis=1)


def test_the_folder_runs_unchanged_on_its_store_and_gives_the_same_tables(old, tmp_path):
    folder = shutil.copytree(old.folder, tmp_path / "new")
    store_files = [path for path in folder.glob("results/*.zarr/**/*") if path.is_file()]
    store = {path: path.read_bytes() for path in store_files}

    subprocess.run([sys.executable, "-m", "snakemake", "--cores", "2"], cwd=folder, check=True)

    new = Run(folder, folder / "results")
    assert {path: path.read_bytes() for path in store} == store != {}
    for name in old.table_names():
        before = old.table(name)
        after = new.table(name)
        if set(name.split("/")) & set(CHANGED_MODELS) and not name.startswith("models/"):
            column = "weight" if name.startswith("weights") else "genetic_value"
            assert list(after)[: before.shape[1]] == list(before), name
            assert after[column].corr(before[column]) > 0.95, name
            continue
        before, after = (
            table[~is_of_changed_model(table)].reset_index(drop=True) for table in (before, after)
        )
        assert_same_columns(before, after, name)


def test_its_saved_models_give_the_scores_that_they_gave(old):
    trained = yaml.safe_load((old.folder / "config.yaml").read_text())
    config = {
        "output": "scored",
        "trained": {name: {"path": f"results/models/{name}"} for name in trained["models"]},
        "predict": trained["predict"],
    }

    new = run(old.folder, config)

    scores = [name for name in old.table_names() if name.startswith("scores/again/")]
    scores.remove("scores/again/matches")
    assert len(scores) == 6
    for name in scores:
        assert_same_columns(old.table(name), new.table(name), name)
    external = old.table("r2/summary").query("split == 'external'").reset_index(drop=True)
    assert_same_columns(external, new.table("r2/summary"), "r2/summary")
