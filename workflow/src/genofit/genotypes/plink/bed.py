"""Genotypes of .bed files, read by offset and decoded by pandas-plink."""

import importlib.machinery
import importlib.util
import sys
import zlib
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.indexing import as_slice, slices
from genofit.genotypes.paths import is_file
from genofit.genotypes.plink.bim import read_bim
from genofit.genotypes.plink.checks import (
    BED_SUFFIXES,
    HEADER_BYTES,
    bed_prefix,
    check_length,
    check_magic,
    row_bytes,
)
from genofit.genotypes.plink.fam import read_fam
from genofit.genotypes.source import Source
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

# At most so many variants are decoded at once, which bounds the memory of a read.
ROWS_PER_READ = 100


class Bed(Source):
    """A PLINK 1 fileset. The allele in column 5 of the .bim is counted."""

    suffix = ".bed"

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return the .bed of a whole fileset, named by its prefix or any of its three files."""
        for prefix in (name, bed_prefix(name)):
            if all(is_file(prefix + suffix) for suffix in BED_SUFFIXES):
                return Path(prefix + cls.suffix)
        return None

    @property
    def files(self) -> dict[str, Path]:
        """Return the three files, under the roles "bed", "bim" and "fam"."""
        prefix = bed_prefix(str(self.path))
        return {suffix.lstrip("."): Path(prefix + suffix) for suffix in BED_SUFFIXES}

    def read_samples(self) -> Samples:
        """Return the samples of the .fam."""
        check_magic(self.path)  # first, as a pgen's labels would be misread
        samples = read_fam(self.files["fam"])
        self._n_samples = len(samples)
        return samples

    def read_variants(self) -> Variants:
        """Return the variants of the .bim."""
        return read_bim(self.files["bim"])

    def count_at_a_glance(self) -> int | None:
        """Return how many variants the length of a plain .bed implies."""
        if not self.seeks:
            return None
        return (self.path.stat().st_size - HEADER_BYTES) // row_bytes(self._n_samples)

    @cached_property
    def _n_samples(self) -> int:
        """Return the number of samples, without reading the variants."""
        return len(self.read_samples())

    def check(self) -> None:
        """Refuse a .bed whose length does not fit its .bim and .fam."""
        n_variants, n_samples = self.shape
        check_length(self.path, n_samples=n_samples, n_variants=n_variants)

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing."""
        calls = np.empty((len(variants), len(samples)), np.int8)
        columns = as_slice(samples)
        for rows in slices(len(variants), ROWS_PER_READ):
            wanted = variants[rows]
            unbroken_runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1)
            data = b"".join(self._row_data(int(run[0]), int(run[-1]) + 1) for run in unbroken_runs)
            calls[rows] = decode(data, len(wanted), self.shape[1])[:, columns]
        return calls

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Return variants `start` to `stop` × all samples, and `checksum` continued over them."""
        data = self._row_data(start, stop)
        calls = decode(data, stop - start, self.shape[1])
        return calls, zlib.crc32(data, checksum)

    def checksum(self, start: int, stop: int, checksum: int) -> int:
        """Return `checksum` continued over the bytes of variants `start` to `stop`, undecoded."""
        return zlib.crc32(self._row_data(start, stop), checksum)

    def _row_data(self, start: int, stop: int) -> bytes:
        """Return the bytes of the .bed that hold variants `start` to `stop`."""
        bytes_per_row = row_bytes(self.shape[1])
        size = (stop - start) * bytes_per_row
        with self.path.open("rb") as file:
            file.seek(HEADER_BYTES + start * bytes_per_row)
            data = file.read(size)
        if len(data) != size:
            raise UserError(
                f"{self.path}: the file has become shorter since it was checked.\n"
                "Restore it, then run again."
            )
        return data


def decode(data: bytes, n_rows: int, n_samples: int) -> np.ndarray:
    """Return rows of a .bed as copies of the allele in .bim column 5, with -1 where missing.

    The result is int8, variants × samples.
    """
    if len(data) != n_rows * row_bytes(n_samples):
        raise ValueError("The bytes do not fill the shape.")
    decoder = _decoder()
    codes = np.empty((n_rows, n_samples), np.int8)
    source = decoder.ffi.from_buffer("uint8_t[]", data)
    target = decoder.ffi.from_buffer("uint8_t[]", codes)
    strides = [n_samples, 1]
    # After the shape come the first row and column to decode, and then the ends of both.
    decoder.lib.read_bed_chunk(source, n_rows, n_samples, 0, 0, n_rows, n_samples, target, strides)
    # The decoder counts column 6, and gives 3 for a missing call.
    return np.subtract(2, codes, out=codes)


@cache
def _decoder() -> Any:
    """Return pandas-plink's C decoder, loaded without its package.

    This is the one place that goes below its public API, which parses the whole .bim and maps the
    whole bed. The package's `__init__` also imports pandas, xarray and dask, which would take a
    short job longer than its work.
    """
    name = "pandas_plink.bed_reader"
    if name in sys.modules:
        return sys.modules[name]
    package: Any = importlib.util.find_spec("pandas_plink")
    spec: Any = importlib.machinery.PathFinder.find_spec(name, package.submodule_search_locations)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
