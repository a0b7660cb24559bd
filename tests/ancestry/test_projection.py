import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from verification.populations import Populations, as_calls, with_missing

from genofit.ancestry import calls as calls_module
from genofit.ancestry.axes import Projection, fit_axes
from genofit.ancestry.groups import NO_GROUP, place
from genofit.errors import ConfigError

GROUPS = np.repeat([0, 1, 2], 50)


@pytest.fixture(scope="module")
def world():
    """Two close populations and a distant one; a panel of them, and as many newcomers."""
    rng = np.random.default_rng(3)
    populations = Populations.drifted(1200, [0.02, 0.02, 0.15, 0.3], rng)
    panel, new = (populations.draw(populations.unmixed(GROUPS), rng) for _ in range(2))
    return populations, panel, new, *fit_axes(as_calls(panel), 2, "new")


def standardised(calls, mean):
    return ((calls.T - mean) / np.sqrt(mean * (1 - mean / 2))).astype(float)


def test_coordinates_are_those_of_scikit_learn(world):
    _, panel, new, axes, _ = world
    mean = panel[axes.markers].mean(axis=1)
    pca = PCA(2, svd_solver="full").fit(standardised(panel[axes.markers], mean))
    expected = pca.transform(standardised(new[axes.markers], mean))
    coordinates = axes.project(as_calls(new)).coordinates
    np.testing.assert_allclose(coordinates * np.sign(coordinates[0] / expected[0]), expected, 1e-6)


def test_the_panel_shrinks_as_it_does_when_each_sample_is_really_left_out(world):
    _, panel, _, axes, in_panel = world
    z = standardised(panel[axes.markers], axes.mean)
    samples = np.arange(0, 100, 5)
    left_out = []
    for sample in samples:
        others = np.delete(z, sample, axis=0)
        loadings = others.T @ np.linalg.eigh(others @ others.T)[1][:, -2]
        loadings *= np.sign(loadings @ axes.loadings[:, 1]) / np.linalg.norm(loadings)
        left_out.append(z[sample] @ loadings)
    size = np.linalg.norm(left_out)
    assert np.linalg.norm(z[samples] @ axes.loadings[:, 1]) > 1.25 * size
    assert np.linalg.norm(in_panel.coordinates[samples, 1] - left_out) < 0.1 * size


def test_a_sample_of_the_panel_is_projected_as_a_newcomer(world):
    _, panel, _, axes, in_panel = world
    np.testing.assert_allclose(axes.project(as_calls(panel)).coordinates, in_panel.coordinates)


def test_missing_calls_give_the_least_squares_fit_to_the_others(world):
    _, _, new, axes, _ = world
    person = with_missing(new[:, -1:], 0.6, np.random.default_rng(0))
    calls = person[axes.markers]
    is_called = calls[:, 0] >= 0
    z = standardised(calls, axes.mean)[0]
    expected = np.linalg.lstsq(axes.loadings[is_called], z[is_called], rcond=None)[0]
    np.testing.assert_allclose(axes.project(as_calls(person)).coordinates[0], expected, 1e-6)


def test_tiles_change_nothing(world, monkeypatch):
    _, _, new, axes, _ = world
    whole = axes.project(as_calls(new))
    monkeypatch.setattr(calls_module, "TILE_SAMPLES", 40)
    np.testing.assert_allclose(axes.project(as_calls(new)).coordinates, whole.coordinates)


def test_groups_are_found_and_strangers_and_empty_samples_are_outside(world):
    populations, _, new, axes, in_panel = world
    rng = np.random.default_rng(1)
    strangers = populations.draw(np.array([[0, 0, 0, 1], [0.5, 0, 0.5, 0]]), rng)
    cohort = np.hstack([new, strangers, np.full((len(new), 1), -1, np.int8)])
    placement = place(axes.project(as_calls(cohort)), in_panel, GROUPS)
    assert np.mean(placement.group[:-3] == GROUPS) > 0.97
    assert placement.is_outside.tolist() == [False] * len(GROUPS) + [True] * 3
    assert placement.group[-1] == NO_GROUP
    assert np.isnan(placement.probability[-1])


def test_probabilities_of_large_groups_are_those_of_their_normal_densities():
    rng = np.random.default_rng(2)
    normals = [
        stats.multivariate_normal([0, 0], [[1, 0], [0, 1]]),
        stats.multivariate_normal([2, 1], [[9, 3], [3, 2]]),
    ]
    sizes = [20_000, 5000]

    def projection(points):
        return Projection(points, np.ones(len(points)), np.ones(len(points)))

    panel = np.vstack([normal.rvs(size, rng) for normal, size in zip(normals, sizes, strict=True)])
    points = rng.normal(size=(50, 2))
    densities = np.array([normal.pdf(points) for normal in normals])
    placement = place(projection(points), projection(panel), np.repeat([0, 1], sizes))
    expected = densities.max(axis=0) / densities.sum(axis=0)
    np.testing.assert_allclose(placement.probability, expected, atol=0.03)


def test_a_linked_region_does_not_become_a_component(world):
    _, panel, *_ = world
    inversion = np.random.default_rng(4).binomial(2, 0.5, len(GROUPS)).astype(np.int8)
    _, in_panel = fit_axes(as_calls(np.vstack([np.tile(inversion, (200, 1)), panel])), 2, "new")
    assert np.abs(np.corrcoef(inversion, in_panel.coordinates.T)[0, 1:]).max() < 0.3


def test_a_panel_of_rare_variants_is_refused():
    rare = np.random.default_rng(5).binomial(2, 0.005, (300, 100)).astype(np.int8)
    with pytest.raises(ConfigError, match='"new" shares only 0 common'):
        fit_axes(as_calls(rare), 2, "new")
