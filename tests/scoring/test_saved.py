import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import Run, run

from genofit.errors import UserError
from genofit.files import file_digest
from genofit.scoring.saved import load_model


@pytest.fixture
def folder(tmp_path):
    """A model of format 1, a cohort, and the tables that its own run wrote for that cohort."""
    shutil.unpack_archive(Path(__file__).with_name("model_format1.tar.gz"), tmp_path)
    return tmp_path


def test_a_model_of_format_1_still_gives_its_own_runs_results(folder):
    cohort = {name: f"{name}.tsv" for name in ("phenotypes", "covariates")} | {
        "genotypes": "genotypes"
    }
    now = run(folder, {"trained": {"bayes": {"path": "model"}}, "predict": {"again": cohort}})
    then = Run(folder, folder / "then")
    for trait in ("size", "ill"):
        scores = then.table(trait)
        pd.testing.assert_frame_equal(
            now.table(f"scores/again/bayes/{trait}")[list(scores)], scores
        )
    rows = then.table("summary").query("model == 'bayes' and split == 'external'")
    assert len(rows) == 2
    rows = rows.reset_index(drop=True)
    summary = now.table("r2/summary")[list(rows)]
    bounds = [name for name in rows if name.endswith(("_low", "_high"))]  # now a little wider
    pd.testing.assert_frame_equal(summary.drop(columns=bounds), rows.drop(columns=bounds))
    pd.testing.assert_frame_equal(summary[bounds], rows[bounds], atol=0.02)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def read_everything(path):
    model = load_model(path)
    for weights in (model.weights, model.components):
        weights.variants()
        [weights.column(place) for place in range(len(weights.columns))]
    return model.training_ids


def edit_facts(model, change):
    facts = json.loads((model / "model.json").read_text())
    change(facts)
    (model / "model.json").write_text(json.dumps(facts))


def claim_a_petabyte(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
        np.lib.format.write_array_header_1_0(file, header)


def claim_endless_empty_names(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("iid.npy", "w") as member:
        header = {"descr": "<U0", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(member, header)


def pack_tightly(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("iid.npy", bytes(10**7))


FORGERIES = [
    ("weights/1.npy", lambda path: np.save(path, np.array([Trap()] * 60))),
    ("weights/1.npy", lambda path: path.write_bytes(pickle.dumps(Trap()))),
    ("weights/1.npy", claim_a_petabyte),
    ("weights/2.npy", lambda path: np.save(path, np.full(60, np.nan))),
    ("components/weights/1.npy", lambda path: np.save(path, np.ones(7))),
    ("variants.tsv", lambda path: path.write_text("".join(path.read_text().splitlines(True)[:-1]))),
    ("variants.tsv", lambda path: path.write_text("a\nb\tc\n")),
    ("individuals.npz", claim_endless_empty_names),
    ("individuals.npz", lambda path: np.savez(path, iid=np.array([Trap()]))),
    ("individuals.npz", pack_tightly),
]


@pytest.mark.parametrize(("name", "forge"), FORGERIES)
def test_a_forged_file_is_named_and_runs_nothing(folder, monkeypatch, name, forge):
    monkeypatch.chdir(folder)
    model = folder / "model"
    assert len(read_everything(model)) == 120
    forge(model / name)
    edit_facts(model, lambda facts: facts["files"].update({name: file_digest(model / name)}))
    with pytest.raises(UserError, match=name):
        read_everything(model)
    assert not (folder / "sprung").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda facts: facts.update(format_version=3), "Upgrade genofit"),
        (lambda facts: facts.update(n_components=10**12), "coefficients do not fit"),
        (lambda facts: facts["traits"][0].update(name=["../x"]), r"traits\[0\].name"),
        (lambda facts: facts["traits"][0]["coefficients"].__setitem__(0, np.nan), "model.json"),
        (lambda facts: facts["covariates"][0].update(sd=0), "sd"),
        (lambda facts: facts["files"].update({"mean_dosage.npy": "0"}), "not the file"),
        (lambda facts: facts.pop("files"), "files"),
    ],
)
def test_facts_that_do_not_fit_are_refused(folder, change, message):
    edit_facts(folder / "model", change)
    with pytest.raises(UserError, match=message):
        read_everything(folder / "model")


def test_a_pipe_in_place_of_a_file_is_not_waited_for(folder):
    (path := folder / "model/variants.tsv").unlink()
    os.mkfifo(path)
    with pytest.raises(UserError, match="no such file"):
        read_everything(folder / "model")


def test_training_samples_are_known_under_the_names_of_an_export(folder):
    np.savez(folder / "model/individuals.npz", fid=["f", "0"], iid=["a", "g_b"])
    found = load_model(folder / "model").trained_on("00g0h", ["a", "f_a", "b", "h_a", "b"])
    assert found == ["a", "f_a", "b"]
