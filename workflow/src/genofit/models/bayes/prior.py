"""The mixture prior on the effects, and the updates that learn it within a training set.

    effect ~ w_0 normal(0, f s_0) + Σ_k w_k normal(0, f s_k)

Component 0 is the polygenic background, whose variance s_0 is learnt. The others are slabs: their
variances are fixed and larger, and their odds w_k / w_0 are learnt. factors.py gives each variant's
factor f. The trait has variance 1 here, after the covariates. docs/bayes.md lists the priors.

Every array's last axis is the lane. Each lane takes as many random numbers as any other, whatever
its data, so that none depends on another's.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from genofit.models.bayes.arrays import Doubles
from genofit.models.bayes.kernel_data import Mixture, PassTotals
from genofit.models.bayes.layout import LANES

SMALLEST_SLAB_TIMES_N = 1.0  # effects of a variance below 1/n cannot be told from the background
LARGEST_SLAB = 0.1
MAX_SLAB_RATIO = 5.0  # between the variances of neighbouring slabs
BACKGROUND_SHARE = 0.5  # the prior mean of the variance that the background explains
SLABS_SHARE = 0.06  # the usual share of all the slabs together
# A slab's odds have a beta prime prior with these two shapes. The first is below 1, so that a slab
# empties unless the data fill it. The long tail lets a large cohort overrule the prior.
ODDS_SHAPE = 0.5
ODDS_TAIL = 1.5
MIN_ODDS = 1e-12
# The noise variance has a scaled inverse χ² prior.
NOISE_DEGREES = 2.0
NOISE_SCALE = 0.3
WEIGHT_UNIT = 2.0**60  # keeps the sweep's products clear of subnormal numbers, which are slow
# The Langevin step on the log of the background's variance, as a share of Newton's, and its limit.
BACKGROUND_STEP = 0.8
MAX_BACKGROUND_DRIFT = 0.5


@dataclass
class MixtureState:
    """The prior's unknowns, as the chains have them now."""

    noise: Doubles  # the noise's variance
    background: Doubles  # the variance of a background effect
    odds: Doubles  # slabs × lanes: of a variant being in that slab, against the background

    def move(self, steps: Doubles) -> None:
        """Add steps to the logs of the background's variance and, after it, of each slab's odds."""
        self.background *= np.exp(steps[0])
        self.odds[:] = np.maximum(self.odds * np.exp(steps[1:]), MIN_ODDS)


