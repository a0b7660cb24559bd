"""Each compiled kernel against a plain twin."""

from functools import partial

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from genofit.genotypes.dosages import STEPS
from genofit.models.bayes import counted, dense, gibbs, kernel_data, packed
from genofit.models.bayes.chains import empty_totals
from genofit.models.bayes.lanes import exp2, load, store
from genofit.models.bayes.layout import BLOCK, LANES, WINDOW
from genofit.models.bayes.products import cross_product, matrix_product
from genofit.models.bayes.threads import SamplerThreads

N = 150


def singles(array):
    return np.ascontiguousarray(array, np.float32)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def random_block(rng):
    """Packed codes, what each code stands for, and the same as a dense (variant, sample)."""
    calls = rng.integers(-1, 3, (BLOCK, N), np.int8)
    values = singles(rng.normal(size=(BLOCK, 4))).astype(float)
    codes = np.zeros((N, packed.ROW_BYTES), np.uint8)
    packed.pack(calls, np.arange(N), codes)
    return codes, values, np.take_along_axis(values, calls.astype(int), 1)


def random_dosages(rng):
    steps = rng.integers(-20, 2 * STEPS, (N, BLOCK), np.int16).clip(-1)
    values = singles(rng.uniform(0.5, 1.5, (BLOCK, 4)) * [STEPS, 1 / STEPS, 0, 0]).astype(float)
    return steps.view(np.uint8), values, ((steps - values[:, 0]) * values[:, 1] * (steps >= 0)).T


def test_packing_reorders_and_skips_samples(rng):
    calls = rng.integers(-1, 3, (BLOCK - 3, N), np.int8)
    rows = rng.permutation(np.r_[np.arange(N - 9), [-1] * 9])
    codes = np.zeros((N - 9, packed.ROW_BYTES), np.uint8)
    packed.pack(calls, rows, codes)
    call_of_code = np.tile([0.0, 1, 2, -1], (BLOCK, 1))
    found = [packed.variant_z(codes, call_of_code, variant) for variant in range(BLOCK - 3)]
    assert np.array_equal(found, calls[:, np.argsort(rows)[9:]])


@pytest.mark.parametrize("n_rows", [0, 1, 64, 65, N])
def test_counted_products_equal_numpys(rng, n_rows):
    codes, values, _ = random_block(rng)
    values[:, 3] = 0  # as for every missing call
    rows = np.sort(rng.permutation(N)[:n_rows])
    z = np.array([packed.variant_z(codes, values, variant) for variant in range(BLOCK)])[:, rows]
    design = rng.normal(size=(N, 5))
    assert_allclose(counted.gram(codes, values, rows), z @ z.T, atol=1e-11)
    products = counted.design_products(codes, values, rows, design)
    assert_allclose(products, (z @ design[rows]).T, atol=1e-11)


def test_products_in_a_fixed_order_equal_numpys(rng):
    a, b = rng.integers(3, size=(N, 5)) / 2, rng.normal(size=(N, 7))
    assert_allclose(cross_product(a, b), a.T @ b)
    assert_allclose(matrix_product(a, b[:5]), a @ b[:5])


@pytest.mark.parametrize(("kernels", "block"), [(packed, random_block), (dense, random_dosages)])
def test_a_blocks_products(rng, kernels, block):
    codes, values, z = block(rng)
    scratch = [np.full((packed.TABLE_VECTORS, LANES), np.nan, np.float32)] * (kernels is packed)
    mask, step = singles(rng.random((N, LANES)) < 0.8), singles(rng.normal(size=(BLOCK, LANES)))
    residual, out = singles(rng.normal(size=(N, LANES))) * mask, np.ones((BLOCK, LANES), np.float32)
    assert_allclose([kernels.variant_z(codes, values, variant) for variant in range(BLOCK)], z)
    if kernels is dense:
        assert_allclose(dense.unpack(codes, values, np.arange(N)), z.T)
    correlate = numba.njit(kernels.correlate)
    for part in [(1, *scratch), (0, *scratch)] if scratch else [()]:
        correlate(codes, singles(values), residual, *part, out)
    assert_allclose(out, z @ residual, atol=1e-4)
    expected = (residual - z.T @ step) * mask
    numba.njit(kernels.subtract)(codes, singles(values), step, mask, *scratch, residual)
    assert_allclose(residual, expected, atol=1e-4)


def test_exp2_is_accurate_over_its_range():
    @numba.njit
    def raise_in_place(powers):
        for row in range(len(powers)):
            store(powers, row, exp2(load(powers, row)))

    powers = singles(np.linspace(-126, 127, 1000 * LANES).reshape(-1, LANES))
    expected = 2 ** powers.astype(float)
    raise_in_place(powers)
    assert_allclose(powers, expected, rtol=5e-6)


