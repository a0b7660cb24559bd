"""Whether the chains ran for long enough."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genofit.models.bayes.chains import Chains
from genofit.models.bayes.layout import CHAINS
from genofit.models.bayes.packed import Doubles

log = logging.getLogger(__name__)

MOST_R_HAT = 1.2
MOST_SAMPLING_ERROR = 0.005
# Of the trait's variance. A large cohort fixes the noise variance so tightly that chains would
# otherwise fail on differences too small to move a prediction.
NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Convergence:
    r_hat: float
    sampling_error: float

    @classmethod
    def worst(cls, sets: Sequence[Chains]) -> "Convergence":
        varying = [chains for chains in sets if chains.training.scale > 0]
        return cls(
            max((split_r_hat(c.noise_trace[c.settings.burn_in :]) for c in varying), default=1.0),
            max((sampling_error(c.error_sums / c.settings.kept) for c in varying), default=0.0),
        )

    def report(self, trait: str) -> None:
        figures = (
            f"R-hat {self.r_hat:.2f}; "
            f"Monte Carlo error {self.sampling_error:.2%} of the trait's variance"
        )
        if self.r_hat <= MOST_R_HAT and self.sampling_error <= MOST_SAMPLING_ERROR:
            log.info(f"bayes, {trait}: converged ({figures})")
        else:
            log.warning(
                f"bayes has not converged for {trait} ({figures}). Its held-out R² is still "
                "fair, but the model could do better. Check the trait for outliers, and see "
                "whether another `validation.seed` gives the same weights."
            )


def sampling_error(means: Doubles) -> float:
    """Monte Carlo variance of a fitted value, from each chain's means as (sample, chain)."""
    return float(means.var(1, ddof=1).mean() / CHAINS)


def split_r_hat(trace: Doubles) -> float:
    """Gelman and Rubin's statistic over the halves of every chain; `trace` is (pass, chain)."""
    half = len(trace) // 2
    halves = np.hstack([trace[:half], trace[-half:]])
    within = halves.var(0, ddof=1).mean() + NEGLIGIBLE**2
    return float(np.sqrt(1 + halves.mean(0).var(ddof=1) / within))