class MixturePrior:
    """The fixed parts of the prior, and the draws of its unknowns."""

    def __init__(self, degrees_of_freedom: Doubles, n_samples: int, n_variants: int) -> None:
        self.degrees_of_freedom = degrees_of_freedom
        self.n_variants = n_variants
        self.slab_variances = _slab_variances(degrees_of_freedom, n_samples)
        self.mean_background = BACKGROUND_SHARE / n_variants
        n_slabs = len(self.slab_variances)
        self.usual_odds = SLABS_SHARE / (n_slabs * n_variants * self.slab_variances)

    def draw_start(self, rng: np.random.Generator) -> MixtureState:
        """Return starting points far enough apart for the chains' agreement to mean something."""
        heritability = rng.uniform(0.25, 0.5, LANES)
        share_in_slabs = rng.uniform(0.5, 0.8, LANES)
        # Most goes to the smallest slabs, which fill and empty slowest.
        share_of_slab = 0.5 ** np.arange(1, len(self.slab_variances) + 1)[:, None]
        explained_by_slab = heritability * share_in_slabs * share_of_slab
        return MixtureState(
            noise=1 - heritability,
            background=heritability * (1 - share_in_slabs) / self.n_variants,
            odds=explained_by_slab / (self.n_variants * self.slab_variances),
        )

    def mixture(self, state: MixtureState) -> Mixture:
        """Return the prior's weights and precisions, as components × chains, for the sampler.

        The first component is the background of small effects. `state` holds its variance, the
        noise's variance, and the odds of each other component against it.
        """
        weights = np.vstack([np.ones(LANES), state.odds]) * WEIGHT_UNIT
        variances = np.vstack([state.background, self.slab_variances])
        return Mixture(
            weights=weights.astype(np.float32),
            precisions=(1 / variances).astype(np.float32),
            noise_precision=(1 / state.noise).astype(np.float32),
        )

    def slopes(self, state: MixtureState, totals: PassTotals) -> Doubles:
        """Return the log posterior's slope in each of the logs that `MixtureState.move` moves."""
        score, _ = totals.background
        background = score + 1 - state.background / self.mean_background
        prior_counts = self.n_variants * state.odds / (1 + state.odds.sum(axis=0))
        prior_pull = (ODDS_SHAPE + ODDS_TAIL) * state.odds / (state.odds + self.usual_odds)
        slabs = totals.expected_counts[1:] - prior_counts + ODDS_SHAPE - prior_pull
        return np.vstack([background, slabs])

    def draw_mixture(
        self, state: MixtureState, totals: PassTotals, rng: np.random.Generator
    ) -> None:
        """Draw the slabs' odds and the background's variance in place, given the effects."""
        self._draw_odds(state, totals, rng)
        self._draw_background(state, totals, rng)

    def draw_scale_and_noise(
        self,
        state: MixtureState,
        totals: PassTotals,
        y: Doubles,
        error: Doubles,
        rng: np.random.Generator,
    ) -> Doubles:
        """Draw the noise's variance in place, and return what to multiply each lane's effects by.

        `y` and its `error` are rows × lanes, and adjusted for the covariates.
        """
        genetic = y - error
        rescaling = self._draw_rescaling(state, totals, y, genetic, rng)
        state.background *= rescaling**2
        error_squares = ((y - rescaling * genetic) ** 2).sum(axis=0)
        chi_square = _draw_chi_square(self.degrees_of_freedom + NOISE_DEGREES, rng)
        state.noise[:] = (error_squares + NOISE_DEGREES * NOISE_SCALE) / chi_square
        return rescaling

    def step_background(
        self, state: MixtureState, totals: PassTotals, rng: np.random.Generator
    ) -> None:
        """Move the log of the background's variance by a Langevin step, as factors.py describes.

        By this step, a background that the data do not need soon fades.
        """
        score, information = totals.background
        relative_variance = state.background / self.mean_background
        curvature = information + 1 + relative_variance
        prior_and_data_slope = score + 1 - relative_variance
        # The last term allows for the curvature's own growth with the variance.
        gradient = prior_and_data_slope - (1 - 1 / curvature)
        drift = BACKGROUND_STEP * gradient / curvature
        drift = np.clip(drift, -MAX_BACKGROUND_DRIFT, MAX_BACKGROUND_DRIFT)
        jitter_sd = np.sqrt(BACKGROUND_STEP * (2 - BACKGROUND_STEP) / curvature)
        state.background *= np.exp(drift + rng.standard_normal(LANES) * jitter_sd)

    def _draw_odds(self, state: MixtureState, totals: PassTotals, rng: np.random.Generator) -> None:
        """Draw each slab's odds in place, given how many effects it holds.

        Two auxiliary gamma variables make this a gamma draw. One stands in for the weights'
        normalising sum, and the other is the rate that makes a gamma prior a beta prime one.
        """
        normaliser = rng.gamma(self.n_variants, size=LANES) / (1 + state.odds.sum(axis=0))
        prior_rate = rng.gamma(ODDS_SHAPE + ODDS_TAIL, size=state.odds.shape)
        prior_rate /= state.odds + self.usual_odds
        standard_gamma = _draw_chi_square(2 * (ODDS_SHAPE + totals.counts[1:]), rng) / 2
        state.odds[:] = np.maximum(standard_gamma / (prior_rate + normaliser), MIN_ODDS)

    def _draw_background(
        self, state: MixtureState, totals: PassTotals, rng: np.random.Generator
    ) -> None:
        """Draw the background's variance in place, given its effects, by Metropolis-Hastings.

        The proposal is exact but for the exponential prior. With no effects, it is that prior.
        """
        n_effects = totals.counts[0]
        from_prior = rng.exponential(self.mean_background, LANES)
        from_effects = totals.squares[0] / _draw_chi_square(np.maximum(n_effects, 1), rng)
        proposed = np.where(n_effects > 0, from_effects, from_prior)
        log_ratio = np.log(proposed / state.background)
        log_ratio -= (proposed - state.background) / self.mean_background
        is_accepted = _draw_acceptance(log_ratio, rng) | (n_effects == 0)
        state.background[is_accepted] = proposed[is_accepted]

    def _draw_rescaling(
        self,
        state: MixtureState,
        totals: PassTotals,
        y: Doubles,
        genetic: Doubles,
        rng: np.random.Generator,
    ) -> Doubles:
        """Return a draw of c, to multiply all effects and the background's standard deviation by.

        Given its m effects, the background's variance can move by only sqrt(2/m) in a pass. This
        move is limited by the data instead. It is a Metropolis-Hastings step from c = 1, with a
        normal proposal about the mode of the density c^power exp(-a c²/2 + b c).
        """
        power = totals.counts[1:].sum(axis=0) + 1
        slab_squares = (totals.squares[1:] / self.slab_variances).sum(axis=0)
        a = (genetic**2).sum(axis=0) / state.noise + slab_squares
        a += 2 * state.background / self.mean_background
        b = (genetic * y).sum(axis=0) / state.noise
        mode = (b + np.sqrt(b**2 + 4 * a * power)) / (2 * a)
        curvature = a + power / mode**2
        proposed = mode + rng.standard_normal(LANES) / np.sqrt(curvature)
        proposed = np.where(proposed > 0, proposed, 1.0)

        def log_weight(c: Doubles) -> Doubles:
            """Return the log of the density of c over that of the proposal."""
            log_density = power * np.log(c) - a * c**2 / 2 + b * c
            return np.asarray(log_density + curvature * (c - mode) ** 2 / 2)

        log_ratio = log_weight(proposed) - log_weight(np.ones(LANES))
        return np.where(_draw_acceptance(log_ratio, rng), proposed, 1.0)


