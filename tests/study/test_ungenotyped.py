"""`phenotypes.ungenotyped: keep`: which individuals join the study, and how tables find them."""

from pathlib import Path

import mixed_models
import numpy as np
import pandas as pd
import pytest

from genofit.config.settings import load_config
from genofit.errors import ConfigError, UserError
from genofit.home import SCHEMA
from genofit.in_process import Columns, run_study
from genofit.notices import collecting
from genofit.study.design import read_design
from genofit.tables.samples import named_samples

LINES = [f"L{number}" for number in range(30)]
VALUES = np.random.default_rng(0).standard_normal(40)


@pytest.fixture
def design_of(tmp_path):
    """Return a function that gives the design of a phenotype table, and its notices."""

    def read(columns, genotyped=LINES, **sections):
        pd.DataFrame(columns).to_csv(tmp_path / "y.csv", index=False)
        phenotypes = {"file": str(tmp_path / "y.csv"), "traits": ["y"], "ungenotyped": "keep"}
        config = load_config({"genotypes": "g", "phenotypes": phenotypes, **sections}, [], SCHEMA)
        with collecting() as notices:
            design = read_design(config, named_samples(Path("g"), genotyped), np.arange(30))
        return design, notices

    return read


def test_those_with_a_value_follow_the_genotyped_and_have_their_covariates(design_of, tmp_path):
    ids = ["check", *LINES, "blank"]
    pd.DataFrame({"IID": ids[::-1], "age": np.arange(32)}).to_csv(tmp_path / "c.csv", index=False)
    table = {"IID": ids, "y": [*VALUES[:31], np.nan]}
    design, notices = design_of(table, covariates={"file": str(tmp_path / "c.csv")})
    assert list(design.names.iid) == [*LINES, "check"]
    assert design.study.individuals.n_genotyped == 30
    assert design.traits[0].values[-1] == pytest.approx(VALUES[0])
    assert design.study.individuals.covariates[:, 0].argmax() == 30
    assert notices == []


def test_they_do_not_change_how_joined_ids_of_the_genotyped_are_found(design_of):
    table = {"FID": ["F"] * 31, "IID": [*LINES, "check"], "y": VALUES[:31]}
    design, _ = design_of(table, genotyped=[f"F_{line}" for line in LINES])
    assert design.traits[0].values == pytest.approx(VALUES[:31])


def test_misspelt_ids_are_not_taken_for_ungenotyped_individuals(design_of):
    with pytest.raises(UserError, match="letter case differs"):
        design_of({"IID": [line.lower() for line in LINES], "y": VALUES[:30]})
    _, [notice] = design_of({"IID": ["l0", *LINES[1:]], "y": VALUES[:30]})
    assert "letter case differs" in notice.text


def test_the_lists_of_samples_apply_to_them(design_of, tmp_path):
    (tmp_path / "keep").write_text("\n".join([*LINES, "a", "b"]))
    (tmp_path / "remove").write_text("b\n")
    lists = {name: str(tmp_path / name) for name in ("keep", "remove")}
    design, [notice] = design_of({"IID": [*LINES, "a", "b", "c"], "y": VALUES[:33]}, samples=lists)
    assert list(design.names.iid[30:]) == ["a"]
    assert notice.ids == ["c"]


def test_kept_checks_link_the_trials_as_in_a_plain_mixed_model():
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.4, (60, 80)).astype(float)
    z = (calls - calls.mean(axis=0)) / calls.std(axis=0)
    related = mixed_models.with_unrelated(z @ z.T / 80, 63)
    merit = np.append(z @ rng.normal(0, 0.2, 80), [0, 1, -1])
    # Each trial has lines of its own, and two plots of each of three checks.
    line = np.concatenate([np.arange(60), np.tile([60, 61, 62], 6)])
    trial = np.concatenate([np.arange(60) // 20, np.arange(18) // 6])
    y = merit[line] + 3 * trial + rng.normal(size=len(line))
    records = Columns.of_samples(line, y=y, trial=np.array(list("abc"))[trial])
    settings = {
        "phenotypes": {"file": records, "repeated": True, "ungenotyped": "keep"},
        "covariates": {"columns": ["trial"]},
        "validation": {"folds": 0},
        "models": {"gblup": {}},
    }
    values = run_study(calls, settings).result("gblup", "y").final_fit.additive
    matrices = [related[np.ix_(line, line)], mixed_models.same(line), np.eye(len(line))]
    plain = mixed_models.Model(matrices, np.eye(3)[trial], y, np.arange(len(line)))
    np.testing.assert_allclose(values[line], plain.effects[0], atol=1e-3)


def test_a_model_that_would_drop_them_is_refused():
    phenotypes = {"file": Columns.of_samples(range(40), y=VALUES), "ungenotyped": "keep"}
    with pytest.raises(ConfigError, match=r"(?s)ungenotyped: keep.*`gblup` or `blend`"):
        run_study(np.zeros((30, 5)), {"phenotypes": phenotypes, "models": {"ridge": {}}})
