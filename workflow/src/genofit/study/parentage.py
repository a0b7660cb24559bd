"""Whether genotypes contradict the parents that a pedigree records.

An offspring and its parent cannot be opposite homozygotes, and an offspring cannot have an allele
that both its parents lack. The first rule is applied only if neither is inbred: a line that was
selfed from a cross is often recorded under the parents of that cross, and is then opposite to each.

Where genotypes have so many errors that true parents conflict too, an offspring must also resemble
its parents far less than is usual.
"""

from typing import NamedTuple

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.notices import SampleIds, warn
from genofit.study.genotypes import Genotypes
from genofit.study.pedigree import StudyPedigree
from genofit.study.relatives import spread_markers
from genofit.tables.pedigree.descent import UNKNOWN, parents_within

# Errors of genotyping make under 1% of common variants conflict, and a stranger about 7%.
MOST_CONFLICT_SHARE = 0.02
FEWEST_CONFLICTS = 5  # so that a few errors among few variants decide nothing
# An individual is inbred with under this share of the heterozygotes that random mating would give.
INBRED_HETEROZYGOSITY = 0.6
SURE_DOSAGE_ERROR = 0.1  # a dosage is taken for a call if it is this close to one
OFFSPRING_AT_ONCE = 1000

# Genotypes are noisy if, among enough offspring, the median one has this share of conflicts,
FEWEST_TO_JUDGE_NOISE = 20
NOISY_CONFLICT_SHARE = 0.01
# and yet this correlation with its parents, which is 0.5 for a true one and 0 for a stranger.
LEAST_USUAL_CORRELATION = 0.3
# A contradiction then needs a correlation below this share of the median one.
MOST_RELATIVE_CORRELATION = 0.45
MOST_NAMED = 5


class Contradiction(NamedTuple):
    """An offspring whose genotypes rule out a recorded parent, or the two parents together."""

    offspring: int  # an index among the study's individuals
    parents: tuple[int, ...]
    n_compared: int  # variants
    n_conflicts: int


class _Alleles(NamedTuple):
    """What is sure of some samples' alleles, as masks of variants × samples."""

    is_called: np.ndarray
    has_only_effect_allele: np.ndarray
    has_only_other_allele: np.ndarray

    @classmethod
    def of(cls, dosages: np.ndarray, ploidy: int) -> "_Alleles":
        """Return the masks, given dosages that are negative where missing."""
        is_called = dosages >= 0
        if dosages.dtype.kind == "f":
            is_called &= np.abs(dosages - np.rint(dosages)) <= SURE_DOSAGE_ERROR
        return cls(
            is_called,
            has_only_effect_allele=is_called & (dosages > ploidy - 0.5),
            has_only_other_allele=is_called & (dosages < 0.5),
        )


class _Comparisons(NamedTuple):
    """Offspring compared with one parent each, or with both. Each array has a row for each."""

    offspring: np.ndarray
    parents: np.ndarray  # offspring × 1, or × 2
    n_compared: np.ndarray
    n_conflicts: np.ndarray
    correlation: np.ndarray  # of its standardised genotypes with the mean of the parents'

    @property
    def conflict_share(self) -> np.ndarray:
        return np.asarray(self.n_conflicts / np.maximum(self.n_compared, 1))

    @property
    def are_noisy(self) -> bool:
        """Whether the usual offspring resembles its parents, and yet often conflicts with them."""
        return bool(
            len(self.offspring) >= FEWEST_TO_JUDGE_NOISE
            and np.median(self.conflict_share) >= NOISY_CONFLICT_SHARE
            and np.median(self.correlation) >= LEAST_USUAL_CORRELATION
        )

    def contradictions(self) -> list[Contradiction]:
        """Return the comparisons that rule the parents out."""
        rules_out = self.conflict_share >= MOST_CONFLICT_SHARE
        rules_out &= self.n_conflicts >= FEWEST_CONFLICTS
        if self.are_noisy:
            rules_out &= self.correlation < MOST_RELATIVE_CORRELATION * np.median(self.correlation)
        return [
            Contradiction(
                offspring=int(self.offspring[row]),
                parents=tuple(self.parents[row].tolist()),
                n_compared=int(self.n_compared[row]),
                n_conflicts=int(self.n_conflicts[row]),
            )
            for row in np.flatnonzero(rules_out)
        ]


