"""Reads lists of samples and of variants as masks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.notices import warn
from genofit.tables import limits
from genofit.tables.forms import MAX_TITLE_ROWS, Form, find_form, heading
from genofit.tables.matching import MAX_UNMATCHED_KEPT, FidAndIid, SampleIndex, SampleTally
from genofit.tables.raw_names import ids_as_listed
from genofit.tables.rows import SPACES, Head, Row, TableFile, split_words
from genofit.tables.samples import Samples
from genofit.tables.slips import find_spelling_slip
from genofit.wording import examples, quote

VARIANT_HEADINGS = ("id", "snp", "rsid", "snpid", "variantid", "variant", "marker", "markername")
NO_VARIANT_ID = "."
BIM_ID_COLUMN = 1


def read_sample_list(path: Path, samples: Samples, key: str) -> np.ndarray:
    """Return a mask of the samples that a file lists, by IID or by FID and IID.

    `key` is the config key that names the file.
    """
    file = TableFile(path, key)
    index = SampleIndex(samples)
    tally = SampleTally(path, index)
    for count, (line, (fid, iid)) in enumerate(_listed_samples(file, index), start=1):
        limits.check_length(path, count, limits.MAX_SAMPLES, "samples")
        tally.add(line, fid, iid)
    if tally.is_empty:
        message = f"{path} lists no samples. Write one on each line, or unset {key}."
        _report_nothing_picked(key, message)
    else:
        tally.report(must_match=_must_match(key), warn_of_any=True)
    return tally.is_listed


def find_possibly_listed(path: Path, samples: Samples, key: str) -> np.ndarray:
    """Return a mask of the samples that a list made for another cohort may mean.

    An ID that matches nothing is no fault here. An IID that several families share means them all.
    """
    index = SampleIndex(samples)
    is_listed = np.zeros(len(samples), bool)
    for _, (fid, iid) in _listed_samples(TableFile(path, key), index):
        try:
            position = index.find(fid, iid)
        except LookupError:
            is_listed |= samples.iid == iid
            continue
        if position is not None:
            is_listed[position] = True
    return is_listed


def count_listed_variants(path: Path, key: str) -> int:
    """Return about how many variants a file lists, for when the genotypes' IDs are not known.

    That is its rows or, if it has only one, that row's cells.
    """
    rows = TableFile(path, key).rows(SPACES)
    _, first_row = next(rows, (0, []))
    n_further_rows = sum(1 for _ in rows)
    return 1 + n_further_rows if n_further_rows else len(",".join(first_row).split(","))


def read_variant_list(path: Path, ids: np.ndarray, key: str) -> np.ndarray:
    """Return a mask of the variants `ids` that a file lists. An ID picks all that bear it.

    `key` is the config key that names the file.
    """
    listed: dict[str, None] = {}  # a set that keeps the file's order
    file = TableFile(path, key)
    ids = ids_as_listed(file, ids)
    for count, variant in enumerate(_listed_variants(file, ids), start=1):
        limits.check_length(path, count, limits.MAX_VARIANTS, "variants")
        listed[variant] = None
    if NO_VARIANT_ID in listed:
        del listed[NO_VARIANT_ID]
        warn("dot_in_variant_list", f'{path}: "." stands for no ID, and picks no variant.')
    is_listed = np.fromiter(map(listed.__contains__, ids), dtype=bool, count=len(ids))
    matched = set(ids[is_listed])
    unknown = [variant for variant in listed if variant not in matched]
    if not listed:
        message = f"{path} lists no variants. Write one on each line, or unset {key}."
        _report_nothing_picked(key, message)
    elif not matched:
        _report_nothing_picked(key, _explain_no_variant_matches(path, unknown, ids))
    elif unknown:
        warn(
            "unknown_variants",
            f"{path}: {len(unknown)} of its {len(listed)} variant IDs are not in the genotypes "
            f"({examples(unknown)}).",
        )
    return is_listed


def _explain_no_variant_matches(path: Path, listed: list[str], ids: np.ndarray) -> str:
    """Return the message for a list none of whose IDs is among the genotypes' `ids`."""
    slip = find_spelling_slip(listed[:MAX_UNMATCHED_KEPT], list(ids[:MAX_UNMATCHED_KEPT]))
    if slip:
        advice = (
            f"Likely cause, for {slip.n_explained:,} of them "
            f"({quote(slip.as_listed)} for {quote(slip.as_genotyped)}): {slip.advice}"
        )
    else:
        advice = "List the IDs as the genotypes spell them."
    return (
        f"{path}: none of its {len(listed):,} variant IDs is in the genotypes.\n"
        f"It has {examples(listed)}; the genotypes have {examples(ids)}.\n{advice}"
    )


def _must_match(key: str) -> bool:
    """Return whether the list under a config key has to pick something."""
    # What is to be taken out may be gone already.
    return not key.endswith(("remove", "exclude"))


def _report_nothing_picked(key: str, message: str) -> None:
    """Raise the message as an error, or give it as a warning if the list only takes things out."""
    if _must_match(key):
        raise UserError(message)
    warn("list_picks_nothing", message)


