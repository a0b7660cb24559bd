"""The genotyped samples, to which every table is joined."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.tables import limits


@dataclass(frozen=True, eq=False)
class Samples:
    """Object arrays of text, as typed."""

    fid: np.ndarray
    iid: np.ndarray
    path: Path  # of the file that lists them
    phenotype: np.ndarray | None = None  # where that file has one, as a .fam does

    def __len__(self) -> int:
        return len(self.iid)


def named_samples(path: Path, iid: Sequence[str], fid: Sequence[str] | None = None) -> Samples:
    """Without families, the FID is 0, as in PLINK."""
    fid = fid or ["0"] * len(iid)
    if not iid:
        raise UserError(f"{path}: no samples.\nGive a file with genotypes.")
    if len(iid) > limits.MAX_SAMPLES:
        raise UserError(f"{path}: more than {limits.MAX_SAMPLES:,} samples.\nTake a subset.")
    places: dict[tuple[str, str], int] = {}
    for place, pair in enumerate(zip(fid, iid, strict=True), 1):
        if not pair[1]:
            raise UserError(f"{path}: sample {place:,} has no ID.\nGive it one.")
        if (first := places.setdefault(pair, place)) != place:
            raise UserError(
                f'{path}: samples {first:,} and {place:,} are both "{pair[1]}".\nRename one.'
            )
    return Samples(np.array(fid, object), np.array(iid, object), path)
