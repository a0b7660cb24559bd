"""One vector of Markov chains: their state, one pass of them, and their running sums."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from genofit.models.bayes.arrays import Doubles, Singles
from genofit.models.bayes.draws import uniform_and_normal
from genofit.models.bayes.factors import VarianceFactors
from genofit.models.bayes.fast_start import FastStart
from genofit.models.bayes.gibbs import update_segment
from genofit.models.bayes.kernel_data import (
    N_SUMMED,
    ChainResiduals,
    FactorTerms,
    PassTotals,
    SegmentBlocks,
    SegmentState,
)
from genofit.models.bayes.lanes import zero_vectors
from genofit.models.bayes.layout import BLOCK, LANES, WINDOW, SamplerSettings
from genofit.models.bayes.prior import MixturePrior
from genofit.models.bayes.response import ChainResponse
from genofit.models.bayes.threads import SegmentUpdate
from genofit.study.genotypes import Genotypes

# The scores of the first passes tell of the starting point, and would mislead the factors.
PASSES_BEFORE_FACTORS_LEARN = 3
RIDGE_NOISE_VARIANCE = 0.5  # in the check against ridge, where only its ratio to another matters
TINY_SQUARES = 1e-30  # keeps the log finite when all effects are 0

# What the trace holds of each pass.
NOISE_VARIANCE = 0
GENETIC_VARIANCE = 1
LOG_EFFECT_SQUARES = 2  # the log of the effects' sum of squares
SHIFT_VARIANCE = 3  # what the outliers' shifts add to the variance of the noise
N_TRACED = 4


class VariantAnnotation(NamedTuple):
    """What the prior knows of each variant."""

    log_variance: Singles  # of its dosages, relative to the variants' mean variance
    label: np.ndarray
    contig: np.ndarray

    @classmethod
    def of(cls, genotypes: Genotypes) -> "VariantAnnotation":
        """Return the annotation of these genotypes' variants."""
        variance = genotypes.scale**2
        log_variance = np.log(variance / variance.mean()).astype(np.float32)
        return cls(log_variance, genotypes.labels, genotypes.contigs)


