"""A user's file as numbered rows of text cells, whatever its packing, encoding and line ends."""

import codecs
import csv
import gzip
import io
import logging
import re
import unicodedata
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from genofit.errors import ConfigError, UserError
from genofit.tables import limits
from genofit.tables.workbooks import sheet_rows

log = logging.getLogger(__name__)

SPACES = " "  # as a separator: any run of spaces and tabs
SEPARATORS = ("\t", ";", ",", "|", SPACES)
HEAD_ROWS = 1000
HEAD_CHARACTERS = 2_000_000
MAX_LINES_IN_CELL = 50

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
    b"\x6c\x1b\x01": "a PLINK .bed",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
}
_SAVE_AS = "Save it as text (tab-separated or CSV, gzipped or not) or as .xlsx."
_UNDECODED = re.compile("[\udc80-\udcff]")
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
        self._told: set[str] = set()

    def heads(self) -> list[Head]:
        """The start of the file under each separator that it might use."""
        if self.is_workbook:
            rows = sheet_rows(self.path, quiet=True)
            return [Head("\t", [row for _, row in zip(range(HEAD_ROWS), rows, strict=False)])]
        lines: list[Line] = []
        size = 0
        for number, line in self._lines():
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
            return sheet_rows(self.path, quiet=False)
        return self._split(self._lines(), separator, quiet=False)

    def _lines(self) -> Iterator[Line]:
        number = 0
        try:
            with gzip.open(self.path) if self._is_gzip else self.path.open("rb") as file:
                encoding = self._encoding(file.read(4096))
                file.seek(0)
                text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
                while line := text.readline(limits.MAX_LINE_BYTES + 1):
                    number += 1
                    line = line.rstrip("\n")
                    if len(line) > limits.MAX_LINE_BYTES:
                        raise UserError(
                            f"{self.path}, line {number}: longer than the limit of "
                            f"{limits.MAX_LINE_BYTES:,} bytes. Check that this is the right file."
                        )
                    if not line.isascii():
                        line = self._tidy(number, line)
                    if "\0" in line or "\x1b" in line or "\x1a" in line:
                        line = _COLOUR.sub("", line).replace("\0", "").rstrip("\x1a")
                    yield number, line
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            raise UserError(
                f"{self.path} is damaged or cut short after line {number} ({error}). "
                "Copy or save it again."
            ) from None

    def _encoding(self, start: bytes) -> str:
        for mark, encoding in _BOMS:
            if start.startswith(mark):
                return encoding
        for mark, kind in _OTHER_FORMATS.items():
            if start.startswith(mark):
                raise UserError(f"{self.path} is {kind}. {_SAVE_AS}")
        even, odd = start[::2].count(0), start[1::2].count(0)
        if max(even, odd) > len(start) / 4 and min(even, odd) <= len(start) / 50:
            return "utf-16-le" if odd > even else "utf-16-be"
        if len(re.findall(b"[\x01-\x08\x0e-\x19]", start)) > len(start) / 100:
            raise UserError(f"{self.path} is not text. {_SAVE_AS}")
        return "utf-8"

    def _tidy(self, number: int, line: str) -> str:
        if _UNDECODED.search(line):
            try:
                line = line.encode(errors="surrogateescape").decode("cp1252")
            except UnicodeError:
                raise UserError(
                    f"{self.path}, line {number}: neither UTF-8 nor Windows-1252. "
                    "Save the file as UTF-8."
                ) from None
            self._warn_once(
                number,
                "not UTF-8, so read as Windows-1252. If names look wrong, save the file as UTF-8.",
            )
        return unicodedata.normalize("NFC", _INVISIBLE.sub("", line))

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
                    self._warn_once(number, "quotes that do not enclose a cell are kept as text.")
            if len(cells) > limits.MAX_COLUMNS:
                raise UserError(
                    f"{self.path}, line {number}: more than the limit of {limits.MAX_COLUMNS:,} "
                    "columns. Give each sample or variant a line of its own."
                )
            if any(map(str.strip, cells)) and not line.startswith("```"):
                yield number, cells

    def _warn_once(self, number: int, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            log.warning("%s, line %d: %s", self.path, number, message)


def split_words(line: str) -> list[str]:
    """Split at spaces and tabs, but not within quotes or at a no-break space."""
    if '"' not in line and line.isascii():
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _unquote(text: str, separator: str) -> list[str] | None:
    for attempt in (text, None):
        if attempt is None:
            # Typed by hand, a closing quote may have spaces after it.
            attempt = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text)
        try:
            reader = csv.reader([attempt], delimiter=separator, skipinitialspace=True, strict=True)
            return next(reader)
        except csv.Error:
            continue
    return None


def _continue(
    line: str, separator: str, ahead: deque[Line], rest: Iterator[Line]
) -> list[str] | None:
    """The row that starts on `line`, if a quoted cell holds line breaks. Takes them off `ahead`."""
    if line.count('"') % 2 == 0:
        return None
    while len(ahead) < MAX_LINES_IN_CELL and (item := next(rest, None)):
        ahead.append(item)
    parts = [line]
    for _, following in ahead:
        parts.append(following)
        if '"' in following and (cells := _unquote("\n".join(parts), separator)):
            # Two stray quotes must not swallow the whole rows between them.
            if all(part.count(separator) >= len(cells) - 1 for part in (line, following)):
                return None
            for _ in parts[1:]:
                ahead.popleft()
            return cells
    return None
