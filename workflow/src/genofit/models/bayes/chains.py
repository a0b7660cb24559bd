"""The chains of one training set: their state, one pass of them, and their running sums."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genofit.models.bayes.gibbs import Blocks, Draws, Tally, visit
from genofit.models.bayes.layout import BLOCK, CHAINS
from genofit.models.bayes.packed import Doubles
from genofit.models.bayes.prior import Prior
from genofit.models.bayes.training import TrainingSet


@dataclass(frozen=True)
class Settings:
    passes: int
    sweeps: int
    # For checking against the closed form: one normal prior, with this ratio of noise to effect
    # variance, and nothing learnt.
    ridge_alpha: float | None = None

    @property
    def burn_in(self) -> int:
        return self.passes // 4

    @property
    def kept(self) -> int:
        return self.passes - self.burn_in


class Chains:
    """A pass is `begin`, `visit` for each segment in order, then `end`."""

    def __init__(self, training: TrainingSet, n_variants: int, settings: Settings) -> None:
        self.training, self.settings = training, settings
        self.prior = Prior(training.degrees, n_variants)
        self.variances = self.prior.start()
        if settings.ridge_alpha is not None:
            self.variances.noise[:] = 0.5
            self.variances.background[:] = 0.5 / settings.ridge_alpha
            self.variances.odds[:] = 0
        n = len(training.y)
        self.effects = np.zeros((n_variants, CHAINS), np.float32)
        self.residual = np.repeat(training.y.astype(np.float32)[:, None], CHAINS, axis=1)
        self.noise_trace = np.zeros((settings.passes, CHAINS))
        # Sums over the passes after burn-in. An error is a residual freed of the covariates.
        self.effect_sums = np.zeros(n_variants)
        self.error_sums = np.zeros((n, CHAINS), np.float32)
        self.moments = np.zeros((3, n))  # residual, error², residual x error; means over chains

    def state(self) -> dict[str, NDArray[Any]]:
        """Everything that one pass hands to the next. These arrays only ever change in place."""
        names = ("effects", "residual", "noise_trace", "effect_sums", "error_sums", "moments")
        return {name: getattr(self, name) for name in names} | vars(self.variances)

    def begin(self, number: int, rng: np.random.Generator) -> None:
        self._number, self._rng = number, rng
        self._mixture = self.prior.mixture(self.variances)
        self._tally = Tally(*np.zeros((2, *self._mixture.weights.shape)))
        self._explained = self.training.explained(self.residual).astype(np.float32)
        if number == self.settings.burn_in:
            self.effect_sums[:] = 0

    def visit(self, blocks: Blocks, variants: slice) -> None:
        shape = (len(blocks.codes), self.settings.sweeps, BLOCK, CHAINS)
        draws = Draws(
            self._rng.random(shape, np.float32), self._rng.standard_normal(shape, np.float32)
        )
        visit(
            blocks,
            self.training.spans,
            self._mixture,
            draws,
            self.residual,
            self._explained,
            self.effects[variants],
            self.effect_sums[variants],
            self._tally,
        )

    def end(self) -> None:
        y = self.training.y[:, None]
        error = self.training.without_covariates(self.residual)
        if self._number >= self.settings.burn_in:
            self.error_sums += error
            self.moments[0] += self.residual.mean(1, dtype=np.float64)
            self.moments[1] += (error * error).mean(1)
            self.moments[2] += (error * self.residual).mean(1)
        if self.settings.ridge_alpha is None:
            stretch = self.prior.update(self.variances, self._tally, y, error, self._rng)
            stretch = stretch.astype(np.float32)
            self.effects *= stretch
            self.residual[:] = y - stretch * (y - self.residual)
        self.noise_trace[self._number] = self.variances.noise

    def weights(self, variants: slice = slice(None)) -> Doubles:
        """Posterior mean effects on Z, in the trait's units."""
        return self.effect_sums[variants] * (self.training.scale / self.settings.kept)
