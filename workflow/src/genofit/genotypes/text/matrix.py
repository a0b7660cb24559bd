"""A marker matrix: a table of numbers or letters, with markers in its rows or in its columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.errors import UserError
from genofit.files import digest
from genofit.genotypes.paths import is_file
from genofit.genotypes.source import Names, TableColumns
from genofit.genotypes.streamed import Bookmark, Locus
from genofit.genotypes.text.coding import AUTO, SHARE, Axis, CodingCheck, to_copies
from genofit.genotypes.text.grid import cell_picker, transposed
from genofit.genotypes.text.headings import ALLELE_PAIR_HEADINGS, ALT_HEADINGS, REF_HEADINGS
from genofit.genotypes.text.layout import TASSEL_MARKER_TAG, MatrixLayout
from genofit.genotypes.text.letters import LetterCalls, alphabet_of, count_allele, indel_alleles
from genofit.genotypes.text.marker_map import Location, LocationColumns
from genofit.genotypes.text.numbers import CellValues
from genofit.genotypes.text.split_markers import are_paired, has_dart_pair
from genofit.genotypes.text.tally import ValueTally
from genofit.genotypes.variants import (
    NO_ID,
    PLACEHOLDER_COUNTED,
    PLACEHOLDER_OTHER,
    UNSTATED_ALLELE,
    Variants,
)
from genofit.notices import warn
from genofit.tables.columns import label, number
from genofit.tables.forms import heading
from genofit.tables.raw_names import parse_raw_name
from genofit.tables.rows import cell_text
from genofit.tables.samples import Samples, named_samples
from genofit.wording import examples, quote

FILE_SUFFIXES = re.compile(r"\.(txt|csv|tsv|tab|dat|raw|traw|xlsx)(\.gz)?$", re.IGNORECASE)
RAW_HEADINGS = ["iid", "pat", "mat", "sex", "phenotype"]
# A cell that names a marker's two alleles, such as A/G or [A/G].
TWO_ALLELES = re.compile(r"\[?([A-Za-z+-]+)[/>|]([A-Za-z+-]+)\]?")


class AlleleColumns(NamedTuple):
    """Where a matrix names each marker's alleles. One column, such as of A/G, may name both."""

    other: int
    counted: int


