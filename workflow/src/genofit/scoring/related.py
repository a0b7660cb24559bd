"""What a kernel model says of new samples, by their relationships with those that trained it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.dosages import STEPS, to_steps
from genofit.genotypes.indexing import slices
from genofit.models import kinship
from genofit.models.kernel import KernelFit, row_batches
from genofit.progress import progress
from genofit.scoring.counting import AlleleRows, effect_dosages
from genofit.scoring.saved import SavedModel
from genofit.scoring.sums import rounded_as_in_training
from genofit.study.genotypes import Genotypes
from genofit.tables.pedigree import Pedigree

ArrayReader = Callable[[str], np.ndarray]  # gives an array of individuals.npz by its name


class Places(NamedTuple):
    """Where the variants that a model and a cohort share are found, in the cohort's order."""

    order: np.ndarray  # each one's index in the model
    alleles: AlleleRows  # where the cohort holds its effect allele


def kernel_arrays(
    genotypes: Genotypes, trains: np.ndarray, fits: Sequence[Path]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield by name, one at a time, the arrays with which a saved model scores new samples.

    `trains` is a mask of the individuals to save, among whom are all that trained any trait.
    `fits` has for each trait a file of its `KernelFit.arrays`.
    """
    yield "scale", genotypes.scale
    yield "run", np.array(kinship.RUN)
    training_genotypes = genotypes.of_samples(np.flatnonzero(trains[: genotypes.n_samples]))
    for run_number, run in enumerate(kinship.runs_of(genotypes.n_variants)):
        dosages = training_genotypes.read(run)
        yield f"dosages/{run_number}", dosages if genotypes.has_calls else to_steps(dosages)
    index_among_saved = np.cumsum(trains) - 1
    for trait_number, path in enumerate(fits, 1):
        with np.load(path) as arrays:
            for name, array in arrays.items():
                saved_array = index_among_saved[array] if name == "trained" else array
                yield f"{trait_number}/{name}", saved_array


def kernel_scores(model: SavedModel, cohort: Cohort, places: Places) -> np.ndarray:
    """Return the cohort's non-additive values and reliabilities, as traits × those 2 × samples."""
    scores = np.empty((len(model.traits), 2, cohort.shape[1]))
    with model.individuals() as read:
        tiles = _related_tiles(model, read, len(read("iid")), cohort, places)
        for tile, related, self_related in tiles:
            for trait, trait_scores in zip(model.traits, scores, strict=True):
                fit = _read_fit(read, trait.place)
                trait_scores[:, tile] = _predict(fit, related, self_related)
    return scores


def single_step_scores(
    model: SavedModel, cohort: Cohort, places: Places, kept: np.ndarray, pedigree: Pedigree | None
) -> np.ndarray:
    """Return the two `kernel_scores` and a third, the part of a breeding value beyond the weights'.

    They are traits × those 3 × samples. Only the samples with the indices `kept` are warned of.
    `pedigree` may add to the model's own.
    """
    from genofit.scoring.single_step import SingleStepScorer

    scores = np.empty((len(model.traits), 3, cohort.shape[1]))
    with model.individuals() as read:
        scorer = SingleStepScorer(read, model.path, cohort.samples, kept, pedigree)
        tiles = _related_tiles(model, read, scorer.n_saved, cohort, places)
        for tile, related, self_related in tiles:
            for trait, trait_scores in zip(model.traits, scores, strict=True):
                fit = _read_fit(read, trait.place)
                trait_scores[:, tile] = scorer.predict(fit, tile, related, self_related)
    return scores


def kinship_with_saved(
    model: SavedModel, cohort: Cohort, places: Places, samples: np.ndarray
) -> np.ndarray:
    """Return G among the model's saved individuals and then the cohort's samples, given by index.

    A variant that the cohort lacks adds nothing to it.
    """
    mean = model.weights.mean()
    total: Any = 0.0
    with model.individuals() as read:
        for z_new, z_saved in _standardised_blocks(read, mean, cohort, places, samples):
            z = np.hstack([z_saved, z_new])
            total += (z.T @ z).astype(float)
    total /= len(mean)
    return np.asarray(total)


def _related_tiles(
    model: SavedModel, read: ArrayReader, n_saved: int, cohort: Cohort, places: Places
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield each tile of the cohort's samples, with their genomic relationships.

    Those are with the saved individuals, as tile × `n_saved`, and then each one's with itself.
    """
    mean = model.weights.mean()
    for tile in slices(cohort.shape[1], kinship.tile_of_new(n_saved)):
        samples = np.arange(tile.start, tile.stop)
        blocks = _standardised_blocks(read, mean, cohort, places, samples)
        related, self_related = kinship.relate(blocks, n_variants=len(mean))
        n_ungenotyped = n_saved - related.shape[1]
        if n_ungenotyped:  # they come last, and are related to no one
            related = np.pad(related, ((0, 0), (0, n_ungenotyped)))
        yield tile, related, self_related


def _read_fit(read: ArrayReader, trait_index: int) -> KernelFit:
    """Return the saved fit of one trait. The arrays' names count the traits from 1."""
    return KernelFit.from_arrays(lambda name: read(f"{trait_index + 1}/{name}"))


def _predict(fit: KernelFit, related: np.ndarray, self_related: np.ndarray) -> np.ndarray:
    """Return new samples' non-additive values and reliabilities, as those 2 × samples.

    `related` is new samples × all saved individuals, of whom only some may have trained this fit.
    """
    scores = np.empty((2, len(related)))
    for rows in row_batches(*related.shape):  # since choosing the columns copies them
        scores[:, rows] = fit.predict(related[rows][:, fit.trained], self_related[rows])
    return scores


def _standardised_blocks(
    read: ArrayReader, mean: np.ndarray, cohort: Cohort, places: Places, samples: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield for each saved run of variants the Z of the cohort's samples, and of the saved ones.

    Both are variants × samples, and hold only the variants that the cohort has. `mean` is the
    training mean dosage of each of the model's variants.
    """
    scale = read("scale")
    runs = slices(len(mean), int(read("run")))
    for run_number, run in enumerate(progress(runs, len(runs), "Relating to the training samples")):
        is_in_run = (places.order >= run.start) & (places.order < run.stop)
        if not is_in_run.any():
            continue
        variants = places.order[is_in_run]
        new = effect_dosages(cohort, places.alleles.take(is_in_run), samples)
        saved = read(f"dosages/{run_number}")[variants - run.start]
        # Calls are saved as they are, in one byte. Dosages are saved as whole numbers of steps.
        saved_unit = 1 if saved.itemsize == 1 else 1 / STEPS
        yield (
            _standardise(rounded_as_in_training(new), mean[variants], scale[variants], unit=1),
            _standardise(saved, mean[variants], scale[variants], unit=saved_unit),
        )


def _standardise(codes: np.ndarray, mean: np.ndarray, scale: np.ndarray, unit: float) -> np.ndarray:
    """Return Z in single precision, given dosages in multiples of `unit` as variants × samples.

    A negative code is a missing call, and becomes 0.
    """
    z = np.float32(unit) * codes - mean[:, None].astype(np.float32)
    z[codes < 0] = 0
    z /= scale[:, None].astype(np.float32)
    return z
