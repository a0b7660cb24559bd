"""The samples of a .fam."""

from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.plink.columns import Lines, read_blocks, text_array
from genofit.tables import limits
from genofit.tables.samples import Samples

COLUMN_NAMES = "FID, IID, father, mother, sex and phenotype"
KEPT_COLUMNS = (0, 1, 5)


def read_fam(path: Path) -> Samples:
    pieces: list[list[np.ndarray]] = [[] for _ in KEPT_COLUMNS]
    lines: list[np.ndarray] = []
    count = 0
    for block in read_blocks(path, COLUMN_NAMES):
        _check_ids(path, block, is_first=not lines)
        shared: dict[str, str] = {}
        for piece, column in zip(pieces, KEPT_COLUMNS, strict=True):
            piece.append(text_array(block.columns[column], shared))
        lines.append(np.array(block.lines))
        count += len(block.lines)
        if count > limits.MAX_SAMPLES:
            raise UserError(
                f"{path}: more than {limits.MAX_SAMPLES:,} samples.\n"
                "Check that this is a .fam, or take a subset with plink2 --keep."
            )
    if not count:
        raise UserError(f"{path}: no samples.\nThe file is empty; copy or export it again.")
    fid, iid, phenotype = map(np.concatenate, pieces)
    samples = Samples(fid, iid, path, phenotype)
    _refuse_duplicates(samples, np.concatenate(lines))
    return samples


def _check_ids(path: Path, block: Lines, is_first: bool) -> None:
    fid, iid = block.columns[:2]
    # The bed's length may not show one line too many: four samples share a byte.
    if is_first and (iid[0].upper() == "IID" or block.columns[4][0].upper() == "SEX"):
        raise UserError(
            f"{path}, line {block.lines[0]}: a header, which a .fam does not have.\n"
            "Remove the line."
        )
    for name, column in (("FID", fid), ("IID", iid)):
        if "" in column:
            raise UserError(
                f"{path}, line {block.lines[column.index('')]}: the {name} is empty.\n"
                "Give every sample both IDs; the FID may be 0."
            )


def _refuse_duplicates(samples: Samples, lines: np.ndarray) -> None:
    if len(set(samples.iid)) == len(samples):
        return
    first_row: dict[tuple[str, str], int] = {}
    for row, (fid, iid) in enumerate(zip(samples.fid, samples.iid, strict=True)):
        earlier = first_row.setdefault((fid, iid), row)
        if earlier != row:
            raise UserError(
                f'{samples.path}, line {lines[row]}: FID "{fid}" with IID "{iid}" is already on '
                f"line {lines[earlier]}.\nRename one of the two. Do not delete the line: "
                "the .bed has a column for it."
            )
