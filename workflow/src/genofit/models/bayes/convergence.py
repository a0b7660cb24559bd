"""Whether the chains ran for long enough."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genofit.models.bayes.chains import NOISE, SIZE
from genofit.models.bayes.packed import Doubles
from genofit.models.bayes.posterior import Posterior

log = logging.getLogger(__name__)

MOST_R_HAT, MOST_SAMPLING_ERROR = 1.2, 0.005
# Chains often differ on the size of effects that cancel. That matters once predictions differ too.
MOST_SIZE_R_HAT, NOTABLE_SAMPLING_ERROR = 1.5, 0.0005
# Of the trait's variance. A large cohort fixes the noise variance so tightly that chains would
# otherwise fail on differences too small to move a prediction.
NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Convergence:
    r_hat: float
    size_r_hat: float
    sampling_error: float

    @classmethod
    def worst(cls, fits: Sequence[Posterior]) -> "Convergence":
        """The last fit is the final one, which alone is sure to have several chains."""
        final, traces = fits[-1], [fit.trace() for fit in fits if fit.scale > 0]
        means = final.gather(lambda each: each.fitted_sums / each.settings.kept)[final.rows]
        noise, size = (
            max((split_r_hat(trace[:, kind]) for trace in traces), default=1.0)
            for kind in (NOISE, SIZE)
        )
        return cls(noise, size, sampling_error(means))

    def report(self, trait: str) -> None:
        figures = (
            f"R-hat {self.r_hat:.2f} for the noise and {self.size_r_hat:.2f} for the effects' "
            f"size; Monte Carlo error {self.sampling_error:.2%} of the trait's variance"
        )
        allowed = (
            NOTABLE_SAMPLING_ERROR if self.size_r_hat > MOST_SIZE_R_HAT else MOST_SAMPLING_ERROR
        )
        if self.r_hat <= MOST_R_HAT and self.sampling_error <= allowed:
            log.info(f"bayes, {trait}: converged ({figures})")
        else:
            log.warning(
                f"bayes mixes slowly for {trait}, and has not converged ({figures}). Its held-out "
                "R² is still fair, but its weights and map vary with `validation.seed`. A common "
                "cause is families whose means differ for other reasons than their genes: name "
                "the family as a covariate."
            )


def sampling_error(means: Doubles) -> float:
    """Monte Carlo variance of a fitted value, from each chain's means as (sample, chain)."""
    return float(means.var(1, ddof=1).mean() / means.shape[1])


def split_r_hat(trace: Doubles) -> float:
    """Gelman and Rubin's statistic over the halves of every chain; `trace` is (pass, chain)."""
    half = len(trace) // 2
    halves = np.hstack([trace[:half], trace[-half:]])
    within = halves.var(0, ddof=1).mean() + NEGLIGIBLE**2
    return float(np.sqrt(1 + halves.mean(0).var(ddof=1) / within))
