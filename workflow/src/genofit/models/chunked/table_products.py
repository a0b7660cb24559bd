"""D'D by looking up tables, for processors that have no instruction to count bits in a vector.

D is the call minus 1, and 0 where it is missing. Over a group of four samples, a variant's entries
form one of 3⁴ = 81 patterns. A table holds each pattern's product with each variant of a strip. So
one addition of a table's row does the work of four multiplications for each variant of the strip
(the "four Russians" method: Arlazarov et al. 1970, Soviet Math. Dokl. 11:1209).

Throughout, i and j index variants. A pattern's digit in base 3 is 0, 1 or 2 where D is 0, 1 or -1.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from genofit.compiled import kernel

# An intrinsic is called without its first argument, which numba's annotations do not say.
intrinsic: Any = extending.intrinsic

GROUP_SAMPLES = 4
N_PATTERNS = 3**GROUP_SAMPLES
STRIP_VARIANTS = 64  # a row of a table, which is one line of the processor's cache
# The groups whose tables are in use at once. They stay in the cache, and their sum fits a byte.
ROUND_GROUPS = 16
ROUND_SAMPLES = ROUND_GROUPS * GROUP_SAMPLES


@kernel()
def signed_products(calls: np.ndarray) -> np.ndarray:
    """Return the lower triangle of D'D, for calls as samples × variants with -1 where missing.

    The sums have 16 bits, so there may be no more than 32,767 samples.
    """
    n_samples, n_variants = calls.shape
    n_strips = (n_variants + STRIP_VARIANTS - 1) // STRIP_VARIANTS
    sums = np.zeros((n_strips * n_variants, STRIP_VARIANTS), np.int16)
    tables = _zeros_by_cache_line(ROUND_GROUPS * N_PATTERNS)
    signed_calls = np.zeros((ROUND_SAMPLES, 2, n_strips * STRIP_VARIANTS), np.int8)
    patterns = np.empty((n_variants, ROUND_GROUPS), np.uint8)
    for first in range(0, n_samples, ROUND_SAMPLES):
        _encode(calls[first : first + ROUND_SAMPLES], signed_calls, patterns)
        for strip in range(n_strips):
            _fill_tables(tables, signed_calls, strip)
            for i in range(strip * STRIP_VARIANTS, n_variants):
                _add_looked_up(sums, strip * n_variants + i, tables, patterns, i)
    return _join_strips(sums, n_variants)


@kernel()
def _zeros_by_cache_line(n_rows: int) -> np.ndarray:
    """Return bytes as rows × STRIP_VARIANTS, placed so that no row straddles two cache lines."""
    size = n_rows * STRIP_VARIANTS
    spacious = np.zeros(size + STRIP_VARIANTS, np.int8)
    start = STRIP_VARIANTS - np.int64(spacious.ctypes.data) % STRIP_VARIANTS
    return spacious[start : start + size].reshape(n_rows, STRIP_VARIANTS)


@kernel()
def _encode(calls: np.ndarray, signed_calls: np.ndarray, patterns: np.ndarray) -> None:
    """Fill `signed_calls` with D and -D of a round's samples, and `patterns` with their patterns.

    `signed_calls` is samples × 2 × variants, and `patterns` is variants × groups. In the last
    round, the samples that are lacking keep the digit 0, and so add nothing.
    """
    n_samples, n_variants = calls.shape
    pattern = np.empty(n_variants, np.uint8)
    for group in range(ROUND_GROUPS):
        pattern[:] = 0
        first = group * GROUP_SAMPLES
        # The group's first sample comes last, and so has the lowest digit.
        for sample in range(min(first + GROUP_SAMPLES, n_samples) - 1, first - 1, -1):
            row = calls[sample]
            plus = signed_calls[sample, 0]
            minus = signed_calls[sample, 1]
            for j in range(n_variants):
                plus[j] = np.int8(row[j] == 2) - np.int8(row[j] == 0)
                minus[j] = -plus[j]
            for j in range(n_variants):
                pattern[j] = 3 * pattern[j] + np.uint8(row[j] == 2) + 2 * np.uint8(row[j] == 0)
        for j in range(n_variants):
            patterns[j, group] = pattern[j]


@kernel()
def _fill_tables(tables: np.ndarray, signed_calls: np.ndarray, strip: int) -> None:
    """Fill each group's table with the products of every pattern and the variants of a strip.

    A table's first row stays 0. Each sample triples the rows: as they are, plus D, and minus D.
    """
    n_strips = signed_calls.shape[2] // STRIP_VARIANTS
    for group in range(ROUND_GROUPS):
        top = group * N_PATTERNS
        n_filled = 1
        for sample in range(group * GROUP_SAMPLES, (group + 1) * GROUP_SAMPLES):
            for sign in range(2):
                addend = (2 * sample + sign) * n_strips + strip
                for row in range(top, top + n_filled):
                    _store_sum(tables, row + (sign + 1) * n_filled, row, signed_calls, addend)
            n_filled *= 3


@kernel()
def _join_strips(sums: np.ndarray, n_variants: int) -> np.ndarray:
    """Return as variants × variants the sums that are stored one strip of columns after another."""
    products = np.zeros((n_variants, n_variants), np.int32)
    for i in range(n_variants):
        for strip in range(i // STRIP_VARIANTS + 1):
            source = sums[strip * n_variants + i]
            target = products[i, strip * STRIP_VARIANTS : (strip + 1) * STRIP_VARIANTS]
            for j in range(len(target)):
                target[j] = source[j]
    return products


# The two additions below are written in LLVM's vectors. As plain loops they take twice as long,
# because the compiler then checks before each one that its rows do not overlap.


@intrinsic
def _store_sum(_typing: Any, tables: Any, _target: Any, _source: Any, other: Any, _row: Any) -> Any:
    """Set tables[target] = tables[source] + other[row], in rows of STRIP_VARIANTS bytes."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        table_data, target, source, other_data, row = arguments
        table_rows = _pointer(context, builder, tables, table_data)
        other_rows = _pointer(context, builder, other, other_data)
        total = builder.add(_load(builder, table_rows, source), _load(builder, other_rows, row))
        builder.store(total, builder.gep(table_rows, [target]), align=1)

    return types.void(tables, types.int64, types.int64, other, types.int64), generate


