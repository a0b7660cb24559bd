"""A saved single-step model of format 2, on calves that its own pedigree lacks."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scored import SETTINGS

from genofit.errors import UserError
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.matching.match import match_as_asked
from genofit.notices import collecting
from genofit.scoring.counting import allele_rows
from genofit.scoring.related import Places, single_step_scores
from genofit.scoring.saved import load_model
from genofit.scoring.sums import centred_sums
from genofit.tables.pedigree import read_pedigree

N_CALVES = 20  # the cohort's other samples were in the training files


@pytest.fixture
def folder(tmp_path):
    """The model, a cohort, the calves' pedigree, and the scores that the model gave when new."""
    shutil.unpack_archive(Path(__file__).with_name("model_format2.tar.gz"), tmp_path)
    return tmp_path


def score(folder, *, with_pedigree=True):
    """Return the genetic values and the reliabilities, as traits × samples, and the notices."""
    model = load_model(folder / "model")
    cohort = open_cohort(str(folder / "genotypes"))
    variants = model.weights.variants()
    matches = match_as_asked(variants, cohort.variants, SETTINGS, None, "predict.new")
    alleles = allele_rows(matches, variants, cohort.variants, is_from_genofit=True)
    weights = np.column_stack([model.weights.column(trait.place) for trait in model.traits])
    sums = centred_sums(cohort, weights, alleles, model.weights.mean()).scores.T
    pedigree = read_pedigree(folder / "pedigree.tsv") if with_pedigree else None
    places = Places(np.arange(len(variants)), alleles)
    with collecting() as notices:
        scores = single_step_scores(model, cohort, places, np.arange(sums.shape[1]), pedigree)
    nonadditive, reliability, additive_remainder = scores.swapaxes(0, 1)
    return sums + additive_remainder + nonadditive, reliability, notices


def test_a_model_of_format_2_still_gives_its_first_scores(folder):
    genetic_values, reliabilities, notices = score(folder)
    for index, trait in enumerate(["y", "ill"]):
        then = pd.read_csv(folder / f"then/{trait}.tsv", sep="\t")
        assert_allclose(genetic_values[index], then.genetic_value, atol=1e-5)
        assert_allclose(reliabilities[index], then.reliability, atol=1e-5)
    assert notices == []


def test_calves_without_a_pedigree_are_scored_with_a_warning(folder):
    expected, _, _ = score(folder)
    genetic_values, _, [notice] = score(folder, with_pedigree=False)
    assert f"lacks {N_CALVES} of the 26 samples" in notice.text
    assert_allclose(genetic_values[:, N_CALVES:], expected[:, N_CALVES:], atol=1e-6)
    assert np.corrcoef(genetic_values[0], expected[0])[0, 1] > 0.8


def test_a_newer_pedigree_cannot_change_the_parents_that_the_model_was_fitted_with(folder):
    expected, _, _ = score(folder)
    trained_animal = pd.read_csv(folder / "then/y.tsv", sep="\t").IID.iloc[-1]
    with (folder / "pedigree.tsv").open("a") as file:
        file.write(f"{trained_animal}\tnew_sire\tnew_dam\n")
    genetic_values, _, [notice] = score(folder)
    assert notice.ids == [trained_animal]
    assert_allclose(genetic_values, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "value"),
    [("parents", 10**9), ("parents", -7), ("individuals", 10**9), ("individuals", -3)],
)
def test_a_damaged_pedigree_is_refused(folder, name, value):
    path = folder / "model/individuals.npz"
    with np.load(path) as archive:
        arrays = dict(archive)
    arrays[f"pedigree/{name}"][5] = value
    np.savez(path, **arrays)
    with pytest.raises(UserError, match=r"individuals\.npz: this part of a saved model"):
        score(folder)
