"""What dask-ml minimises for `linear`: a penalised loss, evaluated block by block on dask.

dask-glm's own families build about twenty array operations per iteration, need the training rows
as a dense copy, and take hundreds of iterations on variants in linkage. This one is a single task
per block of int8 calls, in coordinates where the problem is well conditioned.
"""

from dataclasses import dataclass, field
from typing import Any

import dask
import numpy as np

from genofit.models.chunked.blocks import centred
from genofit.models.chunked.equations import Equations
from genofit.models.chunked.solvers import Whitener
from genofit.models.logistic import FAINT_RIDGE, sigmoid
from genofit.study.genotypes import Genotypes


@dataclass(frozen=True)
class Point:
    """A candidate model: all that a task carries."""

    held_out: tuple[int, ...]
    binary: bool
    mean: np.ndarray
    weights: np.ndarray  # per centred call
    fixed: np.ndarray


def block_loss(
    calls: np.ndarray, y: np.ndarray, samples: np.ndarray, point: Point
) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss of a block's training rows, and its gradients by weight and by fixed effect.

    `samples` holds each row's fold, then its design.
    """
    rows = ~np.isnan(y) & ~np.isin(samples[:, 0], point.held_out)
    y, design = y[rows], samples[rows, 1:]
    linear, error, by_weight = design @ point.fixed, np.empty(len(y)), np.zeros(len(point.mean))
    for part, values in centred(calls[rows], point.mean):
        linear[part] += values @ point.weights
        error[part] = (sigmoid(linear[part]) if point.binary else linear[part]) - y[part]
        by_weight += error[part] @ values
    loss = np.logaddexp(0, linear).sum() - y @ linear if point.binary else error @ error / 2
    return float(loss), by_weight, error @ design


@dataclass
class Objective:
    """A dask-glm family. Its coordinates are those of the weights, then of the covariates.

    At 0 it is the fit of the covariates alone (for a binary trait, of the intercept alone).
    """

    equations: Equations
    genotypes: Genotypes
    samples: list[Any]  # the blocks for `block_loss`
    alpha: float
    binary: bool
    start: np.ndarray  # fixed effects at 0
    curvature: float  # of one sample's loss
    unit: float  # of the weights and fixed effects
    gradient: np.ndarray = field(init=False)  # at the last point tried

    def __post_init__(self) -> None:
        n_samples = self.equations.training.n_samples
        self.whitener = Whitener(self.equations.gram, self.alpha / self.curvature, n_samples)
        self.basis = self.equations.training.effects.basis
        self.faint = FAINT_RIDGE / n_samples if self.binary else 0.0

    def model(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights on Z, and fixed effects."""
        own, shared = np.split(self.unit * beta, [self.whitener.rank])
        weights = self.whitener.times(own)
        return weights, self.start + self.basis @ (shared - self.equations.overlap @ weights)

    def pointwise_loss(self, beta: np.ndarray, x: Any, y: Any) -> float:
        weights, fixed = self.model(beta)
        scale, held_out = self.genotypes.scale, self.equations.training.held_out
        point = Point(held_out, self.binary, self.genotypes.mean, weights / scale, fixed)
        task, blocks = (
            dask.delayed(block_loss),
            zip(*map(_blocks, (x, y)), self.samples, strict=True),
        )
        shipped = dask.delayed(point, traverse=False)
        parts = dask.compute(*(task(*block, shipped) for block in blocks), optimize_graph=False)
        loss, by_weight, by_fixed = (sum(values) for values in zip(*parts, strict=True))

        shared = self.unit * beta[self.whitener.rank :]
        loss += (self.alpha * weights @ weights + self.faint * shared @ shared) / 2
        by_shared = by_fixed @ self.basis
        by_weight = by_weight / scale + self.alpha * weights - by_shared @ self.equations.overlap
        by_own = self.whitener.times(by_weight, transposed=True)
        size = self.curvature * self.unit**2  # so that the Hessian is near the identity
        self.gradient = np.concatenate([by_own, by_shared + self.faint * shared]) * self.unit / size
        return loss / size

    def pointwise_gradient(self, beta: np.ndarray, x: Any, y: Any) -> np.ndarray:
        """dask-glm asks for it right after the loss, at the same point."""
        return self.gradient


def _blocks(array: Any) -> list[Any]:
    return list(array.to_delayed(optimize_graph=False).ravel())
