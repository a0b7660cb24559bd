"""How much a few far values add to the doubt about a share of the variance.

    extra Var(log sample variance) = excess kurtosis / n

With heavy tails, many zeros or few cases, a variance rests on a few records, and another sample
would give another. So the odds of a share's bound are moved outwards by some of those extra
standard errors.
"""

import numpy as np

NORMAL_KURTOSIS = 3
# They are added in full, and not in quadrature, since a sample usually shows far less kurtosis than
# its population has. This number was chosen on simulations.
EXTRA_STANDARD_ERRORS = 1.2


def odds_factor(residuals: np.ndarray) -> float:
    """Return the factor by which to move a bound's odds. It is 1 unless the tails are heavy."""
    squares = residuals**2
    if not squares.mean() > 0:
        return 1.0
    kurtosis = np.mean((squares / squares.mean()) ** 2)
    extra_variance = max(kurtosis - NORMAL_KURTOSIS, 0) / len(residuals)
    return float(np.exp(EXTRA_STANDARD_ERRORS * np.sqrt(extra_variance)))


def with_odds_times(share: float, factor: float) -> float:
    """Return the share whose odds are so many times this one's. One of 0 or less stays as it is."""
    if share <= 0:
        return share
    return float(factor * share / (1 + (factor - 1) * share))
