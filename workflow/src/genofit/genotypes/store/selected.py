"""A store that holds only a part of its source, and answers as the whole one would.

It numbers variants and samples as the source does, and has the labels of them all. So whatever is
made from it equals what the whole store would give, and stays valid when a wider store replaces it.
"""

from functools import cached_property
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.selected import Part, SelectedCohort
from genofit.genotypes.store.layout import SELECTED_SAMPLES, SELECTED_VARIANTS, is_finalised
from genofit.genotypes.store.reader import Store


class SelectedStore(Store):
    """A store of format 3. Its `layout` and `shape` are those of the part that it holds."""

    label_prefix = "source/"

    @cached_property
    def part(self) -> Part:
        """Return the source's indices of the variants and the samples that it holds."""
        indices = []
        for name in (SELECTED_VARIANTS, SELECTED_SAMPLES):
            if is_finalised(self.path):
                self._verify(name)
            with self._explain_damage(name):
                indices.append(np.frombuffer((self.path / name).read_bytes(), "<i8"))
        return Part(*indices)

    def rows_of(self, variants: np.ndarray) -> np.ndarray:
        """Return where it holds these variants of the source."""
        return self._places(variants, self.part.variants)

    def columns_of(self, samples: np.ndarray) -> np.ndarray:
        """Return where it holds these samples of the source."""
        return self._places(samples, self.part.samples)

    def filled_from(self, cohort: Cohort) -> Cohort:
        """Return the part of its source that it holds."""
        return SelectedCohort(cohort, self.part)

    def _places(self, wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Return the place of each wanted index among the ascending ones that are held."""
        places = np.searchsorted(held, wanted)
        if not np.array_equal(held.take(places, mode="clip"), wanted):
            raise UserError(
                f"{self.path} lacks some of the variants or samples that this run selects.\n"
                "Delete that folder, and run again."
            )
        return places


def open_store(path: Path) -> Store:
    """Return the store in this folder, whether it is whole or holds only a selection."""
    store = Store(path)
    return SelectedStore(path) if store.is_selected else store
