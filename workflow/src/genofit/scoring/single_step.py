"""A saved model's pedigree, and the single-step values that it gives a scored cohort."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from genofit.files import load_arrays
from genofit.models.kernel import KernelFit, row_batches
from genofit.models.pedigree import single_step
from genofit.models.pedigree.newcomers import NewcomerLinker, NewcomerValues
from genofit.models.pedigree.relationships import PedigreeRelationships
from genofit.notices import SampleIds, warn
from genofit.study.pedigree import StudyPedigree, advice_on_absent, packed_names, unpacked_names
from genofit.tables.pedigree.descent import UNKNOWN, Pedigree, with_ancestors
from genofit.tables.samples import Samples


def pedigree_arrays(
    pedigree: StudyPedigree, single_step_folder: Path, is_saved: np.ndarray, n_genotyped: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield by name the arrays that a single-step model adds to individuals.npz.

    `is_saved` is a mask of the study's individuals that the file describes.
    """
    yield "pedigree/names", packed_names(pedigree.whole.names)
    yield "pedigree/parents", pedigree.whole.parents
    yield "pedigree/individuals", pedigree.members[is_saved]
    tuning, matrix = load_arrays(single_step_folder / single_step.FILE, "tuning", "matrix")
    yield "pedigree/tuning", tuning
    yield "pedigree/blended", matrix[:n_genotyped, :n_genotyped].astype(np.float32)


class SingleStepScorer:
    """Gives the samples of one cohort their values under one saved single-step model."""

    def __init__(
        self,
        read: Callable[[str], np.ndarray],
        model_path: Path,
        samples: Samples,
        kept: np.ndarray,
        newer: Pedigree | None,
    ) -> None:
        """`read` gives an array of individuals.npz. `newer` is this run's pedigree, if any.

        `kept` has the indices of the samples whose scores will be written.
        """
        pedigree, members = saved_pedigree(read, model_path, newer)
        positions = pedigree.find(samples)
        scored = Samples(samples.fid[kept], samples.iid[kept], samples.path)
        _warn_of_absent(scored, positions[kept], pedigree, has_newer=newer is not None)
        pedigree, positions = pedigree.including(samples.iid, positions)

        relationships, in_ancestry = PedigreeRelationships.of_ancestry(
            pedigree.parents, np.concatenate([members, positions])
        )
        members, self._positions = np.split(in_ancestry, [len(members)])
        self.n_saved = len(members)
        tuning = single_step.Tuning(*read("pedigree/tuning"))
        self._linker = NewcomerLinker(relationships, members, tuning, read("pedigree/blended"))

    def predict(
        self, fit: KernelFit, tile: slice, related: np.ndarray, self_related: np.ndarray
    ) -> np.ndarray:
        """Return the three `NewcomerValues` of a tile of the samples, as 3 × samples.

        `related` is their G with all saved individuals, and `self_related` with themselves.
        """
        values = np.empty((len(NewcomerValues._fields), len(related)))
        for rows in row_batches(*related.shape):
            positions = self._positions[tile][rows]
            links = self._linker.link(positions, related[rows], self_related[rows])
            values[:, rows] = links.values(fit)
        return values


def saved_pedigree(
    read: Callable[[str], np.ndarray], model_path: Path, newer: Pedigree | None
) -> tuple[Pedigree, np.ndarray]:
    """Return a model's pedigree with what a newer one adds, and its individuals' positions."""
    pedigree, members = _read_saved_pedigree(read, model_path)
    if newer is None:
        return pedigree, members
    updated = _updated(pedigree, newer, with_ancestors(pedigree.parents, members))
    return updated, updated.positions_of(pedigree.names[members])


def _read_saved_pedigree(
    read: Callable[[str], np.ndarray], model_path: Path
) -> tuple[Pedigree, np.ndarray]:
    """Return a model's pedigree, and its individuals' positions in it; or raise ValueError.

    The compiled kernels check no index, so every position is checked here.
    """
    names = unpacked_names(read("pedigree/names"))
    parents = read("pedigree/parents").astype(np.int64, casting="safe")
    members = read("pedigree/individuals").astype(np.int64, casting="safe")
    if parents.shape != (len(names), 2) or members.ndim != 1:
        raise ValueError("its pedigree does not fit its individuals")
    has_parents_first = (parents < np.arange(len(names))[:, None]).all()
    if not has_parents_first or parents.min() < UNKNOWN or members.min() < 0:
        raise ValueError("its pedigree is out of order")
    return Pedigree(names, parents, np.zeros(len(names), np.int8), model_path), members


def _updated(saved: Pedigree, newer: Pedigree, fitted: np.ndarray) -> Pedigree:
    """Return the saved pedigree with the individuals and the parents that a newer one gives.

    The individuals at the positions `fitted` shaped the model, so they keep their saved parents.
    """
    merged, positions = saved.including(newer.names, saved.positions_of(newer.names))
    has_parent = (newer.parents != UNKNOWN).any(axis=1)
    newer_parents = np.append(positions, UNKNOWN)[newer.parents]  # UNKNOWN indexes the last
    differs = (np.sort(newer_parents) != np.sort(merged.parents[positions])).any(axis=1)
    is_fitted = np.isin(positions, fitted)
    _warn_of_changed_parents(newer.names[has_parent & differs & is_fitted], newer, saved)
    takes_newer = has_parent & ~is_fitted
    parents = merged.parents.copy()
    parents[positions[takes_newer]] = newer_parents[takes_newer]
    return replace(merged, parents=parents, path=newer.path).in_order_of_descent()


def _warn_of_changed_parents(names: np.ndarray, newer: Pedigree, saved: Pedigree) -> None:
    """Warn of the individuals, if any, whose newer parents the model cannot take."""
    if len(names):
        warn(
            "parents_changed_since_training",
            f"{newer.path} gives other parents than {saved.path} was trained with, for "
            f"{len(names):,} of its individuals and their ancestors (",
            SampleIds(names),
            "). The scores use the parents of training. Train again to use the new ones.",
        )


def _warn_of_absent(
    samples: Samples, positions: np.ndarray, pedigree: Pedigree, *, has_newer: bool
) -> None:
    """Warn of the scored samples, if any, whose position in the pedigree is UNKNOWN."""
    absent = samples.iid[positions == UNKNOWN]
    if not len(absent):
        return
    advice = advice_on_absent(absent, pedigree.names)
    if not has_newer:
        advice.append(" This run's `pedigree` may add to that of a saved model.")
    warn(
        "scored_absent_from_pedigree",
        f"The pedigree lacks {len(absent):,} of the {len(samples):,} samples of {samples.path} (",
        SampleIds(absent),
        "), so they are scored by their genotypes alone, with unknown parents. ",
        *advice,
    )
