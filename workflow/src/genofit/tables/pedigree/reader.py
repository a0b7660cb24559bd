"""Reads a table of individuals and their parents, whose rows may come in any order."""

from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.notices import SampleIds, warn
from genofit.tables import limits
from genofit.tables.matching import MAX_UNLISTED_COMPARED, MAX_UNMATCHED_KEPT
from genofit.tables.pedigree.descent import UNKNOWN, Pedigree
from genofit.tables.pedigree.form import LAYOUT, PedigreeForm, find_pedigree_form, known_name
from genofit.tables.rows import SPACES, Row, TableFile, cell_text
from genofit.tables.sexes import FEMALE, MALE, UNKNOWN_SEX
from genofit.tables.slips import find_spelling_slip
from genofit.wording import counted, examples, quote

SEX_OF_LABEL = {
    **dict.fromkeys(["1", "m", "male"], MALE),
    **dict.fromkeys(["2", "f", "female"], FEMALE),
    "u": UNKNOWN_SEX,
}
# An ID without a row, given as both parents of this many individuals, may stand for "unknown".
FEWEST_SELFED_BY_A_CODE = 10
NO_ROW = 0  # in place of a line number


def read_pedigree(path: Path, key: str = "pedigree") -> Pedigree:
    """Return the pedigree in a table. A parent without a row of its own is a founder."""
    file = TableFile(path, key)
    form = find_pedigree_form(file)
    collector = _PedigreeCollector(path, form)
    for count, (line, cells) in enumerate(_data_rows(file, form)):
        limits.check_length(path, count, limits.MAX_SAMPLES, "individuals")
        collector.add_row(line, cells)
    pedigree = collector.pedigree()
    if (pedigree.parents == UNKNOWN).all():
        raise UserError(f"{path} gives no individual a parent.\n{LAYOUT}")
    has_row = np.array(collector.lines) != NO_ROW
    _warn_of_misspelt_parents(pedigree, has_row)
    _warn_of_codes_as_parents(pedigree, has_row)
    return pedigree.in_order_of_descent()


def _data_rows(file: TableFile, form: PedigreeForm) -> Iterator[Row]:
    """Yield the rows below the header, without comments and without repeats of the header."""
    header = list(form.header)
    n_cells_needed = form.n_cells_needed
    for line, cells in file.rows(form.separator):
        is_short = len(cells) < n_cells_needed
        is_comment = cells[0].startswith("#") and (is_short or not cells[0][1:2].isalnum())
        if line <= form.header_line or is_comment or cells == header:
            continue
        is_long = len(cells) > len(header) > 0 and any(map(str.strip, cells[len(header) :]))
        if not file.is_workbook and (is_long or (is_short and not _ends_in_blanks(cells, form))):
            raise UserError(
                f"{file.path}, line {line}: {counted(len(cells), 'cell')}, where the table has "
                f"{max(len(header), n_cells_needed)} columns ({examples(cells, 8)}).\nWrite 0 for "
                "an unknown parent, and put quotes around an ID that holds the separator."
            )
        yield line, cells


def _ends_in_blanks(cells: list[str], form: PedigreeForm) -> bool:
    """Return whether a short row can safely be read as one whose last parents are blank."""
    if len(cells) == 1:  # unless it is a whole row under another separator
        return not any(separator in cells[0].strip() for separator in " \t,;")
    return form.separator != SPACES