class ChainVector:
    """A chain for each lane of a fit group.

    A pass is `begin_pass`, then the `segment_update` of each segment in order, then `end_pass`.
    """

    def __init__(
        self,
        response: ChainResponse,
        annotation: VariantAnnotation,
        settings: SamplerSettings,
        stream: Callable[..., np.random.Generator],
        warm_up: int,
    ) -> None:
        """Start the chains with all effects at 0.

        `stream` gives the random numbers that belong to any names. The first `warm_up` passes use
        the polygenic background alone.
        """
        self.response = response
        self.group = response.group
        self.settings = settings
        self._annotation = annotation
        self._stream = stream
        self._warm_up = warm_up

        n_variants = len(annotation.label)
        rows = self.group.rows
        self._prior = MixturePrior(self.group.degrees_of_freedom, rows.n_samples, n_variants)
        self._prior_state = self._prior.draw_start(stream("start"))
        self._fast_start = FastStart(n_components=1 + len(self._prior.slab_variances))
        n_labels = int(annotation.label.max()) + 1
        self._factors = VarianceFactors(annotation.contig, n_labels, self.group.n_training)
        if settings.ridge_alpha is not None:
            self._fix_ridge_prior(settings.ridge_alpha)

        self.effects = zero_vectors(n_variants)
        self._residual = zero_vectors(len(rows))
        self._residual[:] = response.target
        self.trace = np.zeros((settings.passes, N_TRACED, LANES))
        # These are sums over the passes after burn-in.
        self.variant_sums = zero_vectors(n_variants, N_SUMMED)
        self.fitted_sums = np.zeros((len(rows), LANES), np.float32)  # adjusted for the covariates

    def _fix_ridge_prior(self, alpha: float) -> None:
        """Set the prior to one normal distribution, with 1/alpha of the noise's variance."""
        self._prior_state.noise[:] = RIDGE_NOISE_VARIANCE
        self._prior_state.background[:] = RIDGE_NOISE_VARIANCE / alpha
        self._prior_state.odds[:] = 0
        self._factors.slope[:] = 0

    def state(self) -> dict[str, np.ndarray]:
        """Return all that one pass hands to the next. These arrays only ever change in place."""
        return {
            "effects": self.effects,
            "residual": self._residual,
            "target": self.response.target,
            "trace": self.trace,
            "sums": self.variant_sums,
            "fitted_sums": self.fitted_sums,
            "moments": self.response.moments,
            **vars(self._prior_state),
            **self._factors.state(),
            **self._fast_start.state(),
        }

    def begin_pass(self, pass_number: int) -> None:
        """Fix the prior and the random stream for one Gibbs pass, and clear its totals.

        In the warm-up, which is the start of the burn-in, every effect stays in the prior's first
        and smallest component. The sums that give posterior means begin when the burn-in ends.
        """
        self._pass_number = pass_number
        self._rng = self._stream(pass_number)
        self._mixture = self._prior.mixture(self._prior_state)
        if pass_number < self._warm_up:
            self._mixture.weights[1:] = 0
        self._terms = self._factors.terms()
        self._totals = empty_totals(len(self._mixture.weights), self._terms)
        self._residuals = ChainResiduals(
            row_set_bounds=self.group.rows.row_set_bounds,
            mask=self.group.mask,
            residual=self._residual,
            coordinates=self.group.design_coordinates(self._residual).astype(np.float32),
        )
        if pass_number == self.settings.burn_in:
            self.variant_sums[:] = 0

    def segment_update(self, blocks: SegmentBlocks, variants: slice) -> SegmentUpdate:
        """Draw a segment's random numbers, and return the task that will update its effects."""
        n_blocks = math.ceil((variants.stop - variants.start) / BLOCK)
        shape = (n_blocks, self.settings.sweeps, BLOCK, LANES)
        uniform, normal = uniform_and_normal(self._rng, shape)
        segment = SegmentState(
            effects=self.effects[variants],
            sums=self.variant_sums[variants],
            log_variance=self._annotation.log_variance[variants],
            label=self._annotation.label[variants],
            first_window=int(variants.start) // WINDOW,
            uniform=uniform,
            normal=normal,
        )
        return partial(
            update_segment,
            blocks,
            self._residuals,
            self._mixture,
            self._terms,
            segment,
            self._totals,
        )

    def end_pass(self) -> None:
        """Add the pass to the running sums, update the prior and the outliers, and trace it."""
        error = self.group.adjust_for_covariates(self._residual)
        adjusted_target = self.response.adjusted_target()
        genetic = self.response.target - self._residual
        if self._pass_number >= self.settings.burn_in:
            self.fitted_sums += adjusted_target - error
            self.response.add_moments(error, self._residual)
        if self.settings.learns_prior:
            rescaling = self._update_prior(adjusted_target, error)
            self.effects *= rescaling
            genetic *= rescaling
            # The outliers wait for half the burn-in, by when the effects have settled.
            if 2 * self._pass_number >= self.settings.burn_in:
                lane_stream = partial(self._stream, self._pass_number, "lane")
                self.response.redraw_outliers(
                    adjusted_target, error, rescaling, self._prior_state.noise, lane_stream
                )
        self._residual[:] = self.response.target - genetic
        self._record_trace(genetic)

    def _update_prior(self, adjusted_target: Doubles, error: Doubles) -> Singles:
        """Draw the prior's unknowns, and return the number to multiply each lane's effects by."""
        state = self._prior_state
        prior = self._prior
        totals = self._totals
        is_climbing = self._pass_number in self.settings.climbing_passes
        if is_climbing:
            n_steps_left = self.settings.climbing_passes.stop - self._pass_number
            steps = self._fast_start.steps(prior.slopes(state, totals), n_steps_left)
        else:
            prior.draw_mixture(state, totals, self._rng)
        rescaling = prior.draw_scale_and_noise(state, totals, adjusted_target, error, self._rng)
        if self._pass_number < self._warm_up:  # the slabs were closed, so their counts say nothing
            state.odds[:] = prior.usual_odds
        if is_climbing:
            state.move(steps)
        else:
            prior.step_background(state, totals, self._rng)
        if self._pass_number >= PASSES_BEFORE_FACTORS_LEARN:
            self._factors.update(self._totals, self._rng)
        slope = self._factors.slope
        np.maximum(slope, self.response.min_frequency_slope, out=slope)
        return rescaling.astype(np.float32)

    def _record_trace(self, genetic: Singles) -> None:
        """Write this pass's row of the trace, given the genetic values as rows × lanes."""
        n_training = np.maximum(self.group.n_training, 1)
        mean = genetic.sum(axis=0, dtype=np.float64) / n_training
        mean_square = (genetic**2).sum(axis=0, dtype=np.float64) / n_training
        effect_squares = np.einsum("jl,jl->l", self.effects, self.effects)
        traced = self.trace[self._pass_number]
        traced[NOISE_VARIANCE] = self._prior_state.noise
        traced[SHIFT_VARIANCE] = self.response.shift_variance()
        traced[GENETIC_VARIANCE] = mean_square - mean**2
        traced[LOG_EFFECT_SQUARES] = np.log(effect_squares + TINY_SQUARES)


def empty_totals(n_components: int, terms: FactorTerms) -> PassTotals:
    """Return totals of zero, for a mixture of this many components and terms of these shapes."""
    return PassTotals(
        counts=np.zeros((n_components, LANES)),
        expected_counts=np.zeros((n_components, LANES)),
        squares=np.zeros((n_components, LANES)),
        scores=FactorTerms._make(np.zeros_like(term) for term in terms),
        information=FactorTerms._make(np.zeros_like(term) for term in terms),
        background=zero_vectors(2),
    )
