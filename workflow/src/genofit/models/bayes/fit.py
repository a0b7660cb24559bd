"""One trait's fit as a list of steps: build each segment, make each pass, score each segment."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.files import save_arrays
from genofit.genotypes.indexing import slices
from genofit.models.bayes import cost, dense
from genofit.models.bayes.calibration import linear_calibration, logistic_calibration
from genofit.models.bayes.chains import Chains, Settings
from genofit.models.bayes.convergence import Convergence
from genofit.models.bayes.layout import READ
from genofit.models.bayes.packed import add_scores
from genofit.models.bayes.segments import Each, Segments, code_values
from genofit.models.bayes.training import Rows, TrainingSet
from genofit.models.bayes.workspace import CHECKPOINT, SEGMENTS, load
from genofit.models.logistic import sigmoid
from genofit.models.prediction import Prediction
from genofit.seeds import random_stream
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait


class Phase(NamedTuple):
    name: str
    action: Callable[[int], None]
    steps: int
    seconds: float  # expected, for all its steps


class Fit:
    """It starts from the folder's checkpoint, if there is one."""

    def __init__(
        self,
        genotypes: Genotypes,
        study: Study,
        trait: Trait,
        folder: Path,
        settings: Settings,
        tile_samples: int,
        each: Each,
    ) -> None:
        self._genotypes, self._study, self._trait = genotypes, study, trait
        self._checkpoint, self._passes, self._each = folder / CHECKPOINT, settings.passes, each
        self._tiles = genotypes.tiles(tile_samples)
        rows = Rows(study, trait.values)
        resuming = self._checkpoint.exists()
        # The bases come from LAPACK, whose last digits may differ on the next job's node.
        self._bases = load(self._checkpoint, "bases") if resuming else rows.bases()
        self._segments = Segments(folder / SEGMENTS, genotypes, rows, self._bases)
        self._sets = [
            Chains(TrainingSet(rows, k, basis), genotypes.n_variants, settings)
            for k, basis in enumerate(self._bases)
        ]
        self._scores = np.zeros((genotypes.n_samples, len(self._sets)))
        self.done = np.zeros((), np.int64)  # steps, over all phases
        if resuming:
            for name, array in self._state().items():
                array[...] = load(self._checkpoint, name)

    def save(self) -> None:
        save_arrays(self._checkpoint, self._state())

    def _state(self) -> dict[str, Any]:
        state = {"done": self.done, "bases": self._bases, "scores": self._scores}
        for k, chains in enumerate(self._sets):
            state |= {f"{name}_{k}": array for name, array in chains.state().items()}
        return state

    def phases(self) -> list[Phase]:
        genotypes, n_segments = self._genotypes, len(self._segments.variants)
        seconds = cost.phase_seconds(
            genotypes.n_samples,
            genotypes.n_variants,
            self._study.splits.n_folds,
            not genotypes.has_calls,
        )
        build = partial(self._segments.build, tiles=self._tiles, each=self._each)
        return [
            Phase("preparing segments", build, n_segments, seconds.building),
            Phase("sampling passes", self._sample, self._passes, seconds.sampling),
            Phase("scoring segments", self._score, n_segments, seconds.scoring),
        ]

    def _sample(self, number: int) -> None:
        def begin(k: int) -> None:
            names = ("bayes", self._trait.name, f"training set {k}", f"pass {number}")
            self._sets[k].begin(number, random_stream(self._study.seed, *names))

        def visit(variants: slice, k: int) -> None:
            self._sets[k].visit(self._segments.blocks(k), variants)

        # The last set is the largest, so it should not be the one that waits for a thread.
        order = range(len(self._sets))[::-1]
        self._each(begin, order)
        for segment, variants in enumerate(self._segments.variants):
            self._segments.load(segment)
            self._each(partial(visit, variants), order)
        self._each(Chains.end, self._sets)

    def _score(self, segment: int) -> None:
        """From the store, since a segment lacks the samples that never train."""
        whole = self._segments.variants[segment]

        def score(tile: slice) -> None:
            for variants in slices(whole.stop, READ, start=whole.start):
                weights = np.column_stack([chains.weights(variants) for chains in self._sets])
                if self._genotypes.has_calls:
                    calls = self._genotypes.read(variants, tile)
                    values = code_values(self._genotypes, variants)
                    add_scores(calls, values, weights, self._scores[tile])
                else:
                    z = self._genotypes.subset(variants).standardised(tile, np.float32)
                    dense.add_scores(z, weights, self._scores[tile])

        self._each(score, self._tiles)

    def prediction(self) -> Prediction:
        design, binary = self._study.design, self._trait.binary
        source = self._study.splits.predicting_fit(self._trait.values)
        linear = np.empty(len(source))
        for k, (chains, genetic) in enumerate(zip(self._sets, self._scores.T, strict=True)):
            scale = (
                logistic_calibration(chains, design)
                if binary
                else linear_calibration(chains, genetic)
            )
            own = source == k
            linear[own] = (design[own] * scale.fixed).sum(1) + scale.slope * genetic[own]
        # The loop ended on the fit to all training samples.
        return Prediction(
            predicted=sigmoid(linear) if binary else linear,
            genetic_value=scale.slope * genetic,
            weights=scale.slope * chains.weights(),
            fixed=scale.fixed,
        )

    def convergence(self) -> Convergence:
        return Convergence.worst(self._sets)
