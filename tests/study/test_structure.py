import subprocess

import numpy as np
import pandas as pd
import pytest
from cohorts import random_calls
from needs import program
from stores import genotypes_of, study_of

from genofit.genotypes.formats import open_cohort
from genofit.study.components import principal_components
from genofit.study.relatives import share_with_relatives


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
    study = study_of(np.arange(200) // fold_size % 5, 5, np.empty((200, 0)), seed=1)
    assert share_with_relatives(genotypes_of(tmp_path, calls), study) == share
