"""What the checks before a run have found."""

from dataclasses import dataclass

import numpy as np

from genofit.costs import Shape
from genofit.genotypes.cohort import Cohort
from genofit.models.checks import CheckedModel
from genofit.notices import Notice
from genofit.scoring.trained import Trained
from genofit.steps.planning.store_choice import StoreChoice
from genofit.study.design import Design
from genofit.study.trait import Trait


@dataclass(frozen=True)
class OwnGenotypes:
    """The cohort of `genotypes`, as if no filter that reads genotypes removed anything."""

    cohort: Cohort
    variants: np.ndarray  # the indices of those that the other filters keep
    shape: Shape
    store: StoreChoice


@dataclass(frozen=True)
class Training(OwnGenotypes):
    """The run's own cohort, with its study and the models that train on it."""

    design: Design
    models: list[CheckedModel]

    @property
    def scored(self) -> list[Trait]:
        """The traits of the models that are saved, and so can score other cohorts."""
        names: set[str] = set()
        for model in self.models:
            if model.abilities.has_weights or model.abilities.saved:
                names.update(model.traits)
        return [trait for trait in self.design.traits if trait.name in names]


@dataclass(frozen=True)
class Reference:
    """The reference panel of `ancestry`."""

    cohort: Cohort
    n_samples: int  # that are used


@dataclass(frozen=True)
class BreedingChoice:
    """What the selection index is made from."""

    weights: dict[str, float]  # by trait
    # For each trait that index.tsv shows, the models of which the best gives its breeding values.
    rival_models: dict[str, list[str]]
    cohorts: list[str]  # that the candidates come from
    n_individuals: int  # in those cohorts together
    n_candidates: int  # at most


@dataclass(frozen=True)
class Checked:
    """Every input of a run, read and found sound."""

    training: Training | None  # None in a run that only scores
    trained: dict[str, Trained]
    targets: dict[str, Cohort]  # the cohorts under `predict`
    evaluated_traits: list[str]  # the traits that some target has
    shape: Shape
    warnings: list[Notice]
    lower_is_better: list[str]  # the traits whose best candidates have the lowest values
    reference: Reference | None = None
    cohort: Cohort | None = None  # of `genotypes`, even if it only gives a GWAS its linkage
    store: StoreChoice | None = None  # of that cohort
    breeding: BreedingChoice | None = None  # None without `breeding.index`

    @property
    def has_hybrids(self) -> bool:
        """Whether the run's models predict hybrids, and not the genotyped samples themselves."""
        return bool(self.shape.lines) or any(model.hybrids for model in self.trained.values())
