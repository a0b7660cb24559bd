"""Whether optimal contributions gain more than truncation selection, at the same inbreeding.

One population is bred for ten generations in several ways: by optimal contributions, and by equal
use of the best few of each sex. All choose by the same plain GBLUP of the living generation.
Inbreeding is the true identity by descent, which no method sees.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from genofit.breeding.coancestry import genomic_coancestry
from genofit.breeding.contributions import ContributionProblem
from verification.check import Check, runs_of
from verification.features import Scenario
from verification.measurement import Measurement
from verification.meiosis import Loci
from verification.outcomes import CONFIDENCE, Outcome, at_least, of

N_GENERATIONS = 10
N_ANIMALS = 120  # in each generation, half of each sex
N_LOCI = 600
N_CAUSAL = 200  # of the loci; only the others are markers
N_CHROMOSOMES = 10
MAX_COANCESTRY = 0.025
# So many of each sex are used under truncation. Their inbreeding lies on both sides of the plan's,
# in steps so short that the gain can be read off a straight line between two.
TRUNCATED_PARENTS = (6, 8, 10, 12, 15, 20)

IS_MALE = np.arange(N_ANIMALS) % 2 == 0
# It takes breeding values and the markers' dosages, and gives each animal's contribution.
Selection = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Founders(NamedTuple):
    """The first generation. Later ones are mosaics of its haplotypes."""

    loci: Loci
    alleles: np.ndarray  # haplotypes × loci
    effects: np.ndarray  # of the causal loci, for a genetic SD of 1


class Progress(NamedTuple):
    """Where the last generation stands."""

    inbreeding: float
    gain: float  # in the founders' genetic SDs


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield the gain by optimal contributions, with truncation's at that inbreeding as `truth`."""
    founders = _founders(rng)
    optimal = _breed(founders, _optimal_contributions, rng)
    truncated = [_breed(founders, partial(_truncation, count), rng) for count in TRUNCATED_PARENTS]
    inbreeding, gain = np.array(sorted(truncated)).T
    gain_by_truncation = np.interp(optimal.inbreeding, inbreeding, gain)
    detail = f"F {optimal.inbreeding:.3f}, against {inbreeding[0]:.3f} to {inbreeding[-1]:.3f}"
    yield Measurement("gain_of_ten_generations", optimal.gain, gain_by_truncation, detail=detail)


def _founders(rng: np.random.Generator) -> Founders:
    """Return unrelated founders, with a trait."""
    alleles = (rng.random((2 * N_ANIMALS, N_LOCI)) < rng.uniform(0.1, 0.9, N_LOCI)).astype(float)
    effects = rng.normal(size=N_CAUSAL)
    effects /= np.sqrt(2) * (alleles[:, :N_CAUSAL] @ effects).std()
    return Founders(Loci.at_random(N_LOCI, N_CHROMOSOMES, rng), alleles, effects)


def _breed(founders: Founders, select: Selection, rng: np.random.Generator) -> Progress:
    """Return the progress of ten generations of this selection, with random mating."""
    # Each allele is known by the founders' haplotype that it comes from: animals × 2 × loci.
    origin = np.repeat(np.arange(2 * N_ANIMALS).reshape(N_ANIMALS, 2, 1), N_LOCI, axis=2)
    first_mean = (_dosages(founders, origin)[:, :N_CAUSAL] @ founders.effects).mean()
    for _ in range(N_GENERATIONS):
        causal, markers = np.split(_dosages(founders, origin), [N_CAUSAL], axis=1)
        phenotype = causal @ founders.effects + rng.normal(size=N_ANIMALS)
        contributions = select(_gblup(markers, phenotype), markers)
        gametes = []
        for is_of_sex in (IS_MALE, ~IS_MALE):
            parents = rng.permutation(_allot_offspring(2 * contributions * is_of_sex, rng))
            strands = founders.loci.strands(N_ANIMALS, rng)
            gametes.append(np.where(strands, origin[parents, 1], origin[parents, 0]))
        origin = np.stack(gametes, axis=1)
    last_mean = (_dosages(founders, origin)[:, :N_CAUSAL] @ founders.effects).mean()
    return Progress(np.mean(origin[:, 0] == origin[:, 1]), gain=last_mean - first_mean)


def _dosages(founders: Founders, origin: np.ndarray) -> np.ndarray:
    """Return the dosages, as animals × loci."""
    return founders.alleles[origin, np.arange(N_LOCI)].sum(axis=1)


def _gblup(markers: np.ndarray, phenotype: np.ndarray) -> np.ndarray:
    """Return breeding values by GBLUP, with the founders' heritability of one half."""
    centred = markers - markers.mean(axis=0)
    kinship = centred @ centred.T / centred.var(axis=0).sum()
    return kinship @ np.linalg.solve(kinship + np.eye(N_ANIMALS), phenotype - phenotype.mean())


def _allot_offspring(shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a parent for each offspring, in numbers that are within one of their shares."""
    evenly_spaced = (np.arange(N_ANIMALS) + rng.random()) / N_ANIMALS
    return np.searchsorted(np.cumsum(shares), evenly_spaced)


def _optimal_contributions(breeding_values: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Return the contributions that genofit would write."""
    frequency = markers.mean(axis=0) / 2
    coancestry = genomic_coancestry(markers.T.__getitem__, N_ANIMALS, frequency, ploidy=2)
    return ContributionProblem(breeding_values, coancestry, IS_MALE).solve(MAX_COANCESTRY)


def _truncation(count: int, breeding_values: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Return equal contributions from the best `count` animals of each sex."""
    contributions = np.zeros(N_ANIMALS)
    for is_of_sex in (IS_MALE, ~IS_MALE):
        best = np.argsort(np.where(is_of_sex, -breeding_values, np.inf))[:count]
        contributions[best] = 0.5 / count
    return contributions


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome for the mean lead over truncation. It counts only if beyond chance."""
    gains = of(rows, "gain_of_ten_generations")
    leads = gains.value - gains.truth
    margin = np.inf
    if len(leads) > 1:
        margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(leads) - 1) * leads.sem()
    by_chance = (leads.mean() - margin, leads.mean() + margin)
    name = "lead of optimal contributions after ten generations, in genetic SDs"
    yield Outcome(name, leads.mean(), len(leads), at_least(0), by_chance, is_precise=False)


CHECK = Check(runs_of(measure, per_replicate=4), judge)
