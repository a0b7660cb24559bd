"""A saved model: all that is needed to score and evaluate another cohort.

docs/outputs.md describes its files. It may come from a stranger, so it holds no code, names no
path, and is checked as it is read.
"""

import csv
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from genofit.errors import ConfigError, UserError
from genofit.files import atomic, digest, file_digest, read_json, save_arrays, write_json
from genofit.genotypes.variants import VariantCollector, Variants
from genofit.home import MODEL_SCHEMA
from genofit.models.fit import Fit
from genofit.models.interactions import Interaction
from genofit.notices import warn
from genofit.scoring.trained import HybridParents, Reading, SingleStepSizes, Trained, TraitModel
from genofit.scoring.weights import Weights
from genofit.study.kinds import kind_from_json
from genofit.tables import limits
from genofit.tables.encoding import Encoding
from genofit.tsv import ROWS_AT_ONCE, write_columns

FORMAT_VERSION = 2
# A model with none of these entries in model.json is saved as format 1, which older releases read.
ENTRIES_OF_FORMAT_2 = ("single_step", "hybrids", "interactions")

FACTS = "model.json"
INDIVIDUALS = "individuals.npz"
COMPONENTS = "components/"  # has the three below for the principal components
VARIANTS = "variants.tsv"
MEAN = "mean_dosage.npy"
CENTIMORGANS = "cm.npy"  # only where training had a genetic map
COLUMN = "weights/{}.npy"  # numbered from 1

# What reading a damaged or forged file may raise.
READING_FAULTS = (
    ValueError,
    LookupError,
    TypeError,
    OverflowError,
    RuntimeError,
    MemoryError,
    EOFError,
    csv.Error,
    zipfile.BadZipFile,
)


