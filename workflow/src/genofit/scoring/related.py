"""What a kernel model says of new samples, by their relationships with those that trained it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.dosages import STEPS, to_steps
from genofit.genotypes.indexing import slices
from genofit.models import kinship
from genofit.models.kernel import KernelFit, parts
from genofit.progress import progress
from genofit.scoring.saved import SavedModel
from genofit.scoring.sums import effect_dosages
from genofit.study.genotypes import Genotypes

Read = Callable[[str], np.ndarray]


class Places(NamedTuple):
    """Of the model's variants that the cohort has, in the cohort's order."""

    order: np.ndarray  # their places in the model
    rows: np.ndarray
    swapped: np.ndarray


def kernel_arrays(
    genotypes: Genotypes, trains: np.ndarray, fits: Sequence[Path]
) -> Iterator[tuple[str, np.ndarray]]:
    """For the saved model, one at a time."""
    yield "scale", genotypes.scale
    yield "run", np.array(kinship.RUN)
    for number, run in enumerate(kinship.runs_of(genotypes.n_variants)):
        calls = genotypes.of_samples(np.flatnonzero(trains)).read(run)
        yield f"dosages/{number}", calls if genotypes.has_calls else to_steps(calls)
    places = np.cumsum(trains) - 1
    for number, path in enumerate(fits, 1):
        with np.load(path) as arrays:
            for name, array in arrays.items():
                yield f"{number}/{name}", places[array] if name == "trained" else array


def kernel_scores(model: SavedModel, cohort: Cohort, places: Places) -> np.ndarray:
    """As (trait, non-additive value or reliability, sample)."""
    n, mean = cohort.shape[1], model.weights.mean()
    found = np.empty((len(model.traits), 2, n))
    with model.individuals() as read:
        for tile in slices(n, kinship.tile_of_new(len(read("iid")))):
            related, own = _relate(read, mean, cohort, places, np.arange(n)[tile])
            for trait, (values, reliabilities) in zip(model.traits, found[..., tile], strict=True):
                fit = KernelFit.from_arrays(partial(_of_trait, read, trait.place))
                for part in parts(*related.shape):
                    pair = related[part][:, fit.trained], own[part]
                    values[part] = fit.nonlinear_values(*pair)
                    reliabilities[part] = fit.reliabilities(*pair)
    return found


def _of_trait(read: Read, place: int, name: str) -> np.ndarray:
    return read(f"{place + 1}/{name}")


def _relate(
    read: Read, mean: np.ndarray, cohort: Cohort, places: Places, samples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A variant that the cohort lacks tells nothing, but still adds to a sample's variance."""
    scale, runs = read("scale"), slices(len(mean), int(read("run")))
    related = np.zeros((len(samples), len(read("iid"))))
    own = np.full(len(samples), float(len(mean) - len(places.order)))
    for number, run in enumerate(progress(runs, len(runs), "Relating to the training samples")):
        if not (inside := (places.order >= run.start) & (places.order < run.stop)).any():
            continue
        variants = places.order[inside]
        stored = read(f"dosages/{number}")[variants - run.start]
        new = effect_dosages(cohort, places.rows[inside], places.swapped[inside], samples)
        theirs, ours = (
            (np.float32(unit) * each - mean[variants, None].astype(np.float32))
            * (each >= 0)
            / scale[variants, None].astype(np.float32)
            for each, unit in ((new, 1), (stored, 1 if stored.itemsize == 1 else 1 / STEPS))
        )
        related += theirs.T @ ours
        own += np.sum(theirs**2, axis=0, dtype=np.float64)
    return related / len(mean), own / len(mean)
