"""A saved model: all that scoring and judging another cohort needs. docs/outputs.md has its files.

It may come from a stranger. So it holds no code, names no path, and is checked as it is read.
"""

import csv
import json
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from genofit.errors import UserError
from genofit.files import atomic, digest, file_digest, read_json, save_arrays, write_json
from genofit.genotypes.variants import VariantCollector, Variants
from genofit.home import MODEL_SCHEMA
from genofit.scoring.weights import Weights
from genofit.tables import limits
from genofit.tables.covariates import Encoding
from genofit.tsv import ROWS_AT_ONCE, write_columns

FORMAT_VERSION = 1
FACTS, INDIVIDUALS, COMPONENTS = "model.json", "individuals.npz", "components/"
VARIANTS, MEAN, COLUMN = "variants.tsv", "mean_dosage.npy", "weights/{}.npy"


@dataclass(frozen=True)
class TraitModel:
    name: str
    binary: bool | None = None  # unknown for a bare score
    case: str | None = None
    control: str | None = None
    missing: list[str] | None = None
    # On the intercept, the encoded covariates and the components.
    coefficients: list[float] | None = None
    covariates_alone: list[float] | None = None
    accuracy: list[dict[str, Any]] = field(default_factory=list)
    usual: list[float] = field(default_factory=list)  # its means of the covariates of records
    place: int = 0  # among the model's traits
    column: str | None = None  # that `split_by` made it of
    # By column and level: the random effects beside each of the two sets of coefficients.
    random: dict[str, dict[str, float]] = field(default_factory=dict)
    random_alone: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """How the training tables were read, and so how another cohort's are."""

    encoding: Encoding = field(default_factory=Encoding)
    means: Sequence[float] = ()  # of the encoded covariates
    random: Sequence[str] = ()
    repeated: bool = False
    split_by: str | None = None

    @classmethod
    def of(cls, config: Mapping[str, Any], encoding: Encoding) -> "Reading":
        """Enough to check a cohort's tables, before there is a model."""
        zeros = [0.0 for term in encoding.terms for _ in range(term.width)]
        records = (config["phenotypes"][name] for name in ("repeated", "split_by"))
        return cls(encoding, zeros, config["covariates"]["random"], *records)


