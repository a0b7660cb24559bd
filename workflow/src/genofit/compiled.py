"""Compiled kernels, cached where many jobs on different nodes can share them."""

import os
import platform
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

from genofit.files import digest, file_digest
from genofit.home import PACKAGE

FALLBACK_CACHE_VARIABLE = "GENOFIT_FALLBACK_CACHE"


@cache
def cpu_features() -> frozenset[str]:
    return frozenset(name for name, on in binding.get_host_cpu_features().items() if on)


@cache
def cache_folder() -> Path | None:
    """The first writable place for machine code. The install itself may be read-only."""
    # numba numbers its cache files, so two kinds of node that compile at the same moment could
    # each load the other's code. A folder per processor and toolchain rules that out.
    machine = digest(
        binding.get_host_cpu_name(),
        sorted(cpu_features()),
        numba.__version__,
        platform.python_version(),
        # numba checks only a kernel's own file, not those of the kernels that it calls.
        [file_digest(path) for path in sorted(PACKAGE.glob("models/**/*.py"))],
    )
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for root in (os.environ.get("NUMBA_CACHE_DIR"), home, os.environ.get(FALLBACK_CACHE_VARIABLE)):
        if not root or root.startswith("~"):
            continue
        folder = Path(root, "genofit", machine)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit`. Call each kernel with one type signature, for the reason above."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        folder = cache_folder()
        settings: Any = numba.config
        before = settings.CACHE_DIR
        settings.CACHE_DIR = str(folder or "")
        try:
            return numba.njit(**{"nogil": True, "cache": folder is not None, **options})(function)
        finally:
            settings.CACHE_DIR = before

    return compile_lazily
