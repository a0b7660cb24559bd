"""Cutting each chromosome's kept variants into chunks."""

import math

import numpy as np

AUTO_CHUNKS = 100
AUTO_SIZES = (50, 1000)
MOST_SMALL_CONTIGS = 50  # with more, they are scaffolds, and `auto` pools them


def chunk_size(setting: int | str, n_variants: int) -> int:
    if setting == "auto":
        return int(np.clip(n_variants // AUTO_CHUNKS, *AUTO_SIZES))
    return int(setting)


def assign_chunks(contig: np.ndarray, setting: int | str) -> np.ndarray:
    """Each variant's chunk, from 1. A chromosome's variants need not be adjacent."""
    size, contigs = chunk_size(setting, len(contig)), group_indices(contig)
    small = [members for members in contigs if 2 * len(members) < size]
    pools: list[list[np.ndarray]] = []
    if setting == "auto" and len(small) > MOST_SMALL_CONTIGS:
        contigs, room = [members for members in contigs if 2 * len(members) >= size], 0
        for members in small:
            if len(members) > room:
                pools.append([])
                room = size
            pools[-1].append(members)
            room -= len(members)
    runs = [run for each in contigs for run in np.array_split(each, math.ceil(len(each) / size))]
    chunk = np.zeros(len(contig), np.int32)
    for number, run in enumerate([*runs, *map(np.concatenate, pools)], 1):
        chunk[run] = number
    return chunk


def group_indices(labels: np.ndarray) -> list[np.ndarray]:
    """The ascending indices of each label, labels in ascending order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