@dataclass(frozen=True)
class SavedModel(Trained):
    """A folder under a run's models/."""

    traits: Sequence[TraitModel]
    reading: Reading = field(default_factory=Reading)

    @property
    def file(self) -> Path:
        """Its model.json, which holds a digest of every table and array of weights."""
        return self.path / FACTS

    @property
    def n_coefficients(self) -> int:
        """How many fixed effects each of its traits has."""
        return len(self.traits[0].fit.fixed)

    @property
    def has_individuals(self) -> bool:
        """Whether it has individuals.npz. A model may be passed on without it."""
        return (self.path / INDIVIDUALS).is_file()

    @cached_property
    def training_ids(self) -> set[str] | None:
        """The IIDs of its training samples, or None if it came without them."""
        return set(self._training_names("iid")) if self.has_individuals else None

    def check_individuals(self, key: str, remedy: str) -> None:
        """Refuse the model if it cannot score for lack of individuals.npz; warn if it scores less.

        A refusal names the config's `key`, and ends with the `remedy`.
        """
        if self.has_individuals or not self.has_kernel:
            return
        if not self.is_additive:
            problem = f"{self.path} has no weights, and cannot score without its {INDIVIDUALS}."
            raise ConfigError(key, f"{problem}\n{remedy}")
        part = "the additive part of a genetic value"
        if any(trait.fit.interactions for trait in self.traits):
            part += ", with its interactions"
        if self.single_step:
            part = "what the variants' weights give of a genetic value, without the pedigree"
        warn(
            "model_without_individuals",
            f"{self.path} comes without {INDIVIDUALS}, so it gives no reliabilities, and only "
            f"{part}.",
        )

    def trained_on(self, fids: Iterable[str], iids: Iterable[str]) -> list[str]:
        """Return those of `iids` that name a training sample.

        An export may have joined the two IDs as FID_IID, in training or here.
        """
        training_iids = self.training_ids or set()
        pairs = zip(self._training_names("fid"), self._training_names("iid"), strict=False)
        joined_training_ids = {f"{fid}_{iid}" for fid, iid in pairs}
        return [
            iid
            for fid, iid in zip(fids, iids, strict=True)
            if iid in training_iids or iid in joined_training_ids or f"{fid}_{iid}" in training_iids
        ]

    def _training_names(self, array_name: str) -> list[str]:
        """Read the training samples' "fid" or "iid"."""
        with self.individuals() as read_array:
            names = read_array(array_name)
            if names.dtype.kind != "U":
                raise ValueError("it is no list of names")
            return list(map(str, names))

    @contextmanager
    def individuals(self) -> Iterator[Callable[[str], np.ndarray]]:
        """Open individuals.npz, and give a function that reads one of its arrays by name.

        Any fault in reading or using the arrays is reported as damage to that file.
        """
        file = self.path / INDIVIDUALS

        def read_array(name: str) -> np.ndarray:
            # Nothing larger than the file is unpacked or allocated.
            if archive.getinfo(f"{name}.npy").file_size > file.stat().st_size:
                raise ValueError("it is packed")
            with archive.open(f"{name}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            if array.size > file.stat().st_size:
                raise ValueError(f"{name} is larger than the file")
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                raise ValueError("it holds a number that is not finite")
            return array

        with _faults_as_damage(file), zipfile.ZipFile(file) as archive:
            yield read_array


def save_weights(
    folder: Path, variant_rows: Iterable[str], mean: np.ndarray, columns: Iterable[np.ndarray]
) -> None:
    """Write the variants, their mean dosages, and a file for each column of weights."""
    write_columns(folder / VARIANTS, {"chrom\tpos\tid\teffect_allele\tother_allele": variant_rows})
    _save_array(folder / MEAN, mean)
    for number, column in enumerate(columns, 1):
        _save_array(folder / COLUMN.format(number), column)


def save_map(folder: Path, cm: np.ndarray) -> None:
    """Write each variant's centimorgans, with NaN where they are unknown."""
    _save_array(folder / CENTIMORGANS, cm)


def save_model(
    folder: Path,
    facts: Mapping[str, Any],
    fid: Sequence[str],
    iid: Sequence[str],
    further_arrays: Iterable[tuple[str, np.ndarray]] = (),
) -> None:
    """Write individuals.npz and model.json. It digests the files of `save_weights`."""
    paths = sorted(path for path in folder.rglob("*.*") if path.suffix in (".tsv", ".npy"))
    digests = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
    id_arrays = [("fid", np.array(fid)), ("iid", np.array(iid))]
    save_arrays(folder / INDIVIDUALS, chain(id_arrays, further_arrays))
    entries = set(facts).union(*facts["traits"])
    needs_format_2 = not entries.isdisjoint(ENTRIES_OF_FORMAT_2)
    versions = {"format_version": 2 if needs_format_2 else 1, "genofit_version": version("genofit")}
    # Standard JSON has no NaN, so an undefined statistic becomes null.
    facts_without_nan = json.loads(json.dumps(facts), parse_constant=lambda _: None)
    write_json(folder / FACTS, versions | facts_without_nan | {"files": digests})


def load_model(folder: Path, trait: str | None = None) -> SavedModel:
    """Open a saved model, with all its traits or only the named one."""
    with _faults_as_damage(folder / FACTS):
        facts = read_json(folder / FACTS)
        _check_facts(folder, facts)
        all_traits = [_trait_model(entry, place) for place, entry in enumerate(facts["traits"])]
        reading = Reading(
            encoding=Encoding.from_json(facts["covariates"]),
            means=facts["covariate_means"],
            random=facts.get("random", []),
            weights_column=facts.get("weights_column"),
            states_weights="weights_column" in facts,
            **facts.get("records", {}),
        )
        _check_sizes(all_traits, reading, facts["n_components"])
        traits = [model for model in all_traits if trait in (None, model.name)]
        weights = _SavedWeights(folder, "", facts, [model.place for model in traits])
        _check_interactions(all_traits, weights)
        components = None
        if facts["n_components"]:
            components = _SavedWeights(folder, COMPONENTS, facts, range(facts["n_components"]))
    return SavedModel(
        path=folder,
        traits=traits,
        weights=weights,
        build=facts["build"],
        components=components,
        has_kernel=facts.get("has_kernel", False),
        is_additive=facts.get("is_additive", True),
        lower_is_better=facts.get("lower_is_better", []),
        single_step=SingleStepSizes(**facts["single_step"]) if "single_step" in facts else None,
        hybrids=HybridParents(**facts["hybrids"]) if "hybrids" in facts else None,
        reading=reading,
    )


def _trait_model(entry: Mapping[str, Any], place: int) -> TraitModel:
    """Return the trait that one entry under `traits` in model.json describes."""
    return TraitModel(
        name=entry["name"],
        column=entry.get("column"),
        missing=entry.get("missing"),
        place=place,
        kind=kind_from_json(entry),
        fit=Fit(
            np.array(entry["coefficients"], float),
            entry.get("random", {}),
            interactions=[Interaction.from_json(term) for term in entry.get("interactions", [])],
        ),
        covariates_alone=Fit(
            np.array(entry["covariates_alone"], float), entry.get("random_alone", {})
        ),
        usual=entry.get("usual", []),
    )


def _check_facts(folder: Path, facts: Any) -> None:
    """Refuse a model.json of a newer format, one that breaks its schema, or one with NaN in it."""
    import jsonschema

    if facts["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{folder}: this saved model has format {facts['format_version']}, from a newer "
            "genofit.\nUpgrade genofit."
        )
    validator = jsonschema.Draft202012Validator(yaml.safe_load(MODEL_SCHEMA.read_bytes()))
    error = next(validator.iter_errors(facts), None)
    if error is not None:
        raise ValueError(f"{error.json_path}: {error.message}")
    json.dumps(facts, allow_nan=False)


def _check_sizes(traits: list[TraitModel], reading: Reading, n_components: int) -> None:
    """Refuse coefficients or means whose number does not match the model's covariates."""
    n_encoded = sum(term.width for term in reading.encoding.terms)
    lengths = {len(fit.fixed) for trait in traits for fit in (trait.fit, trait.covariates_alone)}
    if lengths != {1 + n_encoded + n_components} or len(reading.means) != n_encoded:
        raise ValueError("its coefficients do not fit its covariates")
    if {len(trait.usual) for trait in traits} != {len(reading.columns_by_row)}:
        raise ValueError("its means do not fit its covariates")
    if len({trait.name for trait in traits}) < len(traits):
        raise ValueError("it has a trait twice")


def _check_interactions(traits: list[TraitModel], weights: Weights) -> None:
    """Refuse an interaction of a variant that the model does not have."""
    variants = [max(term.variants) for trait in traits for term in trait.fit.interactions]
    if variants and max(variants) >= len(weights.mean()):
        raise ValueError("an interaction names a variant that it does not have")


class _SavedWeights(Weights):
    """Chosen columns of a saved model's weights. Each file is checked against its digest."""

    rounds_dosages = True

    def __init__(
        self, folder: Path, prefix: str, facts: Mapping[str, Any], places: Iterable[int]
    ) -> None:
        """`prefix` is the subfolder that has the files, and `places` are the columns' indices."""
        self._folder = folder
        self._prefix = prefix
        self._digests = facts["files"]
        self._column_files = [COLUMN.format(place + 1) for place in places]
        self.ploidy = facts.get("ploidy", 2)
        self.panel = digest(self._digest_of(VARIANTS), self._digest_of(MEAN), facts["build"])
        self.columns = [digest(self.panel, self._digest_of(name)) for name in self._column_files]

    def variants(self) -> Variants:
        """Read the variants that the weights are for."""
        csv.field_size_limit(limits.MAX_LINE_BYTES)
        with self._verified(VARIANTS) as path, path.open(encoding="utf-8", newline="") as file:
            rows = islice(csv.reader(file, delimiter="\t"), 1, None)
            collector = VariantCollector(path)
            while block := list(islice(rows, ROWS_AT_ONCE)):
                chrom, position, ids, effect_alleles, other_alleles = zip(*block, strict=True)
                collector.add(chrom, list(map(int, position)), ids, effect_alleles, other_alleles)
            variants = collector.variants()
            if len(variants) != len(self.mean()):
                raise ValueError(f"it does not fit {MEAN}")
        return variants

    def mean(self) -> np.ndarray:
        """Read each variant's mean dosage in training."""
        return self._read_per_variant(MEAN)

    def column(self, place: int) -> np.ndarray:
        """Read the weights of the chosen column with this index."""
        return self._read_per_variant(self._column_files[place])

    def centimorgans(self) -> np.ndarray | None:
        """Read each variant's centimorgans, if the model was saved with a genetic map."""
        if self._prefix + CENTIMORGANS not in self._digests:
            return None
        return self._read_per_variant(CENTIMORGANS, may_be_unknown=True)

    def _read_per_variant(self, name: str, *, may_be_unknown: bool = False) -> np.ndarray:
        """Read an array that must have one finite number for each variant, or NaN if allowed."""
        with self._verified(name) as path:
            # A memory map cannot be longer than its file, whatever the header claims.
            array = np.lib.format.open_memmap(path, "r")
            means = np.lib.format.open_memmap(self._folder / (self._prefix + MEAN), "r")
            is_vector = array.dtype.kind == "f" and array.ndim == 1 and array.size > 0
            if not is_vector or array.shape != means.shape:
                raise ValueError("it is not one number for each variant")
            known = array[~np.isnan(array)] if may_be_unknown else array
            if not np.isfinite(known).all():
                raise ValueError("it holds a number that is not finite")
            return np.array(array, np.float64)

    def _digest_of(self, name: str) -> str:
        """Return the digest that model.json records for one of the files."""
        return self._digests[self._prefix + name]

    @contextmanager
    def _verified(self, name: str) -> Iterator[Path]:
        """Give the path of one of the files, once its content matches its recorded digest."""
        path = self._folder / (self._prefix + name)
        with _faults_as_damage(path):
            if file_digest(path) != self._digest_of(name):
                raise ValueError(f"it is not the file that {FACTS} describes")
            yield path


@contextmanager
def _faults_as_damage(path: Path) -> Iterator[None]:
    """Turn any fault in reading this file into one message that names it."""
    try:
        if not path.is_file():  # a pipe or a device would never end
            raise ValueError("there is no such file")
        yield
    except READING_FAULTS as error:
        raise UserError(
            f"{path}: this part of a saved model cannot be used ({str(error)[:200]}).\n"
            "Copy the model's whole folder again."
        ) from None


def _save_array(path: Path, array: np.ndarray) -> None:
    """Write an array as little-endian doubles."""
    with atomic(path) as file:
        np.save(file, np.ascontiguousarray(array, "<f8"))
