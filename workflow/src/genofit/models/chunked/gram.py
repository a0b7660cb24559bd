"""Each fold's Gram matrix of Z, from which that of any training set follows by subtraction.

Z'Z of a training set = Σ Z'Z of all folds − Σ Z'Z of the held-out folds
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genofit.compiled import cpu_features
from genofit.models.chunked import kernels, table_products
from genofit.models.chunked.blocks import FoldBlocks, centred

# Counting in integers beats BLAS where the processor has these vectors, and few calls are missing.
VECTOR_FEATURES = {"avx2", "neon"}
# A processor with one of these counts the set bits of a whole vector in one instruction. On any
# other, looking products up in tables is twice as quick as counting bits.
BIT_COUNT_FEATURES = {"avx512vpopcntdq", "neon"}
MAX_MISSING_SHARE = 0.1
BLAS_ROWS = 1024  # the fewest samples in one product by BLAS


@dataclass(frozen=True)
class FoldSums:
    """The sums of products of Z within each fold."""

    grams: np.ndarray  # Z'Z, as folds × variants × variants
    cross_products: np.ndarray  # of some other columns with Z, as folds × columns × variants

    def training_gram(self, held_out: tuple[int, ...]) -> np.ndarray:
        """Return Z'Z of all samples outside the held-out folds."""
        return _subtract_folds(self._total, self.grams, held_out)

    def training_gram_single(self, held_out: tuple[int, ...]) -> np.ndarray:
        """Return Z'Z of all samples outside the held-out folds, in single precision."""
        return _subtract_folds(self._total_single, self._grams_single, held_out)

    def training_cross_products(self, held_out: tuple[int, ...]) -> np.ndarray:
        """Return the cross products outside the held-out folds, as columns × variants."""
        # Subtracting would let held-out phenotypes into the last digits.
        return np.delete(self.cross_products, held_out, axis=0).sum(axis=0)

    @cached_property
    def _total(self) -> np.ndarray:
        return self.grams.sum(axis=0)

    @cached_property
    def _grams_single(self) -> np.ndarray:
        return self.grams.astype(np.float32)

    @cached_property
    def _total_single(self) -> np.ndarray:
        return self._grams_single.sum(axis=0)


def _subtract_folds(total: np.ndarray, grams: np.ndarray, held_out: tuple[int, ...]) -> np.ndarray:
    """Return a new matrix: the total, less the Gram matrix of each held-out fold."""
    if not held_out:
        return total.copy()
    gram = total - grams[held_out[0]]
    for fold in held_out[1:]:
        gram -= grams[fold]
    return gram


def fold_sums(blocks: FoldBlocks, rows: np.ndarray, columns: np.ndarray, n_folds: int) -> FoldSums:
    """Return each fold's Z'Z and columns'Z over the samples in the mask `rows`, in one pass.

    Z is the standardised genotypes of the chunk whose calls `blocks` yields. `columns`, such as
    covariates and traits, has a row for every sample.
    """
    mean = blocks.genotypes.mean
    n_variants = len(mean)
    # Unlike `zeros`, `full` takes huge pages, which saves a fifth of a chunk's time.
    grams = np.full((n_folds, n_variants, n_variants), 0.0)
    cross_products = np.zeros((n_folds, columns.shape[1], n_variants))
    for whole_block in blocks:
        block = whole_block.only(rows)
        if not len(block.rows):
            continue
        add_half_gram(block.calls, mean, grams[block.fold])
        block_columns = columns[block.rows]
        for run, values in centred(block.calls, mean):
            cross_products[block.fold] += block_columns[run].T @ values
    inverse_scale = 1 / blocks.genotypes.scale
    for gram in grams:
        kernels.symmetrise(gram, inverse_scale)
    return FoldSums(grams, cross_products * inverse_scale)


def add_half_gram(calls: np.ndarray, mean: np.ndarray, half: np.ndarray) -> None:
    """Add to `half` a matrix H, such that H + H' is the Gram matrix of the centred calls.

    `calls` is samples × variants, and `mean` each variant's mean. Hard calls with few missing are
    multiplied in integers, where the processor is quick at that.
    """
    if calls.dtype == np.int8 and VECTOR_FEATURES & cpu_features():
        n_missing = kernels.count_missing(calls)
        if n_missing <= MAX_MISSING_SHARE * calls.size:
            _add_half_gram_in_integers(calls, n_missing, mean, half)
            return
    for _, values in centred(calls, mean, min_rows=BLAS_ROWS):
        half += values.T @ values / 2


def _add_half_gram_in_integers(
    calls: np.ndarray, n_missing: int, mean: np.ndarray, half: np.ndarray
) -> None:
    """Add to `half` a matrix H, such that H + H' is the Gram matrix of the centred calls.

    It needs hard calls in int8, as samples × variants. `n_missing` of them are missing, and `mean`
    is each variant's mean.
    """
    if BIT_COUNT_FEATURES & cpu_features():
        signed = kernels.signed_products(*kernels.pack_bits(calls))
    else:
        signed = table_products.signed_products(calls)
    starts, missing_variants = kernels.list_missing(calls, n_missing)
    missing_by_calls, missing_by_missing = kernels.missing_products(calls, starts, missing_variants)
    call_sums = kernels.column_sums(calls)
    kernels.add_half_gram(
        signed, missing_by_calls, missing_by_missing, call_sums, len(calls), mean, half
    )
