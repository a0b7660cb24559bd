"""The files in which a fit outlives its job."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError

SEGMENTS, CHECKPOINT = "segments.bin", "checkpoint.npz"


def load(path: Path, name: str) -> Any:
    try:
        with path.open("rb") as handle, np.load(handle) as arrays:
            return arrays[name]
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
        raise damaged(path) from None


def damaged(path: Path) -> UserError:
    return UserError(
        f"{path}: this working file of the bayes model is missing or damaged.\n"
        f"Delete the folder {path.parent} and run again."
    )
