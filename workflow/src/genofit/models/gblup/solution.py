"""The best linear unbiased predictions of one training set, for one trait or several together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from genofit.models.gblup.covariances import fit_covariances
from genofit.models.gblup.reml import Solved
from genofit.models.gblup.terms import Diagonal, Levels
from genofit.models.gblup.variances import Genetics, VarianceFit
from genofit.models.kernel import Kernel, KernelFit, parts


@dataclass(frozen=True)
class Effects:
    """Of one trait, in its units. Values have an entry for every selected sample."""

    fixed: np.ndarray
    random: dict[str, np.ndarray]  # of each column's levels
    loads: np.ndarray  # the additive values are the relationships times these
    additive: np.ndarray
    nonadditive: np.ndarray
    borrowed: np.ndarray  # what the sample's own training records say of the rest


class Blup:
    """Observations are stacked trait by trait, each in units of its `scale`."""

    def __init__(
        self,
        alone: Sequence[VarianceFit],
        genetics: Genetics | None,
        n_samples: int,
        together: tuple[Kernel, np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.alone, self._genetics, self._n_samples = alone, genetics, n_samples
        self.kernel = genetics.mix(alone[0].genetic) if genetics else None
        self.genetic, self.residual = np.ones((1, 1)), np.full((1, 1), alone[0].lasting)
        if together:
            self.kernel, self.genetic, self.residual = together
        # Without replicates, a joint model's residual covariance is the error itself.
        self._errors = [each.error * (each.has_lasting or not together) for each in alone]
        data = [each.data for each in alone]
        ends = np.cumsum([len(each.y) for each in data])
        self._spans = [slice(end - len(each.y), end) for each, end in zip(data, ends, strict=True)]
        self._cells = [
            slice(span.start, span.start + len(each.samples))
            for each, span in zip(data, self._spans, strict=True)
        ]
        self._x, self._y = block_diag(*(d.x for d in data)), np.concatenate([d.y for d in data])
        self._solved = Solved(self._covariance(), self._x, self._y)
        self._alphas = np.zeros((n_samples, len(alone)))
        for trait, (each, cells) in enumerate(zip(data, self._cells, strict=True)):
            self._alphas[each.samples, trait] = self._solved.alpha[cells]
        self.trained = np.unique(np.concatenate([each.samples for each in data]))
        self._fixed = np.split(self._solved.fixed, np.cumsum([d.x.shape[1] for d in data[:-1]]))

    def _covariance(self) -> np.ndarray:
        total = np.zeros((len(self._y), len(self._y)))
        for a, first in enumerate(self.alone):
            own = total[self._spans[a], self._spans[a]]
            for name, variance in first.random.items():
                Levels(first.data.incidence[name]).add_to(own, variance)
            Diagonal(first.data.noise).add_to(own, self._errors[a])
            for b, second in enumerate(self.alone):
                block, columns = total[self._cells[a], self._cells[b]], second.data.samples
                for part in parts(len(block), self._n_samples):
                    rows = first.data.samples[part]
                    block[part] += self.residual[a, b] * (rows[:, None] == columns)
                    if self.kernel and self._genetics:
                        related = self.kernel.block(self._genetics.kinship, rows, columns)
                        block[part] += self.genetic[a, b] * related
        return total

    def effects(self, trait: int) -> Effects:
        own, alpha = self.alone[trait], self._solved.alpha[self._spans[trait]]
        scale, (loads, additive, nonadditive) = own.data.scale, np.zeros((3, self._n_samples))
        if self.kernel and self._genetics:
            kinship = self._genetics.kinship
            loads = self.kernel.linear * scale * self._alphas @ self.genetic[trait]
            additive = kinship @ loads
        fixed = own.data.fixed(self._fixed[trait])
        if self.kernel and self.kernel.curved.any():
            fit = self.kernel_fit(trait)
            for part in parts(self._n_samples, self._n_samples):
                related = kinship[part][:, self.trained]
                nonadditive[part] = fit.nonlinear_values(related, kinship.diagonal()[part])
            fixed[0] += fit.centre @ fit.alpha
        random = {n: scale * v * alpha @ own.data.incidence[n] for n, v in own.random.items()}
        borrowed = scale * self._alphas @ self.residual[trait]
        return Effects(fixed, random, loads, additive, nonadditive, borrowed)

    def kernel_fit(self, trait: int, with_precision: bool = False) -> KernelFit:
        assert self.kernel and self._genetics
        own = self._genetics.kinship.diagonal()[self.trained]
        alpha = self.alone[trait].data.scale * self._alphas[self.trained] @ self.genetic[trait]
        precision = self._precision(trait) if with_precision else None
        return KernelFit(self.kernel, self.trained, own, alpha, self._centre, precision)

    @cached_property
    def _centre(self) -> np.ndarray:
        assert self.kernel and self._genetics
        kinship, centre = self._genetics.kinship, np.zeros(len(self.trained))
        own = kinship.diagonal()[self.trained]
        for part in parts(len(own), len(kinship)) if self.kernel.curved.any() else ():
            related = kinship[self.trained[part]][:, self.trained]
            centre[part] = self.kernel.nonlinear(related, own[part, None], own).mean(axis=1)
        return centre

    @cached_property
    def _inverse(self) -> tuple[np.ndarray, np.ndarray]:
        return self._solved.inverse()

    def _precision(self, trait: int) -> np.ndarray:
        inverse, factors = self._inverse[0], self.genetic[trait] / self.genetic[trait, trait] ** 0.5
        if len(self.alone) == 1:
            return inverse[self._cells[0], self._cells[0]].astype(np.float32)
        places = [np.searchsorted(self.trained, each.data.samples) for each in self.alone]
        half = np.zeros((len(self.trained), len(inverse)))
        whole = np.zeros((len(self.trained), len(self.trained)), np.float32)
        for own, cells, factor in zip(places, self._cells, factors, strict=True):
            half[own] += factor * inverse[cells]
        for own, cells, factor in zip(places, self._cells, factors, strict=True):
            whole[own] += factor * half[:, cells].T
        return whole

    def left_out(self, trait: int) -> np.ndarray:
        """Each training sample's prediction without its own mean, less the fixed effects."""
        (inverse, pulls), cells = self._inverse, self._cells[trait]
        diagonal, x = inverse.diagonal()[cells], self._x[cells]
        error = self._solved.alpha[cells] / np.where(diagonal > 1e-9, diagonal, np.inf)
        fixed = x @ self._solved.fixed - np.sum(x * pulls[cells], axis=1) * error
        # A sample that a fixed effect fits by itself says nothing of the rest.
        return np.asarray(
            self.alone[trait].data.scale * (self._y[cells] - error - fixed) * (diagonal > 1e-9)
        )


