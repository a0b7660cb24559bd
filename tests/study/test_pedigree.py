"""A pedigree joined to a study, and checked against the genotypes."""

from dataclasses import replace

import numpy as np
import pytest
from verification import herds

from genofit.errors import UserError
from genofit.in_process import Columns

HERD = herds.simulate_herd(np.random.default_rng(5), 30, n_variants=1000, n_generations=3)
HERD = replace(HERD, is_genotyped=np.arange(90) >= 20)


def run_once(herd, **settings):
    return herd.run(herd.settings() | {"validation": {"folds": 0}} | settings)


def test_a_wrong_parent_is_named_despite_errors_of_genotyping():
    rng = np.random.default_rng(0)
    calls = np.where(
        rng.random(HERD.calls.shape) < 0.01, rng.integers(3, size=HERD.calls.shape), HERD.calls
    )
    calls[rng.random(calls.shape) < 0.05] = np.nan
    herd = replace(HERD, calls=calls)
    assert run_once(herd).notices == []
    parents = HERD.parents.copy()
    parents[80, 1] = 25
    [notice] = run_once(replace(herd, parents=parents)).notices
    assert notice.kind == "parents_contradicted"
    assert set(notice.ids) == set(HERD.names[[80, 25]])


def test_noisy_genotypes_are_said_to_be_so_and_only_a_stranger_is_named():
    rng = np.random.default_rng(0)
    is_error = rng.random(HERD.calls.shape) < 0.06
    calls = np.where(is_error, rng.integers(3, size=HERD.calls.shape), HERD.calls)
    parents = HERD.parents.copy()
    parents[80, 1] = 25
    noise, contradicted = run_once(replace(HERD, calls=calls, parents=parents)).notices
    assert noise.kind == "noisy_parentage"
    assert set(contradicted.ids) == set(HERD.names[[80, 25]])


def test_inbred_lines_fit_the_parents_of_their_cross_and_no_others():
    rng = np.random.default_rng(1)
    founders = 2.0 * rng.integers(2, size=(6, 500))
    crosses = np.tile([[0, 1], [2, 3], [4, 5]], (10, 1))
    lines = np.where(rng.random((30, 500)) < 0.5, founders[crosses[:, 0]], founders[crosses[:, 1]])
    parents = np.vstack([np.full((6, 2), -1), crosses])
    trait = rng.normal(size=36)
    herd = herds.Herd(parents, np.vstack([founders, lines]), trait, trait, np.ones(36, bool))
    assert run_once(herd).notices == []
    parents[6, 1] = 2
    [notice] = run_once(herd).notices
    assert set(notice.ids) == {"s6", "s0", "s2"}


def test_animals_that_the_pedigree_lacks_are_warned_of_and_none_in_common_is_refused():
    columns = HERD.pedigree()
    without_youngest = Columns({name: column[2:] for name, column in columns.items()})
    [notice] = run_once(HERD, pedigree=without_youngest).notices
    assert notice.ids == list(HERD.names[-2:])
    in_capitals = Columns(
        {name: np.char.upper(column.astype(str)) for name, column in columns.items()}
    )
    with pytest.raises(UserError, match=r"(?s)has none of the genotyped.*letter case"):
        run_once(HERD, pedigree=in_capitals)


def test_a_removed_animal_gets_no_value_but_still_links_its_relatives():
    is_unrecorded_founder = np.isnan(HERD.trait[:20])
    removed = [is_unrecorded_founder.argmax(), is_unrecorded_founder.argmin(), 40]
    results = run_once(HERD, samples={"remove": Columns({"IID": HERD.names[removed]})})
    assert set(np.flatnonzero(np.isnan(HERD.column(results, "additive")))) == set(removed)
    assert results.notices == []
    assert len(results.design.pedigree.whole) == 90


def test_only_an_id_that_no_table_has_is_reported_as_not_found_in_a_list():
    ungenotyped = HERD.names[~HERD.is_genotyped][:3]
    listed = Columns({"IID": [*HERD.names[HERD.is_genotyped][:3], *ungenotyped, "stranger"]})
    [notice] = run_once(HERD, samples={"remove": listed}).notices
    assert notice.ids == ["stranger"]


def test_dropped_records_leave_their_animals_only_in_the_pedigree():
    results = run_once(HERD, phenotypes=HERD.settings()["phenotypes"] | {"ungenotyped": "drop"})
    assert [notice.kind for notice in results.notices] == ["ungenotyped_records"]
    assert set(results.design.pedigree.listed_names) == set(HERD.names[:20])
