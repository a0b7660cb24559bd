"""The one reader of tables that are keyed by sample."""

import logging
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.notices import warn
from genofit.tables import limits
from genofit.tables.columns import Column, decimal_mark, label, number
from genofit.tables.forms import find_form, heading
from genofit.tables.hybrids import HybridSamples
from genofit.tables.matching import SampleIndex, SampleTally
from genofit.tables.names import find_name, require_name
from genofit.tables.notes import Notes
from genofit.tables.rows import Row, TableFile, cell_text, split_words
from genofit.tables.samples import Samples
from genofit.wording import examples, quote

log = logging.getLogger(__name__)

# Rows are gathered in blocks of about this many cells, and of no fewer rows than MIN_BLOCK_ROWS.
BLOCK_CELLS = 20_000
MIN_BLOCK_ROWS = 16
# The table's decimal mark is judged from this many cells.
DECIMAL_MARK_CELLS = 20_000
# A row's IID is looked for in this many cells: a row number, the FID and the IID.
LEADING_CELLS = 3


class Table:
    """A user's table, joined to the genotyped samples. Opening it reads only its first rows.

    `key` is the config key that names the file, and `ids` the heading of the sample IDs, if the
    config gives one. Without a header, the columns are called `stem`1, `stem`2 and so on. A column
    has an entry for each sample, or with `by_row` for each row of a genotyped sample.
    """

    def __init__(
        self,
        path: Path,
        samples: Samples,
        key: str,
        stem: str = "COLUMN",
        ids: str | None = None,
        by_row: bool = False,
    ) -> None:
        self.path = path
        self.by_row = by_row
        self.may_have_unmatched_rows = True  # until a reading of its columns has shown none
        self._file = TableFile(path, key)
        heads = self._file.heads()
        if not heads[0].rows:
            raise UserError(f"{path} is empty. It needs a header, and a row for each sample.")
        self._index = SampleIndex(samples)
        self._names_in_rows = self._index  # those by which a row shows itself to be a sample's
        if isinstance(samples, HybridSamples) and (form := samples.find_form(path, heads)):
            self._names_in_rows = samples.line_index
            self.has_named_ids = True
        else:
            form = find_form(path, heads, self._index, is_list=False, id_heading=ids)
            self.has_named_ids = bool(ids and form.id_heading == heading(ids))
        self._form = form

        first_rows = form.data_rows(heads)
        if form.header is None:
            self._warn_of_unrecognised_header(first_rows[0])
        else:
            self._check_header_width(form.header, first_rows)

        filled_columns = _filled_columns(first_rows, form.value_columns)
        self._columns_by_name = self._name_columns(filled_columns, stem)
        nameless_columns = self._columns_by_name.pop("", [])
        # A first column without a heading holds the row numbers of R or pandas.
        self._nameless_filled_columns = sorted(filled_columns.intersection(nameless_columns) - {0})
        self.names = list(self._columns_by_name)
        last_columns = [columns[-1] for columns in self._columns_by_name.values()]
        self._n_cells_needed = 1 + max([form.iid, *last_columns])

        first_cells = islice(_cells_in(first_rows, form.value_columns), DECIMAL_MARK_CELLS)
        self._decimal_mark = decimal_mark(first_cells, form.separator)

    @property
    def unique_names(self) -> list[str]:
        """The names that head only one column each."""
        return [name for name in self.names if len(self._columns_by_name[name]) == 1]

    def all_but(self, skip: Collection[str]) -> list[str]:
        """Return the names of all columns but `skip`. Values without a heading are an error."""
        if self._nameless_filled_columns:
            raise UserError(
                f"{self.path}, line {self._form.header_line}: column "
                f"{self._nameless_filled_columns[0] + 1} has values but no heading. "
                "Give it one, or remove it."
            )
        skipped = {find_name(name, self.names) for name in skip}
        return [name for name in self.names if name not in skipped]

    def columns(self, names: Sequence[str], key: str) -> Iterator[Column]:
        """Read the file once, and yield the columns that the config key `key` names.

        Unless the table is `by_row`, several rows of one sample must agree, and count once.
        """
        buffers, positions, lines = self._read(self._find_columns(names, key))
        n_entries = len(self._index.samples)
        if self.by_row:
            n_entries = len(positions)
            positions = np.arange(n_entries)
        kept_rows, repeats = _find_repeats(positions)
        notes = Notes()
        for name in names:
            # Popping frees each buffer as soon as it is decoded.
            cells = buffers.pop(0).decode().split("\0")[1:]
            if repeats:
                self._require_agreement(name, cells, repeats, positions, lines)
                cells = [cells[row] for row in kept_rows]
            yield Column(
                self.path,
                name,
                cells,
                lines=lines[kept_rows],
                positions=positions[kept_rows],
                n_samples=n_entries,
                decimal_mark=self._decimal_mark,
                notes=notes,
            )
        notes.sum_up()
        if repeats:
            log.info("%s: %d rows repeat an earlier one, and count once.", self.path, len(repeats))

    def row_samples(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the sample's position and the line number of each row of a genotyped sample."""
        _, positions, lines = self._read([])
        return positions, lines

    def row_ids(self) -> Iterator[tuple[int, str | None, str]]:
        """Yield the line number, FID and IID of each row that names a sample, known or not."""
        for line, fid, iid, _ in self._sample_rows(skipped_lines=[]):
            yield line, fid, iid

    def unmatched_rows(self, names: Sequence[str], key: str) -> Iterator[tuple[str, list[str]]]:
        """Yield the ID, and the cells in the named columns, of each row of an ungenotyped sample.

        `key` is the config key that names the columns.
        """
        columns = self._find_columns(names, key)
        for _, fid, iid, cells in self._sample_rows(skipped_lines=[]):
            if self._index.find(fid, iid) is None:
                is_iid_enough = fid in (None, "", "0", iid)
                sample_id = iid if is_iid_enough else f"{fid} {iid}"
                yield sample_id, [cells[column] for column in columns]

    def _warn_of_unrecognised_header(self, first_row: Row) -> None:
        """Warn if a table that seems to have no header starts with a row of no known sample."""
        line, cells = first_row
        if not any(cell.strip() in self._index for cell in cells[: self._form.iid + 1]):
            warn(
                "no_header",
                f"{self.path} is read as having no header. If line {line} is one, head the sample "
                "IDs IID; row numbers are no IDs.",
            )

    def _check_header_width(self, header: list[str], first_rows: list[Row]) -> None:
        """Refuse a header that is shorter than most samples' rows. A workbook gets a warning."""
        form = self._form
        sample_rows = []
        for _, cells in first_rows:
            if any(cell.strip() in self._names_in_rows for cell in cells[:LEADING_CELLS]):
                sample_rows.append(cells)
        long_rows = [cells for cells in sample_rows if any(map(str.strip, cells[form.width :]))]
        if 2 * len(long_rows) <= len(sample_rows):
            return
        n_columns = max(count for count, cell in enumerate(long_rows[0], start=1) if cell.strip())
        fault = (
            f"{self.path}, line {form.header_line}: the header has {form.width} names for "
            f"{n_columns} columns ({examples(header, 8)})."
        )
        fix = "Give each column a name, and check that no two names have run together."
        if not self._file.is_workbook:
            raise UserError(f"{fault}\n{fix} Put quotes around values that hold the separator.")
        warn("short_header", f"{fault} Those without a name are not read. {fix}")

    def _name_columns(self, filled_columns: set[int], stem: str) -> dict[str, list[int]]:
        """Map each name to the columns that bear it, with "" for those that have none.

        Without a header, the columns up to the last filled one are numbered after `stem`.
        """
        header = self._form.header
        last_filled = max(filled_columns, default=-1)
        columns_by_name: dict[str, list[int]] = {}
        for count, column in enumerate(self._form.value_columns, start=1):
            if header is not None:
                name = header[column]
            elif column <= last_filled:
                name = f"{stem}{count}"
            else:
                name = ""
            columns_by_name.setdefault(name, []).append(column)
        return columns_by_name

    def _find_columns(self, names: Sequence[str], key: str) -> list[int]:
        """Return the index of each named column. Naming one twice is an error in the key `key`."""
        columns = [self._find_column(name, key) for name in names]
        earlier_columns = set()
        for name, column in zip(names, columns, strict=True):
            if column in earlier_columns:
                raise ConfigError(key, f"{quote(name)} is listed twice. Remove one.")
            earlier_columns.add(column)
        return columns

    def _find_column(self, name: str, key: str) -> int:
        """Return the index of the column with this name, of which there must be exactly one."""
        spelling = require_name(name, self._columns_by_name, key, str(self.path))
        columns = self._columns_by_name[spelling]
        if len(columns) > 1:
            raise UserError(
                f"{self.path}, line {self._form.header_line}: columns {columns[0] + 1} and "
                f"{columns[1] + 1} are both headed {quote(spelling)}. Rename one."
            )
        return columns[0]

    def _require_agreement(
        self,
        name: str,
        cells: list[str],
        repeats: list[tuple[int, int]],
        positions: np.ndarray,
        lines: np.ndarray,
    ) -> None:
        """Raise an error if two rows of one sample have different values in the column `name`.

        `repeats` pairs a sample's first row with a later one. `cells`, `positions` and `lines`
        have an entry for each row.
        """
        for first_row, later_row in repeats:
            first_cell = cells[first_row]
            later_cell = cells[later_row]
            if first_cell == later_cell or _mean_the_same(first_cell, later_cell):
                continue
            iid = self._index.samples.iid[positions[later_row]]
            doubt_of_ids = ""
            if not self._form.ids_are_headed:
                doubt_of_ids = (
                    f"No column is headed IID, so column {self._form.iid + 1} was taken for the "
                    "sample IDs. If it holds something else, add a column of IDs, headed IID. "
                    "Otherwise: "
                )
            raise UserError(
                f"{self.path}, lines {lines[first_row]} and {lines[later_row]}, column "
                f"{quote(name)}: sample {quote(iid)} has both {quote(first_cell)} and "
                f"{quote(later_cell)}.\n{doubt_of_ids}Keep one row per sample. For a phenotype "
                "table of plots or visits, set `phenotypes.repeated: true`; `split_by` alone "
                "serves only if nothing but the traits differs among a sample's rows."
            )

    def _read(self, columns: list[int]) -> tuple[list[bytearray], np.ndarray, np.ndarray]:
        """Read these columns from the rows of genotyped samples.

        Returns a buffer for each column, with a NUL before every cell, and then the sample's
        position and the line number of each row.
        """
        # A string for each cell would take six times the room.
        buffers = [bytearray() for _ in columns]
        position_blocks = []
        line_blocks = []
        rows = self._matched_rows()
        block_rows = max(MIN_BLOCK_ROWS, BLOCK_CELLS // self._form.width)
        while block := list(islice(rows, block_rows)):
            positions, lines, row_cells = zip(*block, strict=True)
            position_blocks.append(np.array(positions))
            line_blocks.append(np.array(lines))
            for buffer, column in zip(buffers, columns, strict=True):
                cells = map(itemgetter(column), row_cells)
                buffer += ("\0" + "\0".join(cells)).encode()
        return buffers, np.concatenate(position_blocks), np.concatenate(line_blocks)

    def _matched_rows(self) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the sample's position, the line number and the cells of each genotyped row.

        At the end, report the lines that were skipped and the IDs that were not found.
        """
        tally = SampleTally(self.path, self._index)
        skipped_lines: list[int] = []
        for line, fid, iid, cells in self._sample_rows(skipped_lines):
            position = tally.add(line, fid, iid)
            if position is not None:
                yield position, line, cells
        if skipped_lines:
            warn(
                "lines_without_a_sample",
                f"{self.path}: {len(skipped_lines)} lines name no sample and are skipped; "
                f"the first is line {skipped_lines[0]}.",
            )
        self.may_have_unmatched_rows = tally.has_unmatched
        self._report_matches(tally)

    def _sample_rows(
        self, skipped_lines: list[int]
    ) -> Iterator[tuple[int, str | None, str, list[str]]]:
        """Yield the line number, FID, IID and cells of each row that names a sample.

        The numbers of the lines that name none are added to `skipped_lines`.
        """
        form = self._form
        for count, (line, row) in enumerate(self._file.rows(form.separator)):
            if line <= form.header_line:
                continue
            limits.check_length(self.path, count, limits.MAX_SAMPLES, "samples")
            cells = row if len(row) == form.width else self._fit_to_width(line, row)
            iid = "" if cells is None else self._iid_in(cells)
            if cells is None or not iid:
                skipped_lines.append(line)
                continue
            if iid not in self._index and self._is_header_again(line, cells):
                continue
            fid = None if form.fid is None else cells[form.fid].strip()
            yield line, fid, iid, cells

    def _iid_in(self, cells: list[str]) -> str:
        """Return the IID of the sample that a row names, or "" if it names none."""
        samples = self._index.samples
        if self._form.second_parent is None or not isinstance(samples, HybridSamples):
            return cells[self._form.iid].strip()
        parents = [cells[column].strip() for column in (self._form.iid, self._form.second_parent)]
        return samples.iid_of(*parents) if any(parents) else ""

    def parent_names(self) -> Iterator[tuple[int, str, str]]:
        """Yield the line number and the two parents of each row of a table of hybrids."""
        first, second = self._form.iid, self._form.second_parent
        assert second is not None, "the table has no columns of parents"
        for line, _, _, cells in self._sample_rows(skipped_lines=[]):
            yield line, cells[first].strip(), cells[second].strip()

    def _report_matches(self, tally: SampleTally) -> None:
        """Say how many rows matched a genotyped sample, and raise an error if none did."""
        if tally.is_empty:
            raise UserError(
                f"{self.path} has no row with an IID. Under the header, each sample needs a row "
                f"with its IID and a cell for each of the {self._form.width} columns."
            )
        try:
            tally.report()
        except UserError as error:
            if tally.is_listed.any() or self._form.ids_are_headed:
                raise
            raise UserError(
                f"{error}\nNo column is headed IID. If the table has no sample IDs, add "
                "them: rows are never matched by their order."
            ) from None

    def _fit_to_width(self, line: int, cells: list[str]) -> list[str] | None:
        """Return a row that has too few or too many cells at the table's width, if that is safe.

        Otherwise return None if it is a comment or names no known sample, or raise an error.
        """
        width = self._form.width
        if len(cells) > width and not any(map(str.strip, cells[width:])):
            return cells[:width]
        lacks_only_unused_cells = self._n_cells_needed <= len(cells) < width
        # A workbook's cells cannot have shifted.
        if lacks_only_unused_cells or self._file.is_workbook:
            return (cells + [""] * width)[:width]

        # PLINK takes tabs and spaces alike, but a space after the IDs may be part of a value.
        words = split_words(" ".join(cells))
        has_space_among_ids = " " in "".join(cells[: self._form.iid + 1])
        mixes_tabs_and_spaces = self._form.separator == "\t" and has_space_among_ids
        if mixes_tabs_and_spaces and len(words) == width and all(map(str.strip, cells)):
            return words

        is_comment = cells[0].startswith("#") and cells[0] not in self._index
        under_other_separators = cells[0].replace(";", ",").split(",")
        possible_ids = {*map(str.strip, cells), *words, *under_other_separators}
        if is_comment or not any(text in self._names_in_rows for text in possible_ids):
            return None
        if len(cells) < width:
            fix = "Write NA where a value is missing, and check that the file is whole."
        else:
            fix = "Put quotes around values that hold the separator, or save the file with tabs."
        raise UserError(
            f"{self.path}, line {line}: {len(cells)} cells, where the table has {width} columns "
            f"({examples(cells, 8)}).\n{fix}"
        )

    def _is_header_again(self, line: int, cells: list[str]) -> bool:
        """Return whether a row repeats the header, as in files that were joined end to end.

        A second header that differs from the first is an error.
        """
        header = self._form.header
        if header is None:
            return False
        if not any(cell.strip("# ").upper() == "IID" for cell in cells[:LEADING_CELLS]):
            return False
        if list(map(heading, cells)) != list(map(heading, header)):
            raise UserError(
                f"{self.path}, line {line}: a second header, unlike the first. "
                "Make this one table, with the same columns throughout."
            )
        return True


def _filled_columns(rows: list[Row], columns: list[int]) -> set[int]:
    """Return those of `columns` in which any of the rows has text."""
    filled = set()
    for column in columns:
        if any(cell_text(cells, column) for _, cells in rows):
            filled.add(column)
    return filled


def _cells_in(rows: list[Row], columns: list[int]) -> Iterator[str]:
    """Yield the cells of these columns, row by row."""
    for _, cells in rows:
        yield from (cells[column] for column in columns if column < len(cells))


def _find_repeats(positions: np.ndarray) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Find the rows that repeat a sample, given each row's sample.

    Returns the rows that are their sample's first, and a pair (first row, later row) for every
    other row.
    """
    _, first_rows, sample_of_row = np.unique(positions, return_index=True, return_inverse=True)
    first_row_of_row = first_rows[sample_of_row]
    later_rows = np.flatnonzero(first_row_of_row != np.arange(len(positions)))
    pairs = zip(first_row_of_row[later_rows].tolist(), later_rows.tolist(), strict=True)
    return np.sort(first_rows), list(pairs)


def _mean_the_same(first_cell: str, second_cell: str) -> bool:
    """Return whether two cells are the same label or the same number, or are both missing."""
    if label(first_cell) == label(second_cell):
        return True
    value = number(first_cell.strip())
    return value is not None and value == number(second_cell.strip())
