"""How the alleles of two .bim rows relate: the same, swapped, or read from the other strand."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from genofit.genotypes.variants import Variants

COMPLEMENT = str.maketrans("ACGT", "TGCA")
# PLINK 1 writes 0, and PLINK 2 a dot, for an allele that no sample has.
UNSEEN_NAMES = ("0", ".")
UNSEEN = 0
UNNAMED = ""  # the other allele of a score that names only its effect allele
NO_COMPLEMENT = -1


@dataclass(frozen=True, eq=False)
class Relation:
    """Masks with one entry per pair of rows."""

    fits: np.ndarray
    swapped: np.ndarray  # column 5 of one row is column 6 of the other
    flipped: np.ndarray
    one_allele: np.ndarray  # the second row names a single allele
    palindromic: np.ndarray  # A/T or C/G: a flip looks like a swap, and is reported as one
    snp: np.ndarray

    def take(self, rows: np.ndarray) -> "Relation":
        return Relation(**{name: mask[rows] for name, mask in vars(self).items()})


def relate(first: Variants, second: Variants) -> Relation:
    """Compare the two row by row."""
    columns = (first.effect_allele, first.other_allele, second.effect_allele, second.other_allele)
    number = dict.fromkeys(UNSEEN_NAMES, UNSEEN)
    a, b, c, d = (_numbered(column, number) for column in columns)
    names = list(number)
    for name in filter(is_nucleotides, names):
        number.setdefault(_other_strand(name), len(number))
    complement = np.array([number.get(_other_strand(name), NO_COMPLEMENT) for name in names])
    is_base = np.array([name in ("A", "C", "G", "T") for name in names])
    flip_a, flip_b = complement[a], complement[b]

    same = ((a == c) & (b == d)) | _agree(a, b, c, d)
    swapped = ~same & _agree(b, a, c, d)
    may_flip = ~same & ~swapped & (flip_a != NO_COMPLEMENT) & (flip_b != NO_COMPLEMENT)
    flipped_only = may_flip & _agree(flip_a, flip_b, c, d)
    both = may_flip & ~flipped_only & _agree(flip_b, flip_a, c, d)
    return Relation(
        fits=same | swapped | flipped_only | both,
        swapped=swapped | both,
        flipped=flipped_only | both,
        one_allele=(c == UNSEEN) | (d == UNSEEN),
        palindromic=(flip_a == b) & (a != b),
        snp=is_base[a] & is_base[b] & (a != b),
    )


def with_other_alleles(first: Variants, second: Variants) -> Variants:
    """`first`, taking each UNNAMED allele from the same row of `second`, on either strand."""
    other = first.other_allele.copy()
    for row in np.flatnonzero(other == UNNAMED):
        named = first.effect_allele[row].upper()
        theirs = {second.effect_allele[row].upper(), second.other_allele[row].upper()}
        theirs -= set(UNSEEN_NAMES)
        if len(theirs) == 1 and theirs <= {named, _other_strand(named)} and len(named) == 1:
            # One allele cannot tell an A/T from an A/G, so the other variants must show the strand.
            theirs = {named, _other_strand(named) or UNSEEN_NAMES[0]}
        elif len(theirs) == 2 and named not in theirs:
            theirs = {_other_strand(allele) for allele in theirs}
        other[row] = rest.pop() if len(rest := theirs - {named}) == 1 else UNSEEN_NAMES[0]
    return replace(first, other_allele=other)


def is_nucleotides(allele: str) -> bool:
    return not allele.upper().strip("ACGT")


def has_nucleotides(variants: Variants) -> bool:
    """Whether most variants have them, and not codes such as A/B or 1/2."""
    codes = {
        allele
        for allele in {*variants.effect_allele, *variants.other_allele}
        if not is_nucleotides(allele) and allele not in UNSEEN_NAMES
    }
    pairs = zip(variants.effect_allele, variants.other_allele, strict=True)
    return 2 * sum(map(codes.isdisjoint, pairs)) > len(variants)


def _other_strand(allele: str) -> str:
    """Empty for a code, which has no strand."""
    if allele == "-":
        return allele
    return allele.translate(COMPLEMENT)[::-1] if is_nucleotides(allele) else ""


def _numbered(alleles: Iterable[str], number: dict[str, int]) -> np.ndarray:
    as_typed = {name: number.setdefault(name.upper(), len(number)) for name in set(alleles)}
    return np.fromiter(map(as_typed.__getitem__, alleles), np.int32)


def _agree(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether c/d is a/b, with at most one of c and d unseen."""
    return ((a == c) & ((b == d) | (d == UNSEEN))) | ((b == d) & (c == UNSEEN))
