"""A label for each variant, from a table of variant ID and label."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.tables import limits
from genofit.tables.columns import label
from genofit.tables.forms import MAX_TITLE_ROWS, heading
from genofit.tables.matching import examples, quote
from genofit.tables.rows import Head, TableFile
from genofit.tables.table import check_length

log = logging.getLogger(__name__)
KEY = "variants.groups"
MAX_LABELS = 200
HEADINGS = ("label", "group", "annotation", "category", "class")


def read_variant_labels(path: Path, ids: np.ndarray) -> np.ndarray:
    """Numbers from 1, in the labels' sorted order; 0 for a variant that has none."""
    file, known = TableFile(path, KEY), set(ids) - {"."}
    separator, first_line, id_at, label_at = _form(path, file.heads(), known)
    found: dict[str, str | None] = {}
    unknown = []
    for count, (line, cells) in enumerate(file.rows(separator)):
        check_length(path, count, limits.MAX_VARIANTS, "variants")
        name, text = ("".join(cells[at : at + 1]).strip() for at in (id_at, label_at))
        if name not in known:
            unknown += [name] * (line > first_line and not cells[0].startswith("#"))
        elif found.setdefault(name, label(text)) != label(text):
            raise UserError(
                f"{path}, line {line}: {quote(name)} has a second label, {quote(text)}.\n"
                "Give each variant one; a combination can be a label of its own."
            )
    names = sorted(filter(None, set(found.values())))
    if not 0 < len(names) <= MAX_LABELS:
        raise UserError(
            f"{path} has {len(names):,} different labels.\nGive it from 1 to {MAX_LABELS}."
        )
    if unknown:
        log.warning(f"{path}: {len(unknown):,} IDs are not in the genotypes ({examples(unknown)}).")
    numbers = {name: number for number, name in enumerate(names, 1)}
    labels = np.fromiter((numbers.get(found.get(name) or "", 0) for name in ids), np.uint8)
    log.info(f"{path}: {np.count_nonzero(labels):,} variants have a label ({examples(names, 5)}).")
    return labels


def _form(path: Path, heads: list[Head], known: set[str]) -> tuple[str, int, int, int]:
    """The separator, the line of the first known ID, and the columns of IDs and of labels."""

    def hits(head: Head) -> Counter[int]:
        rows = (cells for _, cells in head.rows if cells[1:])
        return Counter(
            at for cells in rows for at, cell in enumerate(cells) if cell.strip() in known
        )

    head = max(heads, key=lambda each: max(hits(each).values(), default=0))
    if not (counts := hits(head)):
        raise UserError(
            f"{path}: none of its first rows has a variant ID of the genotypes "
            f"({examples(sorted(known))}) and a label.\nGive it two columns: ID and label."
        )
    id_at = counts.most_common(1)[0][0]
    rows = [(n, cells) for n, cells in head.rows if "".join(cells[id_at:][:1]).strip() in known]
    others = {at for _, cells in rows for at, cell in enumerate(cells) if cell.strip()} - {id_at}
    above = [cells for n, cells in head.rows[:MAX_TITLE_ROWS] if n < rows[0][0]]
    for cells in above:
        shift = max(0, len(rows[0][1]) - len(cells))  # R gives its row names no heading
        others = {at for at, c in enumerate(cells, shift) if heading(c) in HEADINGS} or others
    if len(others) != 1:
        raise UserError(
            f"{path}: {len(others)} columns could hold the labels.\n"
            'Keep two columns, ID and label, or head the right one "label".'
        )
    return head.separator, rows[0][0], id_at, others.pop()
