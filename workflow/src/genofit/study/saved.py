"""A finished selection and its study on disk, as later jobs read them."""

import csv
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import load_arrays, read_json, save_arrays, write_json
from genofit.genotypes.store.selected import open_store
from genofit.genotypes.variants import Variants
from genofit.study.assignment import Assignment
from genofit.study.chunks import group_indices
from genofit.study.genotypes import Genotypes
from genofit.study.hybrids import Hybrids
from genofit.study.kinds import kind_from_json
from genofit.study.pedigree import FILE as PEDIGREE
from genofit.study.pedigree import StudyPedigree
from genofit.study.records import Records
from genofit.study.splits import Split, Splits
from genofit.study.study import Individuals, Study
from genofit.study.trait import Trait
from genofit.tables.encoding import Encoding
from genofit.tables.labels import Labels
from genofit.tables.samples import Samples
from genofit.tsv import cells, read_column, read_lines, write_columns

ARRAYS = "arrays.npz"
FACTS = "facts.json"
COMPONENTS = "components.npz"
# Labels are kept as rows of text, so that a job can copy them without holding them.
SAMPLE_NAMES = "samples.tsv"  # FID and IID of the selected samples, or of a study's individuals
VARIANT_ROWS = "variants.tsv"  # chrom, pos, id and both alleles of every variant
WEIGHT_NAMES = "names.tsv"  # the columns of a table of weights that precede the weight
WEIGHT_PLACES = "places.tsv"  # and those that follow it

RECORD_ARRAYS = ("individual", "weight", "group", "varying_columns", "varying_values")
RECORD_LABELS = ("random", "report_by")


def save_variant_labels(folder: Path, variants: Variants, weight_id: np.ndarray) -> Variants:
    """Write the variants' labels, and return the variants without their IDs and alleles.

    Those take five times the memory of the chromosomes and positions.
    """
    chrom, position, name, effect_allele, other_allele = variants.columns
    tables = {
        VARIANT_ROWS: [chrom, position, name, effect_allele, other_allele],
        WEIGHT_NAMES: [weight_id, effect_allele],
        WEIGHT_PLACES: [other_allele, chrom, position],
    }
    for file, columns in tables.items():
        numbered = {str(number): cells(values) for number, values in enumerate(columns)}
        write_columns(folder / file, numbered)
    nameless = np.broadcast_to(np.array(None), len(variants))
    return replace(variants, id=nameless, effect_allele=nameless, other_allele=nameless)


def save_names(folder: Path, names: Samples) -> None:
    """Write the FID and IID of each of the study's individuals."""
    write_columns(folder / SAMPLE_NAMES, {"FID": cells(names.fid), "IID": cells(names.iid)})


def save_study(
    folder: Path,
    study: Study,
    assignments: Sequence[Assignment],
    traits: Sequence[Trait],
    encoding: Encoding,
    n_ungenotyped_records: int = 0,
) -> None:
    """Write the study, its traits and each repeat's folds, for `Selection` to read."""
    records = study.records
    arrays: dict[str, Any] = {
        "covariates": study.individuals.covariates,
        "is_test": assignments[0].is_test,
    }
    facts: dict[str, Any] = {
        "seed": study.seed,
        "n_individuals": len(study.individuals),
        "n_genotyped": study.individuals.n_genotyped,
        "levels_with_missing": study.individuals.levels_with_missing,
        "n_records": len(records),
        "n_ungenotyped_records": n_ungenotyped_records,
        "is_one_each": records.is_one_each,
        "folds": assignments[0].labels,
        "validated": assignments[0].is_cross_validated,
        "environment": assignments[0].environment,
        "new_parents": assignments[0].new_parents,
        "fits": _fits_to_json(assignments[0]),
        "encoding": encoding.to_json(),
        "traits": {trait.name: _trait_facts(study, trait) for trait in traits},
    }
    if hybrids := study.individuals.hybrids:
        facts["hybrids"] = hybrids.to_json()
        arrays["parents"] = hybrids.parents
    arrays["record_fold"] = assignments[0].record_fold
    for number, trait in enumerate(traits):
        arrays[f"trait{number}"] = trait.values
    for repeat, assignment in enumerate(assignments):
        arrays[f"fold{repeat}"] = assignment.fold
        if assignment.fold_by_trait:
            arrays[f"fold_by_trait{repeat}"] = np.array(list(assignment.fold_by_trait.values()))
    for name in RECORD_ARRAYS:
        arrays[f"record_{name}"] = getattr(records, name)
    for role in RECORD_LABELS:
        columns: dict[str, Labels] = getattr(records, role)
        facts[role] = {column: labels.names for column, labels in columns.items()}
        arrays[role] = np.array([labels.codes for labels in columns.values()])
    save_arrays(folder / ARRAYS, arrays)
    write_json(folder / FACTS, facts)


