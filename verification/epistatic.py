"""Crosses and outbred cohorts whose trait has pairs of loci that interact."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from genofit.in_process import Columns, StudyResults, run_study
from verification.meiosis import Loci

POPULATIONS = ("f2", "inbred", "outbred")
# The product of the allele counts; that of the centred counts, whose loci do nothing alone; and a
# locus that acts only where the other is not homozygous for its first allele.
PATTERNS = ("product", "pure", "masking")
N_CHROMOSOMES = 8
N_FOUNDER_HAPLOTYPES = 32  # of an outbred cohort
MOSAIC_SCALE = 8  # its haplotypes have so many times the crossovers of one meiosis
ADDITIVE_SHARE = 0.3
N_SMALL_LOCI = 100
LEAST_CAUSAL_SD = 0.55


@dataclass(frozen=True)
class EpistaticStudy:
    """Genotypes and a trait. The first `n_training` samples train, and the others are tested."""

    calls: np.ndarray  # samples × variants
    chromosome: np.ndarray
    pairs: np.ndarray  # pairs × 2 variants
    pair_values: np.ndarray  # samples × pairs: what each pair adds, with its own loci's effects
    y: np.ndarray
    n_training: int
    pattern: str

    def interaction_share(self) -> float:
        """Return the share of the trait's variance in what the pairs' dosages do not explain."""
        loci = np.column_stack([np.ones(len(self.y)), self.calls[:, self.pairs.ravel()]])
        total = self.pair_values.sum(axis=1)
        residuals = total - loci @ np.linalg.lstsq(loci, total, rcond=None)[0]
        return float(residuals.var() / self.y.var())

    def true_terms(self) -> Iterator[np.ndarray]:
        """Yield each pair's two dosages and their product, and any dominance that it has."""
        for first, second in self.calls.T[self.pairs]:
            yield from (first, second, first * second)
            if self.pattern == "masking" and (first == 1).any():
                yield from (first**2, first**2 * second)

    def run(self, is_told: bool = False) -> StudyResults:
        """Fit `blend` once. If it `is_told` the pairs, their true terms are its covariates."""
        everyone = np.arange(len(self.y))
        told = {f"term{number}": values for number, values in enumerate(self.true_terms())}
        settings = {
            "phenotypes": {"file": Columns.of_samples(everyone, y=self.y)},
            "covariates": {"file": Columns.of_samples(everyone, **told)}
            if is_told and told
            else {},
            "validation": {"folds": 0, "test": Columns.of_samples(everyone[self.n_training :])},
            "models": {"blend": {}},
        }
        return run_study(self.calls, settings, self.chromosome)


def simulate(
    rng: np.random.Generator,
    population: str,
    pattern: str,
    n_pairs: int,
    n_training: int = 500,
    n_test: int = 500,
    n_variants: int = 400,
) -> EpistaticStudy:
    """Return a study whose pairs explain 20%, 30% or 40% of the trait, and small loci 30%."""
    chromosome = np.sort(rng.integers(N_CHROMOSOMES, size=n_variants))
    cm = rng.uniform(0, 100, n_variants)
    loci = Loci(chromosome, cm[np.lexsort((cm, chromosome))])
    calls = _calls(population, loci, n_training + n_test, rng)

    small = calls[:, rng.choice(n_variants, N_SMALL_LOCI)] @ rng.normal(size=N_SMALL_LOCI)
    y = np.sqrt(ADDITIVE_SHARE) * small / small.std()
    is_common = calls.std(axis=0) > LEAST_CAUSAL_SD
    chosen = [
        rng.choice(np.flatnonzero(is_common & (chromosome == number)))
        for number in rng.permutation(N_CHROMOSOMES)[: 2 * n_pairs]
    ]
    pairs = np.array(chosen, int).reshape(n_pairs, 2)
    share_of_pairs = 0.1 * (n_pairs + 1) if n_pairs else 0.0
    values = _pair_values(pattern, calls[:, pairs[:, 0]], calls[:, pairs[:, 1]])
    values *= rng.choice([-1, 1], n_pairs) * np.sqrt(share_of_pairs / max(n_pairs, 1))
    y += values.sum(axis=1)
    y += np.sqrt(1 - ADDITIVE_SHARE - share_of_pairs) * rng.normal(size=len(y))
    return EpistaticStudy(calls, chromosome, pairs, values, y, n_training, pattern)


def _calls(population: str, loci: Loci, n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Return samples × variants of an F₂, of doubled haploids, or of an outbred cohort."""
    if population == "inbred":
        return 2.0 * loci.strands(n_samples, rng)
    if population == "f2":
        return loci.strands(n_samples, rng).astype(float) + loci.strands(n_samples, rng)
    n_variants = len(loci.cm)
    frequency = rng.uniform(0.05, 0.95, n_variants)
    founders = rng.random((N_FOUNDER_HAPLOTYPES, n_variants)) < frequency
    distance = np.abs(np.diff(loci.cm, prepend=np.inf)) / 100
    switches = rng.random((2 * n_samples, n_variants)) > np.exp(-MOSAIC_SCALE * distance)
    drawn = rng.integers(N_FOUNDER_HAPLOTYPES, size=(2 * n_samples, n_variants + 1))
    founder = np.take_along_axis(drawn, switches.cumsum(axis=1), axis=1)
    haplotypes = founders[founder, np.arange(n_variants)].astype(float)
    return haplotypes[:n_samples] + haplotypes[n_samples:]


def _pair_values(pattern: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return each pair's values with a variance of 1, given its loci's calls as samples × pairs."""
    if pattern == "product":
        values = first * second
    elif pattern == "pure":
        values = (first - first.mean(axis=0)) * (second - second.mean(axis=0))
    else:
        values = (first > 0) * (second - 1)
    return (values - values.mean(axis=0)) / values.std(axis=0)
