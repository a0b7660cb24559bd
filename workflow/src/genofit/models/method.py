"""What the workflow asks of an estimator. Nothing outside `models` tests an estimator's name.

The login node imports every method, so each imports its slow libraries only when it fits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from genofit.config.schema import read_section
from genofit.costs import Cost, Shape, Tiling
from genofit.errors import ConfigError
from genofit.models.prediction import Prediction
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait


@dataclass(frozen=True)
class Abilities:
    """What a model gives in one study."""

    predicts: bool = True  # from the whole genome, and not from single chunks alone
    has_weights: bool = True
    log_odds: bool = True  # whether it fits a binary trait as such
    code: str = ""  # changes when code from outside genofit does
    saved: bool = False  # whether it can score other cohorts even without weights


class Method(ABC):
    """One model of the config: an estimator with its settings."""

    version: ClassVar[int] = 1  # raise it when the method's results change
    params: ClassVar[Mapping[str, Any]] = {}  # the JSON schema of each
    uses_dask: ClassVar[bool] = False
    uses_labels: ClassVar[bool] = False  # those of `variants.groups`
    uses_kinship: ClassVar[bool] = False
    takes_records: ClassVar[bool] = False  # repeated or weighted ones, and random columns
    knows_its_memory: ClassVar[bool] = True

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        self.name, self.key, self.settings = name, f"models.{name}", settings

    def checked_settings(self) -> dict[str, Any]:
        """With every default filled in."""
        estimator, given = self.settings["estimator"], self.settings["params"]
        for name in ("grid", "scoring"):
            if self.settings[name]:
                raise ConfigError(
                    f"{self.key}.{name}",
                    f"{estimator} tunes itself, and takes no {name}. Remove the key, or give a "
                    "class path as the estimator, such as sklearn.linear_model.Ridge.",
                )
        for name in given.keys() - self.params.keys():
            known = ", ".join(f'"{each}"' for each in self.params)
            takes = f"takes only {known}." if known else "takes no params. Remove them."
            raise ConfigError(f"{self.key}.params.{name}", f"unknown key. {estimator} {takes}")
        schema = {"type": "object", "properties": self.params}
        return {**self.settings, "params": read_section(given, schema, f"{self.key}.params")}

    def check_study(self, traits: Sequence[Trait], study: Study, shape: Shape) -> Abilities:
        """Refuse a study that this model cannot fit."""
        return Abilities()

    @abstractmethod
    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Of fitting `shape.traits` traits, `tiling.traits` at a time."""

    def useful_threads(self, shape: Shape) -> int:
        """How many CPUs a batch of traits, or one chunk, can keep busy."""
        return 1

    @abstractmethod
    def describe(self, binary: bool) -> str:
        """For the report, to follow "The model was". `binary` is whether any trait is."""


@dataclass(frozen=True)
class Allowance:
    """What one job may do towards a fit."""

    folder: Path  # for working files, which outlive the job until the fit is done
    share: float  # of the fit that is to be done when the job ends
    threads: int
    tile_samples: int
    kinship: Sequence[Path] = ()  # the folders of its parts


class GenomeMethod(Method):
    """Fits all variants at once, for a batch of traits."""

    resumes: ClassVar[bool] = False  # whether a fit can be spread over a chain of jobs

    def checked_settings(self) -> dict[str, Any]:
        if not self.settings["stack"]:
            problem = f"{self.settings['estimator']} has no per-chunk scores. Remove the key."
            raise ConfigError(f"{self.key}.stack", problem)
        return super().checked_settings()

    def check_memory(self, shape: Shape, limit_mb: float) -> None:
        """Refuse a size that no smaller tiles would help with."""

    def most_together(self, shape: Shape) -> int:
        """How many traits make a batch, memory permitting."""
        return 1

    @property
    def is_joint(self) -> bool:
        """Whether all its traits must be one batch."""
        return False

    @abstractmethod
    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> Iterable[Prediction]:
        """Each trait, on each of `study.splits.held_out`. Nothing until the whole share is due."""
