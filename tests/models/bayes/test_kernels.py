"""Each compiled kernel against a plain twin."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from genofit.models.bayes import gibbs, packed
from genofit.models.bayes.lanes import exp2, load, store
from genofit.models.bayes.layout import BLOCK, CHAINS, PANEL

N = 150
SPANS = np.array([[0, 0, 40], [70, 40, 80]])
TRAINING = np.r_[0:40, 70:150]


def singles(array):
    return np.ascontiguousarray(array, np.float32)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def random_block(rng):
    """Packed codes, what each code stands for, and the same as a dense (variant, sample)."""
    calls = rng.integers(-1, 3, (BLOCK, N), np.int8)
    values = singles(rng.normal(size=(BLOCK, 4))).astype(float)
    codes = np.zeros((BLOCK // PANEL, N, packed.BYTES), np.uint8)
    packed.pack(calls, 0, np.arange(N), codes)
    return codes, values, np.take_along_axis(values, calls.astype(int), 1)


def scratch():
    return np.full((packed.TABLE_ROWS, CHAINS), np.nan, np.float32)


def test_packing_in_pieces_reorders_and_skips_samples(rng):
    calls = rng.integers(-1, 3, (BLOCK, N), np.int8)
    rows = rng.permutation(np.r_[np.arange(N - 9), [-1] * 9])
    codes = np.zeros((BLOCK // PANEL, N - 9, packed.BYTES), np.uint8)
    packed.pack(calls[:21], 0, rows, codes)
    packed.pack(calls[21:], 21, rows, codes)
    found = packed.unpack(codes, np.tile([0.0, 1, 2, -1], (BLOCK, 1)), 5, N - 9)
    assert np.array_equal(found, calls.T[np.argsort(rows)[9 + 5 :]])


def test_cross_is_a_matrix_product(rng):
    a, b = rng.integers(3, size=(N, 5)) / 2, rng.normal(size=(N, 7))
    assert_allclose(packed.cross(a, b), a.T @ b)


def test_scores_accumulate(rng):
    calls = rng.integers(-1, 3, (9, N), np.int8)
    values, weights, scores = rng.normal(size=(9, 4)), rng.normal(size=(9, 3)), np.ones((N, 3))
    packed.add_scores(calls, values, weights, scores)
    assert_allclose(scores, 1 + np.take_along_axis(values, calls.astype(int), 1).T @ weights)


def test_correlate_multiplies_by_the_training_rows(rng):
    codes, values, z = random_block(rng)
    residual = singles(rng.normal(size=(len(TRAINING), CHAINS)))
    out = np.empty((BLOCK, CHAINS), np.float32)
    packed.correlate(codes, singles(values), SPANS, residual, scratch(), out)
    assert_allclose(out, z[:, TRAINING] @ residual, atol=1e-4)


def test_subtract_moves_the_training_rows(rng):
    codes, values, z = random_block(rng)
    step = singles(rng.normal(size=(BLOCK, CHAINS)))
    residual = np.ones((len(TRAINING), CHAINS), np.float32)
    packed.subtract(codes, singles(values), SPANS, step, scratch(), residual)
    assert_allclose(residual, 1 - z[:, TRAINING].T @ step, atol=1e-4)


def test_exp2_is_accurate_over_its_range():
    @numba.njit
    def raise_in_place(powers):
        for row in range(len(powers)):
            store(powers, row, exp2(load(powers, row)))

    powers = singles(np.linspace(-126, 127, 1000 * CHAINS).reshape(-1, CHAINS))
    expected = 2 ** powers.astype(float)
    raise_in_place(powers)
    assert_allclose(powers, expected, rtol=5e-6)


def plain_update(x, residual, effect, weights, variances, noise, uniform, normal):
    """The textbook Gibbs update of one effect: its class, its draw and its conditional mean."""
    size = x @ x
    estimate = x @ residual / size + effect
    log_odds = np.log(weights) + norm.logpdf(estimate, 0, np.sqrt(variances + noise / size))
    chances = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    shrinkage = variances / (variances + noise / size)
    k = np.searchsorted(np.cumsum(chances), uniform)
    draw = shrinkage[k] * estimate + np.sqrt(shrinkage[k] * noise / size) * normal
    return k, draw, chances @ shrinkage * estimate


def test_a_visit_is_single_site_gibbs_on_genotypes_freed_of_covariates(rng):
    m, sweeps = BLOCK + 11, 2
    codes, values, z = map(np.stack, zip(random_block(rng), random_block(rng), strict=True))
    z = z[:, :, TRAINING]
    q = np.linalg.qr(rng.normal(size=(len(TRAINING), 3)))[0]
    free = z - z @ q @ q.T
    grams, loadings = free @ free.transpose(0, 2, 1), (z @ q).transpose(0, 2, 1)
    y = 3 * z[0, 5] + rng.normal(size=len(TRAINING))
    weights, noise = rng.uniform(0.1, 1, (3, CHAINS)), rng.uniform(0.5, 1, CHAINS)
    variances = rng.uniform(0.5, 2, (3, CHAINS)) * [[1e-3], [1e-2], [1]]
    shape = (2, sweeps, BLOCK, CHAINS)
    draws = gibbs.Draws(singles(rng.random(shape)), singles(rng.normal(size=shape)))
    z, free = np.vstack(z)[:m], np.vstack(free)[:m]
    start = rng.normal(size=(m, CHAINS)) / 20

    effects, residual = singles(start), singles(y[:, None] - z.T @ start)
    explained, sums = singles(q.T @ residual), np.zeros(m)
    tally = gibbs.Tally(*np.zeros((2, 3, CHAINS)))
    blocks = gibbs.Blocks(codes, *map(singles, (values, grams, loadings)))
    mixture = gibbs.Mixture(*map(singles, (weights, 1 / variances, 1 / noise)))
    gibbs.visit(blocks, SPANS, mixture, draws, residual, explained, effects, sums, tally)

    plain, classes, means = start.copy(), np.zeros((m, CHAINS), int), np.zeros(m)
    for c, b, s, i in np.ndindex(CHAINS, 2, sweeps, BLOCK):
        if (j := b * BLOCK + i) < m:
            prior = weights[:, c], variances[:, c], noise[c]
            numbers = draws.uniform[b, s, i, c], draws.normal[b, s, i, c]
            classes[j, c], plain[j, c], mean = plain_update(
                free[j], y - free.T @ plain[:, c], plain[j, c], *prior, *numbers
            )
            means[j] += mean / (CHAINS * sweeps)
    member = classes == np.arange(3)[:, None, None]
    assert member.any((1, 2)).all()
    assert_allclose(effects, plain, atol=1e-4)
    assert_allclose(sums, means, atol=1e-4)
    assert_allclose(residual, y[:, None] - z.T @ plain, atol=1e-3)
    assert_allclose(explained, q.T @ residual, atol=1e-3)
    assert np.array_equal(tally.members, member.sum(1))
    assert_allclose(tally.squares, (member * plain**2).sum(1), atol=1e-3)
