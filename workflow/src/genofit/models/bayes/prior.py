"""The prior on effects, and the updates that learn its shape within a training set.

The trait has variance 1 here, after covariates. Class 0 is the polygenic background, whose variance
is learnt. The others are a ladder of fixed variances, and what is learnt is how full each rung is.
Every array's last axis is the chain.
"""

import math
from dataclasses import dataclass

import numpy as np

from genofit.models.bayes.gibbs import Mixture, Tally
from genofit.models.bayes.layout import CHAINS
from genofit.models.bayes.packed import Doubles

LOWEST_RUNG = 1.0  # times 1/n: smaller effects cannot be told from the background
TOP_RUNG = 0.1
RUNG_RATIO = 5.0  # at most
BACKGROUND_SHARE = 0.5  # prior mean of the variance that the background explains
LADDER_SHARE = 0.1  # likewise for all the rungs together
RUNG_SHAPE = 0.5  # below 1, so that a rung empties unless the data fill it
NOISE_DEGREES, NOISE_GUESS = 2.0, 0.3
LEAST_ODDS = 1e-12


@dataclass
class Variances:
    """The prior's unknowns, as the chains have them now."""

    noise: Doubles
    background: Doubles
    odds: Doubles  # (rung, chain): of a variant being on that rung, against the background


class Prior:
    """The hierarchical mixture."""

    def __init__(self, degrees: int, n_variants: int) -> None:
        self.degrees, self.n_variants = degrees, n_variants
        lowest = min(LOWEST_RUNG / max(degrees, 1), TOP_RUNG / RUNG_RATIO)
        steps = math.ceil(math.log(TOP_RUNG / lowest) / math.log(RUNG_RATIO))
        rungs = [lowest * (TOP_RUNG / lowest) ** (k / steps) for k in range(steps + 1)]
        self.rungs = np.array(rungs)[:, None]
        self.mean_background = BACKGROUND_SHARE / n_variants
        self.mean_odds = LADDER_SHARE / (len(rungs) * n_variants * self.rungs)

    def start(self) -> Variances:
        """Starting points far enough apart for the chains' agreement to mean something."""
        heritability = np.tile([0.2, 0.5], CHAINS // 2)
        on_ladder = np.repeat(np.linspace(0.1, 0.7, CHAINS // 2), 2)
        return Variances(
            noise=1 - heritability,
            background=heritability * (1 - on_ladder) / self.n_variants,
            odds=self.mean_odds * heritability * on_ladder / LADDER_SHARE,
        )

    def mixture(self, now: Variances) -> Mixture:
        weights = np.vstack([np.ones(CHAINS), now.odds])
        variances = np.vstack([now.background, np.tile(self.rungs, CHAINS)])
        return Mixture(*(a.astype(np.float32) for a in (weights, 1 / variances, 1 / now.noise)))

    def update(
        self, now: Variances, tally: Tally, y: Doubles, residual: Doubles, rng: np.random.Generator
    ) -> Doubles:
        """Draw the unknowns, in place. Returns the factor by which to stretch every effect.

        `y` and `residual` are (sample, chain), freed of the covariates; `y` may be one column.
        """
        self._draw_odds(now, tally, rng)
        self._draw_background(now, tally, rng)
        genetic = y - residual
        stretch = self._draw_stretch(now, tally, y, genetic, rng)
        now.background *= stretch**2
        squares = ((y - stretch * genetic) ** 2).sum(0) + NOISE_DEGREES * NOISE_GUESS
        now.noise[:] = squares / rng.chisquare(self.degrees + NOISE_DEGREES, CHAINS)
        return stretch

    def _draw_odds(self, now: Variances, tally: Tally, rng: np.random.Generator) -> None:
        # An auxiliary gamma variable stands in for the weights' normalising sum.
        exposure = rng.gamma(self.n_variants, size=CHAINS) / (1 + now.odds.sum(0))
        odds = rng.gamma(RUNG_SHAPE + tally.members[1:]) / (RUNG_SHAPE / self.mean_odds + exposure)
        now.odds[:] = np.maximum(odds, LEAST_ODDS)

    def _draw_background(self, now: Variances, tally: Tally, rng: np.random.Generator) -> None:
        """Metropolis-Hastings, with a proposal that is exact but for the exponential prior."""
        members, squares = tally.members[0], tally.squares[0]
        from_prior = rng.exponential(self.mean_background, CHAINS)
        proposed = squares / rng.chisquare(np.maximum(members, 1))
        proposed = np.where(members > 0, proposed, from_prior)
        log_ratio = np.log(proposed / now.background)
        log_ratio -= (proposed - now.background) / self.mean_background
        accepted = (-rng.exponential(size=CHAINS) < log_ratio) | (members == 0)
        now.background[accepted] = proposed[accepted]

    def _draw_stretch(
        self, now: Variances, tally: Tally, y: Doubles, genetic: Doubles, rng: np.random.Generator
    ) -> Doubles:
        """Scale all effects and the background's standard deviation together.

        Given its m effects the background variance can move by only sqrt(2/m) a pass; this move is
        limited by the data instead. The factor c has density c^power exp(-a c²/2 + b c).
        """
        power = tally.members[1:].sum(0) + 1
        a = (genetic**2).sum(0) / now.noise + (tally.squares[1:] / self.rungs).sum(0)
        a += 2 * now.background / self.mean_background
        b = (genetic * y).sum(0) / now.noise
        mode = (b + np.sqrt(b**2 + 4 * a * power)) / (2 * a)
        curvature = a + power / mode**2
        proposed = mode + rng.standard_normal(CHAINS) / np.sqrt(curvature)
        proposed = np.where(proposed > 0, proposed, 1.0)

        def log_weight(c: Doubles) -> Doubles:
            density = power * np.log(c) - a * c**2 / 2 + b * c
            return np.asarray(density + curvature * (c - mode) ** 2 / 2)

        log_ratio = log_weight(proposed) - log_weight(np.ones(CHAINS))
        return np.where(-rng.exponential(size=CHAINS) < log_ratio, proposed, 1.0)
