"""Smooth penalties on a chunk's weights, as L-BFGS needs them.

‖b‖₁ has a corner at 0. The method of multipliers rounds it off, minimises, and moves the rounding
to where the minimum was found; these minima converge to that of the true penalty. dask-glm's
`admm` takes about a hundred times as many passes over variants in linkage, and its
`proximal_grad` stops early, as its line search ignores the penalty.
"""

from dataclasses import dataclass, replace

import numpy as np

from genofit.models.chunked.equations import Equations
from genofit.models.chunked.solvers import RANK_TOLERANCE

# These set the speed, and not the result.
FIRST_STIFFNESS = 50  # the first corners are about this many times narrower than a large weight
KEPT_STIFFNESS = 0.1  # relative to that, where the last round kept the weight
KEPT_CURVATURE = 0.5  # the share of this that the preconditioner expects
GROWTH, MOST_GROWTH = 1.4, 20  # of the stiffness where it removed the weight: each round, in all
ADAPTING_ROUNDS = 40  # convergence is certain only once the stiffness stops changing


@dataclass(frozen=True)
class SquaredPenalty:
    """l2 ‖b‖²/2."""

    l2: float

    @property
    def curvature(self) -> float:
        return self.l2

    def at(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        return self.l2 * weights @ weights / 2, self.l2 * weights


@dataclass(frozen=True)
class RoundedPenalty:
    """l1 ‖b‖₁ + l2 ‖b‖²/2, with a parabola in place of each corner."""

    l1: float
    l2: float
    slopes: np.ndarray  # of the parabolas at 0: the multipliers
    weights: np.ndarray  # the last round's, exactly 0 where the penalty removes them
    stiffness: np.ndarray  # the parabolas' second derivatives
    first_stiffness: float
    rounds: int = 0

    @classmethod
    def first(
        cls, equations: Equations, place: int, l1: float, l2: float, unit: float
    ) -> "RoundedPenalty":
        targets, n_samples = equations.targets[place], equations.training.n_samples
        slopes = np.clip(targets, -l1, l1)
        stiffness = FIRST_STIFFNESS * np.abs(slopes).max() * np.sqrt(n_samples) / unit
        least = 2 * RANK_TOLERANCE * n_samples * len(targets) / KEPT_STIFFNESS / KEPT_CURVATURE
        stiffness, zeros = max(stiffness, least), np.zeros(len(targets))
        return cls(l1, l2, slopes, zeros, zeros + stiffness, stiffness)

    @property
    def curvature(self) -> np.ndarray:
        kept = self.first_stiffness * KEPT_STIFFNESS * KEPT_CURVATURE
        return self.l2 + np.where(self.weights, kept, self.stiffness)

    def at(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        slopes, sparse = self._split(weights)
        value = slopes @ sparse + (slopes + self.slopes) @ (weights - sparse) / 2
        return value + self.l2 * weights @ weights / 2, slopes + self.l2 * weights

    def after(self, weights: np.ndarray) -> "RoundedPenalty":
        """The next round's, given this round's minimum."""
        slopes, sparse = self._split(weights)
        rounds, stiffness = self.rounds + 1, self.stiffness
        if rounds <= ADAPTING_ROUNDS:
            growth = min(GROWTH**rounds, MOST_GROWTH)
            stiffness = self.first_stiffness * np.where(sparse, KEPT_STIFFNESS, growth)
        return replace(self, slopes=slopes, weights=sparse, stiffness=stiffness, rounds=rounds)

    def _split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each weight's slope, and how far the weight lies beyond its parabola."""
        steep = self.slopes + self.stiffness * weights
        slopes = np.clip(steep, -self.l1, self.l1)
        return slopes, (steep - slopes) / self.stiffness
