"""Per-fold Gram matrices of Z, from which that of any training set follows by subtraction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genofit.compiled import cpu_features
from genofit.models.chunked import kernels
from genofit.models.chunked.blocks import FoldBlocks, centred

# Counting bits beats BLAS where the processor can do it on vectors, and few calls are missing.
VECTOR_FEATURES = {"avx2", "neon"}
MAX_MISSING = 0.1
BLAS_ROWS = 1024


@dataclass(frozen=True)
class FoldSums:
    grams: np.ndarray  # folds × variants × variants: Z'Z
    crosses: np.ndarray  # folds × columns × variants: columns'Z

    def training_gram(self, held_out: tuple[int, ...]) -> np.ndarray:
        return _without(self._total, self.grams, held_out)

    def quick_training_gram(self, held_out: tuple[int, ...]) -> np.ndarray:
        """In single precision."""
        return _without(*self._single, held_out)

    def training_cross(self, held_out: tuple[int, ...]) -> np.ndarray:
        # Subtracting would let held-out phenotypes into the last digits.
        return np.delete(self.crosses, held_out, axis=0).sum(axis=0)

    @cached_property
    def _total(self) -> np.ndarray:
        return self.grams.sum(axis=0)

    @cached_property
    def _single(self) -> tuple[np.ndarray, np.ndarray]:
        grams = self.grams.astype(np.float32)
        return grams.sum(axis=0), grams


def _without(total: np.ndarray, grams: np.ndarray, held_out: tuple[int, ...]) -> np.ndarray:
    gram = total - grams[held_out[0]] if held_out else total.copy()
    for fold in held_out[1:]:
        gram -= grams[fold]
    return gram


def fold_sums(blocks: FoldBlocks, rows: np.ndarray, columns: np.ndarray, n_folds: int) -> FoldSums:
    """One pass, over the samples that `rows` marks. `columns` has a row for every sample."""
    mean, unit = blocks.genotypes.mean, 1 / blocks.genotypes.scale
    # Unlike `zeros`, `full` takes huge pages, which saves a fifth of a chunk's time.
    grams = np.full((n_folds, len(mean), len(mean)), 0.0)
    crosses = np.zeros((n_folds, columns.shape[1], len(mean)))
    for whole in blocks:
        block = whole.only(rows)
        if len(block.rows):
            add_half_gram(block.calls, mean, grams[block.fold])
            own = columns[block.rows]
            for part, values in centred(block.calls, mean):
                crosses[block.fold] += own[part].T @ values
    for gram in grams:
        kernels.symmetrise(gram, unit)
    return FoldSums(grams, crosses * unit)


def add_half_gram(calls: np.ndarray, mean: np.ndarray, half: np.ndarray) -> None:
    n_gaps = kernels.count_gaps(calls) if calls.dtype == np.int8 else np.inf
    if n_gaps <= MAX_MISSING * calls.size and VECTOR_FEATURES & cpu_features():
        signed = kernels.signed_products(*kernels.pack_bits(calls))
        with_calls, with_gaps = kernels.gap_products(calls, *kernels.list_gaps(calls, n_gaps))
        sums = kernels.column_sums(calls)
        kernels.add_half_gram(signed, with_calls, with_gaps, sums, len(calls), mean, half)
    else:
        for _, values in centred(calls, mean, min_rows=BLAS_ROWS):
            half += values.T @ values / 2
