"""What the workflow asks of an estimator. Nothing outside `models` tests an estimator's name.

The login node imports every method, so each imports its slow libraries only when it fits.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from genofit.config.schema import read_section
from genofit.costs import Cost, Shape, Tiling
from genofit.errors import ConfigError
from genofit.models.fit import Fit
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait

if TYPE_CHECKING:  # it imports SciPy and numba
    from genofit.models.pedigree.single_step import SingleStep


@dataclass(frozen=True)
class Abilities:
    """What a model gives in one study."""

    predicts: bool = True  # from the whole genome, and not from single chunks alone
    has_weights: bool = True
    code: str = ""  # changes when code from outside genofit does
    saved: bool = False  # whether it can score other cohorts even without weights


@dataclass(frozen=True)
class Allowance:
    """What one job is given for its work on a fit."""

    folder: Path  # for working files, which outlive the job until the fit is done
    share: float  # of the fit that is to be done when the job ends; 1 for all of it
    threads: int
    tile_samples: int  # how many samples' genotypes may be read at once
    # This gives ZZ'/m of the genotyped individuals, for a method that `uses_kinship`.
    load_kinship: Callable[[], np.ndarray]
    # This gives the single-step relationships. It is None in a study without a pedigree.
    load_single_step: Callable[[], "SingleStep"] | None = None


class Method(ABC):
    """One model of the config: an estimator with its settings."""

    revision: ClassVar[int] = 1  # raise it when this class's results change
    # What the report tells a reader who is new to such models, to follow "NAME is".
    in_plain_words: ClassVar[str] = "a model that predicts the trait from the genotypes"
    builds_on: ClassVar[tuple[type["Method"], ...]] = ()  # methods whose code it also runs
    params: ClassVar[Mapping[str, Any]] = {}  # the JSON schema of each
    uses_dask: ClassVar[bool] = False
    uses_labels: ClassVar[bool] = False  # those of `variants.groups`
    uses_kinship: ClassVar[bool] = False
    # Whether it takes repeated or weighted records, random columns, ungenotyped individuals and a
    # pedigree. If not, record i is always that of individual i, and so of row i of the genotypes.
    takes_records: ClassVar[bool] = False
    takes_scores: ClassVar[bool] = False  # whether `models/scores/` can fold any into its fits
    takes_hybrids: ClassVar[bool] = False
    knows_its_memory: ClassVar[bool] = True

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        self.name = name
        self.key = f"models.{name}"
        self.settings = settings

    @property
    def version(self) -> dict[str, int]:
        """The revision of every class whose code this method runs. A change in any refits it."""
        return {
            ancestor.__name__: ancestor.revision
            for method in (type(self), *self.builds_on)
            for ancestor in method.__mro__
            if issubclass(ancestor, Method)
        }

    def checked_settings(self) -> dict[str, Any]:
        """Return the settings with every default filled in, or refuse those that do not apply."""
        estimator = self.settings["estimator"]
        for name in ("grid", "scoring"):
            if self.settings[name]:
                raise ConfigError(
                    f"{self.key}.{name}",
                    f"{estimator} tunes itself, and takes no {name}. Remove the key, or give a "
                    "class path as the estimator, such as sklearn.linear_model.Ridge.",
                )
        unknown = [name for name in self.settings["params"] if name not in self.params]
        if unknown:
            known = ", ".join(f'"{name}"' for name in self.params)
            takes = f"takes only {known}." if known else "takes no params. Remove them."
            raise ConfigError(
                f"{self.key}.params.{unknown[0]}", f"unknown key. {estimator} {takes}"
            )
        schema = {"type": "object", "properties": self.params}
        params = read_section(self.settings["params"], schema, f"{self.key}.params")
        return {**self.settings, "params": params}

    def check_study(self, traits: Sequence[Trait], study: Study, shape: Shape) -> Abilities:
        """Return what this model will give, or refuse a study that it cannot fit.

        It must leave no state behind, since each job makes its own `Method` without calling it.
        """
        return Abilities()

    @abstractmethod
    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Return the cost of fitting `shape.traits` traits, `tiling.traits` at a time."""

    def useful_threads(self, shape: Shape) -> int:
        """Return how many CPUs a batch of traits, or one chunk, can keep busy."""
        return 1

    @property
    def is_joint(self) -> bool:
        """Whether it fits all its traits as one model, so that they must be one batch."""
        return False

    @abstractmethod
    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> Iterable[list[Fit]]:
        """Give for each trait a fit for each of its splits; nothing until the whole share is due.

        Unless the method `is_joint`, the traits of one call have the same splits.
        """

    def fit_joint_baseline(self, study: Study, traits: Sequence[Trait]) -> list[list[Fit]] | None:
        """Return for each trait its fits without genotypes, but with the other traits' records.

        None means that no held-out prediction of this model uses its individual's other records.
        """
        return None

    @abstractmethod
    def describe(self, kinds: Collection[str]) -> str:
        """Return words for the report, to follow "The model was". `kinds` names the traits'."""


class GenomeMethod(Method):
    """A method that fits all variants at once, for a batch of traits."""

    takes_scores = True
    resumes: ClassVar[bool] = False  # whether a fit can be spread over a chain of jobs

    def checked_settings(self) -> dict[str, Any]:
        """Return the completed settings, or refuse `stack: false`, which is for chunks."""
        if not self.settings["stack"]:
            problem = f"{self.settings['estimator']} has no per-chunk scores. Remove the key."
            raise ConfigError(f"{self.key}.stack", problem)
        return super().checked_settings()

    def check_memory(self, shape: Shape, limit_mb: float) -> None:
        """Refuse a study that is too large for the memory, however small its tiles are made."""

    def most_together(self, shape: Shape) -> int:
        """Return how many traits make a batch, memory permitting."""
        return 1
