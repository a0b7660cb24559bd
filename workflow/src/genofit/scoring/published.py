"""The entries of `trained`: saved models, and scores that come as one table."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.files import digest, file_digest
from genofit.genotypes.variants import Variants
from genofit.scoring.saved import FACTS, SavedModel, load_model
from genofit.scoring.scoring_file import ScoringFile, ScoringRows
from genofit.scoring.trained import BareScore, ScoredTrait, Trained
from genofit.scoring.weights import Weights
from genofit.tables.rows import TableFile
from genofit.wording import examples


def open_trained(name: str, settings: Mapping[str, Any], ploidy: int = 2) -> Trained:
    """Open an entry of `trained`: a saved model, or a table of weights for this `ploidy`."""
    path = Path(settings["path"])
    key = f"trained.{name}"
    if path.is_dir():
        return _open_saved_model(path, settings["trait"], key)
    if path.name == FACTS:
        return _open_saved_model(path.parent, settings["trait"], key)
    table = _TableWeights(path, f"{key}.path", ploidy)
    trait = ScoredTrait(settings["trait"] or table.notes.get("pgs_id") or file_stem(path))
    build = table.notes.get("hmpos_build" if table.is_harmonised else "genome_build")
    is_unreported = build == "NR"
    return BareScore(path, [trait], table, None if is_unreported else build)


def file_stem(path: Path) -> str:
    """Return a table's name without the endings of its format, such as height for height.tsv.gz."""
    return re.sub(r"(\.(tsv|txt|csv|xlsx))?(\.gz)?$", "", path.name)


def _open_saved_model(folder: Path, trait: str | None, key: str) -> SavedModel:
    """Open a saved model with one trait or all, or refuse a folder that is none or lacks it."""
    if not (folder / FACTS).exists():
        raise ConfigError(
            f"{key}.path",
            f"{folder} is no saved model, as it has no {FACTS}.\n"
            "Name one folder under a run's models/, or one table of weights.",
        )
    model = load_model(folder, trait)
    if not model.traits:
        names = examples((known.name for known in load_model(folder).traits), 20)
        raise ConfigError(f"{key}.trait", f"{folder} has no such trait. It has {names}.")
    return model


class _TableWeights(Weights):
    """The one score of a table from weights/, or of a PGS Catalog scoring file."""

    def __init__(self, path: Path, key: str, ploidy: int) -> None:
        """Read the table's header, but not yet its rows. Errors name the config `key`."""
        self._file = ScoringFile(TableFile(path, key), key, ploidy)
        self.is_from_genofit = self._file.is_from_genofit
        self.is_harmonised = self._file.is_harmonised
        self.notes = self._file.metadata
        self.ploidy = ploidy
        self.panel = digest(file_digest(path))
        self.columns = [f"{self.panel}.1"]

    @cached_property
    def _rows(self) -> ScoringRows:
        return self._file.read()

    def variants(self) -> Variants:
        """Return the variants of the table's scored rows."""
        return self._rows.variants

    def mean(self) -> np.ndarray:
        """Return each variant's mean dosage by its frequency, or NaN where the table has none."""
        return self.ploidy * self._rows.frequencies

    def column(self, place: int) -> np.ndarray:
        """Return each variant's weight. A table has one score, so `place` is always 0."""
        return self._rows.weights

    def dominance(self) -> np.ndarray | None:
        """Return what each variant adds for a heterozygote, or None if all are additive."""
        return self._rows.dominance if self._rows.dominance.any() else None

    def constant(self) -> float:
        """Return the sum of the rows' weights for no copies."""
        return self._rows.constant

    def not_additive(self) -> list[str]:
        """Return the IDs of the rows that are left out, such as haplotypes and interactions."""
        return self._rows.not_additive
