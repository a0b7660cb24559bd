"""A scored cohort's tables, beside lists of removed samples and weights."""

from pathlib import Path

import numpy as np
import pytest

from genofit.config.settings import load_config
from genofit.home import SCHEMA
from genofit.scoring.external import CohortTables
from genofit.scoring.trained import Reading, TraitModel
from genofit.study.kinds import Quantitative
from genofit.tables.samples import named_samples

SAMPLES = named_samples(Path("new.fam"), ["1", "1", "2", "3"], ["A", "B", "A", "A"])
TRAITS = [TraitModel("y", kind=Quantitative())]


def tables_of(cohort, **sections):
    predict = {"new": {"genotypes": "new", **{key: str(path) for key, path in cohort.items()}}}
    config = load_config({"genotypes": "g", "predict": predict, **sections}, [], SCHEMA)
    return CohortTables(config, "new", SAMPLES)


def test_an_iid_removed_in_training_means_every_family_that_has_it(write):
    tables = tables_of({}, samples={"remove": str(write("1\nstranger\n"))})
    assert tables.removed_from_training().tolist() == [0, 1]


@pytest.mark.parametrize("repeated", [False, True])
def test_removing_all_who_have_the_trait_leaves_the_others_to_be_scored(write, caplog, repeated):
    phenotypes = write("FID IID y\nA 2 1.5\nA 3 2.5\n", "y.txt")
    tables = tables_of({"phenotypes": phenotypes, "remove": write("A 2\nA 3\n")})
    scored = tables.read_for_model(TRAITS, Reading(repeated=repeated))
    assert (scored.traits, len(scored.study.individuals)) == ({}, 2)
    assert "scores are written, but not evaluated" in caplog.text


@pytest.mark.parametrize(("states_weights", "expected"), [(True, [1, 1, 1]), (False, [3, 1, 2])])
def test_only_a_model_that_does_not_state_its_weights_takes_the_runs(
    write, states_weights, expected
):
    records = write("FID IID y w\nA 2 1.5 3\nA 2 2.5 1\nA 3 4.5 2\n")
    tables = tables_of({"phenotypes": records}, phenotypes={"file": str(records), "weights": "w"})
    scored = tables.read_for_model(TRAITS, Reading(repeated=True, states_weights=states_weights))
    np.testing.assert_array_equal(scored.study.records.weight, expected)
