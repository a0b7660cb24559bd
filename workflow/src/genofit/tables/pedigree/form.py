"""Works out, from its first rows, a pedigree's separator, header and columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from genofit.errors import UserError
from genofit.tables.columns import label
from genofit.tables.forms import ID_HEADINGS, MAX_TITLE_ROWS, heading
from genofit.tables.rows import Row, TableFile
from genofit.wording import examples

N_COLUMNS = 3  # the individual and its two parents
LAYOUT = "A pedigree has a row for each individual: its ID, and then those of its two parents."

# These are headings as `heading` spells them.
_PARENT_HEADING = re.compile(
    r"(sire?|dam|father|mother|pat|mat|paternal|maternal|dad|m[ou]m|[pm]id|par(ent)?[12ab]"
    r"|(fe)?male|(seed|pollen)(?=parent))(parent)?(id|no|number|name|code|tag|accession)?"
)
_SURE_ID_HEADINGS = ("iid", "animalid", "individualid", "animal", "individual")
_SEX_HEADINGS = ("sex", "gender")
_HEADINGS_FROM_R = ["v1", "v2", "v3"]
# Beside the usual codes of a missing value, these mean an unknown parent.
_UNKNOWN_CODE = re.compile(r"0+|-[19]?|[?*]|unk(nown)?|none|missing|#(ref|value)!", re.IGNORECASE)


@dataclass(frozen=True)
class PedigreeForm:
    """How a pedigree is laid out. Columns count from 0, and lines from 1."""

    separator: str
    individual: int = 0
    parents: tuple[int, int] = (1, 2)
    sex: int | None = None
    header: Sequence[str] = ()
    header_line: int = 0  # the data lie below it; 0 without a header

    @property
    def n_cells_needed(self) -> int:
        """How many cells a row must have to hold the individual and both parents."""
        return 1 + max(self.individual, *self.parents)


def known_name(cell: str) -> str | None:
    """Return the ID in a cell, or None if the cell stands for an unknown individual."""
    name = label(cell)
    return None if name is None or _UNKNOWN_CODE.fullmatch(name) else name


def find_pedigree_form(file: TableFile) -> PedigreeForm:
    """Return the form of a pedigree: by its headings if it has any, and else by position."""
    separator, rows = max(file.heads(), key=lambda head: len(_wide_rows(head.rows)))
    if not rows:
        raise UserError(f"{file.path} is empty.\n{LAYOUT}")
    if not _wide_rows(rows):
        line, cells = rows[0]
        raise UserError(
            f"{file.path}, line {line}: fewer than three columns ({examples(cells)}).\n{LAYOUT} "
            "Write 0 for an unknown parent."
        )
    if file.path.suffix == ".fam":
        return PedigreeForm(separator, individual=1, parents=(2, 3), sex=4)
    header_row = _find_header(rows)
    if header_row is None:
        return PedigreeForm(separator)
    line, cells = header_row
    header = [cell.strip() for cell in cells]
    rows_below = [cells for row_line, cells in rows if row_line > line]
    if rows_below and all(len(cells) == len(header) + 1 and cells[-1] for cells in rows_below):
        header.insert(0, "")  # R's write.table gives its row names no heading
    form = PedigreeForm(separator, header=header, header_line=line)
    return _with_headed_columns(form, file.path)


def _wide_rows(rows: list[Row]) -> list[Row]:
    """Return the rows that have room for an individual and its parents."""
    return [(line, cells) for line, cells in rows if len(cells) >= N_COLUMNS]


def _find_header(rows: list[Row]) -> Row | None:
    """Return the row that heads the columns, or None if there is none."""
    for line, cells in rows[:MAX_TITLE_ROWS]:
        if _has_usual_headings(cells) and _could_be_header(cells, rows):
            return line, cells
    # Headings in another language show by having no digits, above IDs that have some.
    (line, cells), *rows_below = _wide_rows(rows)
    n_with_digits = sum(_has_digit(cells_below) for _, cells_below in rows_below)
    stands_out = not _has_digit(cells) and 2 * n_with_digits > len(rows_below)
    return (line, cells) if stands_out and _could_be_header(cells, rows) else None


def _has_usual_headings(cells: list[str]) -> bool:
    """Return whether a row has headings of two parents, or begins with one of individuals."""
    headings = [heading(cell) for cell in cells if cell.strip()]
    if len(_parent_columns(headings)) >= 2:
        return True
    if len(headings) < N_COLUMNS:
        return False
    return headings[0] in ID_HEADINGS or headings[:N_COLUMNS] == _HEADINGS_FROM_R


def _could_be_header(cells: list[str], rows: list[Row]) -> bool:
    """Return whether a row's first cells are neither unknown parents, nor IDs in other rows."""
    texts = {cell.strip() for cell in cells[:N_COLUMNS]} - {""}
    other_texts = {cell.strip() for _, other in rows if other != cells for cell in other}
    return texts.isdisjoint(other_texts) and all(map(known_name, texts))


def _has_digit(cells: list[str]) -> bool:
    return any(character.isdigit() for character in "".join(cells[:N_COLUMNS]))


def _parent_columns(headings: list[str]) -> list[int]:
    return [column for column, name in enumerate(headings) if _PARENT_HEADING.fullmatch(name)]


def _with_headed_columns(form: PedigreeForm, path: Path) -> PedigreeForm:
    """Return the form with the columns that its header names, or that come first under it."""
    headings = [heading(name) for name in form.header]
    sex = next((column for column, name in enumerate(headings) if name in _SEX_HEADINGS), None)
    parents = _parent_columns(headings)
    if len(parents) < 2:
        has_row_numbers = not headings[0] and len(headings) > N_COLUMNS
        by_position = [2, 3] if has_row_numbers else [1, 2]
        parents = sorted({*parents, *by_position})
    individual = _individual_column(headings, first_parent=parents[0])
    if len(parents) > 2 or individual is None or individual in parents or sex in parents:
        raise UserError(
            f"{path}, line {form.header_line}: the header ({examples(form.header, 8)}) does not "
            "show which columns hold the individual and its two parents.\nHead those IID, sire and "
            "dam, and give no other column a parent's heading."
        )
    return replace(form, individual=individual, parents=(parents[0], parents[1]), sex=sex)


def _individual_column(headings: list[str], first_parent: int) -> int | None:
    """Return the column of the individuals' own IDs, which mostly precedes the parents."""
    before_parents = [name for name in headings[:first_parent] if name not in _SEX_HEADINGS]
    likeliest_first = [
        *_SURE_ID_HEADINGS,
        *(name for name in before_parents if name in ID_HEADINGS),
        *filter(None, before_parents),
        *before_parents,  # R gives its row names no heading
        *ID_HEADINGS,
    ]
    return next((headings.index(name) for name in likeliest_first if name in headings), None)
