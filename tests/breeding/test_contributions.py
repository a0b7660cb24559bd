"""Optimal contributions, against SciPy's solver and against problems with a known answer."""

import numpy as np
import pytest
from verification.checks.crosses import contributions_by_slsqp

from genofit.breeding import contributions
from genofit.breeding.contributions import ContributionProblem


def families(n_parents=60, n_markers=200, seed=0):
    """Return an index and a coancestry, in which the best parents are each other's relatives."""
    rng = np.random.default_rng(seed)
    markers = rng.normal(size=(6, n_markers))[np.arange(n_parents) % 6]
    markers = markers + rng.normal(size=markers.shape)
    markers -= markers.mean(axis=0)
    return markers @ rng.normal(size=n_markers), markers @ markers.T / (4 * n_markers)


@pytest.mark.parametrize("limit", [0.005, 0.05, 0.2])
@pytest.mark.parametrize("is_male", [None, np.arange(60) % 5 == 0], ids=["no sexes", "sexes"])
def test_a_growing_working_set_reaches_the_optimum_among_all(limit, is_male, monkeypatch):
    monkeypatch.setattr(contributions, "FEWEST_ADDED", 3)
    index, coancestry = families()
    if is_male is not None:
        limit += 0.01  # the sexes' equal shares cost some coancestry
    shares = ContributionProblem(index, coancestry, is_male).solve(limit)
    reference = contributions_by_slsqp(index / index.std(), coancestry, limit, is_male)
    assert shares == pytest.approx(reference, abs=1e-4)
    assert limit * 0.9999 < shares @ coancestry @ shares <= limit
    assert shares.sum() == pytest.approx(1, abs=1e-12)
    assert (shares[reference < 1e-9] == 0).all()


def test_the_unit_of_the_index_changes_nothing():
    index, coancestry = families()
    shares = ContributionProblem(index, coancestry).solve(0.05)
    for other_index in (1e-9 * index, 1e9 * index + 1e10):
        assert ContributionProblem(other_index, coancestry).solve(0.05) == pytest.approx(
            shares, abs=1e-6
        )


def test_a_loose_limit_takes_the_best_of_each_sex():
    problem = ContributionProblem(
        np.arange(4.0), np.eye(4) / 2, np.array([True, True, False, False])
    )
    assert problem.solve(1).tolist() == [0, 0.5, 0, 0.5]


def test_a_limit_out_of_reach_gives_the_least_coancestry():
    problem = ContributionProblem(np.arange(10.0), np.eye(10) / 2)
    assert problem.solve(0.01) == pytest.approx(np.full(10, 0.1), abs=1e-3)


def test_one_sire_does_not_spread_a_limit_out_of_reach_over_all_dams():
    n_parents = 1000
    is_male = np.arange(n_parents) == 0
    problem = ContributionProblem(np.arange(n_parents) / 10, np.eye(n_parents) / 2, is_male)
    shares = problem.solve(0.05)
    least = 0.125 + 0.125 / (n_parents - 1)
    assert problem.point(shares).coancestry == pytest.approx(least, rel=0.01)
    assert np.count_nonzero(shares) < 400


def test_clones_and_an_index_that_does_not_vary_still_get_a_plan():
    assert ContributionProblem(np.zeros(3), np.zeros((3, 3))).solve(0.05).sum() == pytest.approx(1)


def test_the_frontier_falls_with_the_limit_and_lies_above_truncation():
    index, coancestry = families(seed=1)
    problem = ContributionProblem(index, coancestry)
    frontier = np.array(list(problem.frontier(problem.point(problem.solve(0.05)))))
    assert len(frontier) == len(contributions.FRONTIER_MULTIPLES)
    assert (np.diff(frontier, axis=0) < 0).all()
    truncated = problem.point(problem.truncation(15))
    assert problem.point(problem.solve(truncated.coancestry)).mean_index > truncated.mean_index
