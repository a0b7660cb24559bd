"""The search of one training set for interactions between large loci, and for dominance at them.

Forward selection under the mixed model chooses up to 15 loci. Three families of terms are then
tested, each with Bonferroni's correction for its own size:

- the products of two chosen loci, and each one's dominance;
- the products of a chosen locus with any variant;
- the products of any two among the best variants of 1,000 windows, which finds a pair whose loci
  do nothing alone.

See `blend` in docs/mixed_models.md.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from genofit.models.bayes.doubtful import score_evidence
from genofit.models.gblup import scans
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.score_tests import ScoreTests
from genofit.models.interactions import (
    DOMINANCE,
    PRODUCT,
    PRODUCTS_WITH_DOMINANCE,
    Interaction,
    dosage_reader,
)
from genofit.study.genotypes import Genotypes

MIN_TRAINING_INDIVIDUALS = 50
N_WINDOWS = 1000
N_SHORTLISTED = 200  # of the windows' best variants, forward selection considers so many
MAX_LOCI = 15
MIN_LOCUS_CHI_SQUARE = 6.0  # lenient, as a locus that interacts may do little alone
N_PAIRS_OF_WINDOWS = 10  # that get an exact test
FAMILY_LEVEL = 0.015  # each family's chance of a false term, which is under 5% for all three
# A trait that has one term is likely to have more, and a false one then costs little beside it.
FAMILY_LEVEL_AFTER_A_FIND = 0.1
TIGHT_LINKAGE_R2 = 0.8
MAX_ROUNDS = 4
MAX_TERMS = 15
# Once a pair has passed, its dominance and its other products need only this.
FURTHER_FORM_CHI_SQUARE = 6.0
# A term must rest on so many individuals, counted as (Σ f²)² / Σ f⁴ for its values f.
MIN_EFFECTIVE_CARRIERS = 8
N_NEIGHBOURS = 25  # on each side, among which a pair's locus is placed
MOVES_OF_A_PAIR = 3  # its loci take turns
# A term that barely passes owes much to luck. It loses this share of its effect, and a term with
# twice the χ² a quarter as much.
SHRINKAGE_AT_THRESHOLD = 0.5


class Candidate(NamedTuple):
    """A term that may be tested, with the χ² that its family asks of it."""

    variants: tuple[int, int]
    powers: tuple[int, int]
    threshold: float


class FoundTerm(NamedTuple):
    """A term that has passed."""

    interaction: Interaction  # whose effect is yet to be estimated
    shrinkage: float  # the factor on that estimate


def find_interactions(genotypes: Genotypes, blup: Blup) -> list[FoundTerm]:
    """Return the interactions that the training set of a solved model of one trait supports."""
    [records] = blup.model.records
    genotyped = records.individuals[records.individuals < genotypes.n_samples]
    if len(genotyped) < MIN_TRAINING_INDIVIDUALS or not records.scale:
        return []
    search = _Search(genotypes.of_samples(genotyped), blup)
    for _ in range(MAX_ROUNDS):
        n_before = len(search.found)
        for candidate in search.promising_candidates():
            if len(search.found) < MAX_TERMS:
                search.consider(candidate)
        if len(search.found) in (n_before, MAX_TERMS):
            break
    return search.found


def _distinct_share(z: np.ndarray) -> float:
    """Return the share of some variants, in the genome's order, that count as tests of their own.

    One that is in tight linkage with the last that counted adds hardly any chance of a false term.
    """
    centred = z - z.mean(axis=1, keepdims=True)
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + scans.TINY)
    last = unit[0]
    n_distinct = 1
    for variant in unit[1:]:
        if (variant @ last) ** 2 < TIGHT_LINKAGE_R2:
            last = variant
            n_distinct += 1
    return n_distinct / len(z)


class _Search:
    """The loci and the terms that have been chosen so far."""

    def __init__(self, training: Genotypes, blup: Blup) -> None:
        self._training = training
        self._tests = ScoreTests(blup, training.n_samples)
        self._tests_without_loci = ScoreTests(blup, training.n_samples)
        self._read = dosage_reader(training)
        self._pool = scans.best_of_windows(training, self._tests.weighted_residuals(), N_WINDOWS)
        self._pool_z = self._z(self._pool)
        self._distinct_share = _distinct_share(self._pool_z[np.argsort(self._pool)])
        self._loci: list[int] = []
        self.found: list[FoundTerm] = []
        self._select_loci()

    def _z(self, variants: np.ndarray | list[int]) -> np.ndarray:
        """Return the training set's standardised genotypes, as these variants × individuals."""
        return self._training.subset(np.asarray(variants, int)).standardised(dtype=np.float32)

    def _threshold(self, n_tests: float) -> float:
        """Return the χ² that Bonferroni's correction asks of each of a family's tests."""
        level = FAMILY_LEVEL_AFTER_A_FIND if self.found else FAMILY_LEVEL
        return float(ndtri(level / (2 * max(n_tests, 1))) ** 2)

    def _select_loci(self) -> None:
        """Choose the largest loci one after another, each given those before it."""
        shortlist = self._tests.decorrelate(self._pool_z[:N_SHORTLISTED].T)
        for _ in range(MAX_LOCI):
            chi_squares = self._tests.chi_squares(shortlist)
            best = chi_squares.argmax()
            if chi_squares[best] < MIN_LOCUS_CHI_SQUARE:
                return
            self._tests.take_in(shortlist[:, best])
            self._loci.append(int(self._pool[best]))

    def promising_candidates(self) -> list[Candidate]:
        """Return the terms of all three families that may pass, the clearest first."""
        candidates = self._candidates_among_loci() + self._scanned_candidates()
        if not candidates:
            return []
        pairs = [each.variants for each in candidates]
        chi_squares = self._tests.chi_squares(*self._decorrelated(pairs))
        excess = chi_squares - [each.threshold for each in candidates]
        return [candidates[index] for index in np.argsort(-excess)[: np.sum(excess > 0)]]

    def _candidates_among_loci(self) -> list[Candidate]:
        """Return each pair of the chosen loci, and each one's dominance.

        The largest loci are the likeliest to interact. So a term's share of the family's level
        falls with the product of its loci's ranks.
        """
        ranks = list(itertools.combinations_with_replacement(range(len(self._loci)), 2))
        weights = [1 / ((first + 1) * (second + 1)) for first, second in ranks]
        return [
            Candidate(
                (self._loci[first], self._loci[second]),
                DOMINANCE if first == second else PRODUCT,
                self._threshold(n_tests=sum(weights) / weight),
            )
            for (first, second), weight in zip(ranks, weights, strict=True)
        ]

    def _scanned_candidates(self) -> list[Candidate]:
        """Return each chosen locus with its best partner, and the best pairs of windows."""
        residuals = self._tests.weighted_residuals()
        threshold = self._threshold((self._distinct_share * len(self._pool)) ** 2 / 2)
        candidates = [
            Candidate((int(self._pool[first]), int(self._pool[second])), PRODUCT, threshold)
            for first, second in scans.best_pairs(self._pool_z, residuals, N_PAIRS_OF_WINDOWS)
        ]
        if self._loci:
            # Variants lie closer than the windows' best do, so this share errs on the high side.
            n_variants = self._distinct_share * self._training.n_variants
            threshold = self._threshold(len(self._loci) * n_variants)
            partners = scans.best_partners(self._training, self._z(self._loci), residuals)
            for pair in zip(self._loci, partners.tolist(), strict=True):
                candidates.append(Candidate(pair, PRODUCT, threshold))
        return [each for each in candidates if each.variants[0] != each.variants[1]]

    def _decorrelated(self, pairs: list[tuple[int, int]]) -> tuple[np.ndarray, ...]:
        """Return the pairs' products, their first loci and their second, as the tests take them."""
        variants, places = np.unique(np.ravel(pairs), return_inverse=True)
        first, second = places.reshape(-1, 2).T
        z = self._z(variants).T
        loci = self._tests.decorrelate(z)
        products = self._tests.decorrelate(z[:, first] * z[:, second])
        return products, loci[:, first], loci[:, second]

    def consider(self, candidate: Candidate) -> None:
        """Take in the term if it passes, at the best variants nearby, and try its other forms."""
        found = self._test(candidate)
        if found is None:  # an earlier term may have explained it
            return
        if candidate.powers == DOMINANCE:
            self._take_in(found)
            return
        # The test has shown that there is a pair, and how clearly. It remains to place it.
        nearby = Candidate(self._best_nearby(candidate.variants), PRODUCT, candidate.threshold / 2)
        if placed := self._test(nearby):
            found = FoundTerm(placed.interaction, found.shrinkage)
        self._take_in(found)
        pair = found.interaction.variants
        further = [((variant, variant), DOMINANCE) for variant in pair]
        further += [(pair, powers) for powers in PRODUCTS_WITH_DOMINANCE]
        for variants, powers in further:
            if len(self.found) < MAX_TERMS and (
                found := self._test(Candidate(variants, powers, FURTHER_FORM_CHI_SQUARE))
            ):
                self._take_in(found)

    def _best_nearby(self, pair: tuple[int, int]) -> tuple[int, int]:
        """Return the pair with each locus in turn moved to the neighbour that fits best.

        A neighbour counts with its own effect as well as its product, since that is often larger.
        """
        tests = self._tests_without_loci
        fixed, moving = pair
        for _ in range(MOVES_OF_A_PAIR):
            stop = min(moving + N_NEIGHBOURS + 1, self._training.n_variants)
            neighbours = np.setdiff1d(np.arange(max(moving - N_NEIGHBOURS, 0), stop), [fixed])
            products, of_fixed, own = self._decorrelated([(fixed, each) for each in neighbours])
            fit = tests.chi_squares(own, of_fixed) + tests.chi_squares(products, of_fixed, own)
            fixed, moving = int(neighbours[fit.argmax()]), fixed
        return min(fixed, moving), max(fixed, moving)

    def _test(self, candidate: Candidate) -> FoundTerm | None:
        """Return the term if it passes in the very form that would be fitted, and else None.

        A product has heavy tails. So its χ² is cut by as much as normal noise overstates it.
        """
        interaction = Interaction.of_powers(candidate.variants, candidate.powers, self._read)
        if interaction is None:
            return None
        values = interaction.values(self._read)
        if np.sum(values**2) ** 2 < MIN_EFFECTIVE_CARRIERS * np.sum(values**4):
            return None
        term, first, second = np.hsplit(self._term_and_loci(interaction), 3)
        [chi_square] = self._tests.chi_squares(term, first, second)
        if_normal, if_random = score_evidence(values, self._tests.weighted_residuals())
        if if_random < if_normal:
            chi_square *= if_random / if_normal
        if chi_square <= candidate.threshold:
            return None
        luck = SHRINKAGE_AT_THRESHOLD * (candidate.threshold / chi_square) ** 2
        return FoundTerm(interaction, shrinkage=1 - luck)

    def _term_and_loci(self, interaction: Interaction) -> np.ndarray:
        """Return the decorrelated values of the term and of its two loci, as three columns."""
        dosages = [np.nan_to_num(self._read(variant)) for variant in interaction.variants]
        return self._tests.decorrelate(np.column_stack([interaction.values(self._read), *dosages]))

    def _take_in(self, found: FoundTerm) -> None:
        """Add the term to those found, and its variants to the chosen loci."""
        term, *loci = self._term_and_loci(found.interaction).T
        for variant, locus in zip(found.interaction.variants, loci, strict=True):
            if variant not in self._loci:
                self._tests.take_in(locus)
                self._loci.append(variant)
        self._tests.take_in(term, was_noise=True)
        self.found.append(found)