@dataclass(frozen=True)
class SavedModel:
    path: Path
    traits: list[TraitModel]
    weights: Weights  # a column for each trait
    build: str | None = None
    reading: Reading = field(default_factory=Reading)
    components: Weights | None = None
    has_kernel: bool = False  # whether it was saved with its training samples' genotypes
    is_additive: bool = True  # or else its weights are all 0, and stand for none

    @property
    def file(self) -> Path:
        """One whose content stands for the whole model."""
        return self.path / FACTS if self.path.is_dir() else self.path

    @property
    def has_individuals(self) -> bool:
        """A model may be passed on without them."""
        return (self.path / INDIVIDUALS).is_file()

    @cached_property
    def training_ids(self) -> set[str] | None:
        if not self.has_individuals:
            return None
        return set(self._training_names("iid"))

    def trained_on(self, fids: Iterable[str], iids: Iterable[str]) -> list[str]:
        """Those of `iids` that name a training sample. Either side may be exported as FID_IID."""
        known = self.training_ids or set()
        joined = set(map("{}_{}".format, *map(self._training_names, ("fid", "iid"))))
        return [
            iid
            for fid, iid in zip(fids, iids, strict=True)
            if iid in known or iid in joined or f"{fid}_{iid}" in known
        ]

    def _training_names(self, array: str) -> list[str]:
        with self.individuals() as read:
            if (names := read(array)).dtype.kind != "U":
                raise ValueError("it is no list of names")
            return list(map(str, names))

    @contextmanager
    def individuals(self) -> Iterator[Callable[[str], np.ndarray]]:
        """A reader of that file's arrays. A fault in using them is put down to the file."""
        file = self.path / INDIVIDUALS

        def read(name: str) -> np.ndarray:
            if archive.getinfo(f"{name}.npy").file_size > file.stat().st_size:
                raise ValueError("it is packed")
            with archive.open(f"{name}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            if array.size > file.stat().st_size:
                raise ValueError(f"{name} is larger than the file")
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                raise ValueError("it holds a number that is not finite")
            return array

        with _reading(file), zipfile.ZipFile(file) as archive:
            yield read


def save_weights(
    folder: Path, variant_rows: Iterable[str], mean: np.ndarray, columns: Iterable[np.ndarray]
) -> None:
    write_columns(folder / VARIANTS, {"chrom\tpos\tid\teffect_allele\tother_allele": variant_rows})
    _save_array(folder / MEAN, mean)
    for number, column in enumerate(columns, 1):
        _save_array(folder / COLUMN.format(number), column)


def save_model(
    folder: Path,
    facts: Mapping[str, Any],
    fid: Sequence[str],
    iid: Sequence[str],
    more: Iterable[tuple[str, np.ndarray]] = (),
) -> None:
    """After `save_weights`, as it records a digest of each file."""
    paths = sorted(path for path in folder.rglob("*.*") if path.suffix in (".tsv", ".npy"))
    files = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
    save_arrays(folder / INDIVIDUALS, chain([("fid", np.array(fid)), ("iid", np.array(iid))], more))
    stamp = {"format_version": FORMAT_VERSION, "genofit_version": version("genofit")}
    # JSON has no NaN, as for the AUC of a quantitative trait.
    plain = json.loads(json.dumps(facts), parse_constant=lambda _: None)
    write_json(folder / FACTS, stamp | plain | {"files": files})


def load_model(folder: Path, trait: str | None = None) -> SavedModel:
    """With all its traits, or just one."""
    with _reading(folder / FACTS):
        facts = read_json(folder / FACTS)
        _check_facts(folder, facts)
        traits = [TraitModel(**each) for each in facts["traits"]]
        encoding, n_components = Encoding.from_json(facts["covariates"]), facts["n_components"]
        _check_widths(traits, encoding, facts["covariate_means"], n_components)
        places = [n for n, each in enumerate(traits) if trait in (None, each.name)]
        weights = _SavedWeights(folder, "", facts, places)
        components = None
        if n_components:
            components = _SavedWeights(folder, COMPONENTS, facts, range(n_components))
    reading = Reading(
        encoding, facts["covariate_means"], facts.get("random", []), **facts.get("records", {})
    )
    kinds = {name: facts[name] for name in ("has_kernel", "is_additive") if name in facts}
    own = [replace(traits[place], place=place) for place in places]
    return SavedModel(folder, own, weights, facts["build"], reading, components, **kinds)


def _check_facts(folder: Path, facts: Any) -> None:
    import jsonschema

    if facts["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{folder}: this saved model has format {facts['format_version']}, from a newer "
            "genofit.\nUpgrade genofit."
        )
    validator = jsonschema.Draft202012Validator(yaml.safe_load(MODEL_SCHEMA.read_bytes()))
    for error in validator.iter_errors(facts):
        raise ValueError(f"{error.json_path}: {error.message}")
    json.dumps(facts, allow_nan=False)


def _check_widths(
    traits: list[TraitModel], encoding: Encoding, means: list[float], n_components: int
) -> None:
    width = sum(term.width for term in encoding.terms)
    found = {len(each or ()) for t in traits for each in (t.coefficients, t.covariates_alone)}
    if found != {1 + width + n_components} or len(means) != width:
        raise ValueError("its coefficients do not fit its covariates")
    by_row = sum(term.width for term in encoding.terms if term.by_row)
    if {len(trait.usual) for trait in traits} != {by_row}:
        raise ValueError("its means do not fit its covariates")
    if len({trait.name for trait in traits}) < len(traits):
        raise ValueError("it has a trait twice")


class _SavedWeights(Weights):
    def __init__(
        self, folder: Path, part: str, facts: Mapping[str, Any], places: Iterable[int]
    ) -> None:
        digests, build, self.ploidy = facts["files"], facts["build"], facts.get("ploidy", 2)
        self._folder, self._part, self._digests = folder, part, digests
        self._names = [COLUMN.format(place + 1) for place in places]
        self.panel = digest(digests[part + VARIANTS], digests[part + MEAN], build)
        self.columns = [digest(self.panel, digests[part + name]) for name in self._names]

    def variants(self) -> Variants:
        csv.field_size_limit(limits.MAX_LINE_BYTES)
        with self._open(VARIANTS) as path, path.open(encoding="utf-8", newline="") as handle:
            rows, collector = (
                islice(csv.reader(handle, delimiter="\t"), 1, None),
                VariantCollector(path),
            )
            while block := list(islice(rows, ROWS_AT_ONCE)):
                chrom, position, *names = zip(*block, strict=True)
                collector.add(chrom, list(map(int, position)), *names)
            if len(variants := collector.variants()) != len(self.mean()):
                raise ValueError(f"it does not fit {MEAN}")
        return variants

    def mean(self) -> np.ndarray:
        return self._array(MEAN, None)

    def column(self, place: int) -> np.ndarray:
        return self._array(self._names[place], MEAN)

    def _array(self, name: str, like: str | None) -> np.ndarray:
        with self._open(name) as path:
            # A map cannot be longer than its file, whatever the header claims.
            array = np.lib.format.open_memmap(path, "r")
            other = np.lib.format.open_memmap(self._folder / (self._part + (like or name)), "r")
            if array.dtype.kind != "f" or not array.shape == other.shape == (
                array.size or math.nan,
            ):
                raise ValueError("it is not one number for each variant")
            if not np.isfinite(array).all():
                raise ValueError("it holds a number that is not finite")
            return np.array(array, np.float64)

    @contextmanager
    def _open(self, name: str) -> Iterator[Path]:
        with _reading(path := self._folder / (self._part + name)):
            if file_digest(path) != self._digests[self._part + name]:
                raise ValueError(f"it is not the file that {FACTS} describes")
            yield path


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    faults = (
        ValueError,
        LookupError,
        TypeError,
        OverflowError,
        RuntimeError,
        MemoryError,
        EOFError,
    )
    try:
        if not path.is_file():  # a pipe or a device would never end
            raise ValueError("there is no such file")
        yield
    except (*faults, csv.Error, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path}: this part of a saved model cannot be used ({str(error)[:200]}).\n"
            "Copy the model's whole folder again."
        ) from None


def _save_array(path: Path, array: np.ndarray) -> None:
    with atomic(path) as handle:
        np.save(handle, np.ascontiguousarray(array, "<f8"))
