"""What the report says of the index, the crosses and the contributions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from genofit import outputs
from genofit.breeding.contributions import PlanPoint
from genofit.outputs import Row


@dataclass(frozen=True)
class IndexTrait:
    """One trait of index.tsv. Its weight is 0 if it is only shown there."""

    name: str
    model: str  # that gave its breeding values
    weight: float  # as in the config
    per_unit: float  # what one unit of it adds to the index
    sd: float  # of the candidates' breeding values
    ranks_clearly: bool | None  # in held-out samples; None if the model was not evaluated
    ranks_new_poorly: bool  # of the samples that were new in a held-out environment

    @property
    def heading(self) -> str:
        """The name of its column, which is its own unless the table has that for another."""
        return f"{self.name} (trait)" if self.name in outputs.INDEX.columns else self.name


@dataclass(frozen=True)
class IndexFacts:
    """How the index was made."""

    traits: list[IndexTrait]
    n_candidates: int
    mean_index: float

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> "IndexFacts":
        """Return the facts from their JSON."""
        return cls(**{**saved, "traits": [IndexTrait(**trait) for trait in saved["traits"]]})

    @property
    def weighted_traits(self) -> list[IndexTrait]:
        """The traits that have a weight in the index."""
        return [trait for trait in self.traits if trait.weight]


@dataclass(frozen=True)
class CrossingFacts:
    """How the crosses and the contributions were found, and what the latter give."""

    n_parents: int
    has_sexes: bool
    n_unknown_sex: int
    n_beyond_limit: int
    ploidy: int
    has_map: bool
    has_pedigree: bool  # whether the coancestry is by single-step
    n_inbred: int  # parents whose crosses with each other have an SD
    n_contributors: int
    planned: PlanPoint
    frontier: list[PlanPoint]  # the best plans under other limits
    truncation: list[PlanPoint]  # equal contributions from ever more of the best parents

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> "CrossingFacts":
        """Return the facts from their JSON."""
        points = {
            "planned": PlanPoint(*saved["planned"]),
            "frontier": [PlanPoint(*point) for point in saved["frontier"]],
            "truncation": [PlanPoint(*point) for point in saved["truncation"]],
        }
        return cls(**{**saved, **points})


@dataclass(frozen=True)
class BreedingResults:
    """The facts of the steps of `breeding`, with the rows of their tables that are shown."""

    index: IndexFacts
    candidates: list[Row]  # both ends of index.tsv
    crossing: CrossingFacts | None  # None where no crosses are planned
    crosses: list[Row]  # the first of crosses.tsv
    contributions: list[Row]  # those above 0

    def gain(self, point: PlanPoint) -> float:
        """Return how far a plan's mean index lies above that of all candidates."""
        return point.mean_index - self.index.mean_index
