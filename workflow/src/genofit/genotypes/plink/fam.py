"""The samples of a .fam."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.plink.columns import ColumnBlock, read_blocks, refuse_empty_cell
from genofit.tables import limits
from genofit.tables.samples import Samples
from genofit.tables.sexes import plink_sexes

COLUMN_NAMES = "FID, IID, father, mother, sex and phenotype"


def read_fam(path: Path) -> Samples:
    """Return the FID, IID and phenotype of each sample of a .fam as text, and its sex."""
    fid_blocks = []
    iid_blocks = []
    phenotype_blocks = []
    sex_blocks = []
    line_blocks = []
    n_samples = 0
    for block in read_blocks(path, COLUMN_NAMES):
        if n_samples == 0:
            _refuse_header(path, block)
        fid, iid, _, _, sex, phenotype = block.columns
        fix = "Give every sample both IDs; the FID may be 0."
        refuse_empty_cell(path, block.lines, fid, "FID", fix)
        refuse_empty_cell(path, block.lines, iid, "IID", fix)
        interned: dict[str, str] = {}
        fid_blocks.append(_text_array(fid, interned))
        iid_blocks.append(_text_array(iid, interned))
        phenotype_blocks.append(_text_array(phenotype, interned))
        sex_blocks.append(plink_sexes(sex))
        line_blocks.append(np.array(block.lines))
        n_samples += len(block.lines)
        if n_samples > limits.MAX_SAMPLES:
            raise UserError(
                f"{path}: more than {limits.MAX_SAMPLES:,} samples.\n"
                "Check that this is a .fam, or take a subset with plink2 --keep."
            )
    if n_samples == 0:
        raise UserError(f"{path}: no samples.\nThe file is empty; copy or export it again.")
    samples = Samples(
        fid=np.concatenate(fid_blocks),
        iid=np.concatenate(iid_blocks),
        path=path,
        phenotype=np.concatenate(phenotype_blocks),
        sex=np.concatenate(sex_blocks),
    )
    _refuse_duplicates(samples, np.concatenate(line_blocks))
    return samples


def _text_array(texts: Sequence[str], interned: dict[str, str]) -> np.ndarray:
    """Return texts as an object array in which equal ones are one object, kept in `interned`.

    That saves 50 bytes for each repeat.
    """
    return np.fromiter(map(interned.setdefault, texts, texts), dtype=object, count=len(texts))


def _refuse_header(path: Path, first_block: ColumnBlock) -> None:
    """Raise an error if the first row of a .fam is a header.

    The bed's length may not show one line too many, since four samples share a byte.
    """
    _, iid, _, _, sex, _ = first_block.columns
    if iid[0].upper() == "IID" or sex[0].upper() == "SEX":
        raise UserError(
            f"{path}, line {first_block.lines[0]}: a header, which a .fam does not have.\n"
            "Remove the line."
        )


def _refuse_duplicates(samples: Samples, lines: np.ndarray) -> None:
    """Raise an error if two samples have the same FID and IID. `lines` has each one's line."""
    if len(set(samples.iid)) == len(samples):
        return
    first_row_of_id: dict[tuple[str, str], int] = {}
    for row, (fid, iid) in enumerate(zip(samples.fid, samples.iid, strict=True)):
        first_row = first_row_of_id.setdefault((fid, iid), row)
        if first_row != row:
            raise UserError(
                f'{samples.path}, line {lines[row]}: FID "{fid}" with IID "{iid}" is already on '
                f"line {lines[first_row]}.\nRename one of the two. Do not delete the line: "
                "the .bed has a column for it."
            )
