"""The folder in which a fit outlives its job."""

import hashlib
import logging
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.files import PARTIAL_SUFFIX, atomic, digest, file_digest

log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.segments = directory / "segments.bin"
        self.checkpoint = directory / "checkpoint.npz"
        self.result = directory / "result.npz"
        self._label = directory / "inputs.txt"

    def claim(self, *inputs: Any) -> None:
        """Discard any work that came from other inputs, or from other code."""
        code = [file_digest(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
        label = digest(code, [_fingerprint(value) for value in inputs]).encode()
        for leftover in self.directory.glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        if self._label.exists():
            if self._label.read_bytes() == label:
                return
            log.info(f"{self.directory}: the inputs or genofit have changed, so the fit restarts")
        self.tidy()
        self.result.unlink(missing_ok=True)
        with atomic(self._label) as handle:
            handle.write(label)

    def tidy(self) -> None:
        # In this order, a kill in between leaves no checkpoint without its segments.
        self.checkpoint.unlink(missing_ok=True)
        self.segments.unlink(missing_ok=True)


def _fingerprint(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(value).reshape(-1).data).hexdigest()
    return value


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
