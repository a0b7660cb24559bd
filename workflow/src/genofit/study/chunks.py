"""Cutting each chromosome's kept variants into chunks."""

import math

import numpy as np

# `chunks.variants: auto` aims at this many chunks, with a size between these bounds.
AUTO_CHUNKS = 100
SMALLEST_AUTO_SIZE = 50
LARGEST_AUTO_SIZE = 1000
# With more contigs of under half a chunk than this, they are scaffolds, and `auto` pools them.
MOST_SMALL_CONTIGS = 50


def chunk_size(setting: int | str, n_variants: int) -> int:
    """Return the most variants in a chunk, given `chunks.variants`: a number, or "auto"."""
    if setting == "auto":
        return int(np.clip(n_variants // AUTO_CHUNKS, SMALLEST_AUTO_SIZE, LARGEST_AUTO_SIZE))
    return int(setting)


def even_chunk_sizes(n_variants: int, setting: int | str) -> np.ndarray:
    """Return about the size of each chunk, were so many variants all on one contig."""
    n_chunks = math.ceil(n_variants / chunk_size(setting, n_variants))
    sizes = np.full(n_chunks, n_variants // n_chunks)
    sizes[: n_variants % n_chunks] += 1
    return sizes


def assign_chunks(contig: np.ndarray, setting: int | str) -> np.ndarray:
    """Return the number of each variant's chunk, from 1, given the index of its contig.

    Each contig is cut into chunks of near-equal size. Its variants need not be adjacent.
    """
    size = chunk_size(setting, len(contig))
    contigs = group_indices(contig)
    small_contigs = [variants for variants in contigs if 2 * len(variants) < size]
    pooled_chunks = []
    if setting == "auto" and len(small_contigs) > MOST_SMALL_CONTIGS:
        contigs = [variants for variants in contigs if 2 * len(variants) >= size]
        pooled_chunks = _pool_contigs(small_contigs, size)
    chunks = []
    for variants in contigs:
        chunks += np.array_split(variants, math.ceil(len(variants) / size))
    chunk_of_variant = np.zeros(len(contig), np.int32)
    for number, variants in enumerate(chunks + pooled_chunks, 1):
        chunk_of_variant[variants] = number
    return chunk_of_variant


def _pool_contigs(contigs: list[np.ndarray], size: int) -> list[np.ndarray]:
    """Join successive contigs, each given by its variants, into chunks of at most `size`."""
    pools: list[list[np.ndarray]] = []
    room_left = 0
    for variants in contigs:
        if len(variants) > room_left:
            pools.append([])
            room_left = size
        pools[-1].append(variants)
        room_left -= len(variants)
    return [np.concatenate(pool) for pool in pools]


def group_indices(labels: np.ndarray) -> list[np.ndarray]:
    """Return for each distinct label, in ascending order, the ascending indices that have it."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
