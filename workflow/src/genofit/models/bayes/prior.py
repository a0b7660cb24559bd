"""The prior on effects, and the updates that learn its shape within a training set.

The trait has variance 1 here, after covariates. Class 0 is the polygenic background, whose variance
is learnt. The others are a ladder of fixed variances, and what is learnt is how full each rung is.
Every array's last axis is the lane. Each lane takes as many random numbers as any other, whatever
its data, so that none depends on another's.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from genofit.models.bayes.gibbs import Mixture, Tally
from genofit.models.bayes.layout import LANES
from genofit.models.bayes.packed import Doubles

LOWEST_RUNG = 1.0  # times 1/n: smaller effects cannot be told from the background
TOP_RUNG = 0.1
RUNG_RATIO = 5.0  # at most
BACKGROUND_SHARE = 0.5  # prior mean of the variance that the background explains
LADDER_SHARE = 0.06  # the usual share of all the rungs together
RUNG_SHAPE = 0.5  # below 1, so that a rung empties unless the data fill it
RUNG_TAIL = 1.5  # the odds are beta prime, whose long tail lets a large cohort overrule the prior
NOISE_DEGREES, NOISE_GUESS = 2.0, 0.3
LEAST_ODDS = 1e-12
WEIGHT_UNIT = 2.0**60  # keeps the sweep's products clear of subnormal numbers, which are slow
HASTE = 0.8


@dataclass
class Variances:
    """The prior's unknowns, as the chains have them now."""

    noise: Doubles
    background: Doubles
    odds: Doubles  # (rung, lane): of a variant being on that rung, against the background


class Prior:
    """The hierarchical mixture."""

    def __init__(self, degrees: Doubles, n_samples: int, n_variants: int) -> None:
        self.degrees, self.n_variants = degrees, n_variants
        lowest = np.minimum(LOWEST_RUNG / np.maximum(degrees, 1), TOP_RUNG / RUNG_RATIO)
        steps = max(1, math.ceil(math.log(TOP_RUNG * n_samples / LOWEST_RUNG, RUNG_RATIO)))
        self.rungs = rungs = np.array(
            [[low * (TOP_RUNG / low) ** (k / steps) for low in lowest] for k in range(steps + 1)]
        )
        self.mean_background = BACKGROUND_SHARE / n_variants
        self.usual_odds = LADDER_SHARE / (len(rungs) * n_variants * self.rungs)

    def start(self, rng: np.random.Generator) -> Variances:
        """Starting points far enough apart for the chains' agreement to mean something."""
        heritability, on_ladder = rng.uniform(0.25, 0.5, LANES), rng.uniform(0.5, 0.8, LANES)
        # Most on the lowest rungs, which fill and empty slowest.
        shares = 0.5 ** np.arange(1, len(self.rungs) + 1)[:, None]
        return Variances(
            noise=1 - heritability,
            background=heritability * (1 - on_ladder) / self.n_variants,
            odds=heritability * on_ladder * shares / (self.n_variants * self.rungs),
        )

    def mixture(self, now: Variances) -> Mixture:
        weights = np.vstack([np.ones(LANES), now.odds]) * WEIGHT_UNIT
        variances = np.vstack([now.background, self.rungs])
        return Mixture(*(a.astype(np.float32) for a in (weights, 1 / variances, 1 / now.noise)))

    def update(
        self, now: Variances, tally: Tally, y: Doubles, residual: Doubles, rng: np.random.Generator
    ) -> Doubles:
        """Draw the unknowns, in place. Returns the factor by which to stretch every effect.

        `y` and `residual` are (sample, lane), freed of the covariates.
        """
        self._draw_odds(now, tally, rng)
        self._draw_background(now, tally, rng)
        genetic = y - residual
        stretch = self._draw_stretch(now, tally, y, genetic, rng)
        now.background *= stretch**2
        squares = ((y - stretch * genetic) ** 2).sum(0) + NOISE_DEGREES * NOISE_GUESS
        now.noise[:] = squares / _chi_square(self.degrees + NOISE_DEGREES, rng)
        return stretch

    def hasten(self, now: Variances, tally: Tally, rng: np.random.Generator) -> None:
        """A Langevin step as in factors.py, by which a needless background soon fades."""
        score, information = tally.background
        curvature = information + 1 + now.background / self.mean_background
        force = score + 1 - now.background / self.mean_background - (1 - 1 / curvature)
        noise = rng.standard_normal(LANES) * np.sqrt(HASTE * (2 - HASTE) / curvature)
        now.background *= np.exp(np.clip(HASTE * force / curvature, -0.5, 0.5) + noise)

    def _draw_odds(self, now: Variances, tally: Tally, rng: np.random.Generator) -> None:
        # An auxiliary gamma variable stands in for the weights' normalising sum.
        exposure = rng.gamma(self.n_variants, size=LANES) / (1 + now.odds.sum(0))
        rate = rng.gamma(RUNG_SHAPE + RUNG_TAIL, size=now.odds.shape) / (now.odds + self.usual_odds)
        odds = _chi_square(2 * (RUNG_SHAPE + tally.members[1:]), rng) / 2
        odds /= rate + exposure
        now.odds[:] = np.maximum(odds, LEAST_ODDS)

    def _draw_background(self, now: Variances, tally: Tally, rng: np.random.Generator) -> None:
        """Metropolis-Hastings, with a proposal that is exact but for the exponential prior."""
        members, squares = tally.members[0], tally.squares[0]
        from_prior = rng.exponential(self.mean_background, LANES)
        proposed = squares / _chi_square(np.maximum(members, 1), rng)
        proposed = np.where(members > 0, proposed, from_prior)
        log_ratio = np.log(proposed / now.background)
        log_ratio -= (proposed - now.background) / self.mean_background
        accepted = (-rng.exponential(size=LANES) < log_ratio) | (members == 0)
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
        proposed = mode + rng.standard_normal(LANES) / np.sqrt(curvature)
        proposed = np.where(proposed > 0, proposed, 1.0)

        def log_weight(c: Doubles) -> Doubles:
            density = power * np.log(c) - a * c**2 / 2 + b * c
            return np.asarray(density + curvature * (c - mode) ** 2 / 2)

        log_ratio = log_weight(proposed) - log_weight(np.ones(LANES))
        return np.where(-rng.exponential(size=LANES) < log_ratio, proposed, 1.0)


def _chi_square(degrees: np.ndarray, rng: np.random.Generator) -> Doubles:
    return np.asarray(2 * gammaincinv(degrees / 2, rng.random(degrees.shape)))
