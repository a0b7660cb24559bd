"""Works out, from a file's first rows, its separator, its header and where its sample IDs are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from genofit.errors import UserError
from genofit.notices import warn
from genofit.tables.columns import label, number
from genofit.tables.matching import SampleIndex
from genofit.tables.rows import SPACES, Head, Row, cell_text
from genofit.wording import examples, quote

# A header is looked for in this many rows.
MAX_TITLE_ROWS = 100
# A cell that is this much longer than the heading sought is not worth simplifying.
MAX_HEADING_PADDING = 20
# A header is compared in width with this many rows below it.
ROWS_COMPARED_IN_WIDTH = 10
# A column is judged to hold numbers from this many rows.
ROWS_SEARCHED_FOR_NUMBERS = 20
# Behind R's row numbers, the IDs must find this share of the samples that the first column does.
MIN_SHARE_BEHIND_ROW_NUMBERS = 0.8
# A second column that finds this share of the samples that the first does could be the IIDs too.
RIVAL_SHARE = 0.9
# IDs of up to this many digits could as well be row numbers or ages.
MAX_DIGITS_OF_DOUBTFUL_IDS = 4

# Headings without case and punctuation, the surest first.
_IID_SYNONYMS = ("id2", "sampleid", "individualid", "id", "eid", "sample", "individual")
_IID_HEADINGS = ("iid", *_IID_SYNONYMS)
# These head sample IDs in some tables, and ordinary columns in others.
_DOUBTFUL_ID_HEADINGS = (
    "taxa",
    "taxon",
    "genotype",
    "line",
    "accession",
    "clone",
    "variety",
    "animal",
    "gid",
    "samples",
)
ID_HEADINGS = (*_IID_HEADINGS, *_DOUBTFUL_ID_HEADINGS)
_FID_HEADINGS = ("fid", "id1", "familyid")


@dataclass(frozen=True)
class Form:
    """How a table or a list of samples is laid out. Columns count from 0, and lines from 1."""

    separator: str
    header: list[str] | None
    header_line: int  # the data lie below it; 0 without a header
    width: int  # the number of columns
    iid: int  # the column of IIDs
    fid: int | None = None  # the column of FIDs, if there is one
    # In a table of hybrids, the column of the second parent. `iid` is then that of the first.
    second_parent: int | None = None

    @property
    def id_heading(self) -> str | None:
        """The simplified heading of the IIDs, or None without a header."""
        return None if self.header is None else heading(self.header[self.iid])

    @property
    def ids_are_headed(self) -> bool:
        """Whether the IIDs have one of the usual headings, or come from the parents' columns."""
        return self.id_heading in ID_HEADINGS or self.second_parent is not None

    @property
    def value_columns(self) -> list[int]:
        """All columns but those of FIDs and IIDs. A table of hybrids has neither."""
        if self.second_parent is not None:
            return list(range(self.width))
        return [column for column in range(self.width) if column not in (self.fid, self.iid)]

    def head_rows(self, heads: list[Head]) -> list[Row]:
        """Return the file's first rows as this form's separator splits them."""
        return next(head.rows for head in heads if head.separator == self.separator)

    def data_rows(self, heads: list[Head]) -> list[Row]:
        """Return those of the file's first rows that lie below the header."""
        return [(line, cells) for line, cells in self.head_rows(heads) if line > self.header_line]


class _HeaderRank(NamedTuple):
    """The evidence that a row is the header, the weightiest first. The greatest rank wins."""

    n_samples_below: int
    has_fid: bool
    most_rows_fit: bool  # a title may mention IID too, but the rows below do not line up with it
    has_explicit_separator: bool
    n_rows_that_fit: int
    ids_come_first: bool
    minus_line: int  # so that the highest row wins a tie


class _Guess(NamedTuple):
    """A form without a header, and about how many genotyped samples it finds."""

    score: float
    form: Form


def heading(cell: str) -> str:
    """Return a heading in lower case, without spaces or the characters #, _, . and -."""
    return re.sub(r"[#\s_.-]", "", cell).lower()


