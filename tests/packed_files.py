"""Small files that unpack to much. Run this file to measure how reading each of them ends."""

import gzip
import resource
import subprocess
import sys
import tempfile
import zipfile
from io import BytesIO
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import openpyxl
from openpyxl.styles import Font

from genofit.errors import UserError
from genofit.tables.phenotypes import read_traits
from genofit.tables.samples import Samples

MAIN = b'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
TABLE = b"IID\ty\ns1\t1.5\ns2\t2.5\ns3\t3.5\n"
STRINGS = (
    b'<Override PartName="/xl/sharedStrings.xml" ContentType="application/'
    b'vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/></Types>'
)


def samples(count):
    ids = np.array([f"s{n}" for n in range(1, count + 1)], object)
    return Samples(ids, ids, Path("g.fam"))


def gzipped(path, unit, megabytes):
    piece = gzip.compress(unit * max(2**20 // len(unit), 1))
    path.write_bytes(gzip.compress(TABLE) + piece * megabytes)
    return path


def workbook(path, n_rows=3, beside=b"", below=(), strings=()):
    """Sample n has the value n + 0.5. Each row ends with `beside`, in which # is its number."""
    book, plain = openpyxl.Workbook(), BytesIO()
    book.active["A1"].font = Font(bold=True)
    book.save(plain)

    def row(n):
        texts = [b"IID", b"y"] if n == 1 else [b"s%d" % (n - 1), b"%d.5" % (n - 1)]
        cell = b'<c r="%s#" t="inlineStr"><is><t>%s</t></is></c>'
        cells = b"".join(cell % pair for pair in zip([b"A", b"B"], texts, strict=True))
        return (b'<row r="#">' + cells + beside + b"</row>").replace(b"#", b"%d" % n)

    start = b'<worksheet %s><dimension ref="A1"/><sheetData>' % MAIN
    rows = chain([start], map(row, range(1, n_rows + 2)), below, [b"</sheetData></worksheet>"])
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        parts = {name: [old.read(name)] for name in old.namelist()}
        parts["[Content_Types].xml"] = [old.read("[Content_Types].xml")[:-8] + STRINGS]
        parts["xl/worksheets/sheet1.xml"] = rows
        parts["xl/sharedStrings.xml"] = chain([b"<sst %s>" % MAIN], strings, [b"</sst>"])
        for name, pieces in parts.items():
            with new.open(name, "w", force_zip64=True) as part:
                part.writelines(pieces)
    return path


def styled_rows(count, columns="A"):
    row = '<row r="#" s="1" customFormat="1">'
    row += "".join(f'<c r="{column}#" s="1"/>' for column in columns) + "</row>"
    for start in range(5, count, 1000):
        yield "".join(row.replace("#", str(n)) for n in range(start, start + 1000)).encode()


def long_cell(megabytes):
    start = b'<row r="5"><c r="A5" t="inlineStr"><is><t>'
    return chain([start], repeat(b"a" * 2**20, megabytes), [b"</t></is></c></row>"])


FILES = {
    "gzip: blank lines": lambda p: gzipped(p, b"\n", 2000),
    "gzip: one line": lambda p: gzipped(p, b"a", 1300),
    "gzip: one row repeated": lambda p: gzipped(p, b"s1\t1.5\n", 1300),
    "gzip: lines of tabs": lambda p: gzipped(p, b"\t" * 100_000 + b"\n", 2000),
    "gzip: lines of spaces": lambda p: gzipped(p, b" " * 15_000_000 + b"\n", 130),
    "gzip: NULs": lambda p: gzipped(p, b"\0", 2000),
    "gzip: quotes": lambda p: gzipped(p, b'"\n', 2000),
    "gzip: longer quotes": lambda p: gzipped(p, b'"abcdefghijklmnopqrstuvwxyz\n', 1000),
    "xlsx: styled last column": lambda p: workbook(p, 10_000, b'<c r="XFD#" s="1"/>'),
    "xlsx: blank last column": lambda p: workbook(
        p, 10_000, b'<c r="XFD#" t="inlineStr"><is><t> </t></is></c>'
    ),
    "xlsx: a million styled rows": lambda p: workbook(p, below=styled_rows(10**6)),
    "xlsx: the same, 8 wide": lambda p: workbook(p, below=styled_rows(10**6, "ABCDEFGH")),
    "xlsx: a long cell": lambda p: workbook(p, below=long_cell(1300)),
    "xlsx: a shorter long cell": lambda p: workbook(p, below=long_cell(30)),
    "xlsx: a far row": lambda p: workbook(p, below=[b'<row r="2000000000"><c><v>1</v></c></row>']),
    "xlsx: repeated strings": lambda p: workbook(
        p, strings=repeat(b"<si><t>a</t></si>" * 1000, 1900)
    ),
    "xlsx: unused strings": lambda p: workbook(
        p, strings=(b"<si><t>%d</t></si>" % n for n in range(10**6))
    ),
    "xlsx: rows without numbers": lambda p: workbook(p, below=repeat(b"<row/>" * 1000, 5000)),
}


def measure(path):
    resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
    try:
        outcome = f"read {read_traits({'file': path}, samples(10_000))[0].values[:3]}"
    except UserError as error:
        outcome = f"refused{str(error).removeprefix(path).splitlines()[0]}"
    print(f"{sum(resource.getrusage(resource.RUSAGE_SELF)[:2]):.1f} s, {outcome}")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as folder:
            for name, make in FILES.items():
                file = make(Path(folder, "table"))
                print(f"{name}, {file.stat().st_size:,} bytes: ", end="", flush=True)
                subprocess.run([sys.executable, __file__, file], check=True)
