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
from genofit.study.records import Records
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.tables.labels import Labels
from genofit.tables.phenotypes import Trait
from genofit.tsv import cells, read_lines, write_columns

ARRAYS, FACTS, COMPONENTS = "arrays.npz", "facts.json", "components.npz"
RECORD_ARRAYS, LABEL_KINDS = ("sample", "weight", "varying", "covariates"), ("random", "report_by")
TRAIT_FACTS = ("binary", "case", "control", "column")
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


def save_study(
    folder: Path, study: Study, repeats: Sequence[Splits], traits: Sequence[Trait], encoding: Any
) -> None:
    arrays = {name: getattr(study.splits, name) for name in ("is_test", "groups")}
    for repeat, splits in enumerate(repeats):
        by_trait = np.array([*splits.by_trait.values()]) if splits.by_trait else None
        arrays |= {f"fold{repeat}": splits.fold, f"folds{repeat}": by_trait}
    for number, trait in enumerate(traits):
        arrays |= {f"trait{number}": trait.values, f"records{number}": trait.records}
    kinds = {t.name: {key: getattr(t, key) for key in TRAIT_FACTS} for t in traits}
    facts = {"folds": study.splits.labels, "traits": kinds, "seed": study.seed}
    facts |= {"validated": study.splits.validated, "encoding": encoding}
    if records := study.given_records:
        facts["n_records"] = len(records.sample)
        arrays |= {f"record_{name}": getattr(records, name) for name in RECORD_ARRAYS}
        for kind in LABEL_KINDS:
            facts[kind] = {name: each.names for name, each in getattr(records, kind).items()}
            arrays[kind] = np.array([each.codes for each in getattr(records, kind).values()])
    save_arrays(folder / ARRAYS, arrays | {"covariates": study.covariates})
    write_json(folder / FACTS, facts)


@dataclass
class Selection:
    """Loads each part when it is first asked for."""

    store: Path
    folder: Path  # of what the filters left
    study_folder: Path
    repeat: int = 0  # whose folds it has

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
        facts, names = self.study_facts, (f"fold{self.repeat}", f"folds{self.repeat}")
        fold, folds, is_test, groups = self._study_arrays(*names, "is_test", "groups")
        by_trait = None if folds is None else dict(zip(facts["traits"], folds, strict=True))
        return Splits(fold, facts["folds"], is_test, groups, facts["validated"], by_trait)

    @cached_property
    def study(self) -> Study:
        [covariates] = self._study_arrays("covariates")
        return Study(self.splits, covariates, self.study_facts["seed"], self._records())

    def _records(self) -> Records | None:
        if "random" not in self.study_facts:
            return None
        arrays = self._study_arrays(*(f"record_{name}" for name in RECORD_ARRAYS))
        fields = dict(zip(RECORD_ARRAYS, arrays, strict=True))
        for kind, codes in zip(LABEL_KINDS, self._study_arrays(*LABEL_KINDS), strict=True):
            pairs = zip(self.study_facts[kind].items(), codes, strict=True)
            fields[kind] = {name: Labels(names, own) for (name, names), own in pairs}
        return Records(**fields)

    def trait(self, name: str) -> Trait:
        number = list(kinds := self.study_facts["traits"]).index(name)
        values, records = self._study_arrays(f"trait{number}", f"records{number}")
        return Trait(name, values, **kinds[name], records=records)

    def _study_arrays(self, *names: str) -> list[Any]:
        return load_arrays(self.study_folder / ARRAYS, *names)

    def arrays(self, *names: str) -> list[Any]:
        return load_arrays(self.folder / ARRAYS, *names)

    def labels(self, file: str, variants: np.ndarray) -> Iterator[str]:
        return compress(
            read_lines(self.folder / file), np.bincount(variants).astype(bool).tobytes()
        )
