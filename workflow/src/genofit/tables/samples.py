"""The genotyped samples, to which every table is joined."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True, eq=False)
class Samples:
    """Object arrays of text, as typed."""

    fid: np.ndarray
    iid: np.ndarray
    path: Path  # of the file that lists them
    phenotype: np.ndarray | None = None  # where that file has one, as a .fam does

    def __len__(self) -> int:
        return len(self.iid)
