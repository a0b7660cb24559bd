"""The variants of a .bim."""

import logging
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.plink.columns import read_blocks
from genofit.genotypes.variants import VariantCollector, Variants

log = logging.getLogger(__name__)

COLUMN_NAMES = "chromosome, ID, centimorgans, position and two alleles"
UNKNOWN = {"", ".", "NA", "N/A", "NAN"}


def read_bim(path: Path) -> Variants:
    collector = VariantCollector(path)
    for block in read_blocks(path, COLUMN_NAMES, may_lack=2):
        chrom, ids, cm, position, effect, other = block.columns
        for name, column in (("chromosome", chrom), ("allele", effect), ("allele", other)):
            if "" in column:
                raise UserError(
                    f"{path}, line {block.lines[column.index('')]}: the {name} is empty.\n"
                    "Write 0 where it is unknown."
                )
        # Nothing uses them, but text here means that the columns are not a .bim's.
        _numbers(path, block.lines, cm, float, _centimorgans, "a number of centimorgans")
        collector.add(chrom, read_positions(path, block.lines, position), ids, effect, other)
    if not len(variants := collector.variants()):
        raise UserError(f"{path}: no variants.\nThe file is empty; copy or export it again.")
    warn_if_unsorted(path, variants)
    return variants


def read_positions(path: Path, lines: Sequence[int], column: Sequence[str]) -> np.ndarray:
    return _numbers(path, lines, column, int, _position, "a position in whole base pairs")


def _numbers(
    path: Path,
    lines: Sequence[int],
    column: Sequence[str],
    kind: type,
    parse: Callable[[str], float],
    expected: str,
) -> np.ndarray:
    try:
        return np.fromiter(map(kind, column), kind, len(column))
    except (ValueError, OverflowError):
        values: np.ndarray = np.empty(len(column), kind)
    for row, text in enumerate(column):
        try:
            values[row] = parse(text)
        except (ValueError, OverflowError):
            fix = "Fix the value, or write 0 where it is unknown."
            if lines[row] == 1:
                fix += " If the line is a header, remove it."
            raise UserError(
                f'{path}, line {lines[row]}: "{text[:40]}" is not {expected}.\n{fix}'
            ) from None
    return values


def _position(text: str) -> int:
    if text.upper() in UNKNOWN:
        return 0
    value = float(text)  # R writes 100000 as 1e+05
    # 12.000 is twelve thousand in much of the world.
    if not value.is_integer() or abs(value) > 2**53 or re.fullmatch(r"[1-9]\d{0,2}\.000", text):
        raise ValueError(text)
    return int(value)


def _centimorgans(text: str) -> float:
    return math.nan if text.upper() in UNKNOWN else float(text.replace(",", "."))


def warn_if_unsorted(path: Path, variants: Variants) -> None:
    contig, position, ids = variants.contig, variants.position, variants.id
    placed = position > 0
    places, contigs = position[placed], contig[placed]
    falls = (contigs[1:] == contigs[:-1]) & (places[1:] < places[:-1])
    del places, contigs
    backwards = np.flatnonzero(placed)[1:][falls]
    run_starts = np.flatnonzero(np.r_[True, contig[1:] != contig[:-1]])
    resumed = np.delete(run_starts, np.unique(contig[run_starts], return_index=True)[1])
    rows = np.concatenate([backwards, resumed])
    if len(rows):
        log.warning(
            '%s is not sorted by chromosome and position (first at variant %d, "%s"). Chunks '
            "follow the file's order, so their spans may overlap. plink2 --sort-vars sorts a "
            "fileset, given a new name in --out.",
            path,
            rows.min() + 1,
            ids[rows.min()],
        )
