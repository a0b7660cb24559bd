"""What every format of genotypes offers. A format is one subclass, and a line in formats.py."""

import os
import zlib
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from genofit.files import file_digest
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

SLICES, N_SLICES = "slices", 16  # they tell replicates apart that share labels, size and time


class Source(ABC):
    """One file or fileset. Nothing is read until it is asked for."""

    suffix: ClassVar[str]
    holds: ClassVar[str] = "calls"

    def __init__(self, path: Path, shape: tuple[int, int] | None = None) -> None:
        """A caller that knows the `shape` spares it the reading of labels."""
        self.path = path
        if shape:
            self.shape = shape

    def __reduce__(self) -> tuple[Any, ...]:
        # A dask task carries no labels, and its worker may start in another folder.
        return type(self), (self.path.absolute(), self.shape)

    @classmethod
    def find(cls, name: str) -> Path | None:
        """The path to open, if what the user typed names this format."""
        # Path.is_file raises in a folder that is closed to us.
        return Path(name) if name.endswith(cls.suffix) and os.path.isfile(name) else None  # noqa: PTH113

    @abstractmethod
    def read_samples(self) -> Samples: ...

    @abstractmethod
    def read_variants(self) -> Variants: ...

    @abstractmethod
    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Effect allele counts at ascending indices: int8, variants × samples, -1 if missing."""

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.read_variants()), len(self.read_samples())

    @property
    def files(self) -> dict[str, Path]:
        """By role. The first holds the genotypes, and any others the labels."""
        return {"genotypes": self.path}

    def check(self) -> None:  # noqa: B027
        """Refuse files that do not fit their shape."""

    def identity(self) -> dict[str, Any]:
        """By role. The genotypes are too large to digest; a store has a checksum of each part."""
        (role, path), *labels = self.files.items()
        size = path.stat().st_size
        with path.open("rb") as file:
            pieces = (os.pread(file.fileno(), 4096, size * n // N_SLICES) for n in range(N_SLICES))
            own = {role: size, SLICES: zlib.crc32(b"".join(pieces))}
        return {name: file_digest(file) for name, file in labels} | own

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Consecutive variants of all samples, and the running checksum."""
        calls = self.read(np.arange(start, stop), np.arange(self.shape[1]))
        return calls, zlib.crc32(calls.tobytes(), checksum)

    def checksum(self, start: int, stop: int, checksum: int) -> int:
        return self.read_rows(start, stop, checksum)[1]
