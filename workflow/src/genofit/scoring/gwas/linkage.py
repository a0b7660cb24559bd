"""Correlations between neighbouring variants, a chunk at a time.

A band is variants × (1 + width): entry [j, d] belongs to the variants j and j + d.

Two statistics from n_j and n_k people, the fewer among the more, correlate by
r √(n_min / n_max) (Yang et al. 2012, Nat. Genet. 44:369). That factor and the taper are both
positive definite, and so is their entrywise product with the correlations.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genofit.genotypes.indexing import slices
from genofit.study.genotypes import Genotypes
from genofit.study.relatives import evenly

# A band is as wide as the usual number of variants within this distance, between these limits.
LINKED_BASE_PAIRS = 1_500_000
MIN_WIDTH = 300
MAX_WIDTH = 1000
CHUNK_VARIANTS = 10_000  # without the flanks, which are as wide as the band
# With more samples than this, the correlations' errors no longer matter beside the GWAS's own.
MAX_SAMPLES = 10_000
SAMPLES_AT_ONCE = 1000
BAND_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class ChunkSpan:
    """Where a chunk lies among the variants of a GWAS.

    Its flanks are fitted with it, so that the effects beyond its ends are not taken for its own.
    """

    core: slice
    with_flanks: slice

    @property
    def core_within_flanks(self) -> slice:
        """The place of the core in an array that has an entry for the flanks too."""
        return slice(
            self.core.start - self.with_flanks.start, self.core.stop - self.with_flanks.start
        )


def count_chunks(n_variants: int) -> int:
    """Return how many chunks so many variants make."""
    return math.ceil(n_variants / CHUNK_VARIANTS)


def chunk_spans(n_variants: int, width: int) -> list[ChunkSpan]:
    """Cut the variants into chunks of about equal size, each with flanks of `width` variants."""
    cores = slices(n_variants, math.ceil(n_variants / count_chunks(n_variants)))
    return [
        ChunkSpan(core, slice(max(core.start - width, 0), min(core.stop + width, n_variants)))
        for core in cores
    ]


def count_linked_neighbours(contig: np.ndarray, position: np.ndarray) -> int:
    """Return the median number of variants within LINKED_BASE_PAIRS after one; 0 without a map."""
    is_mapped = position > 0
    if not is_mapped.any():
        return 0
    contig_starts = contig[is_mapped].astype(np.int64) * (position.max() + LINKED_BASE_PAIRS)
    places = np.sort(contig_starts + position[is_mapped])
    ends = np.searchsorted(places, places + LINKED_BASE_PAIRS)
    return int(np.median(ends - np.arange(len(places))))


def band_width(n_linked_neighbours: int) -> int:
    """Return how many later neighbours each variant's correlations are found with."""
    return int(np.clip(n_linked_neighbours, MIN_WIDTH, MAX_WIDTH))


def correlation_band(genotypes: Genotypes, width: int) -> np.ndarray:
    """Return the band of the variants' correlations, in at most MAX_SAMPLES of the samples."""
    panel = genotypes.of_samples(evenly(genotypes.n_samples, MAX_SAMPLES))
    band = np.zeros((panel.n_variants, 1 + width), np.float32)
    for samples in panel.tiles(SAMPLES_AT_ONCE):
        _add_cross_products(band, panel.standardised(samples, np.float32))
    lengths = np.sqrt(band[:, 0])
    lengths[lengths == 0] = 1
    band /= lengths[:, None]
    band /= _of_later_variant(lengths, width, beyond_end=1)
    band[:, 0] = 1
    return band


def _add_cross_products(band: np.ndarray, standardised: np.ndarray) -> None:
    """Add to the band the cross products of the rows of an array of variants × samples."""
    n_variants, n_diagonals = band.shape
    for rows in slices(n_variants, BAND_ROWS_AT_ONCE):
        n_rows = rows.stop - rows.start
        later = standardised[rows.start : rows.stop + n_diagonals]
        products = np.zeros((n_rows, n_rows + n_diagonals), np.float32)
        products[:, : len(later)] = standardised[rows] @ later.T
        diagonal = np.arange(n_rows)
        band[rows] += sliding_window_view(products, n_diagonals, axis=1)[diagonal, diagonal]


def separate_chromosomes(band: np.ndarray, contig: np.ndarray) -> None:
    """Set to 0, in place, the correlation of every two variants on different chromosomes."""
    band[_of_later_variant(contig, band.shape[1] - 1, beyond_end=-1) != contig[:, None]] = 0


def allow_for_sample_sizes(band: np.ndarray, n: np.ndarray) -> None:
    """Turn correlations of genotypes, in place, into those of statistics from `n` people each."""
    root_n = np.sqrt(n, dtype=np.float32)
    later_root_n = _of_later_variant(root_n, band.shape[1] - 1, beyond_end=1)
    band *= np.minimum(root_n[:, None], later_root_n)
    band /= np.maximum(root_n[:, None], later_root_n)


def taper(width: int) -> np.ndarray:
    """Return the factor on each of a band's diagonals, which falls from 1 to 0 past the last.

    A band that was simply cut off would not be positive definite, and the sampler would diverge.
    """
    return np.linspace(1, 0, width + 2, dtype=np.float32)[:-1]


def ld_scores(band: np.ndarray) -> np.ndarray:
    """Return each variant's sum of squared correlations: with itself, later and earlier ones."""
    scores = np.einsum("jd,jd->j", band, band).astype(float)
    for distance in range(1, min(band.shape)):
        scores[distance:] += band[:-distance, distance] ** 2
    return np.asarray(scores)


def _of_later_variant(values: np.ndarray, width: int, beyond_end: float) -> np.ndarray:
    """Return a view in the shape of a band, which holds at [j, d] the value of variant j + d."""
    return sliding_window_view(np.pad(values, (0, width), constant_values=beyond_end), 1 + width)
