"""Ascending index arrays, cut along a grid."""

from collections.abc import Iterator

import numpy as np


def runs(indices: np.ndarray, size: int) -> Iterator[tuple[int, slice]]:
    """Each grid cell of `size` that the indices touch, and which of them fall into it."""
    start = 0
    while start < len(indices):
        cell = int(indices[start]) // size
        stop = int(np.searchsorted(indices, (cell + 1) * size))
        yield cell, slice(start, stop)
        start = stop


def as_slice(indices: np.ndarray) -> slice | np.ndarray:
    """A slice where the indices have no gap: it copies far faster."""
    if len(indices) and indices[-1] - indices[0] == len(indices) - 1:
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices


def slices(stop: int, size: int, start: int = 0) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
