"""The samples of a .psam."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.plink.fam import read_fam
from genofit.notices import SampleIds, warn
from genofit.tables.rows import SPACES, Row, TableFile
from genofit.tables.samples import Samples, named_samples
from genofit.tables.sexes import plink_sexes

KEPT_COLUMNS = ("FID", "IID", "SID", "SEX", "PHENO1")
STANDARD_COLUMNS = ("#FID", "#IID", "IID", "SID", "PAT", "MAT", "SEX", "PHENO1")
# A line that starts with # is a comment, unless it is the header.
COMMENT = re.compile("#(?![FI]ID)")


def read_psam(path: Path) -> Samples:
    """Return the samples of a .psam. Its PHENO1 serves as column 6 of a .fam does.

    A file without a header is read as a .fam.
    """
    file = TableFile(path, "genotypes")
    rows = file.rows(_separator(file))
    header = _take_header(rows)
    if header[0] not in ("#FID", "#IID"):
        return read_fam(path)
    header[0] = header[0].removeprefix("#")

    index_of_column = {name: header.index(name) for name in KEPT_COLUMNS if name in header}
    columns: dict[str, list[str]] = {name: [] for name in index_of_column}
    for line, typed_cells in rows:
        cells = _row_cells(typed_cells, len(header))
        if len(cells) < len(header) or "IID" not in columns:
            raise UserError(
                f"{path}, line {line}: {len(cells)} columns, where an IID and each of the "
                f"header's {len(header)} are needed.\nFix the line, or copy the file again."
            )
        for name, index in index_of_column.items():
            columns[name].append(cells[index].strip())

    iid = columns.get("IID", [])
    if "SID" in columns:
        iid = _with_source_ids(path, iid, fid=columns.get("FID"), sid=columns["SID"])
    samples = named_samples(path, iid, columns.get("FID"))
    if "SEX" in columns:
        samples = replace(samples, sex=plink_sexes(columns["SEX"]))
    if "PHENO1" in columns:
        return replace(samples, phenotype=np.array(columns["PHENO1"], object))
    return samples


def _words(cells: list[str]) -> list[str]:
    """Return a row's cells as plink2 sees them, for which any run of spaces and tabs is one gap."""
    return [word for cell in cells for word in cell.strip().split(" ") if word]


def _row_cells(cells: list[str], n_columns: int) -> list[str]:
    """Return a row's words if they fill the columns, as in plink2, and otherwise its cells.

    So a file with tabs may still have spaces in its IDs, or empty cells.
    """
    words = _words(cells)
    if len(words) == n_columns or len(cells) < n_columns:
        return words
    filled_cells = [cell for cell in cells if cell.strip()]
    return filled_cells if len(filled_cells) >= n_columns else cells


def _with_source_ids(
    path: Path, iid: list[str], *, fid: list[str] | None, sid: list[str]
) -> list[str]:
    """Return the IIDs, with IID_SID for each individual that has several samples, and warn."""
    individuals = list(zip(fid or ["0"] * len(iid), iid, strict=True))
    n_samples_of = Counter(individuals)
    repeated_rows = [row for row, name in enumerate(individuals) if n_samples_of[name] > 1]
    names = list(iid)
    for row in repeated_rows:
        names[row] = f"{iid[row]}_{sid[row]}"
    if repeated_rows:
        warn(
            "samples_named_by_sid",
            f"{path}: {len(repeated_rows):,} samples differ only in their SID, so they are named "
            "IID_SID (",
            SampleIds(names[row] for row in repeated_rows),
            "). Other tables must name them so too.",
        )
    return names


def _separator(file: TableFile) -> str:
    """Return a tab if tabs split the last two of a file's first rows, and otherwise SPACES."""
    split_at_tabs = file.heads()[0]
    if all(len(cells) > 1 for _, cells in split_at_tabs.rows[-2:]):
        return "\t"
    return SPACES


def _take_header(rows: Iterator[Row]) -> list[str]:
    """Read up to the first row that is no comment, and return its cells; [""] if there is none."""
    for _, cells in rows:
        if COMMENT.match(cells[0]):
            continue
        headings = [cell.strip() for cell in cells if cell.strip()]
        # Spaces may part the headings even beside tabs, but a phenotype's name may hold one too.
        spaced_headings = [heading.split() for heading in headings if " " in heading]
        if any(words[0] in STANDARD_COLUMNS for words in spaced_headings):
            return _words(headings)
        return headings or [""]
    return [""]
