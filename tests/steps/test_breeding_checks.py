"""What the `breeding` section is taken to mean, and what is refused before any job."""

import pandas as pd
import pytest
from cohorts import simulate

from genofit.config.settings import load_config
from genofit.errors import UserError
from genofit.home import SCHEMA
from genofit.models.registry import read_models
from genofit.notices import collecting
from genofit.steps.planning.preflight import check_inputs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    cohort = simulate(tmp_path_factory.mktemp("cohort"), n_samples=60, n_variants=20, missing=0)
    sites = cohort.phenotypes.assign(site=["north", "south"] * 30)
    sites.to_csv(cohort.folder / "sites.csv", index=False)
    return cohort.folder


@pytest.fixture
def choice_of(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def choice_of(breeding, models=None, **phenotypes):
        settings = {
            "genotypes": "genotypes",
            "phenotypes": {"file": "sites.csv", "traits": ["size", "mass"]} | phenotypes,
            "models": models or {"ridge": {"traits": ["mass"]}, "gblup": {}},
            "breeding": breeding,
        }
        config = load_config(settings, [], SCHEMA)
        config["models"] = read_models(config["models"])
        return check_inputs(config).breeding

    return choice_of


def test_every_trait_is_shown_and_the_named_model_serves_where_it_can(choice_of):
    choice = choice_of({"index": {"MASS": 2}})
    assert choice.weights == {"mass": 2}
    assert choice.rival_models == {"mass": ["ridge", "gblup"], "size": ["gblup"]}
    chosen = choice_of({"index": {"mass": 2}, "model": "ridge"})
    assert chosen.rival_models == {"mass": ["ridge"], "size": ["gblup"]}


@pytest.mark.parametrize("index", [{"mass": 1, "mass:south": 3}, {"mass:south": 3, "mass": 1}])
def test_a_split_column_gives_its_weight_to_each_level_without_one(choice_of, index):
    choice = choice_of({"index": index}, models={"gblup": {}}, split_by="site")
    assert choice.weights == {"mass:north": 1, "mass:south": 3}


def test_a_positive_weight_on_a_trait_that_is_better_when_lower_is_warned_of(choice_of):
    with collecting() as notices:
        choice_of({"index": {"size": 1, "mass": -1}}, lower_is_better=["size", "mass"])
    assert [n.trait for n in notices if n.kind == "index_against_direction"] == ["size"]


def test_a_check_whose_name_begins_as_a_formula_is_warned_of(choice_of, folder):
    table = pd.read_csv(folder / "sites.csv")
    check = table[:1].assign(IID="=check")
    pd.concat([table, check]).to_csv(folder / "checks.csv", index=False)
    with collecting() as notices:
        choice_of({"index": {"mass": 1}}, {"gblup": {}}, file="checks.csv", ungenotyped="keep")
    [notice] = [notice for notice in notices if notice.kind == "names_like_formulas"]
    assert "=check" in notice.text


UNSTACKED = {"ridge": {"stack": False}}


@pytest.mark.parametrize(
    ("breeding", "models", "words"),
    [
        ({"crosses": 5}, None, "breeding.index: is required"),
        ({"index": {"mas": 1}}, None, 'Did you mean "mass"'),
        ({"index": {"mass": "high"}}, None, "takes a number"),
        ({"index": {"mass": 0}}, None, "every weight is 0"),
        ({"index": {"mass": 1, "Mass": 2}}, None, "the same trait"),
        ({"index": {"mass": 1}, "max_coancestry": 0}, None, "above 0"),
        ({"index": {"mass": 1}, "model": "other"}, None, 'Choose from: "ridge", "gblup"'),
        ({"index": {"size": 1}, "model": "ridge"}, None, 'lacks the trait "size"'),
        ({"index": {"mass": 1}}, UNSTACKED, "no model gives breeding values .*\n`gblup`"),
        ({"index": {"mass": 1}, "model": "ridge"}, UNSTACKED, "has no breeding values"),
        ({"index": {"mass": 1}, "candidates": ["s1"]}, None, "fewer than two"),
        ({"index": {"mass": 1}, "candidates": ["x", "y"]}, None, "0 of its 2 samples"),
        ({"index": {"mass": 1}, "candidates": "absent.txt"}, None, "absent.txt"),
    ],
)
def test_a_fault_is_refused_before_any_job(choice_of, breeding, models, words):
    with pytest.raises(UserError, match=words):
        choice_of(breeding, models)
