"""Writing tab-separated tables, row by row."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

from genofit.files import atomic

ROWS_AT_ONCE = 4096
DIGITS = 10


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "NA" if value != value else f"{value + 0.0:.{DIGITS}g}"  # adding 0.0 turns -0 into 0
    if value is None:
        return "NA"
    text = str(value)
    if text.startswith('"') or "\t" in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def cells(array: Any, digits: int = DIGITS) -> Iterator[str]:
    """Of a NumPy array, without holding them all."""
    for start in range(0, len(array), ROWS_AT_ONCE):
        piece = array[start : start + ROWS_AT_ONCE]
        if piece.dtype.kind == "f":  # one format call for them all is twice as fast
            text = f"%.{digits}g " * len(piece) % tuple((piece + 0.0).tolist())
            yield from text.replace("nan", "NA").split()
        else:
            yield from map(cell, piece.tolist())


def cells_or_na(array: Any, length: int) -> Iterator[str]:
    return repeat("NA", length) if array is None else cells(array)


def write_columns(path: Path, columns: Mapping[str, Iterable[str]]) -> None:
    """Each column is already text, as `cells` gives it."""
    with atomic(path, "w") as handle:
        handle.write("\t".join(columns) + "\n")
        handle.writelines("\t".join(row) + "\n" for row in zip(*columns.values(), strict=True))


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with atomic(path, "w") as handle:
        handle.write("\t".join(header) + "\n")
        handle.writelines("\t".join(cell(row.get(name)) for name in header) + "\n" for row in rows)


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as handle:
        yield from csv.DictReader(handle, delimiter="\t")


def read_lines(path: Path) -> Iterator[str]:
    """The rows of a table that `write_columns` wrote, to be written again as they are."""
    with path.open(encoding="utf-8", newline="\n") as handle:
        next(handle)
        yield from (line[:-1] for line in handle)
