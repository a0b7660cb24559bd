"""Principal components of the genome, streamed from the store.

The scores are the leading eigenvectors of ZZ', with Z scaled by frequency as in plink2 --pca.
They are found by block Lanczos iteration with restarts, so ZZ' is never formed.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.indexing import slices
from genofit.genotypes.variants import Variants
from genofit.notices import warn
from genofit.seeds import random_stream
from genofit.study.genotypes import Genotypes, TiledReader
from genofit.study.quality import variant_statistics
from genofit.study.relatives import evenly

log = logging.getLogger(__name__)

MAX_VARIANTS = 100_000
SPARE_VECTORS = 10  # iterated beside those asked for, which then converge sooner
MAX_PASSES = 50
TOLERANCE = 1e-3  # of an eigenvector's residual, relative to its eigenvalue
BLOCK_VARIANTS = 200

# A component is "one region" if over this share of its squared loadings lies in one window.
DOMINANT_SHARE = 0.5
WINDOW_BP = 10_000_000
# Where the whole map is only a few windows long, a window holds at most this share of the variants.
MAX_WINDOW_SHARE = 0.2
MIN_VARIANTS_TO_WARN = 500
TRIMMED_SHARE = 0.02  # of a window's squared loadings, left off each end of the region named


@dataclass(frozen=True)
class Components:
    """Principal components. For this cohort or any other, scores = (dosages − mean) @ weights."""

    scores: np.ndarray  # samples × components, each with variance 1
    variants: np.ndarray  # the store's indices of those that they use
    mean: np.ndarray
    weights: np.ndarray  # variants × components


def principal_components(
    store: TiledReader,
    variants: Variants,
    samples: np.ndarray,
    count: int,
    is_barred: np.ndarray | None = None,
) -> Components:
    """Return the samples' first `count` components, from the variants that are not barred."""
    genotypes = _ancestry_markers(store, variants, samples, is_barred)
    if count >= min(genotypes.n_samples, genotypes.n_variants):
        raise ConfigError(
            "covariates.pcs",
            f"{count} components are too many for {genotypes.n_samples:,} samples and "
            f"{genotypes.n_variants:,} variants that vary.\nAsk for fewer.",
        )
    # The start does not depend on `validation.seed`, so that new folds need no new components.
    vectors = _leading_eigenvectors(genotypes, count, random_stream(1, "components"))
    loadings = np.concatenate([loading for loading, _ in _block_products(genotypes, vectors)])
    _warn_of_single_regions(loadings, variants.take(genotypes.variants))
    scores = _times_kinship(genotypes, vectors)
    # An eigenvector's sign is arbitrary, so make each one's largest entry positive.
    largest_entries = scores[np.abs(scores).argmax(axis=0), np.arange(count)]
    factor = np.sign(largest_entries) / scores.std(axis=0)
    weights = loadings * factor / genotypes.scale[:, None]
    return Components(scores * factor, genotypes.variants, genotypes.mean, weights)


def component_candidates(variants: Variants, is_barred: np.ndarray | None) -> np.ndarray:
    """Return the indices of evenly spread variants, which are autosomal if there are any such."""
    is_allowed = np.ones(len(variants), bool) if is_barred is None else ~is_barred
    is_allowed_autosomal = is_allowed & variants.autosomal
    candidates = np.flatnonzero(is_allowed_autosomal if is_allowed_autosomal.any() else is_allowed)
    return np.asarray(candidates[evenly(len(candidates), MAX_VARIANTS)])


def _ancestry_markers(
    store: TiledReader, variants: Variants, samples: np.ndarray, is_barred: np.ndarray | None
) -> Genotypes:
    """Return those of the `component_candidates` that vary, scaled by frequency."""
    candidates = component_candidates(variants, is_barred)
    statistics = variant_statistics(store, candidates, samples)
    varies = statistics.scale > 0
    mean = statistics.mean
    binomial_sd = np.sqrt(mean * (1 - mean / store.ploidy))
    scale = statistics.floored(binomial_sd, store.ploidy)
    return Genotypes(store, candidates[varies], samples, mean[varies], scale[varies])


