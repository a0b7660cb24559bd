"""Cutting each chromosome's kept variants into chunks."""

import math

import numpy as np

AUTO_CHUNKS = 100
AUTO_SIZES = (50, 1000)


def chunk_size(setting: int | str, n_variants: int) -> int:
    if setting == "auto":
        return int(np.clip(n_variants // AUTO_CHUNKS, *AUTO_SIZES))
    return int(setting)


def assign_chunks(contig: np.ndarray, size: int) -> np.ndarray:
    """Each variant's chunk, from 1. A chromosome's variants need not be adjacent."""
    chunk, number = np.zeros(len(contig), np.int32), 0
    for members in group_indices(contig):
        for run in np.array_split(members, math.ceil(len(members) / size)):
            number += 1
            chunk[run] = number
    return chunk


def group_indices(labels: np.ndarray) -> list[np.ndarray]:
    """The ascending indices of each label, labels in ascending order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
