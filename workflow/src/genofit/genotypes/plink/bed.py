"""Genotypes of .bed files, read by offset and decoded by pandas-plink."""

import importlib.machinery
import importlib.util
import os
import sys
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.indexing import as_slice, runs
from genofit.genotypes.plink.bim import read_bim
from genofit.genotypes.plink.checks import SUFFIXES, check_length, check_magic
from genofit.genotypes.plink.fam import read_fam
from genofit.genotypes.source import Source
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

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


class Bed(Source):
    suffix = ".bed"

    @classmethod
    def find(cls, name: str) -> Path | None:
        """The prefix will do, or any of the three files."""
        prefixes = (name, name[:-4]) if name.endswith(SUFFIXES) else (name,)
        for prefix in prefixes:
            if all(os.path.isfile(prefix + suffix) for suffix in SUFFIXES):  # noqa: PTH113
                return Path(prefix + cls.suffix)
        return None

    @property
    def files(self) -> dict[str, Path]:
        return {suffix[1:]: Path(str(self.path)[:-4] + suffix) for suffix in SUFFIXES}

    def read_samples(self) -> Samples:
        check_magic(self.path)  # first, as a pgen's labels would be misread
        return read_fam(self.files["fam"])

    def read_variants(self) -> Variants:
        return read_bim(self.files["bim"])

    def check(self) -> None:
        check_length(self.path, self.shape[1], self.shape[0])

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        calls = np.empty((len(variants), len(samples)), np.int8)
        for _, rows in runs(variants, ROWS_PER_READ):
            first, stop = int(variants[rows][0]), int(variants[rows][-1]) + 1
            decoded = decode(self._packed(first, stop), stop - first, self.shape[1])
            calls[rows] = decoded[as_slice(variants[rows] - first)][:, as_slice(samples)]
        return calls

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        packed = self._packed(start, stop)
        return decode(packed, stop - start, self.shape[1]), zlib.crc32(packed, checksum)

    def checksum(self, start: int, stop: int, checksum: int) -> int:
        return zlib.crc32(self._packed(start, stop), checksum)

    def _packed(self, start: int, stop: int) -> bytes:
        width = row_bytes(self.shape[1])
        with self.path.open("rb") as handle:
            handle.seek(HEADER_BYTES + start * width)
            packed = handle.read((stop - start) * width)
        if len(packed) != (stop - start) * width:
            raise UserError(
                f"{self.path}: the file has become shorter since it was checked.\n"
                "Restore it, then run again."
            )
        return packed
