"""The base of the formats that keep each variant's labels beside its genotypes.

Reading their labels takes a pass over the whole file, the survey. It leaves bookmarks, from which
reading can later resume. A site of the file becomes one variant for each of its alternate alleles.
"""

import os
import zlib
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from genofit.errors import UserError
from genofit.files import digest
from genofit.genotypes.dosages import ROUNDING_SLACK, dtype_of, nearest_calls
from genofit.genotypes.indexing import as_slice
from genofit.genotypes.positions import warn_if_unsorted
from genofit.genotypes.source import Source
from genofit.genotypes.variants import NO_ID, VariantRow, Variants, collect_variants
from genofit.wording import quote

# Bookmarks lie at least this many variants apart.
BOOKMARK_VARIANTS = 100
# A pass over a file that would take longer than this is left to a job.
LOGIN_SECONDS = 3


class Locus(NamedTuple):
    """One site of a file: its labels, and a function that decodes its genotypes."""

    chrom: str
    position: int
    id: str
    reference: str
    alternates: Sequence[str]
    # Given an allele's number (1 is the first alternate), it returns each sample's copies of it.
    # A missing value is NaN among floats, and -1 among integers.
    copies: Callable[[int], np.ndarray]
    cm: float = np.nan  # its position in centimorgans


class Bookmark(NamedTuple):
    """A point from which a file can be read. It is always at the first site of a position."""

    variant: int  # how many variants come before it
    site: int  # how many sites come before it
    chrom: str
    position: int


# Bookmarks come back from JSON as plain lists, so they are searched by their first entry.
_VARIANT_OF_BOOKMARK = itemgetter(0)

# A variant, as its site and the number of the allele that it counts.
SiteAllele = tuple[Locus, int]


@dataclass
class ReadCursor:
    """How far one thread has read a file."""

    process_id: int  # a forked process must not read on from its parent's open file
    next_variant: int
    remaining: Iterator[SiteAllele]


