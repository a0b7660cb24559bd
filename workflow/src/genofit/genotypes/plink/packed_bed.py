"""A fileset in which the .bed, the .bim or the .fam is gzipped."""

import gzip
import os
import zlib
from pathlib import Path
from typing import Any

from genofit.genotypes.plink.bed import HEADER_BYTES, Bed, row_bytes
from genofit.genotypes.plink.checks import MAGIC, SUFFIXES
from genofit.genotypes.plink.fam import read_fam
from genofit.tables.samples import Samples


def _found(name: str) -> Path | None:
    return next((Path(each) for each in (name, name + ".gz") if os.path.isfile(each)), None)  # noqa: PTH113


class PackedBed(Bed):
    seconds_per_call = 4e-9

    @classmethod
    def find(cls, name: str) -> Path | None:
        name = name.removesuffix(".gz")
        prefix = name[:-4] if name.endswith(SUFFIXES) else name
        paths = [_found(prefix + suffix) for suffix in SUFFIXES]
        return paths[0] if all(paths) else None

    @property
    def files(self) -> dict[str, Path]:
        prefix = str(self.path).removesuffix(".gz")[:-4]
        return {each[1:]: _found(prefix + each) or Path(prefix + each) for each in SUFFIXES}

    @property
    def seeks(self) -> bool:
        return self.path.suffix != ".gz"

    def read_samples(self) -> Samples:
        return read_fam(self.files["fam"])

    def check(self) -> None:
        """The length of a gzipped bed shows only when its last variant is read."""
        if self.seeks:
            super().check()
        elif self._bytes(0, HEADER_BYTES) != MAGIC:
            raise self.damaged("it does not unpack to a variant-major bed")

    def _packed(self, start: int, stop: int) -> bytes:
        if self.seeks:
            return super()._packed(start, stop)
        width = row_bytes(self.shape[1])
        size = (stop - start) * width
        packed = self._bytes(HEADER_BYTES + start * width, size + (stop == self.shape[0]))
        if len(packed) != size:
            raise self.damaged("its length does not fit its .bim and .fam")
        return packed

    def _bytes(self, offset: int, size: int) -> bytes:
        """Each process keeps the file open, so that it reads on from where it was."""
        files: dict[int, Any] = self.__dict__.setdefault("_open", {})
        if os.getpid() not in files:
            files[os.getpid()] = gzip.GzipFile(self.path)
        try:
            files[os.getpid()].seek(offset)
            return files[os.getpid()].read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.damaged(error) from None