def _slab_variances(degrees_of_freedom: Doubles, n_samples: int) -> Doubles:
    """Return the slabs' variances as slabs × lanes, evenly spaced on the log scale.

    They run from about 1/n up to LARGEST_SLAB. All lanes have the same number of slabs.
    """
    smallest_of_lanes = np.minimum(
        SMALLEST_SLAB_TIMES_N / np.maximum(degrees_of_freedom, 1), LARGEST_SLAB / MAX_SLAB_RATIO
    )
    whole_ratio = LARGEST_SLAB * n_samples / SMALLEST_SLAB_TIMES_N
    n_steps = max(1, math.ceil(math.log(whole_ratio, MAX_SLAB_RATIO)))
    variances = np.empty((n_steps + 1, LANES))
    for lane, smallest in enumerate(smallest_of_lanes):
        for slab in range(n_steps + 1):
            variances[slab, lane] = smallest * (LARGEST_SLAB / smallest) ** (slab / n_steps)
    return variances


def _draw_acceptance(log_ratio: Doubles, rng: np.random.Generator) -> np.ndarray:
    """Return a mask of the lanes that accept a proposal with this Metropolis-Hastings log ratio."""
    log_uniform = -rng.exponential(size=LANES)
    return log_uniform < log_ratio


def _draw_chi_square(degrees: np.ndarray, rng: np.random.Generator) -> Doubles:
    """Return χ² draws by inversion, which takes exactly one random number for each."""
    return np.asarray(2 * gammaincinv(degrees / 2, rng.random(degrees.shape)))