@intrinsic
def _add_looked_up(_typing: Any, sums: Any, _row: Any, tables: Any, patterns: Any, _i: Any) -> Any:
    """Add to sums[row], from each group's table, the row of variant i's pattern in that group."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        sum_data, row, table_data, pattern_data, i = arguments
        index = i.type
        table_rows = _pointer(context, builder, tables, table_data)
        all_patterns = context.make_array(patterns)(context, builder, pattern_data).data
        variants_patterns = builder.gep(all_patterns, [builder.mul(i, index(ROUND_GROUPS))])
        total = table_rows.type.pointee(None)  # zeros
        for group in range(ROUND_GROUPS):
            pattern = builder.zext(_load(builder, variants_patterns, index(group)), index)
            table_row = builder.add(pattern, index(group * N_PATTERNS))
            total = builder.add(total, _load(builder, table_rows, table_row))
        sum_rows = _pointer(context, builder, sums, sum_data)
        previous = _load(builder, sum_rows, row)
        updated = builder.add(previous, builder.sext(total, previous.type))
        builder.store(updated, builder.gep(sum_rows, [row]), align=1)

    return types.void(sums, types.int64, tables, patterns, types.int64), generate


def _pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Return a pointer to a contiguous array's integers, as vectors of STRIP_VARIANTS each."""
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(ir.IntType(array_type.dtype.bitwidth), STRIP_VARIANTS)
    return builder.bitcast(data, vector.as_pointer())


def _load(builder: Any, pointer: Any, index: Any) -> Any:
    """Return pointer[index], wherever in memory it begins."""
    return builder.load(builder.gep(pointer, [index]), align=1)
