"""Products with packed genotypes, each summed in one fixed order.

A byte holds one sample's calls at four variants, so it takes one of 256 values. Z'r adds each
residual to its byte's bucket, and Zb looks each byte up in a table: one addition serves four
variants and all chains, and a missing call costs nothing extra.

`codes` is a block's (row, byte); `values` is its (variant, code), the entry of Z for each two-bit
code. A lane's `mask` is 1 in the rows that it trains on; in the others it and the residual are 0.
"""

import numpy as np
from numpy.typing import NDArray

from genofit.compiled import kernel
from genofit.models.bayes.lanes import fill, load, store
from genofit.models.bayes.layout import BLOCK, GROUP

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Indices = NDArray[np.int64]

BYTES = BLOCK // GROUP
TABLE = 256 + 8  # tables exactly 8 kB apart would compete for the same cache lines
TABLE_ROWS = BYTES * TABLE


@kernel()
def pack(calls: NDArray[np.int8], rows: Indices, codes: Bytes) -> None:
    """Write a block's calls (variant, sample) to its codes; row -1 is skipped."""
    group = np.empty(len(rows), np.uint8)
    for byte in range((len(calls) + GROUP - 1) // GROUP):
        group[:] = 0
        for j in range(byte * GROUP, min(len(calls), (byte + 1) * GROUP)):
            own, shift = calls[j], np.uint8(2 * (j % GROUP))
            for i in range(len(rows)):
                group[i] |= np.uint8(own[i] & 3) << shift
        for i in range(len(rows)):
            if rows[i] >= 0:
                codes[rows[i], byte] = group[i]


@kernel()
def unpack(codes: Bytes, values: Doubles, rows: Indices) -> Doubles:
    """Z of these rows, as (row, variant)."""
    z = np.empty((len(rows), BLOCK))
    for i in range(len(rows)):
        own = codes[rows[i]]
        for byte in range(BYTES):
            for place in range(GROUP):
                j = GROUP * byte + place
                z[i, j] = values[j, np.uint64((own[byte] >> 2 * place) & 3)]
    return z


@kernel()
def add_cross(a: Doubles, b: Doubles, total: Doubles) -> None:
    """total += a'b, row after row. BLAS would sum in an order that depends on the machine."""
    for i in range(len(a)):
        for j in range(a.shape[1]):
            factor = a[i, j]
            if factor != 0:
                for k in range(b.shape[1]):
                    total[j, k] += factor * b[i, k]


@kernel()
def times(a: Doubles, b: Doubles) -> Doubles:
    """a b, for a long `a` and a small `b`."""
    product = np.zeros((len(a), b.shape[1]))
    for i in range(len(a)):
        for j in range(len(b)):
            factor = a[i, j]
            if factor != 0:
                for k in range(b.shape[1]):
                    product[i, k] += factor * b[j, k]
    return product


def cross(a: NDArray[np.floating], b: NDArray[np.floating]) -> Doubles:
    total = np.zeros((a.shape[1], b.shape[1]))
    add_cross(np.ascontiguousarray(a, np.float64), np.ascontiguousarray(b, np.float64), total)
    return total


@kernel()
def correlate(
    codes: Bytes, values: Singles, residual: Singles, half: int, tables: Singles, out: Singles
) -> None:
    """out = Z'residual, for one half of the variants. `tables` is scratch."""
    for entry in range(TABLE_ROWS // 2):
        store(tables, entry, fill(0.0))
    words = codes.reshape(-1).view(np.int64)
    for i in range(len(codes)):
        value, word = load(residual, i), words[np.uint64(2 * i + half)]
        for byte in range(8):
            entry = byte * TABLE + ((word >> 8 * byte) & 255)
            store(tables, entry, load(tables, entry) + value)
    for byte in range(8):
        # Each half of a byte is a pair of variants: sum over the other half, then weigh.
        j, base = GROUP * (8 * half + byte), byte * TABLE
        a = b = c = d = fill(0.0)
        for pair in range(16):
            low = high = fill(0.0)
            for rest in range(16):
                low = low + load(tables, base + pair + 16 * rest)
                high = high + load(tables, base + 16 * pair + rest)
            a, b = a + low * fill(values[j, pair & 3]), b + low * fill(values[j + 1, pair >> 2])
            c = c + high * fill(values[j + 2, pair & 3])
            d = d + high * fill(values[j + 3, pair >> 2])
        for total in (a, b, c, d):
            store(out, j, total)
            j += 1


@kernel()
def subtract(
    codes: Bytes, values: Singles, step: Singles, mask: Singles, tables: Singles, residual: Singles
) -> None:
    """residual -= Z step. `tables` is scratch."""
    for group in range(BYTES):
        base, filled = group * TABLE, 1
        store(tables, base, fill(0.0))
        for j in range(GROUP * group, GROUP * (group + 1)):
            for code in range(3, -1, -1):  # code 0 overwrites what the others read
                term = load(step, j) * fill(values[j, code])
                for entry in range(base, base + filled):
                    store(tables, entry + code * filled, load(tables, entry) + term)
            filled *= 4
    flat = codes.reshape(-1)
    for i in range(len(codes)):
        even = odd = fill(0.0)
        for byte in range(0, BYTES, 2):
            even = even + load(tables, byte * TABLE + flat[np.uint64(BYTES * i + byte)])
            odd = odd + load(tables, (byte + 1) * TABLE + flat[np.uint64(BYTES * i + byte + 1)])
        store(residual, i, (load(residual, i) - (even + odd)) * load(mask, i))
