"""No built-in model, at its defaults, does much worse than the covariates alone, unwarned."""

import numpy as np
import pytest
from cohorts import random_calls
from fits import fit
from stores import genotypes_of, splits_of, study_of, trait_of

from genofit.models.chunked.chunk_fit import cross_validated_set
from genofit.models.predictor import Predictor
from genofit.study.checks import check_traits


def awkward(seed):
    """Each seed mixes these: rare variants, lone contigs, many chunks, covariates, pure noise."""
    rng = np.random.default_rng(seed)
    n, m = rng.choice([200, 260]), rng.choice([3, 60, 300])
    calls = random_calls(rng, n, m)
    rare = np.zeros((n, rng.choice([0, 20, 200])))
    for column in rare.T:
        column[rng.choice(n, rng.integers(1, 5), replace=False)] = 1
    calls = np.hstack([calls, rare])
    contig = np.r_[np.arange(m) * 3 // m, 3 + np.arange(rare.shape[1]) // rng.choice([1, 200])]
    covariates = rng.normal(size=(n, rng.choice([0, 2, 20])))
    genetic = np.nan_to_num(calls[:, :m], nan=1) @ (
        rng.normal(size=m) * (rng.random(m) < 0.3) + 1e-9
    )
    y = rng.choice([0, 0.4, 2]) * genetic / genetic.std() + covariates[:, :1].sum(axis=1)
    y += rng.standard_t(rng.choice([4, 100]), n)
    binary = rng.random() < 0.35
    values = (y > np.quantile(y, rng.choice([0.5, 0.9]))).astype(float) if binary else y
    trait = trait_of("t", values, splits_of(rng.permutation(n) % 5, 5), binary)
    return calls, contig, study_of(covariates), trait, rng.choice(["auto", "auto", "2"])


CASES = [("ridge", seed) for seed in range(12)] + [("bayes", 0), ("bayes", 1), ("linear", 2)]
MORE = [("ridge", seed) for seed in range(12, 60)] + [("bayes", seed) for seed in range(2, 30)]
CASES += [("gblup", seed) for seed in range(6)] + [("blend", 3)]
MORE += [("gblup", seed) for seed in range(6, 40)] + [("blend", seed) for seed in range(4, 16)]
MORE += [("linear", seed) for seed in range(3, 20)]


@pytest.mark.parametrize(
    ("estimator", "seed"),
    CASES + [pytest.param(*case, marks=pytest.mark.acceptance) for case in MORE],
)
@pytest.mark.slow
def test_the_genome_never_costs_much(tmp_path, caplog, estimator, seed):
    calls, contig, study, trait, chunks = awkward(seed)
    chunks = chunks if estimator == "ridge" else "auto"  # linear would take minutes
    fits = fit(estimator, genotypes_of(tmp_path, calls), contig, study, trait, tmp_path, chunks)
    predicted = Predictor(study, trait).predict_records(fits)
    gain = cross_validated_set(study, trait).r2_and_gain(predicted)["gain"]
    print(f"{estimator} {seed} {calls.shape} {trait.kind.name}: gain {gain:.3f}")
    # A moderate outlier in a sample with a rare allele looks just like that allele's effect.
    check_traits(study, [[trait]], has_test_set=False)
    is_warned = estimator in ("bayes", "blend") and "can decide R² by itself" in caplog.text
    assert gain > -0.08 or is_warned
