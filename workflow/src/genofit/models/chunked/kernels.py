"""Compiled loops over calls, which are samples × variants with -1 where missing.

The Gram matrix of the centred calls is counted exactly, from these integer matrices:

    C  the calls as stored, in int8
    M  1 where a call is missing, and otherwise 0
    D  the call minus 1, and 0 where it is missing. Its entries are -1, 0 and 1, so two bit planes
       hold it, and D'D is a matter of counting bits.

Throughout, s indexes samples, and i and j index variants.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from genofit.compiled import kernel

WORD_BITS = 64
BYTE_BITS = 8
WORD_BYTES = 8
UNROLLED_WORDS = 2  # `signed_products` takes this many words of samples in its innermost loop
STRIP_VARIANTS = 32  # taken at a time, so that their rows stay in the cache
SIGN_BITS = np.uint64(0x8080808080808080)  # the highest bit of each byte of a word


def _define_popcount(_typing_context: Any, _word_type: Any) -> Any:
    """Return the signature and the code generator of the instruction that counts a word's 1s."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


_popcount: Any = intrinsic(_define_popcount)


@kernel()
def transpose_into(tile: np.ndarray, target_row: np.ndarray, out: np.ndarray) -> None:
    """Copy a tile of variants × samples into `out`, so that out[target_row[s], j] = tile[j, s]."""
    n_variants, n_samples = tile.shape
    n_in_whole_strips = n_variants - n_variants % STRIP_VARIANTS
    for first in range(0, n_in_whole_strips, STRIP_VARIANTS):
        strip = tile[first : first + STRIP_VARIANTS]
        for s in range(n_samples):
            row = out[target_row[s], first : first + STRIP_VARIANTS]
            for j in range(STRIP_VARIANTS):
                row[j] = strip[j, s]
    last_strip = tile[n_in_whole_strips:]
    for s in range(n_samples):
        row = out[target_row[s], n_in_whole_strips:]
        for j in range(len(row)):
            row[j] = last_strip[j, s]


