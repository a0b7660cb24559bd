"""Reading candidates' genotypes, sexes and maps, from the run's store or from a scored cohort."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genofit.files import load_arrays
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import reopen_cohort
from genofit.genotypes.indexing import slices
from genofit.genotypes.store.layout import TILE_SAMPLES, TILE_VARIANTS
from genofit.notices import collecting
from genofit.scoring.counting import AlleleRows, effect_dosages
from genofit.scoring.external import CohortTables
from genofit.scoring.sums import CALLS_PER_BLOCK
from genofit.scoring.weights import Weights
from genofit.steps.job import Job
from genofit.steps.plan import Target
from genofit.steps.value_files import TRAINING_COHORT
from genofit.tables.samples import Samples
from genofit.tables.sexes import UNKNOWN_SEX


class DosageBlock(NamedTuple):
    """Some of a model's variants, in some of the rows that were asked for."""

    variants: np.ndarray  # their indices in the model
    dosages: np.ndarray  # variants × rows, of the effect allele, negative where missing


class MapPlaces(NamedTuple):
    """Where a model's variants lie."""

    chromosome: np.ndarray  # each one's name
    cm: np.ndarray  # NaN where unknown


class CandidateCohort(ABC):
    """One cohort. A row is an individual's place in its tables under predictions/ or scores/."""

    @property
    @abstractmethod
    def n_genotyped(self) -> int:
        """How many of its rows have genotypes. They come first."""

    @abstractmethod
    def blocks(self, weights: Weights, rows: np.ndarray) -> Iterator[DosageBlock]:
        """Yield the dosages of these ascending rows at the variants that it shares with a model."""

    @abstractmethod
    def sexes(self, fid: np.ndarray, iid: np.ndarray) -> np.ndarray:
        """Return the code of sex that its genotype files give to each of these individuals."""

    def placement(self, weights: Weights) -> MapPlaces | None:
        """Return where its own map puts a model's variants, or None if it has no such map."""
        return None


def open_candidate_cohort(job: Job, name: str) -> CandidateCohort:
    """Return the run's own individuals for TRAINING_COHORT, and otherwise that scored cohort."""
    if name == TRAINING_COHORT:
        return _StudyCohort(job)
    [target] = (target for target in job.plan.targets.values() if target.name == name)
    return _ScoredCohort(job, target)


class _StudyCohort(CandidateCohort):
    """The run's own individuals. Only the run's own models, which share its variants, rank them."""

    def __init__(self, job: Job) -> None:
        self._outline = job.plan.outline
        self._genotypes = job.selection().genotypes

    @property
    def n_genotyped(self) -> int:
        return self._genotypes.n_samples

    def blocks(self, weights: Weights, rows: np.ndarray) -> Iterator[DosageBlock]:
        genotypes = self._genotypes.of_samples(rows)
        # Fewer variants than a tile of the store has would unpack each tile several times.
        block_variants = max(TILE_VARIANTS, CALLS_PER_BLOCK // max(len(rows), TILE_SAMPLES))
        for block in slices(genotypes.n_variants, block_variants):
            yield DosageBlock(np.arange(block.start, block.stop), genotypes.read(block))

    def sexes(self, fid: np.ndarray, iid: np.ndarray) -> np.ndarray:
        return _sexes_in(reopen_cohort(self._outline), fid, iid)


class _ScoredCohort(CandidateCohort):
    """A cohort under `predict`, whose variants have been matched with every model's."""

    def __init__(self, job: Job, target: Target) -> None:
        self._match_folder = job.plan.folder("match_cohort", target.stem)
        self._cohort = reopen_cohort(target.outline, self._match_folder)
        self._config = job.plan.config
        self._name = target.name

    @cached_property
    def _sample_of_row(self) -> np.ndarray:
        with collecting():  # the step that scored the cohort has given any warning
            return CohortTables(self._config, self._name, self._cohort.samples).kept

    @property
    def n_genotyped(self) -> int:
        return len(self._sample_of_row)

    def blocks(self, weights: Weights, rows: np.ndarray) -> Iterator[DosageBlock]:
        variants, alleles = self._matches(weights)
        samples = self._sample_of_row[rows]
        for block in slices(len(variants), max(1, CALLS_PER_BLOCK // self._cohort.shape[1])):
            dosages = effect_dosages(self._cohort, alleles.take(block), samples)
            yield DosageBlock(variants[block], dosages)

    def sexes(self, fid: np.ndarray, iid: np.ndarray) -> np.ndarray:
        return _sexes_in(self._cohort, fid, iid)

    def placement(self, weights: Weights) -> MapPlaces | None:
        if not any(source.may_have_cm for source in self._cohort.sources):
            return None
        with collecting():  # the step that matched the cohort has given any warning
            labels = self._cohort.variants
        if labels.cm is None:
            return None
        variants, alleles = self._matches(weights)
        has_own_row = (alleles.rows < len(labels)) & ~alleles.is_blank
        cohort_rows = alleles.rows[has_own_row]
        n_variants = len(weights.mean())
        placement = MapPlaces(np.full(n_variants, "0", object), np.full(n_variants, np.nan))
        placement.chromosome[variants[has_own_row]] = labels.columns[0][cohort_rows]
        placement.cm[variants[has_own_row]] = labels.cm[cohort_rows]
        return placement

    def _matches(self, weights: Weights) -> tuple[np.ndarray, AlleleRows]:
        """Return the model's variants that the cohort has, in its order, and where it has them."""
        panel_file = self._match_folder / f"{weights.panel}.npz"
        variants, *allele_arrays = load_arrays(panel_file, "order", *AlleleRows._fields)
        return variants, AlleleRows(*allele_arrays)


def _sexes_in(cohort: Cohort, fid: np.ndarray, iid: np.ndarray) -> np.ndarray:
    """Return the code of sex that a cohort's files give to each of these individuals."""
    with collecting():  # the run has given any warning about the samples as it began
        samples: Samples = cohort.samples
    sexes = samples.sexes()
    is_known = sexes != UNKNOWN_SEX
    known_ids = zip(samples.fid[is_known], samples.iid[is_known], strict=True)
    sex_of_id = dict(zip(known_ids, sexes[is_known].tolist(), strict=True))
    codes = [sex_of_id.get(full_id, UNKNOWN_SEX) for full_id in zip(fid, iid, strict=True)]
    return np.array(codes, np.int8)
