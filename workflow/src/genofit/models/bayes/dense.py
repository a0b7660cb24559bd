"""The products of packed.py for a block of dosages, each summed in one fixed order.

`codes` is rows × bytes. Each pair of bytes is one dosage, counted in the store's STEPS, or -1 if it
is missing. `code_values` has a row for each variant, with the two columns that are named below.
"""

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes.arrays import Bytes, Doubles, Indices, Singles
from genofit.models.bayes.lanes import fill, in_kernel, load, store
from genofit.models.bayes.layout import BLOCK, BYTES_PER_DOSAGE, LANES

ROW_BYTES = BLOCK * BYTES_PER_DOSAGE
ROWS_AT_ONCE = 32  # how many are decoded at a time

# The columns of `code_values`.
MEAN_IN_STEPS = 0
Z_PER_STEP = 1


@kernel()
def unpack(codes: Bytes, code_values: Doubles, rows: Indices) -> Doubles:
    """Return the standardised dosages of a block of variants, as chosen rows × variants.

    `codes` has a row for each sample, with dosages as 16-bit counts of steps. A negative one is
    missing, and gives 0. `code_values` has each variant's mean and scale.
    """
    z = np.empty((len(rows), BLOCK))
    dosages = codes.view(np.int16)
    for i in range(len(rows)):
        for j in range(BLOCK):
            dosage = dosages[rows[i], j]
            centred = dosage - code_values[j, MEAN_IN_STEPS]
            z[i, j] = centred * code_values[j, Z_PER_STEP] if dosage >= 0 else 0.0
    return z


def variant_z(codes: Bytes, code_values: Doubles, variant: int) -> Doubles:
    """Return every row's standardised dosage at one of a block's variants."""
    dosages = codes.view(np.int16)[:, variant]
    centred = dosages - code_values[variant, MEAN_IN_STEPS]
    return np.where(dosages >= 0, centred * code_values[variant, Z_PER_STEP], 0.0)


@in_kernel
def _repeated_means(code_values: Singles) -> Singles:
    """Return the variants' mean dosages, repeated ROWS_AT_ONCE times in one flat array."""
    means = np.empty(ROWS_AT_ONCE * BLOCK, np.float32)
    for i in range(len(means)):
        means[i] = code_values[i % BLOCK, MEAN_IN_STEPS]
    return means


@in_kernel
def _centre(codes: Bytes, repeated_means: Singles, out: Singles) -> None:
    """Write some rows' dosages less their means into the flat array `out`; 0 where missing."""
    dosages = codes.reshape(-1).view(np.int16)
    for i in range(len(dosages)):
        centred = np.float32(dosages[i]) - repeated_means[i]
        out[i] = centred if dosages[i] >= 0 else np.float32(0)


@in_kernel
def correlate(codes: Bytes, code_values: Singles, residual: Singles, out: Singles) -> None:
    """Write Z'residual into `out`, for a block's standardised dosages Z, four variants at a time.

    `codes` has a row of 16-bit dosages for each sample, and `code_values` each variant's mean and
    scale. `residual` is samples × lanes and `out` variants × lanes, where a lane is one Gibbs
    chain.
    """
    means = _repeated_means(code_values)
    centred = np.empty(ROWS_AT_ONCE * BLOCK, np.float32)
    out[:] = 0
    for first_row in range(0, len(codes), ROWS_AT_ONCE):
        _centre(codes[first_row : first_row + ROWS_AT_ONCE], means, centred)
        for j in range(0, BLOCK, 4):
            # Each sum goes on from the last rows', so rows of zeros between them change no bit.
            sum_0 = load(out, j)
            sum_1 = load(out, j + 1)
            sum_2 = load(out, j + 2)
            sum_3 = load(out, j + 3)
            for i in range(min(ROWS_AT_ONCE, len(codes) - first_row)):
                row_residual = load(residual, first_row + i)
                index = i * BLOCK + j
                sum_0 += row_residual * fill(centred[np.uint64(index)])
                sum_1 += row_residual * fill(centred[np.uint64(index + 1)])
                sum_2 += row_residual * fill(centred[np.uint64(index + 2)])
                sum_3 += row_residual * fill(centred[np.uint64(index + 3)])
            store(out, j, sum_0)
            store(out, j + 1, sum_1)
            store(out, j + 2, sum_2)
            store(out, j + 3, sum_3)
    for j in range(BLOCK):
        store(out, j, load(out, j) * fill(code_values[j, Z_PER_STEP]))


@in_kernel
def subtract(
    codes: Bytes, code_values: Singles, changes: Singles, mask: Singles, residual: Singles
) -> None:
    """Subtract Z @ changes from the residual, for a block's standardised dosages Z.

    `codes` has a row of 16-bit dosages for each sample, and `code_values` each variant's mean and
    scale. `changes` in the effects is variants × lanes, where a lane is one Gibbs chain. The
    residual is samples × lanes, and stays 0 where `mask` says that a chain does not train on a
    sample.
    """
    means = _repeated_means(code_values)
    centred = np.empty(ROWS_AT_ONCE * BLOCK, np.float32)
    changes_per_step = np.empty((BLOCK, LANES), np.float32)
    for j in range(BLOCK):
        store(changes_per_step, j, load(changes, j) * fill(code_values[j, Z_PER_STEP]))
    for first_row in range(0, len(codes), ROWS_AT_ONCE):
        _centre(codes[first_row : first_row + ROWS_AT_ONCE], means, centred)
        for i in range(first_row, min(first_row + ROWS_AT_ONCE, len(codes))):
            # There are four sums, so that each addition need not wait for the one before it.
            sum_0 = sum_1 = sum_2 = sum_3 = fill(0.0)
            for j in range(0, BLOCK, 4):
                index = (i - first_row) * BLOCK + j
                sum_0 += load(changes_per_step, j) * fill(centred[np.uint64(index)])
                sum_1 += load(changes_per_step, j + 1) * fill(centred[np.uint64(index + 1)])
                sum_2 += load(changes_per_step, j + 2) * fill(centred[np.uint64(index + 2)])
                sum_3 += load(changes_per_step, j + 3) * fill(centred[np.uint64(index + 3)])
            total = (sum_0 + sum_1) + (sum_2 + sum_3)
            store(residual, i, (load(residual, i) - total) * load(mask, i))