@kernel()
def centre_double(calls: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, in double precision, with each call less its variant's mean, or 0 if missing."""
    for s in range(len(calls)):
        for j in range(len(mean)):
            centred = calls[s, j] - mean[j]
            out[s, j] = centred if calls[s, j] >= 0 else 0.0


@kernel()
def centre_single(calls: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, in single precision, with each call less its variant's mean, or 0 if missing."""
    for s in range(len(calls)):
        for j in range(len(mean)):
            centred = np.float32(calls[s, j]) - mean[j]
            out[s, j] = centred if calls[s, j] >= 0 else np.float32(0)


@kernel()
def standardise_into(
    calls: np.ndarray, mean: np.ndarray, inverse_scale: np.ndarray, out: np.ndarray
) -> None:
    """Fill the first columns of `out` with the standardised calls, and 0 where they are missing."""
    for s in range(len(calls)):
        for j in range(len(mean)):
            standardised = (calls[s, j] - mean[j]) * inverse_scale[j]
            out[s, j] = standardised if calls[s, j] >= 0 else 0.0


@kernel()
def pack_bits(calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two bit planes as words × variants: where a call is homozygous, and where it is 2.

    A word holds 64 samples. Empty words pad the planes to a multiple of UNROLLED_WORDS.
    """
    n_samples, n_variants = calls.shape
    samples_per_round = WORD_BITS * UNROLLED_WORDS
    n_words = UNROLLED_WORDS * ((n_samples + samples_per_round - 1) // samples_per_round)
    homozygous = np.zeros((n_words, n_variants), np.uint64)
    two_copies = np.zeros((n_words, n_variants), np.uint64)
    homozygous_byte = np.empty(n_variants, np.uint8)
    two_copies_byte = np.empty(n_variants, np.uint8)
    for first in range(0, n_samples, BYTE_BITS):
        homozygous_byte[:] = 0
        two_copies_byte[:] = 0
        for s in range(first, min(first + BYTE_BITS, n_samples)):
            row = calls[s]
            for j in range(n_variants):
                # Doubling a byte makes room for the next bit. Only the calls 0 and 2 are even.
                homozygous_byte[j] = homozygous_byte[j] + homozygous_byte[j] + (1 - (row[j] & 1))
                two_copies_byte[j] = two_copies_byte[j] + two_copies_byte[j] + (row[j] == 2)
        homozygous_word = homozygous[first // WORD_BITS]
        two_copies_word = two_copies[first // WORD_BITS]
        for j in range(n_variants):
            homozygous_word[j] = (homozygous_word[j] << np.uint64(BYTE_BITS)) | homozygous_byte[j]
            two_copies_word[j] = (two_copies_word[j] << np.uint64(BYTE_BITS)) | two_copies_byte[j]
    return homozygous, two_copies


@kernel()
def signed_products(homozygous: np.ndarray, two_copies: np.ndarray) -> np.ndarray:
    """Return the lower triangle of D'D, given the bit planes of `pack_bits`.

    D is the call minus 1, and 0 where missing. So a sample adds 1 to a pair of variants if both
    calls are homozygous and alike, and -1 if they are opposite. Each round takes two words, a and
    b, through a strip of rows, which so stay in the cache.
    """
    n_words, n_variants = homozygous.shape
    products = np.zeros((n_variants, n_variants), np.int32)
    for top in range(0, n_variants, STRIP_VARIANTS):
        # Going a little past the diagonal leaves the vector loop no scalar remainder.
        bottom = min(n_variants, top + STRIP_VARIANTS)
        for word in range(0, n_words, UNROLLED_WORDS):
            hom_a, hom_b = homozygous[word], homozygous[word + 1]
            two_a, two_b = two_copies[word], two_copies[word + 1]
            for i in range(top, bottom):
                row = products[i]
                hom_a_i, hom_b_i, two_a_i, two_b_i = hom_a[i], hom_b[i], two_a[i], two_b[i]
                for j in range(bottom):
                    both_a = hom_a_i & hom_a[j]
                    both_b = hom_b_i & hom_b[j]
                    n_opposite = _popcount(both_a & (two_a_i ^ two_a[j]))
                    n_opposite += _popcount(both_b & (two_b_i ^ two_b[j]))
                    row[j] += _popcount(both_a) + _popcount(both_b) - 2 * n_opposite
    return products


@kernel()
def count_missing(calls: np.ndarray) -> int:
    """Return how many calls are missing."""
    flat = calls.reshape(-1)
    n_missing = 0
    for i in range(len(flat)):
        n_missing += flat[i] < 0
    return n_missing


@kernel()
def list_missing(calls: np.ndarray, n_missing: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `starts` and `variants`, such that sample s lacks variants[starts[s] : starts[s + 1]].

    Eight calls are searched at once, as the bytes of a word. A missing one has its sign bit set.
    """
    n_samples, n_variants = calls.shape
    starts = np.zeros(n_samples + 1, np.int64)
    variants = np.empty(n_missing + 1, np.int32)
    n_words = (n_variants + WORD_BYTES - 1) // WORD_BYTES
    padded_row = np.zeros(n_words * WORD_BYTES, np.int8)
    words = padded_row.view(np.uint64)
    n_listed = 0
    for s in range(n_samples):
        for j in range(n_variants):
            padded_row[j] = calls[s, j]
        for word in range(len(words)):
            signs = words[word] & SIGN_BITS
            while signs:
                # Subtracting 1 clears the lowest set bit, and sets all those below it.
                minus_one = signs - np.uint64(1)
                lowest_bit = _popcount(minus_one & ~signs)
                variants[n_listed] = WORD_BYTES * word + lowest_bit // BYTE_BITS
                n_listed += 1
                signs &= minus_one
        starts[s + 1] = n_listed
    return starts, variants[:n_listed]


@kernel()
def missing_products(
    calls: np.ndarray, starts: np.ndarray, variants: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return M'C and M'M, for the calls C as stored and the mask M of those that are missing.

    `starts` and `variants` are as `list_missing` gives them.
    """
    n_samples, n_variants = calls.shape
    missing_by_calls = np.zeros((n_variants, n_variants), np.int16)
    missing_by_missing = np.zeros((n_variants, n_variants), np.int16)
    for s in range(n_samples):
        row = calls[s]
        missing_variants = variants[starts[s] : starts[s + 1]]
        for i in missing_variants:
            call_sums = missing_by_calls[i]
            missing_counts = missing_by_missing[i]
            for j in range(n_variants):
                call_sums[j] += row[j]
            for j in missing_variants:
                missing_counts[j] += 1
    return missing_by_calls, missing_by_missing


@kernel()
def column_sums(calls: np.ndarray) -> np.ndarray:
    """Return the sum of each variant's calls as stored, in which a missing one counts as -1."""
    sums = np.zeros(calls.shape[1], np.int16)
    for row in calls:
        for j in range(len(sums)):
            sums[j] += row[j]
    return sums


@kernel()
def add_half_gram(
    signed: np.ndarray,
    missing_by_calls: np.ndarray,
    missing_by_missing: np.ndarray,
    call_sums: np.ndarray,
    n_samples: int,
    mean: np.ndarray,
    half: np.ndarray,
) -> None:
    """Add to `half` a matrix H, such that H + H' is the Gram matrix of the centred calls.

    The first four arguments come from `signed_products`, `missing_products` and `column_sums`. A
    centred call is D + (1 - mean) where it is present, for D the call minus 1, and otherwise 0.
    """
    n_variants = len(mean)
    shift = np.empty(n_variants)
    n_missing = np.empty(n_variants)
    d_sum = np.empty(n_variants)  # of D over all samples
    for j in range(n_variants):
        shift[j] = 1 - mean[j]
        n_missing[j] = missing_by_missing[j, j]
        d_sum[j] = call_sums[j] - n_samples + 2 * n_missing[j]
    for i in range(n_variants):
        row = half[i]
        calls_where_i_missing = missing_by_calls[i]
        n_both_missing = missing_by_missing[i]
        products = signed[i]
        shift_i = shift[i]
        n_missing_i = n_missing[i]
        for j in range(n_variants):
            d_where_i_present = (
                d_sum[j] - calls_where_i_missing[j] + n_missing_i - 2.0 * n_both_missing[j]
            )
            n_both_present = n_samples - n_missing_i - n_missing[j] + n_both_missing[j]
            row[j] += shift_i * (d_where_i_present + 0.5 * shift[j] * n_both_present)
        for j in range(i):
            row[j] += products[j]
        row[i] += 0.5 * products[i]


@kernel()
def symmetrise(half: np.ndarray, inverse_scale: np.ndarray) -> None:
    """Turn H into H + H' in place, with each row and column multiplied by its `inverse_scale`.

    H is `half`, as variants × variants. With each variant's 1 / SD, this gives the Gram matrix of
    the standardised genotypes. It goes in small squares, which stay in the cache.
    """
    n_variants = len(inverse_scale)
    for top in range(0, n_variants, STRIP_VARIANTS):
        for left in range(0, top + 1, STRIP_VARIANTS):
            for i in range(top, min(top + STRIP_VARIANTS, n_variants)):
                for j in range(left, min(left + STRIP_VARIANTS, i + 1)):
                    entry = (half[i, j] + half[j, i]) * (inverse_scale[i] * inverse_scale[j])
                    half[i, j] = entry
                    half[j, i] = entry


@kernel(fastmath={"reassoc", "contract"})
def dot_rows(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    """Return few @ many.T in single precision. BLAS would spend most of its time repacking `many`.

    Each round takes two rows of `few`, a and b, and four rows of `many`, numbered 0 to 3. It keeps
    their eight sums in registers. At the edges, the last row is simply done again.
    """
    n_few = len(few)
    n_many = len(many)
    out = np.empty((n_few, n_many), np.float32)
    for i0 in range(0, n_many, 4):
        i1 = min(i0 + 1, n_many - 1)
        i2 = min(i0 + 2, n_many - 1)
        i3 = min(i0 + 3, n_many - 1)
        row0, row1, row2, row3 = many[i0], many[i1], many[i2], many[i3]
        for a in range(0, n_few, 2):
            b = min(a + 1, n_few - 1)
            row_a, row_b = few[a], few[b]
            sum_a0 = sum_a1 = sum_a2 = sum_a3 = np.float32(0)
            sum_b0 = sum_b1 = sum_b2 = sum_b3 = np.float32(0)
            for j in range(len(row_a)):
                sum_a0 += row_a[j] * row0[j]
                sum_b0 += row_b[j] * row0[j]
                sum_a1 += row_a[j] * row1[j]
                sum_b1 += row_b[j] * row1[j]
                sum_a2 += row_a[j] * row2[j]
                sum_b2 += row_b[j] * row2[j]
                sum_a3 += row_a[j] * row3[j]
                sum_b3 += row_b[j] * row3[j]
            out[a, i0], out[a, i1], out[a, i2], out[a, i3] = sum_a0, sum_a1, sum_a2, sum_a3
            out[b, i0], out[b, i1], out[b, i2], out[b, i3] = sum_b0, sum_b1, sum_b2, sum_b3
    return out