def find_form(
    path: Path, heads: list[Head], index: SampleIndex, is_list: bool, id_heading: str | None = None
) -> Form:
    """Return the form of a table, or with `is_list` of a list of samples, from its first rows.

    A header with `id_heading`, IID or a synonym decides. Failing that, the form that finds the
    most genotyped samples is taken.
    """
    headings_to_try: list[tuple[str, ...]] = [("iid",), _IID_SYNONYMS]
    if id_heading:
        headings_to_try.insert(0, (heading(id_heading),))
    for id_headings in headings_to_try:
        form = find_headed_form(path, heads, index, id_headings)
        if form:
            return form

    guesses = []
    for head in heads:
        if head.rows:
            guesses += _guess_forms(head, index, is_list=is_list)
    score, form = max(guesses, key=lambda guess: (guess.score, guess.form.width > 1))
    if not score:
        headed = find_headed_form(path, heads, index, _DOUBTFUL_ID_HEADINGS)
        if headed and _count_samples(headed.head_rows(heads), index, headed.iid):
            return headed
        # PLINK's form, with the extra samples first; or else no ID matches, which is told later.
        form = max(guesses, key=lambda guess: guess.form.width).form
    elif form.fid is None and _has_room_for_fid(form.width, is_list=is_list):
        _refuse_two_id_columns(path, form.head_rows(heads), index, n_in_first_column=score)
    if is_list:
        return form
    return _with_unusual_header(path, form, form.head_rows(heads), index, ids_match=score > 0)


def find_headed_form(
    path: Path, heads: list[Head], index: SampleIndex, id_headings: Sequence[str]
) -> Form | None:
    """Return the form of the likeliest header that has one of `id_headings`, or else None."""
    candidates = []
    for head in heads:
        for row_index in range(min(len(head.rows), MAX_TITLE_ROWS)):
            candidate = _try_as_header(head, row_index, index, id_headings)
            if candidate:
                candidates.append(candidate)
    if not candidates:
        return None
    _, form = max(candidates, key=lambda candidate: candidate[0])

    headings = [heading(name) for name in form.header or []]
    if headings.count("iid") > 1 or headings.count("fid") > 1:
        raise UserError(
            f"{path}, line {form.header_line}: two columns are headed IID, or FID. Keep one; "
            "tables pasted side by side may not be in the same order."
        )
    _refuse_data_above_header(path, form, form.head_rows(heads), index)
    if "iid" not in headings and len(id_headings) > 1:
        _refuse_rival_ids(path, form, form.data_rows(heads), index)
    return form


def _try_as_header(
    head: Head, row_index: int, index: SampleIndex, id_headings: Sequence[str]
) -> tuple[_HeaderRank, Form] | None:
    """Return the rank and the form that one row has as the header, or None if it cannot be one."""
    line, cells = head.rows[row_index]
    if head.separator == SPACES and cells[0] == "#":
        cells = cells[1:]
    longest = MAX_HEADING_PADDING + max(map(len, id_headings))
    headings = [heading(cell) if len(cell) < longest else "" for cell in cells]
    id_columns = [headings.index(name) for name in id_headings if name in headings]
    if not id_columns:
        return None
    rows_below = head.rows[row_index + 1 :]
    iid_column = max(id_columns, key=lambda column: _count_samples(rows_below, index, column))
    if cells[iid_column].strip() in index:
        return None  # a sample that happens to be called like a heading

    header = [cell.strip() for cell in cells]
    fid_column = _find_fid_column(headings, iid_column)
    form = Form(head.separator, header, line, len(header), iid=iid_column, fid=fid_column)
    form = _with_row_numbers(form, rows_below, index)
    n_samples = _count_samples(rows_below, index, form.iid)
    widths_below = [len(cells) for _, cells in rows_below[:ROWS_COMPARED_IN_WIDTH]]
    n_rows_that_fit = widths_below.count(form.width)
    tops_a_table = row_index == 0 and n_rows_that_fit > 0
    if not (headings[iid_column] == "iid" or n_samples or tops_a_table):
        return None
    rank = _HeaderRank(
        n_samples_below=n_samples,
        has_fid=fid_column is not None,
        most_rows_fit=2 * n_rows_that_fit > len(widths_below),
        has_explicit_separator=head.separator != SPACES,
        n_rows_that_fit=n_rows_that_fit,
        ids_come_first=iid_column == 0,
        minus_line=-line,
    )
    return rank, form


def _find_fid_column(headings: list[str], iid_column: int) -> int | None:
    """Return the column of FIDs, or None. Beside the heading IID, only the heading FID counts."""
    fid_headings = ("fid",) if headings[iid_column] == "iid" else _FID_HEADINGS
    for name in fid_headings:
        if name in headings:
            return headings.index(name)
    return None


