"""The sums of products of a block of packed hard calls, found by counting.

    (Z'Z)_ij = Σ_a Σ_b n_ab z_ia z_jb

n_ab is the number of samples with the call a at variant i and b at variant j, and z_ia the entry of
Z for that call. A missing call has a Z of 0, so it is not counted. packed.py describes the codes.
"""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from genofit.compiled import kernel
from genofit.models.bayes.arrays import Bytes, Doubles, Indices
from genofit.models.bayes.lanes import in_kernel, intrinsic
from genofit.models.bayes.layout import BLOCK, CALLS_PER_BYTE
from genofit.models.bayes.packed import CODE_BITS, CODE_MASK, ROW_BYTES

Words = NDArray[np.uint64]

WORD_BITS = 64
CALLS_PER_WORD = WORD_BITS // CODE_BITS
WORDS_PER_ROW = BLOCK // CALLS_PER_WORD
ALL_MISSING = np.uint64(2**WORD_BITS - 1)
N_BYTE_VALUES = 256


@intrinsic
def _count_ones(_typing_context: Any, _word: Any) -> Any:
    """Return how many of a word's bits are 1."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@kernel()
def gram(codes: Bytes, code_values: Doubles, rows: Indices) -> Doubles:
    """Return Z'Z of a block's standardised genotypes, summed over the chosen rows."""
    has_call = _bit_planes(codes, rows)
    products = np.empty((BLOCK, BLOCK))
    for i in range(BLOCK):
        for j in range(i + 1):
            total = 0.0
            for call in range(len(has_call[i])):
                with_0, with_1, with_2 = _count_by_call(has_call[i, call], has_call[j])
                sum_of_z = with_0 * code_values[j, 0] + with_1 * code_values[j, 1]
                sum_of_z += with_2 * code_values[j, 2]
                total += code_values[i, call] * sum_of_z
            products[i, j] = total
            products[j, i] = total
    return products


@in_kernel
def _count_by_call(chosen: Words, has_call: Words) -> tuple[int, int, int]:
    """Return how many of the samples whose bit is set in `chosen` have the calls 0, 1 and 2."""
    with_0 = with_1 = with_2 = 0
    for word in range(len(chosen)):
        with_0 += _count_ones(chosen[word] & has_call[0, word])
        with_1 += _count_ones(chosen[word] & has_call[1, word])
        with_2 += _count_ones(chosen[word] & has_call[2, word])
    return with_0, with_1, with_2


@in_kernel
def _bit_planes(codes: Bytes, rows: Indices) -> Words:
    """Return variants × the calls 0, 1 and 2 × words, with a bit for each row that has the call."""
    words_of_rows = codes.reshape(-1).view(np.uint64)
    n_words = (len(rows) + WORD_BITS - 1) // WORD_BITS
    has_call = np.empty((BLOCK, 3, n_words), np.uint64)
    for part in range(WORDS_PER_ROW):
        squares = np.full(WORD_BITS * n_words, ALL_MISSING)
        for i in range(len(rows)):
            squares[i] = words_of_rows[np.uint64(WORDS_PER_ROW * rows[i] + part)]
        bits = squares.reshape(WORD_BITS, n_words)
        _transpose_bits(bits)
        for j in range(CALLS_PER_WORD):
            planes = has_call[CALLS_PER_WORD * part + j]
            for word in range(n_words):
                low = bits[CODE_BITS * j, word]
                high = bits[CODE_BITS * j + 1, word]
                planes[0, word] = ~(low | high)
                planes[1, word] = low & ~high
                planes[2, word] = high & ~low
    return has_call


@in_kernel
def _transpose_bits(squares: Words) -> None:
    """Transpose in place each column of 64 words, taken as a square of 64 × 64 bits.

    Each round swaps the two off-diagonal quarters of every square of its size.
    """
    width = WORD_BITS // 2
    low_bits = ALL_MISSING >> np.uint64(width)
    while width:
        shift = np.uint64(width)
        for row in range(WORD_BITS):
            if row & width:
                continue
            upper = squares[row]
            lower = squares[row + width]
            for column in range(len(upper)):
                differing = ((upper[column] >> shift) ^ lower[column]) & low_bits
                lower[column] ^= differing
                upper[column] ^= differing << shift
        width //= 2
        low_bits ^= low_bits << np.uint64(width)


@kernel()
def design_products(codes: Bytes, code_values: Doubles, rows: Indices, design: Doubles) -> Doubles:
    """Return design'Z as columns × variants, summed over the chosen rows.

    The design's rows are first summed by the value of each byte, which serves four variants.
    """
    n_columns = design.shape[1]
    sums = np.zeros((ROW_BYTES, N_BYTE_VALUES, n_columns))
    for row in rows.view(np.uint64):
        for byte in range(ROW_BYTES):
            byte_value = codes[row, byte]
            for column in range(n_columns):
                sums[byte, byte_value, column] += design[row, column]
    products = np.zeros((n_columns, BLOCK))
    for byte, byte_value, column in np.ndindex(sums.shape):
        total = sums[byte, byte_value, column]
        if total == 0:
            continue
        for position in range(CALLS_PER_BYTE):
            j = CALLS_PER_BYTE * byte + position
            code = (byte_value >> CODE_BITS * position) & CODE_MASK
            products[column, j] += total * code_values[j, code]
    return products
