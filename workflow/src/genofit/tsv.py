"""Writing and reading tab-separated tables, row by row. A missing value is written as NA."""

import csv
import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from genofit.files import atomic

MISSING = "NA"
# Arrays are turned into text in blocks of this many rows, so that no column is held whole.
ROWS_AT_ONCE = 4096
# The significant digits of a number.
DIGITS = 10


def cell(value: Any) -> str:
    """Return the text of one value: NA for None or NaN, and quoted where a reader needs that."""
    if isinstance(value, float):
        if math.isnan(value):
            return MISSING
        return f"{value + 0.0:.{DIGITS}g}"  # adding 0.0 turns -0 into 0
    if value is None:
        return MISSING
    text = str(value)
    if text.startswith('"') or "\t" in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def cells(array: Any, digits: int = DIGITS) -> Iterator[str]:
    """Return the text of each entry of a one-dimensional NumPy array."""
    blocks = (array[start : start + ROWS_AT_ONCE] for start in range(0, len(array), ROWS_AT_ONCE))
    return chain.from_iterable(_block_cells(block, digits) for block in blocks)


def _block_cells(block: Any, digits: int) -> Iterable[str]:
    """Return the text of each entry of a short NumPy array."""
    if block.dtype.kind == "f":
        return _number_cells(block, digits)
    if block.dtype.kind in "iu":
        return map(str, block.tolist())
    return map(cell, block.tolist())


def _number_cells(numbers: Any, digits: int) -> list[str]:
    """Return the text of each float in a NumPy array, with NA for NaN."""
    without_negative_zero = numbers + 0.0
    # One format call for them all is twice as fast as a call for each.
    template = f"%.{digits}g " * len(numbers)
    text = template % tuple(without_negative_zero.tolist())
    return text.replace("nan", MISSING).split()


def cells_or_na(array: Any, length: int, digits: int = DIGITS) -> Iterator[str]:
    """Return the text of each entry of an array, or `length` times NA if the array is None."""
    return repeat(MISSING, length) if array is None else cells(array, digits)


def write_columns(path: Path, columns: Mapping[str, Iterable[str]]) -> None:
    """Write a table from columns of equal length that are already text, as `cells` gives it."""
    rows = zip(*columns.values(), strict=True)
    with atomic(path, "w") as handle:
        handle.write("\t".join(columns) + "\n")
        handle.writelines("\t".join(row) + "\n" for row in rows)


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write each row's values under the header's names. A name that a row lacks gets NA."""
    with atomic(path, "w") as handle:
        handle.write("\t".join(header) + "\n")
        for row in rows:
            handle.write("\t".join(cell(row.get(name)) for name in header) + "\n")


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    """Yield each row of a table as text, keyed by the names in its header."""
    with path.open(encoding="utf-8", newline="") as handle:
        yield from csv.DictReader(handle, delimiter="\t")


def read_some_rows(path: Path, indices: Container[int]) -> dict[int, dict[str, str]]:
    """Return the rows with these indices as text, keyed by their index and then by column."""
    with path.open(encoding="utf-8", newline="") as handle:
        rows = csv.reader(handle, delimiter="\t")
        header = next(rows)
        return {
            index: dict(zip(header, row, strict=True))
            for index, row in enumerate(rows)
            if index in indices
        }


def read_column(path: Path, name: str) -> Iterator[str]:
    """Yield the text of each cell in one column of a table, faster than `read_rows` would."""
    with path.open(encoding="utf-8", newline="") as handle:
        rows = csv.reader(handle, delimiter="\t")
        index = next(rows).index(name)
        for row in rows:
            yield row[index]


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines below a table's header, without line ends, to be written again unchanged."""
    with path.open(encoding="utf-8", newline="\n") as handle:
        next(handle)
        for line in handle:
            yield line[:-1]
