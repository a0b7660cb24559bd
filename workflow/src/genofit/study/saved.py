"""A finished selection and its study on disk: indices, labels, folds and traits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import load_arrays, read_json, save_arrays, write_json
from genofit.genotypes.store.reader import Store
from genofit.genotypes.variants import Variants
from genofit.study.chunks import group_indices
from genofit.study.genotypes import Genotypes
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait
from genofit.tsv import cells, read_lines, write_columns

ARRAYS, FACTS, COMPONENTS = "arrays.npz", "facts.json", "components.npz"
# Labels as rows of text, so that a job can copy them without holding them.
SAMPLE_NAMES = "samples.tsv"  # of the selected samples
VARIANT_ROWS, WEIGHT_NAMES, WEIGHT_PLACES = "variants.tsv", "names.tsv", "places.tsv"  # of all


def save_variant_labels(folder: Path, variants: Variants, weight_id: np.ndarray) -> Variants:
    """Gives back the map alone, as names take five times its memory."""
    chrom, pos, name, effect, other = variants.columns
    tables = {
        VARIANT_ROWS: [chrom, pos, name, effect, other],
        WEIGHT_NAMES: [weight_id, effect],
        WEIGHT_PLACES: [other, chrom, pos],
    }
    for file, columns in tables.items():
        write_columns(folder / file, {str(n): cells(values) for n, values in enumerate(columns)})
    nameless = np.broadcast_to(np.array(None), len(variants))
    return replace(variants, id=nameless, effect_allele=nameless, other_allele=nameless)


def save_study(folder: Path, study: Study, traits: Sequence[Trait], encoding: Any) -> None:
    arrays = {name: getattr(study.splits, name) for name in ("fold", "is_test", "groups")}
    arrays |= {f"trait{number}": trait.values for number, trait in enumerate(traits)}
    save_arrays(folder / ARRAYS, arrays | {"covariates": study.covariates})
    kinds = {t.name: {"binary": t.binary, "case": t.case, "control": t.control} for t in traits}
    facts = {"folds": study.splits.labels, "traits": kinds, "seed": study.seed}
    facts["validated"] = study.splits.validated
    write_json(folder / FACTS, facts | {"encoding": encoding})


@dataclass
class Selection:
    """Loads each part when it is first asked for."""

    store: Path
    folder: Path  # of what the filters left
    study_folder: Path

    @cached_property
    def facts(self) -> dict[str, Any]:
        return read_json(self.folder / FACTS)

    @cached_property
    def study_facts(self) -> dict[str, Any]:
        return read_json(self.study_folder / FACTS)

    @cached_property
    def genotypes(self) -> Genotypes:
        names = ("variants", "samples", "mean", "scale", "chunk", "label", "contig")
        return Genotypes(Store(self.store), *self.arrays(*names))

    @cached_property
    def chunk_variants(self) -> list[np.ndarray]:
        """For each chunk, its places among the kept variants."""
        return group_indices(*self.arrays("chunk"))

    @cached_property
    def splits(self) -> Splits:
        fold, is_test, groups = load_arrays(self.study_folder / ARRAYS, "fold", "is_test", "groups")
        return Splits(
            fold, self.study_facts["folds"], is_test, groups, self.study_facts["validated"]
        )

    @cached_property
    def study(self) -> Study:
        [covariates] = load_arrays(self.study_folder / ARRAYS, "covariates")
        return Study(self.splits, covariates, self.study_facts["seed"])

    def trait(self, name: str) -> Trait:
        kinds = self.study_facts["traits"]
        [values] = load_arrays(self.study_folder / ARRAYS, f"trait{list(kinds).index(name)}")
        return Trait(name, values, **kinds[name])

    def arrays(self, *names: str) -> list[Any]:
        return load_arrays(self.folder / ARRAYS, *names)

    def labels(self, file: str, variants: np.ndarray) -> Iterator[str]:
        return compress(
            read_lines(self.folder / file), np.bincount(variants).astype(bool).tobytes()
        )
