"""Products with a block of packed hard calls, each summed in one fixed order.

A byte holds one sample's calls at four variants, so it takes one of 256 values. Z'r adds each
residual to its byte's bucket, and Zb looks each byte up in a table: one addition serves four
variants and all chains, and a missing call costs nothing extra.

`codes` is rows × bytes. `code_values` is variants × 4: the entry of Z for each two-bit code. A
lane's `mask` is 1 in the rows that it trains on; in the others it and the residual are 0.

Indices are cast to unsigned where that spares numba's test for a negative one.
"""

import numpy as np
from numpy.typing import NDArray

from genofit.compiled import kernel
from genofit.models.bayes.arrays import Bytes, Doubles, Indices, Singles
from genofit.models.bayes.lanes import add_to, fill, in_kernel, load, store
from genofit.models.bayes.layout import BLOCK, CALLS_PER_BYTE, N_CALL_CODES

ROW_BYTES = BLOCK // CALLS_PER_BYTE
HALF_ROW_BYTES = ROW_BYTES // 2  # these are read as one 64-bit word
CODE_BITS = 2
CODE_MASK = 0b11
N_PAIR_CODES = N_CALL_CODES**2  # the values of half a byte, which holds a pair of variants
# A table has a vector for each value of a byte. It is padded, as tables exactly 8 kB apart would
# compete for the same cache lines.
TABLE_STRIDE = 256 + 8
TABLE_VECTORS = ROW_BYTES * TABLE_STRIDE  # in the tables of all a row's bytes together


