"""A finished selection on disk: indices, folds and traits, but no genotypes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import load_arrays, read_json, save_arrays, write_json
from genofit.genotypes.store.reader import Store
from genofit.study.chunks import group_indices
from genofit.study.genotypes import Genotypes
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait

ARRAYS, FACTS = "selection.npz", "selection.json"


def save_selection(
    folder: Path,
    genotypes: Genotypes,
    chunk: np.ndarray,
    study: Study,
    traits: Sequence[Trait],
    is_test: np.ndarray,
    facts: dict[str, Any],
) -> None:
    arrays = {name: getattr(genotypes, name) for name in ("variants", "samples", "mean", "scale")}
    arrays |= {"chunk": chunk, "fold": study.splits.fold, "covariates": study.covariates}
    arrays |= {"is_test": is_test, "groups": study.splits.groups}
    arrays |= {f"trait{number}": trait.values for number, trait in enumerate(traits)}
    save_arrays(folder / ARRAYS, arrays)
    kinds = {t.name: {"binary": t.binary, "case": t.case, "control": t.control} for t in traits}
    write_json(folder / FACTS, facts | {"traits": kinds, "seed": study.seed})


@dataclass
class Selection:
    """Loads each part when it is first asked for."""

    folder: Path
    store: Path

    @cached_property
    def facts(self) -> dict[str, Any]:
        return read_json(self.folder / FACTS)

    @cached_property
    def genotypes(self) -> Genotypes:
        # dask workers may start in another folder.
        store = Store(self.store.absolute())
        return Genotypes(store, *self.arrays("variants", "samples", "mean", "scale"))

    @cached_property
    def study(self) -> Study:
        fold, covariates, *rest = self.arrays("fold", "covariates", "is_test", "groups")
        return Study(Splits(fold, self.facts["folds"], *rest), covariates, self.facts["seed"])

    @cached_property
    def chunk_variants(self) -> list[np.ndarray]:
        """For each chunk, its places among the kept variants."""
        return group_indices(*self.arrays("chunk"))

    def trait(self, name: str) -> Trait:
        [values] = self.arrays(f"trait{list(self.facts['traits']).index(name)}")
        return Trait(name, values, **self.facts["traits"][name])

    def arrays(self, *names: str) -> list[Any]:
        return load_arrays(self.folder / ARRAYS, *names)
