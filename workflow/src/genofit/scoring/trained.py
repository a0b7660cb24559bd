"""What can score a cohort: a saved model, or a bare score that is only a table of weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.models.fit import Fit
from genofit.scoring.weights import Weights
from genofit.study.kinds import TraitKind
from genofit.tables.encoding import Encoding


@dataclass(frozen=True)
class ScoredTrait:
    """A trait that some weights predict. Of a bare score's trait, nothing more is known."""

    name: str
    column: str | None = None  # the column that `phenotypes.split_by` made it of
    missing: list[str] | None = None  # the codes for a missing value that it was trained with
    place: int = 0  # its index among the traits of its model


@dataclass(frozen=True, kw_only=True)
class TraitModel(ScoredTrait):
    """One trait of a saved model: its kind, and all its effects but the genetic ones.

    The fixed effects are on the intercept, the encoded covariates and the principal components.
    """

    kind: TraitKind
    fit: Fit = field(default_factory=lambda: Fit(np.empty(0)))
    covariates_alone: Fit = field(default_factory=lambda: Fit(np.empty(0)))
    usual: Sequence[float] = ()  # the training records' means of the covariates that are by row


@dataclass(frozen=True)
class Reading:
    """How the training tables were read, and so how another cohort's are."""

    encoding: Encoding = field(default_factory=Encoding)
    means: Sequence[float] = ()  # of the encoded covariates
    random: Sequence[str] = ()
    repeated: bool = False
    split_by: str | None = None
    weights_column: str | None = None
    # False for a bare score, and for a model saved before `weights_column` was recorded.
    states_weights: bool = False

    @classmethod
    def of(cls, config: Mapping[str, Any], encoding: Encoding) -> "Reading":
        """Return a reading by which a cohort's tables can be checked before there is a model."""
        return cls(
            encoding,
            means=[0.0] * sum(term.width for term in encoding.terms),
            random=config["covariates"]["random"],
            repeated=config["phenotypes"]["repeated"],
            split_by=config["phenotypes"]["split_by"],
            weights_column=config["phenotypes"]["weights"],
            states_weights=True,
        )

    @property
    def columns_by_row(self) -> np.ndarray:
        """The indices of the encoded covariates that varied among an individual's records."""
        terms = self.encoding.terms
        return np.flatnonzero([term.by_row for term in terms for _ in range(term.width)])


class SingleStepSizes(NamedTuple):
    """How large a single-step model is."""

    n_saved: int  # individuals with genotypes or training records
    n_in_pedigree: int


class HybridParents(NamedTuple):
    """The parents of the hybrids that trained a model."""

    columns: Sequence[str]  # the headings of the two parents
    is_one_pool: bool
    n_parents: int


@dataclass(frozen=True)
class Trained(ABC):
    """An entry of `trained`, or one of the run's own models: weights for some traits."""

    path: Path
    traits: Sequence[ScoredTrait]
    weights: Weights  # a column for each trait
    build: str | None = None
    components: Weights | None = None  # of the principal components among its covariates
    has_kernel: bool = False  # whether it was saved with its training samples' genotypes
    is_additive: bool = True  # or else its weights are all 0, and stand for none
    single_step: SingleStepSizes | None = None  # if it was saved with a pedigree
    hybrids: HybridParents | None = None  # if it predicts hybrids from their parents' genotypes
    lower_is_better: Sequence[str] = ()  # the traits that were marked so in training

    @property
    @abstractmethod
    def file(self) -> Path:
        """A file whose content changes whenever any part of this does."""

    @property
    def is_bare(self) -> bool:
        """Whether it is only a table of weights."""
        return False

    @property
    def is_gwas(self) -> bool:
        """Whether it holds summary statistics, from which this run is yet to fit its weights."""
        return False

    @property
    def n_coefficients(self) -> int:
        """How many fixed effects each of its traits has."""
        return 0

    @property
    def has_individuals(self) -> bool:
        """Whether it comes with the file that describes its training samples."""
        return False

    @property
    def training_ids(self) -> set[str] | None:
        """The IIDs of its training samples, or None if it does not say."""
        return None

    @property
    def all_weights(self) -> list[Weights]:
        """The traits' weights, and those of the principal components if it has any."""
        return [self.weights] if self.components is None else [self.weights, self.components]


class BareScore(Trained):
    """A table of weights for one trait. It has no intercept, scale, covariates or kind."""

    @property
    def file(self) -> Path:
        """The table itself."""
        return self.path

    @property
    def is_bare(self) -> bool:
        """Whether it is only a table of weights, which it is."""
        return True
