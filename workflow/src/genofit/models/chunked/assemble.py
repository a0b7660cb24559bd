"""From a trait's chunk fits to its genome-wide prediction, and each part's share in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genofit.models.chunked.chunk_file import TraitFits
from genofit.models.chunked.chunk_fit import cv_judge
from genofit.models.chunked.nesting import needs_nesting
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
    stack = Stack(study, trait, fits.genetic, n_chunks)

    def combine(chunks: np.ndarray) -> Stacked:
        if needs_nesting(len(chunks), trait.binary and not fits.entries[0]["log_odds"]):
            return stack.combine(chunks)
        fit = fits.fit(chunks[0])
        predicted = fit.predict(study, study.splits.predicting_fit(trait.values))
        return Stacked(predicted, fit.genetic[:, -1].astype(float), np.ones(1), fit.fixed[-1])

    genome = combine(stack.chunks)
    if n_chunks > 1:
        drops = stack.drops([*stack.chunks[:, None], *chromosomes]).tolist()
    else:
        drops = [judge.r2(genome.predicted) - judge.r2(stack.baseline())] * 2
    rows = [
        judge.brief((genome if len(chromosomes) == 1 else combine(chunks)).predicted)
        | {"r2_drop": drop}
        for chunks, drop in zip(chromosomes, drops[n_chunks:], strict=True)
    ]
    weights = _variant_weights(fits, chunk_variants, genome.chunk_weights)
    prediction = Prediction(genome.predicted, genome.genetic_value, weights, genome.fixed)
    return Assembly(prediction, drops[:n_chunks], rows)


def _variant_weights(
    fits: TraitFits, chunk_variants: Sequence[np.ndarray], chunk_weights: np.ndarray
) -> np.ndarray | None:
    weights = np.empty(sum(map(len, chunk_variants)))
    for chunk, variants in enumerate(chunk_variants):
        if (own := fits.array(chunk, "weights")) is None:
            return None
        weights[variants] = own * chunk_weights[chunk]
    return weights
