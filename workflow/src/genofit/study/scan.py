"""Counting the calls of a subset lazily, with xarray and dask."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from genofit.genotypes.counts import count_calls, n_columns
from genofit.genotypes.indexing import runs
from genofit.genotypes.lazy import Window
from genofit.genotypes.store.reader import Store
from genofit.progress import progress

# Each slab is a graph of its own, so that no graph grows with the genome.
TASKS_PER_SLAB = 64
TILES_PER_TASK = 5


def count_by_variant(store: Store, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
    counts = []
    for calls in _slabs(store, variants, samples, "Counting calls"):
        shape = (calls.data.chunks[0], (1,) * calls.data.numblocks[1], n_columns(store.holds))
        by_block = calls.data.map_blocks(_count_block, new_axis=2, chunks=shape, dtype=np.int64)
        counts.append(by_block.sum(axis=1).compute())
    return np.concatenate(counts)


def missing_by_sample(store: Store, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
    missing = np.zeros(len(samples))
    for calls in _slabs(store, variants, samples, "Counting each sample's missing calls"):
        missing += (calls < 0).sum("variant").to_numpy()
    return missing / len(variants)


def _count_block(calls: np.ndarray) -> np.ndarray:
    return count_calls(calls)[:, None, :]


def _slabs(
    store: Store, variants: np.ndarray, samples: np.ndarray, label: str
) -> Iterator[xr.DataArray]:
    """The subset, in blocks that end where tiles do, so that each tile is read once."""
    height = TILES_PER_TASK * store.layout.tile_variants
    across = _run_lengths(samples, store.layout.tile_samples)
    slabs = list(runs(variants, height * max(1, TASKS_PER_SLAB // len(across))))
    for _, slab in progress(slabs, len(slabs), label):
        yield Window(store, variants[slab], samples).lazy(
            (_run_lengths(variants[slab], height), across)
        )


def _run_lengths(indices: np.ndarray, size: int) -> tuple[int, ...]:
    return tuple(run.stop - run.start for _, run in runs(indices, size))
