"""Integer keys that are equal where two cohorts' variants share a position, or an ID."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from genofit.genotypes.chromosomes import chromosome_key
from genofit.genotypes.indexing import slices
from genofit.genotypes.variants import NO_ID, Variants

UNKNOWN_CHROMOSOME = "0"
# The pseudo-autosomal regions have the positions of X.
PARTS_OF_X = ("XY", "PAR1", "PAR2")
LETTERED_CHROMOSOMES = ("X", "Y", "MT")
# After the autosomes, PLINK numbers X, Y, XY and MT.
N_NUMBERED_LETTERS = 4
# A key on more rows than this is a placeholder, and pairing them all would exhaust memory.
MAX_ROWS_PER_KEY = 100
ONLY_IN_SECOND = -1
KEYS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class VariantKeys:
    """The keys of one cohort's variants. Every array has one entry per variant."""

    chrom: np.ndarray  # equal for the same chromosome
    site: np.ndarray  # equal for the same chromosome and position
    id: np.ndarray  # equal for the same ID
    has_position: np.ndarray  # whether both chromosome and position are known
    has_id: np.ndarray


def shared_keys(first: Variants, second: Variants) -> tuple[VariantKeys, VariantKeys]:
    """Return the keys of two lists of variants, numbered so that one's compare with the other's.

    Only the first list's positions and IDs get numbers of their own, as the second may be vast.
    Any other in the second has the key ONLY_IN_SECOND.
    """
    # In both numberings, 0 stands for what is unknown.
    number_of_chrom = {UNKNOWN_CHROMOSOME: 0}
    chrom_arrays = []
    for variants, other in ((first, second), (second, first)):
        names = _comparable_chromosomes(variants, other)
        numbers = [number_of_chrom.setdefault(name, len(number_of_chrom)) for name in names]
        chrom_arrays.append(np.array(numbers, np.int32)[variants.contig])
    number_of_id = {NO_ID: 0}
    for name in first.id:
        number_of_id.setdefault(name, len(number_of_id))
    known_positions = np.unique(np.maximum(first.position, 0))

    def keys_of(variants: Variants, chrom: np.ndarray) -> VariantKeys:
        id_numbers = map(number_of_id.get, variants.id, repeat(ONLY_IN_SECOND))
        ids = np.fromiter(id_numbers, np.int32, len(variants))
        site = _site_keys(variants.position, known_positions, chrom, len(number_of_chrom))
        has_position = (chrom > 0) & (variants.position > 0)
        return VariantKeys(chrom, site, ids, has_position, has_id=ids != 0)

    return keys_of(first, chrom_arrays[0]), keys_of(second, chrom_arrays[1])


def _site_keys(
    position: np.ndarray, known_positions: np.ndarray, chrom: np.ndarray, n_chromosomes: int
) -> np.ndarray:
    """Return a key for each variant's chromosome and position, if that position is a known one.

    Ranks stand in for the positions, so that the key cannot overflow.
    """
    site = np.empty(len(position), np.int64)
    for rows in slices(len(position), KEYS_AT_ONCE):
        positions = np.maximum(position[rows], 0)
        ranks = np.searchsorted(known_positions, positions)
        is_known = np.append(known_positions, -1)[ranks] == positions
        site[rows] = np.where(is_known, ranks * n_chromosomes + chrom[rows], ONLY_IN_SECOND)
    return site


def equal_pairs(
    first_keys: np.ndarray, first_mask: np.ndarray, second_keys: np.ndarray, second_mask: np.ndarray
) -> np.ndarray:
    """Return every pair of a first and a second row whose keys are equal, as 2 × pairs.

    Only the rows that the masks allow take part. A key that very many second rows have is skipped.
    """
    first_rows = np.flatnonzero(first_mask)
    second_rows = np.flatnonzero(second_mask & (second_keys != ONLY_IN_SECOND))
    second_rows = second_rows[np.argsort(second_keys[second_rows], kind="stable")]

    # The partners of each first row are one run of the sorted second rows.
    run_start = np.searchsorted(second_keys[second_rows], first_keys[first_rows], side="left")
    run_stop = np.searchsorted(second_keys[second_rows], first_keys[first_rows], side="right")
    n_partners = run_stop - run_start
    n_partners[n_partners > MAX_ROWS_PER_KEY] = 0

    n_earlier_pairs = np.cumsum(n_partners) - n_partners
    offset_in_run = np.arange(n_partners.sum()) - np.repeat(n_earlier_pairs, n_partners)
    partners = second_rows[np.repeat(run_start, n_partners) + offset_in_run]
    return np.stack([np.repeat(first_rows, n_partners), partners])


def _comparable_chromosomes(variants: Variants, other: Variants) -> list[str]:
    """Return a name for each contig of `variants`, spelled so that it can be found in `other`.

    A number such as 23 becomes X, Y or MT if `other` lacks the number, and shares most positions
    with it under that letter. Positions decide, since the number of X depends on the species.
    """
    names = _standard_names(variants)
    other_names = _standard_names(other)
    numbers = sorted((name for name in set(names) if name.isdecimal()), key=int)
    unmatched_numbers = set(numbers[-N_NUMBERED_LETTERS:]) - {UNKNOWN_CHROMOSOME, *other_names}
    for number in unmatched_numbers:
        positions = _positions_on(number, variants, names)
        for letter in LETTERED_CHROMOSOMES:
            other_positions = _positions_on(letter, other, other_names)
            n_shared = len(np.intersect1d(positions, other_positions))
            if n_shared > min(len(positions), len(other_positions)) / 2:
                names = [letter if name == number else name for name in names]
    return names


def _standard_names(variants: Variants) -> list[str]:
    """Return each contig's name in its standard spelling, with X for a pseudo-autosomal region."""
    return ["X" if key in PARTS_OF_X else key for key in map(chromosome_key, variants.contigs)]


def _positions_on(chromosome: str, variants: Variants, contig_names: list[str]) -> np.ndarray:
    """Return the known positions on one chromosome, given a name for each of the contigs."""
    is_that_contig = np.array([name == chromosome for name in contig_names], bool)
    return variants.position[is_that_contig[variants.contig] & (variants.position > 0)]
