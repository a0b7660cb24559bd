"""Finds the trained variants in another cohort, and which of their alleles it counts."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.variants import NO_ID, Variants
from genofit.scoring.alleles import UNNAMED, Relation, has_nucleotides, relate, with_other_alleles
from genofit.scoring.variant_keys import Keys, equal_pairs, shared_keys

log = logging.getLogger(__name__)

# Indexed by swapped + 2 × flipped.
MATCHED = np.array(
    ["matched", "alleles swapped", "strand flipped", "alleles swapped and strand flipped"], object
)
ABSENT = "not in the cohort"
AS_REFERENCE = "absent, taken as reference"
NO_CHROMOSOME = "chromosome not in the cohort"
NO_KEY = "no position or ID to match by"
OTHER_ALLELES = "other alleles"
NOT_UNIQUE = "ID is not unique"
NO_STRAND = "A/T or C/G with unknown strand"

MIN_WITNESSES = 20
MAX_DISSENT = 0.001  # real cohorts disagree on a few variants
MAX_STRAYS = 0.05
MAX_SWAPPED = 0.01
UNKNOWN = -1
SAME_BUILDS = {"hg18": "ncbi36", "hg19": "grch37", "hg38": "grch38"}


@dataclass(frozen=True, eq=False)
class Matches:
    """One entry per trained variant. Duplicates among them may share a row of the target."""

    index: np.ndarray  # the target's row, or -1
    swapped: np.ndarray  # the target counts the other allele: use ploidy - dosage
    outcome: np.ndarray
    by: str  # "position" or "id"


def match_key(settings: Mapping[str, Any], build: str | None, key: str) -> str:
    """`match_by` for a cohort with these `settings`, and a model of this genome build."""
    theirs = settings["genotype_options"]["build"]
    names = {re.sub(r"\.p\d+$", "", each.lower()) for each in (build, theirs) if each}
    if len({SAME_BUILDS.get(name, name) for name in names}) < 2:
        return settings["match_by"]
    if settings["match_by"] == "position":
        raise ConfigError(
            f"{key}.match_by",
            f"this cohort is on {theirs}, and a model on {build}, so their positions differ.\n"
            "Write `match_by: id`, or lift the cohort over.",
        )
    log.warning(f"{key} is on {theirs}, and a model on {build}, so they are matched by ID.")
    return "id"


def match_variants(trained: Variants, target: Variants, match_by: str = "auto") -> Matches:
    ours, theirs = shared_keys(trained, target)
    by = match_by
    if by == "auto":
        mapped = all(2 * keys.placed.sum() > len(keys.placed) for keys in (ours, theirs))
        by = "position" if mapped and has_nucleotides(trained) and has_nucleotides(target) else "id"
    outcome = np.full(len(trained), ABSENT, object)
    if by == "position":
        outcome[ours.placed & ~np.isin(ours.chrom, theirs.chrom)] = NO_CHROMOSOME
    outcome[~ours.placed & ~ours.named] = NO_KEY

    pairs = _candidates(ours, theirs, by)
    outcome[pairs[0]] = OTHER_ALLELES
    first, second = trained.take(pairs[0]), target.take(pairs[1])
    relation = relate(with_other_alleles(first, second), second)
    usable = relation.fits & ~_is_another_indel(pairs, relation, ours, theirs)
    usable &= ~_is_stray(relation, usable & (guessed := first.other_allele == UNNAMED))
    outcome[pairs[0, usable]] = NOT_UNIQUE
    usable &= _is_identified(pairs, usable, ours, theirs)
    best = _best_pairs(pairs, relation, usable, ours, theirs)

    (rows, found), relation = pairs[:, best], relation.take(best)
    swapped, flipped, known = _orient(relation, ours.chrom[rows], guessed.any())
    outcome[rows] = MATCHED[swapped + 2 * flipped]
    outcome[rows[~known]] = np.where(relation.palindromic[~known], NO_STRAND, OTHER_ALLELES)
    matches = Matches(np.full(len(trained), -1), np.zeros(len(trained), bool), outcome, by)
    matches.index[rows[known]] = found[known]
    matches.swapped[rows[known]] = swapped[known]
    return matches


def match_as_asked(
    trained: Variants, target: Variants, settings: Mapping[str, Any], build: str | None, key: str
) -> Matches:
    """As a cohort's `settings` ask. A variant taken as reference gets the row past the last."""
    found = match_variants(trained, target, match_key(settings, build, key))
    if settings["absent"] == "reference" and (absent := found.outcome == ABSENT).any():
        matched = found.index >= 0
        if (
            found.by != "position"
            or not matched.any()
            or found.swapped[matched].mean() > MAX_SWAPPED
            or (trained.other_allele == UNNAMED).any()
        ):
            raise ConfigError(
                f"{key}.absent",
                "`reference` needs variants that match by position, and a model whose other allele "
                f"is always REF. Here {found.swapped.sum():,} of {matched.sum():,} matched "
                "variants count REF.\nCall the cohort at every trained site, or remove this key.",
            )
        found.index[absent], found.outcome[absent] = len(target), AS_REFERENCE
    return found


