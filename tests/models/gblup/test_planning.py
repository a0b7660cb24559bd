"""What the planner is told of the mixed models: their versions and their costs."""

import tracemalloc

import numpy as np
import pytest
from cohorts import random_calls
from fits import fit_traits, method_named
from stores import genotypes_of, splits_of, study_of, trait_of
from trials import N, genetic, simple, sites

from genofit.costs import MB, SCIPY_MB, Shape, Tiling
from genofit.models import kernel
from genofit.models.bayes.method import BayesMethod
from genofit.models.gblup.costs import SPARE_MB
from genofit.models.gblup.method import BlendMethod, GblupMethod

TILING = Tiling(10_000, 1)


def shape_of(n_samples, n_traits, n_fits):
    return Shape(
        all_samples=n_samples,
        all_variants=90,
        samples=n_samples,
        variants=90,
        chunks=1,
        chunk_variants=90,
        folds=n_fits - 1,
        traits=n_traits,
        columns=1,
        fits=n_fits,
        records=n_samples,
        observations=(n_samples,) * n_traits,
    )


@pytest.mark.parametrize("changed", [BlendMethod, GblupMethod, BayesMethod])
def test_blend_is_refitted_when_any_code_that_it_runs_is_revised(monkeypatch, changed):
    before = method_named("blend").version
    monkeypatch.setattr(changed, "revision", changed.revision + 1)
    assert method_named("blend").version != before


@pytest.mark.parametrize(
    ("estimator", "params"),
    [("gblup", {}), ("gblup", {"kernel": "gaussian", "joint": True}), ("blend", {})],
)
def test_checking_a_study_does_not_change_the_cost(genotypes, estimator, params):
    study, traits = sites(genotypes, 3)
    shape = shape_of(N, n_traits=3, n_fits=4)
    method = method_named(estimator, **params)
    before = method.cost(shape, TILING, 1)
    method.check_study(traits, study, shape)
    assert method.cost(shape, TILING, 1) == before


@pytest.mark.parametrize("estimator", ["gblup", "blend"])
@pytest.mark.slow
def test_the_peak_memory_is_within_the_plan(genotypes, tmp_path, monkeypatch, estimator):
    """The plan's constants would hide a stray matrix at this size, so they are left out of it."""
    binary = True  # which also needs the left-out values
    rng = np.random.default_rng(8)
    small_study, small_trait = simple((genetic(genotypes, rng) > 0).astype(float), binary=binary)
    fit_traits(estimator, genotypes, small_study, [small_trait], tmp_path / "imports")

    n = 1000
    genotypes = genotypes_of(tmp_path, random_calls(rng, n, 90))
    y = (genetic(genotypes, rng) + rng.normal(size=n) > 0).astype(float)
    trait = trait_of("t", y, splits_of(np.arange(n) % 4, 4), binary)
    monkeypatch.setattr(kernel, "ENTRIES_AT_ONCE", 20_000)  # SPARE_MB is for the usual batches
    tracemalloc.start()
    fit_traits(estimator, genotypes, study_of(np.empty((n, 0))), [trait], tmp_path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    method = method_named(estimator)
    planned_mb = method.cost(shape_of(n, 1, 5), TILING, 1).memory_mb
    constant_mb = method.cost(shape_of(1, 1, 5), TILING, 1).memory_mb
    assert constant_mb >= SCIPY_MB + SPARE_MB
    assert 0.5 * (planned_mb - constant_mb) < peak_bytes / MB < planned_mb - constant_mb
