"""The products of packed.py for dosages, each summed in one fixed order.

`codes` is a block's (row, byte), two bytes for a dosage in STEPS. `values` is its (variant, 2):
the mean in STEPS, and Z for one step.
"""

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes.lanes import fill, load, store
from genofit.models.bayes.layout import BLOCK, LANES
from genofit.models.bayes.packed import Bytes, Doubles, Indices, Singles

BYTES = 2 * BLOCK
ROWS = 32  # decoded at a time


@kernel()
def unpack(codes: Bytes, values: Doubles, rows: Indices) -> Doubles:
    z, steps = np.empty((len(rows), BLOCK)), codes.view(np.int16)
    for i in range(len(rows)):
        for j in range(BLOCK):
            step = steps[rows[i], j]
            z[i, j] = (step - values[j, 0]) * values[j, 1] if step >= 0 else 0.0
    return z


@kernel()
def _means(values: Singles) -> Singles:
    means = np.empty(ROWS * BLOCK, np.float32)
    for i in range(len(means)):
        means[i] = values[i % BLOCK, 0]
    return means


@kernel()
def _centre(codes: Bytes, means: Singles, out: Singles) -> None:
    steps = codes.reshape(-1).view(np.int16)
    for i in range(len(steps)):
        centred = np.float32(steps[i]) - means[i]
        out[i] = centred if steps[i] >= 0 else np.float32(0)


@kernel()
def correlate(codes: Bytes, values: Singles, residual: Singles, out: Singles) -> None:
    """out = Z'residual."""
    means, z = _means(values), np.empty(ROWS * BLOCK, np.float32)
    out[:] = 0
    for first in range(0, len(codes), ROWS):
        _centre(codes[first : first + ROWS], means, z)
        for j in range(0, BLOCK, 4):
            # Each sum goes on from the last rows', so rows of zeros between them change no bit.
            a, b, c, d = load(out, j), load(out, j + 1), load(out, j + 2), load(out, j + 3)
            for i in range(min(ROWS, len(codes) - first)):
                r, at = load(residual, first + i), i * BLOCK + j
                a, b = a + r * fill(z[np.uint64(at)]), b + r * fill(z[np.uint64(at + 1)])
                c, d = c + r * fill(z[np.uint64(at + 2)]), d + r * fill(z[np.uint64(at + 3)])
            for place, total in enumerate((a, b, c, d)):
                store(out, j + place, total)
    for j in range(BLOCK):
        store(out, j, load(out, j) * fill(values[j, 1]))


@kernel()
def subtract(
    codes: Bytes, values: Singles, step: Singles, mask: Singles, residual: Singles
) -> None:
    """residual -= Z step."""
    means, z = _means(values), np.empty(ROWS * BLOCK, np.float32)
    scaled = np.empty((BLOCK, LANES), np.float32)
    for j in range(BLOCK):
        store(scaled, j, load(step, j) * fill(values[j, 1]))
    for first in range(0, len(codes), ROWS):
        _centre(codes[first : first + ROWS], means, z)
        for i in range(first, min(first + ROWS, len(codes))):
            a = b = c = d = fill(0.0)
            for j in range(0, BLOCK, 4):
                at = (i - first) * BLOCK + j
                a = a + load(scaled, j) * fill(z[np.uint64(at)])
                b = b + load(scaled, j + 1) * fill(z[np.uint64(at + 1)])
                c = c + load(scaled, j + 2) * fill(z[np.uint64(at + 2)])
                d = d + load(scaled, j + 3) * fill(z[np.uint64(at + 3)])
            store(residual, i, (load(residual, i) - ((a + b) + (c + d))) * load(mask, i))
