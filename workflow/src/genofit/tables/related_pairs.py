"""Reads the table of related pairs in `validation.relatives`, as KING and PLINK write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit.errors import UserError
from genofit.notices import warn
from genofit.tables import limits
from genofit.tables.columns import label, number
from genofit.tables.forms import heading
from genofit.tables.matching import FidAndIid, SampleIndex, SampleTally
from genofit.tables.rows import Head, TableFile, cell_text
from genofit.tables.samples import Samples
from genofit.wording import counted, quote

KEY = "validation.relatives"
# KING's bound between third-degree relatives, such as first cousins, and unrelated people.
LEAST_KINSHIP = 0.0442
MAX_PAIRS = 10_000_000
# Each of these headings is followed by 1 or 2. KING's .kin has one FID, without a number, for both.
IID_HEADINGS = ("iid", "id", "sample", "sampleid")
# By heading: the kinship coefficient that a value of 1 in that column stands for.
KINSHIP_PER_UNIT = {"kinship": 1.0, "kin": 1.0, "pihat": 0.5, "propibd": 0.5}
HOW_TO_FILTER = f"plink2 --make-king-table --king-table-filter {LEAST_KINSHIP}"


class _IdColumns(NamedTuple):
    """The columns that name one member of each pair."""

    fid: int | None
    iid: int


class _PairForm(NamedTuple):
    """Where a table of pairs has its values."""

    separator: str
    header_line: int  # 0 without a header
    members: tuple[_IdColumns, _IdColumns]
    kinship: int | None = None
    kinship_per_unit: float = 1.0


def read_related_pairs(path: Path, samples: Samples) -> np.ndarray:
    """Return the related pairs as pairs × 2, by their positions among the samples.

    One who is not among the samples may still link two that are, so it gets a number past theirs.
    """
    index = SampleIndex(samples)
    tally = SampleTally(path, index)
    position_of_id: dict[FidAndIid, int] = {}
    n_strangers = 0
    positions = []
    for line, sample_id in _members_of_related_pairs(TableFile(path, KEY), index):
        if sample_id not in position_of_id:
            position = tally.add(line, *sample_id)
            if position is None:
                position = len(samples) + n_strangers
                n_strangers += 1
            position_of_id[sample_id] = position
        positions.append(position_of_id[sample_id])
    if not tally.is_empty:  # a cohort without relatives has only a header
        tally.report()
    return np.array(positions, int).reshape(-1, 2)


def _members_of_related_pairs(
    file: TableFile, index: SampleIndex
) -> Iterator[tuple[int, FidAndIid]]:
    """Yield the line and ID of both members of each related pair, and warn of unrelated pairs."""
    form = _find_pair_form(file, index)
    first_iid_column = form.members[0].iid
    header_cell = None
    n_unrelated = 0
    for count, (line, cells) in enumerate(file.rows(form.separator)):
        if line == form.header_line:
            header_cell = cell_text(cells, first_iid_column)
        # Joined files, such as the pieces of plink2's --parallel, may repeat the header.
        if line <= form.header_line or cell_text(cells, first_iid_column) == header_cell:
            continue
        limits.check_length(file.path, count, MAX_PAIRS, f"pairs (try `{HOW_TO_FILTER}`)")
        pair = [_read_member(file.path, line, cells, columns) for columns in form.members]
        if _is_unrelated(file.path, line, cells, form):
            n_unrelated += 1
            continue
        for sample_id in pair:
            yield line, sample_id
    if n_unrelated:
        warn(
            "unrelated_pairs",
            f"{file.path} has {counted(n_unrelated, 'pair')} with a kinship below {LEAST_KINSHIP} "
            "(more distant than first cousins), which may go into different folds. To keep every "
            "listed pair together, remove the column of kinship.",
        )


def _read_member(path: Path, line: int, cells: list[str], columns: _IdColumns) -> FidAndIid:
    """Return the ID of one member of a row's pair."""
    iid = cell_text(cells, columns.iid)
    if not iid:
        raise UserError(
            f"{path}, line {line}: column {columns.iid + 1} has no ID.\n"
            "Give each row both members of a pair, or remove the row."
        )
    return None if columns.fid is None else cell_text(cells, columns.fid), iid


def _is_unrelated(path: Path, line: int, cells: list[str], form: _PairForm) -> bool:
    """Return whether a row's kinship is too low to count. A pair without a value is related."""
    if form.kinship is None:
        return False
    text = cell_text(cells, form.kinship)
    if label(text) is None:
        return False
    # A kinship has no thousands, so a comma can only be a decimal mark.
    value = number(text.replace(",", "."))
    if value is None:
        raise UserError(
            f"{path}, line {line}: the kinship {quote(text)} is not a number.\n"
            "Fix the value, or write NA to keep the pair together."
        )
    # `number` drops the sign of the -inf that plink2 gives a sample without heterozygous calls.
    return text.startswith("-") or value * form.kinship_per_unit < LEAST_KINSHIP


def _find_pair_form(file: TableFile, index: SampleIndex) -> _PairForm:
    """Return the form of the table, by its header or else by its IDs."""
    heads = file.heads()
    for head in heads:
        for line, cells in head.rows:
            form = _form_of_header(head.separator, line, [heading(cell) for cell in cells])
            if form:
                return form
    for head in heads:
        form = _form_without_header(head, index)
        if form:
            return form
    raise UserError(
        f"{file.path} is no table of related pairs of the genotyped samples.\nHead the two columns "
        f"of IDs IID1 and IID2, or name the .kin0 that `{HOW_TO_FILTER}` writes."
    )


def _form_of_header(separator: str, line: int, headings: list[str]) -> _PairForm | None:
    """Return the form that a row of headings gives, or None if it does not head two IDs."""

    def column_of(*names: str) -> int | None:
        return next((headings.index(name) for name in names if name in headings), None)

    first_iid = column_of(*(f"{name}1" for name in IID_HEADINGS))
    second_iid = column_of(*(f"{name}2" for name in IID_HEADINGS))
    if first_iid is None or second_iid is None:
        return None
    members = (
        _IdColumns(column_of("fid1", "fid"), first_iid),
        _IdColumns(column_of("fid2", "fid"), second_iid),
    )
    kinship = column_of(*KINSHIP_PER_UNIT)
    if kinship is None:
        return _PairForm(separator, line, members)
    return _PairForm(separator, line, members, kinship, KINSHIP_PER_UNIT[headings[kinship]])


def _form_without_header(head: Head, index: SampleIndex) -> _PairForm | None:
    """Return the form of rows that are two IIDs, or two FIDs with their IIDs; otherwise None."""
    rows = [[cell.strip() for cell in cells if cell.strip()] for _, cells in head.rows]
    widths = set(map(len, rows))
    if widths == {2} and not any(index.has_pair(*row) and row[0] not in index for row in rows):
        return _PairForm(head.separator, 0, (_IdColumns(None, 0), _IdColumns(None, 1)))
    if widths == {4} and any(index.has_pair(*row[2:]) for row in rows):
        return _PairForm(head.separator, 0, (_IdColumns(0, 1), _IdColumns(2, 3)))
    return None
