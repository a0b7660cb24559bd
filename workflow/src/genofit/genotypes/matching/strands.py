"""Which strand a cohort reports, for the variants whose own alleles cannot show it.

An A/T or C/G variant, a palindrome, looks the same flipped as swapped. The other matched SNPs are
the witnesses. They may agree on the strand, or on the order of the alleles. If they agree on both,
the two must give one answer. docs/scoring.md states these rules for users.
"""

from typing import NamedTuple

import numpy as np

from genofit.genotypes.matching.alleles import AlleleRelation
from genofit.notices import warn

# A chromosome with fewer witnesses follows the whole cohort. A cohort with fewer gets a warning.
MIN_WITNESSES = 20
# This share of the witnesses may dissent, as real cohorts disagree on a few variants.
MAX_DISSENT = 0.001
# Where a score names one allele, flips are believed only if more than this share of the witnesses,
# and more than this number, need one.
MAX_STRAY_SHARE = 0.05
MAX_STRAY_COUNT = 5

# The answers to "is it flipped?" and "is it swapped?". As integers, False and True are NO and YES.
NO = 0
YES = 1
UNKNOWN = -1


class Orientation(NamedTuple):
    """How a cohort writes the matched variants. Every mask has one entry per variant."""

    swapped: np.ndarray  # it counts the other allele
    flipped: np.ndarray  # it reports the other strand
    is_known: np.ndarray  # where this is false, the variant must be left out


def stray_flips(relation: AlleleRelation, is_inferred: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs that fit only by a flip that is not to be believed.

    `is_inferred` marks the pairs whose other allele was taken from the cohort. Their one named base
    fits any SNP on one strand or the other. If few of them need a flip, those are other variants.
    """
    is_witness = is_inferred & _is_witness(relation)
    needs_flip = is_inferred & relation.flipped
    max_strays = max(MAX_STRAY_COUNT, MAX_STRAY_SHARE * is_witness.sum())
    if (needs_flip & is_witness).sum() > max_strays:
        return np.zeros_like(needs_flip)
    return needs_flip


def orient(relation: AlleleRelation, chrom: np.ndarray, *, trust_order: bool) -> Orientation:
    """Return whether each matched variant is swapped and flipped, and whether that is known.

    Most variants show it themselves. Palindromes follow the other SNPs on their chromosome, whose
    number is in `chrom`. Without `trust_order`, only those SNPs' strand counts.
    """
    is_palindrome = relation.palindromic
    is_witness = _is_witness(relation)
    strand_flipped = _consensus(relation.flipped, is_witness, chrom)
    if trust_order and is_witness.sum() >= MIN_WITNESSES:
        order_swapped = _consensus_on_order(relation, strand_flipped, chrom)
    else:
        order_swapped = np.full(len(chrom), UNKNOWN)
    if not is_witness.any() and not relation.swapped[is_palindrome].any():
        # With nothing else to go by, palindromes that are all written as in training are believed.
        strand_flipped[is_palindrome] = NO

    # On the other strand, a palindrome that looks swapped is not, and one that does not is.
    swapped_by_strand = relation.swapped ^ (strand_flipped == YES)
    palindrome_swapped = np.where(strand_flipped == UNKNOWN, order_swapped, swapped_by_strand)
    order_agrees = (order_swapped == UNKNOWN) | (order_swapped == palindrome_swapped)
    is_settled = (palindrome_swapped != UNKNOWN) & order_agrees

    swapped = np.where(is_palindrome, palindrome_swapped == YES, relation.swapped)
    flipped = np.where(is_palindrome, swapped != relation.swapped, relation.flipped)
    dissents = (strand_flipped != UNKNOWN) & (flipped != (strand_flipped == YES))
    # Any single base fits a SNP on one strand or the other, so the fit alone proves nothing.
    is_stray = relation.snp & relation.one_allele & dissents
    _warn_of_doubt(
        is_settled[is_palindrome],
        n_witnesses=is_witness.sum(),
        n_dissenting=(is_witness & dissents).sum(),
    )
    return Orientation(swapped, flipped, is_known=np.where(is_palindrome, is_settled, ~is_stray))


def breaks_the_order(relation: AlleleRelation, chrom: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs that are swapped where no SNP is, or not where every SNP is."""
    has_vote = relation.fits & _is_witness(relation) & ~relation.flipped
    if has_vote.sum() < MIN_WITNESSES:
        return np.zeros(len(chrom), bool)
    order_swapped = _consensus(relation.swapped, has_vote, chrom)
    return (order_swapped != UNKNOWN) & (relation.swapped != (order_swapped == YES))


def _is_witness(relation: AlleleRelation) -> np.ndarray:
    """Return a mask of the SNPs whose alleles show their strand: two of them, not A/T or C/G."""
    return relation.snp & ~relation.palindromic & ~relation.one_allele


def _consensus_on_order(
    relation: AlleleRelation, strand_flipped: np.ndarray, chrom: np.ndarray
) -> np.ndarray:
    """Return for each variant whether its chromosome's SNPs are all swapped: YES, NO or UNKNOWN.

    A SNP with one allele has a vote too, if it is on the agreed strand. In a cohort of one sample,
    heterozygous calls keep their order where homozygous ones do not.
    """
    is_on_agreed_strand = relation.flipped == strand_flipped
    has_vote = _is_witness(relation) | (relation.snp & ~relation.palindromic & is_on_agreed_strand)
    return _consensus(relation.swapped, has_vote, chrom)


def _consensus(votes: np.ndarray, has_vote: np.ndarray, chrom: np.ndarray) -> np.ndarray:
    """Return for each variant what the voters on its chromosome agree on: YES, NO or UNKNOWN.

    A chromosome with few voters follows the whole cohort. Dissent within chromosomes shows that
    variants were turned one by one, and then no chromosome is trusted.
    """
    yes_by_chrom = np.bincount(chrom, weights=has_vote & votes)
    no_by_chrom = np.bincount(chrom, weights=has_vote & ~votes)
    allowed_dissent = MAX_DISSENT * has_vote.sum()
    dissent_within_chroms = np.minimum(yes_by_chrom, no_by_chrom).sum()
    if not has_vote.any() or dissent_within_chroms > allowed_dissent:
        return np.full(len(votes), UNKNOWN)

    n_yes = yes_by_chrom.sum()
    n_no = no_by_chrom.sum()
    cohort_majority = YES if n_yes > n_no else NO
    cohort_answer = cohort_majority if min(n_yes, n_no) <= allowed_dissent else UNKNOWN
    majority_by_chrom = np.where(yes_by_chrom > no_by_chrom, YES, NO)
    has_enough_voters = yes_by_chrom + no_by_chrom >= MIN_WITNESSES
    return np.where(has_enough_voters, majority_by_chrom, cohort_answer)[chrom]


def _warn_of_doubt(is_settled: np.ndarray, n_witnesses: int, n_dissenting: int) -> None:
    """Warn of palindromes that are left out, and of those that are kept on weak evidence.

    `is_settled` has an entry for each palindrome.
    """
    if not is_settled.all():
        warn(
            "unknown_strand",
            f"{(~is_settled).sum()} A/T and C/G variants are left out: the other variants do not "
            "show their strand.",
        )
    if is_settled.any() and (n_witnesses < MIN_WITNESSES or n_dissenting):
        warn(
            "doubtful_strand",
            f"The strand of {is_settled.sum()} A/T and C/G variants rests on {n_witnesses} other "
            f"variants, of which {n_dissenting} differ. "
            "Check that both cohorts report alleles on the same strand.",
        )
