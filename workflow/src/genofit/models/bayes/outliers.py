"""The heavy tail of the noise: now and then, a value is shifted far from where it belongs.

Lengths are in the trait's standard deviations. The effects are fitted to the values without their
shifts, so the Grams need no weights.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from genofit.models.bayes.packed import Doubles

RATE = 0.002
NEAREST = 4.0  # or the upper half of a skewed or zero-rich trait would pass for outliers


def first_shifts(y: np.ndarray) -> Doubles:
    """Until the effects have settled. The carriers of a large effect keep enough to show it."""
    return np.asarray(y - np.clip(y, -NEAREST, NEAREST), np.float64)


def draw_shifts(
    error: Doubles, noise: Doubles, stream: Callable[[int], np.random.Generator]
) -> Doubles:
    """`error` is (row, lane), and includes the shifts, whose density falls as 1/shift²."""
    shifts, is_far = np.zeros_like(error), np.abs(error) > NEAREST
    for lane in np.flatnonzero(is_far.any(0)):
        rng, rows = stream(lane), np.flatnonzero(is_far[:, lane])
        far, variance = error[rows, lane], noise[lane]
        log_odds = np.log(RATE * NEAREST / 2 / far**2 * np.sqrt(2 * np.pi * variance))
        is_shifted = rng.random(len(far)) < expit(log_odds + far**2 / variance / 2)
        shifts[rows, lane] = is_shifted * rng.normal(far, np.sqrt(variance))
    return shifts
