"""From a trait's chunk fits to its genome-wide prediction, and each part's share in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.models.chunked.chunk_file import TraitFits
from genofit.models.chunked.chunk_fit import cv_judge
from genofit.models.chunked.nesting import MAX_STACKED, needs_nesting
from genofit.models.chunked.stack import Stack, Stacked
from genofit.models.prediction import Prediction
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait


@dataclass(frozen=True)
class Assembly:
    prediction: Prediction
    chunk_drops: list[float]
    chromosomes: list[dict[str, float]]


def assemble(
    study: Study,
    trait: Trait,
    fits: TraitFits,
    chunk_variants: Sequence[np.ndarray],
    chromosomes: Sequence[np.ndarray],
) -> Assembly:
    """`chromosomes` holds the chunks of each, and `chunk_variants` the variants of each chunk."""
    n_chunks, judge = len(chunk_variants), cv_judge(study, trait)
    calibrates = trait.binary and not fits.entries[0]["log_odds"]
    pools, pool_of = pool_chunks(chromosomes), np.empty(n_chunks, int)
    for number, members in enumerate(pools):
        pool_of[members] = number
    stack = _stack(study, trait, fits, pools)

    def combine(chunks: np.ndarray) -> Stacked:
        if not needs_nesting(len(chunks), calibrates):
            fit = fits.fit(chunks[0])
            view, genetic = study.splits.predicting_fit(trait.values), fit.genetic.astype(float)
            final = genetic[:, -1], np.ones(1), fit.fixed[-1]
            return Stacked(fit.predict(study, view), *final, genetic[np.arange(len(view)), view])
        own = np.unique(pool_of[chunks])
        if sum(len(pools[number]) for number in own) == len(chunks):
            return stack.combine(own)
        return _stack(study, trait, fits, chunks[:, None]).combine(np.arange(len(chunks)))

    genome = combine(np.arange(n_chunks))
    if n_chunks > 1:
        groups = [*stack.chunks[:, None], *(np.unique(pool_of[chunks]) for chunks in chromosomes)]
        drops = stack.drops(groups)
    else:
        drops = np.full(2, judge.r2(genome.predicted) - judge.r2(stack.baseline()))
    rows = [
        judge.brief((genome if len(chromosomes) == 1 else combine(chunks)).predicted)
        | {"r2_drop": drop}
        for chunks, drop in zip(chromosomes, drops[len(pools) :].tolist(), strict=True)
    ]
    weights = _variant_weights(fits, chunk_variants, genome.chunk_weights[pool_of])
    prediction = Prediction(
        genome.predicted, genome.genetic_value, weights, genome.fixed, genome.held_out_value
    )
    return Assembly(prediction, drops[pool_of].tolist(), rows)


def pool_chunks(chromosomes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Neighbours that share one weight, so that the stack's matrices never outgrow MAX_STACKED.

    Only chromosomes that are smaller than a pool share one.
    """
    size = math.ceil(sum(map(len, chromosomes)) / MAX_STACKED)
    runs = [chunks for chunks in chromosomes if len(chunks) >= size]
    if small := [chunks for chunks in chromosomes if len(chunks) < size]:
        runs.append(np.concatenate(small))
    return [pool for run in runs for pool in np.array_split(run, max(1, len(run) // size))]


def _stack(study: Study, trait: Trait, fits: TraitFits, pools: Any) -> Stack:
    return Stack(
        study, trait, lambda own, tile: fits.genetic([pools[n] for n in own], tile), len(pools)
    )


def _variant_weights(
    fits: TraitFits, chunk_variants: Sequence[np.ndarray], chunk_weights: np.ndarray
) -> np.ndarray | None:
    weights = np.empty(sum(map(len, chunk_variants)))
    for chunk, variants in enumerate(chunk_variants):
        if (own := fits.array(chunk, "weights")) is None:
            return None
        weights[variants] = own * chunk_weights[chunk]
    return weights
