import numpy as np
import pytest
import reference
from cohorts import random_calls
from scipy.optimize import nnls
from sklearn.linear_model import LogisticRegression
from stores import genotypes_of, study_of

from genofit.models.chunked import assemble, stack
from genofit.models.chunked.chunk_file import TraitFits, write_fits
from genofit.models.chunked.equations import Problem
from genofit.models.chunked.nesting import plan_nesting
from genofit.models.chunked.nonnegative import NonNegative
from genofit.models.chunked.ridge import Ridge
from genofit.tables.phenotypes import Trait


@pytest.mark.parametrize(("n_folds", "n_sets"), [(3, 7), (5, 16), (6, 22), (10, 51)])
def test_no_view_has_seen_its_fold_or_the_samples_own(n_folds, n_sets):
    nesting = plan_nesting(n_folds, nested=True)
    assert len(nesting.held_out) <= n_sets
    for view in range(n_folds):
        for fold in range(n_folds):
            assert {view, fold} <= set(nesting.held_out[nesting.set_for[view, fold]])


@pytest.mark.parametrize(("n", "m"), [(200, 30), (20, 40)])
def test_leaving_columns_out_equals_solving_again(n, m):
    rng = np.random.default_rng(m)
    x = rng.normal(size=(n, m)) + rng.normal(size=(n, 1))
    x[:, 1], x[:, 2] = x[:, 0], 0
    y = x[:, :8].sum(axis=1) + 3 * rng.normal(size=n)
    solution = NonNegative(x.T @ x, x.T @ y)
    np.testing.assert_allclose(x @ solution.weights, x @ nnls(x, y)[0], atol=1e-5)
    for columns in [*np.arange(m)[:, None], np.arange(10)]:
        rest, weights = np.delete(x, columns, axis=1), solution.without(columns)
        assert not weights[columns].any()
        np.testing.assert_allclose(x @ weights, rest @ nnls(rest, y)[0], atol=1e-5)


def test_a_binary_stack_is_calibrated_within_each_training_set(monkeypatch):
    monkeypatch.setattr(stack, "TILE_PARTS", 512)
    rng, n = np.random.default_rng(0), 600
    parts, age, fold = rng.normal(size=(4, n, 6)), rng.normal(size=(n, 1)), np.arange(n) % 5
    parts = (parts / 4 + rng.normal(size=(4, n, 1))).astype(np.float32)
    y = (parts[:3, :, 0].sum(axis=0) + age[:, 0] + rng.logistic(size=n) > 1).astype(float)
    study = study_of(fold, 5, age, seed=1)

    def by_hand(chunks):
        predicted = np.empty(n)
        for k in range(5):
            rows, genetic = fold != k, parts[chunks, :, k].T.astype(float)
            known = study.design[rows], y[rows]
            rarer = np.bincount(y[rows].astype(int)).min()
            power = rarer / (rarer + 30) / 2
            alpha = reference.stack_alpha(parts[:, rows, k].T.astype(float), *known, power)
            weights = reference.combine(genetic[rows], *known, alpha)[0]
            penalty = alpha * reference.residual(*known).var() * weights @ weights
            # Only the score is penalised. One covariate spans the same as its own log-odds.
            x = np.column_stack([genetic @ weights / np.sqrt(penalty), 1000 * age])
            fit = LogisticRegression(C=1, tol=1e-10, solver="newton-cholesky").fit(x[rows], y[rows])
            predicted[~rows] = fit.predict_proba(x[~rows])[:, 1]
        return predicted

    ours = stack.Stack(study, Trait("ill", y, True), lambda c, tile: parts[c][:, tile], 4)
    np.testing.assert_allclose(
        ours.combine(np.arange(4)).predicted, by_hand([0, 1, 2, 3]), atol=2e-4
    )
    drop = reference.r2(y, by_hand([0, 1, 2, 3])) - reference.r2(y, by_hand([1, 2, 3]))
    assert ours.drops([np.array([0])]) == pytest.approx([drop], abs=1e-5)


def test_many_chunks_share_weights_and_still_add_up_to_the_prediction(tmp_path, monkeypatch):
    monkeypatch.setattr(assemble, "MAX_STACKED", 4)
    rng, n = np.random.default_rng(1), 200
    fold, calls = np.arange(n) % 5, random_calls(rng, n, 120)
    z, members = reference.standardise(calls), np.array_split(np.arange(120), 12)
    trait = Trait("t", z @ rng.normal(size=120) / 8 + rng.normal(size=n), False)
    study, genotypes = study_of(fold, 5, np.empty((n, 0))), genotypes_of(tmp_path, calls)
    ridge = Ridge(Problem(study, [trait], plan_nesting(5, True)), 50.0, n, 1)
    for chunk, own in enumerate(members):
        [(_, fit)] = ridge.fit(genotypes.subset(own), chunk)
        write_fits(tmp_path / str(chunk), [("t", fit, {})], with_arrays=True)
    chromosomes = np.split(np.arange(12), [7, 9, 10])
    fits = TraitFits([tmp_path / str(chunk) for chunk in range(12)], "t")
    found = assemble.assemble(study, trait, fits, members, chromosomes)

    known = study.design, trait.values, fold
    parts = reference.nested_parts([z[:, own] for own in members], *known, 50)
    pooled = {k: np.add.reduceat(part, [0, 4, 7], axis=1) for k, part in parts.items()}
    expected = reference.stacked_predictions(pooled, [0, 1, 2], *known)
    np.testing.assert_allclose(found.prediction.predicted, expected, atol=1e-5)
    np.testing.assert_allclose(
        found.prediction.genetic_value, z @ found.prediction.weights, atol=1e-5
    )
    for row, each in [(0, (pooled, [0, 1])), (1, (parts, [7, 8]))]:
        alone = reference.r2(trait.values, reference.stacked_predictions(*each, *known))
        assert found.chromosomes[row]["r2"] == pytest.approx(alone, abs=1e-5)
    assert len(set(found.chunk_drops)) == 3
