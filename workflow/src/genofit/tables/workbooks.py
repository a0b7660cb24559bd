"""The rows of an .xlsx workbook, as the text that its user sees."""

import datetime
import logging
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from genofit.errors import UserError
from genofit.tables import limits
from genofit.tables.packed import too_large, trimmed_workbook

log = logging.getLogger(__name__)

ROW_COST = 4  # in cells: what it takes to pass a row, even an absent one


class Sheet:
    """A workbook's first sheet with an IID heading, or else with anything."""

    def __init__(self, path: Path) -> None:
        import openpyxl

        self._path = path
        with self._reading():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles and extensions, which we never use
                book = openpyxl.load_workbook(
                    trimmed_workbook(path), read_only=True, data_only=True, keep_links=False
                )
            self._cells_left = self._most_cells = limits.SHEET_CELLS.given(path.stat().st_size)
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            self._filled = [sheet for sheet in visible if any(self._rows(sheet))]
            self._sheet = next(filter(self._has_heading, self._filled), None)

    def rows(self, quiet: bool) -> Iterator[tuple[int, list[str]]]:
        """Those that are not blank."""
        if not self._filled:
            return
        sheet, n_sheets = self._sheet or self._filled[0], len(self._filled)
        if n_sheets > 1 and not quiet:
            log.warning('%s has %d sheets: only "%s" is read.', self._path, n_sheets, sheet.title)
        self._cells_left = self._most_cells
        with self._reading():
            yield from self._rows(sheet)

    def _has_heading(self, sheet: Any) -> bool:
        first = islice(self._rows(sheet), 50)
        return any(cell.strip("# ").upper() == "IID" for _, cells in first for cell in cells)

    def _rows(self, sheet: Any) -> Iterator[tuple[int, list[str]]]:
        from openpyxl.cell.read_only import EMPTY_CELL

        sheet.reset_dimensions()  # some writers state too small a size
        for number, row in enumerate(sheet.iter_rows(), start=1):
            self._cells_left -= len(row) + ROW_COST
            if self._cells_left < 0:
                fault = f'spans too many cells by row {number:,} of "{sheet.title}"'
                raise too_large(self._path, fault, limits.SHEET_CELLS)
            if not row:
                continue
            texts = {at: _text(cell) for at, cell in enumerate(row) if cell is not EMPTY_CELL}
            if filled := {at: text for at, text in texts.items() if text}:
                cells = [""] * (max(filled) + 1)
                for at, text in filled.items():
                    cells[at] = text
                yield number, cells

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, UserError):
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise UserError(
                f"{self._path} is not a readable .xlsx workbook ({error}). "
                "Save it again as .xlsx or as tab-separated text."
            ) from None


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and abs(value) < 1e15 and value == int(value):
        # The format 000 is how a sheet shows the ID 007.
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(padded[0]) if padded and value >= 0 else 0)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", str(value).strip())
