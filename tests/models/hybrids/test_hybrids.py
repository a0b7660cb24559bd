"""The model of hybrids, against a plain dense one whose variances SciPy finds."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from factorial import (
    FIRST_POOL,
    N_LINES,
    SECOND_POOL,
    dense_terms,
    inbred_calls,
    named,
    simulate_hybrids,
)
from scipy.optimize import minimize

from genofit import outputs
from genofit.errors import UserError
from genofit.in_process import Columns, run_study
from genofit.models.hybrids.hybrid_fit import HybridFit
from genofit.models.hybrids.paired_lines import PairedLines
from genofit.models.hybrids.pools import Pools
from genofit.notices import collecting
from genofit.scoring.hybrids import CohortLines, named_as_in_training
from genofit.steps.hybrid_rows import TraitOfLines
from genofit.tables.hybrid_records import read_hybrids
from genofit.tables.samples import named_samples

ALL_LINES = np.ones(N_LINES, bool)


def run(calls, table, phenotypes=None, **sections):
    settings = {
        "phenotypes": {"file": Columns(dict(table)), "parents": ["dent", "flint"]},
        "validation": {"folds": 0},
        "models": {"m": {"estimator": "gblup"}},
    }
    settings["phenotypes"] |= phenotypes or {}
    return run_study(calls, settings | sections)


@cache
def fitted(one_pool):
    calls, records = simulate_hybrids(one_pool)
    return calls, records, run(calls, named(records)).result("m", "y").final_fit


def projection(covariance):
    inverse = np.linalg.inv(covariance)
    return inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()


def reml(terms, y):
    """Return the variances of the terms and of the error, and the matrix P that they give."""
    matrices = np.array([*terms, np.eye(len(y))])

    def deviance(log_variances):
        covariance = np.tensordot(np.exp(log_variances), matrices, 1)
        p = projection(covariance)
        value = np.linalg.slogdet(covariance)[1] + np.log(np.linalg.inv(covariance).sum())
        gradient = np.tensordot(matrices, p - np.outer(p @ y, p @ y)) * np.exp(log_variances)
        return value + y @ p @ y, gradient

    variances = np.exp(minimize(deviance, np.zeros(len(matrices)), jac=True).x)
    return variances, projection(np.tensordot(variances, matrices, 1))


@pytest.mark.parametrize("one_pool", [False, True])
def test_values_reliabilities_and_shares_equal_a_dense_models(one_pool):
    calls, records, fit = fitted(one_pool)
    tested = records[["a", "b"]].to_numpy()
    terms = dense_terms(calls, records, tested, tested)
    variances, p = reml(terms, records.y.to_numpy())
    lines = PairedLines.of_parents(fit.hybrid_fit.pools)
    untested = lines.listed_pairs(fit.hybrid_fit, ALL_LINES, tested, lower_is_better=False).pairs
    pairs = np.vstack([tested, untested])
    n_pairs = N_LINES * (N_LINES - 1) // 2 if one_pool else len(FIRST_POOL) * len(SECOND_POOL)
    assert len(np.unique(np.sort(pairs), axis=0)) == len(pairs) == n_pairs

    by_term = variances[:-1, None, None] * dense_terms(calls, records, pairs, tested)
    covariance = by_term.sum(axis=0)
    variance = np.tensordot(variances[:-1], dense_terms(calls, records, pairs, pairs), 1).diagonal()
    gca = by_term[:-1].sum(axis=0) @ p @ records.y
    sca = by_term[-1] @ p @ records.y
    of_pairs = lines.fit_of_pairs(fit.hybrid_fit, pairs)
    np.testing.assert_allclose(of_pairs.additive, gca, atol=2e-3)
    np.testing.assert_allclose(of_pairs.nonadditive, sca - sca[: len(tested)].mean(), atol=2e-3)
    reliability = np.sum(covariance @ p * covariance, axis=1) / variance
    np.testing.assert_allclose(of_pairs.reliability, reliability, atol=1e-3)
    np.testing.assert_allclose(fit.genetic_value, of_pairs.genetic_value[: len(tested)], atol=1e-9)

    spreads = [term.diagonal().mean() - term.mean() for term in [*terms, np.eye(len(tested))]]
    shares = {row["component"]: row["share"] for row in fit.tables["variance"]}
    gca_names = ["gca:dent+flint"] if one_pool else ["gca:dent", "gca:flint"]
    assert list(shares) == [*gca_names, "sca", "residual"]
    expected_shares = variances * spreads / (variances @ spreads)
    assert list(shares.values()) == pytest.approx(expected_shares, abs=1e-3)


def test_a_lines_gca_is_the_mean_of_all_its_hybrids():
    *_, fit = fitted(False)
    lines = PairedLines.of_parents(fit.hybrid_fit.pools)
    pairs = lines.listed_pairs(fit.hybrid_fit, ALL_LINES, lower_is_better=False).pairs
    values = lines.fit_of_pairs(fit.hybrid_fit, pairs).genetic_value.reshape(len(FIRST_POOL), -1)
    for side, pool in enumerate([FIRST_POOL, SECOND_POOL]):
        gca = fit.hybrid_fit.gca(lines.centred[side].take(pool), side)
        np.testing.assert_allclose(gca, values.mean(axis=1 - side) - values.mean(), atol=1e-9)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_past_the_limit_only_the_best_pairs_are_listed(lower_is_better):
    *_, fit = fitted(True)
    lines = PairedLines.of_parents(fit.hybrid_fit.pools)
    every = lines.listed_pairs(fit.hybrid_fit, ALL_LINES, lower_is_better=lower_is_better)
    best = lines.listed_pairs(fit.hybrid_fit, ALL_LINES, lower_is_better=lower_is_better, most=25)
    values = np.sort(lines.fit_of_pairs(fit.hybrid_fit, every.pairs).genetic_value)
    of_best = np.sort(lines.fit_of_pairs(fit.hybrid_fit, best.pairs).genetic_value)
    np.testing.assert_allclose(of_best, values[:25] if lower_is_better else values[-25:])
    assert best.n_possible == len(values)


def test_new_lines_join_the_pool_that_they_resemble_or_else_both():
    calls, _, fit = fitted(False)
    in_second_pool = np.arange(10) % 2
    everyone = np.vstack([calls, inbred_calls(np.random.default_rng(5), in_second_pool)])
    z = (everyone - calls.mean(axis=0)) / calls.std(axis=0)
    kinship = z @ z.T / z.shape[1]
    lines = PairedLines.of_lines(fit.hybrid_fit.pools, kinship)
    assert lines.in_pool[:, N_LINES:].tolist() == [list(1 - in_second_pool), list(in_second_pool)]
    mixed = Pools(fit.hybrid_fit.pools.kinship, np.arange(N_LINES) % 2 == np.array([[0], [1]]))
    assert PairedLines.of_lines(mixed, kinship).in_pool[:, N_LINES:].all()

    # Variants that the new lines lack count as their pool's mean.
    pool_means = np.array([z[FIRST_POOL].mean(axis=0), z[SECOND_POOL].mean(axis=0)])
    filled = z.copy()
    filled[N_LINES:, 80:] = pool_means[in_second_pool, 80:]
    pairs = N_LINES + np.arange(10).reshape(5, 2)
    lacking, expected = (
        PairedLines.of_lines(fit.hybrid_fit.pools, part @ part.T / z.shape[1]).fit_of_pairs(
            fit.hybrid_fit, pairs
        )
        for part in (z[:, :80], filled)
    )
    np.testing.assert_allclose(lacking.genetic_value, expected.genetic_value, atol=1e-4)


def kinship_with(calls, new_calls):
    z = (np.vstack([calls, new_calls]) - calls.mean(axis=0))[:, np.ptp(calls, axis=0) > 0]
    z /= z[:N_LINES].std(axis=0)
    return z @ z.T / z.shape[1]


@pytest.mark.acceptance
def test_a_table_that_lists_only_the_best_pairs_says_so():
    calls, _, fit = fitted(True)
    kinship = kinship_with(calls, inbred_calls(np.random.default_rng(5), np.zeros(664)))
    lines = PairedLines.of_lines(fit.hybrid_fit.pools, kinship)
    names = np.arange(700).astype(str)
    applied = TraitOfLines("m", "y", fit.hybrid_fit, False, "ab", lines, names, np.ones(700, bool))
    with collecting() as notices:
        rows = applied.pair_rows()
    assert len(set(rows.names)) == 200_000
    assert "244,650 hybrids" in notices[0].text


def test_a_scored_line_is_a_parent_only_if_it_has_its_genotypes_too():
    calls, _, fit = fitted(False)
    names = np.array([*(f"s{line}" for line in range(N_LINES)), "s1", "s2"], object)
    stranger = inbred_calls(np.random.default_rng(5), [1])
    kinship = kinship_with(calls, np.vstack([calls[1], stranger]))
    with collecting() as notices:
        lines = CohortLines.of(fit.hybrid_fit.pools, names, kinship, "new")
    assert np.flatnonzero(lines.is_in_cohort).tolist() == [1, N_LINES]
    assert lines.candidates.in_pool[:, [1, 2, N_LINES]].T.tolist() == [[1, 0], [0, 0], [0, 1]]
    assert '"s2"' in notices[0].text


def test_a_reversed_hybrid_of_one_pool_is_known_to_have_trained(tmp_path):
    path = tmp_path / "records.csv"
    path.write_text("p,q,y\nB,A,1\nA,C,2\n")
    lines = named_samples(tmp_path, ["A", "B", "C"])
    hybrids = read_hybrids(path, "key", ["p", "q"], lines, np.ones(3, bool))
    named_hybrids = named_as_in_training(hybrids, SimpleNamespace(training_ids={"A/B"}))
    assert list(named_hybrids.iid) == ["A/B", "A/C"]


def test_a_fit_survives_saving():
    *_, fit = fitted(True)
    lines = PairedLines.of_parents(fit.hybrid_fit.pools)
    restored = HybridFit.from_arrays(fit.hybrid_fit.arrays().get)
    of_trained = lines.fit_of_pairs(restored, restored.trained)
    np.testing.assert_allclose(of_trained.genetic_value, fit.genetic_value, atol=1e-9)


def test_with_one_pool_the_order_of_the_parents_does_not_matter():
    calls, records, fit = fitted(True)
    swapped = records.assign(a=np.maximum(records.a, records.b), b=np.minimum(records.a, records.b))
    other = run(calls, named(swapped)).result("m", "y").final_fit
    np.testing.assert_allclose(other.genetic_value, fit.genetic_value, atol=1e-6)
    both_ways = pd.concat([records, swapped.assign(y=records.y + 1)], ignore_index=True)
    with pytest.raises(UserError, match=r"phenotypes\.repeated: true"):
        run(calls, named(both_ways))
    assert len(run(calls, named(both_ways), {"repeated": True}).study.individuals) == len(records)


def test_a_hybrid_is_scored_under_its_name_in_the_table_even_if_it_did_not_train():
    calls, records = simulate_hybrids(one_pool=True)
    records.loc[:20, "y"] = np.nan
    fit = run(calls, named(records), validation={"folds": 0, "test": 0.2}).result("m", "y")
    saved = HybridFit.from_arrays(fit.final_fit.hybrid_fit.arrays().__getitem__)
    listed = PairedLines.of_parents(saved.pools).listed_pairs(
        saved, ALL_LINES, lower_is_better=False
    )
    assert set(zip(records.a, records.b, strict=True)) <= set(map(tuple, listed.pairs))


def test_new_parents_have_trained_nothing():
    calls, records = simulate_hybrids()
    results = run(calls, named(records), validation={"hold_out": "parents", "folds": 4})
    trait = results.result("m", "y").trait
    parents = records[["a", "b"]].to_numpy()
    for fit in range(4):
        evaluated = parents[trait.predicting_fit() == fit]
        assert not np.isin(evaluated, parents[trait.training_rows(fit)]).any()
        assert len(np.unique(parents[trait.training_rows(fit)])) == N_LINES * 3 // 4
    assert [row["fold"] for row in results.rows(outputs.FOLDS)] == list("1234")
    assert np.isnan(results.result("m", "y").predicted[~trait.cross_validated_rows()]).all()


def test_a_file_may_give_the_parents_folds():
    calls, records = simulate_hybrids()
    folds = Columns.of_samples(range(N_LINES), fold=np.arange(N_LINES) % 2)
    results = run(calls, named(records), validation={"hold_out": "parents", "file": folds})
    is_evaluated = results.result("m", "y").trait.cross_validated_rows()
    assert list(is_evaluated) == list(records.a % 2 == records.b % 2)


def test_a_single_tester_leaves_only_the_lines_gca():
    calls, _ = simulate_hybrids()
    y = calls[:30, :40].sum(axis=1)
    results = run(calls, named(pd.DataFrame({"a": range(30), "b": 35, "y": y})))
    fit = results.result("m", "y").final_fit
    assert [row["component"] for row in fit.tables["variance"]] == ["gca:dent", "residual"]
    assert np.corrcoef(fit.genetic_value, y)[0, 1] > 0.9


def test_plots_weights_years_and_a_disease_all_go_with_hybrids():
    calls, records = simulate_hybrids(n_hybrids=100)
    rng = np.random.default_rng(3)
    plots = pd.concat([records[:70].assign(year=1), records[30:].assign(year=2)], ignore_index=True)
    plots["y"] += plots.year + 0.3 * rng.normal(size=len(plots))
    plots["ill"] = (plots.y - plots.year > records.y.median()).astype(int)
    plots["n"] = rng.integers(1, 4, len(plots))
    results = run(
        calls,
        named(plots),
        {"repeated": True, "weights": "n"},
        covariates={"columns": ["year"], "categorical": ["year"]},
        validation={"environment": "year", "forward": True, "report_by": ["flint"]},
    )
    new = [row for row in results.rows(outputs.GROUPS) if row["group"] == "new"]
    assert [(row["trait"], row["n_samples"]) for row in new] == [("y", 30), ("ill", 30)]
    assert min(row["genetic_r"] for row in new) > 0.4
    fit = results.result("m", "ill").final_fit
    of_trained = PairedLines.of_parents(fit.hybrid_fit.pools).fit_of_pairs(
        fit.hybrid_fit, fit.hybrid_fit.trained
    )
    np.testing.assert_allclose(of_trained.genetic_value, fit.genetic_value, atol=1e-9)


@pytest.mark.acceptance
def test_a_joint_model_predicts_untested_pairs_as_it_does_those_without_the_trait():
    calls, records = simulate_hybrids()
    records["other"] = 3 * records.y + np.random.default_rng(0).normal(size=len(records))
    records.loc[:49, "y"] = np.nan
    joint = {"m": {"estimator": "gblup", "params": {"joint": True}}}
    fit = run(calls, named(records), models=joint).result("m", "y").final_fit
    pairs = records[["a", "b"]].to_numpy()
    of_pairs = PairedLines.of_parents(fit.hybrid_fit.pools).fit_of_pairs(fit.hybrid_fit, pairs)
    np.testing.assert_allclose(of_pairs.genetic_value, fit.genetic_value, atol=1e-9)
    assert np.corrcoef(fit.genetic_value[:50], records.other[:50])[0, 1] > 0.9


def test_rows_that_are_left_out_and_doubtful_designs_are_warned_of():
    calls, records = simulate_hybrids()
    table = named(records)
    table.loc[0, "flint"] = "check"
    table.loc[1, "flint"] = table.dent[1]
    results = run(calls, table, covariates={"random": ["dent"]})
    texts = {notice.kind: notice.text for notice in results.notices}
    assert f"{table.dent[0]}/check" in texts.pop("ungenotyped_records")
    assert table.dent[1] in texts.pop("few_shared_parents")
    assert set(texts) == {"selfs_among_hybrids", "random_absorbs_genetics"}
    assert len(results.study.individuals) == len(table) - 1


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"phenotypes": {"parents": ["dent", "flnt"]}}, 'columns "dent" and "flnt"'),
        ({"phenotypes": {"parents": None}, "validation": {"hold_out": "parents"}}, "needs `pheno"),
        ({"models": {"bayes": {}}}, "`phenotypes.parents`.\nUse `gblup` under"),
        ({"models": {"blend": {}}}, "`phenotypes.parents`.\nUse `gblup` under"),
        ({"models": {"gblup": {"params": {"kernel": "gaussian"}}}}, "`phenotypes.parents`"),
        ({"covariates": {"pcs": 2}}, "covariates.pcs: cannot go with"),
        ({"validation": {"hold_out": "parents", "folds": 17}}, "group_by: dent"),
        ({"samples": {"first": 20}}, "no row has two parents"),
    ],
)
def test_what_cannot_go_with_hybrids_is_refused(sections, message):
    calls, records = simulate_hybrids()
    with pytest.raises(UserError, match=message):
        run(calls, named(records), **sections)
