"""The sweeps' random numbers. NumPy's own normal draws would take a tenth of a fit's time."""

import numpy as np
from scipy.special import ndtri

from genofit.compiled import kernel
from genofit.models.bayes.packed import Indices, Singles

LEVELS = 4096  # equally likely values, which stand in for the normal distribution
_QUANTILES = ndtri((np.arange(LEVELS) + 0.5) / LEVELS)
_QUANTILES = (_QUANTILES / _QUANTILES.std()).astype(np.float32)


@kernel()
def _convert(bits: Indices, quantiles: Singles, uniform: Singles, normal: Singles) -> None:
    for i in range(len(bits)):
        uniform[i] = np.float32((bits[i] >> 32) & 0xFFFFFF) * np.float32(2.0**-24)
        normal[i] = quantiles[np.uint64(bits[i] & (LEVELS - 1))]


def uniform_and_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Singles:
    """The same numbers, however a run of them is cut into calls."""
    both = np.empty((2, *shape), np.float32)
    bits = np.asarray(rng.bit_generator.random_raw(both[0].size)).view(np.int64)
    _convert(bits, _QUANTILES, *both.reshape(2, -1))
    return both
