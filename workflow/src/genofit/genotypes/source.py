"""What every format of genotypes offers. A format is one subclass, and a line in formats.py."""

import os
import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from genofit.errors import UserError
from genofit.files import file_digest
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

SLICES, N_SLICES = "slices", 16  # they tell replicates apart that share labels, size and time


Names = Callable[[], Collection[str]]


@dataclass(frozen=True)
class Options:
    """The config's `genotype_options`."""

    values: str = "auto"
    ploidy: int = 2
    map: str | None = None
    samples: str | None = None
    build: str | None = None


class Source(ABC):
    """One file or fileset. Nothing is read until it is asked for."""

    suffix: ClassVar[str]
    seconds_per_call: ClassVar[float] = 2e-9  # to read
    takes: ClassVar[tuple[str, ...]] = ()  # which of `ploidy`, `map` and `samples`

    def __init__(
        self,
        path: Path,
        shape: tuple[int, int] | None = None,
        options: Options | None = None,
        notes: dict[str, Any] | None = None,
    ) -> None:
        """A caller that knows the `shape` and `notes` spares it the reading of labels."""
        self.path, self.options = path, options or Options()
        self.notes = notes or {}  # what it has learnt of its file, fit for JSON
        if shape:
            self.shape = tuple(shape)  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        # A dask task carries no labels, and its worker may start in another folder.
        return type(self), (self.path.absolute(), self.shape, self.options, self.notes)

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
        """Copies of the effect allele at ascending indices: variants × samples, -1 if missing."""

    @property
    def holds(self) -> str:
        """ "calls" are 0, 1 and 2, and are read as int8. "dosages" are read as float32."""
        return self.notes.get("holds", "calls")

    @property
    def ploidy(self) -> int:
        return self.options.ploidy

    @property
    def seeks(self) -> bool:
        """Whether a variant can be read without those before it."""
        return True

    def settle(self, samples: Names, markers: Names) -> None:  # noqa: B027
        """Learn the file's form, given names that other files have."""

    def estimate(self) -> int | None:
        """About how many variants it has, if reading their labels is too slow for a login node."""
        return None

    @cached_property
    def _local(self) -> threading.local:
        """For open readers, which threads cannot share."""
        return threading.local()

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

    def damaged(self, fault: object) -> UserError:
        return UserError(
            f"{self.path}: the file is cut, damaged, or not what its name says "
            f"({' '.join(str(fault).split())[:200]}).\nCopy or export it again."
        )

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Consecutive variants of all samples, and the running checksum."""
        calls = self.read(np.arange(start, stop), np.arange(self.shape[1]))
        return calls, zlib.crc32(calls.tobytes(), checksum)

    def checksum(self, start: int, stop: int, checksum: int) -> int:
        return self.read_rows(start, stop, checksum)[1]
