"""Unpacking gzip files and workbooks, within limits that ordinary ones never reach."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from genofit.errors import UserError
from genofit.tables import limits

PIECE_BYTES = 2**20

# Cells and rows that hold only a style. What follows must state its place, or it would move up.
_EMPTY = rb"(?:<%(tag)s (?=r=|[^<>]* r=)[^<>]*+>(?:(?<=/>)|\s*+</%(tag)s>)\s*+)+"
_BEFORE = rb"(?=<%(tag)s (?:r=|[^<>]* r=)|</%(parent)s>)"
_EMPTY_CELLS, _EMPTY_ROWS = (
    re.compile((_EMPTY + _BEFORE) % {b"tag": b"(?:x:)?" + tag, b"parent": b"(?:x:)?" + parent})
    for tag, parent in ((b"c", b"row"), (b"row", b"sheetData"))
)
_NEVER_READ = re.compile(r"xl/(pivotCache/|calcChain|externalLinks/|comments|drawings/vml|model/)")


def open_gzip(path: Path, file: BinaryIO) -> io.BufferedReader:
    return io.BufferedReader(_Gunzipped(path, file), PIECE_BYTES)


class _Gunzipped(io.RawIOBase):
    """Held to what has been read of the packed file so far, so that a refusal comes early."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file, self._text = path, file, gzip.GzipFile(fileobj=file)
        self._n_bytes = self._n_lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._text.read(len(buffer))
        self._n_bytes += len(piece)
        self._n_lines += max(piece.count(b"\n"), piece.count(b"\r"))
        for count, limit, what in (
            (self._n_bytes, limits.UNPACKED_BYTES, "bytes"),
            (self._n_lines, limits.UNPACKED_LINES, "lines"),
        ):
            if count > limit.given(packed := self._file.tell()):
                raise UserError(
                    f"{self._path}: its first {packed:,} bytes unpack to {count:,} {what}, over "
                    f"the limit for a packed file ({limit}).\nCheck that it is the right file, "
                    "and not mostly blank or repeated lines. If it is right, unpack it."
                )
        buffer[: len(piece)] = piece
        return len(piece)


def trimmed_workbook(path: Path) -> io.BytesIO:
    """A copy without the cells and rows that hold only a style, which openpyxl is slow to pass."""
    copy = io.BytesIO()
    with (
        zipfile.ZipFile(path) as source,
        zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        parts = {p.filename: p for p in source.infolist() if not _NEVER_READ.match(p.filename)}
        size = sum(part.file_size for part in parts.values())  # zipfile gives no more than this
        packed = min(sum(part.compress_size for part in parts.values()), path.stat().st_size)
        if size > limits.UNPACKED_BYTES.given(packed):
            raise too_large(path, f"unpacks to {size:,} bytes", limits.UNPACKED_BYTES)
        n_tags = n_trimmed = n_strings = n_cells = 0
        for name, part in parts.items():
            with source.open(part) as old, target.open(name, "w", force_zip64=True) as new:
                for piece in _pieces(path, old):
                    kept = _EMPTY_ROWS.sub(b"", _EMPTY_CELLS.sub(b"", piece))
                    n_trimmed += len(piece) - len(kept)
                    n_tags += kept.count(b"<")
                    n_strings += kept.count(b"</si>")
                    n_cells += kept.count(b"</v>")
                    if n_trimmed > limits.MAX_STYLED_BYTES:
                        most = f"{limits.MAX_STYLED_BYTES:,} bytes of them"
                        raise too_large(path, "has too many empty cells with a style", most)
                    if n_tags > limits.UNPACKED_TAGS.given(packed):
                        raise too_large(path, "unpacks to too many tags", limits.UNPACKED_TAGS)
                    new.write(kept)
        if n_strings > n_cells + limits.MAX_UNUSED_STRINGS:
            most = f"{limits.MAX_UNUSED_STRINGS:,} unused"
            raise too_large(path, f"has {n_strings:,} texts for {n_cells:,} cells", most)
    return copy


def _pieces(path: Path, part: Any) -> Iterator[bytes]:
    piece = part.read(PIECE_BYTES)
    is_xml = piece.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<")
    while piece:
        if is_xml and len(piece) == PIECE_BYTES and b"<" not in piece:
            raise too_large(path, "has too long a cell", f"{PIECE_BYTES:,} bytes")
        if is_xml and b"<!ENTITY" in piece:  # they unpack once more, and no spreadsheet writes any
            raise too_large(path, "defines XML entities", "none")
        yield piece
        piece = part.read(PIECE_BYTES)


def too_large(path: Path, fault: str, limit: object) -> UserError:
    return UserError(
        f"{path} {fault}, over the limit for a workbook ({limit}).\n"
        "Copy the table's own cells to a new workbook, or save it as tab-separated text."
    )
