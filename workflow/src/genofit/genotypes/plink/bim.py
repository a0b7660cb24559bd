"""The variants of one or more .bim files."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.chromosomes import chromosome_key
from genofit.genotypes.plink.columns import Lines, read_blocks, text_array
from genofit.tables import limits

log = logging.getLogger(__name__)

COLUMN_NAMES = "chromosome, ID, centimorgans, position and two alleles"
UNKNOWN = {"", ".", "NA", "NAN"}
ARRAYS = {"contig": "i4", "position": "i8", "id": "O", "effect_allele": "O", "other_allele": "O"}


@dataclass(frozen=True, eq=False)
class Variants:
    contigs: list[str]  # as first spelled, in order of appearance
    contig: np.ndarray  # int32, into `contigs`
    position: np.ndarray  # int64; 0 or less is unknown
    id: np.ndarray
    effect_allele: np.ndarray  # column 5
    other_allele: np.ndarray  # column 6

    def __len__(self) -> int:
        return len(self.id)

    def take(self, rows: np.ndarray) -> "Variants":
        """The variants at these row numbers, or where this mask is true."""
        return Variants(self.contigs, **{name: getattr(self, name)[rows] for name in ARRAYS})


class VariantReader:
    """Joins .bim files, numbering the chromosomes across all of them."""

    def __init__(self) -> None:
        self._contigs: list[str] = []
        self._contig_of_key: dict[str, int] = {}
        self._arrays = {name: np.empty(0, kind) for name, kind in ARRAYS.items()}
        self._count = 0

    def read(self, path: Path) -> int:
        """Add a file, and return its number of variants."""
        count_before = self._count
        for block in read_blocks(path, COLUMN_NAMES):
            self._add(path, block)
        if self._count == count_before:
            raise UserError(f"{path}: no variants.\nThe file is empty; copy or export it again.")
        own = (self._arrays[name][count_before:] for name in ("contig", "position", "id"))
        _warn_if_unsorted(path, *own)
        return self._count - count_before

    def variants(self) -> Variants:
        return Variants(self._contigs, **self._arrays)

    def _add(self, path: Path, block: Lines) -> None:
        chrom, ids, cm, position, effect, other = block.columns
        self._count += len(ids)
        if self._count > limits.MAX_VARIANTS:
            raise UserError(
                f"{path}: more than {limits.MAX_VARIANTS:,} variants.\n"
                "Take a subset with plink2 --extract or --maf."
            )
        for name, column in (("chromosome", chrom), ("allele", effect), ("allele", other)):
            if "" in column:
                raise UserError(
                    f"{path}, line {block.lines[column.index('')]}: the {name} is empty.\n"
                    "Write 0 where it is unknown."
                )
        # Nothing uses them, but text here means that the columns are not a .bim's.
        _numbers(path, block.lines, cm, float, _centimorgans, "a number of centimorgans")
        index = {name: self._contig_index(name) for name in dict.fromkeys(chrom)}
        alleles: dict[str, str] = {}
        arrays = (
            np.fromiter(map(index.__getitem__, chrom), np.int32, len(chrom)),
            _numbers(path, block.lines, position, int, _position, "a position in whole base pairs"),
            text_array([name or "." for name in ids] if "" in ids else ids),
            text_array(effect, alleles),
            text_array(other, alleles),
        )
        for name, array in zip(ARRAYS, arrays, strict=True):
            # Growing in place takes half the memory of joining pieces.
            self._arrays[name].resize(self._count, refcheck=False)
            self._arrays[name][self._count - len(ids) :] = array

    def _contig_index(self, name: str) -> int:
        index = self._contig_of_key.setdefault(chromosome_key(name), len(self._contigs))
        if index == len(self._contigs):
            self._contigs.append(name)
        return index


def read_bim(path: Path) -> Variants:
    reader = VariantReader()
    reader.read(path)
    return reader.variants()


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
    if not value.is_integer() or abs(value) > 2**53:
        raise ValueError(text)
    return int(value)


def _centimorgans(text: str) -> float:
    return math.nan if text.upper() in UNKNOWN else float(text.replace(",", "."))


def _warn_if_unsorted(
    path: Path, contig: np.ndarray, position: np.ndarray, ids: np.ndarray
) -> None:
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
            "follow the file's order, so their spans may overlap. plink2 --sort-vars sorts it.",
            path,
            rows.min() + 1,
            ids[rows.min()],
        )