def _fits_to_json(assignment: Assignment) -> dict[str, list[Any]] | None:
    """Return each trait's fits as pairs of held-out and evaluated folds; None for the usual."""
    if assignment.fits_by_trait is None:
        return None
    return {name: list(map(astuple, fits)) for name, fits in assignment.fits_by_trait.items()}


def _fits_from_json(saved: Mapping[str, Any] | None) -> dict[str, list[Split]] | None:
    """Return the fits that `_fits_to_json` described."""
    if saved is None:
        return None
    return {
        name: [Split(tuple(held_out), tuple(evaluated)) for held_out, evaluated in fits]
        for name, fits in saved.items()
    }


def _trait_facts(study: Study, trait: Trait) -> dict[str, Any]:
    """Return what is kept of a trait besides its values."""
    return {
        "kind": trait.kind.name,
        **trait.kind.to_json(),
        "column": trait.column,
        "n_phenotyped": int(study.individuals_with(trait.has_value).sum()),
    }


@dataclass
class Selection:
    """What the steps select_subset and split_samples left. Each part is loaded when asked for."""

    store: Path
    folder: Path  # of select_subset
    study_folder: Path  # of split_samples
    repeat: int = 0  # whose folds its traits have

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The counts of kept and excluded samples and variants, and where each chunk lies."""
        return read_json(self.folder / FACTS)

    @cached_property
    def study_facts(self) -> dict[str, Any]:
        """The names and kinds of the traits, the folds' labels, and the covariates' encoding."""
        return read_json(self.study_folder / FACTS)

    @cached_property
    def genotypes(self) -> Genotypes:
        """The selected samples and kept variants of the store."""
        arrays = self.arrays("variants", "samples", "mean", "scale", "chunk", "label", "contig")
        return Genotypes(open_store(self.store), *arrays)

    @cached_property
    def cm(self) -> np.ndarray | None:
        """Each kept variant's centimorgans, with NaN where unknown; None without a genetic map."""
        [cm] = self.arrays("cm")
        return cm

    @cached_property
    def chunk_variants(self) -> list[np.ndarray]:
        """For each chunk, the indices of its variants among the kept ones."""
        [chunk] = self.arrays("chunk")
        return group_indices(chunk)

    @cached_property
    def assignment(self) -> Assignment:
        """Each individual's fold in this repeat."""
        facts = self.study_facts
        fold, trait_folds, record_fold, is_test = self._study_arrays(
            f"fold{self.repeat}", f"fold_by_trait{self.repeat}", "record_fold", "is_test"
        )
        fold_by_trait = None
        if trait_folds is not None:
            fold_by_trait = dict(zip(facts["traits"], trait_folds, strict=True))
        return Assignment(
            fold,
            labels=facts["folds"],
            is_test=is_test,
            is_cross_validated=facts["validated"],
            fold_by_trait=fold_by_trait,
            fits_by_trait=_fits_from_json(facts["fits"]),
            environment=facts["environment"],
            record_fold=record_fold,
            new_parents=facts["new_parents"],
        )

    @cached_property
    def study(self) -> Study:
        """The individuals and records. Principal components are their last covariates."""
        covariates, parents = self._study_arrays("covariates", "parents")
        facts = self.study_facts
        hybrids = None if parents is None else Hybrids(parents=parents, **facts["hybrids"])
        individuals = Individuals(
            covariates, facts["n_genotyped"], facts["levels_with_missing"], hybrids
        )
        return Study(individuals, self._records, facts["seed"])

    @cached_property
    def pedigree(self) -> StudyPedigree | None:
        """The study's pedigree, if it has one."""
        has_pedigree = (self.study_folder / PEDIGREE).exists()
        return StudyPedigree.load(self.study_folder) if has_pedigree else None

    @property
    def selected_iids(self) -> list[str]:
        """The IID of each selected sample, which is a row of `genotypes`."""
        return list(read_column(self.folder / SAMPLE_NAMES, "IID"))

    @property
    def names_file(self) -> Path:
        """The table with the FID and IID of each of the study's individuals."""
        return self.study_folder / SAMPLE_NAMES

    @property
    def n_folds(self) -> int:
        """How many folds the user's units are in, be those samples or parents; 0 for none."""
        facts = self.study_facts
        if facts["new_parents"]:  # the hybrids' own folds are the pairs of these
            return len(next(iter(facts["fits"].values()))) - 1
        return len(facts["folds"]) if facts["validated"] else 0

    @property
    def n_test(self) -> int:
        """How many individuals are in the test set."""
        return int(self.assignment.is_test.sum())

    def n_phenotyped(self, trait: str) -> int:
        """Return how many individuals have a value of the trait."""
        return self.study_facts["traits"][trait]["n_phenotyped"]

    def trait(self, name: str) -> Trait:
        """Load one trait, with its splits in this repeat."""
        facts = self.study_facts["traits"][name]
        number = list(self.study_facts["traits"]).index(name)
        [values] = self._study_arrays(f"trait{number}")
        return Trait(name, kind_from_json(facts), values, self._splits[name], facts["column"])

    def arrays(self, *names: str) -> list[Any]:
        """Load the named arrays of the selection, such as `samples` or `mean`."""
        return load_arrays(self.folder / ARRAYS, *names)

    def labels(self, file: str, variants: np.ndarray) -> Iterator[str]:
        """Yield the lines of a file of labels that belong to the variants, given by index."""
        is_wanted = np.bincount(variants).astype(bool)
        return compress(read_lines(self.folder / file), is_wanted.tobytes())

    def labels_by_kept_index(self, indices: Collection[int]) -> dict[int, dict[str, str]]:
        """Return the id, chrom and pos of a few variants, given by their index among the kept."""
        ascending = sorted(indices)
        [variants] = self.arrays("variants")
        rows = csv.reader(self.labels(VARIANT_ROWS, variants[ascending]), delimiter="\t")
        return {
            index: {"id": name, "chrom": chrom, "pos": position}
            for index, (chrom, position, name, *_) in zip(ascending, rows, strict=True)
        }

    @cached_property
    def _splits(self) -> dict[str, Splits]:
        return self.assignment.splits_by_trait(self._records, list(self.study_facts["traits"]))

    @cached_property
    def _records(self) -> Records:
        arrays = self._study_arrays(*(f"record_{name}" for name in RECORD_ARRAYS))
        fields = dict(zip(RECORD_ARRAYS, arrays, strict=True))
        for role in RECORD_LABELS:
            levels_by_column = self.study_facts[role]
            [codes_by_column] = self._study_arrays(role)
            fields[role] = {
                column: Labels(levels_by_column[column], codes)
                for column, codes in zip(levels_by_column, codes_by_column, strict=True)
            }
        return Records(is_one_each=self.study_facts["is_one_each"], **fields)

    def _study_arrays(self, *names: str) -> list[Any]:
        return load_arrays(self.study_folder / ARRAYS, *names)
