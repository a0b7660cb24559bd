"""What every format of genotypes offers. A format is one subclass, and a line in formats.py."""

import os
import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from genofit.errors import UserError
from genofit.files import file_digest
from genofit.genotypes.paths import is_file
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

# A source's identity has a checksum of a few slices of its genotypes, under this key. They tell
# apart replicates that share their labels, size and time. Stores record it, so none may change.
SLICES = "slices"
N_SLICES = 16
SLICE_BYTES = 4096

# The files in these roles have room for centimorgans.
ROLES_WITH_CM = {"bim", "pvar", "map"}

# So much of a library's error message is shown in ours.
MAX_FAULT_CHARACTERS = 200

# Returns the sample or marker names that other files have. It is called only if they are needed.
Names = Callable[[], Collection[str]]


@dataclass(frozen=True)
class GenotypeOptions:
    """The config's `genotype_options`."""

    values: str = "auto"
    ploidy: int = 2
    map: str | None = None
    samples: str | None = None
    build: str | None = None
    map_unit: str = "auto"
    species: str | None = None
    coding: str = "auto"
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Keep the missing codes as a tuple of text, though a config or a caller gives a list."""
        object.__setattr__(self, "missing", tuple(map(str, self.missing)))


@dataclass(frozen=True)
class StudyTable:
    """A table of traits or of covariates."""

    path: Path
    headings: Collection[str]
    # If the study uses all its columns, this is the config key that would list some instead.
    unset_key: str | None


@dataclass(frozen=True)
class TableColumns:
    """The names of a study's traits, covariates and groups, none of which is a marker."""

    named: Collection[str]  # by the config
    tables: Callable[[], Iterable[StudyTable]]  # reads them, so it is called only if needed


