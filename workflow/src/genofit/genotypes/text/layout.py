"""Which way a marker matrix lies, and which of its rows and columns hold no genotypes."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from genofit.errors import ConfigError, UserError
from genofit.genotypes.source import Names, TableColumns
from genofit.genotypes.text.grid import Grid
from genofit.genotypes.text.headings import (
    ALLELE_PAIR_HEADINGS,
    CHROM_HEADINGS,
    CM_HEADINGS,
    HAPMAP_HEADINGS,
    MARKER_FACT_HEADINGS,
    MARKER_HEADINGS,
    MARKER_STATISTIC_HEADINGS,
    NAME_LIKE_HEADINGS,
    PEDIGREE_HEADINGS,
    POSITION_HEADINGS,
    SAMPLE_FACT_HEADINGS,
    find_column,
)
from genofit.genotypes.text.letters import alphabet_of
from genofit.genotypes.text.likeness import CellKinds
from genofit.genotypes.text.marker_map import Location, read_map
from genofit.genotypes.text.unread import refuse_unread_format
from genofit.notices import SampleIds, warn
from genofit.tables.forms import ID_HEADINGS, heading
from genofit.tables.raw_names import parse_raw_name
from genofit.tables.rows import Row, cell_text
from genofit.wording import examples, quote

log = logging.getLogger(__name__)

_LOCATING_HEADINGS = {*MARKER_HEADINGS, *CHROM_HEADINGS, *POSITION_HEADINGS, *MARKER_FACT_HEADINGS}
# The columns of labels with which a matrix may start, whichever way it lies.
LABEL_HEADINGS = {*_LOCATING_HEADINGS, *PEDIGREE_HEADINGS, *ID_HEADINGS}
# Among the samples, such a name stands for a fact about each marker.
NOT_SAMPLES = {*_LOCATING_HEADINGS, *HAPMAP_HEADINGS, *MARKER_STATISTIC_HEADINGS}
# Among the markers, such a name stands for a fact about each sample.
NOT_MARKERS = {*PEDIGREE_HEADINGS, *SAMPLE_FACT_HEADINGS, *ID_HEADINGS}
# These are left out without a warning, though their cells often look like genotypes.
_SURE_LABELS = {*CHROM_HEADINGS, *POSITION_HEADINGS, *CM_HEADINGS, "strand"}
# TASSEL starts a header of markers with this, and gives each sample a row.
TASSEL_MARKER_TAG = "<marker>"
# `plink --export AD` follows each marker's column with one of heterozygosity, named with this.
HETEROZYGOSITY_SUFFIX = "_HET"
# A header of these alone, some of them twice, is a first row of genotypes.
GENOTYPE_SPELLINGS = {"-1", "0", "1", "2", "9", "NA"}


class MatrixLayout(Grid):
    """A table with markers on one side and samples on the other.

    Its notes say whether it has `markers_in_rows`. They list the `other_columns` after the first
    labels, and the `other_lines`, that hold no genotypes, and the `table_columns` of the study.
    """

    @cached_property
    def _first_labels(self) -> list[str]:
        """Return the headings of the columns of labels with which the matrix starts.

        They are the first column, and those straight after it that are headed as labels. At least
        one column is left for genotypes.
        """
        for column in range(1, len(self.header)):
            if heading(self.header[column]) not in LABEL_HEADINGS:
                return self.header[:column]
        return self.header[:-1]

    @cached_property
    def genotype_columns(self) -> list[int]:
        """Return the indices of the columns that hold genotypes."""
        other_columns = set(self.notes["other_columns"])
        columns = range(len(self._first_labels), len(self.header))
        return [column for column in columns if column not in other_columns]

    @cached_property
    def column_names(self) -> list[str]:
        """Return the headings of the columns of genotypes, which name samples or markers."""
        return [self.header[column] for column in self.genotype_columns]

    def label_column(self, headings: tuple[str, ...]) -> int | None:
        """Return the first column without genotypes that has one of these headings, or None."""
        columns = [*range(len(self._first_labels)), *self.notes["other_columns"]]
        index = find_column([self.header[column] for column in columns], headings)
        return None if index is None else columns[index]

    @cached_property
    def name_column(self) -> int:
        """Return the index of the column that names each row. Failing a heading, it is 0."""
        for headings in (("iid",), ("alleleid",), MARKER_HEADINGS, ID_HEADINGS):
            column = find_column(self._first_labels, headings)
            if column is not None:
                return column
        return 0

    def row_name(self, cells: list[str]) -> str:
        """Return the name of the marker or sample whose row this is."""
        return cell_text(cells, self.name_column)

    @cached_property
    def locations(self) -> dict[str, Location]:
        """Return each marker's location by `genotype_options.map`. It is empty without a map."""
        return read_map(Path(self.options.map), self.options.map_unit) if self.options.map else {}

    def resolve_layout(self, samples: Names, markers: Names) -> None:
        """Note which way the matrix lies, and which rows and columns its headings rule out."""
        refuse_unread_format(self.path)
        self._refuse_other_tables()
        markers_in_rows = self._find_markers_in_rows(samples, markers)
        self.notes["markers_in_rows"] = markers_in_rows
        self.notes |= {"other_columns": [], "other_lines": [], "table_columns": []}
        sample_names = self._names_by_place(of_rows=not markers_in_rows)
        marker_names = self._names_by_place(of_rows=markers_in_rows)
        not_samples = {
            index: name
            for index, name in sample_names.items()
            if heading(name) in NOT_SAMPLES and name not in samples()
        }
        not_markers = {
            index: name
            for index, name in marker_names.items()
            if heading(name) in NOT_MARKERS and name not in self.locations
        }
        alleles = self._allele_pair(sample_names, samples)
        not_samples = {index: name for index, name in not_samples.items() if index not in alleles}
        # The review compares what is left out with the cells that remain.
        self._leave_out(not_markers | _heterozygosities(marker_names), of_rows=markers_in_rows)
        self._leave_out(not_samples | alleles, of_rows=not markers_in_rows)
        self._review_left_out(not_samples, are_samples=True)
        self._review_left_out(not_markers, are_samples=False)
        if alleles and self.has_lone_letters():
            self._warn_of_left_out(list(alleles.values()), are_samples=True)
        if not self.genotype_columns:
            raise self._no_genotype_columns()

    @cached_property
    def _cell_kinds(self) -> CellKinds:
        return CellKinds(self.ploidy, self.options.missing)

    def has_lone_letters(self) -> bool:
        """Return whether each of the first genotypes that is not missing is a single letter."""
        spellings = self._cell_kinds.known(self.first_genotypes()) - {"0"}
        return bool(spellings) and all(len(text) == 1 and text.isalpha() for text in spellings)

    def _first_cells(self, index: int, *, of_row: bool) -> list[str]:
        """Return the genotypes' cells on line `index`, or else the first ones of that column."""
        if of_row:
            cells = dict(self.head.rows)[index]
            return [cell_text(cells, column) for column in self.genotype_columns]
        return [cell_text(cells, index) for _, cells in self.first_genotype_rows()]

    def _allele_pair(self, sample_names: dict[int, str], samples: Names) -> dict[int, str]:
        """Return the two names among the samples', such as A1 and A2, that hold alleles, if any."""
        of_rows = not self.notes["markers_in_rows"]
        index_of_heading = {heading(name): index for index, name in sample_names.items()}
        for headings in ALLELE_PAIR_HEADINGS:
            if not all(name in index_of_heading for name in headings):
                continue
            indices = [index_of_heading[name] for name in headings]
            pair = {index: sample_names[index] for index in indices}
            if len(sample_names) == len(pair) or any(name in samples() for name in pair.values()):
                continue
            first_cells, second_cells = (self._first_cells(index, of_row=of_rows) for index in pair)
            if self._cell_kinds.are_allele_pairs(first_cells, second_cells):
                return pair
        return {}

    def _review_left_out(self, names_by_place: dict[int, str], *, are_samples: bool) -> None:
        """Of these rows or columns, put back or warn of those whose cells look like genotypes.

        One is put back if it holds calls, and its name is one that a sample or marker may have.
        """
        if not names_by_place:
            return
        of_rows = are_samples != self.notes["markers_in_rows"]
        spellings = self.first_genotypes()
        fitting_kinds = {"counts", self._cell_kinds.kind(spellings)} - {None}
        if alphabet_of(spellings):
            fitting_kinds = {"letters"}
        if not self.genotype_columns:
            fitting_kinds = {"letters", "counts"}
        doubtful_names = []
        left_out_names = dict(names_by_place)
        for index, name in names_by_place.items():
            kind = self._cell_kinds.kind(self._first_cells(index, of_row=of_rows))
            if kind not in fitting_kinds or heading(name) in _SURE_LABELS:
                continue
            if heading(name) in NAME_LIKE_HEADINGS and kind != "dosages":
                self.notes["other_lines" if of_rows else "other_columns"].remove(index)
                self._forget_columns()
                del left_out_names[index]
            else:
                doubtful_names.append(name)
        if left_out_names:
            log.info("%s: %s hold no genotypes.", self.path, examples(left_out_names.values(), 8))
        if doubtful_names:
            self._warn_of_left_out(doubtful_names, are_samples=are_samples)

    def _warn_of_left_out(self, names: list[str], *, are_samples: bool) -> None:
        """Warn that these rows or columns are left out, though they might hold genotypes."""
        noun = "sample" if are_samples else "marker"
        warn(
            "doubtful_labels",
            f"{self.path}: what is named ",
            SampleIds(names, 8) if are_samples else examples(names, 8),
            f" is left out for its name, though its cells could be genotypes. If it is a {noun}, "
            "rename it. If not, removing it ends this warning.",
        )

    def set_aside(self, tables: TableColumns) -> None:
        """Leave out the markers that are named as a trait, a covariate or the like, and warn."""
        markers_in_rows = self.notes["markers_in_rows"]
        marker_names = self._names_by_place(of_rows=markers_in_rows)
        folded_names = {name.casefold() for name in marker_names.values()}
        table_names = {name.casefold() for name in tables.named}
        for table in tables.tables():
            headings = {name.casefold() for name in table.headings}
            is_marker_sheet = 2 * len(headings & folded_names) > len(folded_names)
            if not is_marker_sheet:
                table_names |= headings
            elif table.unset_key:
                raise ConfigError(
                    table.unset_key,
                    f"{table.path} holds the markers too, so it is not clear which of its columns "
                    "are none.\nList them here.",
                )
        self.notes["table_columns"] = sorted(table_names)
        strays = {
            index: name for index, name in marker_names.items() if name.casefold() in table_names
        }
        if not strays:
            return
        self._leave_out(strays, of_rows=markers_in_rows)
        if not self.genotype_columns:
            raise self._no_genotype_columns()
        kept_names = [name for index, name in marker_names.items() if index not in strays]
        warn(
            "traits_among_markers",
            f"{self.path}: what the study uses as a trait or covariate is not read as a marker "
            f"({examples(strays.values(), 8)}). All else is ({examples(kept_names)}), so remove "
            "any other trait or covariate from this file.",
        )

    def _names_by_place(self, *, of_rows: bool) -> dict[int, str]:
        """Return the first rows' names by line, or all columns' by index, less those left out."""
        if of_rows:
            return {line: self.row_name(cells) for line, cells in self.first_genotype_rows()}
        return dict(zip(self.genotype_columns, self.column_names, strict=True))

    def first_genotype_rows(self) -> list[Row]:
        """Return the rows of the file's head that lie under the header and are not left out."""
        other_lines = set(self.notes["other_lines"])
        return [(line, cells) for line, cells in self.head.rows[1:] if line not in other_lines]

    def _leave_out(self, names_by_place: dict[int, str], *, of_rows: bool) -> None:
        """Note that these lines, or else these columns, hold no genotypes."""
        if not names_by_place:
            return
        note = "other_lines" if of_rows else "other_columns"
        self.notes[note] = sorted([*self.notes[note], *names_by_place])
        self._forget_columns()

    def _forget_columns(self) -> None:
        """Drop the cached lists of columns, since those that are left out have changed."""
        for cached_name in ("genotype_columns", "column_names"):
            vars(self).pop(cached_name, None)

    def _no_genotype_columns(self) -> UserError:
        """Return the error for a matrix all of whose columns are left out."""
        return UserError(f"{self.path}: no column holds genotypes.\nName a file of genotypes.")

    def genotype_rows(self) -> Iterator[Row]:
        """Yield the line number and cells of each row that holds genotypes.

        Only rows of the file's head can be left out, as the plan may have read no others. A later
        row with the name of a trait or of a statistic is refused.
        """
        other_lines = set(self.notes["other_lines"])
        last_head_line, _ = self.head.rows[-1]
        markers_in_rows = self.notes["markers_in_rows"]
        table_names = set(self.notes["table_columns"] if markers_in_rows else ())
        ruled_out = set(SAMPLE_FACT_HEADINGS if markers_in_rows else MARKER_STATISTIC_HEADINGS)
        for line, cells in self.rows():
            name = self.row_name(cells)
            is_stray = heading(name) in ruled_out or name.casefold() in table_names
            if is_stray and heading(name) in NAME_LIKE_HEADINGS:
                kind = self._cell_kinds.kind(cells[column] for column in self.genotype_columns)
                is_stray = kind not in ("letters", "counts") or name.casefold() in table_names
            if is_stray and line > last_head_line and name not in self.locations:
                raise UserError(
                    f"{self.path}, line {line}: {quote(name)} is the name of a trait, a covariate "
                    "or a statistic.\nRemove this row, or rename it if it holds genotypes."
                )
            if line not in other_lines:
                yield line, cells

    def first_genotypes(self) -> Counter[str]:
        """Return how often each spelling occurs among the first genotypes of the file."""
        return self.head_cells(self.genotype_columns, self.first_genotype_rows())

    def _refuse_other_tables(self) -> None:
        """Refuse a VCF, a cross in R/qtl's format, and a matrix that has no header."""
        _, header_cells = self.head.rows[0]
        _, first_row = self.head.rows[1]
        if header_cells[0].startswith("#CHROM"):
            raise self.damaged("it looks like a VCF, whose name should end in .vcf")
        names = self.header[1:]
        if len(names) > len(set(names)) and set(names) <= GENOTYPE_SPELLINGS:
            raise UserError(
                f"{self.path} has no header.\nAdd a first line that names each column, and see "
                "that the first column names each row."
            )
        is_unnamed = not self.row_name(first_row) and bool(first_row[-1].strip())
        if is_unnamed and not {"A", "B", "H"}.isdisjoint(self.head.rows[-1][1]):
            raise UserError(
                f"{self.path} looks like a cross for R/qtl, a format that genofit does not read.\n"
                "Keep only its header and its samples' rows, and of those the column of IDs, "
                "headed `sample`, and then the markers. That is a marker matrix."
            )

    def _find_markers_in_rows(self, samples: Names, markers: Names) -> bool:
        """Return whether the markers are in the rows, or raise an error if nothing tells."""
        if heading(self.header[0]) == TASSEL_MARKER_TAG:
            return False
        row_names = {self.row_name(cells) for _, cells in self.head.rows[1:] if len(cells) > 1}
        markers_in_rows = self._markers_in_rows_by_names(row_names, samples, markers)
        if markers_in_rows is None:
            markers_in_rows = self._markers_in_rows_by_heading()
        if markers_in_rows is None:
            column_names = self.header[len(self._first_labels) :]
            raise UserError(
                f"{self.path}: cannot tell whether the samples are in its columns "
                f"({examples(column_names)}) or its rows ({examples(sorted(row_names))}).\n"
                "Head the first column `marker` or `sample`, and check that the phenotypes use "
                "the same IDs."
            )
        return markers_in_rows

    def _markers_in_rows_by_names(
        self, row_names: set[str], samples: Names, markers: Names
    ) -> bool | None:
        """Return whether the rows are markers, going by names in other files; None if unclear.

        The known samples are tried first, then the map's markers, then the known markers. Names
        decide if they occur on just one side of the matrix.
        """
        side_of_samples = self._side_with(samples(), row_names)
        if side_of_samples:
            return side_of_samples == "columns"
        side_of_markers = self._side_with(self.locations, row_names)
        if not side_of_markers:
            side_of_markers = self._side_with(markers(), row_names)
        if side_of_markers:
            return side_of_markers == "rows"
        return None

    def _side_with(self, known_names: Collection[str], row_names: set[str]) -> str | None:
        """Return "rows" or "columns" if only that side has any of the known names; else None."""
        in_rows = any(name in known_names for name in row_names)
        in_columns = any(name in known_names for name in self.header[len(self._first_labels) :])
        if in_rows == in_columns:
            return None
        return "rows" if in_rows else "columns"

    def _markers_in_rows_by_heading(self) -> bool | None:
        """Return whether the rows are markers, going by their names' heading; None if unclear."""
        names_heading = heading(self.header[self.name_column])
        means_markers = names_heading in (*MARKER_HEADINGS, "alleleid")
        # Markers have IDs too.
        means_samples = names_heading in ID_HEADINGS and names_heading != "id"
        if means_markers == means_samples:
            return None
        return means_markers


def _heterozygosities(names_by_place: dict[int, str]) -> dict[int, str]:
    """Return those of the names that are such as rs1_HET, and come straight after rs1_A or rs1."""
    heterozygosities = {}
    for index, name in names_by_place.items():
        if not name.endswith(HETEROZYGOSITY_SUFFIX):
            continue
        previous_name = names_by_place.get(index - 1, "")
        raw_name = parse_raw_name(previous_name)
        marker = name.removesuffix(HETEROZYGOSITY_SUFFIX)
        if marker == previous_name or (raw_name and marker == raw_name.id):
            heterozygosities[index] = name
    return heterozygosities
