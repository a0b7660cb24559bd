"""The six columns of a .bim or .fam, a block of lines at a time."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.tables import limits
from genofit.tables.packed import open_gzip
from genofit.tables.rows import split_words
from genofit.tables.text import read_lines

N_COLUMNS = 6
NOT_TEXT = "If it is compressed, unpack it; otherwise copy it again."
# Not str.split(), which also splits at a no-break space inside an ID.
WORD = re.compile(r"[^ \t]+")
COMMENT = re.compile(r"#(#|\s|$|FID\s|CHROM?\s)")  # an ID may start with # too
QUOTED_SECOND_COLUMN = re.compile(r'\s*("[^"]*"|\S+)\s+"[^"]*"\s')


@dataclass(frozen=True)
class Lines:
    lines: Sequence[int]  # of each row in the file, from 1
    columns: list[tuple[str, ...]]


def read_blocks(path: Path, column_names: str, may_lack: int | None = None) -> Iterator[Lines]:
    """Blank lines and opening comments are skipped, and columns past the sixth are dropped.

    In a file of five columns, the one that it `may_lack` is filled with 0.
    """
    splitter: RowSplitter | None = None
    try:
        with path.open("rb") as raw:
            file = open_gzip(path, raw) if path.suffix == ".gz" else raw
            for first, lines in read_lines(path, file, NOT_TEXT):
                numbers = [number for number, line in enumerate(lines, first) if line.strip()]
                while numbers and not splitter and COMMENT.match(lines[numbers[0] - first]):
                    numbers.pop(0)
                if numbers:
                    lines = [lines[number - first] for number in numbers]
                    splitter = splitter or RowSplitter(
                        path, column_names, numbers[0], lines[0], may_lack is not None
                    )
                    columns = zip(*splitter.split(numbers, lines), strict=False)
                    found = list(islice(columns, splitter.needed))
                    if may_lack is not None and splitter.needed < N_COLUMNS:
                        found.insert(may_lack, ("0",) * len(numbers))
                    yield Lines(numbers, found)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path} is cut or damaged ({error}).\nCopy it again.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def text_array(values: Sequence[str], shared: dict[str, str] | None = None) -> np.ndarray:
    """With `shared`, equal values are one object, which saves 50 bytes a row."""
    items = values if shared is None else map(shared.setdefault, values, values)
    return np.fromiter(items, dtype=object, count=len(values))


class RowSplitter:
    """Splits at white space, as PLINK does; a row of tab-separated cells may hold spaces."""

    def __init__(
        self, path: Path, column_names: str, number: int, first_line: str, five_will_do: bool
    ) -> None:
        self.path = path
        self.column_names = column_names
        self.first_number = number
        # R's write.table quotes all text. Anywhere else, a quote belongs to the ID.
        self.quoted = QUOTED_SECOND_COLUMN.match(first_line) is not None
        self.width = len(self._split_line(first_line))
        self.needed = N_COLUMNS - (five_will_do and self.width == N_COLUMNS - 1)
        if self.width > limits.MAX_COLUMNS:
            raise UserError(
                f"{path}, line {number}: more than {limits.MAX_COLUMNS:,} columns.\n"
                f"Check that this is a PLINK {path.suffix} file."
            )

    def split(self, numbers: Sequence[int], lines: list[str]) -> list[list[str]]:
        text = "".join(lines)
        if text.isascii() and not self.quoted and not (" " in text and "\t" in text):
            rows = [line.split() for line in lines]
            no_empty_cells = text.count("\t") in (0, len(rows) * (self.width - 1))
            if no_empty_cells and self.width >= self.needed and set(map(len, rows)) == {self.width}:
                return rows
        return [self._checked(number, line) for number, line in zip(numbers, lines, strict=True)]

    def _split_line(self, line: str) -> list[str]:
        cells = _tab_cells(line)
        if cells is not None:
            return [_unquote(cell) for cell in cells] if self.quoted else cells
        return split_words(line) if self.quoted else WORD.findall(line)

    def _checked(self, number: int, line: str) -> list[str]:
        row = self._split_line(line)
        if len(row) < self.needed:
            raise UserError(
                f"{self.path}, line {number}: {len(row)} of {N_COLUMNS} columns in {line[:60]!r}.\n"
                f"Every line of a {self.path.suffix} has {self.column_names}, separated by tabs "
                "or spaces. Fix the line, or copy the file again if it was cut."
            )
        if len(row) != self.width and (self.needed < N_COLUMNS or _tab_cells(line) is None):
            raise UserError(
                f"{self.path}, line {number}: {len(row)} columns, but line {self.first_number} "
                f"has {self.width}.\nIf an ID holds a space, separate the columns with tabs."
            )
        return row


def _tab_cells(line: str) -> list[str] | None:
    """The cells of a line whose first six columns are separated by tabs alone."""
    cells = [cell.strip(" ") for cell in line.split("\t")]
    if len(cells) < N_COLUMNS:
        return None
    # Six values among more than six cells: runs of tabs that line the columns up.
    if "" in cells[:N_COLUMNS] and sum(map(bool, cells)) == N_COLUMNS:
        return None
    # `paste` leaves "FID IID", or all six columns, in the first cell.
    if " " in cells[0] and (cells[1] == "0" or len(cells[0].split()) >= N_COLUMNS):
        return None
    return cells


def _unquote(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def unreadable(path: Path, error: OSError) -> UserError:
    return UserError(
        f"{path}: cannot be read ({error.strerror}).\nCheck the file and its permissions."
    )