def solve_together(
    alone: Sequence[VarianceFit], genetics: Genetics, rng: np.random.Generator
) -> Blup:
    """All but the two covariances keep the variances that each trait has alone."""
    n_samples = len(genetics.kinship)
    means, noise = np.zeros((n_samples, len(alone))), np.full((n_samples, len(alone)), np.inf)
    for trait, own in enumerate(alone):
        data, effects = own.data, Blup([own], genetics, n_samples).effects(0)
        cells, unit = slice(len(data.samples)), data.scale or 1
        values = (effects.additive + effects.nonadditive)[data.samples] / unit
        rest = data.y - sum(data.incidence[n] @ each for n, each in effects.random.items()) / unit
        rest[cells] -= values
        weights = 1 / np.sqrt(
            own.error * data.noise + own.lasting * (np.arange(len(rest)) < cells.stop)
        )
        rest -= data.x @ np.linalg.lstsq(data.x * weights[:, None], rest * weights, rcond=None)[0]
        means[data.samples, trait] = rest[cells] + values
        noise[data.samples, trait] = own.error * data.noise[cells] * own.has_lasting
    trained = np.flatnonzero(np.isfinite(noise).any(axis=1))
    mix = np.mean([each.genetic for each in alone], axis=0) + 1e-6
    matrix = genetics.mix(mix).block(genetics.kinship, trained, trained)
    matrix -= matrix.mean(axis=0)
    matrix -= matrix.mean(axis=1, keepdims=True)
    spread = matrix.diagonal().mean()
    found = fit_covariances(matrix / spread, means[trained], noise[trained], alone, rng)
    del matrix
    return Blup(alone, genetics, n_samples, (genetics.mix(mix / spread), *found))
