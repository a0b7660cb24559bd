"""The fit of a batch of traits as a list of steps, after any of which it can stop and resume.

There are three phases: build each segment of the working file, make each pass of the chains, and
score each batch of variants.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from genofit.files import save_arrays
from genofit.genotypes.indexing import slices
from genofit.models.bayes import layout
from genofit.models.bayes.arrays import Doubles
from genofit.models.bayes.chains import ChainVector, VariantAnnotation
from genofit.models.bayes.cost import BatchSize
from genofit.models.bayes.grams import GramMaker
from genofit.models.bayes.kernel_data import SegmentBlocks
from genofit.models.bayes.layout import SamplerSettings
from genofit.models.bayes.outcome import TraitOutcome
from genofit.models.bayes.posterior import Posterior
from genofit.models.bayes.response import response_class
from genofit.models.bayes.scoring import VariantScorer
from genofit.models.bayes.segments import SegmentFile
from genofit.models.bayes.threads import SamplerThreads
from genofit.models.bayes.training import FitGroup, TrainingRows
from genofit.models.bayes.workspace import CHECKPOINT_FILE, SEGMENTS_FILE, read_checkpoint_array
from genofit.models.method import Allowance
from genofit.seeds import random_stream
from genofit.study.chunks import group_indices
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait

VARIANTS_PER_SCORING_STEP = 4096  # roughly, as a step takes whole chunks


class SamplerPhase(NamedTuple):
    """A run of like steps."""

    name: str  # for the log
    do_step: Callable[[int], None]  # it is given the step's number within the phase
    n_steps: int
    seconds: float  # expected, for all its steps


class Sampler:
    """All the chains of a batch of traits, with their working file and their checkpoint."""

    def __init__(
        self,
        genotypes: Genotypes,
        study: Study,
        traits: Sequence[Trait],
        allowance: Allowance,
        settings: SamplerSettings,
        threads: SamplerThreads,
        targets: Sequence[Doubles] | None = None,
    ) -> None:
        """Start from the checkpoint in the allowance's folder, or afresh if there is none.

        `targets` has a fits × samples array for each trait, to take the place of its values.
        """
        self._genotypes = genotypes
        self._seed = study.seed
        self._settings = settings
        self._threads = threads
        self._checkpoint = allowance.folder / CHECKPOINT_FILE
        self._annotation = VariantAnnotation.of(genotypes)
        self._scoring_batches = _scoring_batches(genotypes.chunks)
        # No wider than the store's, so that there are several for the threads to share.
        tile_samples = min(allowance.tile_samples, genotypes.store.layout.tile_samples)
        self._tiles = genotypes.tiles(tile_samples)

        self._rows = TrainingRows(study, traits, settings.row_sets)
        trait_of_pattern, pattern_of_trait = _missing_value_patterns(self._rows, traits)
        self._bases = self._design_bases(trait_of_pattern)
        gram_makers = [
            GramMaker(self._rows, trait, bases)
            for trait, bases in zip(trait_of_pattern, self._bases, strict=True)
        ]
        path = allowance.folder / SEGMENTS_FILE
        self._segments = SegmentFile(path, genotypes, self._rows, gram_makers, threads)

        self._blocks_of_vector: dict[ChainVector, SegmentBlocks] = {}  # for all traits' vectors
        self.outcomes: list[TraitOutcome] = []
        n_fits = self._rows.splits.n_fits
        self._genetic_values = np.zeros((len(traits), n_fits, genotypes.n_samples))
        for index, trait in enumerate(traits):
            trait_targets = None if targets is None else targets[index]
            posteriors = self._start_chains(trait, pattern_of_trait[index], trait_targets)
            folder = allowance.folder / str(index)
            values = self._genetic_values[index]
            self.outcomes.append(
                TraitOutcome(posteriors, genotypes, self._segments, values, folder)
            )

        self.steps_done = np.zeros((), np.int64)  # over all phases; an array, to load in place
        if self._checkpoint.exists():
            for name, array in self._state().items():
                array[...] = read_checkpoint_array(self._checkpoint, name)

    def _design_bases(self, trait_of_pattern: Sequence[Trait]) -> Doubles:
        """Return each pattern's `design_bases`, from the checkpoint if there is one.

        They come from LAPACK, whose last digits may differ on the next job's node.
        """
        if self._checkpoint.exists():
            return np.asarray(read_checkpoint_array(self._checkpoint, "bases"))
        return np.array([self._rows.design_bases(trait) for trait in trait_of_pattern])

    def _start_chains(self, trait: Trait, pattern: int, targets: Doubles | None) -> list[Posterior]:
        """Add one trait's vectors of chains to the sampler, and return each fit's share of them."""
        settings = self._settings
        bases = self._bases[pattern]
        response = response_class(trait.kind, settings)
        vectors = []
        for group_number, fit_of_lane in enumerate(layout.fit_groups(trait.splits.n_fits)):
            group = FitGroup(self._rows, trait, fit_of_lane, bases, response.measure_scale, targets)
            for chain in range(settings.chains):
                stream = partial(
                    random_stream, self._seed, "bayes", trait.name, group_number, chain
                )
                # Chains with and without a warm-up together see more of the posterior.
                warm_up = settings.warm_up if chain % 2 == 0 else 0
                vector = ChainVector(response(group), self._annotation, settings, stream, warm_up)
                self._blocks_of_vector[vector] = self._segments.blocks(pattern, group_number)
                vectors.append(vector)
        posteriors = []
        for fit, basis in enumerate(bases):
            vectors_of_fit = [vector for vector in vectors if fit in vector.group.fit_of_lane]
            posteriors.append(Posterior(trait, fit, basis, vectors_of_fit))
        return posteriors

    def save_checkpoint(self) -> None:
        """Write all that a later job needs to go on from here."""
        save_arrays(self._checkpoint, self._state())

    def _state(self) -> dict[str, Any]:
        """Return every array of the checkpoint, by its name there. They are not copies."""
        state = {"done": self.steps_done, "bases": self._bases}
        owners: list[TraitOutcome | ChainVector] = [*self.outcomes, *self._blocks_of_vector]
        for number, owner in enumerate(owners):
            for name, array in owner.state().items():
                state[f"{name}_{number}"] = array
        return state

    def phases(self) -> list[SamplerPhase]:
        """Return the three phases in order, with the time that each is expected to take."""
        seconds = BatchSize(
            samples=self._genotypes.n_samples,
            variants=self._genotypes.n_variants,
            fits=self._rows.splits.n_fits,
            traits=len(self.outcomes),
            columns=self._rows.design.shape[1],
            has_dosages=not self._genotypes.has_calls,
            training=len(self._rows),
        ).seconds()
        build_segment = partial(self._segments.build, tiles=self._tiles)
        n_segments = len(self._segments.variants)
        n_passes = self._settings.passes
        n_batches = len(self._scoring_batches)
        return [
            SamplerPhase("preparing segments", build_segment, n_segments, seconds.building),
            SamplerPhase("sampling passes", self._make_pass, n_passes, seconds.sampling),
            SamplerPhase("scoring batches", self._score_batch, n_batches, seconds.scoring),
        ]

    def _make_pass(self, pass_number: int) -> None:
        """Take every chain through one pass over the genome."""
        vectors = list(self._blocks_of_vector)
        self._threads.run(partial(vector.begin_pass, pass_number) for vector in vectors)
        for segment in range(len(self._segments.variants)):
            self._update_segment(segment)
        self._threads.run(vector.end_pass for vector in vectors)
        for outcome in self.outcomes:
            outcome.regions.save_draws(pass_number)

    def _update_segment(self, segment: int) -> None:
        """Load a segment while its random numbers are drawn, then update every chain's effects."""
        variants = self._segments.variants[segment]
        drawing_tasks = [
            partial(vector.segment_update, blocks, variants)
            for vector, blocks in self._blocks_of_vector.items()
        ]
        results = self._threads.run([*drawing_tasks, *self._segments.loading_tasks(segment)])
        self._segments.finish_loading(segment)
        updates = results[: len(drawing_tasks)]
        self._threads.run_updates(updates, self._settings.row_sets)

    def _score_batch(self, batch_number: int) -> None:
        """Add a batch of variants to every fit's genetic values, and measure its chunks' variances.

        It reads from the store, since a segment lacks the samples that never train.
        """
        batch = self._scoring_batches[batch_number]
        draws_of_outcomes = [outcome.draws_for_map(batch) for outcome in self.outcomes]
        # The variances of one read are measured while the next is being scored.
        region_tasks: list[Callable[[], None]] = []
        per_read = layout.variants_per_read(has_dosages=not self._genotypes.has_calls)
        for read in slices(len(batch), per_read):
            variants = batch[read]
            scorer = self._scorer(variants)
            scoring_tasks = [partial(scorer.add_tile, tile) for tile in self._tiles]
            self._threads.run([*region_tasks, *scoring_tasks])
            region_tasks = [
                partial(outcome.regions.add_variants, variants, draws[read], scorer.z_of)
                for outcome, draws in zip(self.outcomes, draws_of_outcomes, strict=True)
            ]
        self._threads.run(region_tasks)

    def _scorer(self, variants: np.ndarray) -> VariantScorer:
        """Return what adds these variants to the genetic values of all fits of all traits."""
        posteriors = [posterior for outcome in self.outcomes for posterior in outcome.posteriors]
        samples_of_maps = [outcome.regions.samples for outcome in self.outcomes]
        return VariantScorer(
            self._genotypes.subset(variants),
            weights=np.column_stack([posterior.weights(variants) for posterior in posteriors]),
            genetic_values=self._genetic_values.reshape(len(posteriors), -1),
            kept_samples=np.unique(np.concatenate(samples_of_maps)),
        )


