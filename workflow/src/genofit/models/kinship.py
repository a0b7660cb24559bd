"""The genomic relationship matrix ZZ'/m, summed over runs of variants by dask."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from genofit.costs import DASK_MB, MB, Cost, Shape, reading_seconds
from genofit.genotypes.indexing import slices
from genofit.progress import progress
from genofit.study.genotypes import Genotypes

RUN, TILE = 2000, 2000  # variants and samples. Fixed, so that no count of jobs moves a sum
MOST_JOBS, MOST_THREADS = 16, 4  # each job leaves a whole matrix
FILE = "sum.npy"


def runs_of(n_variants: int) -> list[slice]:
    return slices(n_variants, RUN)


def tile_of_new(n_trained: int) -> int:
    """How many samples of a scored cohort are related to the training samples at once."""
    return min(5000, 30_000_000 // max(n_trained, 1))


def cost(shape: Shape) -> Cost:
    n = shape.samples
    matrix, tiles = 8 * n**2 / MB, (4 + 2 * shape.call_bytes) * RUN * n + 60 * min(n, TILE) ** 2
    seconds = 2 + reading_seconds(shape) + shape.variants * n * (5e-9 + 3e-11 * n)
    return Cost(seconds, DASK_MB + matrix + tiles / MB, matrix, start_seconds=5)


class _Total:
    """What dask stores in it is added."""

    def __init__(self, size: int) -> None:
        self.matrix = np.zeros((size, size))

    def __setitem__(self, region: tuple[slice, slice], block: np.ndarray) -> None:
        self.matrix[region] += block

    def __dask_tokenize__(self) -> int:
        """Else dask hashes the whole matrix for every tile, which costs more than the products."""
        return id(self)


def partial_sum(genotypes: Genotypes, runs: Sequence[slice], threads: int) -> np.ndarray:
    """Of ZZ', in the tiles on and below the diagonal."""
    import dask.array as da

    total, tiles = _Total(genotypes.n_samples), slices(genotypes.n_samples, TILE)
    regions = [(a, b) for a in tiles for b in tiles if a.start >= b.start]
    for run in progress(runs, len(runs), "Relating samples"):
        own = genotypes.subset(run)
        z = da.from_array(own.read(), chunks=(-1, TILE), name=False)
        z = z.map_blocks(own.standardise, np.float32, meta=np.empty((0, 0), np.float32))
        products = [
            da.blockwise(_product, "ij", z[:, a], "ki", z[:, b], "kj", concatenate=True, meta=z)
            for a, b in regions
        ]
        targets: Any = [total] * len(regions)
        da.store(products, targets, False, regions, scheduler="threads", num_workers=threads)
    return total.matrix


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.T @ b


def load_kinship(folders: Iterable[Path], n_variants: int) -> np.ndarray:
    first, *others = (folder / FILE for folder in folders)
    matrix = np.load(first)
    for path in others:
        matrix += np.load(path)
    matrix /= n_variants
    return mirrored(matrix)


def mirrored(matrix: np.ndarray) -> np.ndarray:
    """In place, from its lower triangle."""
    for part in slices(len(matrix), 256):
        matrix[: part.start, part] = matrix[part, : part.start].T
        matrix[part, part] = np.tril(matrix[part, part]) + np.tril(matrix[part, part], -1).T
    return matrix