class Source(ABC):
    """One file or fileset of genotypes. Nothing is read until it is asked for.

    A subclass gives `suffix`, `read_samples`, `read_variants` and `read`. All else has a default.
    """

    suffix: ClassVar[str]
    # About how long it takes to read one genotype. The planner sizes jobs by it.
    seconds_per_call: ClassVar[float] = 2e-9
    # The memory that the reader holds for each variant while it reads. The planner adds it.
    bytes_per_marker: ClassVar[int] = 0
    # To reach one variant, a source that seeks may have to pass over about so many others.
    variants_passed_over: ClassVar[int] = 0
    # Which of the options in `FORMAT_OPTIONS` apply to this format.
    supported_options: ClassVar[tuple[str, ...]] = ()
    # Whether reading it needs a large library or large buffers, which the planner allows for.
    has_large_reader: ClassVar[bool] = False

    def __init__(
        self,
        path: Path,
        shape: tuple[int, int] | None = None,
        options: GenotypeOptions | None = None,
        notes: dict[str, Any] | None = None,
    ) -> None:
        """Name the file. A caller that knows its `shape` and `notes` spares it reading the labels.

        `notes` is what a source has learnt about its file. It must be fit for JSON, as the plan
        carries it to the jobs.
        """
        self.path = path
        self.options = options or GenotypeOptions()
        self.notes = notes or {}
        if shape:
            n_variants, n_samples = shape
            self.shape = (n_variants, n_samples)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without labels, and with an absolute path: a dask worker may start elsewhere."""
        return type(self), (self.path.absolute(), self.shape, self.options, self.notes)

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return the path to open if what the user typed names this format, and otherwise None."""
        if name.endswith(cls.suffix) and is_file(name):
            return Path(name)
        return None

    @classmethod
    def claims(cls, first_lines: list[str]) -> bool:
        """Return whether a file that starts with these lines has this format, whatever its name.

        There is at least one line, none is blank, and the last may be cut short. A format that
        claims a file opens it before any format that knows its name.
        """
        return False

    @abstractmethod
    def read_samples(self) -> Samples:
        """Return the IDs of all samples, in the file's order."""

    @abstractmethod
    def read_variants(self) -> Variants:
        """Return the labels of all variants, in the file's order."""

    @abstractmethod
    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing.

        Both arguments are ascending indices.
        """

    @property
    def holds(self) -> str:
        """Return "calls" if all values are 0, 1 or 2, and otherwise "dosages".

        Calls are read as int8, and dosages as float32.
        """
        return self.notes.get("holds", "calls")

    @property
    def ploidy(self) -> int:
        """Return the most copies of an allele that a sample can have."""
        return self.options.ploidy

    @property
    def seeks(self) -> bool:
        """Return whether a variant can be read without reading those before it."""
        return True

    @property
    def may_have_cm(self) -> bool:
        """Return whether the labels may hold centimorgans, without reading them all."""
        return bool(self.files.keys() & ROLES_WITH_CM)

    def resolve_layout(self, samples: Names, markers: Names) -> None:  # noqa: B027
        """Learn how the file is laid out from the names in other files. Few formats need to."""

    def set_aside(self, tables: TableColumns) -> None:  # noqa: B027
        """Leave out any traits or covariates that the file holds. Few formats can hold any."""

    def count_at_a_glance(self) -> int | None:
        """Return about how many variants there are, if its labels have a file of their own.

        It must not read that file. A source that keeps them among its genotypes returns None.
        """
        return None

    def estimate(self) -> int | None:
        """Return about how many variants there are, if checking them is too slow for a login node.

        None means that the labels can be read and checked at once.
        """
        return None

    @cached_property
    def _thread_state(self) -> threading.local:
        """Return where this thread keeps its open readers, which threads cannot share."""
        return threading.local()

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Return the numbers of variants and of samples."""
        return len(self.read_variants()), len(self.read_samples())

    @property
    def files(self) -> dict[str, Path]:
        """Return the files by their roles. The first holds the genotypes, and any others labels."""
        files = {"genotypes": self.path}
        if self.options.map and "map" in self.supported_options:
            files["map"] = Path(self.options.map)
        return files

    @property
    def genotype_file(self) -> Path:
        """Return the file that holds the genotypes."""
        return next(iter(self.files.values()))

    def check(self) -> None:  # noqa: B027
        """Raise a UserError if the genotypes do not fit the labels. Not every format can tell."""

    def identity(self) -> dict[str, Any]:
        """Return what a store records, by role, to know these files again.

        Files of labels are digested. The genotypes are too large for that, so they are known by
        their size and a few slices; the store also keeps a checksum for each of its shards.
        """
        (genotype_role, genotype_file), *label_files = self.files.items()
        identity: dict[str, Any] = {role: file_digest(path) for role, path in label_files}
        identity[genotype_role] = genotype_file.stat().st_size
        identity[SLICES] = _checksum_of_slices(genotype_file)
        return identity

    def may_have_been_misread(self) -> bool:
        """Return whether the second release may have read other values from this file than we do.

        A store that it filled from such a file is compared with the file before it is used.
        """
        return False

    def damaged(self, fault: object) -> UserError:
        """Return the error for a file that cannot be read. `fault` says what was wrong with it."""
        return UserError(
            f"{self.path}: the file is cut, damaged, or not what its name says "
            f"({short_fault(fault)}).\nCopy or export it again."
        )

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Return variants `start` to `stop` × all samples, and `checksum` continued over them."""
        calls = self.read(np.arange(start, stop), np.arange(self.shape[1]))
        return calls, zlib.crc32(calls.tobytes(), checksum)

    def checksum(self, start: int, stop: int, checksum: int) -> int:
        """Return `checksum` continued over variants `start` to `stop`, as `read_rows` does."""
        _, checksum = self.read_rows(start, stop, checksum)
        return checksum


def short_fault(fault: object) -> str:
    """Return a library's error message as one short line."""
    one_line = " ".join(str(fault).split())
    return one_line[:MAX_FAULT_CHARACTERS]


def _checksum_of_slices(path: Path) -> int:
    """Return the CRC-32 of a few short slices, spread evenly over the file."""
    size = path.stat().st_size
    offsets = [size * number // N_SLICES for number in range(N_SLICES)]
    with path.open("rb") as file:
        slices = [os.pread(file.fileno(), SLICE_BYTES, offset) for offset in offsets]
    return zlib.crc32(b"".join(slices))
