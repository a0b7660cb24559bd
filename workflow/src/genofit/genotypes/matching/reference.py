"""`absent: reference`: a sample has the reference allele wherever its cohort lists no other.

So a variant that the cohort lacks counts as no copies if its other allele is REF, and as all
copies if its effect allele is. Which one is REF is told by the reference genome, or by the cohort's
record at that position, or else by the order in which the model writes all its other variants.
"""

from enum import IntEnum
from pathlib import Path

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.fasta import Fasta
from genofit.genotypes.matching.alleles import UNNAMED, is_nucleotides
from genofit.genotypes.matching.match_outcomes import (
    ABSENT,
    AS_REFERENCE,
    BLOCK_ALLELES,
    NO_REFERENCE,
    OTHER_ALLELES,
    Matches,
)
from genofit.genotypes.matching.sites import shares_its_position
from genofit.genotypes.matching.variant_keys import shared_keys
from genofit.genotypes.variants import Variants
from genofit.notices import warn

# The model's other allele is taken for REF, unless more than this share of its variants deny it.
MAX_SWAPPED_SHARE = 0.01
# If fewer variants than this show that, there is a warning.
MIN_VOTES = 20
# A genome is of another build, or strand, if more than this share of the variants do not fit it.
MAX_MISFIT_SHARE = 0.05
# About so many of the cohort's own variants are compared with the genome.
N_PROBED_VARIANTS = 1000


class RefAllele(IntEnum):
    """Which of a variant's two alleles is REF."""

    OTHER = 0
    EFFECT = 1
    EITHER = 2
    NEITHER = 3


def take_absent_as_reference(
    matches: Matches, trained: Variants, target: Variants, genome: str | None, key: str
) -> None:
    """Give a row, in `matches`, to each trained variant that the target does not list.

    The row tells only who has a call. It is the target's record at that position, or the gVCF block
    before it, or else the row past its last. The variant is marked as swapped if its effect allele
    is REF. `genome` is the path of a FASTA file, and `key` is the cohort's key in the config.
    """
    absent = np.flatnonzero((matches.outcome == ABSENT) | (matches.outcome == OTHER_ALLELES))
    if not len(absent):
        return
    if matches.by != "position":
        raise ConfigError(
            f"{key}.absent",
            "`reference` needs variants that match by position, and these match by ID.\nGive a "
            "model with positions and bases on this cohort's genome build, or remove this key.",
        )
    rows, is_at_position = _covering_rows(trained, target, absent)
    lacking = trained.take(absent)
    if genome:
        fasta = Fasta(Path(genome), f"{key}.reference_genome")
        ref_allele = _by_genome(lacking, target, fasta, key)
    else:
        sequences = np.full(len(absent), "", object)
        sequences[is_at_position] = target.other_allele[rows[is_at_position]]
        ref_allele = _ref_alleles(lacking, sequences)
    # A record with codes for alleles, or on the other strand, may be this very variant.
    is_other_record = is_at_position & (ref_allele == RefAllele.NEITHER)
    is_other_record |= is_at_position & ~_has_bases(lacking)
    ref_allele[is_other_record] = RefAllele.NEITHER
    _settle_by_order(ref_allele, matches, trained, key, must_settle=not genome)

    is_settled = np.isin(ref_allele, (RefAllele.OTHER, RefAllele.EFFECT))
    matches.index[absent[is_settled]] = rows[is_settled]
    matches.swapped[absent] = ref_allele == RefAllele.EFFECT
    matches.outcome[absent[is_settled]] = AS_REFERENCE
    matches.outcome[absent[ref_allele == RefAllele.EITHER]] = NO_REFERENCE
    matches.outcome[absent[ref_allele == RefAllele.NEITHER]] = OTHER_ALLELES


