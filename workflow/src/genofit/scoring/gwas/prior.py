"""Learns from the whole genome how many variants have effects of each size.

    u_j ~ Σ_k share_k N(0, scale_j variance_k)

The variances are fixed, from 0 upwards in equal ratios. The shares maximise the marginal
likelihood, by stochastic EM. Only one chunk's correlations are held at a time.
"""

import math
from collections.abc import Callable

import numpy as np

from genofit.progress import progress
from genofit.scoring.gwas.alignment import AlignedGwas
from genofit.scoring.gwas.chunk import EffectSizes, LinkedChunk
from genofit.scoring.gwas.gibbs import ChunkSampler
from genofit.scoring.gwas.schedule import MAX_PRIOR_CHUNKS, PRIOR_PASSES, SWEEPS_PER_PASS
from genofit.seeds import random_stream
from genofit.study.relatives import evenly

# Variances are in units of a statistic's noise. No data tell many effects below the least from a
# few of that size, so it stands for them all.
LEAST_VARIANCE = 0.25
VARIANCE_RATIO = 3.0
# One step of EM moves the shares of small effects very little. Too many on the same draw overshoot.
EM_STEPS_PER_PASS = 30
# Each component is credited with this many variants more, so that no size is ruled out.
PRIOR_COUNT = 0.1
LEAST_MEAN_SIGNAL = 1e-3  # to start from, as the mean of z² − 1

ChunkLoader = Callable[[int], LinkedChunk]  # it takes a chunk's index


def learn_prior(gwas: AlignedGwas, load: ChunkLoader, seed: int) -> EffectSizes:
    """Return the prior that up to MAX_PRIOR_CHUNKS of the GWAS's chunks give."""
    spans = gwas.spans
    chosen = evenly(len(spans), MAX_PRIOR_CHUNKS).tolist()
    variances = _component_variances(gwas.z)
    mean_ld_score = sum(load(index).mean_ld_score for index in chosen) / len(chosen)
    shares = _first_shares(variances, gwas.z, mean_ld_score)
    effects = {
        index: np.zeros_like(gwas.z[spans[index].with_flanks], np.float32) for index in chosen
    }
    rng = random_stream(seed, "gwas prior")
    history = []
    for _ in progress(range(PRIOR_PASSES), PRIOR_PASSES, "Learning the sizes of the effects"):
        likelihoods = []
        for index in chosen:
            chunk = load(index)
            sampler = ChunkSampler(chunk, EffectSizes(variances, shares), effects[index])
            for _ in range(SWEEPS_PER_PASS):
                sampler.sweep(rng)
            core = spans[index].core_within_flanks
            likelihoods.append(sampler.likelihoods()[core][chunk.is_used[core]])
        shares = _improved_shares(shares, likelihoods)
        history.append(shares)
    return EffectSizes(variances, np.mean(history[PRIOR_PASSES // 2 :], axis=0))


def _component_variances(z: np.ndarray) -> np.ndarray:
    """Return 0, then variances from LEAST_VARIANCE up to that of the largest statistic."""
    largest = max(np.max(z**2), VARIANCE_RATIO * LEAST_VARIANCE)
    n_steps = math.ceil(math.log(largest / LEAST_VARIANCE, VARIANCE_RATIO))
    return np.append(0, LEAST_VARIANCE * VARIANCE_RATIO ** np.arange(n_steps))


def _first_shares(variances: np.ndarray, z: np.ndarray, mean_ld_score: float) -> np.ndarray:
    """Return shares that explain the mean of z², with each component giving as much as another."""
    mean_variance = max(np.mean(z**2) - 1, LEAST_MEAN_SIGNAL) / mean_ld_score
    with_effect = mean_variance / (len(variances) - 1) / variances[1:]
    shares = np.append(max(1 - with_effect.sum(), with_effect[0]), with_effect)
    return np.asarray(shares / shares.sum())


def _improved_shares(shares: np.ndarray, likelihoods: list[np.ndarray]) -> np.ndarray:
    """Return the shares after some steps of EM, given each chunk's variants × components."""
    for _ in range(EM_STEPS_PER_PASS):
        counts = np.full(len(shares), PRIOR_COUNT)
        for of_chunk in likelihoods:
            counts += shares * ((1 / (of_chunk @ shares)) @ of_chunk)
        shares = counts / counts.sum()
    return shares
