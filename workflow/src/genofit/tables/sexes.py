"""The codes of sex, which are PLINK's."""

from collections.abc import Sequence

import numpy as np

UNKNOWN_SEX = 0
MALE = 1
FEMALE = 2

# What plink2 takes in a .fam or a .psam. To it, anything else is unknown.
PLINK_SEXES = {"1": MALE, "M": MALE, "m": MALE, "2": FEMALE, "F": FEMALE, "f": FEMALE}


def plink_sexes(cells: Sequence[str]) -> np.ndarray:
    """Return the code of each cell in the column of sexes of a .fam or a .psam, as int8."""
    codes = (PLINK_SEXES.get(cell, UNKNOWN_SEX) for cell in cells)
    return np.fromiter(codes, np.int8, count=len(cells))
