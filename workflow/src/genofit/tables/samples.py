"""The genotyped samples, to which every table is joined."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.tables import limits
from genofit.tables.sexes import UNKNOWN_SEX
from genofit.tables.slips import ROUNDED_BY_A_SPREADSHEET, SCIENTIFIC_ID


@dataclass(frozen=True, eq=False)
class Samples:
    """The IDs of the genotyped samples, as object arrays of the text that was typed."""

    fid: np.ndarray
    iid: np.ndarray
    path: Path  # of the file that lists them
    phenotype: np.ndarray | None = None  # where that file has one, as a .fam does
    sex: np.ndarray | None = None  # likewise, in the codes of sexes.py
    # So many individuals at the end have records but no genotypes. Tables are joined to them too.
    n_ungenotyped: int = 0

    def __len__(self) -> int:
        return len(self.iid)

    def sexes(self) -> np.ndarray:
        """Return each sample's code of sex, which is UNKNOWN_SEX where the file states none."""
        return np.full(len(self), UNKNOWN_SEX, np.int8) if self.sex is None else self.sex

    @property
    def origin(self) -> str:
        """A phrase for messages on where the samples come from, to follow "its samples are"."""
        return f"in {self.path}, or kept ungenotyped" if self.n_ungenotyped else f"in {self.path}"

    @property
    def n_genotyped(self) -> int:
        return len(self) - self.n_ungenotyped

    def with_ungenotyped(self, fid: Collection[str], iid: Collection[str]) -> "Samples":
        """Return the IDs of these samples, followed by those of individuals without genotypes."""
        return Samples(
            np.concatenate([self.fid, np.array(fid, object)]),
            np.concatenate([self.iid, np.array(iid, object)]),
            self.path,
            n_ungenotyped=self.n_ungenotyped + len(iid),
        )


def named_samples(path: Path, iid: Sequence[str], fid: Sequence[str] | None = None) -> Samples:
    """Return the samples that the file `path` names, refusing empty and repeated IDs.

    Without families, every FID is 0, as in PLINK.
    """
    if not iid:
        raise UserError(f"{path}: no samples.\nGive a file with genotypes.")
    if len(iid) > limits.MAX_SAMPLES:
        raise UserError(f"{path}: more than {limits.MAX_SAMPLES:,} samples.\nTake a subset.")
    fid = fid or ["0"] * len(iid)
    first_numbers: dict[tuple[str, str], int] = {}
    for number, (family, name) in enumerate(zip(fid, iid, strict=True), start=1):
        if not name:
            raise UserError(f"{path}: sample {number:,} has no ID.\nGive it one.")
        first_number = first_numbers.setdefault((family, name), number)
        if first_number != number:
            advice = "Rename one."
            if SCIENTIFIC_ID.fullmatch(name):
                advice = f"Likely cause: {ROUNDED_BY_A_SPREADSHEET}"
            raise UserError(
                f'{path}: samples {first_number:,} and {number:,} are both "{name}".\n{advice}'
            )
    return Samples(np.array(fid, object), np.array(iid, object), path)