def _missing_value_patterns(
    rows: TrainingRows, traits: Sequence[Trait]
) -> tuple[list[Trait], list[int]]:
    """Return one trait for each pattern of missing values, and the number of each trait's pattern.

    Traits have the same pattern if they train on the same rows.
    """
    pattern_of_mask: dict[bytes, int] = {}
    trait_of_pattern: list[Trait] = []
    pattern_of_trait = []
    for trait in traits:
        mask = np.packbits(rows.training_mask(trait)).tobytes()
        if mask not in pattern_of_mask:
            pattern_of_mask[mask] = len(trait_of_pattern)
            trait_of_pattern.append(trait)
        pattern_of_trait.append(pattern_of_mask[mask])
    return trait_of_pattern, pattern_of_trait


def _scoring_batches(chunk: np.ndarray) -> list[np.ndarray]:
    """Return the variants that each step scores: whole chunks, in the order of their numbers."""
    variants_of_chunks = group_indices(chunk)
    chunk_ends = np.cumsum([len(variants) for variants in variants_of_chunks])
    batches = []
    for chunks_of_batch in group_indices(chunk_ends // VARIANTS_PER_SCORING_STEP):
        batches.append(np.concatenate([variants_of_chunks[index] for index in chunks_of_batch]))
    return batches
