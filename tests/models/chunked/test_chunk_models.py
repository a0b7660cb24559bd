import os
import signal
from dataclasses import dataclass, replace

import numpy as np
import pytest
import reference
from cohorts import random_calls
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from stores import genotypes_of, splits_of, study_of, trait_of

from genofit.cluster.clients import RecoveringClient
from genofit.costs import Tiling
from genofit.errors import ConfigError
from genofit.models.chunked.adapter import load_estimator
from genofit.models.chunked.blocks import FoldBlocks
from genofit.models.chunked.equations import ChunkProblem
from genofit.models.chunked.linear import Linear
from genofit.models.chunked.nesting import plan_nesting
from genofit.models.chunked.ridge import Ridge
from genofit.models.chunked.search import Search
from genofit.models.chunked.solvers import solve_ridge
from genofit.models.chunked.trial import try_out
from genofit.models.predictor import Predictor
from genofit.study.genotypes import Genotypes
from genofit.study.splits import Splits
from genofit.study.study import Study

N = 320


@dataclass
class Data:
    genotypes: Genotypes
    z: np.ndarray
    study: Study
    splits: Splits
    traits: list

    def predictions(self, model, width):
        fits = model.fit(self.genotypes.subset(slice(width)), chunk=1)
        predictions = []
        for trait, fit in fits:
            # With no value missing, every sample is predicted by the fit that held its fold out.
            complete = replace(trait, values=np.zeros(N))
            predictor = Predictor(model_study(model), complete)
            predictions.append(predictor.predict_records(fit.split_fits()))
        return predictions


def model_study(model):
    return model.study if isinstance(model, Search) else model.problem.study


def without_covariates(study):
    return study_of(np.empty((N, 0)), study.seed)