def plain_update(x, residual, effect, weights, variances, noise, uniform, normal):
    """The textbook Gibbs update of one effect: its class, its draw, and what a sweep expects."""
    size = x @ x
    estimate = x @ residual / size + effect

    def log_odds(log_factor):
        spread = np.sqrt(variances * np.exp(log_factor) + noise / size)
        return np.log(weights) + norm.logpdf(estimate, 0, spread)

    below, at, above = (np.logaddexp.reduce(log_odds(step)) for step in (-1e-5, 0, 1e-5))
    chances, shrinkage = np.exp(log_odds(0) - at), variances / (variances + noise / size)
    k = np.searchsorted(np.cumsum(chances), uniform)
    draw = shrinkage[k] * estimate + np.sqrt(shrinkage[k] * noise / size) * normal
    return (
        k,
        draw,
        [chances @ shrinkage * estimate, 1 - chances[0], (above - below) / 2e-5, *chances],
    )


@pytest.mark.parametrize("n_threads", [1, 3])
def test_an_update_is_single_site_gibbs_on_genotypes_adjusted_for_covariates(rng, n_threads):
    m, sweeps = BLOCK + 11, 2
    codes, values, z = map(np.stack, zip(random_block(rng), random_block(rng), strict=True))
    mask = rng.random((LANES, N)) < 0.8
    masked = z * mask[:, None, None]  # (lane, block, variant, row)
    q = np.linalg.qr(rng.normal(size=(N, 3)) * mask[..., None])[0]
    loadings = masked @ q[:, None]
    adjusted = masked - loadings @ q.swapaxes(1, 2)[:, None]
    grams = np.moveaxis(adjusted @ adjusted.swapaxes(2, 3), 0, -1)
    y, z = 3 * z[0, 5] + rng.normal(size=N), np.vstack(z)[:m]
    weights, noise = rng.uniform(0.1, 1, (3, LANES)), rng.uniform(0.5, 1, LANES)
    variances = rng.uniform(0.5, 2, (3, LANES)) * [[1e-3], [1e-2], [1]]
    features = kernel_data.FactorTerms(
        *(singles(rng.normal(size=(size, LANES)) / 3) for size in (7, 3, 1))
    )
    log_variance, label = singles(rng.normal(size=m)), rng.integers(3, size=m, dtype=np.uint8)
    window = 2 + np.arange(m) // WINDOW
    terms = features.windows[window], features.labels[label], features.slope * log_variance[:, None]
    factor, shape = np.exp(sum(terms), dtype=float), (2, sweeps, BLOCK, LANES)
    draws = singles(rng.random(shape)), singles(rng.normal(size=shape))
    start = rng.normal(size=(m, LANES)) / 20

    residual, sums = singles((y[:, None] - z.T @ start) * mask.T), np.zeros((m, 2, LANES), "f4")
    coordinates = singles(np.einsum("lnc,nl->cl", q, residual))
    segment = kernel_data.SegmentState(singles(start), sums, log_variance, label, 2, *draws)
    totals = empty_totals(3, features)
    blocks = kernel_data.SegmentBlocks(
        codes, *map(singles, (values, grams, loadings.transpose(1, 3, 2, 0)))
    )
    mixture = kernel_data.Mixture(*map(singles, (weights, 1 / variances, 1 / noise)))
    samples = kernel_data.ChainResiduals(
        np.array([0, 40, 40, 90, N]), singles(mask.T), residual, coordinates
    )
    with SamplerThreads(n_threads) as threads:
        threads.run_updates(
            [partial(gibbs.update_segment, blocks, samples, mixture, features, segment, totals)], 4
        )

    plain, classes, means = start.copy(), np.zeros((m, LANES), int), np.zeros((m, 6, LANES))
    for c, b, s, i in np.ndindex(LANES, 2, sweeps, BLOCK):
        if (j := b * BLOCK + i) < m:
            x, prior = np.vstack(adjusted[c])[:m], (weights[:, c], variances[:, c] * factor[j, c])
            numbers = noise[c], *(each[b, s, i, c] for each in draws)
            classes[j, c], plain[j, c], expected = plain_update(
                x[j], y - x.T @ plain[:, c], plain[j, c], *prior, *numbers
            )
            means[j, :, c] += np.array(expected) / sweeps
    member, scores = classes == np.arange(3)[:, None, None], means[:, 2]
    assert member.any((1, 2)).all()
    assert_allclose(segment.effects, plain, atol=1e-4)
    assert_allclose(sums, means[:, :2], atol=1e-4)
    assert_allclose(residual, (y[:, None] - z.T @ plain) * mask.T, atol=1e-3)
    assert_allclose(coordinates, np.einsum("lnc,nl->cl", q, residual), atol=1e-3)
    assert np.array_equal(totals.counts, member.sum(1))
    assert_allclose(totals.expected_counts, means[:, 3:].sum(axis=0), atol=1e-3)
    assert_allclose(totals.squares, (member * plain**2 / factor).sum(1), atol=1e-3)
    holders = window == np.arange(7)[:, None], label == np.arange(3)[:, None], log_variance[None]
    for found, holds in zip(totals.scores, holders, strict=True):
        assert_allclose(found, holds @ scores, atol=2e-3)