def _count_samples(rows: list[Row], index: SampleIndex, column: int) -> int:
    """Count the distinct IIDs of genotyped samples in one column of the rows."""
    texts = {cell_text(cells, column) for _, cells in rows}
    return sum(1 for text in texts if text in index)


def _refuse_rival_ids(path: Path, form: Form, data_rows: list[Row], index: SampleIndex) -> None:
    """Raise an error if a second column is headed like IDs, and finds over half as many samples.

    A running number headed ID passes for IIDs when those are numbers too.
    """
    header = form.header or []
    n_samples = _count_samples(data_rows, index, form.iid)
    iids = [cell_text(cells, form.iid) for _, cells in data_rows]
    for column, name in enumerate(header):
        if heading(name) not in _IID_HEADINGS:
            continue
        is_copy = [cell_text(cells, column) for _, cells in data_rows] == iids
        if not is_copy and 2 * _count_samples(data_rows, index, column) > n_samples:
            raise UserError(
                f"{path}, line {form.header_line}: {quote(header[form.iid])} and {quote(name)} "
                f"both hold IIDs of {index.samples.path}. Head the right one IID."
            )


def _refuse_data_above_header(path: Path, form: Form, rows: list[Row], index: SampleIndex) -> None:
    """Raise an error if a whole row of a genotyped sample comes before the header."""
    for line, cells in rows:
        if line >= form.header_line:
            return
        if len(cells) != form.width or not all(map(str.strip, cells[: form.iid + 1])):
            continue
        iid = cell_text(cells, form.iid)
        is_sample = iid in index if form.fid is None else index.has_pair(cells[form.fid], iid)
        if is_sample:
            raise UserError(
                f"{path}, line {line}: a sample lies above the header, which is on line "
                f"{form.header_line}. Move the header to the top."
            )


def _with_row_numbers(form: Form, data_rows: list[Row], index: SampleIndex) -> Form:
    """Shift a form one column to the right if each row starts with a number that has no heading.

    R's write.table writes such rows. Any other form is returned as it is.
    """
    first_cells = []
    for _, cells in data_rows:
        has_one_more_cell = len(cells) == form.width + 1 and cells[-1]
        if not has_one_more_cell or not cells[0].isdecimal():
            return form
        first_cells.append(cells[0])
    if not first_cells or len(set(first_cells)) < len(first_cells):
        return form
    counts_from_one = list(map(int, first_cells)) == list(range(1, len(first_cells) + 1))
    if not counts_from_one and form.fid is None:
        return form
    # Numeric IDs under a header that lacks a name look the same, but are found where they stand.
    n_unshifted = _count_samples(data_rows, index, form.iid)
    n_shifted = _count_samples(data_rows, index, form.iid + 1)
    if n_shifted < MIN_SHARE_BEHIND_ROW_NUMBERS * n_unshifted:
        return form
    header = ["", *(form.header or [])]
    fid_column = None if form.fid is None else form.fid + 1
    return replace(form, header=header, width=len(header), iid=form.iid + 1, fid=fid_column)


def _has_room_for_fid(width: int, *, is_list: bool) -> bool:
    """Return whether `width` columns can hold a FID, an IID and, unless in a list, a value."""
    return width >= (2 if is_list else 3)


def _guess_forms(head: Head, index: SampleIndex, *, is_list: bool) -> list[_Guess]:
    """Score the two forms without a header: FID and IID first, if there is room, and IID first."""
    rows = [list(map(str.strip, cells)) for _, cells in head.rows]
    sample_rows = [cells for cells in rows if cells[0] in index or cell_text(cells, 1) in index]
    width_counts = Counter(map(len, sample_rows or rows))
    commonest_width = max(width_counts, key=lambda width: (width_counts[width], width))
    iid_first = Form(head.separator, header=None, header_line=0, width=commonest_width, iid=0)
    n_in_first_column = _count_samples(head.rows, index, 0)
    if not _has_room_for_fid(commonest_width, is_list=is_list):
        return [_Guess(n_in_first_column, iid_first)]

    leading_pairs = {(cells[0], cells[1]) for cells in sample_rows if len(cells) > 1}
    n_pairs = sum(1 for fid, iid in leading_pairs if index.has_pair(fid, iid))
    # IIDs under other FIDs still show the form, though less surely.
    score = max(n_pairs, _count_samples(head.rows, index, 1) - 0.5)
    if n_pairs and is_list:
        # A list may mix pairs with lone IIDs.
        n_lone_iids = sum(1 for cells in sample_rows if len(cells) == 1)
        score = max(score, n_pairs + n_lone_iids)
    if n_pairs and 2 * n_pairs >= n_in_first_column:
        # FIDs are often IIDs too. With an equal score this form wins, as it comes first.
        score = max(score, n_in_first_column)
    fid_first = replace(iid_first, fid=0, iid=1)
    return [_Guess(score, fid_first), _Guess(n_in_first_column, iid_first)]