def two_workers():
    return RecoveringClient(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng = np.random.default_rng(0)
    calls = random_calls(rng, N, 230)
    calls[:, 5] = calls[:, 4]
    z, age, site = reference.standardise(calls), rng.normal(size=N), rng.integers(3, size=N)
    covariates = np.column_stack([age, 2 * age, np.eye(3)[site]])  # collinear twice over
    values_of = {}
    for name, missing in [("a", 0.05), ("b", 0.2), ("c", 0.7)]:
        values = 1000 + z[:, :20] @ rng.normal(size=20) / 5 + age + site + rng.normal(size=N)
        values_of[name] = np.where(rng.random(N) < missing, np.nan, values)
    values_of["like a"] = -values_of["a"] + rng.normal(size=N)
    values_of["ill"] = (z[:, 3] + age + rng.normal(size=N) > 0.5).astype(float)
    splits = splits_of(rng.permutation(N) % 5, 5)
    traits = [trait_of(name, y, splits, binary=name == "ill") for name, y in values_of.items()]
    genotypes = genotypes_of(tmp_path_factory.mktemp("chunk"), calls, tiles=(100, 64, 200))
    return Data(genotypes, z, study_of(covariates, seed=1), splits, traits)


@pytest.mark.parametrize("kind", [Ridge, Linear])
@pytest.mark.parametrize(
    ("width", "alpha", "tile"),
    [(30, 0, N), (30, "auto", 100), (190, "auto", N), (230, 500, 50), (230, 0.01, N)],
)
def test_held_out_predictions_equal_plain_ridge(data, kind, width, alpha, tile):
    traits, study = data.traits[:4], data.study
    model = kind(
        ChunkProblem(study, traits, plan_nesting(5, nested=False)), alpha, Tiling(tile, traits=3)
    )
    for trait, found in zip(traits, data.predictions(model, width), strict=True):
        expected = reference.chunk_predictions(
            data.z[:, :width], study.design, trait.values, data.splits.fold, alpha
        )
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def test_a_wide_chunks_penalty_is_near_the_exact_one_whatever_else_is_fitted(data):
    def solutions(traits):
        problem = ChunkProblem(data.study, traits, plan_nesting(5, nested=False))
        for equations in problem.equations(FoldBlocks(data.genotypes, data.splits.fold, N)):
            for place, *found in zip(
                equations.training.trait_indices, *solve_ridge(equations, "auto"), strict=True
            ):
                yield traits[place], equations.training.held_out, *found

    together = list(solutions(data.traits[:4]))
    assert len(together) == 24
    for trait, held_out, weights, alpha in together:
        rows = data.splits.training_rows(trait.values, held_out)
        known = data.z[rows], data.study.design[rows], trait.values[rows]
        assert alpha == pytest.approx(reference.auto_alpha(*known), rel=0.2)
        np.testing.assert_allclose(weights, reference.ridge(*known, alpha)[0], atol=1e-6)
    alone = [alpha for *_, alpha in solutions(data.traits[3:4])]
    assert alone == pytest.approx(
        [each[3] for each in together if each[0].name == "like a"], rel=1e-5
    )


def test_with_fewer_samples_than_variants_the_penalty_is_exact(data):
    trait = replace(
        data.traits[0], values=np.where(np.arange(N) < 120, data.traits[0].values, np.nan)
    )
    problem, fold = (
        ChunkProblem(data.study, [trait], plan_nesting(5, nested=False)),
        data.splits.fold,
    )
    for equations in problem.equations(FoldBlocks(data.genotypes, fold, N)):
        [weights], [alpha] = solve_ridge(equations, "auto")
        rows = data.splits.training_rows(trait.values, equations.training.held_out)
        known = data.z[rows], data.study.design[rows], trait.values[rows]
        assert alpha == pytest.approx(reference.auto_alpha(*known), rel=1e-6)
        np.testing.assert_allclose(weights, reference.ridge(*known, alpha)[0], atol=1e-8)


def test_linear_on_a_binary_trait_equals_logistic_regression(data):
    study, trait, z = without_covariates(data.study), data.traits[-1], data.z[:, :30]
    model = Linear(ChunkProblem(study, [trait], plan_nesting(5, nested=False)), 10.0, Tiling(N, 1))
    [found], rows = data.predictions(model, 30), data.splits.fold != 2
    theirs = LogisticRegression(C=1 / 10, tol=1e-10).fit(z[rows], trait.values[rows])
    np.testing.assert_allclose(found[~rows], theirs.predict_proba(z[~rows])[:, 1], atol=1e-4)


@pytest.mark.slow
def test_real_dask_workers_change_no_prediction(data):
    nesting, traits = plan_nesting(5, nested=False), data.traits[3:]
    estimator = load_estimator("models.m", "sklearn.linear_model.ElasticNet", {})
    models = [
        Linear(ChunkProblem(data.study, traits, nesting), "auto", Tiling(100, 1)),
        Search(estimator, {"alpha": [0.01, 0.1]}, data.study, traits, nesting),
    ]
    expected = [data.predictions(model, 30) for model in models]
    with two_workers():
        np.testing.assert_allclose([data.predictions(model, 30) for model in models], expected)


@pytest.mark.acceptance
def test_linear_survives_a_worker_killed_in_mid_fit(data, monkeypatch):
    model = Linear(
        ChunkProblem(data.study, data.traits[3:], plan_nesting(5, False)), "auto", Tiling(N, 1)
    )
    expected, solve = data.predictions(model, 30), model.solve
    with two_workers() as client:
        victims = list(client.run(os.getpid).values())

        def solve_after_a_kill(x, equations):
            if victims and equations.training.number:
                os.kill(victims.pop(), signal.SIGKILL)
            return solve(x, equations)

        monkeypatch.setattr(model, "solve", solve_after_a_kill)
        np.testing.assert_allclose(data.predictions(model, 30), expected, atol=1e-6)
    assert not victims


@pytest.mark.parametrize(
    ("trait", "kind", "params", "grid", "scoring"),
    [
        (1, ElasticNet, {}, {"alpha": [0.003, 0.03, 0.1, 0.3], "l1_ratio": [0.1, 0.9]}, None),
        (4, LogisticRegression, {}, {"C": [0.003, 0.03, 0.1, 0.3, 3]}, "neg_brier_score"),
    ],
)
def test_a_grid_is_searched_as_gridsearchcv_would(data, trait, kind, params, grid, scoring):
    study, trait, z = without_covariates(data.study), data.traits[trait], data.z[:, :30]
    estimator = load_estimator("models.m", f"sklearn.linear_model.{kind.__name__}", params, scoring)
    [found] = data.predictions(Search(estimator, grid, study, [trait], plan_nesting(5, False)), 30)
    for k in range(5):
        rows, held = reference.training(trait.values, data.splits.fold, k), data.splits.fold == k
        search = GridSearchCV(
            kind(**params), grid, scoring=scoring, cv=PredefinedSplit(data.splits.fold[rows])
        )
        search.fit(z[rows], trait.values[rows])
        expected = (
            search.predict_proba(z[held])[:, 1]
            if kind is LogisticRegression
            else search.predict(z[held])
        )
        np.testing.assert_allclose(found[held], expected, rtol=0, atol=1e-5)


def test_fits_that_do_not_converge_are_counted(data):
    params = {"solver": "saga", "max_iter": 2}
    estimator = load_estimator("models.m", "sklearn.linear_model.LogisticRegression", params)
    search = Search(estimator, {}, data.study, data.traits[-1:], plan_nesting(5, nested=True))
    [(_, fit)] = search.fit(data.genotypes.subset(slice(30)), 1)
    assert fit.unconverged == 16


@pytest.mark.parametrize(
    ("class_path", "params", "linear"),
    [
        ("sklearn.linear_model.Lasso", {"alpha": 0.1}, True),
        ("sklearn.svm.LinearSVC", {}, True),
        ("sklearn.svm.SVC", {}, False),
        ("sklearn.ensemble.RandomForestClassifier", {"n_estimators": 5}, False),
        ("dask_ml.linear_model.LinearRegression", {"solver": "lbfgs"}, True),
        ("dask_ml.linear_model.LogisticRegression", {"solver": "lbfgs"}, True),
    ],
)
def test_a_trial_fit_tells_which_estimators_have_weights(class_path, params, linear):
    assert try_out(load_estimator("models.m", class_path, params), {}) == linear


@pytest.mark.parametrize(
    ("estimator", "grid", "key"),
    [
        (("sklearn.linear_model.Rigde", {}), {}, "m.estimator"),
        (("sklearn.linear_model.Ridge", {"alfa": 1}), {}, "m.params"),
        (("sklearn.linear_model.Ridge", {}), {"alpha": [1, -1]}, "m.params"),
        (("sklearn.linear_model.Ridge", {}, "neg_brier_score"), {}, "m.scoring"),
    ],
)
def test_a_trial_fit_names_the_wrong_key(estimator, grid, key):
    with pytest.raises(ConfigError) as refusal:
        try_out(load_estimator("m", *estimator), grid)
    assert refusal.value.key == key