def _candidates(ours: Keys, theirs: Keys, by: str) -> np.ndarray:
    """2 × pairs of rows. The other key serves only the variants that lack the chosen one."""
    if by == "position":
        groups = [
            (ours.site, ours.placed, theirs.site, theirs.placed),
            (ours.id, ours.named & ~ours.placed, theirs.id, theirs.named),
            (ours.id, ours.named & ours.placed, theirs.id, theirs.named & ~theirs.placed),
        ]
    else:
        groups = [
            (ours.id, ours.named, theirs.id, theirs.named),
            (ours.site, ours.placed & ~ours.named, theirs.site, theirs.placed & ~theirs.named),
        ]
    return np.hstack([equal_pairs(*group) for group in groups])


def _is_another_indel(
    pairs: np.ndarray, relation: Relation, ours: Keys, theirs: Keys
) -> np.ndarray:
    """An insertion A/AT and a deletion AT/A may share a position, and then neither is a swap."""
    same_id = ours.named[pairs[0]] & (ours.id[pairs[0]] == theirs.id[pairs[1]])
    claimed = pairs[1, relation.fits & (same_id | ~relation.swapped)]
    return ~relation.snp & relation.swapped & ~same_id & np.isin(pairs[1], claimed)


def _is_stray(relation: Relation, guessed: np.ndarray) -> np.ndarray:
    """A lone base fits any SNP on one strand. Where few need the other, they are other variants."""
    witness = guessed & relation.snp & ~relation.palindromic & ~relation.one_allele
    flipped = guessed & relation.flipped
    is_rare = (flipped & witness).sum() <= max(MIN_WITNESSES / 4, MAX_STRAYS * witness.sum())
    return flipped & is_rare


def _is_identified(pairs: np.ndarray, usable: np.ndarray, ours: Keys, theirs: Keys) -> np.ndarray:
    """An ID alone identifies a variant only if it is unique in both cohorts."""
    unique = [np.bincount(rows, usable)[rows] == 1 for rows in pairs]
    return (ours.site[pairs[0]] == theirs.site[pairs[1]]) | (unique[0] & unique[1])


def _best_pairs(
    pairs: np.ndarray, relation: Relation, usable: np.ndarray, ours: Keys, theirs: Keys
) -> np.ndarray:
    """One pair per trained variant. Among equals, the n-th copy takes the n-th copy."""
    kept = np.flatnonzero(usable)
    (rows, found), relation = pairs[:, kept], relation.take(kept)
    other_id = ours.id[rows] != theirs.id[found]
    cost = 8 * other_id + 4 * relation.one_allele + 2 * relation.flipped + relation.swapped
    out_of_turn = _turn(rows * 16 + cost, found) != _turn(found * 16 + cost, rows)
    order = np.lexsort((out_of_turn, cost, rows))
    return kept[order[np.unique(rows[order], return_index=True)[1]]]


