"""Scoring a cohort through its relationships with the individuals that a model saved."""

from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from cohorts import random_calls
from fits import fit_traits
from numpy.testing import assert_allclose
from stores import genotypes_of
from trials import N, genetic, only_first_genotyped, simple

from genofit.genotypes.formats import open_cohort
from genofit.models import kinship
from genofit.scoring.counting import AlleleRows
from genofit.scoring.related import Places, kernel_arrays, kernel_scores


@pytest.mark.parametrize("n_genotyped", [N, N - 30])
def test_the_training_cohort_scores_as_it_was_fitted(tmp_path, monkeypatch, n_genotyped):
    monkeypatch.setattr(kinship, "RUN", 40)
    monkeypatch.setattr(kinship, "MOST_NEW_SAMPLES", 64)
    rng = np.random.default_rng(0)
    genotypes = genotypes_of(tmp_path, random_calls(rng, N, 90))
    y = genetic(genotypes, rng) + genetic(genotypes, rng) ** 2
    y[::7] = np.nan
    study, trait = simple(y)
    genotypes, study = only_first_genotyped(genotypes, study, n_genotyped)
    [fits] = fit_traits("gblup", genotypes, study, [trait], tmp_path, kernel="gaussian")
    final = fits[-1]

    np.savez(tmp_path / "kernel.npz", **final.kernel.arrays())
    arrays = dict(kernel_arrays(genotypes, trait.has_value, [tmp_path / "kernel.npz"]))
    arrays["iid"] = np.flatnonzero(trait.has_value).astype(str)
    model = SimpleNamespace(
        traits=[SimpleNamespace(place=0)],
        weights=SimpleNamespace(mean=lambda: genotypes.mean),
        individuals=lambda: nullcontext(arrays.__getitem__),
    )
    none = np.zeros(90, bool)
    places = Places(
        np.arange(90), AlleleRows(np.arange(90), none, none, 1 * none, np.empty((1, 0), int))
    )
    [(values, reliability)] = kernel_scores(model, open_cohort(str(tmp_path / "cohort")), places)
    assert np.ptp(final.nonadditive) > 1
    assert_allclose(values[:n_genotyped], final.nonadditive[:n_genotyped], atol=1e-4)
    assert_allclose(reliability[:n_genotyped], final.reliability[:n_genotyped], atol=1e-4)
