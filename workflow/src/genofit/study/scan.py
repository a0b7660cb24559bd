"""Counting the calls of a subset of the store lazily, with xarray and dask."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from genofit.genotypes.counts import count_calls, n_columns
from genofit.genotypes.indexing import runs
from genofit.genotypes.lazy import Window
from genofit.progress import progress
from genofit.study.genotypes import TiledReader

# The variants are taken in slabs, each a dask graph of its own, so no graph grows with the genome.
TASKS_PER_SLAB = 64
TILES_PER_TASK = 5


def count_by_variant(store: TiledReader, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Return each variant's counts of calls among the samples, as `count_calls` gives them."""
    counts = []
    for calls in _slabs(store, variants, samples, "Counting calls"):
        block_heights, block_widths = calls.data.chunks
        chunks = (block_heights, (1,) * len(block_widths), n_columns(store.holds))
        by_block = calls.data.map_blocks(_count_block, new_axis=2, chunks=chunks, dtype=np.int64)
        counts.append(by_block.sum(axis=1).compute())
    return np.concatenate(counts)


def missing_by_sample(store: TiledReader, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Return for each sample the share of the variants at which it has no call."""
    n_missing = np.zeros(len(samples))
    for calls in _slabs(store, variants, samples, "Counting each sample's missing calls"):
        n_missing += (calls < 0).sum("variant").to_numpy()
    return n_missing / len(variants)


def _count_block(calls: np.ndarray) -> np.ndarray:
    """Return a block's counts as variants × 1 × counts, so that dask can sum across blocks."""
    return count_calls(calls)[:, None, :]


def _slabs(
    store: Any, variants: np.ndarray, samples: np.ndarray, label: str
) -> Iterator[xr.DataArray]:
    """Yield the subset as lazy arrays of variants × samples, logging progress under `label`.

    Their blocks end where the store's tiles do, so that each tile is read once.
    """
    task_variants = TILES_PER_TASK * store.layout.tile_variants
    block_widths = _run_lengths(store.columns_of(samples), store.layout.tile_samples)
    slab_variants = task_variants * max(1, TASKS_PER_SLAB // len(block_widths))
    slabs = [variants[slab] for _, slab in runs(store.rows_of(variants), slab_variants)]
    for slab in progress(slabs, len(slabs), label):
        block_heights = _run_lengths(store.rows_of(slab), task_variants)
        yield Window(store, slab, samples).lazy((block_heights, block_widths))


def _run_lengths(indices: np.ndarray, size: int) -> tuple[int, ...]:
    """Return how many of the ascending indices lie in each stretch of `size` that has any."""
    return tuple(run.stop - run.start for _, run in runs(indices, size))