def _turn(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rank of each value within its group."""
    order = np.lexsort((values, groups))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _orient(
    relation: Relation, chrom: np.ndarray, unordered: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Swapped, flipped, and whether they are known.

    The letters of an A/T or C/G variant do not tell. The other SNPs are the witnesses: they may
    agree on the strand, or on the order of the alleles. If on both, the two must give one answer.
    """
    witness = relation.snp & ~relation.palindromic & ~relation.one_allele
    strand = _consensus(relation.flipped, witness, chrom)
    # In a cohort of one, heterozygous calls keep their order where homozygous ones do not.
    on_strand = relation.snp & ~relation.palindromic & (relation.flipped == strand)
    order = _consensus(relation.swapped, witness | on_strand, chrom)
    if witness.sum() < MIN_WITNESSES or unordered:
        order[:] = UNKNOWN
    if not witness.any() and not relation.swapped[relation.palindromic].any():
        strand[relation.palindromic] = 0
    by_strand = np.where(strand == UNKNOWN, order, relation.swapped ^ (strand == 1))
    settled = (by_strand != UNKNOWN) & ((order == UNKNOWN) | (order == by_strand))
    swapped = np.where(relation.palindromic, by_strand == 1, relation.swapped)
    flipped = np.where(relation.palindromic, swapped != relation.swapped, relation.flipped)
    # Any single base fits a SNP on one strand or the other, so the fit alone proves nothing.
    dissents = (strand != UNKNOWN) & (flipped != (strand == 1))
    stray = relation.snp & relation.one_allele & dissents
    _warn_of_doubt(settled[relation.palindromic], witness.sum(), (witness & dissents).sum())
    return swapped, flipped, np.where(relation.palindromic, settled, ~stray)


def _consensus(votes: np.ndarray, witness: np.ndarray, chrom: np.ndarray) -> np.ndarray:
    """Per variant, what the witnesses on its chromosome agree on: 0, 1 or UNKNOWN.

    A chromosome with few of them follows the whole cohort. Dissent within chromosomes shows
    that variants were turned one by one, and then no chromosome is trusted.
    """
    yes, no = np.bincount(chrom, witness & votes), np.bincount(chrom, witness & ~votes)
    allowed = MAX_DISSENT * witness.sum()
    if not witness.any() or np.minimum(yes, no).sum() > allowed:
        return np.full(len(votes), UNKNOWN)
    overall = UNKNOWN if min(yes.sum(), no.sum()) > allowed else int(yes.sum() > no.sum())
    return np.where(yes + no >= MIN_WITNESSES, yes > no, overall)[chrom]


def _warn_of_doubt(settled: np.ndarray, n_witnesses: int, n_dissenting: int) -> None:
    if not settled.all():
        log.warning(
            "%d A/T and C/G variants are left out: the other variants do not show their strand.",
            (~settled).sum(),
        )
    if settled.any() and (n_witnesses < MIN_WITNESSES or n_dissenting):
        log.warning(
            "The strand of %d A/T and C/G variants rests on %d other variants, of which %d differ. "
            "Check that both cohorts report alleles on the same strand.",
            settled.sum(),
            n_witnesses,
            n_dissenting,
        )


def require_match(
    matches: Matches,
    trained: Variants,
    target: Variants,
    min_match: float,
    key: str,
    noun: str = "trained variants",
) -> None:
    """Refuse a cohort that holds too few of the trained variants, or none."""
    found = int((matches.index >= 0).sum())
    if found and found / len(trained) >= min_match:
        return
    reasons = Counter(matches.outcome[matches.index < 0]).most_common()
    counts = "; ".join(f"{reason}: {count:,}" for reason, count in reasons)
    cause = _likely_cause(reasons[0][0], matches, trained, target) if reasons else ""
    raise ConfigError(
        key,
        f"only {found:,} of the {len(trained):,} {noun} match by "
        f"{'ID' if matches.by == 'id' else 'position'}, and min_match is {min_match:g} "
        f"({counts}).\n{cause}",
    )


def _likely_cause(reason: str, matches: Matches, trained: Variants, target: Variants) -> str:
    lost = np.flatnonzero(matches.outcome == reason)
    ours, theirs = shared_keys(trained.take(lost), target)
    same_id = 2 * (ours.named & np.isin(ours.id, theirs.id)).sum() > len(lost)
    same_site = 2 * (ours.placed & np.isin(ours.site, theirs.site)).sum() > len(lost)
    sides = f"training has {_describe(trained, lost)}; this cohort has {_describe(target)}"
    subset = "train on the shared variants with variants.extract, or lower min_match."
    if reason == OTHER_ALLELES:
        return f"The alleles seem to be coded otherwise: {sides}. Use plink2 --update-alleles."
    if reason == NO_STRAND:
        return "The strands are mixed. Put both cohorts on one strand, or lower min_match."
    if reason in (NOT_UNIQUE, NO_KEY):
        return "Give the variants of both cohorts unique IDs, or positions."
    if reason == NO_CHROMOSOME:
        fix = "set match_by: id." if same_id else f"add their filesets, {subset}"
        return f"Chromosomes have other names, or are absent: {sides}. Rename them, or {fix}"
    if matches.by == "position" and same_id:
        return "The IDs agree but the positions do not: another genome build? Set match_by: id."
    if matches.by == "position":
        return (
            f"It may be on another genome build, or another array: {sides}. "
            f"Lift it over to the training build, {subset} If it is a VCF that lists only the "
            "sites where its samples differ from the reference, set `absent: reference`."
        )
    fix = "The positions agree: if they are a true map, set match_by: position."
    return f"It has other IDs: {sides}. " + (fix if same_site else f"Rename them, {subset}")


def _describe(variants: Variants, rows: np.ndarray | None = None) -> str:
    some = variants.take(np.arange(min(2, len(variants))) if rows is None else rows[:2])
    return ", ".join(f'"{some.id[row]}" ({_spelled_out(some, row)})' for row in range(len(some)))


def _spelled_out(variants: Variants, row: int) -> str:
    return (
        f"{variants.contigs[variants.contig[row]]}:{variants.position[row]}:"
        f"{variants.other_allele[row]}:{variants.effect_allele[row]}"
    )


def unique_ids(variants: Variants) -> np.ndarray:
    """Duplicate and `.` IDs become chrom:pos:other:effect, with _2, _3... if that is taken too."""
    hashes = np.sort(np.fromiter(map(hash, variants.id), np.int64, len(variants)))
    if (hashes[1:] != hashes[:-1]).all() and hash(NO_ID) not in hashes:
        return variants.id  # the usual case, which needs no set of them all
    ids = variants.id.copy()
    counts = Counter(ids)
    taken = {name for name, count in counts.items() if count == 1 and name != NO_ID}
    copies: Counter[str] = Counter()
    for row in [row for row, name in enumerate(ids) if name not in taken]:
        name = stem = _spelled_out(variants, row)
        while name in taken:
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        taken.add(name)
        ids[row] = name
    return ids