def _covering_rows(
    trained: Variants, target: Variants, absent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the target's row that covers each `absent` trained variant, and if it starts there.

    A gVCF block is taken to reach the next record. With no such row, it is the one past the last.
    """
    trained_keys, target_keys = shared_keys(trained, target)
    chrom = trained_keys.chrom[absent].astype(np.int64)
    position = trained.position[absent].clip(0)
    stride = int(max(position.max(), target.position.max())) + 1
    target_places = target_keys.chrom.astype(np.int64) * stride + target.position.clip(0)
    order = np.argsort(target_places, kind="stable")
    n_up_to_here = np.searchsorted(target_places[order], chrom * stride + position, side="right")
    previous = order[n_up_to_here - 1]

    has_previous = (n_up_to_here > 0) & (target_keys.chrom[previous] == chrom)
    is_at_position = has_previous & (target.position[previous] == position)
    is_in_block = has_previous & np.isin(target.effect_allele[previous], BLOCK_ALLELES)
    is_in_block &= ~shares_its_position(target)[previous]  # a variant's record has that allele too
    return np.where(is_at_position | is_in_block, previous, len(target)), is_at_position


def _has_bases(variants: Variants) -> np.ndarray:
    """Return a mask of the variants whose alleles, as far as they are named, are nucleotides."""
    both_alleles = variants.effect_allele + variants.other_allele
    return np.fromiter(map(is_nucleotides, both_alleles), bool, len(variants))


def _by_genome(lacking: Variants, target: Variants, fasta: Fasta, key: str) -> np.ndarray:
    """Return each lacking variant's `RefAllele` by a genome, which must fit them and the target."""
    probed = target.take(np.arange(0, len(target), 1 + len(target) // N_PROBED_VARIANTS))
    probed_sequences = fasta.bases_at(probed)
    fits_target = [
        sequence.startswith(allele.upper())
        for sequence, allele in zip(probed_sequences, probed.other_allele, strict=True)
        if sequence and is_nucleotides(allele)
    ]
    if not fits_target or 1 - np.mean(fits_target) > MAX_MISFIT_SHARE:
        raise ConfigError(
            f"{key}.reference_genome",
            f"the cohort's REF alleles are not those of {fasta.path}, or its chromosomes have "
            "other names.\nGive the genome against which the cohort was called.",
        )
    ref_allele = _ref_alleles(lacking, fasta.bases_at(lacking))
    n_misfits = int(np.sum(ref_allele == RefAllele.NEITHER))
    if n_misfits > max(1, MAX_MISFIT_SHARE * len(lacking)):
        raise ConfigError(
            f"{key}.reference_genome",
            f"at {n_misfits:,} of the {len(lacking):,} variants that the cohort lacks, "
            f"{fasta.path} has neither of the model's alleles.\nGive a model on this genome build, "
            "and on its forward strand.",
        )
    return ref_allele


def _ref_alleles(variants: Variants, sequences: np.ndarray) -> np.ndarray:
    """Return each variant's `RefAllele`, given the genome's bases from its position, or ""."""
    answers = map(_ref_allele, variants.effect_allele, variants.other_allele, sequences)
    return np.fromiter(answers, np.int8, len(variants))


def _ref_allele(effect: str, other: str, sequence: str) -> RefAllele:
    """Return which allele agrees with the genome's bases, as far as those are known.

    Both alleles of an indel may: where the genome reads AT, A/AT is an insertion or a deletion.
    """
    if not sequence or not is_nucleotides(effect + other):
        return RefAllele.EITHER

    def fits(allele: str) -> bool:
        n_compared = min(len(allele), len(sequence))
        return allele[:n_compared].upper() == sequence[:n_compared].upper()

    if other == UNNAMED:
        if not fits(effect):
            return RefAllele.OTHER
        return RefAllele.EFFECT if len(effect) == 1 else RefAllele.EITHER
    if fits(effect):
        return RefAllele.EITHER if fits(other) else RefAllele.EFFECT
    return RefAllele.OTHER if fits(other) else RefAllele.NEITHER


def _settle_by_order(
    ref_allele: np.ndarray, matches: Matches, trained: Variants, key: str, *, must_settle: bool
) -> None:
    """Turn EITHER into OTHER in `ref_allele`, if the model's other allele is REF wherever known.

    If it is not, and the variants `must_settle`, the cohort is refused.
    """
    is_open = ref_allele == RefAllele.EITHER
    if not is_open.any():
        return
    n_effect_is_ref = int(matches.swapped.sum() + np.sum(ref_allele == RefAllele.EFFECT))
    n_known = int(np.sum(matches.index >= 0) + np.sum(ref_allele <= RefAllele.EFFECT))
    finding = f"the effect allele is REF at {n_effect_is_ref:,} of the {n_known:,} that show it"
    names_both_alleles = not (trained.other_allele == UNNAMED).any()
    if names_both_alleles and n_known and n_effect_is_ref <= MAX_SWAPPED_SHARE * n_known:
        ref_allele[is_open] = RefAllele.OTHER
        if must_settle and (n_effect_is_ref or n_known < MIN_VOTES):
            warn(
                "reference_allele_assumed",
                f"{key} lacks {is_open.sum():,} of a model's variants, which count as no copies. "
                f"That is wrong where the effect allele is REF. Of its other variants, {finding}. "
                f"To be sure, name the genome's FASTA file in `{key}.reference_genome`.",
            )
    elif must_settle:
        if not names_both_alleles:
            finding = "the model does not name all its other alleles"
        raise ConfigError(
            f"{key}.absent",
            f"the files do not tell which allele is REF at the {is_open.sum():,} variants that "
            f"this cohort lacks: {finding}.\nName the FASTA file of the genome against which it "
            f"was called in `{key}.reference_genome`.",
        )