class _PedigreeCollector:
    """Numbers the individuals as they are first named, and keeps what their rows say of them."""

    def __init__(self, path: Path, form: PedigreeForm) -> None:
        self._path = path
        self._form = form
        self._positions: dict[str, int] = {}  # by name
        self._parents = array("q")  # two entries for each individual
        self._sex = array("b")
        self.lines = array("q")  # of each individual's first row

    def add_row(self, line: int, cells: list[str]) -> None:
        """Take in one row. An individual may have several, if they agree."""
        parents = [self._position(cell_text(cells, column)) for column in self._form.parents]
        individual = self._position(cell_text(cells, self._form.individual))
        if individual == UNKNOWN:
            if parents == [UNKNOWN, UNKNOWN]:
                return
            raise UserError(
                f"{self._path}, line {line}: this row has parents but no individual "
                f"({examples(cells, 8)}).\nGive it an ID that does not mean unknown, or remove it."
            )
        if self.lines[individual] == NO_ROW:
            self.lines[individual] = line
            self._parents[2 * individual], self._parents[2 * individual + 1] = parents
        else:
            self._require_same_parents(individual, parents, line)
        if self._form.sex is not None:
            self._set_sex(individual, cell_text(cells, self._form.sex), line)

    def pedigree(self) -> Pedigree:
        """Return all that was collected, in the order in which the individuals were first named."""
        names = np.array(list(self._positions), object)
        parents = np.array(self._parents, np.int64).reshape(-1, 2)
        return Pedigree(names, parents, np.array(self._sex, np.int8), self._path)

    def _position(self, text: str) -> int:
        """Return the position of the individual that a cell names, adding it if it is new."""
        name = text if text in self._positions else known_name(text)
        if name is None:
            return UNKNOWN
        position = self._positions.setdefault(name, len(self._positions))
        if position == len(self.lines):
            self._parents.extend((UNKNOWN, UNKNOWN))
            self._sex.append(UNKNOWN_SEX)
            self.lines.append(NO_ROW)
        return position

    def _require_same_parents(self, individual: int, parents: list[int], line: int) -> None:
        """Refuse an individual's further row, on this line, if its parents are not the first's."""
        earlier_parents = self._parents[2 * individual : 2 * individual + 2]
        if sorted(earlier_parents) == sorted(parents):
            return
        names = [*map(quote, self._positions), "unknown"]  # UNKNOWN indexes the last
        raise UserError(
            f"{self._path}, lines {self.lines[individual]} and {line}: {names[individual]} has two "
            f"sets of parents, {' × '.join(names[parent] for parent in earlier_parents)} and "
            f"{' × '.join(names[parent] for parent in parents)}.\nKeep the right row. If these are "
            "two individuals, give one a new ID."
        )

    def _set_sex(self, individual: int, text: str, line: int) -> None:
        """Note an individual's sex from the cell on this line, unless the cell says unknown."""
        sex = SEX_OF_LABEL.get((known_name(text) or "u").lower())
        if sex is None:
            raise UserError(
                f"{self._path}, line {line}: {quote(text)} is not a sex.\nWrite M or 1 for male, "
                "F or 2 for female, and 0 or NA if it is unknown."
            )
        if sex == UNKNOWN_SEX:
            return
        if self._sex[individual] not in (UNKNOWN_SEX, sex):
            name = list(self._positions)[individual]
            raise UserError(
                f"{self._path}, lines {self.lines[individual]} and {line}: {quote(name)} is both "
                "male and female.\nKeep the right row."
            )
        self._sex[individual] = sex


def _warn_of_misspelt_parents(pedigree: Pedigree, has_row: np.ndarray) -> None:
    """Warn of parents that have no row, but whose IDs are nearly those of individuals that do."""
    if has_row.all():
        return
    slip = find_spelling_slip(
        listed=list(pedigree.names[~has_row][:MAX_UNMATCHED_KEPT]),
        genotyped=list(pedigree.names[has_row][:MAX_UNLISTED_COMPARED]),
    )
    if slip:
        warn(
            "misspelt_parents",
            f"{pedigree.path}: a parent without a row of its own is taken for a founder, but "
            f"{slip.n_explained:,} of those seem to be misspelt (",
            SampleIds([slip.as_listed]),
            " for ",
            SampleIds([slip.as_genotyped]),
            f"): {slip.advice}",
        )


def _warn_of_codes_as_parents(pedigree: Pedigree, has_row: np.ndarray) -> None:
    """Warn of an ID that has no row, and that many individuals have as both their parents."""
    first_parent, second_parent = pedigree.parents.T
    is_selfed = (first_parent == second_parent) & (first_parent != UNKNOWN)
    n_selfed = np.bincount(first_parent[is_selfed], minlength=len(pedigree))
    n_selfed[has_row] = 0
    if n_selfed.max() >= FEWEST_SELFED_BY_A_CODE:
        warn(
            "code_as_parent",
            f"{pedigree.path}: {n_selfed.max():,} individuals are taken to be selfed from ",
            SampleIds([pedigree.names[n_selfed.argmax()]]),
            ", which has no row of its own. If it means an unknown parent, write 0 in its place. "
            "If it is a real one, give it a row.",
        )
