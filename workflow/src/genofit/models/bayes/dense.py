"""The products of packed.py for dosages, each summed in one fixed order.

`codes` is a block's (panel, row, byte), two bytes for a dosage in STEPS. `values` is its
(variant, 2): the mean in STEPS, and Z for one step.
"""

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes.lanes import fill, load, store
from genofit.models.bayes.layout import BLOCK, PANEL
from genofit.models.bayes.packed import Bytes, Doubles, Indices, Singles

BYTES = 2 * PANEL
ROWS = 128  # decoded at a time


@kernel()
def unpack(codes: Bytes, values: Doubles, start: int, stop: int) -> Doubles:
    z = np.empty((stop - start, BLOCK))
    for panel in range(BLOCK // PANEL):
        steps = codes[panel].view(np.int16)
        for i in range(stop - start):
            for j in range(PANEL):
                own, step = panel * PANEL + j, steps[start + i, j]
                z[i, own] = (step - values[own, 0]) * values[own, 1] if step >= 0 else 0.0
    return z


@kernel()
def add_scores(z: Singles, weights: Doubles, scores: Doubles) -> None:
    """scores += Z weights, from Z as (variant, sample)."""
    for j in range(len(z)):
        for i in range(len(scores)):
            for k in range(scores.shape[1]):
                scores[i, k] += z[j, i] * weights[j, k]


@kernel()
def _means(values: Singles, panel: int, means: Singles) -> None:
    for i in range(len(means)):
        means[i] = values[panel * PANEL + i % PANEL, 0]


@kernel()
def _centre(steps: np.ndarray, means: Singles, out: Singles) -> None:
    for i in range(len(steps)):
        centred = np.float32(steps[i]) - means[i]
        out[i] = centred if steps[i] >= 0 else np.float32(0)


@kernel()
def correlate(
    codes: Bytes, values: Singles, spans: Indices, residual: Singles, out: Singles
) -> None:
    """out = Z'residual."""
    means, z = np.empty(ROWS * PANEL, np.float32), np.empty(ROWS * PANEL, np.float32)
    for panel in range(BLOCK // PANEL):
        steps = codes[panel].reshape(-1).view(np.int16)
        _means(values, panel, means)
        for j in range(panel * PANEL, (panel + 1) * PANEL):
            store(out, j, fill(0.0))
        for span in range(len(spans)):
            for done in range(0, spans[span, 2], ROWS):
                count, row = min(ROWS, spans[span, 2] - done), spans[span, 0] + done
                _centre(steps[row * PANEL : (row + count) * PANEL], means, z)
                for half in range(0, PANEL, 8):
                    a = b = c = d = e = f = g = h = fill(0.0)
                    for i in range(count):
                        r, at = (
                            load(residual, spans[span, 1] + done + i),
                            np.uint64(i * PANEL + half),
                        )
                        a, b = a + r * fill(z[at]), b + r * fill(z[at + np.uint64(1)])
                        c, d = (
                            c + r * fill(z[at + np.uint64(2)]),
                            d + r * fill(z[at + np.uint64(3)]),
                        )
                        e, f = (
                            e + r * fill(z[at + np.uint64(4)]),
                            f + r * fill(z[at + np.uint64(5)]),
                        )
                        g, h = (
                            g + r * fill(z[at + np.uint64(6)]),
                            h + r * fill(z[at + np.uint64(7)]),
                        )
                    j = panel * PANEL + half
                    for total in (a, b, c, d, e, f, g, h):
                        store(out, j, load(out, j) + total * fill(values[j, 1]))
                        j += 1


@kernel()
def subtract(
    codes: Bytes, values: Singles, spans: Indices, step: Singles, residual: Singles
) -> None:
    """residual -= Z step."""
    means, z = np.empty(ROWS * PANEL, np.float32), np.empty(ROWS * PANEL, np.float32)
    scaled = np.empty((PANEL, step.shape[1]), np.float32)
    for panel in range(BLOCK // PANEL):
        steps = codes[panel].reshape(-1).view(np.int16)
        _means(values, panel, means)
        for j in range(PANEL):
            store(scaled, j, load(step, panel * PANEL + j) * fill(values[panel * PANEL + j, 1]))
        for span in range(len(spans)):
            for done in range(0, spans[span, 2], ROWS):
                count, row = min(ROWS, spans[span, 2] - done), spans[span, 0] + done
                _centre(steps[row * PANEL : (row + count) * PANEL], means, z)
                first = spans[span, 1] + done
                for i in range(count):
                    even = odd = fill(0.0)
                    for j in range(0, PANEL, 2):
                        even = even + load(scaled, j) * fill(z[np.uint64(i * PANEL + j)])
                        odd = odd + load(scaled, j + 1) * fill(z[np.uint64(i * PANEL + j + 1)])
                    store(residual, first + i, load(residual, first + i) - (even + odd))
