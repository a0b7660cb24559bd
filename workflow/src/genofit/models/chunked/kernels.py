"""Compiled loops over calls: samples × variants, -1 where missing. Bit planes need int8."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from genofit.compiled import kernel

WORDS = 4  # of 64 samples, taken together in the innermost loop
STRIP = 32  # variants transposed at a time, so that their rows stay in cache


def _emit_popcount(_typing: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _types, args: builder.ctpop(args[0])


_popcount: Any = intrinsic(_emit_popcount)


@kernel()
def transpose_into(tile: np.ndarray, target_row: np.ndarray, out: np.ndarray) -> None:
    """out[target_row[s], j] = tile[j, s]."""
    n_variants, n_samples = tile.shape
    whole = n_variants - n_variants % STRIP
    for first in range(0, whole, STRIP):
        strip = tile[first : first + STRIP]
        for s in range(n_samples):
            row = out[target_row[s], first : first + STRIP]
            for j in range(STRIP):
                row[j] = strip[j, s]
    rest = tile[whole:]
    for s in range(n_samples):
        row = out[target_row[s], whole:]
        for j in range(len(row)):
            row[j] = rest[j, s]


@kernel()
def centre_double(calls: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    for s in range(len(calls)):
        for j in range(len(mean)):
            centred = calls[s, j] - mean[j]
            out[s, j] = centred if calls[s, j] >= 0 else 0.0


@kernel()
def centre_single(calls: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    for s in range(len(calls)):
        for j in range(len(mean)):
            centred = np.float32(calls[s, j]) - mean[j]
            out[s, j] = centred if calls[s, j] >= 0 else np.float32(0)


@kernel()
def standardise_into(calls: np.ndarray, mean: np.ndarray, unit: np.ndarray, z: np.ndarray) -> None:
    for s in range(len(calls)):
        for j in range(len(mean)):
            value = (calls[s, j] - mean[j]) * unit[j]
            z[s, j] = value if calls[s, j] >= 0 else 0.0


@kernel()
def pack_bits(calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two bit planes, words × variants: is homozygous, and has two copies."""
    n_samples, m = calls.shape
    n_words = WORDS * -(-n_samples // (64 * WORDS))
    homozygous, double = np.zeros((n_words, m), np.uint64), np.zeros((n_words, m), np.uint64)
    even, two = np.empty(m, np.uint8), np.empty(m, np.uint8)
    for first in range(0, n_samples, 8):
        even[:], two[:] = 0, 0
        for s in range(first, min(first + 8, n_samples)):
            row = calls[s]
            for j in range(m):
                even[j] = even[j] + even[j] + (1 - (row[j] & 1))
                two[j] = two[j] + two[j] + (row[j] == 2)
        even_word, two_word = homozygous[first // 64], double[first // 64]
        for j in range(m):
            even_word[j] = (even_word[j] << np.uint64(8)) | even[j]
            two_word[j] = (two_word[j] << np.uint64(8)) | two[j]
    return homozygous, double


@kernel()
def signed_products(homozygous: np.ndarray, double: np.ndarray) -> np.ndarray:
    """Lower triangle of D'D, where D is the call minus 1, and 0 where missing.

    A sample adds 1 if both calls are homozygous and alike, and -1 if they are opposite.
    """
    n_words, m = homozygous.shape
    products = np.zeros((m, m), np.int32)
    for i in range(m):
        row = products[i]
        # Going a little past the diagonal leaves the vector loop no scalar remainder.
        width = min(m, (i + 16) // 16 * 16)
        for w in range(0, n_words, WORDS):
            h0, h1, h2, h3 = homozygous[w], homozygous[w + 1], homozygous[w + 2], homozygous[w + 3]
            d0, d1, d2, d3 = double[w], double[w + 1], double[w + 2], double[w + 3]
            a0, a1, a2, a3, b0, b1, b2, b3 = h0[i], h1[i], h2[i], h3[i], d0[i], d1[i], d2[i], d3[i]
            for j in range(width):
                p0, p1, p2, p3 = a0 & h0[j], a1 & h1[j], a2 & h2[j], a3 & h3[j]
                both = _popcount(p0) + _popcount(p1) + _popcount(p2) + _popcount(p3)
                opposite = _popcount(p0 & (b0 ^ d0[j])) + _popcount(p1 & (b1 ^ d1[j]))
                opposite += _popcount(p2 & (b2 ^ d2[j])) + _popcount(p3 & (b3 ^ d3[j]))
                row[j] += both - 2 * opposite
    return products


@kernel()
def count_gaps(calls: np.ndarray) -> int:
    flat, count = calls.reshape(-1), 0
    for i in range(len(flat)):
        count += flat[i] < 0
    return count


@kernel()
def list_gaps(calls: np.ndarray, n_gaps: int) -> tuple[np.ndarray, np.ndarray]:
    """The variants that each sample lacks: sample s has variants[starts[s] : starts[s + 1]]."""
    n_samples, m = calls.shape
    starts, variants = np.zeros(n_samples + 1, np.int64), np.empty(n_gaps + 1, np.int32)
    padded = np.zeros(-(-m // 8) * 8, np.int8)
    words, found = padded.view(np.uint64), 0
    for s in range(n_samples):
        for j in range(m):
            padded[j] = calls[s, j]
        for w in range(len(words)):
            signs = words[w] & np.uint64(0x8080808080808080)
            while signs:
                below = signs - np.uint64(1)
                variants[found] = 8 * w + _popcount(below & ~signs) // 8
                found += 1
                signs &= below
        starts[s + 1] = found
    return starts, variants[:found]


@kernel()
def gap_products(
    calls: np.ndarray, starts: np.ndarray, variants: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """M'C and M'M, for the mask M of missing calls and the calls C as stored."""
    n_samples, m = calls.shape
    with_calls, with_gaps = np.zeros((m, m), np.int16), np.zeros((m, m), np.int16)
    for s in range(n_samples):
        row, gaps = calls[s], variants[starts[s] : starts[s + 1]]
        for i in gaps:
            target, pairs = with_calls[i], with_gaps[i]
            for j in range(m):
                target[j] += row[j]
            for j in gaps:
                pairs[j] += 1
    return with_calls, with_gaps


@kernel()
def column_sums(calls: np.ndarray) -> np.ndarray:
    sums = np.zeros(calls.shape[1], np.int16)
    for row in calls:
        for j in range(len(sums)):
            sums[j] += row[j]
    return sums


@kernel()
def add_half_gram(
    signed: np.ndarray,
    with_calls: np.ndarray,
    with_gaps: np.ndarray,
    sums: np.ndarray,
    n: int,
    mean: np.ndarray,
    half: np.ndarray,
) -> None:
    """Add H, where H + H' is the Gram matrix of the centred calls.

    A centred call is D + (1 - mean) where it is present, and 0 where it is missing.
    """
    m = len(mean)
    shift, gaps, total = np.empty(m), np.empty(m), np.empty(m)
    for j in range(m):
        shift[j], gaps[j] = 1 - mean[j], with_gaps[j, j]
        total[j] = sums[j] - n + 2 * gaps[j]
    for i in range(m):
        row, calls, pairs, products = half[i], with_calls[i], with_gaps[i], signed[i]
        own_shift, own_gaps = shift[i], gaps[i]
        for j in range(m):
            where_present = total[j] - calls[j] + own_gaps - 2.0 * pairs[j]
            both_present = n - own_gaps - gaps[j] + pairs[j]
            row[j] += own_shift * (where_present + 0.5 * shift[j] * both_present)
        for j in range(i):
            row[j] += products[j]
        row[i] += 0.5 * products[i]


@kernel()
def symmetrise(half: np.ndarray, unit: np.ndarray) -> None:
    """Turn H into (H + H'), with rows and columns multiplied by `unit`."""
    m = len(unit)
    for top in range(0, m, STRIP):
        for left in range(0, top + 1, STRIP):
            for i in range(top, min(top + STRIP, m)):
                for j in range(left, min(left + STRIP, i + 1)):
                    half[i, j] = half[j, i] = (half[i, j] + half[j, i]) * (unit[i] * unit[j])


@kernel(fastmath={"reassoc", "contract"})
def dot_rows(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    """few @ many.T in single precision. BLAS would spend most of its time repacking `many`."""
    n_few, n_many = len(few), len(many)
    out = np.empty((n_few, n_many), np.float32)
    for i in range(0, n_many, 4):
        # At the edges, the last row is simply done again.
        i1, i2, i3 = min(i + 1, n_many - 1), min(i + 2, n_many - 1), min(i + 3, n_many - 1)
        g0, g1, g2, g3 = many[i], many[i1], many[i2], many[i3]
        for t in range(0, n_few, 2):
            u = min(t + 1, n_few - 1)
            a, b = few[t], few[u]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for j in range(len(a)):
                a0, b0 = a0 + a[j] * g0[j], b0 + b[j] * g0[j]
                a1, b1 = a1 + a[j] * g1[j], b1 + b[j] * g1[j]
                a2, b2 = a2 + a[j] * g2[j], b2 + b[j] * g2[j]
                a3, b3 = a3 + a[j] * g3[j], b3 + b[j] * g3[j]
            out[t, i], out[t, i1], out[t, i2], out[t, i3] = a0, a1, a2, a3
            out[u, i], out[u, i1], out[u, i2], out[u, i3] = b0, b1, b2, b3
    return out
