"""Whole runs with a pedigree, against the textbook's dense single-step."""

import json

import needs
import numpy as np
import pandas as pd
import pytest
from cohorts import read_calls, write_fileset, write_table
from numpy.testing import assert_allclose
from runs import run
from verification import herds

VALUES = ["genetic_value", "breeding_value", "reliability"]


def test_a_herd_goes_from_its_files_to_everyones_single_step_value(tmp_path):
    herd = herds.simulate_herd(np.random.default_rng(4), per_generation=40, n_variants=200)
    names = herd.names
    young = np.flatnonzero(~herd.is_genotyped)[-4:]
    again = np.flatnonzero(herd.is_genotyped)[::5]
    for prefix, animals in (("old", herd.is_genotyped), ("new", [*young, *again])):
        write_fileset(tmp_path / prefix, herd.calls[animals], iid=list(names[animals]))
    config = {
        "genotypes": "old",
        "pedigree": write_table(tmp_path / "pedigree.tsv", pd.DataFrame(herd.pedigree())),
        "phenotypes": {
            "file": write_table(tmp_path / "y.tsv", pd.DataFrame({"IID": names, "y": herd.trait}))
        },
        "models": {"gblup": {}},
        "predict": {"new": {"genotypes": "new"}},
    }
    done = run(tmp_path, config, "--cores", "1")

    intercept = np.ones((len(names), 1))
    inverse = herds.inverse_of_h(herd.parents, herd.calls, herd.is_genotyped)
    ratio = herds.variance_ratio(inverse, herd.trait, intercept)
    values, reliabilities = herds.solve_henderson(inverse, herd.trait, intercept, ratio)
    table = done.table("predictions/gblup/y").set_index("IID").loc[names]
    assert_allclose(table.breeding_value, values, atol=1e-3)
    assert_allclose(table.reliability, reliabilities, atol=1e-3)
    assert table["rank"].idxmin() == names[values.argmax()]
    unrecorded = table[table.split == "unphenotyped"]
    assert np.ptp(unrecorded.predicted - unrecorded.genetic_value) < 1e-7

    scores = done.table("scores/new/gblup/y").set_index("IID")
    assert_allclose(scores.loc[names[again], VALUES], table.loc[names[again], VALUES], atol=1e-5)
    for animal in young:
        inverse = herds.inverse_of_h(herd.parents, herd.calls, herd.is_genotyped, newcomer=animal)
        values, reliabilities = herds.solve_henderson(inverse, herd.trait, intercept, ratio)
        expected = [values[animal], values[animal], reliabilities[animal]]
        assert_allclose(scores.loc[names[animal], VALUES].astype(float), expected, atol=1e-3)
    assert done.table("selection/parentage").empty
    assert json.loads((done.results / "models/gblup/model.json").read_text())["format_version"] == 2


@pytest.mark.acceptance
def test_the_public_herd_gets_the_dense_values_and_reliabilities(tmp_path):
    folder = needs.cohort("pedigree")
    config = {
        "genotypes": folder / "genotypes",
        "pedigree": folder / "pedigree.tsv",
        "phenotypes": {"file": folder / "records.tsv", "traits": ["T1"]},
        "covariates": {"file": folder / "records.tsv", "columns": ["sex", "season"]},
        "models": {"gblup": {}},
    }
    done = run(tmp_path, config, "--cores", "1")

    pedigree = pd.read_csv(folder / "pedigree.tsv", sep="\t", index_col=0)
    names = pedigree.index
    parents = np.column_stack([names.get_indexer(pedigree[column]) for column in pedigree])
    genotyped = names.get_indexer(pd.read_csv(folder / "genotypes.fam", sep=" ", header=None)[1])
    calls = np.zeros((len(names), 1000))
    calls[genotyped] = read_calls(folder / "genotypes")
    records = pd.read_csv(folder / "records.tsv", sep="\t", index_col=0).reindex(names)
    levels = pd.get_dummies(records[["sex", "season"]], drop_first=True)
    design = np.column_stack([np.ones(len(names)), levels])
    trait = records.T1.to_numpy()
    inverse = herds.inverse_of_h(parents, calls, np.isin(np.arange(len(names)), genotyped))
    ratio = herds.variance_ratio(inverse, trait, design)
    values, reliabilities = herds.solve_henderson(inverse, trait, design, ratio)

    table = done.table("predictions/gblup/T1").set_index("IID").loc[names]
    assert_allclose(table.breeding_value, values, atol=1e-3)
    assert_allclose(table.reliability, reliabilities, atol=1e-3)
    assert done.table("selection/parentage").empty
