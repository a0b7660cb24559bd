"""A chunk's calls as sample-major blocks that each lie in one fold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.models.chunked import kernels
from genofit.study.genotypes import Genotypes

MAX_BLOCK_SAMPLES = 16_000  # the kernels add up calls in 16 bits
CACHED_CALLS = 64_000  # centred at a time: few enough to stay in the processor's cache


@dataclass(frozen=True)
class FoldBlock:
    fold: int
    rows: np.ndarray  # of the selected samples
    calls: np.ndarray  # rows × variants

    def only(self, wanted: np.ndarray) -> "FoldBlock":
        """`wanted` has an entry for every selected sample."""
        keep = wanted[self.rows]
        return self if keep.all() else FoldBlock(self.fold, self.rows[keep], self.calls[keep])


class FoldBlocks:
    """Each iteration is a pass over the store, unless the whole chunk fits into one tile."""

    def __init__(self, genotypes: Genotypes, fold: np.ndarray, tile_samples: int) -> None:
        self.genotypes, self.fold = genotypes, fold
        self.tiles = genotypes.tiles(tile_samples)
        self._held = list(self._read(self.tiles[0])) if len(self.tiles) == 1 else None

    def __iter__(self) -> Iterator[FoldBlock]:
        if self._held is not None:
            return iter(self._held)
        # One buffer serves every tile, so a block is valid only until the next one.
        longest = max(tile.stop - tile.start for tile in self.tiles)
        buffer: np.ndarray = np.empty((longest, self.genotypes.n_variants), self.genotypes.dtype)
        return (block for tile in self.tiles for block in self._read(tile, buffer))

    def _read(self, tile: slice, buffer: np.ndarray | None = None) -> Iterator[FoldBlock]:
        order = np.argsort(self.fold[tile], kind="stable")
        calls = read_rows(self.genotypes.of_samples(tile), np.argsort(order), buffer)
        start = 0
        for fold, count in enumerate(np.bincount(self.fold[tile])):
            for part in slices(count, MAX_BLOCK_SAMPLES):
                rows = slice(start + part.start, start + part.stop)
                yield FoldBlock(fold, tile.start + order[rows], calls[rows])
            start += count


def read_rows(
    genotypes: Genotypes, target_row: np.ndarray | None = None, out: np.ndarray | None = None
) -> np.ndarray:
    """Calls as samples × variants, each sample in its `target_row`."""
    if target_row is None:
        target_row = np.arange(genotypes.n_samples)
    if out is None:
        out = np.empty((genotypes.n_samples, genotypes.n_variants), genotypes.dtype)
    for part in genotypes.tiles(genotypes.store.layout.tile_samples):
        kernels.transpose_into(genotypes.read(samples=part), target_row[part], out)
    return out


def centred(
    calls: np.ndarray, mean: np.ndarray, dtype: type = np.float64, min_rows: int = 32
) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rows at a time, less the mean and 0 where missing. Each overwrites the last."""
    n_samples, n_variants = calls.shape
    size = max(min_rows, CACHED_CALLS * 8 // np.dtype(dtype).itemsize // n_variants)
    buffer: np.ndarray = np.empty((min(size, n_samples), n_variants), dtype)
    centre = kernels.centre_double if dtype is np.float64 else kernels.centre_single
    mean = mean.astype(dtype)
    for rows in slices(n_samples, size):
        out = buffer[: rows.stop - rows.start]
        centre(calls[rows], mean, out)
        yield rows, out


def genetic_parts(blocks: FoldBlocks, weights: np.ndarray, set_for: np.ndarray) -> np.ndarray:
    """Z times `weights` (traits × training sets × variants), as traits × samples × views."""
    genotypes, n_traits, n_views = blocks.genotypes, len(weights), len(set_for)
    per_call = (weights / genotypes.scale).astype(np.float32)
    genetic = np.empty((n_traits, genotypes.n_samples, n_views), np.float32)
    for block in blocks:
        wanted = per_call[:, set_for[:, block.fold]].reshape(n_traits * n_views, -1).copy()
        pieces = centred(block.calls, genotypes.mean, np.float32)
        product = np.hstack([kernels.dot_rows(wanted, values) for _, values in pieces])
        genetic[:, block.rows] = product.reshape(n_traits, n_views, -1).swapaxes(1, 2)
    return genetic
