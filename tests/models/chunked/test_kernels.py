"""Each compiled loop against its plain twin."""

import numpy as np
import pytest

from genofit.models.chunked import gram, kernels
from genofit.models.chunked.blocks import MAX_BLOCK_SAMPLES, centred


def calls_and_mean(n, m, missing):
    rng = np.random.default_rng(n + m)
    calls = rng.integers(3, size=(n, m), dtype=np.int8)
    calls[rng.random((n, m)) < missing] = -1
    return calls, rng.uniform(0, 2, m)


on_each_processor = pytest.mark.parametrize(
    "features", [{"neon"}, {"avx2"}, set()], ids=["bits", "tables", "blas"]
)


@on_each_processor
@pytest.mark.parametrize(
    ("n", "m", "missing"),
    [(1, 1, 0), (255, 33, 0), (257, 70, 0.05), (1000, 17, 0.5), (9, 130, 0.02), (64, 64, 0)],
)
def test_gram_equals_the_product_of_centred_calls(monkeypatch, features, n, m, missing):
    monkeypatch.setattr(gram, "cpu_features", lambda: features)
    calls, mean = calls_and_mean(n, m, missing)
    found, unit = np.zeros((m, m)), np.linspace(1, 2, m)
    gram.add_half_gram(calls, mean, found)
    kernels.symmetrise(found, unit)
    z = np.where(calls < 0, 0, calls - mean) * unit
    np.testing.assert_allclose(found, z.T @ z, atol=1e-9)


@on_each_processor
def test_the_largest_block_overflows_no_sum(monkeypatch, features):
    monkeypatch.setattr(gram, "cpu_features", lambda: features)
    calls = np.full((MAX_BLOCK_SAMPLES, 20), 2, np.int8)
    calls[:, 0] = -1
    half = np.zeros((20, 20))
    gram.add_half_gram(calls, np.zeros(20), half)
    z = np.maximum(calls, 0).astype(float)
    np.testing.assert_array_equal(half + half.T, z.T @ z)


@pytest.mark.parametrize("m", [1, 32, 77])
def test_transposing_puts_each_sample_in_its_row(m):
    calls, _ = calls_and_mean(50, m, 0.1)
    rows, out = np.random.default_rng(0).permutation(50), np.empty_like(calls)
    kernels.transpose_into(calls.T.copy(), rows, out)
    np.testing.assert_array_equal(out[rows], calls)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_centring_fills_missing_calls_with_the_mean(dtype):
    calls, mean = calls_and_mean(500, 700, 0.1)
    found = np.concatenate([values.copy() for _, values in centred(calls, mean, dtype)])
    np.testing.assert_allclose(found, np.where(calls < 0, 0, calls - mean), atol=1e-6)


@pytest.mark.parametrize(("few", "many", "m"), [(1, 1, 1), (3, 7, 50), (4, 8, 333)])
def test_dotting_rows_equals_a_matrix_product(few, many, m):
    a, b = (np.random.default_rng(n).random((n, m), np.float32) for n in (few, many))
    np.testing.assert_allclose(kernels.dot_rows(a, b), a @ b.T, rtol=1e-5)
