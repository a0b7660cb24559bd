"""Products with packed genotypes, each summed in one fixed order.

A byte holds one sample's calls at four variants, so it takes one of 256 values. Z'r adds each
residual to its byte's bucket, and Zb looks each byte up in a table: one addition serves four
variants and all chains, and a missing call costs nothing extra.

`codes` is a block's (panel, row, byte); `values` is its (variant, code), the entry of Z for each
two-bit code. A row of `spans` is (first row of codes, first row of residuals, length).
"""

import numpy as np
from numpy.typing import NDArray

from genofit.compiled import kernel
from genofit.models.bayes.lanes import fill, load, store
from genofit.models.bayes.layout import BLOCK, GROUP, PANEL

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Indices = NDArray[np.int64]

BYTES = PANEL // GROUP
TABLE = 256 + 8  # tables exactly 8 kB apart would compete for the same cache lines
TABLE_ROWS = BLOCK // GROUP * TABLE


@kernel()
def pack(calls: NDArray[np.int8], first: int, rows: Indices, codes: Bytes) -> None:
    """Write calls (variant, sample) to zeroed codes, from variant `first`; row -1 is skipped."""
    for j in range(len(calls)):
        panel, place = divmod(first + j, PANEL)
        byte, shift = place // GROUP, 2 * (place % GROUP)
        for i in range(len(rows)):
            if rows[i] >= 0:
                codes[panel, rows[i], byte] |= (calls[j, i] & 3) << shift


@kernel()
def unpack(codes: Bytes, values: Doubles, start: int, stop: int) -> Doubles:
    """A block's Z as (row, variant)."""
    z = np.empty((stop - start, BLOCK))
    for i in range(stop - start):
        for j in range(BLOCK):
            byte = codes[j // PANEL, start + i, j % PANEL // GROUP]
            z[i, j] = values[j, (byte >> 2 * (j % GROUP)) & 3]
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
def add_scores(calls: NDArray[np.int8], values: Doubles, weights: Doubles, scores: Doubles) -> None:
    """scores += Z weights, from calls as (variant, sample)."""
    for j in range(len(calls)):
        for i in range(len(scores)):
            z = values[j, calls[j, i] & 3]
            for k in range(scores.shape[1]):
                scores[i, k] += z * weights[j, k]


def cross(a: NDArray[np.floating], b: NDArray[np.floating]) -> Doubles:
    total = np.zeros((a.shape[1], b.shape[1]))
    add_cross(np.ascontiguousarray(a, np.float64), np.ascontiguousarray(b, np.float64), total)
    return total


@kernel()
def correlate(
    codes: Bytes, values: Singles, spans: Indices, residual: Singles, tables: Singles, out: Singles
) -> None:
    """out = Z'residual. `tables` is scratch."""
    for entry in range(TABLE_ROWS):
        store(tables, entry, fill(0.0))
    for span in range(len(spans)):
        for panel in range(BLOCK // PANEL):
            calls = codes[panel, spans[span, 0] :]
            first, base = spans[span, 1], panel * BYTES * TABLE
            for i in range(spans[span, 2]):
                value = load(residual, first + i)
                for byte in range(BYTES):
                    entry = base + byte * TABLE + calls[i, byte]
                    store(tables, entry, load(tables, entry) + value)
    for group in range(BLOCK // GROUP):
        # Each half of a byte is a pair of variants: sum over the other half, then weigh.
        for half in range(2):
            own, other = (1, 16) if half == 0 else (16, 1)
            j = GROUP * group + 2 * half
            low = high = fill(0.0)
            for pair in range(16):
                total = fill(0.0)
                for rest in range(16):
                    total = total + load(tables, group * TABLE + own * pair + other * rest)
                low = low + total * fill(values[j, pair & 3])
                high = high + total * fill(values[j + 1, pair >> 2])
            store(out, j, low)
            store(out, j + 1, high)


@kernel()
def subtract(
    codes: Bytes, values: Singles, spans: Indices, step: Singles, tables: Singles, residual: Singles
) -> None:
    """residual -= Z step. `tables` is scratch."""
    for group in range(BLOCK // GROUP):
        base, filled = group * TABLE, 1
        store(tables, base, fill(0.0))
        for j in range(GROUP * group, GROUP * (group + 1)):
            for code in range(3, -1, -1):  # code 0 overwrites what the others read
                term = load(step, j) * fill(values[j, code])
                for entry in range(base, base + filled):
                    store(tables, entry + code * filled, load(tables, entry) + term)
            filled *= 4
    for span in range(len(spans)):
        for panel in range(BLOCK // PANEL):
            calls = codes[panel, spans[span, 0] :]
            first, base = spans[span, 1], panel * BYTES * TABLE
            for i in range(spans[span, 2]):
                total = load(tables, base + calls[i, 0])
                for byte in range(1, BYTES):
                    total = total + load(tables, base + byte * TABLE + calls[i, byte])
                store(residual, first + i, load(residual, first + i) - total)
