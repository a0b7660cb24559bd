"""The selection index: a weighted sum of each candidate's breeding values.

    index[i] = Σ_t weight[t] × breeding_value[i, t] / unit[t]

The unit is 1, or the standard deviation of the trait's breeding values among the candidates.
"""

import numpy as np

# Values whose SD is below this share of their size differ only by rounding.
ROUNDING = 1e-9


def varies(values: np.ndarray) -> np.ndarray:
    """Return for each trait whether its values, candidates × traits, differ beyond rounding."""
    return values.std(axis=0) > ROUNDING * np.abs(values).max(axis=0)


def weights_per_unit(values: np.ndarray, weights: np.ndarray, per: str) -> np.ndarray:
    """Return what one unit of each trait adds to the index. `values` is candidates × traits.

    `per` is "sd" or "unit". Per SD, a trait that does not vary adds nothing.
    """
    if per == "unit":
        return weights
    return weights / np.where(varies(values), values.std(axis=0), np.inf)
