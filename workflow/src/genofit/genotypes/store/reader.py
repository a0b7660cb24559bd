"""Reading a store. A missing, cut or damaged file is an error, never a fill value."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.indexing import as_slice, runs
from genofit.genotypes.store import layout as names
from genofit.genotypes.store.layout import FORMAT_VERSION, Layout
from genofit.genotypes.store.records import ShardRecord
from genofit.genotypes.store.shards import DamageError, read_index, read_tile


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.source = self._read_json(names.SOURCE)
        with self.guard(names.SOURCE):
            version = self.source["format_version"]
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{path}: this `store` has format {version}, from a newer genofit.\n"
                    "Upgrade genofit, or set `store` to another folder."
                )
            self.layout = Layout(**self.source["layout"])

    def __reduce__(self) -> tuple[type["Store"], tuple[Path]]:
        # A dask task carries the path alone.
        return Store, (self.path,)

    @property
    def shape(self) -> tuple[int, int]:
        return self.layout.n_variants, self.layout.n_samples

    @cached_property
    def manifest(self) -> dict[str, list[int]]:
        """Each file's size and checksum. A shard's checksum is that of its index."""
        return self._read_json(names.MANIFEST)

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Calls (variants × samples) at ascending indices, from the tiles that hold them."""
        layout = self.layout
        calls = np.empty((len(variants), len(samples)), np.int8)
        tile = np.empty((layout.tile_variants, layout.tile_samples), np.int8)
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
                        calls[span][rows, target] = tile[wanted][:, columns]
        return calls

    def record(self, shard: int) -> ShardRecord:
        name = names.record_name(shard)
        with self.guard(name):
            return ShardRecord.from_bytes((self.path / name).read_bytes())

    def counts(self, variants: np.ndarray) -> np.ndarray:
        """Call counts over all samples, as conversion found them."""
        size = self.layout.shard_variants
        return np.concatenate(
            [
                self.record(shard).counts[variants[rows] % size]
                for shard, rows in runs(variants, size)
            ]
        )

    def describe(self, name: str) -> list[int]:
        """A file's entry in the manifest."""
        with self.guard(name), (self.path / name).open("rb") as handle:
            is_shard = name.startswith("call_dosage/c")
            data = read_index(handle, self.layout).tobytes() if is_shard else handle.read()
            return [handle.tell(), zlib.crc32(data)]

    def check_files(self) -> None:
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

    def _expect(self, name: str, size: int, checksum: int) -> None:
        if self.manifest[name] != [size, checksum]:
            raise DamageError

    def _read_json(self, name: str) -> Any:
        with self.guard(name):
            return json.loads((self.path / name).read_text("latin-1"))
