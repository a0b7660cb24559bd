"""The rows of an .xlsx workbook, as the text that its user sees."""

import datetime
import logging
import re
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genofit.errors import UserError

log = logging.getLogger(__name__)


def sheet_rows(path: Path, quiet: bool) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not blank, from the first sheet with an IID heading, or else with anything."""
    import openpyxl

    try:
        # Given a name and not an open file, openpyxl would judge by the extension.
        with path.open("rb") as file:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles and extensions, which we never use
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [s for s in book.worksheets if s.sheet_state == "visible" and any(_rows(s))]
            if not sheets:
                return
            sheet = next(filter(_has_heading, sheets), sheets[0])
            if len(sheets) > 1 and not quiet:
                log.warning('%s has %d sheets: only "%s" is read.', path, len(sheets), sheet.title)
            yield from _rows(sheet)
    except MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise UserError(
            f"{path} is not a readable .xlsx workbook ({error}). "
            "Save it again as .xlsx or as tab-separated text."
        ) from None


def _has_heading(sheet: Any) -> bool:
    first = zip(range(50), _rows(sheet), strict=False)
    return any(cell.strip("# ").upper() == "IID" for _, (_, cells) in first for cell in cells)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers state too small a size
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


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
