"""Finds the trained variants in another cohort, the target, and which of their alleles it counts.

Every trained variant is paired with each row of the target that shares its position or ID. Pairs
whose alleles do not fit are dropped, the best remaining one is kept, and its strand is settled.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.genotypes.matching.alleles import (
    UNNAMED,
    AlleleRelation,
    has_nucleotides,
    is_padded_indel,
    relate,
    with_other_alleles,
)
from genofit.genotypes.matching.match_outcomes import (
    ABSENT,
    NO_CHROMOSOME,
    NO_KEY,
    NO_STRAND,
    NOT_UNIQUE,
    OTHER_ALLELES,
    Matches,
    likely_cause,
    matched_outcomes,
    spelled_out,
)
from genofit.genotypes.matching.matrix_alleles import labelled_alike, without_unstated_alleles
from genofit.genotypes.matching.reference import take_absent_as_reference
from genofit.genotypes.matching.sites import written_alike
from genofit.genotypes.matching.strands import breaks_the_order, orient, stray_flips
from genofit.genotypes.matching.variant_keys import VariantKeys, equal_pairs, shared_keys
from genofit.genotypes.variants import NO_ID, Variants
from genofit.notices import warn

BUILD_SYNONYMS = {"hg18": "ncbi36", "hg19": "grch37", "hg38": "grch38"}

# What counts against a pair, when a trained variant has several. Each outweighs all those below it.
OTHER_ID_PENALTY = 8
ONE_ALLELE_PENALTY = 4
FLIP_PENALTY = 2
SWAP_PENALTY = 1
N_PENALTY_LEVELS = 16


@dataclass(frozen=True, eq=False)
class CandidatePairs:
    """Trained and target variants that may be the same. Every array has one entry per pair."""

    trained_rows: np.ndarray
    target_rows: np.ndarray
    same_site: np.ndarray
    same_id: np.ndarray  # also true where neither has an ID
    trained_has_id: np.ndarray


def match_as_asked(
    trained: Variants, target: Variants, settings: Mapping[str, Any], build: str | None, key: str
) -> Matches:
    """Match a model's variants, which are on this genome `build`, as a cohort's `settings` ask.

    Under `absent: reference`, the variants that the target lacks get rows too; see reference.py.
    `key` is the cohort's key in the config, for messages.
    """
    matches = match_variants(trained, target, match_key(settings, build, key))
    if settings["absent"] == "reference":
        take_absent_as_reference(matches, trained, target, settings["reference_genome"], key)
    return matches


def match_key(settings: Mapping[str, Any], build: str | None, key: str) -> str:
    """Return what to match by, for a cohort with these `settings` and a model on this `build`.

    It is the cohort's `match_by`, unless the two are known to be on different genome builds. Then
    it is "id", with a warning, and a request for "position" is refused.
    """
    cohort_build = settings["genotype_options"]["build"]
    if not build or not cohort_build or standard_build(build) == standard_build(cohort_build):
        return settings["match_by"]
    if settings["match_by"] == "position":
        raise ConfigError(
            f"{key}.match_by",
            f"this cohort is on {cohort_build}, and a model on {build}, so their positions differ."
            "\nWrite `match_by: id`, or lift the cohort over.",
        )
    warn(
        "builds_differ",
        f"{key} is on {cohort_build}, and a model on {build}, so they are matched by ID.",
    )
    return "id"


def standard_build(build: str) -> str:
    """Return one name for all those of a genome build, such as grch37 for hg19 or GRCh37.p13."""
    without_patch = re.sub(r"\.p\d+$", "", build.lower())
    return BUILD_SYNONYMS.get(without_patch, without_patch)


def match_variants(trained: Variants, target: Variants, match_by: str = "auto") -> Matches:
    """Return each trained variant's row in the target, matched by "position", "id" or "auto".

    "auto" is by position if most variants on both sides have one, and have nucleotides for alleles.
    """
    trained, target = labelled_alike(trained, target)
    trained_keys, target_keys = shared_keys(trained, target)
    if match_by == "auto":
        are_mapped = _is_mostly_mapped(trained_keys) and _is_mostly_mapped(target_keys)
        by_position = are_mapped and has_nucleotides(trained) and has_nucleotides(target)
        match_by = "position" if by_position else "id"

    # Each stage gives the variants that reach it the outcome of going no further.
    outcome = _outcomes_without_partner(trained_keys, target_keys, match_by)
    pairs = _candidate_pairs(trained_keys, target_keys, match_by)
    outcome[pairs.trained_rows] = OTHER_ALLELES

    paired_trained, paired_target = written_alike(
        trained, pairs.trained_rows, target, pairs.target_rows
    )
    paired_trained, paired_target = without_unstated_alleles(paired_trained, paired_target)
    is_inferred = paired_trained.other_allele == UNNAMED
    relation = relate(with_other_alleles(paired_trained, paired_target), paired_target)
    is_out_of_order = breaks_the_order(relation, trained_keys.chrom[pairs.trained_rows])
    is_mirrored = _is_mirrored_indel(paired_trained, paired_target, relation, is_out_of_order)
    del paired_trained, paired_target
    is_usable = relation.fits & ~is_mirrored
    is_usable &= ~_is_another_indel(pairs, relation, is_usable)
    is_usable &= ~stray_flips(relation, is_usable & is_inferred)
    outcome[pairs.trained_rows[is_usable]] = NOT_UNIQUE

    is_usable &= _is_identified(pairs, is_usable)
    best = _best_pairs(pairs, relation, is_usable)
    trained_rows = pairs.trained_rows[best]
    target_rows = pairs.target_rows[best]
    relation = relation.take(best)

    chrom = trained_keys.chrom[trained_rows]
    swapped, flipped, is_known = orient(relation, chrom, trust_order=not is_inferred.any())
    outcome[trained_rows] = matched_outcomes(swapped, flipped)
    outcome[trained_rows[~is_known & relation.palindromic]] = NO_STRAND
    outcome[trained_rows[~is_known & ~relation.palindromic]] = OTHER_ALLELES

    matches = Matches(np.full(len(trained), -1), np.zeros(len(trained), bool), outcome, match_by)
    matches.index[trained_rows[is_known]] = target_rows[is_known]
    matches.swapped[trained_rows[is_known]] = swapped[is_known]
    return matches


def _is_mostly_mapped(keys: VariantKeys) -> bool:
    """Return whether more than half of the variants have a chromosome and a position."""
    return keys.has_position.sum() > len(keys.has_position) / 2


def _outcomes_without_partner(trained: VariantKeys, target: VariantKeys, by: str) -> np.ndarray:
    """Return the outcome that each trained variant has if no row of the target pairs with it."""
    outcome = np.full(len(trained.id), ABSENT, object)
    if by == "position":
        is_on_shared_chromosome = np.isin(trained.chrom, np.unique(target.chrom))
        outcome[trained.has_position & ~is_on_shared_chromosome] = NO_CHROMOSOME
    outcome[~trained.has_position & ~trained.has_id] = NO_KEY
    return outcome


def _candidate_pairs(trained: VariantKeys, target: VariantKeys, by: str) -> CandidatePairs:
    """Return all pairs of a trained and a target variant with the same "position", or "id".

    The other key serves only variants that lack the chosen one: IDs pair two variants of which
    either has no position, and positions pair two that both have no ID.
    """
    if by == "position":
        trained_has_only_id = trained.has_id & ~trained.has_position
        trained_has_both = trained.has_id & trained.has_position
        target_has_only_id = target.has_id & ~target.has_position
        groups = [
            equal_pairs(trained.site, trained.has_position, target.site, target.has_position),
            equal_pairs(trained.id, trained_has_only_id, target.id, target.has_id),
            equal_pairs(trained.id, trained_has_both, target.id, target_has_only_id),
        ]
    else:
        trained_has_only_site = trained.has_position & ~trained.has_id
        target_has_only_site = target.has_position & ~target.has_id
        groups = [
            equal_pairs(trained.id, trained.has_id, target.id, target.has_id),
            equal_pairs(trained.site, trained_has_only_site, target.site, target_has_only_site),
        ]
    trained_rows, target_rows = np.hstack(groups)
    return CandidatePairs(
        trained_rows,
        target_rows,
        same_site=trained.site[trained_rows] == target.site[target_rows],
        same_id=trained.id[trained_rows] == target.id[target_rows],
        trained_has_id=trained.has_id[trained_rows],
    )


def _is_mirrored_indel(
    trained: Variants, target: Variants, relation: AlleleRelation, is_out_of_order: np.ndarray
) -> np.ndarray:
    """Return a mask of the pairs of which one is an insertion, and the other a deletion.

    A>AT and AT>A have the same two alleles. Unless they share an ID, they are two variants if the
    pair `is_out_of_order` with all the SNPs, or if it is swapped and has two different rs numbers.
    """
    is_mirrored = np.zeros(len(trained), bool)
    is_suspect = relation.fits & ~relation.snp & (relation.swapped | is_out_of_order)
    for pair in np.flatnonzero(is_suspect):
        ids = {trained.id[pair], target.id[pair]}
        shares_an_id = len(ids) == 1 and NO_ID not in ids
        is_indel = is_padded_indel(target.effect_allele[pair], target.other_allele[pair])
        if is_indel and not shares_an_id:
            are_rs_numbers = all(name.startswith("rs") for name in ids)
            is_mirrored[pair] = is_out_of_order[pair] or are_rs_numbers
    return is_mirrored


def _is_another_indel(
    pairs: CandidatePairs, relation: AlleleRelation, is_usable: np.ndarray
) -> np.ndarray:
    """Return a mask of the pairs that look like a swapped indel, but are two different variants.

    An insertion A/AT and a deletion AT/A may share a position. A swap is therefore not believed
    without the same ID, if another trained variant fits that row of the target better.
    """
    shares_an_id = pairs.trained_has_id & pairs.same_id
    is_firm = is_usable & (shares_an_id | ~relation.swapped)
    target_is_taken = np.isin(pairs.target_rows, pairs.target_rows[is_firm])
    return ~relation.snp & relation.swapped & ~shares_an_id & target_is_taken


def _is_identified(pairs: CandidatePairs, is_usable: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs that share a position, or whose variants have no other partner.

    An ID alone identifies a variant only if it is unique among the usable pairs, on both sides.
    """
    partners_of_trained = np.bincount(pairs.trained_rows, weights=is_usable)
    partners_of_target = np.bincount(pairs.target_rows, weights=is_usable)
    trained_has_one = partners_of_trained[pairs.trained_rows] == 1
    target_has_one = partners_of_target[pairs.target_rows] == 1
    return pairs.same_site | (trained_has_one & target_has_one)