def _refuse_two_id_columns(
    path: Path, rows: list[Row], index: SampleIndex, n_in_first_column: float
) -> None:
    """Raise an error if the second column holds about as many known IIDs as the first."""
    if _count_samples(rows, index, 1) >= RIVAL_SHARE * n_in_first_column:
        raise UserError(
            f"{path}: the first two columns both hold IIDs of {index.samples.path}, but they are "
            "not its FID and IID. Add a header line that names the IID column."
        )


def _with_unusual_header(
    path: Path, form: Form, head_rows: list[Row], index: SampleIndex, *, ids_match: bool
) -> Form:
    """Add a header to a guessed form, if a row above the samples has words over all the numbers.

    Such a header has no usual heading for the IDs, which is an error unless `ids_match`.
    """
    # R leaves out the heading of its row names, so a header may be one cell short.
    rows = [(line, cells) for line, cells in head_rows if len(cells) >= form.width - 1]
    is_sample = [cell_text(cells, form.iid) in index for _, cells in rows]
    n_rows_above = is_sample.index(True) if any(is_sample) else 1
    first_samples = rows[n_rows_above : n_rows_above + ROWS_SEARCHED_FOR_NUMBERS]
    numeric_columns = [
        column for column in range(form.iid + 1, form.width) if _is_numeric(first_samples, column)
    ]
    if not numeric_columns:
        return form
    for line, cells in reversed(rows[:n_rows_above]):
        header = [""] * (form.width - len(cells)) + [cell.strip() for cell in cells]
        if not all(_is_word(header[column]) for column in numeric_columns):
            continue
        if not header[form.iid] and n_rows_above > 1:
            continue
        headed_form = replace(form, header=header, header_line=line, width=len(header))
        data_rows = [(data_line, data) for data_line, data in rows if data_line > line]
        where = f"{path}, line {line}"
        if not ids_match:
            raise _no_ids_error(where, header, data_rows, index)
        _warn_of_numeric_ids(where, header, data_rows, form.iid)
        return headed_form
    return form


def _no_ids_error(
    where: str, header: list[str], data_rows: list[Row], index: SampleIndex
) -> UserError:
    """Return the error for a table whose IDs were not found, naming a likely column if any."""
    counts = [_count_samples(data_rows, index, column) for column in range(len(header))]
    if 2 * max(counts) > min(len(data_rows), len(index.samples)):
        likeliest = header[counts.index(max(counts))]
        fix = f"If {quote(likeliest)} holds the IDs, head it IID or set `phenotypes.id`."
    else:
        fix = (
            f"No column holds the IIDs of {index.samples.path} ({examples(index.samples.iid)}). "
            "Add a column of sample IDs, headed IID: rows are never matched by their order."
        )
    return UserError(
        f"{where}: no column is headed IID; the header has {examples(header, 8)}.\n{fix}"
    )


def _warn_of_numeric_ids(where: str, header: list[str], data_rows: list[Row], column: int) -> None:
    """Warn if the column that was taken for IDs holds small numbers, as row numbers or ages do."""
    ids = [cell_text(cells, column) for _, cells in data_rows]
    if all(text.isdecimal() and len(text) <= MAX_DIGITS_OF_DOUBTFUL_IDS for text in ids):
        name = quote(header[column]) if header[column] else "no heading"
        warn(
            "guessed_id_column",
            f"{where}: no column is headed IID, so the numbers in column {column + 1} ({name}) "
            "are taken for sample IDs. If they are, head it IID. If they are row numbers or "
            "values, add the IDs.",
        )


def _is_numeric(rows: list[Row], column: int) -> bool:
    """Return whether a column of these rows holds a number, and no word."""
    texts = [cell_text(cells, column) for _, cells in rows]
    return any(map(_is_number, texts)) and not any(map(_is_word, texts))


def _is_number(cell: str) -> bool:
    """Return whether a cell is a number under either decimal mark."""
    return number(cell) is not None or number(cell, ",") is not None


def _is_word(cell: str) -> bool:
    """Return whether a cell is neither missing nor a number."""
    return label(cell) is not None and not _is_number(cell)
