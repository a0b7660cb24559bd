"""The bases of the formats that are known by their first lines, and that a map may locate.

Laboratories list markers by name or by quality. These sources give them in the genome's order, so
that a chunk is a region.
"""

import math
import os
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.chromosomes import chromosome_key, natural_order
from genofit.genotypes.streamed import LOGIN_SECONDS, Bookmark, Locus, Streamed
from genofit.genotypes.text.marker_map import Location, read_map
from genofit.genotypes.variants import NO_ID
from genofit.notices import warn
from genofit.wording import examples

# gzip shrinks such a file by about this factor.
GZIP_RATIO = 8


class Marker(NamedTuple):
    """A marker's labels. Without names for its alleles, it gets those of a marker matrix."""

    name: str
    location: Location
    other_allele: str = "REF"
    counted_allele: str = "ALT"

    def locus(self, copies: np.ndarray) -> Locus:
        """Return the marker as a site, given each sample's copies of its counted allele."""
        chrom, position, cm = self.location
        alternates = [] if self.counted_allele == NO_ID else [self.counted_allele]
        return Locus(
            chrom, position, self.name, self.other_allele, alternates, lambda _: copies, cm
        )


class LabFile(Streamed):
    """A diploid source. A subclass gives `claims`, `read_samples`, `read_markers` and `sites`."""

    suffix = ".txt"
    supported_options = ("map", "map_unit")
    bytes_per_marker = 900

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return None, as no name tells these formats."""
        return None

    @abstractmethod
    def read_markers(self) -> list[Marker]:
        """Return the markers in the file's order, from a pass that checks every call."""

    @cached_property
    def marker_map(self) -> dict[str, Location]:
        """Return each marker's location by `genotype_options.map`. It is empty without a map."""
        return read_map(Path(self.options.map), self.options.map_unit) if self.options.map else {}

    @property
    def own_unit(self) -> str:
        """Return the unit of the file's own positions. Given a map, `map_unit` is the map's."""
        return "auto" if self.options.map else self.options.map_unit

    @property
    def text_bytes(self) -> int:
        """Return about how long the file is once it is unpacked."""
        size = self.path.stat().st_size
        return size * GZIP_RATIO if self.path.suffix == ".gz" else size

    def is_slow(self, n_calls: float) -> bool:
        """Return whether so many calls would take too long to read on a login node."""
        return n_calls * self.seconds_per_call > LOGIN_SECONDS

    def surveyed_sites(self) -> Iterator[Locus]:
        """Yield every marker for its labels, having checked that the map has them."""
        markers = self.read_markers()
        if self.options.map:
            self._report_unmapped([marker.name for marker in markers])
        no_calls = np.empty(0, np.int8)
        for _, marker in self.in_genome_order(markers):
            yield marker.locus(no_calls)

    def in_genome_order(self, markers: Sequence[Marker]) -> list[tuple[int, Marker]]:
        """Return each marker with its index among `markers`, sorted by chromosome and position.

        The map's location replaces a marker's own. Markers at one location keep their order.
        """
        located = [
            marker._replace(location=self.marker_map.get(marker.name, marker.location))
            for marker in markers
        ]
        return sorted(enumerate(located), key=lambda entry: _sort_key(entry[1].location))

    def _report_unmapped(self, names: list[str]) -> None:
        """Warn of the markers that the map lacks, or raise an error if it lacks them all."""
        unmapped = [name for name in names if name not in self.marker_map]
        problem = (
            f"{self.options.map} lacks {len(unmapped):,} of the {len(names):,} markers "
            f"of {self.path} ({examples(unmapped)})."
        )
        if unmapped and len(unmapped) == len(names):
            raise UserError(f"{problem}\nSpell them alike: it has {examples(self.marker_map)}.")
        if unmapped:
            fate = "Unless the file itself locates them, they are put on chromosome 0."
            warn("unmapped_markers", f"{problem} {fate}")


class MarkerRowsFile(LabFile):
    """A file that keeps each marker's calls together. A subclass gives `marker_rows`."""

    seconds_per_call = 3e-7

    @abstractmethod
    def marker_rows(self) -> Iterator[tuple[Marker, np.ndarray]]:
        """Yield each marker with every sample's copies as int8, -1 if missing, in file order."""

    def read_markers(self) -> list[Marker]:
        """Return the markers in the file's order, from a pass that checks every call."""
        return [marker for marker, _ in self.marker_rows()]

    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        """Yield a site for each marker. The calls wait in a temporary file to be sorted."""
        n_samples = self.shape[1]
        markers = []
        with tempfile.TemporaryFile() as spool:
            for marker, copies in self.marker_rows():
                markers.append(marker)
                spool.write(copies.tobytes())
            spool.flush()
            for row, marker in self.in_genome_order(markers):
                row_bytes = os.pread(spool.fileno(), n_samples, row * n_samples)
                yield marker.locus(np.frombuffer(row_bytes, np.int8))


def _sort_key(location: Location) -> tuple[Any, int, float]:
    """Return a key that sorts by chromosome, then base pairs, then centimorgans."""
    cm = math.inf if math.isnan(location.cm) else location.cm
    return _chromosome_order(location.chrom), location.position, cm


@cache
def _chromosome_order(name: str) -> Any:
    """Return a chromosome's key in the natural order, which is the same for all its spellings."""
    return natural_order(chromosome_key(name))