@kernel()
def pack(calls: NDArray[np.int8], row_of_sample: Indices, codes: Bytes) -> None:
    """Pack a block's hard calls (variants × samples) into `codes`, at two bits for each call.

    `codes` is rows × bytes. `row_of_sample` gives each sample's row, or -1 for one that is skipped.
    A missing call is -1, and so gets the code 3.
    """
    n_samples = len(row_of_sample)
    byte_of_sample = np.empty(n_samples, np.uint8)
    for byte in range((len(calls) + CALLS_PER_BYTE - 1) // CALLS_PER_BYTE):
        byte_of_sample[:] = 0
        for j in range(byte * CALLS_PER_BYTE, min(len(calls), (byte + 1) * CALLS_PER_BYTE)):
            variant_calls = calls[j]
            shift = np.uint8(CODE_BITS * (j % CALLS_PER_BYTE))
            for i in range(n_samples):
                byte_of_sample[i] |= np.uint8(variant_calls[i] & CODE_MASK) << shift
        for i in range(n_samples):
            if row_of_sample[i] >= 0:
                codes[row_of_sample[i], byte] = byte_of_sample[i]


def variant_z(codes: Bytes, code_values: Doubles, variant: int) -> Doubles:
    """Return every row's standardised genotype at one of a block's variants."""
    byte, position = divmod(variant, CALLS_PER_BYTE)
    return code_values[variant].take((codes[:, byte] >> CODE_BITS * position) & CODE_MASK)


@in_kernel
def correlate(
    codes: Bytes, code_values: Singles, residual: Singles, half: int, tables: Singles, out: Singles
) -> None:
    """Write Z'residual into `out`, for half 0 or 1 of a block's standardised genotypes Z.

    `codes` has a row for each sample, with four two-bit calls in a byte, and `code_values` each
    variant's Z for each code. `residual` is samples × lanes and `out` variants × lanes, where a
    lane is one Gibbs chain. The residuals are first summed by the value of each byte, in `tables`,
    which is scratch space of TABLE_VECTORS vectors.
    """
    for entry in range(TABLE_VECTORS // 2):
        store(tables, entry, fill(0.0))
    words = codes.reshape(-1).view(np.int64)
    for i in range(len(codes)):
        row_residual = load(residual, i)
        word = words[np.uint64(2 * i + half)]
        for byte in range(HALF_ROW_BYTES):
            byte_value = (word >> 8 * byte) & 0xFF
            add_to(tables, byte * TABLE_STRIDE + byte_value, row_residual)
    for byte in range(HALF_ROW_BYTES):
        first_variant = CALLS_PER_BYTE * (HALF_ROW_BYTES * half + byte)
        _weigh_buckets(tables, byte * TABLE_STRIDE, code_values, first_variant, out)


@in_kernel
def _weigh_buckets(
    tables: Singles, table_start: int, code_values: Singles, j: int, out: Singles
) -> None:
    """Write into `out` the products of variants j to j + 3 with the residuals, for every chain.

    One byte packs a sample's two-bit calls at those four. Its table, from `table_start`, holds the
    residuals' sum for each value of the byte. Each half of the byte is a pair of variants, so the
    table is summed over the other half, and then weighted by the pair's standardised genotypes,
    which `code_values` gives by variant and code.
    """
    product_0 = product_1 = product_2 = product_3 = fill(0.0)
    for pair in range(N_PAIR_CODES):
        low_pair_sum = high_pair_sum = fill(0.0)
        for other in range(N_PAIR_CODES):
            low_pair_sum += load(tables, table_start + pair + N_PAIR_CODES * other)
            high_pair_sum += load(tables, table_start + N_PAIR_CODES * pair + other)
        first_code = pair & CODE_MASK
        second_code = pair >> CODE_BITS
        product_0 += low_pair_sum * fill(code_values[j, first_code])
        product_1 += low_pair_sum * fill(code_values[j + 1, second_code])
        product_2 += high_pair_sum * fill(code_values[j + 2, first_code])
        product_3 += high_pair_sum * fill(code_values[j + 3, second_code])
    store(out, j, product_0)
    store(out, j + 1, product_1)
    store(out, j + 2, product_2)
    store(out, j + 3, product_3)


@in_kernel
def subtract(
    codes: Bytes,
    code_values: Singles,
    changes: Singles,
    mask: Singles,
    tables: Singles,
    residual: Singles,
) -> None:
    """Subtract Z @ changes from the residual, for a block's standardised genotypes Z.

    `codes` has a row for each sample, with four two-bit calls in a byte, and `code_values` each
    variant's Z for each code. `changes` in the effects is variants × lanes, where a lane is one
    Gibbs chain. The residual is samples × lanes, and stays 0 where `mask` says that a chain does
    not train on a sample. `tables` is scratch space of TABLE_VECTORS vectors.
    """
    _tabulate_changes(code_values, changes, tables)
    flat_codes = codes.reshape(-1)
    for i in range(len(codes)):
        # There are two sums, so that each addition need not wait for the one before it.
        even_sum = odd_sum = fill(0.0)
        for byte in range(0, ROW_BYTES, 2):
            even_value = flat_codes[np.uint64(ROW_BYTES * i + byte)]
            odd_value = flat_codes[np.uint64(ROW_BYTES * i + byte + 1)]
            even_sum += load(tables, byte * TABLE_STRIDE + even_value)
            odd_sum += load(tables, (byte + 1) * TABLE_STRIDE + odd_value)
        store(residual, i, (load(residual, i) - (even_sum + odd_sum)) * load(mask, i))


@in_kernel
def _tabulate_changes(code_values: Singles, changes: Singles, tables: Singles) -> None:
    """Tabulate how the `changes` in a block's effects move a sample's genetic value.

    A byte packs a sample's two-bit calls at four variants. Each byte of a row gets a table, with an
    entry for each of its 256 values, for all chains at once. `code_values` is each variant's
    standardised genotype for each code. A table grows fourfold with each variant: once for each
    code.
    """
    for byte in range(ROW_BYTES):
        table_start = byte * TABLE_STRIDE
        store(tables, table_start, fill(0.0))
        n_filled = 1
        for j in range(CALLS_PER_BYTE * byte, CALLS_PER_BYTE * (byte + 1)):
            # Code 0 comes last, as it overwrites the entries that the others read.
            for code in range(N_CALL_CODES - 1, -1, -1):
                term = load(changes, j) * fill(code_values[j, code])
                for entry in range(table_start, table_start + n_filled):
                    store(tables, entry + code * n_filled, load(tables, entry) + term)
            n_filled *= N_CALL_CODES