def _listed_samples(file: TableFile, index: SampleIndex) -> Iterator[tuple[int, FidAndIid]]:
    """Yield the line number and the ID of each sample that a file lists."""
    heads = file.heads()
    if not heads[0].rows:
        return
    separator = _separator_of_single_line(heads, index)
    if separator:
        for line, cells in file.rows(separator):
            for iid in filter(None, map(str.strip, cells)):
                yield line, (None, iid)
        return
    form = find_form(file.path, heads, index, is_list=True)
    for line, row in file.rows(form.separator):
        cells = [cell.strip() for cell in row]
        if line > form.header_line and not _is_comment(cells[0], index):
            yield line, _sample_in_row(cells, form, index)


def _sample_in_row(cells: list[str], form: Form, index: SampleIndex) -> FidAndIid:
    """Return the ID in one row of a list of samples, whose rows need not all have one form."""
    if len(cells) == 1 and cells[0] not in index:
        cells = split_words(cells[0])  # PLINK takes tabs and spaces alike
    if len(cells) <= form.iid or not cells[form.iid]:
        first_filled_cell = next(filter(None, cells), "")
        return None, first_filled_cell
    if form.fid is not None and form.fid < len(cells):
        return cells[form.fid], cells[form.iid]
    if form.header is None and len(cells) > 1 and index.has_pair(cells[0], cells[1]):
        return cells[0], cells[1]
    return None, cells[form.iid]


def _is_comment(first_cell: str, index: SampleIndex) -> bool:
    """Return whether a row starts with #, and not with the ID of a sample or a family."""
    if not first_cell.startswith("#"):
        return False
    return first_cell not in index and not index.has_family(first_cell)


def _separator_of_single_line(heads: list[Head], index: SampleIndex) -> str | None:
    """Return the separator if the file is one line of several IIDs, and otherwise None."""
    for separator, rows in heads:
        if len(rows) != 1:
            continue
        [(_, row)] = rows
        cells = [cell.strip() for cell in row]
        if len(cells) < 2 or index.has_pair(cells[0], cells[1]):
            continue
        known_iids = {cell for cell in cells if cell in index}
        if len(known_iids) > len(cells) / 2:
            return separator
    return None


def _listed_variants(file: TableFile, ids: np.ndarray) -> Iterator[str]:
    """Yield the variant IDs that a file lists. The genotypes' `ids` show where they are."""
    heads = file.heads()
    texts_by_separator = {head.separator: _distinct_texts(head.rows) for head in heads}
    all_texts: set[str] = set().union(*texts_by_separator.values())
    known_ids = all_texts.intersection(ids) - {NO_VARIANT_ID}
    if known_ids:
        head = max(heads, key=lambda head: len(known_ids & texts_by_separator[head.separator]))
    else:
        head = next((head for head in heads if head.separator == SPACES), heads[0])

    header_line, id_column = _find_variant_column(file.path, head.rows, known_ids)
    for line, cells in file.rows(head.separator):
        is_comment = cells[0].startswith("#") and cells[0] not in known_ids
        if line <= header_line or is_comment:
            continue
        id_cells = cells if id_column is None else cells[id_column : id_column + 1]
        yield from filter(None, map(str.strip, id_cells))


def _distinct_texts(rows: list[Row]) -> set[str]:
    """Return the set of all cells in the rows, without the spaces around them."""
    return {cell.strip() for _, cells in rows for cell in cells}


def _find_variant_column(
    path: Path, rows: list[Row], known_ids: set[str]
) -> tuple[int, int | None]:
    """Return the header's line, or 0, and the column of IDs, from the first rows of a list.

    The column is None where every cell is an ID, as PLINK has it.
    """
    id_counts: dict[int, int] = {}  # by column, for those that hold a known ID
    for _, cells in rows:
        for column, cell in enumerate(cells):
            if cell.strip() in known_ids:
                id_counts[column] = id_counts.get(column, 0) + 1

    for line, cells in rows[:MAX_TITLE_ROWS]:
        if any(cell.strip() in known_ids for cell in cells):
            break
        headed = [column for column, cell in enumerate(cells) if heading(cell) in VARIANT_HEADINGS]
        if headed:
            best_column = max(headed, key=lambda column: id_counts.get(column, 0))
            if best_column in id_counts or not id_counts:
                return line, best_column

    if rows and all(_is_bim_row(cells) for _, cells in rows):
        return 0, BIM_ID_COLUMN
    if len(rows) > 1:
        is_rectangular = len({len(cells) for _, cells in rows}) == 1
        if len(id_counts) == 1 and is_rectangular:
            [only_column] = id_counts
            return 0, only_column
        # A chromosome or a count could pass for a numeric ID.
        if len(id_counts) > 1 and any(map(str.isdecimal, known_ids)):
            raise UserError(
                f"{path}: more than one column holds variant IDs. "
                'Head the right one "ID", or write one ID on each line.'
            )
    return 0, None


def _is_bim_row(cells: list[str]) -> bool:
    """Return whether a row looks like one of a .bim, with a position and then two alleles."""
    if len(cells) != 6:
        return False
    _, _, _, position, allele, _ = cells
    return position.lstrip("-").isdecimal() and not allele.startswith("rs")
