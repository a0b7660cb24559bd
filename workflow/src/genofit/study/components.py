"""Principal components of the genome, streamed from the store."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.indexing import slices
from genofit.genotypes.store.reader import Store
from genofit.genotypes.variants import Variants
from genofit.seeds import random_stream
from genofit.study.genotypes import Genotypes
from genofit.study.quality import variant_statistics
from genofit.study.relatives import evenly

log = logging.getLogger(__name__)
MAX_VARIANTS = 100_000
SPARE_VECTORS = 10
MAX_PASSES = 50
TOLERANCE = 1e-3
BLOCK_VARIANTS = 200
REGION_BP, MOST_IN_REGION, MOSTLY, MIN_JUDGED_VARIANTS = 10_000_000, 0.2, 0.5, 500


@dataclass(frozen=True)
class Components:
    """scores = (dosages - mean) @ weights, for this cohort or any other."""

    scores: np.ndarray  # samples × components, with variance 1
    variants: np.ndarray
    mean: np.ndarray
    weights: np.ndarray  # variants × components


def principal_components(
    store: Store,
    variants: Variants,
    samples: np.ndarray,
    count: int,
    barred: np.ndarray | None = None,
) -> Components:
    genotypes = _markers(store, variants, samples, barred)
    if count >= min(genotypes.n_samples, genotypes.n_variants):
        raise ConfigError(
            "covariates.pcs",
            f"{count} components are too many for {genotypes.n_samples:,} samples and "
            f"{genotypes.n_variants:,} variants that vary.\nAsk for fewer.",
        )
    # The start is not of `validation.seed`, so that new folds need no new components.
    vectors = _leading_vectors(genotypes, count, random_stream(1, "components"))
    loadings = np.concatenate([loading for loading, _ in _passes(genotypes, vectors)])
    _warn_of_regions(loadings, variants.take(genotypes.variants))
    scores = _times_kinship(genotypes, vectors)
    # Signs are arbitrary, so fix them by the data.
    unit = np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(count)]) / scores.std(axis=0)
    weights = loadings * unit / genotypes.scale[:, None]
    return Components(scores * unit, genotypes.variants, genotypes.mean, weights)


def _markers(
    store: Store, variants: Variants, samples: np.ndarray, barred: np.ndarray | None
) -> Genotypes:
    """Autosomal variants, scaled by allele frequency, as in plink2."""
    allowed = np.ones(len(variants), bool) if barred is None else ~barred
    on_autosome = allowed & variants.autosomal
    pool = np.flatnonzero(on_autosome if on_autosome.any() else allowed)
    pool = pool[evenly(len(pool), MAX_VARIANTS)]
    statistics = variant_statistics(store, pool, samples)
    varies = statistics.scale > 0
    mean = statistics.mean[varies]
    return Genotypes(store, pool[varies], samples, mean, np.sqrt(mean * (1 - mean / store.ploidy)))


def _warn_of_regions(loadings: np.ndarray, variants: Variants) -> None:
    """Long-range linkage, as in the MHC or an inversion, can outweigh ancestry."""
    order = np.lexsort((variants.position, variants.contig))
    order = order[variants.position[order] > 0]
    if not len(order):
        return
    contig, position = variants.contig[order].astype(np.int64), variants.position[order]
    line = contig * (position.max() + 2 * REGION_BP) + position
    ends = np.searchsorted(line, line + REGION_BP, "right")
    # Where the whole map is a few such stretches, only a part of one can stand out.
    ends = np.minimum(ends, np.arange(len(order)) + max(1, int(MOST_IN_REGION * len(loadings))))
    found: dict[str, list[int]] = {}
    for number, column in enumerate(loadings.T.astype(np.float64), 1):
        sums = np.cumsum(np.append(0, column[order] ** 2)) / (column @ column)
        if (shares := sums[ends] - sums[:-1])[first := shares.argmax()] > MOSTLY:
            inner = np.searchsorted(sums, sums[first] + shares[first] * np.array([0.02, 0.98])) - 1
            place = f"{variants.contigs[contig[first]]}:{position[inner[0]]}-{position[inner[1]]}"
            found.setdefault(place, []).append(number)
    if found and len(loadings) >= MIN_JUDGED_VARIANTS:
        named = "; ".join(f"{', '.join(map(str, own))} of {place}" for place, own in found.items())
        log.warning(
            f"Some principal components are mostly one region, and not ancestry ({named}). As "
            "covariates they take that region's effect, and may miss ancestry. Put it in "
            "`variants.exclude_regions`, which leaves it out of the models too, or change "
            "`covariates.pcs`."
        )


def _leading_vectors(genotypes: Genotypes, count: int, rng: np.random.Generator) -> np.ndarray:
    """Block Lanczos with restarts: each pass over the store refines all the vectors."""
    n = genotypes.n_samples
    width = min(count + SPARE_VECTORS, n)
    basis = images = np.empty((n, 0))
    fresh = rng.standard_normal((n, width))
    for number in range(1, MAX_PASSES + 1):
        fresh = np.linalg.qr(np.hstack([basis, fresh]))[0][:, basis.shape[1] :]
        basis = np.hstack([basis, fresh])
        images = np.hstack([images, _times_kinship(genotypes, fresh)])
        values, rotation = np.linalg.eigh(basis.T @ images)
        values, rotation = values[::-1], rotation[:, ::-1][:, : 2 * width]
        basis, images = basis @ rotation, images @ rotation
        fresh = images[:, :width] - basis[:, :width] * values[:width]
        error = (np.linalg.norm(fresh[:, :count], axis=0) / values[:count]).max()
        log.info(f"Principal components, pass {number}: error {error:.1g}, to reach {TOLERANCE}")
        if error < TOLERANCE or basis.shape[1] == n:
            break
    else:
        log.warning("The last principal components did not settle: they are probably noise.")
    return basis[:, :count]


def _times_kinship(genotypes: Genotypes, vectors: np.ndarray) -> np.ndarray:
    """Z Z' vectors."""
    product = np.zeros(vectors.shape)
    for _, part in _passes(genotypes, vectors):
        product += part
    return product


def _passes(genotypes: Genotypes, vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each block B of Z's columns: B' vectors, and B B' vectors."""
    vectors = vectors.astype(np.float32)
    tiles = genotypes.tiles(genotypes.store.layout.tile_samples)
    for columns in slices(genotypes.n_variants, BLOCK_VARIANTS):
        block = genotypes.subset(columns)
        z = [block.standardised(tile, np.float32) for tile in tiles]
        loading = np.sum(
            [part @ vectors[tile] for part, tile in zip(z, tiles, strict=True)], axis=0
        )
        yield loading, np.concatenate([part.T @ loading for part in z])
