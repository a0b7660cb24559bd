"""The parents' dosages in a working file, from which any variants can be read in any order.

A map's order need not be that of the genotype files, and some of those can only be read from their
start. The file has a row for each variant, of a 16-bit code for each parent. The code is 0 for a
missing call, as is all that was never written, and otherwise one more than the dosage in steps.
"""

import os
from typing import IO

import numpy as np

from genofit.genotypes.dosages import STEPS, to_steps

CODE = np.dtype(np.int16)


class DosageSpool:
    """Variants × parents on disk. Parents are written in groups, such as those of one cohort."""

    def __init__(self, file: IO[bytes], n_variants: int, group_of_parent: np.ndarray) -> None:
        """Start with every call missing. `file` is empty, and open for reading and writing."""
        self._descriptor = file.fileno()
        self._row_bytes = CODE.itemsize * len(group_of_parent)
        # Within a row, each group's parents lie side by side.
        parent_of_column = np.argsort(group_of_parent, kind="stable")
        self._group_of_column = group_of_parent[parent_of_column]
        self._column_of_parent = np.argsort(parent_of_column)
        file.truncate(n_variants * self._row_bytes)

    def write(self, group: int, variants: np.ndarray, dosages: np.ndarray) -> None:
        """Write one group's dosages, as variants × its parents in order, negative where missing."""
        first_byte = CODE.itemsize * int(np.searchsorted(self._group_of_column, group))
        for variant, codes in zip(variants.tolist(), to_steps(dosages) + 1, strict=True):
            os.pwrite(self._descriptor, codes.tobytes(), variant * self._row_bytes + first_byte)

    def read(self, variants: np.ndarray) -> np.ndarray:
        """Return dosages as variants × parents, with NaN where a call is missing."""
        offsets = (variant * self._row_bytes for variant in variants.tolist())
        rows = b"".join(os.pread(self._descriptor, self._row_bytes, offset) for offset in offsets)
        codes = np.frombuffer(rows, CODE).reshape(len(variants), -1)[:, self._column_of_parent]
        return np.where(codes > 0, (codes - 1) / STEPS, np.nan)
