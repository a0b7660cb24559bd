"""Whether close relatives lie in different folds, or a covariate's levels differ in genotypes.

Both are estimated from a sample of the individuals and of the common variants. The relationship of
two individuals is the mean, over variants, of the product of their standardised genotypes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.genotypes.indexing import runs, slices
from genofit.notices import RANDOM_ABSORBS_GENETICS, RELATIVES_ACROSS_FOLDS, warn
from genofit.seeds import random_stream
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.tables.encoding import Encoding
from genofit.tables.related_pairs import HOW_TO_FILTER
from genofit.wording import quote

CLOSE = 0.35  # a relationship between those of half and of full siblings
NOTABLE_SHARE_WITH_RELATIVES = 0.1
FIRST_DEGREE_KINSHIP = 0.177  # KING's bound between the first degree and the second
# Strangers never reach that kinship, so far fewer of these are worth a warning.
NOTABLE_SHARE_OF_FIRST_DEGREE = 0.02
NOTABLE_ABSORBED_SHARE = 0.05
# A random column's effects are shrunk, and so absorb less. This is for all such columns together.
NOTABLE_RANDOM_SHARE = 0.25
MIN_SHARE_WITH_A_LEVEL = 0.25

# Only a sample of individuals, the probes, is compared with all others.
MAX_PROBES = 2000
MIN_PROBES = 200
MAX_PAIRS = 4_000_000
SAMPLES_AT_ONCE = 500
MAX_VARIANTS = 3000
MAX_TILES = 100
# Rare alleles make strangers who share one look related, and so does having few variants.
MIN_MAF = 0.05
MIN_VARIANTS = 500


def warn_of_relatives(
    genotypes: Genotypes, fold: np.ndarray, validation: Mapping[str, Any]
) -> None:
    """Warn if many individuals have a close relative in another fold, which raises R².

    A few are enough if KING's kinship confirms that they are relatives of the first degree.
    """
    relatives = find_close_relatives(genotypes, fold, validation["seed"])
    if relatives is None:
        return
    if relatives.share > NOTABLE_SHARE_WITH_RELATIVES:
        warn(
            RELATIVES_ACROSS_FOLDS,
            f"{relatives.share:.0%} of samples have a close relative (relationship above {CLOSE}) "
            "in another fold, so the accuracy holds for relatives of these samples only. To "
            f"evaluate new families, {_advice_on_relatives(validation)}.",
        )
    elif (share := relatives.share_of_first_degree()) > NOTABLE_SHARE_OF_FIRST_DEGREE:
        warn(
            "some_relatives_across_folds",
            f"About {share:.0%} of samples have a close relative (a parent, child or sibling) in "
            "another fold, which can make accuracy look better than it is among unrelated "
            f"individuals. To prevent that, {_advice_on_relatives(validation)}.",
        )


def _advice_on_relatives(validation: Mapping[str, Any]) -> str:
    """Return what would keep relatives in one fold under these settings, as a command."""
    if validation["file"]:
        return f"keep each family in one fold of {validation['file']}"
    if validation["relatives"]:
        return f"add the pairs that {validation['relatives']} lacks"
    if validation["group_by"]:
        return f'choose wider groups than "{validation["group_by"]}", which are related themselves'
    return (
        "set `validation.group_by` to a column of families, or `validation.relatives` to a "
        "table of related pairs. For diploids that are not inbred, this command writes such a "
        f"table: `{HOW_TO_FILTER}`"
    )


@dataclass(frozen=True)
class CloseRelatives:
    """The close relatives that were found. Each half of the genome searches for every probe's."""

    markers: Genotypes
    pairs: np.ndarray  # found × (the probe, its close relative in another fold)
    n_searches: int

    @property
    def share(self) -> float:
        """The share of individuals with a close relative in another fold."""
        return len(self.pairs) / self.n_searches

    def share_of_first_degree(self) -> float:
        """Return the share whose relative also has KING's kinship of the first degree.

        People of a minority ancestry have high relationships with each other, but no such kinship.
        """
        if not len(self.pairs) or self.markers.store.ploidy != 2:
            return 0.0
        members, column = np.unique(self.pairs.ravel(), return_inverse=True)
        calls = self.markers.of_samples(members).read()
        kinships = [king_kinship(*calls[:, pair].T) for pair in column.reshape(-1, 2)]
        return np.count_nonzero(np.array(kinships) > FIRST_DEGREE_KINSHIP) / self.n_searches


