"""Reading a store. A missing, cut or damaged file is an error, never a fill value."""

import json
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numcodecs import VLenUTF8, Zstd

from genofit.errors import UserError
from genofit.files import file_digest
from genofit.genotypes.counts import n_columns
from genofit.genotypes.dosages import STEPS, dtype_of
from genofit.genotypes.indexing import as_slice, runs
from genofit.genotypes.source import GenotypeOptions, Source
from genofit.genotypes.store.layout import (
    CALLS_FORMAT,
    MANIFEST,
    SELECTED_FORMAT,
    SOURCE,
    VALUES,
    Layout,
    is_finalised,
    is_shard_name,
    is_started,
    record_name,
    shard_name,
)
from genofit.genotypes.store.records import ShardRecord
from genofit.genotypes.store.shards import DamageError, read_index, read_tile, strip_checksum
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

if TYPE_CHECKING:
    from genofit.genotypes.cohort import Cohort


class TileColumn(NamedTuple):
    """The wanted samples that lie in one column of tiles."""

    number: int
    in_tile: slice | np.ndarray  # their columns in a tile
    in_result: slice  # their columns in the array that is being filled


class Store(Source):
    """A genofit store. Only a finished one can be read, but conversion uses an unfinished one."""

    supported_options = ("ploidy",)
    has_large_reader = True
    label_prefix = ""  # of the arrays with the labels that it answers with

    def __init__(
        self,
        path: Path,
        shape: tuple[int, int] | None = None,
        options: GenotypeOptions | None = None,
        notes: dict[str, Any] | None = None,
    ) -> None:
        """Read the store's format and layout, and refuse a format from a newer release."""
        super().__init__(path, shape, options, notes)
        self.origin = self._read_json(SOURCE)
        with self._explain_damage(SOURCE):
            version = self.origin["format_version"]
            if version > SELECTED_FORMAT:
                raise UserError(
                    f"{path}: this `store` has format {version}, from a newer genofit.\n"
                    "Upgrade genofit, or set `store` to another folder."
                )
            self.layout = Layout(**self.origin["layout"])
        self.shape = (self.layout.n_variants, self.layout.n_samples)
        # How the tiles are written. `holds` tells how they are read.
        self.stores = self.origin.get("stores", "calls" if version == CALLS_FORMAT else "dosages")
        self.tile_type = np.int8 if self.stores == "calls" else np.int16
        self.is_selected = version == SELECTED_FORMAT  # see selected.py

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return the path if it is a store's folder. An unfinished store is refused."""
        path = Path(name)
        if not is_started(path):
            return None
        if not is_finalised(path):
            raise UserError(
                f"{path}: this folder is not a finished genofit store.\n"
                "Give the files that it is made from, or let the workflow finish converting."
            )
        if cls(path).is_selected:
            raise UserError(
                f"{path}: this store holds only the genotypes that one run selected.\n"
                "Give the files that it was made from."
            )
        return path

    @cached_property
    def holds(self) -> str:
        """Return whether the genotypes are read as "calls" or as "dosages".

        Stored dosages that are all 0, 1 or 2 are read as calls, and so give the same results.
        """
        if self.stores == "calls":
            return "calls"
        self._verify(VALUES)
        return self._read_json(VALUES)["holds"]

    @property
    def ploidy(self) -> int:
        """Return the ploidy that conversion recorded, or 2 for a store that records none."""
        return self.origin.get("ploidy", 2)

    @property
    def records_cm(self) -> bool:
        """Return whether the store has any centimorgans that its source had. Old stores do not."""
        return "has_cm" in self.origin

    @property
    def files(self) -> dict[str, Path]:
        """Return the manifest, which stands for the whole store."""
        return {"store": self.path / MANIFEST}

    def identity(self) -> dict[str, Any]:
        """Return the digest of the manifest, which has a checksum of every other file."""
        return {"store": file_digest(self.files["store"])}

    @cached_property
    def manifest(self) -> dict[str, list[int]]:
        """Return the `size_and_checksum` that each file had when the store was finished."""
        return self._read_json(MANIFEST)

    def read_samples(self) -> Samples:
        """Return the IDs of the store's samples."""
        fid = self._read_labels("sample_family_id")
        iid = self._read_labels("sample_id")
        return Samples(fid, iid, self.path)

    def read_variants(self) -> Variants:
        """Return the labels of the store's variants."""
        contigs = self._read_labels("contig_id").tolist()
        other_allele, effect_allele = self._read_labels("variant_allele").T
        return Variants(
            contigs=contigs,
            contig=self._read_labels("variant_contig"),
            position=self._read_labels("variant_position"),
            id=self._read_labels("variant_id"),
            effect_allele=effect_allele,
            other_allele=other_allele,
            cm=self._read_labels("variant_cm") if self.origin.get("has_cm") else None,
        )

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing.

        Both arguments are ascending indices. Only the tiles that hold them are read.
        """
        layout = self.layout
        variants = self.rows_of(variants)
        samples = self.columns_of(samples)
        calls: np.ndarray = np.empty((len(variants), len(samples)), dtype_of(self.holds))
        tile = np.empty((layout.tile_variants, layout.tile_samples), self.tile_type)
        tile_columns = []
        for number, in_result in runs(samples, layout.tile_samples):
            in_tile = as_slice(samples[in_result] - number * layout.tile_samples)
            tile_columns.append(TileColumn(number, in_tile, in_result))
        for shard, rows in runs(variants, layout.shard_variants):
            variants_in_shard = variants[rows] % layout.shard_variants
            self._read_shard(shard, variants_in_shard, tile_columns, tile, out=calls[rows])
        return calls

    def rows_of(self, variants: np.ndarray) -> np.ndarray:
        """Return where it holds these variants of the source, which is where the source does."""
        return variants

    def columns_of(self, samples: np.ndarray) -> np.ndarray:
        """Return where it holds these samples of the source, which is where the source does."""
        return samples

    def filled_from(self, cohort: "Cohort") -> "Cohort":
        """Return what it holds of its source, which is all of it."""
        return cohort

    def _read_shard(
        self,
        shard: int,
        variants: np.ndarray,
        tile_columns: list[TileColumn],
        tile: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """Fill `out`, variants × samples, from one shard, within which `variants` are numbered.

        `tile_columns` say which samples are wanted, and `tile` is room to decompress one tile.
        """
        name = shard_name(shard)
        tile_variants = self.layout.tile_variants
        with self._explain_damage(name), (self.path / name).open("rb", buffering=0) as file:
            index = read_index(file, self.layout)
            if self.manifest[name] != [file.tell(), zlib.crc32(index.tobytes())]:
                raise DamageError
            for tile_row, rows in runs(variants, tile_variants):
                rows_in_tile = as_slice(variants[rows] % tile_variants)
                for column in tile_columns:
                    read_tile(file, index[tile_row, column.number], out=tile)
                    stored = tile[rows_in_tile][:, column.in_tile]
                    out[rows, column.in_result] = self._as_copies(stored)

    def _as_copies(self, stored: np.ndarray) -> np.ndarray:
        """Return a tile's values, which may be in steps, as copies. A missing one stays -1."""
        if self.stores == "calls":
            return stored
        if self.holds == "calls":
            return stored // STEPS  # which rounds down, and so keeps -1
        return np.where(stored < 0, np.int16(-STEPS), stored) * np.float32(1 / STEPS)

    def record(self, shard: int) -> ShardRecord:
        """Return what conversion recorded of a shard: its source, and the counts of its calls."""
        name = record_name(shard)
        with self._explain_damage(name):
            return ShardRecord.from_bytes((self.path / name).read_bytes(), self.stores)

    def counts(self, variants: np.ndarray) -> np.ndarray:
        """Return these ascending variants' table of counts over all samples, from the records."""
        shard_variants = self.layout.shard_variants
        variants = self.rows_of(variants)
        blocks = []
        for shard, rows in runs(variants, shard_variants):
            variants_in_shard = variants[rows] % shard_variants
            blocks.append(self.record(shard).counts[variants_in_shard, : n_columns(self.holds)])
        return np.concatenate(blocks)

    def size_and_checksum(self, name: str) -> list[int]:
        """Return the size and CRC-32 of one of the store's files, as the manifest lists them.

        A shard's checksum is that of its index alone, as each tile has its own.
        """
        with self._explain_damage(name), (self.path / name).open("rb") as file:
            data = read_index(file, self.layout).tobytes() if is_shard_name(name) else file.read()
            return [file.tell(), zlib.crc32(data)]

    def check(self) -> None:
        """Compare every file with the manifest. Tiles are checked only when they are read."""
        for name in self.manifest:
            self._verify(name)

    def _verify(self, name: str) -> None:
        """Raise a UserError if one of the store's files is not as the manifest lists it."""
        with self._explain_damage(name):
            if self.size_and_checksum(name) != self.manifest[name]:
                raise DamageError

    @contextmanager
    def _explain_damage(self, name: str) -> Iterator[None]:
        """Turn a failure to read one of the store's files into a UserError that names it."""
        try:
            yield
        except (FileNotFoundError, DamageError, KeyError, json.JSONDecodeError) as error:
            fault = "missing" if isinstance(error, FileNotFoundError) else "cut or damaged"
            raise UserError(
                f"{self.path / name}: this part of the `store` is {fault}.\n"
                f"Restore it from a backup, or delete {self.path} and run again to convert anew."
            ) from None

    def _read_labels(self, array_name: str) -> np.ndarray:
        """Return one of the store's zarr arrays of labels, checked against the manifest.

        It is decoded here, since zarr takes longer to import than a small job takes to run.
        """
        array_name = self.label_prefix + array_name
        metadata = self._read_json(f"{array_name}/zarr.json")
        n_rows, *row_shape = metadata["shape"]
        data_type = metadata["data_type"]
        rows_per_chunk = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        chunks = []
        for number in range(math.ceil(n_rows / rows_per_chunk)):
            name = f"{array_name}/c/{number}/0" if row_shape else f"{array_name}/c/{number}"
            self._verify(name)
            with self._explain_damage(name):
                data = Zstd().decode(strip_checksum((self.path / name).read_bytes()))
            if data_type == "string":
                chunks.append(VLenUTF8().decode(data))
            else:
                chunks.append(np.frombuffer(data, data_type))
        # zarr pads the last chunk to full size.
        return np.concatenate(chunks).reshape(-1, *row_shape)[:n_rows]

    def _read_json(self, name: str) -> Any:
        """Return the content of one of the store's JSON files."""
        with self._explain_damage(name):
            # Latin-1 decodes any bytes, so damage shows as bad JSON and not as another error.
            return json.loads((self.path / name).read_text("latin-1"))
