"""Two settings of memory management that save a tenth of a short run's CPU time."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# glibc's numbers for these options of mallopt.
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4
MOST_FREE_BYTES_KEPT = 500_000_000


def reuse_freed_memory() -> None:
    """Have glibc keep freed arrays' memory for the next ones, and not return it to the system.

    This suits a job that makes arrays of the same sizes again and again: its peak stays the same,
    and the system need not clear every page anew.
    """
    if sys.platform == "linux":
        library = ctypes.CDLL(None)
        library.mallopt(M_MMAP_MAX, 0)
        library.mallopt(M_TRIM_THRESHOLD, MOST_FREE_BYTES_KEPT)


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """Search for no garbage meanwhile, nor later among the objects that exist at the end.

    Importing libraries makes a great many objects, and hardly any garbage.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