def _leading_eigenvectors(genotypes: Genotypes, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the first eigenvectors of ZZ', as samples × count. Each pass refines them all."""
    n_samples = genotypes.n_samples
    width = min(count + SPARE_VECTORS, n_samples)
    basis = np.empty((n_samples, 0))  # orthonormal
    images = np.empty((n_samples, 0))  # ZZ' times the basis
    directions = rng.standard_normal((n_samples, width))
    for number in range(1, MAX_PASSES + 1):
        orthonormal, _ = np.linalg.qr(np.hstack([basis, directions]))
        directions = orthonormal[:, basis.shape[1] :]
        basis = np.hstack([basis, directions])
        images = np.hstack([images, _times_kinship(genotypes, directions)])
        # Turn the basis into its best estimates of the eigenvectors, and keep the leading ones.
        ascending_values, rotation = np.linalg.eigh(basis.T @ images)
        eigenvalues = ascending_values[::-1]
        rotation = rotation[:, ::-1][:, : 2 * width]
        basis = basis @ rotation
        images = images @ rotation
        # What they miss gives the next pass its new directions.
        directions = images[:, :width] - basis[:, :width] * eigenvalues[:width]
        error = (np.linalg.norm(directions[:, :count], axis=0) / eigenvalues[:count]).max()
        log.info(f"Principal components, pass {number}: error {error:.1g}, to reach {TOLERANCE}")
        if error < TOLERANCE or basis.shape[1] == n_samples:
            return basis[:, :count]
    warn(
        "components_unsettled",
        "The last principal components did not settle: they are probably noise.",
    )
    return basis[:, :count]


def _times_kinship(genotypes: Genotypes, vectors: np.ndarray) -> np.ndarray:
    """Return ZZ' times the vectors, which are samples × any number, in one pass over the store."""
    product = np.zeros(vectors.shape)
    for _, block_product in _block_products(genotypes, vectors):
        product += block_product
    return product


def _block_products(
    genotypes: Genotypes, vectors: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each block B of the columns of Z, yield B' times the vectors, and BB' times them."""
    vectors = vectors.astype(np.float32)
    tiles = genotypes.tiles(genotypes.store.layout.tile_samples)
    for block_variants in slices(genotypes.n_variants, BLOCK_VARIANTS):
        block = genotypes.subset(block_variants)
        z_by_tile = [block.standardised(tile, np.float32) for tile in tiles]
        by_tile = [z @ vectors[tile] for z, tile in zip(z_by_tile, tiles, strict=True)]
        loading = np.sum(by_tile, axis=0)
        yield loading, np.concatenate([z.T @ loading for z in z_by_tile])


def _warn_of_single_regions(loadings: np.ndarray, variants: Variants) -> None:
    """Warn of components that reflect long-range linkage, as in the MHC or an inversion."""
    if len(loadings) < MIN_VARIANTS_TO_WARN:
        return
    numbers_by_region: dict[str, list[str]] = {}
    for number, region in _dominant_regions(loadings, variants):
        numbers_by_region.setdefault(region, []).append(str(number))
    if not numbers_by_region:
        return
    named = "; ".join(
        f"{', '.join(numbers)} of {region}" for region, numbers in numbers_by_region.items()
    )
    warn(
        "components_of_one_region",
        f"Some principal components are mostly one region, and not ancestry ({named}). As "
        "covariates they take that region's effect, and may miss ancestry. Put it in "
        "`variants.exclude_regions`, which leaves it out of the models too, or change "
        "`covariates.pcs`.",
    )


def _dominant_regions(loadings: np.ndarray, variants: Variants) -> Iterator[tuple[int, str]]:
    """Yield the number of each component that one window dominates, and where that window is."""
    map_order = np.lexsort((variants.position, variants.contig))
    map_order = map_order[variants.position[map_order] > 0]
    if not len(map_order):
        return
    contig = variants.contig[map_order].astype(np.int64)
    position = variants.position[map_order]
    window_ends = _window_ends(contig, position, max(1, int(MAX_WINDOW_SHARE * len(loadings))))
    for number, loading in enumerate(loadings.T.astype(np.float64), 1):
        cumulative_share = np.cumsum(np.append(0, loading[map_order] ** 2)) / (loading @ loading)
        window_shares = cumulative_share[window_ends] - cumulative_share[:-1]
        start = window_shares.argmax()
        if window_shares[start] <= DOMINANT_SHARE:
            continue
        inner_bounds = window_shares[start] * np.array([TRIMMED_SHARE, 1 - TRIMMED_SHARE])
        first, last = np.searchsorted(cumulative_share, cumulative_share[start] + inner_bounds) - 1
        yield number, f"{variants.contigs[contig[start]]}:{position[first]}-{position[last]}"


def _window_ends(contig: np.ndarray, position: np.ndarray, most_variants: int) -> np.ndarray:
    """For the window that starts at each of the sorted variants, return the index past its end."""
    # Lay the chromosomes end to end, with gaps that no window can span.
    coordinate = contig * (position.max() + 2 * WINDOW_BP) + position
    ends = np.searchsorted(coordinate, coordinate + WINDOW_BP, "right")
    return np.minimum(ends, np.arange(len(position)) + most_variants)
