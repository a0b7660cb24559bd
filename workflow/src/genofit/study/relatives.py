"""Whether close relatives lie in different folds, judged on a sample."""

import logging

import numpy as np

from genofit.genotypes.indexing import runs, slices
from genofit.seeds import random_stream
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study

log = logging.getLogger(__name__)
CLOSE = 0.35
WARNING_SHARE = 0.1
MAX_PROBES, MIN_PROBES, MAX_PAIRS = 2000, 200, 4_000_000
MAX_VARIANTS, MAX_TILES = 3000, 100
# Rare alleles make strangers who share one look related; so does having few variants.
MIN_MAF, MIN_VARIANTS = 0.05, 500
TILE_SAMPLES = 500


def warn_of_relatives(genotypes: Genotypes, study: Study) -> None:
    share = share_with_relatives(genotypes, study)
    if share is not None and share > WARNING_SHARE:
        log.warning(
            f"{share:.0%} of samples have a close relative (relationship above {CLOSE}) in another "
            "fold, so R² holds for relatives of these samples only. To judge new families, set "
            "`validation.group_by`."
        )


def share_with_relatives(genotypes: Genotypes, study: Study) -> float | None:
    """None when there are too few common variants to tell."""
    markers = genotypes.subset(_spread_markers(genotypes))
    if markers.n_variants < MIN_VARIANTS:
        return None
    n = markers.n_samples
    n_probes = min(n, int(np.clip(MAX_PAIRS // n, MIN_PROBES, MAX_PROBES)))
    probes = np.sort(random_stream(study.seed, "relatives").choice(n, n_probes, replace=False))
    probe_z = markers.of_samples(probes).standardised(dtype=np.float32)
    closest = np.full(n_probes, -np.inf)
    for tile in markers.tiles(markers.store.layout.tile_samples):
        calls = markers.read(samples=tile)
        for part in slices(calls.shape[1], TILE_SAMPLES):
            related = probe_z.T @ markers.standardise(calls[:, part], dtype=np.float32)
            related[study.splits.fold[probes, None] == study.splits.fold[tile][part]] = -np.inf
            closest = np.maximum(closest, related.max(axis=1))
    return float(np.mean(closest / markers.n_variants > CLOSE))


def _spread_markers(genotypes: Genotypes) -> np.ndarray:
    """Common variants from all along the genome, but from few enough tiles to read quickly."""
    common = np.flatnonzero(np.minimum(genotypes.mean, 2 - genotypes.mean) >= 2 * MIN_MAF)
    tiles = [
        run for _, run in runs(genotypes.variants[common], genotypes.store.layout.tile_variants)
    ]
    pool = np.concatenate([common[:0], *(common[tiles[i]] for i in evenly(len(tiles), MAX_TILES))])
    return pool[evenly(len(pool), MAX_VARIANTS)]


def evenly(length: int, most: int) -> np.ndarray:
    """Up to `most` evenly spaced indices."""
    count = min(length, most)
    return np.arange(count) * length // max(count, 1)
