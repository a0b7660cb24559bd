"""The posterior mean of one chunk's effects, fitted again with more caution if it diverges.

Where statistics and correlations disagree, closely linked variants get huge effects of opposite
signs. Those nearly cancel under the cohort's linkage, so that u'u is far above u'Ru.
"""

from dataclasses import replace

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.scoring.gwas.chunk import ChunkPosterior, EffectSizes, LinkedChunk
from genofit.scoring.gwas.gibbs import ChunkSampler, later_sums
from genofit.scoring.gwas.schedule import BURN_IN_SWEEPS, KEPT_SWEEPS
from genofit.seeds import random_stream

# A fit has diverged if, in some window of variants, u'u exceeds so many times u'Ru, plus as much
# as one clearly significant effect gives.
MAX_CANCELLATION = 3.0
HARMLESS_SQUARES = 50.0
WINDOW_VARIANTS = 500
# A chunk that diverges is fitted again with each of these as its noise, until it no longer does.
CAUTIOUS_NOISE_LEVELS = (0.1, 0.5, 2.0)


def fit_chunk(chunk: LinkedChunk, prior: EffectSizes, seed: int, index: int) -> ChunkPosterior:
    """Return the fit of the chunk with this index, under the least noise that keeps it stable."""
    rng = random_stream(seed, "gwas chunk", index)
    cautious_levels = [noise for noise in CAUTIOUS_NOISE_LEVELS if noise > chunk.noise]
    for noise in (chunk.noise, *cautious_levels):
        effects = posterior_mean(replace(chunk, noise=noise), prior, rng)
        explained = effects * (effects + 2 * later_sums(chunk.band, effects))
        if not _diverges(effects, explained):
            has_diverged = noise > chunk.noise
            return ChunkPosterior(
                effects, explained, chunk.is_used, chunk.noise, has_diverged, is_abandoned=False
            )
    zeros = np.zeros(len(chunk.z))
    return ChunkPosterior(
        zeros, zeros, chunk.is_used, chunk.noise, has_diverged=True, is_abandoned=True
    )


def posterior_mean(chunk: LinkedChunk, prior: EffectSizes, rng: np.random.Generator) -> np.ndarray:
    """Return each u's mean given the others, averaged over the sweeps after the burn-in."""
    sampler = ChunkSampler(chunk, prior, effects=np.zeros(len(chunk.z), np.float32))
    for _ in range(BURN_IN_SWEEPS):
        sampler.sweep(rng)
    total = np.zeros(len(chunk.z))
    for _ in range(KEPT_SWEEPS):
        sampler.sweep(rng)
        total += sampler.conditional_means
    return np.asarray(chunk.unit * total / KEPT_SWEEPS)


def _diverges(effects: np.ndarray, explained: np.ndarray) -> bool:
    """Return whether the effects are not finite, or nearly cancel one another in some window."""
    if not np.isfinite(effects).all():
        return True
    # Each window is judged with the one before it, as effects may cancel across its start.
    for window in slices(len(effects), WINDOW_VARIANTS):
        with_earlier = slice(max(window.start - WINDOW_VARIANTS, 0), window.stop)
        squares = np.sum(effects[window] ** 2)
        if squares > MAX_CANCELLATION * explained[with_earlier].sum().clip(0) + HARMLESS_SQUARES:
            return True
    return False
