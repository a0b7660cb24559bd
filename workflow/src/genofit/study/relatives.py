"""Whether close relatives lie in different folds, or share a covariate; judged on a sample."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from genofit.genotypes.indexing import runs, slices
from genofit.seeds import random_stream
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study

log = logging.getLogger(__name__)
CLOSE = 0.35
WARNING_SHARE = 0.1
ABSORBED = 0.05
MAX_PROBES, MIN_PROBES, MAX_PAIRS = 2000, 200, 4_000_000
MAX_VARIANTS, MAX_TILES = 3000, 100
# Rare alleles make strangers who share one look related; so does having few variants.
MIN_MAF, MIN_VARIANTS = 0.05, 500
TILE_SAMPLES = 500


def warn_of_relatives(genotypes: Genotypes, study: Study, settings: Mapping[str, Any]) -> None:
    """`settings` is the `validation` section."""
    share = share_with_relatives(genotypes, study)
    if share is None or share <= WARNING_SHARE:
        return
    advice = "set `validation.group_by`"
    if settings["file"]:
        advice = f"keep each family in one fold of {settings['file']}"
    elif settings["group_by"]:
        advice = f'choose wider groups than "{settings["group_by"]}", which are related themselves'
    log.warning(
        f"{share:.0%} of samples have a close relative (relationship above {CLOSE}) in another "
        f"fold, so R² holds for relatives of these samples only. To judge new families, {advice}."
    )


def warn_of_absorption(
    genotypes: Genotypes, study: Study, terms: Sequence[Mapping[str, Any]]
) -> None:
    """Of fixed labels, such as families, whose levels differ in their genotypes."""
    ends = np.cumsum([len(term["levels"] or [0]) for term in terms])
    labelled = [
        (term["name"], slice(end - len(term["levels"]), end))
        for term, end in zip(terms, ends, strict=True)
        if term["levels"]
    ]
    if not labelled or not len(markers := _spread_markers(genotypes)):
        return
    samples = evenly(genotypes.n_samples, MAX_PROBES)
    everyone = genotypes.subset(markers).of_samples(samples).standardised(dtype=np.float32)
    for name, columns in labelled:
        levels = study.covariates[samples, columns] == 1
        # A sample whose records have several levels, such as sites, belongs to none.
        if (placed := levels.any(axis=1)).mean() <= 0.25:
            continue
        levels, z = levels[placed][:, levels.any(axis=0)], everyone[:, placed]
        z = z - z.mean(axis=1, keepdims=True)
        between = np.sum((z @ levels) ** 2 / levels.sum(axis=0)) / np.sum(z**2, dtype=float)
        chance = (levels.shape[1] - 1) / max(len(levels) - 1, 1)
        if between - chance > ABSORBED * (1 - chance) + 1e-6:
            log.warning(
                f'The levels of the covariate "{name}" differ in their genotypes '
                f"({(between - chance) / (1 - chance):.0%} of the variance), so it absorbs genetic "
                "merit: genetic values and ranks hold only within a level. To rank across levels, "
                "leave it out, or move it to `covariates.random`."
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
    # With few independent variants, the closest of many strangers looks related. So each half of
    # the genome names a sample's closest, and the other half says how close that one is.
    halves = slices(markers.n_variants, -(-markers.n_variants // 2))
    closest, confirmed = np.full((2, 2, n_probes), -np.inf)
    fold, each = study.splits.fold, np.arange(n_probes)
    for tile in markers.tiles(markers.store.layout.tile_samples):
        calls = markers.read(samples=tile)
        for part in slices(calls.shape[1], TILE_SAMPLES):
            z = markers.standardise(calls[:, part], dtype=np.float32)
            related = np.stack([probe_z[half].T @ z[half] / len(z[half]) for half in halves])
            related[:, fold[probes, None] == fold[tile][part]] = -np.inf
            for own, best in enumerate(related.argmax(axis=2)):
                closer = related[own, each, best] > closest[own]
                closest[own, closer] = related[own, each, best][closer]
                confirmed[own, closer] = related[1 - own, each, best][closer]
    return float(np.mean(confirmed > CLOSE))


def _spread_markers(genotypes: Genotypes) -> np.ndarray:
    """Common variants from all along the genome, but from few enough tiles to read quickly."""
    common = np.flatnonzero(np.minimum(genotypes.frequency, 1 - genotypes.frequency) >= MIN_MAF)
    tiles = [
        run for _, run in runs(genotypes.variants[common], genotypes.store.layout.tile_variants)
    ]
    pool = np.concatenate([common[:0], *(common[tiles[i]] for i in evenly(len(tiles), MAX_TILES))])
    return pool[evenly(len(pool), MAX_VARIANTS)]


def evenly(length: int, most: int) -> np.ndarray:
    """Up to `most` evenly spaced indices."""
    count = min(length, most)
    return np.arange(count) * length // max(count, 1)
