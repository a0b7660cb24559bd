"""What is refused, or warned of, before any job."""

from pathlib import Path

import numpy as np
import pytest
from cohorts import random_calls, write_fileset
from scored import write_score

from genofit.ancestry import panel
from genofit.config.settings import load_config
from genofit.errors import UserError
from genofit.genotypes.formats import open_cohort
from genofit.home import SCHEMA
from genofit.notices import collecting
from genofit.steps.planning.preflight import check_inputs

GROUPS = ["north"] * 50 + ["south"] * 20


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls = random_calls(np.random.default_rng(0), len(GROUPS), 100)
    write_fileset(Path("panel"), calls[:, :80])
    write_fileset(Path("new"), calls[:3])
    write_fileset(Path("narrow"), calls[:3, :30])
    write_fileset(Path("lifted"), calls[:3], bp_position=7 + 1000 * np.arange(100))
    write_score(
        Path("score.txt"), [f"v{j} A 1" for j in range(30)], "rsID effect_allele effect_weight"
    )
    write_groups(GROUPS)


def write_groups(groups, header="IID\tancestry"):
    rows = [f"s{i}\t{group}" for i, group in enumerate(groups)]
    Path("groups.tsv").write_text("\n".join([header, *rows, ""]))


def check(cohort=None, **sections):
    config = {
        "trained": {"pgs": {"path": "score.txt"}},
        "predict": {"new": cohort or {"genotypes": "new"}},
        "ancestry": {"reference": "panel", "groups": "groups.tsv"},
    }
    return check_inputs(load_config(config | sections, [], SCHEMA))


def read_samples():
    with collecting() as notices:
        members = panel.read_panel_samples(Path("groups.tsv"), open_cohort("panel").samples, 1)
    return members, {notice.kind for notice in notices}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"ancestry": {"reference": "panel"}}, "ancestry.groups.*is required"),
        ({"ancestry": {"groups": "groups.tsv"}}, "ancestry.reference.*is required"),
        ({"ancestry": {"reference": "nowhere", "groups": "groups.tsv"}}, "does not exist"),
        ({"ancestry": {"reference": "panel", "groups": "groups.tsv", "pcs": 9}}, "need 100"),
        ({"predict": {}, "trained": {}}, "no cohort to project"),
        ({"cohort": {"genotypes": "narrow"}}, "only 30 of the panel's 80"),
        ({"cohort": {"genotypes": "lifted", "match_by": "position"}}, "predict.new.match_by"),
    ],
)
def test_a_fault_is_named(changes, words):
    with pytest.raises(UserError, match=words):
        check(**changes)


def test_a_panel_that_lacks_much_of_a_score_is_refused():
    rows = [f"v{j} A 1" for j in range(70, 100)]
    write_score(Path("score.txt"), rows, "rsID effect_allele effect_weight")
    with pytest.raises(UserError, match='only 10 of the 30 variants of "pgs"'):
        check()
    assert check({"genotypes": "new", "min_match": 0.3}).reference.n_samples == 70


def test_a_panel_on_another_build_is_matched_by_id():
    assert check({"genotypes": "lifted"}).reference.n_samples == 70


def test_the_groups_are_found_among_other_columns():
    write_groups([f"1\t{group}\tx" for group in GROUPS], "#IID\tSEX\tSuperPop\tPopulation")
    assert read_samples()[0].groups.names == ["north", "south"]
    write_groups([f"1\t{group}" for group in GROUPS], "IID\tSEX\tplace")
    with pytest.raises(UserError, match='no column is headed "ancestry"'):
        read_samples()


def test_samples_without_a_group_and_tiny_groups_are_left_out_with_a_warning():
    write_groups(["NA", "lone", *GROUPS[2:]])
    members, kinds = read_samples()
    assert members.indices.tolist() == list(range(2, 70))
    assert members.groups.names == ["north", "south"]
    assert kinds == {"panel_samples_without_group", "small_panel_groups"}


def test_a_large_panel_is_thinned_in_its_largest_groups(monkeypatch):
    monkeypatch.setattr(panel, "MAX_SAMPLES", 45)
    members, kinds = read_samples()
    assert np.bincount(members.groups.codes).tolist() == [25, 20]
    assert kinds == {"panel_thinned"}
