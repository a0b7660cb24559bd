"""Single-step against the textbook's dense equations, for everyone in the pedigree."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from verification import herds

from genofit.errors import ConfigError
from genofit.in_process import Columns
from genofit.models.kinship import kinship_matrix
from genofit.models.pedigree import relationships
from genofit.models.pedigree.newcomers import NewcomerLinker
from genofit.models.pedigree.single_step import SingleStep, single_step_among

HERD = herds.simulate_herd(np.random.default_rng(1), per_generation=40, n_variants=200)
N_ANIMALS = len(HERD.parents)
INTERCEPT = np.ones((N_ANIMALS, 1))
H_INVERSE = herds.inverse_of_h(HERD.parents, HERD.calls, HERD.is_genotyped)
ONE_FIT = {"validation": {"folds": 0}}


@pytest.fixture(scope="module")
def results():
    return HERD.run(HERD.settings() | ONE_FIT)


def test_the_compiled_passes_give_the_tabular_relationships(monkeypatch):
    monkeypatch.setattr(relationships, "ENTRIES_AT_ONCE", 1)
    selfed_line = [[N_ANIMALS - 1 + generation] * 2 for generation in range(8)]
    parents = np.vstack([HERD.parents, selfed_line])
    expected = herds.tabular_relationships(parents)
    matrix = relationships.PedigreeRelationships.of(parents)
    assert_allclose(matrix.inbreeding, expected.diagonal() - 1, atol=1e-12)
    rows, columns = np.array([207, 3, 150]), np.arange(60, 90)
    assert_allclose(matrix.between(rows, columns), expected[np.ix_(rows, columns)], atol=1e-12)


def test_values_and_reliabilities_are_the_dense_ones_for_every_kind_of_animal(results):
    ratio = herds.variance_ratio(H_INVERSE, HERD.trait, INTERCEPT)
    values, reliabilities = herds.solve_henderson(H_INVERSE, HERD.trait, INTERCEPT, ratio)
    assert len(results.study.individuals) == np.sum(HERD.is_genotyped | ~np.isnan(HERD.trait))
    assert_allclose(HERD.column(results, "additive"), values, atol=1e-3)
    assert_allclose(HERD.column(results, "reliability"), reliabilities, atol=1e-3)
    assert results.notices == []


def test_any_candidates_get_their_block_of_h(results):
    pedigree = results.design.pedigree
    kinship = kinship_matrix(results.genotypes, threads=1)
    chosen = [*np.flatnonzero(HERD.is_genotyped), *np.flatnonzero(~HERD.is_genotyped)[::-9]]
    positions = pedigree.whole.positions_of(HERD.names[chosen])
    tuning = SingleStep.of(pedigree, kinship).tuning
    matrix = single_step_among(pedigree.whole.parents, positions, kinship, tuning)
    assert_allclose(matrix, np.linalg.inv(H_INVERSE)[np.ix_(chosen, chosen)], atol=1e-5)


def score(results, animals):
    """Return the breeding values and the other values of animals that are genotyped later."""
    genotypes = results.genotypes
    pedigree = results.design.pedigree
    fit = results.result("model", "y").final_fit
    n_genotyped = genotypes.n_samples
    single_step = SingleStep.of(pedigree, kinship_matrix(genotypes, threads=1))
    blended = single_step.matrix[:n_genotyped, :n_genotyped]
    by_pedigree = single_step.regression.relationships
    linker = NewcomerLinker(by_pedigree, pedigree.members, single_step.tuning, blended)
    z = genotypes.standardise(HERD.calls[animals][:, genotypes.variants].T).T
    related = np.zeros((len(z), len(pedigree.members)))
    related[:, :n_genotyped] = z @ genotypes.standardised() / z.shape[1]
    positions = pedigree.whole.positions_of(HERD.names[animals])
    values = linker.link(positions, related, np.mean(z**2, axis=1)).values(fit.kernel)
    return z @ fit.weights + values.additive_remainder, values


def test_an_animal_genotyped_later_gets_the_value_of_the_model_with_its_genotypes(results):
    is_recorded = ~np.isnan(HERD.trait)
    has_recorded_dam = (is_recorded & ~HERD.is_genotyped)[HERD.parents[:, 1]]
    young = np.flatnonzero(has_recorded_dam & ~HERD.is_genotyped)[-3:]
    with_own_record = np.flatnonzero(is_recorded & ~HERD.is_genotyped)[-1]
    animals = [*young, with_own_record, np.flatnonzero(HERD.is_genotyped)[-1]]
    breeding_values, scored = score(results, animals)
    ratio = herds.variance_ratio(H_INVERSE, HERD.trait, INTERCEPT)
    for row, animal in enumerate(animals):
        inverse = herds.inverse_of_h(HERD.parents, HERD.calls, HERD.is_genotyped, newcomer=animal)
        values, reliabilities = herds.solve_henderson(inverse, HERD.trait, INTERCEPT, ratio)
        assert breeding_values[row] == pytest.approx(values[animal], abs=1e-3)
        assert scored.reliability[row] == pytest.approx(reliabilities[animal], abs=1e-3)


def variations():
    """Yield configs that cross the pedigree with the other features of the mixed models."""
    rng = np.random.default_rng(2)
    is_case = np.where(np.isnan(HERD.trait), np.nan, HERD.trait > 10)
    yield pytest.param(HERD.settings(y=is_case), id="binary")

    joint = HERD.settings(other=HERD.trait + rng.normal(size=N_ANIMALS))
    joint["phenotypes"]["traits"].append("other")
    joint["models"]["model"]["params"] = {"joint": True}
    yield pytest.param(joint, id="joint", marks=pytest.mark.acceptance)

    records = {
        "IID": np.tile(HERD.names, 2),
        "y": np.tile(HERD.trait, 2) + rng.normal(size=2 * N_ANIMALS),
        "weight": rng.uniform(1, 3, 2 * N_ANIMALS),
        "pen": rng.choice(list("abcdef"), 2 * N_ANIMALS),
    }
    repeated = HERD.settings(**records) | {"covariates": {"random": ["pen"], "pcs": 2}}
    repeated["phenotypes"] |= {"repeated": True, "weights": "weight"}
    yield pytest.param(repeated, id="repeated")

    z = (HERD.calls - HERD.calls.mean(axis=0)) / HERD.calls.std(axis=0)
    epistasis = 2 * np.linalg.cholesky((z @ z.T / z.shape[1]) ** 2) @ rng.normal(size=N_ANIMALS)
    blend = HERD.settings("blend", y=HERD.trait + epistasis)
    yield pytest.param(blend, id="blend", marks=pytest.mark.acceptance)


@pytest.mark.parametrize("settings", list(variations()))
def test_scoring_the_genotyped_gives_them_their_values_from_training(settings):
    results = HERD.run(settings | ONE_FIT)
    animals = np.flatnonzero(HERD.is_genotyped)
    breeding_values, scored = score(results, animals)
    genetic_values = breeding_values + scored.nonadditive
    assert scored.nonadditive.any() == (settings["models"]["model"]["estimator"] == "blend")
    assert_allclose(breeding_values, HERD.column(results, "additive")[animals], atol=1e-5)
    assert_allclose(genetic_values, HERD.column(results, "genetic_value")[animals], atol=1e-5)
    assert_allclose(scored.reliability, HERD.column(results, "reliability")[animals], atol=1e-5)


@pytest.mark.parametrize("settings", list(variations()))
def test_an_animal_gets_the_same_values_inside_the_study_as_only_in_the_pedigree(settings):
    """A record of a trait that is not fitted brings an animal into the study."""
    outside = HERD.run(settings | ONE_FIT)
    columns = settings["phenotypes"]["file"].arrays
    filler = np.random.default_rng(3).normal(size=len(columns["IID"]))
    fitted_traits = settings["phenotypes"]["traits"]
    phenotypes = {
        "file": Columns({**columns, "filler": filler}),
        "traits": [*fitted_traits, "filler"],
    }
    everyone = {
        "phenotypes": settings["phenotypes"] | phenotypes,
        "models": {"model": settings["models"]["model"] | {"traits": fitted_traits}},
    }
    inside = HERD.run(settings | ONE_FIT | everyone)
    assert len(outside.study.individuals) < len(inside.study.individuals) == N_ANIMALS
    for name in ("additive", "genetic_value", "reliability"):
        assert_allclose(HERD.column(outside, name), HERD.column(inside, name), atol=1e-5)


def test_genotyped_sires_are_ranked_by_their_ungenotyped_offsprings_records_alone():
    herd = replace(HERD, trait=np.where(HERD.is_genotyped, np.nan, HERD.trait))
    has_record = ~np.isnan(herd.trait)
    settings = herd.settings(IID=herd.names[has_record], y=herd.trait[has_record]) | ONE_FIT
    ratio = herds.variance_ratio(H_INVERSE, herd.trait, INTERCEPT)
    values, _ = herds.solve_henderson(H_INVERSE, herd.trait, INTERCEPT, ratio)
    assert_allclose(herd.column(herd.run(settings), "additive"), values, atol=1e-3)
    with pytest.raises(ConfigError, match=r"(?s)too few have.*Use `gblup`"):
        herd.run(settings | {"models": {"blend": {}}})


@pytest.mark.parametrize(
    "model", [{"estimator": "bayes"}, {"estimator": "gblup", "params": {"kernel": "gaussian"}}]
)
def test_a_model_that_would_ignore_the_pedigree_is_refused(model):
    with pytest.raises(ConfigError, match=r"(?s)cannot honour `pedigree`.*`blend`"):
        HERD.run(HERD.settings() | {"models": {"model": model}})
