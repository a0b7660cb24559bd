"""The parents' coancestry under a single-step model: half of its relationships H.

G has the allele frequencies and the tuning of training, so a saved model gives later candidates
the coancestry that they would have had as a scored cohort of the run that trained it.
"""

import numpy as np

from genofit.breeding.dosages import variant_blocks
from genofit.models.kinship import load_kinship
from genofit.models.pedigree.single_step import Tuning, single_step_among
from genofit.notices import collecting
from genofit.scoring.saved import SavedModel
from genofit.scoring.single_step import saved_pedigree
from genofit.steps.candidates import Candidates
from genofit.steps.index_variants import ParentDosages
from genofit.steps.job import Job
from genofit.steps.value_files import TRAINING_COHORT
from genofit.study.genotypes import Genotypes
from genofit.tables.pedigree import UNKNOWN, Pedigree


class _StandardisedParents:
    """Z of the parents, by a model's means and scales. It is 0 for a missing call."""

    def __init__(self, dosages: ParentDosages, mean: np.ndarray, scale: np.ndarray) -> None:
        self._read = dosages.spool.read
        self._mean = mean
        self._scale = scale

    def kinship(self, parents: np.ndarray) -> np.ndarray:
        """Return G among the parents in a mask."""
        n_variants = len(self._mean)
        products = np.zeros((parents.sum(), parents.sum()))
        for block in variant_blocks(n_variants, "Relating the parents"):
            z = self._z(block, parents)
            products += z.T @ z
        return products / n_variants

    def kinship_with(self, parents: np.ndarray, genotypes: Genotypes) -> np.ndarray:
        """Return G as the parents in a mask × the study's genotyped individuals."""
        products = np.zeros((parents.sum(), genotypes.n_samples))
        for block in variant_blocks(genotypes.n_variants, "Relating the parents to the study"):
            products += self._z(block, parents).T @ genotypes.subset(block).standardised()
        return products / genotypes.n_variants

    def _z(self, block: slice, parents: np.ndarray) -> np.ndarray:
        dosages = self._read(np.arange(block.start, block.stop))[:, parents]
        return np.nan_to_num((dosages - self._mean[block, None]) / self._scale[block, None])


def single_step_coancestry(
    job: Job,
    model: SavedModel,
    newer: Pedigree | None,
    parents: Candidates,
    dosages: ParentDosages,
) -> np.ndarray:
    """Return H / 2 among the parents. `newer` is this run's pedigree, if it has one.

    The model's variants must be the first in `dosages`.
    """
    with model.individuals() as read, collecting():  # scoring has given any warning
        pedigree, members = saved_pedigree(read, model.path, newer)
        tuning = Tuning(*read("pedigree/tuning"))
        standardised = _StandardisedParents(dosages, model.weights.mean(), read("scale"))
    positions = parents.positions_in(pedigree)

    if dosages.is_genotyped.all():
        kinship = standardised.kinship(dosages.is_genotyped)
        pedigree, positions = _with_distinct_positions(pedigree, positions)
        return single_step_among(pedigree.parents, positions, kinship, tuning) / 2

    # An ungenotyped parent is the study's own, and is related through all of its genotyped.
    genotypes = job.selection().genotypes
    is_scored = parents.cohort != TRAINING_COHORT
    kinship = load_kinship(job.plan.folders("relate_samples"), genotypes.n_variants)
    if is_scored.any():
        with_study = standardised.kinship_with(is_scored, genotypes)
        kinship = np.block([[kinship, with_study.T], [with_study, standardised.kinship(is_scored)]])
    # H is computed for the study's genotyped, then the scored parents, then the ungenotyped ones.
    added = np.concatenate([np.flatnonzero(is_scored), np.flatnonzero(~dosages.is_genotyped)])
    row_in_matrix = parents.row.copy()
    row_in_matrix[added] = genotypes.n_samples + np.arange(len(added))
    positions = np.concatenate([members[: genotypes.n_samples], positions[added]])
    pedigree, positions = _with_distinct_positions(pedigree, positions)
    relationships = single_step_among(pedigree.parents, positions, kinship, tuning)
    return relationships[np.ix_(row_in_matrix, row_in_matrix)] / 2


def _with_distinct_positions(
    pedigree: Pedigree, positions: np.ndarray
) -> tuple[Pedigree, np.ndarray]:
    """Return the pedigree and the positions, with a new founder for each that is UNKNOWN.

    A position that repeats an earlier one also gets a founder: it is a stranger with the same ID.
    """
    _, first_places = np.unique(positions, return_index=True)
    distinct = np.full(len(positions), UNKNOWN)
    distinct[first_places] = positions[first_places]
    return pedigree.including(np.full(len(positions), "", object), distinct)
