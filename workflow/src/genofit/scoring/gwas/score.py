"""Joins the fits of a GWAS's chunks into one score, and warns of whatever casts doubt on it."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from genofit.notices import warn
from genofit.scoring.gwas import alignment, linkage
from genofit.scoring.gwas.alignment import AlignedGwas, tally_of_dropped
from genofit.scoring.gwas.chunk import ChunkPosterior
from genofit.study.genotypes import Genotypes
from genofit.wording import counted

log = logging.getLogger(__name__)

MIN_LINKAGE_SAMPLES = 1000
# A score is warned of if it has less than this share both of the GWAS and of the cohort's variants.
MIN_UNREMARKED_SHARE = 0.5
# Over this share of contradicted variants, the fault is more than a few stray rows.
MANY_CONTRADICTED = 0.005
# From this noise on, in the average chunk, the linkage is not that of the GWAS.
POOR_LINKAGE_NOISE = 0.05
# European peoples differ by up to about 0.01, and continents by 0.1.
OTHER_ANCESTRY_FST = 0.02
# Of this many statistics, some would be below 1 in size unless they were chosen by their p-values.
MIN_VARIANTS_TO_TELL_CHOICE = 50
# Sample sizes are warned of if their highest tenth is so many times their lowest.
UNEVEN_N_RATIO = 2.5
# A band is too narrow for variants that are this many times denser than it allows for.
TOO_DENSE = 3


@dataclass(frozen=True)
class GwasScore:
    """The score that a GWAS gives. The arrays have an entry for each kept variant."""

    weights: np.ndarray  # per copy of the effect allele, in the units of the file's effects
    outcome: np.ndarray  # an index into `alignment.OUTCOMES`
    variance_explained: float  # the share of the GWAS's trait that the weights claim to explain
    noise: float  # the mean of the chunks'
    n_diverged: int  # of the chunks, at their first attempt

    @property
    def is_used(self) -> np.ndarray:
        """A mask of the variants that have a weight."""
        return self.outcome == alignment.USED

    @classmethod
    def of(
        cls, gwas: AlignedGwas, genotypes: Genotypes, fits: Iterable[ChunkPosterior]
    ) -> "GwasScore":
        """Return the score, given the fit of each chunk in turn."""
        weights = np.zeros(genotypes.n_variants)
        outcome = gwas.outcome.copy()
        variance_explained = 0.0
        noise_levels = []
        n_diverged = 0
        for span, fit in zip(gwas.spans, fits, strict=True):
            variants = gwas.variants[span.core]
            n = gwas.n[span.core]
            core = span.core_within_flanks
            weights[variants] = fit.effects[core] / np.sqrt(n)
            variance_explained += float(np.sum(fit.explained[core] / n))
            if fit.is_abandoned:
                outcome[variants] = alignment.DIVERGED
            outcome[variants[~fit.is_used[core]]] = alignment.CONTRADICTED
            noise_levels.append(fit.noise)
            if fit.has_diverged:
                n_diverged += 1
        weights *= gwas.trait_sd / genotypes.scale
        return cls(weights, outcome, variance_explained, float(np.mean(noise_levels)), n_diverged)


def warn_of_doubts(name: str, gwas: AlignedGwas, score: GwasScore, n_samples: int) -> None:
    """Log what the score of the entry `name` rests on, and give each warning that applies to it.

    `n_samples` are the cohort's selected samples.
    """
    log.info(
        f"{score.is_used.sum():,} variants have weights, which explain "
        f"{score.variance_explained:.3g} of the GWAS's trait. "
        f"Noise beyond the linkage: {score.noise:.3f}. Fst: {gwas.fst:.3f}."
    )
    _warn_of_coverage(name, gwas)
    _warn_of_uneven_n(name, gwas.n)
    _warn_of_dropped(name, score.outcome)
    _warn_of_linkage(name, gwas, score, n_samples)
    _warn_of_divergence(name, score, len(gwas.spans))


def _warn_of_coverage(name: str, gwas: AlignedGwas) -> None:
    """Warn if the GWAS and the cohort share few variants, or only ones chosen by their p-values."""
    n_shared = int(np.sum(gwas.outcome != alignment.NOT_TESTED))
    if n_shared < MIN_UNREMARKED_SHARE * min(gwas.n_in_file, len(gwas.outcome)):
        warn(
            "gwas_few_variants",
            f'Only {n_shared:,} of the {gwas.n_in_file:,} variants of "{name}" are among the '
            f"{len(gwas.outcome):,} kept ones of `genotypes`, which weakens its score. Check that "
            "both have the same genome build, or the same IDs.",
        )
    if len(gwas.z) >= MIN_VARIANTS_TO_TELL_CHOICE and np.abs(gwas.z).min() > 1:
        warn(
            "gwas_top_variants_only",
            f'"{name}" seems to list only variants with small p-values, whose effects are '
            "overestimated. Its weights are then too large. Use the file of all tested variants.",
        )


def _warn_of_uneven_n(name: str, n: np.ndarray) -> None:
    """Warn if many variants were tested in far fewer people than others."""
    low, high = np.quantile(n, [0.1, 0.9])
    if high > UNEVEN_N_RATIO * low:
        warn(
            "gwas_uneven_n",
            f'The sample size of "{name}" varies among its variants: a tenth have at most '
            f"{low:,.0f}, and a tenth at least {high:,.0f}. Each counts by its own n, but the "
            "score is weaker than if all had been tested in everyone.",
        )


def _warn_of_dropped(name: str, outcome: np.ndarray) -> None:
    """Warn of the variants that the GWAS tested and the score leaves out, with any likely cause."""
    tally = tally_of_dropped(outcome)
    if not tally:
        return
    n_shared = np.sum(outcome != alignment.NOT_TESTED)
    n_dropped = n_shared - np.sum(outcome == alignment.USED)
    is_contradiction = np.isin(outcome, (alignment.OTHER_FREQUENCY, alignment.CONTRADICTED))
    cause = ""
    if is_contradiction.sum() > MANY_CONTRADICTED * n_shared:
        cause = (
            " So many contradictions mean that some alleles are mislabelled, or that `genotypes` "
            "has another ancestry than the GWAS. Mislabelled alleles with weak statistics go "
            "unnoticed, and weaken the score."
        )
    warn(
        "gwas_variants_dropped",
        f'The score of "{name}" leaves out {n_dropped:,} of the {n_shared:,} variants that it '
        f"shares with `genotypes` ({tally}).{cause}",
    )


def _warn_of_linkage(name: str, gwas: AlignedGwas, score: GwasScore, n_samples: int) -> None:
    """Warn if the cohort's samples or variants cannot give the linkage that the GWAS had."""
    if n_samples < MIN_LINKAGE_SAMPLES:
        warn(
            "gwas_few_linkage_samples",
            f'The linkage for "{name}" comes from only {counted(n_samples, "sample")}, which '
            f"weakens its score. Give `genotypes` at least {MIN_LINKAGE_SAMPLES:,} of the GWAS's "
            "ancestry. They need no phenotypes.",
        )
    advice = "Choose samples of the GWAS's ancestry with `samples.keep`, or use a panel of those."
    if gwas.fst > OTHER_ANCESTRY_FST:
        warn(
            "gwas_other_ancestry",
            f'The allele frequencies of "{name}" differ from those of `genotypes` as between '
            f"ancestries (Fst {gwas.fst:.2f}), and so will their linkage. That weakens the score. "
            f"{advice}",
        )
    elif score.noise >= POOR_LINKAGE_NOISE:
        warn(
            "gwas_other_linkage",
            f'The statistics of "{name}" fit the linkage in `genotypes` poorly, so the fit trusts '
            "them less. The two may have different ancestries. Or the GWAS has mislabelled "
            "alleles, or tested each variant in different people. If it is the first: "
            f"{advice[0].lower()}{advice[1:]}",
        )
    if gwas.n_linked_neighbours > TOO_DENSE * linkage.MAX_WIDTH:
        warn(
            "gwas_dense_variants",
            f'The variants of "{name}" are so dense that linkage reaches beyond the '
            f"{linkage.MAX_WIDTH:,} neighbours that the fit allows for, which weakens the score. "
            "Keep about a million common variants, such as HapMap 3's, with `variants.extract`.",
        )


def _warn_of_divergence(name: str, score: GwasScore, n_chunks: int) -> None:
    """Warn if any chunk's fit diverged, or the weights explain more than there is to explain."""
    if score.n_diverged:
        n_abandoned = np.sum(score.outcome == alignment.DIVERGED)
        remedy = "Those were fitted again with less trust in the linkage"
        if n_abandoned:
            remedy += f", and {n_abandoned:,} variants that still diverged are left out"
        warn(
            "gwas_diverged",
            f'The fit of "{name}" diverged in {score.n_diverged:,} of '
            f"{counted(n_chunks, 'chunk')}, as its statistics do not fit the linkage in "
            f"`genotypes`. {remedy}. Check the GWAS's alleles and ancestry.",
        )
    if score.variance_explained > 1:
        warn(
            "gwas_explains_too_much",
            f'The weights of "{name}" claim {score.variance_explained:.0%} of the variance of its '
            "trait, which cannot be. Its sample sizes may be too low, its samples related, or its "
            "linkage not that of `genotypes`. Do not use the score before you have seen its "
            "accuracy in other samples.",
        )
