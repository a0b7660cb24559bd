"""What dask-ml minimises for `linear`: a penalised loss, evaluated block by block on dask.

dask-glm's own families build about twenty array operations per iteration, need the training rows
as a dense copy, and take hundreds of iterations on variants in linkage. This one is a single task
per block, in coordinates where the problem is well conditioned.
"""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dask
import numpy as np
from dask.base import get_scheduler

from genofit.models.chunked.equations import Equations
from genofit.models.chunked.solvers import Whitener
from genofit.models.logistic import FAINT_RIDGE, sigmoid

SHORTEST_STEP = 1e-4  # in units; the effect of a shorter one drowns in the rounding of the loss


def block_loss(x: np.ndarray, y: np.ndarray, coefficients: np.ndarray, binary: bool) -> np.ndarray:
    """The gradient of the loss of the rows whose `y` is not NaN, and then that loss."""
    rows, error = ~np.isnan(y), np.zeros(len(y))
    linear, y = (x @ coefficients)[rows], y[rows]
    error[rows] = (sigmoid(linear) if binary else linear) - y
    loss = np.logaddexp(0, linear).sum() - y @ linear if binary else error @ error / 2
    return np.append(error @ x, loss)


def total_loss(x: Any, y: Any, *point: Any) -> np.ndarray:
    """A plain graph, as building and optimising a collection takes longer than a small chunk."""
    name, graph = f"loss-{uuid4().hex}", {**x.dask, **y.dask}
    keys = [(name, block) for block in range(x.npartitions)]
    graph |= {key: (block_loss, (x.name, key[1], 0), (y.name, key[1]), *point) for key in keys}
    return np.sum(get_scheduler(collections=[x])(graph, keys), axis=0)


@dataclass
class Objective:
    """A dask-glm family for [Z | design], with a coordinate for each column.

    At 0 it is the fit of the covariates alone (for a binary trait, of the intercept alone).
    Collinear columns leave some coordinates without effect.
    """

    equations: Equations
    alpha: float
    binary: bool
    start: np.ndarray  # fixed effects at 0
    curvature: float  # of one sample's loss
    unit: float  # of the weights and fixed effects

    def __post_init__(self) -> None:
        n_samples, n_variants = self.equations.training.n_samples, len(self.equations.gram)
        self.whitener = Whitener(self.equations.gram, self.alpha / self.curvature, n_samples)
        self.basis = self.equations.training.effects.basis
        self.own = slice(self.whitener.rank)
        self.shared = slice(n_variants, n_variants + self.basis.shape[1])
        self.step = self.unit
        self.faint = FAINT_RIDGE / n_samples if self.binary else 0.0

    def model(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights on Z, and fixed effects."""
        weights = self.whitener.times(self.step * beta[self.own])
        shared = self.step * beta[self.shared] - self.equations.overlap @ weights
        return weights, self.start + self.basis @ shared

    def pointwise_loss(self, beta: Any, x: Any, y: Any) -> float:
        [beta] = dask.compute(beta, scheduler="sync")  # lazy, if a `RecoveringClient` scattered it
        weights, fixed = self.model(beta)
        parts = total_loss(x, y, np.concatenate([weights, fixed]), self.binary)
        by_weight, by_fixed, [loss] = np.split(parts, [len(weights), -1])

        shared, by_shared = self.step * beta[self.shared], by_fixed @ self.basis
        loss += (self.alpha * weights @ weights + self.faint * shared @ shared) / 2
        by_weight += self.alpha * weights - by_shared @ self.equations.overlap
        gradient = np.zeros(len(beta))
        gradient[self.own] = self.whitener.times(by_weight, transposed=True)
        gradient[self.shared] = by_shared + self.faint * shared
        self.distance = np.linalg.norm(gradient) / self.curvature / self.unit  # to the minimum
        if not beta.any():
            # L-BFGS starts at 0 with a step of length 1, which this makes Newton's step.
            self.step, self.first_loss = max(self.distance, SHORTEST_STEP) * self.unit, loss
        self.gradient = gradient / (self.curvature * self.step)
        return (loss - self.first_loss) / (self.curvature * self.step**2)

    def pointwise_gradient(self, beta: Any, x: Any, y: Any) -> np.ndarray:
        """dask-glm asks for it right after the loss, at the same point."""
        return self.gradient