class Streamed(Source):
    """A source that is read site by site. A subclass gives `read_samples` and `sites`."""

    has_large_reader = True

    @abstractmethod
    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        """Yield the sites from a bookmark to the end, or all of them if `start` is None.

        Only a source that `seeks` is ever given a bookmark.
        """

    def surveyed_sites(self) -> Iterator[Locus]:
        """Yield all sites, for their labels alone. A subclass may skip the genotypes."""
        return self.sites(None)

    @property
    def seeks(self) -> bool:
        """Return False: unless a subclass knows better, the file is read from its start."""
        return False

    def identity(self) -> dict[str, Any]:
        """Return the files' identity, with a digest of the options and the sample IDs."""
        samples = self.read_samples()
        options = self.options
        reading = digest(options.values, options.ploidy, list(samples.fid), list(samples.iid))
        identity = super().identity() | {"reading": reading}
        if options.map_unit != "auto":  # stores of earlier releases record no unit
            identity["map_unit"] = options.map_unit
        if options.missing:
            identity["missing"] = sorted(options.missing)
        return identity

    def read_variants(self) -> Variants:
        """Return the labels of all variants, from a pass over the whole file."""
        variants = collect_variants(self.path, self._survey())
        if not len(variants):
            raise UserError(f"{self.path}: no variants.\nExport the file again.")
        warn_if_unsorted(self.path, variants)
        return variants

    def _survey(self) -> Iterator[VariantRow]:
        """Yield every variant's labels, and at the end leave the bookmarks in `notes`."""
        bookmarks: list[Bookmark] = []
        n_variants = 0
        previous_location = None
        # Equal alleles share one string, to save memory.
        interned: dict[str, str] = {}
        for site_number, site in enumerate(self.surveyed_sites()):
            location = (site.chrom, site.position)
            is_due = not bookmarks or n_variants >= bookmarks[-1].variant + BOOKMARK_VARIANTS
            if is_due and location != previous_location:
                bookmarks.append(Bookmark(n_variants, site_number, site.chrom, site.position))
            previous_location = location
            reference = interned.setdefault(site.reference, site.reference)
            for allele in site.alternates or [NO_ID]:
                n_variants += 1
                alternate = interned.setdefault(allele, allele)
                yield site.chrom, site.position, site.id, alternate, reference, site.cm
        self.notes["bookmarks"] = bookmarks if self.seeks else []

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing."""
        calls: np.ndarray = np.empty((len(variants), len(samples)), dtype_of(self.holds))
        columns = as_slice(samples)
        for row, variant in enumerate(variants.tolist()):
            site, allele = self._advance_to(variant)
            calls[row] = self._checked_copies(site, allele)[columns]
        return calls

    def read_rows(self, start: int, stop: int, checksum: int) -> tuple[np.ndarray, int]:
        """Return variants `start` to `stop` × all samples, and `checksum` continued over them.

        The checksum covers the labels too, as they have no file of their own to be digested.
        """
        calls: np.ndarray = np.empty((stop - start, self.shape[1]), dtype_of(self.holds))
        for row, variant in enumerate(range(start, stop)):
            site, allele = self._advance_to(variant)
            calls[row] = self._checked_copies(site, allele)
            labels = (site.chrom, site.position, site.id, site.reference, site.alternates)
            checksum = zlib.crc32(ascii(labels).encode(), checksum)
            checksum = zlib.crc32(calls[row], checksum)
        return calls, checksum

    def _checked_copies(self, site: Locus, allele: int) -> np.ndarray:
        """Return each sample's copies of an allele, with -1 where missing.

        A dosage outside 0 to the ploidy is refused. Under `values: calls`, dosages are rounded.
        """
        copies = site.copies(allele)
        if copies.dtype.kind == "i":
            return copies
        lowest = np.fmin.reduce(copies)
        highest = np.fmax.reduce(copies)
        if lowest < -ROUNDING_SLACK:
            raise self.beyond_ploidy(site, f"the dosage {lowest:g}")
        if highest > self.ploidy + ROUNDING_SLACK:
            raise self.beyond_ploidy(site, f"the dosage {highest:g}")
        dosages = np.clip(copies, 0, self.ploidy)
        dosages = np.fmax(dosages, -1)  # turns NaN into -1
        return nearest_calls(dosages) if self.options.values == "calls" else dosages

    def beyond_ploidy(self, site: Locus, excess: str) -> UserError:
        """Return the error for a site that has an `excess`, such as "a call of 4 alleles"."""
        return UserError(
            f"{self.where(site)} has {excess}, but the ploidy is {self.ploidy}.\n"
            "Set `genotype_options.ploidy` (for a scored cohort, under `predict.NAME`), "
            "or correct the file."
        )

    def where(self, site: Locus) -> str:
        """Return the words with which an error names the file and a site in it."""
        return f"{self.path}: variant {quote(site.id)} at {site.chrom}:{site.position}"

    def _advance_to(self, variant: int) -> SiteAllele:
        """Read the file up to this variant, and return its site and allele.

        Each thread of each process reads on from where it was, unless it has passed the variant
        or a bookmark is nearer.
        """
        bookmark = self._bookmark_before(variant)
        bookmarked_variant = bookmark.variant if bookmark else 0
        cursor = getattr(self._thread_state, "cursor", None)
        if (
            cursor is None
            or cursor.process_id != os.getpid()
            or not bookmarked_variant <= cursor.next_variant <= variant
        ):
            cursor = ReadCursor(os.getpid(), bookmarked_variant, self._variants_from(bookmark))
            self._thread_state.cursor = cursor
        n_skipped = variant - cursor.next_variant
        site_allele = next(islice(cursor.remaining, n_skipped, None), None)
        cursor.next_variant = variant + 1
        if site_allele is None:
            raise self.damaged(f"it ends before variant {variant + 1:,}")
        return site_allele

    def _bookmark_before(self, variant: int) -> Bookmark | None:
        """Return the last bookmark at or before a variant, or None for the start of the file."""
        bookmarks = self.notes.get("bookmarks", [])
        index = bisect_right(bookmarks, variant, key=_VARIANT_OF_BOOKMARK) - 1
        return Bookmark(*bookmarks[index]) if index > 0 else None

    def _variants_from(self, start: Bookmark | None) -> Iterator[SiteAllele]:
        """Yield each variant's site and allele, from a bookmark or else the start of the file.

        Every later bookmark must be met where the survey left it. If one is not, the file has
        changed or its index belongs to another, and an error is raised.
        """
        variant = start.variant if start else 0
        bookmarks_ahead = self._bookmarks_from(variant)
        bookmark = next(bookmarks_ahead, None)
        for site in self.sites(start):
            if bookmark and variant >= bookmark.variant:
                expected = (bookmark.variant, bookmark.chrom, bookmark.position)
                if (variant, site.chrom, site.position) != expected:
                    raise UserError(
                        f"{self.path}: the file has changed, or its index belongs to another.\n"
                        "Make the index anew, or delete it, and run again."
                    )
                bookmark = next(bookmarks_ahead, None)
            n_variants_at_site = max(len(site.alternates), 1)
            for allele in range(1, n_variants_at_site + 1):
                variant += 1
                yield site, allele

    def _bookmarks_from(self, variant: int) -> Iterator[Bookmark]:
        """Yield the bookmarks at or after a variant."""
        bookmarks = self.notes.get("bookmarks", [])
        first = bisect_left(bookmarks, variant, key=_VARIANT_OF_BOOKMARK)
        for index in range(first, len(bookmarks)):
            yield Bookmark(*bookmarks[index])