class Matrix(MatrixLayout):
    """A table whose first columns hold labels, and whose other cells hold genotypes.

    Its notes give the `alphabet` of its letters, or None for numbers. Numbers have a
    `stated_coding`, which may be "auto", and once they have all been seen, a `coding`.
    """

    suffix = ".csv"
    supported_options = ("ploidy", "map", "map_unit", "coding", "missing")
    min_columns = 2

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return the path if it is a file with the suffix of a table."""
        if FILE_SUFFIXES.search(name) and is_file(name):
            return Path(name)
        return None

    def resolve_layout(self, samples: Names, markers: Names) -> None:
        """Note how the matrix is laid out, and how its genotypes are written."""
        super().resolve_layout(samples, markers)
        self._note_spelling()

    def set_aside(self, tables: TableColumns) -> None:
        """Leave out the study's traits and covariates, and note how the rest is written."""
        super().set_aside(tables)
        self._note_spelling()

    def _note_spelling(self) -> None:
        """Note whether the first genotypes are letters, and any coding that is stated for them."""
        spellings = self.first_genotypes()
        for code in self.options.missing:
            del spellings[code]
        self.notes["alphabet"] = alphabet_of(spellings)
        # A coding is meant for the matrices of numbers that are listed with one of letters.
        coding = AUTO if self.notes["alphabet"] else self.options.coding
        is_tassels = heading(self.header[0]) == TASSEL_MARKER_TAG and not self.notes["alphabet"]
        if is_tassels and coding == AUTO:
            # Other programs put TASSEL's tags over copies, or over -1, 0 and 1.
            values = [number(cell.strip()) or 0 for cell in spellings]
            if all(-0.5 < value < 1.5 or value == -9 for value in values):
                coding = SHARE
        self.notes["stated_coding"] = coding

    def identity(self) -> dict[str, Any]:
        """Return the files' identity, with the coding and the markers left out, if there are any.

        Without those it is what it was in the second release, whose stores therefore still serve.
        """
        identity = super().identity()
        if self.notes["stated_coding"] != AUTO:
            identity["coding"] = self.notes["stated_coding"]
        note = "other_lines" if self.notes["markers_in_rows"] else "other_columns"
        if self.notes[note]:
            identity["not_markers"] = digest(self.notes[note])
        return identity

    def estimate(self) -> int | None:
        """Return about how many markers there are, or None if a login node can read the table."""
        n_rows = self.estimated_rows()
        if not n_rows:
            return None
        # Numbers are taken for dosages until they have been seen.
        self.notes["holds"] = "calls" if self.notes["alphabet"] and self.ploidy == 2 else "dosages"
        return n_rows if self.notes["markers_in_rows"] else len(self.column_names)

    def read_samples(self) -> Samples:
        """Return the samples that the header names, or that the rows do, with any FIDs."""
        return self._samples

    @cached_property
    def _samples(self) -> Samples:
        if self.notes["markers_in_rows"]:
            return named_samples(self.path, self.column_names)
        fid_column = self.label_column(("fid",))
        other_lines = set(self.notes["other_lines"])
        iids = []
        fids = []
        for line, cells in self.row_starts(max(self.name_column, fid_column or 0) + 1):
            if line in other_lines:
                continue
            iids.append(self.row_name(cells))
            if fid_column is not None:
                fids.append(cell_text(cells, fid_column))
        return named_samples(self.path, iids, fids or None)

    def read_variants(self) -> Variants:
        """Return the labels of all markers, from a pass over the whole file."""
        variants = super().read_variants()
        # A .traw's alleles, and letters, have always been matched as they are named.
        is_traw = self.label_column(("counted",)) is not None
        if self._allele_columns and not is_traw and not self.notes["alphabet"]:
            return replace(variants, has_allele_columns=True)
        return variants

    def surveyed_sites(self) -> Iterator[Locus]:
        """Yield every marker for its labels. Then note how values are coded, and check the map."""
        self._check_paired_names()
        if self.notes["alphabet"]:
            self.notes["holds"] = "calls" if self.ploidy == 2 else "dosages"
            sites = self.sites(None)
        else:
            sites = self._surveyed_number_sites()
        n_markers = 0
        unmapped_markers = []
        dart_names = []
        for site in sites:
            n_markers += 1
            if self.options.map and site.id not in self.locations:
                unmapped_markers.append(site.id)
            if "|F|" in site.id:
                dart_names.append(site.id)
            yield site
        if unmapped_markers:
            self._report_unmapped(unmapped_markers, n_markers)
        if has_dart_pair(dart_names):
            raise UserError(
                f"{self.path} comes from a DArT report with two rows for each marker, one for "
                "each allele.\nGive the report as DArT sent it, neither sorted nor filtered. To "
                "leave markers out, use `variants.exclude`."
            )

    def _check_paired_names(self) -> None:
        """Refuse lone letters that have two columns or rows for each marker; warn of numbers."""
        markers_in_rows = self.notes["markers_in_rows"]
        names = list(self._names_by_place(of_rows=markers_in_rows).values())
        if not are_paired(names):
            return
        noun = "rows" if markers_in_rows else "columns"
        problem = (
            f"{self.path} seems to have two {noun} for each marker, one for each allele "
            f"({examples(names[:2])})."
        )
        if self.has_lone_letters():
            raise UserError(
                f"{problem}\ngenofit does not read that form. Join each two into one call, such "
                "as AG. If they are different markers, write each call with two letters."
            )
        if not self.notes["alphabet"] and len(names) > 2:
            advice = "Each is read as a marker. If that is wrong, give one count for each marker."
            warn("doubtful_genotypes", f"{problem} {advice}")

    def _surveyed_number_sites(self) -> Iterator[Locus]:
        """Yield every marker of a matrix of numbers for its labels, and then judge its values."""
        markers_in_rows = self.notes["markers_in_rows"]
        tally = ValueTally(len(self.genotype_columns), self.ploidy)
        row_names = []
        for line, cells, values in self._parsed_rows(CellValues(self.options.missing).of_row):
            tally.add(line, values)
            row_names.append(self.row_name(cells))
            if markers_in_rows:
                yield self._number_site_of_row(line, cells, values)
        tally.flush()
        rows = Axis("row", row_names, tally.by_row, are_samples=not markers_in_rows)
        columns = Axis("column", self.column_names, tally.by_column, are_samples=markers_in_rows)
        markers, samples = (rows, columns) if markers_in_rows else (columns, rows)
        check = CodingCheck(self.path, self.options, tally, markers=markers, samples=samples)
        self.notes |= check.conclude(self.notes["stated_coding"])
        if not markers_in_rows:
            # The survey never asks for genotypes, so the matrix need not be transposed.
            no_values = np.empty(0, np.float32)
            for name in self.column_names:
                yield self._with_raw_alleles(self._number_site_of_column(name, no_values))

    def _report_unmapped(self, unmapped_markers: list[str], n_markers: int) -> None:
        """Warn of the markers that the map lacks, or raise an error if it lacks them all."""
        problem = (
            f"{self.options.map} lacks {len(unmapped_markers):,} of the {n_markers:,} markers "
            f"of {self.path} ({examples(unmapped_markers)})."
        )
        if len(unmapped_markers) == n_markers:
            raise UserError(f"{problem}\nSpell them alike: it has {examples(self.locations)}.")
        warn("unmapped_markers", f"{problem} They are put on chromosome 0.")

    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        """Yield a site for each marker, always from the first.

        A .raw's markers keep their whole headings here, as the checksums of stores cover those.
        """
        if self.notes["alphabet"]:
            yield from self._letter_sites()
            return
        rows = self._parsed_rows(CellValues(self.options.missing).of_row)
        if self.notes["markers_in_rows"]:
            for line, cells, values in rows:
                yield self._number_site_of_row(line, cells, values)
            return
        columns = transposed(values for _, _, values in rows)
        for name, values in zip(self.column_names, columns, strict=True):
            yield self._number_site_of_column(name, values)

    def _parsed_rows(
        self, parse: Callable[[Sequence[str]], np.ndarray]
    ) -> Iterator[tuple[int, list[str], np.ndarray]]:
        """Yield each row's line number, all its cells, and what `parse` makes of its genotypes."""
        pick_genotypes = cell_picker(self.genotype_columns)
        for line, cells in self.genotype_rows():
            genotypes = pick_genotypes(cells)
            try:
                values = parse(genotypes)
            except ValueError as error:
                raise self._no_genotype(line, genotypes, bad_cell=error.args[0]) from None
            yield line, cells, values

    def _no_genotype(
        self, line: int, genotypes: Sequence[str], bad_cell: str, listed: str = ""
    ) -> UserError:
        """Return the error for a cell, among the `genotypes` on a line, that is no genotype.

        `listed` is the alleles that the line names, such as A/G.
        """
        column_name = self.column_names[genotypes.index(bad_cell)]
        where = f"{self.path}, line {line}, column {quote(column_name)}: {quote(bad_cell)}"
        if self.notes["alphabet"]:
            return UserError(f"{where} is not a call.\n{self._letters.advice(bad_cell, listed)}")
        return UserError(
            f"{where} is not a number, as the other genotypes are.\nIf it marks a missing call, "
            "list it in `genotype_options.missing`. If its row or column holds no genotypes, "
            "remove that."
        )

    def _number_site_of_row(self, line: int, cells: list[str], values: np.ndarray) -> Locus:
        """Return the marker whose numbers are in one row."""
        chrom, position, cm = self._location_of_row(line, cells)
        other, counted = self._alleles_in_row(cells) or (PLACEHOLDER_OTHER, PLACEHOLDER_COUNTED)
        copies = partial(self._copies, values)
        return Locus(chrom, position, self.row_name(cells), other, [counted], copies, cm)

    def _number_site_of_column(self, name: str, values: np.ndarray) -> Locus:
        """Return the marker whose numbers are in one column, which only the map can locate."""
        chrom, position, cm = self.locations.get(name, Location())
        copies = partial(self._copies, values)
        return Locus(chrom, position, name, PLACEHOLDER_OTHER, [PLACEHOLDER_COUNTED], copies, cm)

    def _copies(self, values: np.ndarray, allele: int) -> np.ndarray:
        """Return a marker's values as copies of its one counted allele, with NaN where missing."""
        return to_copies(values, self.notes["coding"], self.ploidy)

    @cached_property
    def _is_raw(self) -> bool:
        """Return whether PLINK wrote the matrix, so that each marker's name ends in its allele."""
        has_headings = all(self.label_column((name,)) is not None for name in RAW_HEADINGS)
        is_named_raw = ".raw" in self.path.suffixes
        return (has_headings or is_named_raw) and all(map(parse_raw_name, self.column_names))

    def _with_raw_alleles(self, site: Locus) -> Locus:
        """Return a site of a .raw with the ID and alleles in its name, and any other as it is.

        The map may name it in either way.
        """
        raw_name = parse_raw_name(site.id) if self._is_raw else None
        if raw_name is None:
            return site
        if site.id in self.locations:
            self.locations.setdefault(raw_name.id, self.locations[site.id])
        chrom, position, cm = self.locations.get(raw_name.id, Location())
        other = raw_name.other or UNSTATED_ALLELE
        return Locus(chrom, position, raw_name.id, other, [raw_name.counted], site.copies, cm)

    @cached_property
    def _letters(self) -> LetterCalls:
        return LetterCalls(self.notes["alphabet"], self.options.missing, self.ploidy)

    def _letter_sites(self) -> Iterator[Locus]:
        """Yield a site for each marker of a matrix of letters."""
        if not self.notes["markers_in_rows"]:
            yield from self._letter_sites_of_columns()
            return
        pick_calls = cell_picker(self.genotype_columns)
        for line, cells in self.genotype_rows():
            calls = pick_calls(cells)
            location = self._location_of_row(line, cells)
            alleles = self._alleles_in_row(cells) or ()
            listed = "/".join(alleles)
            if not indel_alleles(listed):
                listed = "/".join(allele for allele in alleles if len(allele) == 1)
            try:
                site = self._letter_site(self.row_name(cells), location, listed, calls)
            except ValueError as error:
                raise self._no_genotype(line, calls, error.args[0], listed=listed) from None
            yield site

    def _letter_sites_of_columns(self) -> Iterator[Locus]:
        """Yield a site for each column of letters. They are transposed as numbered spellings."""
        spellings: list[str] = []
        number_of_spelling: dict[str, int] = {}

        def numbered(calls: Sequence[str]) -> np.ndarray:
            for call in set(calls).difference(number_of_spelling):
                self._letters.genotype(call, [])  # refuses what is no call, while its line is known
                number_of_spelling[call] = len(spellings)
                spellings.append(call)
            return np.fromiter(map(number_of_spelling.__getitem__, calls), np.int32, len(calls))

        columns = transposed(numbers for _, _, numbers in self._parsed_rows(numbered))
        for name, numbers in zip(self.column_names, columns, strict=True):
            calls = list(map(spellings.__getitem__, numbers.tolist()))
            yield self._letter_site(name, self.locations.get(name, Location()), "", calls)

    def _letter_site(
        self, name: str, location: Location, listed: str, calls: Sequence[str]
    ) -> Locus:
        """Return the site with these calls. `listed` is its alleles, such as A/G, or is empty."""
        alleles, genotype_of_call = self._letters.read_site(calls, listed)
        reference, *alternates = alleles
        copies = partial(count_allele, calls, genotype_of_call, alternates, self.ploidy)
        chrom, position, cm = location
        return Locus(chrom, position, name, reference, alternates, copies, cm)

    @cached_property
    def _allele_columns(self) -> AlleleColumns | None:
        """Return the columns COUNTED and ALT, or REF and ALT, or one of alleles; or else None."""
        counted = self.label_column(("counted",))
        reference = self.label_column(REF_HEADINGS)
        alternate = self.label_column(ALT_HEADINGS)
        both = self.label_column(("alleles", "allele"))
        if not self.notes["markers_in_rows"]:
            return None
        if counted is not None and alternate is not None:
            return AlleleColumns(other=alternate, counted=counted)
        if reference is not None and alternate is not None:
            return AlleleColumns(other=reference, counted=alternate)
        if both is not None and any(map(TWO_ALLELES.search, self.head_cells([both]))):
            return AlleleColumns(other=both, counted=both)
        if self.notes["alphabet"]:
            # Letters show what is counted, so it does no harm that these headings do not.
            for first_heading, second_heading in ALLELE_PAIR_HEADINGS:
                first = self.label_column((first_heading,))
                second = self.label_column((second_heading,))
                if first is not None and second is not None:
                    return AlleleColumns(other=first, counted=second)
        return None

    def _alleles_in_row(self, cells: list[str]) -> tuple[str, str] | None:
        """Return the other and the counted allele that a marker's row names, or else None."""
        columns = self._allele_columns
        if columns is None:
            return None
        if columns.other == columns.counted:
            pair = TWO_ALLELES.fullmatch(label(cells[columns.other]) or "")
            return (pair[1], pair[2]) if pair else None
        return label(cells[columns.other]) or NO_ID, label(cells[columns.counted]) or NO_ID

    @cached_property
    def _location_columns(self) -> LocationColumns:
        """Return the columns that locate each row's marker. The first rows tell their unit."""
        genotype_columns = set(self.genotype_columns)
        label_header = [
            "" if column in genotype_columns else name for column, name in enumerate(self.header)
        ]
        columns = LocationColumns.of_header(label_header)
        return columns.in_unit(self.options.map_unit, self.header, self.first_genotype_rows())

    @property
    def may_have_cm(self) -> bool:
        """Return whether there is a map, or a column of centimorgans."""
        return super().may_have_cm or self._location_columns.cm is not None

    def _location_of_row(self, line: int, cells: list[str]) -> Location:
        """Return the location of a row's marker. The map's is preferred to the row's own."""
        [location_in_row] = self._location_columns.locations(self.path, [(line, cells)])
        return self.locations.get(self.row_name(cells), location_in_row)
