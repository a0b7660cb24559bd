"""An entry of `trained` that is a GWAS, as the checks before a run see it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.variants import Variants
from genofit.scoring.gwas.alignment import match_gwas_rows
from genofit.scoring.gwas.file import GwasFile
from genofit.scoring.gwas.headings import find_gwas_header
from genofit.scoring.published import file_stem
from genofit.scoring.saved import FACTS
from genofit.scoring.trained import BareScore, ScoredTrait
from genofit.scoring.weights import Weights
from genofit.tables.rows import TableFile

log = logging.getLogger(__name__)

# The login node reads so many rows. The job that matches the variants checks the rest.
CHECKED_ROWS = 50_000


def open_gwas(name: str, settings: Mapping[str, Any]) -> GwasFile | None:
    """Open an entry of `trained` if it holds summary statistics, and otherwise return None."""
    path = Path(settings["path"])
    key = f"trained.{name}"
    if not path.is_dir() and path.name != FACTS:
        table = TableFile(path, f"{key}.path")
        if header := find_gwas_header(table.heads()):
            return GwasFile(table, header, key, settings["n"])
    if settings["n"] is not None:
        raise ConfigError(f"{key}.n", f"is for summary statistics, and {path} has none. Remove it.")
    return None


class UnfittedGwas(BareScore):
    """A GWAS whose weights this run is yet to fit."""

    @property
    def is_gwas(self) -> bool:
        """Whether it holds summary statistics, which it does."""
        return True


@dataclass(eq=False)
class _WeightsToCome(Weights):
    """Stands for the weights of a GWAS. It has every variant that they may come to have."""

    read_variants: Callable[[], Variants]
    n_variants: int
    ploidy: int
    panel: str

    def __post_init__(self) -> None:
        self.columns = [self.panel]

    def variants(self) -> Variants:
        """Return the cohort's variants that the filters on labels keep."""
        return self.read_variants()

    def mean(self) -> np.ndarray:
        """Return NaN for each variant, as no genotype has been read."""
        return np.full(self.n_variants, np.nan)

    def column(self, place: int) -> np.ndarray:
        """Return a weight of 0 for each variant."""
        return np.zeros(self.n_variants)


def check_gwas(
    file: GwasFile, trait: str | None, cohort: Cohort, variants: np.ndarray
) -> UnfittedGwas:
    """Check the file's first rows, and the match of a short file, and return the entry.

    `variants` are the indices of those of the run's own `cohort` that the filters on labels keep.
    """

    def read_variants() -> Variants:
        return cohort.variants.take(variants)

    log.info("%s", file.describe_columns())
    if not cohort.estimated:
        kept = read_variants()
        rows = file.read(kept, most_rows=CHECKED_ROWS)
        if rows.n_in_file < CHECKED_ROWS:
            match_gwas_rows(file, rows, kept)
    weights = _WeightsToCome(read_variants, len(variants), cohort.ploidy, panel=file.key)
    return UnfittedGwas(file.path, [ScoredTrait(trait or file_stem(file.path))], weights)
