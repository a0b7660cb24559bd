"""The variants behind the index: their effects on it, their map, and the parents' dosages.

The models of the index may have been trained on different variants. Their lists are then put end
to end. A marker that two of them share is there twice, at one place, and so segregates as one.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from genofit.breeding.segregation import NO_CHROMOSOME, GeneticMap
from genofit.breeding.spool import DosageSpool
from genofit.genotypes.chromosomes import chromosome_key
from genofit.report.breeding_data import IndexTrait
from genofit.scoring.saved import SavedModel, load_model
from genofit.scoring.weights import Weights
from genofit.steps.candidate_cohorts import CandidateCohort, MapPlaces
from genofit.steps.candidates import Candidates
from genofit.steps.plan import Plan

# What files call the chromosome of a marker that has none, as `chromosome_key` spells it.
UNKNOWN_CHROMOSOMES = {"", "0", ".", "NA", "U", "UN", "UNK", "UNKNOWN"}


@dataclass(frozen=True)
class IndexPanel:
    """The variants of one or more models that were trained together."""

    model: SavedModel  # any of those
    effects: np.ndarray  # of each variant on the index, per copy

    @property
    def weights(self) -> Weights:
        """What gives the variants and their means."""
        return self.model.weights

    @property
    def is_single_step(self) -> bool:
        """Whether the model can relate the candidates by its pedigree."""
        return self.model.single_step is not None and self.model.has_individuals


@dataclass(frozen=True)
class ParentDosages:
    """The parents' genotypes, at the variants of all panels end to end."""

    spool: DosageSpool
    frequency: np.ndarray  # among all candidates, at the variants of the first panel; NaN if none
    is_genotyped: np.ndarray  # for each parent


def index_panels(plan: Plan, traits: Iterable[IndexTrait]) -> list[IndexPanel]:
    """Return the panels of the models of the index.

    The first gives the coancestry. It is the largest that has a pedigree, or else of all.
    """
    path_of_model = {scorer.name: Path(scorer.path) for scorer in plan.scorers.values()}
    panels: dict[str, IndexPanel] = {}
    for trait in traits:
        model = load_model(path_of_model[trait.model], trait.name)
        effects = trait.per_unit * model.weights.column(0)
        if earlier := panels.get(model.weights.panel):
            effects += earlier.effects
            model = earlier.model if earlier.is_single_step else model
        panels[model.weights.panel] = IndexPanel(model, effects)
    return sorted(
        panels.values(), key=lambda panel: (panel.is_single_step, len(panel.effects)), reverse=True
    )


def read_map(panels: Sequence[IndexPanel], cohorts: Iterable[CandidateCohort]) -> GeneticMap:
    """Return the map of the panels' variants: each model's own, or else that of a cohort."""
    placements = [_placement(panel.weights, cohorts) for panel in panels]
    names = np.concatenate([placement.chromosome for placement in placements])
    number_of_key = dict.fromkeys(UNKNOWN_CHROMOSOMES, NO_CHROMOSOME)
    number_of_name = {
        name: number_of_key.setdefault(chromosome_key(name), len(number_of_key))
        for name in dict.fromkeys(names)
    }
    return GeneticMap(
        chromosome=np.array([number_of_name[name] for name in names]),
        cm=np.concatenate([placement.cm for placement in placements]),
    )


def _placement(weights: Weights, cohorts: Iterable[CandidateCohort]) -> MapPlaces:
    """Return where a model's variants lie. Without any map, all their centimorgans are NaN."""
    cm = weights.centimorgans()
    if cm is not None:
        return MapPlaces(weights.variants().columns[0], cm)
    for cohort in cohorts:
        if placement := cohort.placement(weights):
            return placement
    n_variants = len(weights.mean())
    return MapPlaces(np.full(n_variants, "0", object), np.full(n_variants, np.nan))


def read_parents(
    file: IO[bytes],
    panels: Sequence[IndexPanel],
    cohorts: Mapping[str, CandidateCohort],
    candidates: Candidates,
    parents: np.ndarray,
) -> ParentDosages:
    """Read the candidates' genotypes once, and spool those of the parents into `file`.

    `parents` has their ascending positions among the candidates.
    """
    group = np.full(len(candidates), len(cohorts))  # the last group is that of the ungenotyped
    for number, (name, cohort) in enumerate(cohorts.items()):
        group[(candidates.cohort == name) & (candidates.row < cohort.n_genotyped)] = number
    first_variants = np.cumsum([0] + [len(panel.effects) for panel in panels])
    spool = DosageSpool(file, first_variants[-1], group[parents])
    n_calls = np.zeros(first_variants[-1])
    n_copies = np.zeros(first_variants[-1])
    for number, cohort in enumerate(cohorts.values()):
        rows = np.sort(candidates.row[group == number])
        if not len(rows):
            continue
        parent_columns = np.searchsorted(rows, candidates.row[parents][group[parents] == number])
        for panel, first_variant in zip(panels, first_variants, strict=False):
            for block in cohort.blocks(panel.weights, rows):
                variants = first_variant + block.variants
                n_calls[variants] += np.sum(block.dosages >= 0, axis=1)
                n_copies[variants] += block.dosages.clip(0).sum(axis=1, dtype=float)
                spool.write(number, variants, block.dosages[:, parent_columns])
    n_alleles = np.where(n_calls > 0, panels[0].weights.ploidy * n_calls, np.nan)
    frequency = (n_copies / n_alleles)[: first_variants[1]]
    return ParentDosages(spool, frequency, is_genotyped=group[parents] < len(cohorts))