def king_kinship(first: np.ndarray, second: np.ndarray) -> float:
    """Return the kinship of two diploids from their dosages, in which -1 is missing.

    It is KING's robust estimate (Manichaikul et al. 2010, Bioinformatics 26:2867), which needs no
    allele frequencies. It is NaN for two inbred lines.
    """
    is_called = (first >= 0) & (second >= 0)
    dosages = np.array([first[is_called], second[is_called]], float)
    n_heterozygous = np.sum(1 - np.abs(dosages - 1))
    if not n_heterozygous:
        return np.nan
    return float(0.5 - np.sum((dosages[0] - dosages[1]) ** 2) / (2 * n_heterozygous))


def find_close_relatives(
    genotypes: Genotypes, fold: np.ndarray, seed: int
) -> CloseRelatives | None:
    """Search a sample of the individuals for a close relative in another fold.

    It is None when there are too few common variants to tell. With few independent variants, the
    closest of many strangers looks related. So one half of the genome picks each probe's closest
    individual, the other half measures how close that one is, and then the halves change roles.
    """
    markers = genotypes.subset(spread_markers(genotypes))
    if markers.n_variants < MIN_VARIANTS:
        return None
    n_samples = markers.n_samples
    n_probes = min(n_samples, int(np.clip(MAX_PAIRS // n_samples, MIN_PROBES, MAX_PROBES)))
    probes = np.sort(random_stream(seed, "relatives").choice(n_samples, n_probes, replace=False))
    highest = np.full((2, n_probes), -np.inf)  # each half's highest relationship so far
    partner = np.zeros((2, n_probes), int)  # the individual with whom the probe has it
    confirmed = np.full((2, n_probes), -np.inf)  # the other half's, with that same individual
    probe_rows = np.arange(n_probes)
    batch_start = 0
    for related in _relationships_across_folds(markers, probes, fold):
        for half, other_half in ((0, 1), (1, 0)):
            closest = related[half].argmax(axis=1)
            by_this_half = related[half, probe_rows, closest]
            by_other_half = related[other_half, probe_rows, closest]
            is_closer = by_this_half > highest[half]
            highest[half, is_closer] = by_this_half[is_closer]
            partner[half, is_closer] = batch_start + closest[is_closer]
            confirmed[half, is_closer] = by_other_half[is_closer]
        batch_start += related.shape[2]
    halves, rows = np.nonzero(confirmed > CLOSE)
    pairs = np.column_stack([probes[rows], partner[halves, rows]])
    return CloseRelatives(markers, pairs, n_searches=confirmed.size)


def _relationships_across_folds(
    markers: Genotypes, probes: np.ndarray, fold: np.ndarray
) -> Iterator[np.ndarray]:
    """For each batch of individuals, yield their relationships as halves × probes × batch.

    Each half of the markers gives its own estimate. A pair within one fold gets minus infinity.
    """
    probe_z = markers.of_samples(probes).standardised(dtype=np.float32)
    halves = slices(markers.n_variants, (markers.n_variants + 1) // 2)
    for tile in markers.tiles(markers.store.layout.tile_samples):
        calls = markers.read(samples=tile)
        for batch in slices(calls.shape[1], SAMPLES_AT_ONCE):
            z = markers.standardise(calls[:, batch], dtype=np.float32)
            related = np.stack([probe_z[half].T @ z[half] / len(z[half]) for half in halves])
            is_same_fold = fold[probes, None] == fold[tile][batch]
            related[:, is_same_fold] = -np.inf
            yield related


def warn_of_absorption(genotypes: Genotypes, study: Study, encoding: Encoding) -> None:
    """Warn of fixed and random columns, such as the family, whose levels differ in genotypes."""
    if study.individuals.hybrids or not (encoding.categorical or study.records.random):
        return
    markers = spread_markers(genotypes)
    if not len(markers):
        return
    probes = evenly(genotypes.n_samples, MAX_PROBES)
    z = genotypes.subset(markers).of_samples(probes).standardised(dtype=np.float32)
    _warn_of_fixed_columns(z, probes, study, encoding)
    _warn_of_random_columns(z, probes, study)


def _warn_of_fixed_columns(
    z: np.ndarray, probes: np.ndarray, study: Study, encoding: Encoding
) -> None:
    """Warn of each fixed covariate whose levels differ in `z`, which is variants × probes."""
    column_ends = np.cumsum([term.width for term in encoding.terms])
    for term, end in zip(encoding.terms, column_ends, strict=True):
        if term.levels is None:
            continue
        has_level = study.individuals.covariates[probes, end - term.width : end] == 1
        share = _share_between_levels(z, has_level)
        if share > NOTABLE_ABSORBED_SHARE:
            warn(
                "covariate_absorbs_genetics",
                f'The levels of the covariate "{term.name}" differ in their genotypes '
                f"({share:.0%} of the variance), so it absorbs genetic merit: genetic values and "
                "ranks hold only within a level. To rank across levels, leave it out, or move it "
                "to `covariates.random`.",
            )


def _warn_of_random_columns(z: np.ndarray, probes: np.ndarray, study: Study) -> None:
    """Give one warning of the random columns whose levels differ in `z` (variants × probes)."""
    shares = {}
    for name, labels in study.records.random.items():
        level = _sole_levels(study, labels.codes)[probes]
        has_level = level[:, None] == np.unique(level[level >= 0])
        share = _share_between_levels(z, has_level)
        if share > NOTABLE_ABSORBED_SHARE:
            shares[name] = share
    if sum(shares.values()) <= NOTABLE_RANDOM_SHARE:
        return
    columns = " and ".join(f"{quote(name)} ({share:.0%})" for name, share in shares.items())
    warn(
        RANDOM_ABSORBS_GENETICS,
        "Much of the genotypes' variance lies between the levels of these columns of "
        f"`covariates.random`: {columns}. So they absorb genetic merit. `gain` and `genetic_r` "
        "count only what genotypes add to them, and genetic values may lack the rest. To see how "
        "well genotypes rank, run again without these columns.",
    )


def _sole_levels(study: Study, codes: np.ndarray) -> np.ndarray:
    """Return the code that all of each individual's records have; -1 for none, or for several."""
    individual = study.records.individual
    level = np.full(len(study.individuals), -1)
    level[individual] = codes
    level[individual[codes != level[individual]]] = -1
    return level


def _share_between_levels(z: np.ndarray, has_level: np.ndarray) -> float:
    """Return the share of the genotypes' variance that lies between levels, beyond chance.

    `z` is variants × individuals, and the mask `has_level` is individuals × levels. An individual
    whose records have several levels, such as sites, belongs to none. If most do not, this is 0.
    """
    belongs = has_level.any(axis=1)
    if belongs.mean() <= MIN_SHARE_WITH_A_LEVEL:
        return 0.0
    has_level = has_level[belongs][:, has_level.any(axis=0)]
    n_individuals, n_levels = has_level.shape
    if n_levels >= n_individuals:
        return 0.0
    centred = z[:, belongs] - z[:, belongs].mean(axis=1, keepdims=True)
    between_squares = np.sum((centred @ has_level) ** 2 / has_level.sum(axis=0))
    share = between_squares / np.sum(centred**2, dtype=float)
    share_by_chance = (n_levels - 1) / (n_individuals - 1)
    return float((share - share_by_chance) / (1 - share_by_chance))


def spread_markers(genotypes: Genotypes) -> np.ndarray:
    """Return common variants from all along the genome, in few enough tiles to read quickly."""
    minor_frequency = np.minimum(genotypes.frequency, 1 - genotypes.frequency)
    common = np.flatnonzero(minor_frequency >= MIN_MAF)
    if not len(common):
        return common
    tile_variants = genotypes.store.layout.tile_variants
    by_tile = [common[run] for _, run in runs(genotypes.variants[common], tile_variants)]
    # A sparse selection has few variants in each tile, and so needs more tiles.
    n_tiles = max(MAX_TILES, MAX_VARIANTS // 4 * len(by_tile) // len(common))
    candidates = np.concatenate([by_tile[tile] for tile in evenly(len(by_tile), n_tiles)])
    return candidates[evenly(len(candidates), MAX_VARIANTS)]


def evenly(length: int, most: int) -> np.ndarray:
    """Return up to `most` evenly spaced indices into a sequence of this length."""
    count = min(length, most)
    return np.arange(count) * length // max(count, 1)