def _best_pairs(
    pairs: CandidatePairs, relation: AlleleRelation, is_usable: np.ndarray
) -> np.ndarray:
    """Return the index of the best usable pair of each trained variant that has one.

    The best has the lowest penalty. Where duplicates on both sides tie, the n-th copy among the
    trained variants takes the n-th copy in the target.
    """
    usable = np.flatnonzero(is_usable)
    trained_rows = pairs.trained_rows[usable]
    target_rows = pairs.target_rows[usable]
    penalty = np.zeros(len(usable), int)
    penalty[~pairs.same_id[usable]] += OTHER_ID_PENALTY
    penalty[relation.one_allele[usable]] += ONE_ALLELE_PENALTY
    penalty[relation.flipped[usable]] += FLIP_PENALTY
    penalty[relation.swapped[usable]] += SWAP_PENALTY

    # The pairs that tie for a variant are those with its row and the same penalty.
    target_copy = _rank_within_group(target_rows, trained_rows * N_PENALTY_LEVELS + penalty)
    trained_copy = _rank_within_group(trained_rows, target_rows * N_PENALTY_LEVELS + penalty)
    is_out_of_turn = target_copy != trained_copy

    order = np.lexsort((is_out_of_turn, penalty, trained_rows))
    _, first_of_each_variant = np.unique(trained_rows[order], return_index=True)
    return usable[order[first_of_each_variant]]


