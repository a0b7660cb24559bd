"""One vector of chains: their state, one pass of them, and their running sums."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genofit.models.bayes import outliers
from genofit.models.bayes.draws import uniform_and_normal
from genofit.models.bayes.factors import Factors
from genofit.models.bayes.gibbs import Blocks, Features, Residuals, Run, Tally, visit
from genofit.models.bayes.lanes import vectors
from genofit.models.bayes.layout import BLOCK, LANES, WINDOW, Settings
from genofit.models.bayes.prior import Prior
from genofit.models.bayes.training import Team

Stream = Callable[..., np.random.Generator]  # by name
# To normal noise, one case among a rare allele's few carriers is far stronger evidence than it is.
LEAST_BINARY_SLOPE = 0.75
SETTLING = 3  # passes whose scores tell of the start, and would mislead the factors
NOISE, GENETIC, SIZE = range(3)  # two variances, and the log of the effects' sum of squares


class Annotation(NamedTuple):
    """What the prior knows of each variant."""

    commonness: np.ndarray
    label: np.ndarray
    contig: np.ndarray


class Chains:
    """A pass is `begin`, a `visitor` for each segment in order, then `end`."""

    def __init__(
        self,
        team: Team,
        variants: Annotation,
        settings: Settings,
        binary: bool,
        stream: Stream,
        is_eager: bool,
    ) -> None:
        """An eager chain has no warm-up. Chains of both kinds see more of the posterior."""
        self._warm_up = 0 if is_eager else settings.warm_up
        self.team, self.settings, self._variants, self._stream = team, settings, variants, stream
        n, m, self._binary = len(team.y), len(variants.label), binary
        self.prior = Prior(team.degrees, len(team.rows.of_sample), m)
        self.variances = self.prior.start(stream("start"))
        self.factors = Factors(variants.contig, int(variants.label.max()) + 1)
        self._learns = settings.ridge_alpha is None
        if settings.ridge_alpha is not None:
            self.variances.noise[:] = 0.5
            self.variances.background[:] = 0.5 / settings.ridge_alpha
            self.variances.odds[:] = self.factors.slope[:] = 0
        self._is_robust = self._learns and not binary
        self.target = team.y - outliers.first_shifts(team.y).astype(np.float32) * self._is_robust
        self.effects, self.residual = vectors(m), vectors(n)
        self.residual[:] = self.target
        self.trace = np.zeros((settings.passes, 3, LANES))  # NOISE, GENETIC and SIZE
        # Sums over the passes after burn-in. An error is a residual freed of the covariates.
        self.sums = vectors(2 * m).reshape(m, 2, LANES)
        self.fitted_sums = np.zeros((n, LANES), np.float32)
        self.moments = np.zeros((4, n * binary, LANES))  # error, residual, error², their product

    def state(self) -> dict[str, NDArray[Any]]:
        """Everything that one pass hands to the next. These arrays only ever change in place."""
        names = ("effects", "residual", "target", "trace", "sums", "fitted_sums", "moments")
        own = {name: getattr(self, name) for name in names}
        return own | vars(self.variances) | self.factors.state()

    def begin(self, number: int) -> None:
        self._number = number
        self._rng = self._stream(number)
        self._mixture, self._features = self.prior.mixture(self.variances), self.factors.features()
        self._mixture.weights[1:] *= number >= self._warm_up
        members, squares = np.zeros((2, *self._mixture.weights.shape))
        scores, information = (Features(*map(np.zeros_like, self._features)) for _ in range(2))
        self._tally = Tally(members, squares, scores, information, vectors(2))
        explained = self.team.explained(self.residual).astype(np.float32)
        self._samples = Residuals(self.team.rows.stripes, self.team.mask, self.residual, explained)
        if number == self.settings.burn_in:
            self.sums[:] = 0

    def visitor(self, blocks: Blocks, variants: slice) -> Callable[..., None]:
        """To be called by each thread of a crew, with the crew and its own number."""
        count = -(-(variants.stop - variants.start) // BLOCK)
        shape = (count, self.settings.sweeps, BLOCK, LANES)
        (uniform, normal), known = uniform_and_normal(self._rng, shape), self._variants
        own = self.effects[variants], self.sums[variants]
        features = known.commonness[variants], known.label[variants]
        run = Run(*own, *features, int(variants.start) // WINDOW, uniform, normal)
        given = blocks, self._samples, self._mixture, self._features
        return partial(visit, *given, run, self._tally)

    def end(self) -> None:
        team, number = self.team, self._number
        error = team.without_covariates(self.residual)
        y = team.without_covariates(self.target) if self._is_robust else team.y.astype(np.float64)
        genetic = self.target - self.residual
        if number >= self.settings.burn_in:
            self.fitted_sums += y - error
            if self._binary:
                self.moments += error, self.residual, error * error, error * self.residual
        stretch = np.ones(LANES, np.float32)
        if self._learns:
            stretch[:] = self.prior.update(self.variances, self._tally, y, error, self._rng)
            np.copyto(self.variances.odds, self.prior.usual_odds, where=number < self._warm_up)
            self.prior.hasten(self.variances, self._tally, self._rng)
            if number >= SETTLING:
                self.factors.update(self._tally, self._rng)
            if self._binary:
                np.maximum(self.factors.slope, LEAST_BINARY_SLOPE, out=self.factors.slope)
            self.effects *= stretch
            genetic *= stretch
        if self._is_robust and 2 * number >= self.settings.burn_in:
            error = team.y - self.target + y - stretch * (y - error)
            stream = partial(self._stream, number, "lane")
            self.target[:] = team.y - outliers.draw_shifts(error, self.variances.noise, stream)
        self.residual[:] = self.target - genetic
        counts = np.maximum(team.counts, 1)
        mean, square = (each.sum(0, dtype=np.float64) / counts for each in (genetic, genetic**2))
        size = np.log(np.einsum("jl,jl->l", self.effects, self.effects) + 1e-30)
        self.trace[number] = self.variances.noise, square - mean**2, size
