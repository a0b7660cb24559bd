"""One file of zarr's sharding codec: compressed tiles, then an index of them, all checksummed.

zarr itself would hold a whole shard in memory to write it, and reads a lost tile as missing calls.
"""

import os
from collections.abc import Iterable
from typing import IO, Final

import google_crc32c
import numpy as np
from numcodecs import blosc

from genofit.genotypes.store.layout import Layout

COMPRESSOR: Final = "zstd"
LEVEL = 1
CHECKSUM_BYTES = 4
NO_TILE = np.iinfo(np.uint64).max

blosc.use_threads = False


class DamageError(Exception):
    """Stored bytes are not those that were written."""


def seal(data: bytes) -> bytes:
    return data + google_crc32c.value(data).to_bytes(CHECKSUM_BYTES, "little")


def unseal(sealed: bytes) -> bytes:
    data = sealed[:-CHECKSUM_BYTES]
    if google_crc32c.value(data).to_bytes(CHECKSUM_BYTES, "little") != sealed[-CHECKSUM_BYTES:]:
        raise DamageError
    return data


def write_shard(
    handle: IO[bytes], layout: Layout, tile_rows: Iterable[np.ndarray], dtype: type
) -> None:
    """`tile_rows` gives the calls of `tile_variants` variants at a time."""
    index = np.full((*layout.tile_grid, 2), NO_TILE, "<u8")
    tile: np.ndarray = np.empty((layout.tile_variants, layout.tile_samples), dtype)
    for row, calls in enumerate(tile_rows):
        for column, start in enumerate(range(0, layout.n_samples, layout.tile_samples)):
            part = calls[:, start : start + layout.tile_samples]
            if part.shape != tile.shape:
                tile.fill(-1)
            tile[: part.shape[0], : part.shape[1]] = part
            # One Blosc block per tile: a missing call repeats in six bit planes, and zstd can
            # only see that within a block.
            packed = blosc.compress(tile, COMPRESSOR.encode(), LEVEL, blosc.BITSHUFFLE, tile.nbytes)
            index[row, column] = handle.tell(), len(packed) + CHECKSUM_BYTES
            handle.write(seal(packed))
    handle.write(seal(index.tobytes()))


def read_index(handle: IO[bytes], layout: Layout) -> np.ndarray:
    down, across = layout.tile_grid
    length = down * across * 16 + CHECKSUM_BYTES
    if handle.seek(0, os.SEEK_END) < length:
        raise DamageError
    handle.seek(-length, os.SEEK_END)
    return np.frombuffer(unseal(handle.read(length)), "<u8").reshape(down, across, 2)


def read_tile(handle: IO[bytes], entry: np.ndarray, tile: np.ndarray) -> None:
    offset, length = map(int, entry)
    if offset == NO_TILE:
        raise DamageError
    handle.seek(offset)
    blosc.decompress(unseal(handle.read(length)), tile)
