"""Numbers that are equal where two cohorts' variants share a position, or an ID."""

from dataclasses import dataclass

import numpy as np

from genofit.genotypes.chromosomes import chromosome_key
from genofit.genotypes.variants import NO_ID, Variants

UNPLACED = "0"
# The pseudo-autosomal regions have the positions of X.
PARTS_OF_X = ("XY", "PAR1", "PAR2")
LETTERED = ("X", "Y", "MT")
# After the autosomes, PLINK numbers X, Y, XY and MT.
N_NUMBERED_LETTERS = 4
# A key on more rows than this is a placeholder, and pairing them all would exhaust memory.
MAX_ROWS_PER_KEY = 100


@dataclass(frozen=True, eq=False)
class Keys:
    """One entry per variant."""

    chrom: np.ndarray
    site: np.ndarray
    id: np.ndarray
    placed: np.ndarray
    named: np.ndarray


def shared_keys(first: Variants, second: Variants) -> tuple[Keys, Keys]:
    chroms: dict[str, int] = {UNPLACED: 0}
    chrom = np.concatenate(
        [
            np.array([chroms.setdefault(name, len(chroms)) for name in names], int)[one.contig]
            for one, other in ((first, second), (second, first))
            for names in [_chromosome_names(one, other)]
        ]
    )
    position = np.maximum(np.concatenate([first.position, second.position]), 0)
    site = np.unique(position, return_inverse=True)[1] * len(chroms) + chrom
    ids = {NO_ID: 0}
    id_ = np.array([ids.setdefault(name, len(ids)) for name in (*first.id, *second.id)], int)
    arrays = (chrom, site, id_, (chrom > 0) & (position > 0), id_ > 0)
    n = len(first)
    return Keys(*(array[:n] for array in arrays)), Keys(*(array[n:] for array in arrays))


def equal_pairs(
    first: np.ndarray, use_first: np.ndarray, second: np.ndarray, use_second: np.ndarray
) -> np.ndarray:
    """2 × pairs: the rows of every two equal keys, among those that the masks allow."""
    rows, others = np.flatnonzero(use_first), np.flatnonzero(use_second)
    others = others[np.argsort(second[others], kind="stable")]
    start = np.searchsorted(second[others], first[rows], "left")
    stop = np.searchsorted(second[others], first[rows], "right")
    counts = np.where(stop - start > MAX_ROWS_PER_KEY, 0, stop - start)
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.stack([np.repeat(rows, counts), others[np.repeat(start, counts) + within]])


def _chromosome_names(variants: Variants, other: Variants) -> list[str]:
    """A name per contig, with a letter for a number such as 23 where `other` has the letter.

    Which number stands for X depends on the species, so shared positions decide.
    """
    names, other_names = _plain_names(variants), _plain_names(other)
    numbers = sorted((name for name in set(names) if name.isdecimal()), key=int)
    for number in set(numbers[-N_NUMBERED_LETTERS:]) - {UNPLACED, *other_names}:
        positions = _positions(variants, names, number)
        for letter in LETTERED:
            theirs = _positions(other, other_names, letter)
            if 2 * len(np.intersect1d(positions, theirs)) > min(len(positions), len(theirs)):
                names = [letter if name == number else name for name in names]
    return names


def _plain_names(variants: Variants) -> list[str]:
    return ["X" if key in PARTS_OF_X else key for key in map(chromosome_key, variants.contigs)]


def _positions(variants: Variants, names: list[str], name: str) -> np.ndarray:
    on_it = np.array([each == name for each in names], bool)[variants.contig]
    return variants.position[on_it & (variants.position > 0)]
