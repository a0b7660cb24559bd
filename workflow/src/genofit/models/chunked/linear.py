"""dask-ml's linear and logistic regression on row-chunked dask arrays."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask_glm import algorithms
from dask_ml.linear_model import LinearRegression, LogisticRegression

from genofit.models.chunked.blocks import read_rows
from genofit.models.chunked.chunk_fit import ChunkFit
from genofit.models.chunked.equations import Equations
from genofit.models.chunked.objective import Objective
from genofit.models.chunked.ridge import Ridge, Solution
from genofit.study.genotypes import Genotypes
from genofit.tables.phenotypes import Trait

BLOCK_SAMPLES = 10_000
LEAST_SHARED_BLOCKS = 4  # so that a cluster's workers can share even a small fit
MAX_ITERATIONS = 500
TOLERANCE = 1e-7
CONVERGED = 1e-3  # the longest gradient that counts, in the objective's coordinates


@dataclass
class Linear(Ridge):
    """It shares `ridge`'s sums, which give alpha and the coordinates in which dask-ml works."""

    def fit(self, genotypes: Genotypes, chunk: int) -> Iterator[tuple[Trait, ChunkFit]]:
        study, height = self.problem.study, min(BLOCK_SAMPLES, self.tile_samples)
        if algorithms.get_distributed_client():
            height = min(height, math.ceil(genotypes.n_samples / LEAST_SHARED_BLOCKS))
        tiles = genotypes.tiles(height)
        self.genotypes, self.heights = genotypes, tuple(tile.stop - tile.start for tile in tiles)
        self.calls = da.concatenate([_lazy_rows(genotypes.of_samples(tile)) for tile in tiles])
        if genotypes.n_samples <= self.tile_samples:
            self.calls = self.calls.persist()
        samples = self._spread(np.column_stack([study.splits.fold, study.design]))
        self.samples = list(samples.to_delayed(optimize_graph=False).ravel())
        self.values = [
            self._spread(np.where(study.splits.training_rows(trait.values), trait.values, np.nan))
            for trait in self.problem.traits
        ]
        yield from super().fit(genotypes, chunk)
        del self.calls

    def gives_log_odds(self, trait: Trait) -> bool:
        return trait.binary

    def solve(self, equations: Equations) -> Solution:
        fits = []
        for place, alpha in enumerate(equations.alphas(self.alpha)):
            objective = self._objective(equations, place, alpha)
            beta = self._minimise(objective, self.values[equations.training.traits[place]])
            fits.append((*objective.model(beta), np.linalg.norm(objective.gradient) > CONVERGED))
        return Solution(*map(np.array, zip(*fits, strict=True)))

    def _objective(self, equations: Equations, place: int, alpha: float) -> Objective:
        training = equations.training
        binary = self.problem.traits[training.traits[place]].binary
        start, curvature = training.effects.basis @ training.projections[place], 1.0
        unit = np.sqrt(training.residual_squares[place]) or 1.0
        if binary:
            # Half a case and half a control keep a training set with one class finite.
            cases = training.projections[place, 0] * np.sqrt(training.n_samples)
            share = (cases + 0.5) / (training.n_samples + 1)
            start = np.eye(len(start))[0] * np.log(share / (1 - share))
            curvature = share * (1 - share)
            unit = np.sqrt(training.n_samples / curvature)
            # On the log-odds scale, the same shrinkage takes a smaller penalty.
            alpha *= curvature if self.alpha == "auto" else 1
        return Objective(
            equations, self.genotypes, self.samples, alpha, binary, start, curvature, unit
        )

    def _minimise(self, objective: Objective, y: Any) -> np.ndarray:
        estimator = (LogisticRegression if objective.binary else LinearRegression)(
            penalty=None,  # the objective has it, and spares the covariates
            solver="lbfgs",
            fit_intercept=False,
            tol=TOLERANCE,
            max_iter=MAX_ITERATIONS,
            solver_kwargs={"normalize": False, "family": objective},
        )
        # The objective reads the blocks; dask-glm only counts coefficients by their stated width.
        width = objective.whitener.rank + objective.basis.shape[1]
        x = da.Array(
            self.calls.dask, self.calls.name, (self.heights, (width,)), meta=self.calls._meta
        )
        with warnings.catch_warnings(), _without_scattering():
            warnings.simplefilter("ignore")  # of dask-glm's outdated options
            return estimator.fit(x, y).coef_

    def _spread(self, values: np.ndarray) -> Any:
        return da.from_array(values, (self.heights, *values.shape[1:]), name=False).persist()


def _lazy_rows(genotypes: Genotypes) -> Any:
    """The task carries a path and indices, and can run again on any worker."""
    task = dask.delayed(read_rows)(dask.delayed(genotypes, traverse=False))
    return da.from_delayed(task, (genotypes.n_samples, genotypes.n_variants), np.int8)


@contextmanager
def _without_scattering() -> Iterator[None]:
    """Given a client, dask-glm scatters the coefficients in every iteration.

    That triples the round trips, and what is scattered cannot be recomputed when a worker dies.
    It has no option for this, so it is told that there is no client.
    """
    find_client = algorithms.get_distributed_client
    algorithms.get_distributed_client = lambda: None
    try:
        yield
    finally:
        algorithms.get_distributed_client = find_client