def check_parentage(
    genotypes: Genotypes, is_autosomal: np.ndarray, pedigree: StudyPedigree
) -> list[Contradiction]:
    """Warn of the contradictions among the genotyped individuals, and return them in their order.

    `is_autosomal` is a mask of the variants. A son has no X from his sire, so only those count.
    """
    parents = parents_within(pedigree.whole.parents, pedigree.members[: genotypes.n_samples])
    autosomal = genotypes.subset(np.flatnonzero(is_autosomal))
    markers = autosomal.subset(spread_markers(autosomal))
    if not markers.n_variants or (parents == UNKNOWN).all():
        return []
    dosages = markers.read()
    is_outbred = _outbred(markers, dosages)

    offspring, role = np.nonzero((parents != UNKNOWN) & is_outbred[:, None] & is_outbred[parents])
    pairs = _compare(markers, dosages, offspring, parents[offspring, role, None])
    contradictions = pairs.contradictions()
    needs_trio = (parents != UNKNOWN).all(axis=1)
    needs_trio[[contradiction.offspring for contradiction in contradictions]] = False
    trios = _compare(markers, dosages, np.flatnonzero(needs_trio), parents[needs_trio])
    contradictions = sorted({*contradictions, *trios.contradictions()})

    if pairs.are_noisy or trios.are_noisy:
        _warn_of_noise(pairs if pairs.are_noisy else trios)
    _warn_of_contradictions(contradictions, pedigree)
    return contradictions


def _outbred(markers: Genotypes, dosages: np.ndarray) -> np.ndarray:
    """Return a mask of the samples that have about as many heterozygotes as random mating gives."""
    alleles = _Alleles.of(dosages, markers.store.ploidy)
    is_homozygous = alleles.has_only_effect_allele | alleles.has_only_other_allele
    n_called = alleles.is_called.sum(axis=0)
    n_heterozygous = n_called - is_homozygous.sum(axis=0)
    n_expected = n_called * np.mean(2 * markers.frequency * (1 - markers.frequency))
    return np.asarray(n_heterozygous >= INBRED_HETEROZYGOSITY * n_expected)


def _compare(
    markers: Genotypes, dosages: np.ndarray, offspring: np.ndarray, parents: np.ndarray
) -> _Comparisons:
    """Compare each offspring with its row of `parents`. `dosages` is markers × samples."""
    counts = np.empty((2, len(offspring)), int)
    correlation = np.empty(len(offspring))
    for batch in slices(len(offspring), OFFSPRING_AT_ONCE):
        family = [dosages[:, samples] for samples in (offspring[batch], *parents[batch].T)]
        child, *of_parents = (_Alleles.of(member, markers.store.ploidy) for member in family)
        counts[:, batch] = _count_conflicts(child, of_parents)
        child_z, *parents_z = (markers.standardise(member, np.float32) for member in family)
        correlation[batch] = _column_correlations(child_z, np.mean(parents_z, axis=0))
    n_compared, n_conflicts = counts
    return _Comparisons(offspring, parents, n_compared, n_conflicts, correlation)


def _count_conflicts(child: _Alleles, parents: list[_Alleles]) -> tuple[np.ndarray, np.ndarray]:
    """Return for each child how many variants it can be compared at, and how many conflict."""
    is_compared = child.is_called & np.all([parent.is_called for parent in parents], axis=0)
    all_only_effect = np.all([parent.has_only_effect_allele for parent in parents], axis=0)
    all_only_other = np.all([parent.has_only_other_allele for parent in parents], axis=0)
    if len(parents) == 1:
        conflicts = all_only_effect & child.has_only_other_allele
        conflicts |= all_only_other & child.has_only_effect_allele
    else:
        conflicts = all_only_effect & ~child.has_only_effect_allele
        conflicts |= all_only_other & ~child.has_only_other_allele
    return is_compared.sum(axis=0), np.sum(conflicts & is_compared, axis=0)


def _column_correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the cosine of each column of one matrix with the same column of another, or 0."""
    lengths = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return np.asarray(np.sum(first * second, axis=0) / np.where(lengths > 0, lengths, np.inf))


def _warn_of_noise(comparisons: _Comparisons) -> None:
    """Warn that the usual offspring has too many conflicts for a strict check of its parents."""
    usual_share = np.median(comparisons.conflict_share)
    warn(
        "noisy_parentage",
        f"Offspring resemble their recorded parents, but typically {usual_share:.1%} of their "
        "genotypes cannot have come from them. So the genotypes seem to have many errors, and the "
        "check of the pedigree finds only a recorded parent that is hardly related.",
    )


def _warn_of_contradictions(contradictions: list[Contradiction], pedigree: StudyPedigree) -> None:
    """Warn of the offspring, if any, whose genotypes contradict their recorded parents."""
    if not contradictions:
        return
    iids = pedigree.member_iids
    offspring = dict.fromkeys(contradiction.offspring for contradiction in contradictions)
    worst = max(contradictions, key=lambda pair: pair.n_conflicts / pair.n_compared)
    warn(
        "parents_contradicted",
        f"{pedigree.whole.path}: the genotypes contradict a recorded parent of {len(offspring):,} "
        "of the individuals (",
        SampleIds(iids[list(offspring)], MOST_NAMED),
        "). For example, ",
        SampleIds([iids[worst.offspring]]),
        " conflicts with ",
        SampleIds(iids[list(worst.parents)]),
        f" at {worst.n_conflicts / worst.n_compared:.1%} of the variants compared. The pedigree is "
        "used as it is. selection/parentage.tsv lists them all: correct each parent or write 0, or "
        "remove a sample that was mixed up.",
    )
