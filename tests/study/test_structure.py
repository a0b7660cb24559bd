import re
import subprocess

import numpy as np
import pandas as pd
import pytest
import reference
from cohorts import random_calls
from needs import COHORTS, cohort, program
from stores import convert, genotypes_of

from genofit.genotypes.formats import open_cohort
from genofit.study.components import principal_components
from genofit.study.relatives import find_close_relatives, warn_of_relatives


def test_components_match_plink2_on_a_structured_cohort(tmp_path):
    rng = np.random.default_rng(0)
    drift = np.array([0.16, 0.12, 0.09, 0.05])[:, None] * rng.standard_normal((4, 1500))
    frequencies = np.clip(rng.uniform(0.2, 0.8, 1500) + drift, 0.02, 0.98)
    calls = rng.binomial(2, frequencies[np.repeat(range(4), [120, 90, 60, 130])]).astype(float)
    calls[rng.random(calls.shape) < 0.01] = np.nan
    store = genotypes_of(tmp_path, calls, tiles=(100, 128, 500)).store
    subprocess.run([program("plink2"), "--bfile", "cohort", "--pca", "3"], cwd=tmp_path, check=True)
    theirs = pd.read_csv(tmp_path / "plink2.eigenvec", sep="\t").iloc[:, 2:].to_numpy()

    variants = open_cohort(str(tmp_path / "cohort")).variants
    found = principal_components(store, variants, np.arange(400), 3)
    assert np.abs(np.corrcoef(found.scores.T, theirs.T)[:3, 3:].diagonal()).min() > 0.99
    projected = np.nan_to_num(calls[:, found.variants] - found.mean) @ found.weights
    np.testing.assert_allclose(projected, found.scores, atol=1e-3)


@pytest.mark.parametrize(("fold_size", "share"), [(1, 1.0), (2, 0.0)])
def test_twins_count_only_when_in_different_folds(tmp_path, fold_size, share):
    calls = np.repeat(random_calls(np.random.default_rng(1), 100, 1200), 2, axis=0)
    fold = np.arange(200) // fold_size % 5
    assert find_close_relatives(genotypes_of(tmp_path, calls), fold, seed=1).share == share


def test_strangers_on_one_chromosome_of_long_haplotypes_are_no_relatives(tmp_path):
    rng = np.random.default_rng(0)
    ancestors = rng.random((6, 1100)) < rng.uniform(0.2, 0.8, 1100)
    origin = rng.integers(6, size=(2, 1500, 22)).repeat(50, axis=2)
    calls = ancestors[origin, np.arange(1100)].sum(axis=0).astype(float)
    z = reference.standardise(calls[:, calls.std(axis=0) > 0])
    closest = (z @ z.T / z.shape[1] - 9 * np.eye(1500)).max(axis=1)
    assert np.mean(closest > 0.35) > 0.2  # as a plain search would find
    fold = np.arange(1500) % 5
    relatives = find_close_relatives(genotypes_of(tmp_path, calls), fold, seed=1)
    assert relatives.share < 0.03 and relatives.share_of_first_degree() < 0.02


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"file": None, "group_by": None}, "set `validation.group_by`"),
        ({"file": None, "group_by": "cage"}, 'wider groups than "cage"'),
        ({"file": "folds.tsv", "group_by": None}, "one fold of folds.tsv"),
    ],
)
def test_the_advice_on_relatives_fits_the_config(tmp_path, caplog, settings, advice):
    calls = np.repeat(random_calls(np.random.default_rng(1), 50, 600), 2, axis=0)
    warn_of_relatives(
        genotypes_of(tmp_path, calls), np.arange(100) % 5, settings | {"seed": 1, "relatives": None}
    )
    assert advice in caplog.text


def test_a_component_that_is_one_region_is_named_and_can_be_excluded(tmp_path, caplog):
    rng, group = np.random.default_rng(0), np.arange(400) % 2
    frequency = rng.uniform(0.3, 0.7, 1000) + 0.07 * rng.normal(size=(2, 1000))
    calls, region = rng.binomial(2, frequency[group].clip(0, 1)).astype(float), slice(500, 600)
    calls[:, region] = rng.binomial(2, 0.5, (400, 1))
    store = genotypes_of(tmp_path, calls).store
    variants, barred = store.read_variants(), np.zeros(1000, bool)
    principal_components(store, variants, np.arange(400), 1, barred)
    assert re.search(r"one region.*1 of 1:50\d000-59\d000", caplog.text)
    caplog.clear()
    barred[region] = True
    found = principal_components(store, variants, np.arange(400), 1, barred)
    assert abs(np.corrcoef(found.scores[:, 0], group)[0, 1]) > 0.95
    assert "one region" not in caplog.text


@pytest.mark.acceptance
@pytest.mark.parametrize("name", COHORTS)
def test_only_soynams_components_are_single_regions(tmp_path, caplog, name):
    store = convert(cohort(name) / "genotypes", tmp_path / "store")
    variants = store.read_variants()
    found = principal_components(store, variants, np.arange(store.shape[1]), 10)
    squares = found.weights**2 * (found.mean * (1 - found.mean / 2))[:, None]
    by_chromosome = pd.DataFrame(squares).groupby(variants.contig[found.variants]).sum()
    largest = by_chromosome.max() / by_chromosome.sum()
    assert ("one region" in caplog.text) == (name == "soynam")
    assert largest[0] > 0.5 or name != "soynam"  # its lines share one parent