def _rank_within_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each value's rank, from 0, among the values that have the same group."""
    order = np.lexsort((values, groups))
    sorted_groups = groups[order]
    group_starts = np.searchsorted(sorted_groups, sorted_groups)
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - group_starts
    return ranks


def require_match(
    matches: Matches,
    trained: Variants,
    target: Variants,
    min_match: float,
    key: str,
    noun: str = "trained variants",
) -> None:
    """Refuse a cohort that holds less than the share `min_match` of the trained variants, or none.

    The error names the config `key`, calls the variants `noun`, and gives the likely cause.
    """
    n_matched = int((matches.index >= 0).sum())
    if n_matched and n_matched / len(trained) >= min_match:
        return
    losses = Counter(matches.outcome[matches.index < 0]).most_common()
    tally = "; ".join(f"{outcome}: {count:,}" for outcome, count in losses)
    cause = ""
    if losses:
        commonest_outcome, _ = losses[0]
        lost = trained.take(matches.outcome == commonest_outcome)
        cause = likely_cause(commonest_outcome, lost, target, matches.by)
    matched_by = "ID" if matches.by == "id" else "position"
    raise ConfigError(
        key,
        f"only {n_matched:,} of the {len(trained):,} {noun} match by {matched_by}, "
        f"and min_match is {min_match:g} ({tally}).\n{cause}",
    )


def unique_ids(variants: Variants) -> np.ndarray:
    """Return the variants' IDs, with each repeated or missing one made unique.

    Such an ID becomes chrom:pos:other:effect, followed by _2, _3 and so on if that is taken too.
    """
    if _are_surely_unique(variants.id):
        return variants.id
    ids = variants.id.copy()
    taken = {name for name, count in Counter(ids).items() if count == 1 and name != NO_ID}
    rows_to_rename = [row for row, name in enumerate(ids) if name not in taken]
    last_number_of_name: dict[str, int] = {}
    for row in rows_to_rename:
        plain_name = spelled_out(variants, row)
        name = plain_name
        while name in taken:
            number = last_number_of_name.get(plain_name, 1) + 1
            last_number_of_name[plain_name] = number
            name = f"{plain_name}_{number}"
        taken.add(name)
        ids[row] = name
    return ids


def _are_surely_unique(ids: np.ndarray) -> bool:
    """Return whether the IDs' hashes show that none is repeated or missing.

    That is the usual case, and sorted hashes take far less memory than a set of all the IDs.
    """
    hashes = np.sort(np.fromiter(map(hash, ids), np.int64, len(ids)))
    return bool((hashes[1:] != hashes[:-1]).all()) and hash(NO_ID) not in hashes
