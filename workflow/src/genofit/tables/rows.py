"""A user's file as numbered rows of text cells, whatever its packing and separator."""

import csv
import logging
import re
import unicodedata
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from genofit.errors import ConfigError, UserError
from genofit.tables import limits
from genofit.tables.packed import open_gzip
from genofit.tables.text import read_lines
from genofit.tables.workbooks import Sheet

log = logging.getLogger(__name__)

SPACES = " "  # as a separator: any run of spaces and tabs
SEPARATORS = ("\t", ";", ",", "|", SPACES)
HEAD_ROWS = 1000
HEAD_CHARACTERS = 2_000_000
MAX_LINES_IN_CELL = 50

_SAVE_AS = "Save it as text (tab-separated or CSV, gzipped or not) or as .xlsx."
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]")
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?![^ \t])|([^ \t]+)')

Line = tuple[int, str]
Row = tuple[int, list[str]]


class Head(NamedTuple):
    """The first rows of a file, as one separator splits them."""

    separator: str
    rows: list[Row]


class TableFile:
    """A text file or workbook. `key` is the config key that names it."""

    def __init__(self, path: Path, key: str) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                start = file.read(4)
        except FileNotFoundError:
            raise ConfigError(
                key, f"{path} does not exist. Relative paths start at {Path.cwd()}."
            ) from None
        except OSError as error:
            raise ConfigError(key, f"cannot read {path}: {error.strerror}. Name a file.") from None
        self.is_workbook = start == b"PK\x03\x04"
        self._is_gzip = start.startswith(b"\x1f\x8b")

    @cached_property
    def _sheet(self) -> Sheet:
        return Sheet(self.path)

    def heads(self) -> list[Head]:
        """The start of the file under each separator that it might use."""
        if self.is_workbook:
            rows: list[Row] = []
            n_cells = 0
            for row in islice(self._sheet.rows(quiet=True), HEAD_ROWS):
                rows.append(row)
                n_cells += len(row[1])
                if n_cells > HEAD_CHARACTERS and len(rows) >= 10:
                    break
            return [Head("\t", rows)]
        lines: list[Line] = []
        size = 0
        for number, line in self._lines(quiet=True):
            if line.strip():
                lines.append((number, line))
                size += len(line)
            if len(lines) >= HEAD_ROWS or (size > HEAD_CHARACTERS and len(lines) >= 10):
                break
        return [
            Head(separator, list(self._split(lines, separator, quiet=True)))
            for separator in SEPARATORS
            if separator == "\t" or any(separator in line for _, line in lines)
        ]

    def rows(self, separator: str) -> Iterator[Row]:
        """Every row that is not blank. Cells may have spaces around them."""
        if self.is_workbook:
            return self._sheet.rows(quiet=False)
        return self._split(self._lines(quiet=False), separator, quiet=False)

    def _lines(self, quiet: bool) -> Iterator[Line]:
        number = 0
        try:
            with self.path.open("rb") as raw:
                file = open_gzip(self.path, raw) if self._is_gzip else raw
                for first, lines in read_lines(
                    self.path, file, _SAVE_AS, drop_nuls=True, quiet=quiet
                ):
                    for number, line in enumerate(lines, first):
                        if not line.isascii():
                            line = unicodedata.normalize("NFC", _INVISIBLE.sub("", line))
                        if "\x1b" in line or "\x1a" in line:
                            line = _COLOUR.sub("", line).rstrip("\x1a")
                        yield number, line
        except (OSError, EOFError, zlib.error) as error:
            raise UserError(
                f"{self.path} is damaged or cut short after line {number} ({error}). "
                "Copy or save it again."
            ) from None

    def _split(self, lines: Iterable[Line], separator: str, quiet: bool) -> Iterator[Row]:
        rest = iter(lines)
        ahead: deque[Line] = deque()
        while item := (ahead.popleft() if ahead else next(rest, None)):
            number, line = item
            if separator == SPACES:
                cells = split_words(line)
            elif '"' not in line:
                cells = line.split(separator)
            elif quoted := _unquote(line, separator) or _continue(line, separator, ahead, rest):
                cells = quoted
            else:
                cells = line.split(separator)
                if not quiet:
                    message = "%s, line %d: quotes that do not enclose a cell are kept as text."
                    log.warning(message, self.path, number)
                    quiet = True
            if len(cells) > limits.MAX_COLUMNS:
                raise UserError(
                    f"{self.path}, line {number}: more than the limit of {limits.MAX_COLUMNS:,} "
                    "columns. Give each sample or variant a line of its own."
                )
            if any(map(str.strip, cells)) and not line.startswith("```"):
                yield number, cells


def split_words(line: str) -> list[str]:
    """Split at spaces and tabs, but not within quotes or at a no-break space."""
    if '"' not in line and line.isascii():
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _unquote(text: str, separator: str) -> list[str] | None:
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    # Typed by hand, a closing quote may have spaces after it.
    tidied = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text)
    return None if tidied == text else _unquote(tidied, separator)


def _continue(
    line: str, separator: str, ahead: deque[Line], rest: Iterator[Line]
) -> list[str] | None:
    """The row that starts on `line`, if a quoted cell holds line breaks. Takes them off `ahead`."""
    if line.count('"') % 2 == 0:
        return None
    while len(ahead) < MAX_LINES_IN_CELL and (item := next(rest, None)):
        ahead.append(item)
    parts, is_open = [line], True
    for _, following in ahead:
        parts.append(following)
        if '"' in following and (cells := _unquote("\n".join(parts), separator)):
            # Two stray quotes must not swallow the whole rows between them.
            if all(part.count(separator) >= len(cells) - 1 for part in (line, following)):
                return None
            for _ in parts[1:]:
                ahead.popleft()
            return cells
        is_open ^= following.count('"') % 2 == 1
        if not is_open:
            break
    return None
