"""Reading a store. A missing, cut or damaged file is an error, never a fill value."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import VLenUTF8, Zstd

from genofit.errors import UserError
from genofit.files import file_digest
from genofit.genotypes.counts import n_columns
from genofit.genotypes.dosages import STEPS, dtype_of
from genofit.genotypes.indexing import as_slice, runs
from genofit.genotypes.source import Source
from genofit.genotypes.store import layout as names
from genofit.genotypes.store.layout import CALLS_FORMAT, DOSAGES_FORMAT, Layout
from genofit.genotypes.store.records import ShardRecord
from genofit.genotypes.store.shards import DamageError, read_index, read_tile, unseal
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples


class Store(Source):
    takes = ("ploidy",)

    def __init__(self, path: Path, *given: Any, **named: Any) -> None:
        super().__init__(path, *given, **named)
        self.origin = self._read_json(names.SOURCE)
        with self.guard(names.SOURCE):
            version = self.origin["format_version"]
            if version > DOSAGES_FORMAT:
                raise UserError(
                    f"{path}: this `store` has format {version}, from a newer genofit.\n"
                    "Upgrade genofit, or set `store` to another folder."
                )
            self.layout = Layout(**self.origin["layout"])
        self.shape = self.layout.n_variants, self.layout.n_samples
        self.stores = "calls" if version == CALLS_FORMAT else "dosages"
        self.tile_type = np.int8 if version == CALLS_FORMAT else np.int16

    @cached_property
    def holds(self) -> str:
        """Dosages that are all 0, 1 or 2 are read as calls, and so give the same results."""
        if self.stores == "calls":
            return "calls"
        with self.guard(names.VALUES):
            self._expect(names.VALUES, *self.describe(names.VALUES))
        return self._read_json(names.VALUES)["holds"]

    @property
    def ploidy(self) -> int:
        return self.origin.get("ploidy", 2)

    @classmethod
    def find(cls, name: str) -> Path | None:
        if not names.is_started(path := Path(name)):
            return None
        if not names.is_finalised(path):
            raise UserError(
                f"{path}: this folder is not a finished genofit store.\n"
                "Give the files that it is made from, or let the workflow finish converting."
            )
        return path

    @property
    def files(self) -> dict[str, Path]:
        return {"store": self.path / names.MANIFEST}

    def identity(self) -> dict[str, Any]:
        return {"store": file_digest(self.files["store"])}

    def read_samples(self) -> Samples:
        return Samples(self._labels("sample_family_id"), self._labels("sample_id"), self.path)

    def read_variants(self) -> Variants:
        contigs, (other, effect) = self._labels("contig_id"), self._labels("variant_allele").T
        places = (self._labels(f"variant_{name}") for name in ("contig", "position", "id"))
        return Variants(contigs.tolist(), *places, effect, other)  # type: ignore[call-arg]

    @cached_property
    def manifest(self) -> dict[str, list[int]]:
        """Each file's size and checksum. A shard's checksum is that of its index."""
        return self._read_json(names.MANIFEST)

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """From the tiles that hold them."""
        layout = self.layout
        calls: np.ndarray = np.empty((len(variants), len(samples)), dtype_of(self.holds))
        tile = np.empty((layout.tile_variants, layout.tile_samples), self.tile_type)
        across = [
            (column, target, as_slice(samples[target] - column * layout.tile_samples))
            for column, target in runs(samples, layout.tile_samples)
        ]
        for shard, span in runs(variants, layout.shard_variants):
            name, within = names.shard_name(shard), variants[span] % layout.shard_variants
            with self.guard(name), (self.path / name).open("rb", buffering=0) as handle:
                index = read_index(handle, layout)
                self._expect(name, handle.tell(), zlib.crc32(index.tobytes()))
                for row, rows in runs(within, layout.tile_variants):
                    wanted = as_slice(within[rows] % layout.tile_variants)
                    for column, target, columns in across:
                        read_tile(handle, index[row, column], tile)
                        calls[span][rows, target] = self._decoded(tile[wanted][:, columns])
        return calls

    def _decoded(self, stored: np.ndarray) -> np.ndarray:
        if self.stores == "calls":
            return stored
        if self.holds == "calls":
            return stored // STEPS
        return np.where(stored < 0, np.int16(-STEPS), stored) * np.float32(1 / STEPS)

    def record(self, shard: int) -> ShardRecord:
        name = names.record_name(shard)
        with self.guard(name):
            return ShardRecord.from_bytes((self.path / name).read_bytes(), self.stores)

    def counts(self, variants: np.ndarray) -> np.ndarray:
        """Call counts over all samples, as conversion found them."""
        size = self.layout.shard_variants
        return np.concatenate(
            [
                self.record(shard).counts[variants[rows] % size, : n_columns(self.holds)]
                for shard, rows in runs(variants, size)
            ]
        )

    def describe(self, name: str) -> list[int]:
        """A file's entry in the manifest."""
        with self.guard(name), (self.path / name).open("rb") as handle:
            is_shard = name.startswith("call_dosage/c")
            data = read_index(handle, self.layout).tobytes() if is_shard else handle.read()
            return [handle.tell(), zlib.crc32(data)]

    def check(self) -> None:
        """Check all but the tiles, which are checked as they are read."""
        for name in self.manifest:
            with self.guard(name):
                self._expect(name, *self.describe(name))

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, DamageError, KeyError, json.JSONDecodeError) as error:
            fault = "missing" if isinstance(error, FileNotFoundError) else "cut or damaged"
            raise UserError(
                f"{self.path / name}: this part of the `store` is {fault}.\n"
                f"Restore it from a backup, or delete {self.path} and run again to convert anew."
            ) from None

    def _labels(self, name: str) -> np.ndarray:
        """Without zarr, which takes longer to import than a small job takes to run."""
        array, pieces = self._read_json(f"{name}/zarr.json"), []
        (length, *width), kind = array["shape"], array["data_type"]
        for number in range(-(-length // array["chunk_grid"]["configuration"]["chunk_shape"][0])):
            file = f"{name}/c/{number}" + "/0" * len(width)
            with self.guard(file):
                self._expect(file, *self.describe(file))
                data = Zstd().decode(unseal((self.path / file).read_bytes()))
            pieces.append(
                VLenUTF8().decode(data) if kind == "string" else np.frombuffer(data, kind)
            )
        return np.concatenate(pieces).reshape(-1, *width)[:length]

    def _expect(self, name: str, size: int, checksum: int) -> None:
        if self.manifest[name] != [size, checksum]:
            raise DamageError

    def _read_json(self, name: str) -> Any:
        with self.guard(name):
            return json.loads((self.path / name).read_text("latin-1"))
