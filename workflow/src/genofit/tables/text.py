"""A user's file as lines of text, whatever its encoding and line ends."""

import io
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from genofit.errors import UserError
from genofit.tables import limits

log = logging.getLogger(__name__)

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
BLOCK_BYTES = 2**15

_MID_CHARACTER = re.compile(b"[\x80-\xbf]|.?[\xdc-\xdf]", re.DOTALL)  # of UTF-8, or of UTF-16
_CONTROL = re.compile(b"[\x01-\x08\x0e-\x19]")
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
    b"\x6c\x1b\x01": "a PLINK .bed",
    b"\x1f\x8b": "packed with gzip",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
}


def read_lines(
    path: Path, file: io.BufferedIOBase, fix: str, drop_nuls: bool = False, quiet: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Blocks of lines, each with its first line's number. `fix` is for a file that is not text."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    number, mark, n_unfinished = 1, b"", 0
    unfinished: list[str] = []  # in pieces, as a long line would be copied for every block
    for count, block in enumerate(_blocks(file)):
        # Judged by samples of its text, odd UTF-8 would pass for another encoding. With none
        # to judge, the library takes the first of ENCODINGS that fits every byte.
        match = from_bytes(
            mark + block, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
        ).best()
        if not count and not (match and match.bom):
            _refuse_other_formats(path, block[:4096], fix)
        if match is None:
            where = f"{path}, line {number + _lines_of_utf8(block)}"
            raise UserError(f"{where}: neither UTF-8 nor Windows-1252. Save the file as UTF-8.")
        mark = bytes(match.raw[: len("".encode(match.encoding))])  # every block needs the BOM
        text, doubt = str(match), "not UTF-8, so read as Windows-1252"
        if "\0" in text:
            if not drop_nuls:
                raise UserError(f"{path}: not a text file. {fix}")
            text, doubt = text.replace("\0", ""), "read without its NUL bytes"
        if not quiet and (match.encoding == "cp1252" or "\0" in str(match)):
            where = f"{path}, line {number + _lines_of_utf8(block)}"
            log.warning("%s: %s. If names look wrong, save the file as UTF-8.", where, doubt)
            quiet = True
        lines = newlines.decode(text).split("\n")
        unfinished.append(lines[0])
        n_unfinished += len(lines[0])
        sizes = [n_unfinished, *map(len, lines[1:])]
        if max(sizes) > limits.MAX_LINE_BYTES:
            line = number + sizes.index(max(sizes))
            raise UserError(
                f"{path}, line {line}: longer than {limits.MAX_LINE_BYTES:,} bytes. "
                "Check that this is the right file."
            )
        if len(lines) > 1:
            lines[0] = "".join(unfinished)
            unfinished = [lines.pop()]
            n_unfinished = len(unfinished[0])
            yield number, lines
            number += len(lines)
    yield number, ["".join(unfinished)]


def _blocks(file: io.BufferedIOBase) -> Iterator[bytearray]:
    """Cut between characters in any of ENCODINGS, which a cut after the byte \\n is not."""
    ahead = b""
    while block := bytearray(ahead + file.read(BLOCK_BYTES)):
        while _MID_CHARACTER.match(ahead := file.read(4)) and len(block) < limits.MAX_LINE_BYTES:
            block += ahead
        yield block


def _lines_of_utf8(block: bytearray) -> int:
    return re.split("[\0\ufffd]", block.decode(errors="replace"), maxsplit=1)[0].count("\n")


def _refuse_other_formats(path: Path, start: bytearray, fix: str) -> None:
    kinds = [f", but {kind}" for mark, kind in _OTHER_FORMATS.items() if start.startswith(mark)]
    if kinds or len(_CONTROL.findall(start)) > len(start) / 100:
        raise UserError(f"{path}: not a text file{''.join(kinds)}. {fix}")
