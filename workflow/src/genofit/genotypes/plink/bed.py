"""Genotypes of .bed files, read by offset and decoded by pandas-plink."""

import importlib.machinery
import importlib.util
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.cohort import Fileset
from genofit.genotypes.indexing import as_slice, runs

HEADER_BYTES = 3
ROWS_PER_READ = 100


@cache
def _decoder() -> Any:
    """pandas-plink's C decoder: the one place that goes below its public API.

    That API parses the whole .bim and maps the whole bed. The package's `__init__` also imports
    pandas, xarray and dask, which would take a short job longer than its work.
    """
    name = "pandas_plink.bed_reader"
    if name in sys.modules:
        return sys.modules[name]
    package: Any = importlib.util.find_spec("pandas_plink")
    spec: Any = importlib.machinery.PathFinder.find_spec(name, package.submodule_search_locations)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def decode(packed: bytes, n_rows: int, n_samples: int) -> np.ndarray:
    """Rows of a variant-major bed as copies of .bim column 5, with -1 for a missing call."""
    if len(packed) != n_rows * row_bytes(n_samples):
        raise ValueError("The bytes do not fill the shape.")
    ffi, lib = _decoder().ffi, _decoder().lib
    codes = np.empty((n_rows, n_samples), np.int8)
    source, target = ffi.from_buffer("uint8_t[]", packed), ffi.from_buffer("uint8_t[]", codes)
    lib.read_bed_chunk(source, n_rows, n_samples, 0, 0, n_rows, n_samples, target, [n_samples, 1])
    # The decoder counts column 6, and gives 3 for a missing call.
    return np.subtract(2, codes, out=codes)


def row_bytes(n_samples: int) -> int:
    return (n_samples + 3) // 4


@dataclass(frozen=True)
class Beds:
    """Filesets end to end, with samples in the order of the first."""

    filesets: tuple[Fileset, ...]
    n_samples: int

    @property
    def shape(self) -> tuple[int, int]:
        return sum(fileset.n_variants for fileset in self.filesets), self.n_samples

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Calls (variants × samples) at ascending indices."""
        calls = np.empty((len(variants), len(samples)), np.int8)
        columns = as_slice(samples)
        for _, rows in runs(variants, ROWS_PER_READ):
            wanted = variants[rows]
            first = int(wanted[0])
            decoded, _ = self.read_rows(first, int(wanted[-1]) + 1)
            calls[rows] = decoded[as_slice(wanted - first)][:, columns]
        return calls

    def read_rows(self, start: int, stop: int, checksum: int = 0) -> tuple[np.ndarray, int]:
        """Calls of consecutive variants, and the running checksum of their bytes."""
        parts = []
        for fileset, n_rows, packed in self._packed(start, stop):
            calls = decode(packed, n_rows, self.n_samples)
            order = fileset.sample_order
            parts.append(calls if order is None else calls.take(order, axis=1))
            checksum = zlib.crc32(packed, checksum)
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)), checksum

    def checksum(self, start: int, stop: int) -> int:
        checksum = 0
        for first in range(start, stop, ROWS_PER_READ):
            for _, _, packed in self._packed(first, min(first + ROWS_PER_READ, stop)):
                checksum = zlib.crc32(packed, checksum)
        return checksum

    def paths(self, start: int, stop: int) -> list[Path]:
        return [fileset.bed for fileset, _, _ in self._spans(start, stop)]

    def _spans(self, start: int, stop: int) -> Iterator[tuple[Fileset, int, int]]:
        for fileset in self.filesets:
            first, last = max(start, 0), min(stop, fileset.n_variants)
            if first < last:
                yield fileset, first, last - first
            start, stop = start - fileset.n_variants, stop - fileset.n_variants

    def _packed(self, start: int, stop: int) -> Iterator[tuple[Fileset, int, bytes]]:
        width = row_bytes(self.n_samples)
        for fileset, first, n_rows in self._spans(start, stop):
            with fileset.bed.open("rb") as handle:
                handle.seek(HEADER_BYTES + first * width)
                packed = handle.read(n_rows * width)
            if len(packed) != n_rows * width:
                raise UserError(
                    f"{fileset.bed}: the file has become shorter since it was checked.\n"
                    "Restore it, then run again."
                )
            yield fileset, n_rows, packed
