"""Finds the variants of a GWAS in the cohort, and checks them against the cohort's frequencies."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.files import save_arrays
from genofit.genotypes.matching.match import Matches, match_variants
from genofit.genotypes.matching.variant_keys import shared_keys
from genofit.genotypes.variants import Variants
from genofit.scoring.gwas import linkage
from genofit.scoring.gwas.file import GwasFile, GwasRows, Statistics
from genofit.study.genotypes import Genotypes

# What becomes of each of the cohort's kept variants. An array of outcomes holds indices into this.
OUTCOMES = (
    "used",
    "not in the GWAS",
    "alleles do not match",
    "no usable statistic",
    "listed more than once",
    "frequency differs",
    "standard error does not fit the frequency",
    "contradicts its neighbours",
    "fit diverged",
)
(
    USED,
    NOT_TESTED,
    OTHER_ALLELES,
    NO_STATISTIC,
    REPEATED,
    OTHER_FREQUENCY,
    OTHER_VARIANCE,
    CONTRADICTED,
    DIVERGED,
) = range(len(OUTCOMES))

# A GWAS is refused if it shares less than this share of its own variants and of the cohort's.
MIN_SHARED = 0.01
# Frequencies contradict each other beyond this difference, plus so many of the cohort's SEs.
MAX_FREQUENCY_DIFFERENCE = 0.15
SAMPLING_SDS = 3.0
# Below this correlation with the cohort's, the file's frequencies are those of the other allele.
MIRRORED_CORRELATION = -0.5
MIN_COMPARED_VARIANTS = 20
# A frequency that is so many times closer to the other allele's tells of no other ancestry.
MISLABELLED_RATIO = 4
# A standard error implies the SD of the dosages. It contradicts the cohort's beyond this factor.
MAX_SD_RATIO = 2.0


@dataclass(frozen=True)
class AlignedGwas:
    """A GWAS on the cohort's variants and effect alleles."""

    # These have an entry for each variant that passed the checks, in the order of the genome.
    variants: np.ndarray  # its index among the cohort's kept variants
    z: np.ndarray  # √n times its correlation with the trait
    n: np.ndarray

    outcome: np.ndarray  # of each of the cohort's kept variants
    n_in_file: int
    n_linked_neighbours: int  # as `linkage.count_linked_neighbours` gives it
    trait_sd: float  # in the units of the file's effects, or 1 if it has none
    fst: float  # between the GWAS and the cohort; NaN if the file has no frequencies

    @property
    def width(self) -> int:
        """How many later neighbours each variant's correlations are found with."""
        return linkage.band_width(self.n_linked_neighbours)

    @property
    def spans(self) -> list[linkage.ChunkSpan]:
        """Where each of its chunks lies."""
        return linkage.chunk_spans(len(self.variants), self.width)

    def save(self, path: Path) -> None:
        """Write all of it as one .npz file."""
        save_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> "AlignedGwas":
        """Read what `save` wrote."""
        return cls(**load_fields(path))


def load_fields(path: Path) -> dict[str, Any]:
    """Return all that an .npz file holds by name, with each lone number as a plain one."""
    with np.load(path) as arrays:
        return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def match_gwas_rows(file: GwasFile, rows: GwasRows, cohort: Variants) -> Matches:
    """Return where the cohort has each row, or refuse a GWAS that shares next to no variants.

    A GWAS does not say its genome build. So IDs are tried too, and serve if they find more.
    """
    attempts = []
    if len(rows.variants):
        attempts = [match_variants(rows.variants, cohort, by) for by in ("auto", "id")]
    best = max(attempts, key=_count_matched, default=None)
    n_matched = _count_matched(best) if best else 0
    if best and n_matched > MIN_SHARED * min(rows.n_in_file, len(cohort)):
        return best
    losses = Counter(best.outcome[best.index < 0]).most_common() if best else []
    tally = "".join(f"; {outcome}: {count:,}" for outcome, count in losses)
    raise ConfigError(
        f"{file.key}.path",
        f"only {n_matched:,} of the {rows.n_in_file:,} variants of {file.path} are among the "
        f"{len(cohort):,} of `genotypes`, by position or by ID{tally}.\nGive both the same genome "
        "build or the same IDs, and the same names for their alleles.",
    )


def _count_matched(matches: Matches) -> int:
    return int(np.sum(matches.index >= 0))


def align_gwas(file: GwasFile, cohort: Variants, genotypes: Genotypes) -> AlignedGwas:
    """Read a GWAS, and return it on the cohort's kept variants, whose labels are `cohort`."""
    rows = file.read(cohort)
    matches = match_gwas_rows(file, rows, cohort)
    statistics, outcome = _on_cohort_variants(rows.statistics, matches, len(cohort))
    is_mismatched = _mismatched_variants(rows.variants, matches, cohort)
    outcome[is_mismatched & (outcome == NOT_TESTED)] = OTHER_ALLELES

    _refuse_mirrored_frequencies(file, statistics.frequency, genotypes.frequency)
    fst = _fst(statistics.frequency, genotypes)
    outcome[(outcome == USED) & _frequency_differs(statistics, genotypes)] = OTHER_FREQUENCY

    # For a correlation r, z = r √(n / (1 − r²)), and the effect's SE is trait SD / (SD √(n + z²)).
    root_information = np.sqrt(statistics.n + statistics.z**2)
    implied_trait_sd = statistics.standard_error * root_information * genotypes.scale
    has_error = (outcome == USED) & ~np.isnan(implied_trait_sd)
    trait_sd = float(np.median(implied_trait_sd[has_error])) if has_error.any() else 1.0
    sd_differs = np.abs(np.log(implied_trait_sd / trait_sd)) > np.log(MAX_SD_RATIO)
    outcome[has_error & sd_differs] = OTHER_VARIANCE

    _require_variants(file, outcome)
    used = np.flatnonzero(outcome == USED)
    used = used[np.lexsort((cohort.position[used], cohort.contig[used]))]
    n_linked = linkage.count_linked_neighbours(cohort.contig[used], cohort.position[used])
    return AlignedGwas(
        variants=used,
        z=statistics.z[used] * np.sqrt(statistics.n[used]) / root_information[used],
        n=statistics.n[used],
        outcome=outcome,
        n_in_file=rows.n_in_file,
        n_linked_neighbours=n_linked,
        trait_sd=trait_sd,
        fst=fst,
    )


def _on_cohort_variants(
    statistics: Statistics, matches: Matches, n_variants: int
) -> tuple[Statistics, np.ndarray]:
    """Return the statistics of each cohort variant's effect allele, and its outcome so far."""
    oriented = statistics._replace(
        z=np.where(matches.swapped, -statistics.z, statistics.z),
        frequency=np.where(matches.swapped, 1 - statistics.frequency, statistics.frequency),
    )
    is_matched = matches.index >= 0
    is_usable = is_matched & np.isfinite(oriented.z) & (oriented.n > 0)
    variants = matches.index[is_usable]
    aligned = Statistics(*np.full((len(Statistics._fields), n_variants), np.nan))
    for of_cohort, of_rows in zip(aligned, oriented.take(is_usable), strict=True):
        of_cohort[variants] = of_rows

    outcome = np.full(n_variants, NOT_TESTED, np.uint8)
    outcome[matches.index[is_matched]] = NO_STATISTIC
    outcome[variants] = USED
    was_overwritten = aligned.z[variants] != oriented.z[is_usable]
    outcome[variants[was_overwritten]] = REPEATED
    return aligned, outcome


def _mismatched_variants(tested: Variants, matches: Matches, cohort: Variants) -> np.ndarray:
    """Return a mask of the cohort's variants that share an ID or a site with an unmatched row."""
    unmatched_keys, cohort_keys = shared_keys(tested.take(matches.index < 0), cohort)
    if matches.by == "id":
        return np.asarray(cohort_keys.has_id & np.isin(cohort_keys.id, unmatched_keys.id))
    return np.asarray(cohort_keys.has_position & np.isin(cohort_keys.site, unmatched_keys.site))


def _refuse_mirrored_frequencies(
    file: GwasFile, in_gwas: np.ndarray, in_cohort: np.ndarray
) -> None:
    """Refuse a file whose effect alleles have the frequencies of the cohort's other alleles."""
    is_compared = ~np.isnan(in_gwas)
    if is_compared.sum() < MIN_COMPARED_VARIANTS:
        return
    # About a half, and not about their means, as either side may count only minor alleles.
    gwas_lean = in_gwas[is_compared] - 0.5
    cohort_lean = in_cohort[is_compared] - 0.5
    lengths = np.linalg.norm(gwas_lean) * np.linalg.norm(cohort_lean)
    if gwas_lean @ cohort_lean < MIRRORED_CORRELATION * lengths:
        raise ConfigError(
            f"{file.key}.path",
            f"the frequencies in {file.path} are those of the other allele, and so may its effects "
            "be.\nFind out which allele the GWAS counted. Head that column effect_allele, and the "
            "other other_allele. If only the frequencies are of the other allele, remove them.",
        )


def _frequency_differs(statistics: Statistics, genotypes: Genotypes) -> np.ndarray:
    """Return a mask of the variants whose frequency in the GWAS contradicts the cohort's."""
    limit = MAX_FREQUENCY_DIFFERENCE + SAMPLING_SDS * _frequency_errors(genotypes)
    return np.asarray(np.abs(statistics.frequency - genotypes.frequency) > limit)


def _frequency_errors(genotypes: Genotypes) -> np.ndarray:
    """Return the standard error of each of the cohort's frequencies."""
    return np.asarray(genotypes.scale / genotypes.store.ploidy / np.sqrt(genotypes.n_samples))


def _fst(in_gwas: np.ndarray, genotypes: Genotypes) -> float:
    """Return Hudson's Fst as a ratio of sums (Bhatia et al. 2013), or NaN without frequencies.

    It leaves out the variants that would fit far better with their alleles the other way round.
    """
    in_cohort = genotypes.frequency
    difference = np.abs(in_gwas - in_cohort)
    seems_mislabelled = difference > MISLABELLED_RATIO * np.abs(1 - in_gwas - in_cohort)
    is_compared = ~np.isnan(in_gwas) & ~seems_mislabelled
    if is_compared.sum() < MIN_COMPARED_VARIANTS:
        return np.nan
    within = difference**2 - _frequency_errors(genotypes) ** 2
    between = in_gwas * (1 - in_cohort) + in_cohort * (1 - in_gwas)
    return float(within[is_compared].sum() / between[is_compared].sum())


def _require_variants(file: GwasFile, outcome: np.ndarray) -> None:
    """Refuse a GWAS of which no variant has passed the checks."""
    if not np.any(outcome == USED):
        raise ConfigError(
            f"{file.key}.path",
            f"no variant of {file.path} can be used ({tally_of_dropped(outcome)}).\n"
            "Check its columns of effects, standard errors, sample sizes and frequencies. If its "
            f"sample sizes are empty, set `{file.key}.n`.",
        )


def tally_of_dropped(outcome: np.ndarray) -> str:
    """Return, for a message, how many of the variants that the GWAS tested had each bad outcome."""
    counts = np.bincount(outcome, minlength=len(OUTCOMES))
    dropped = [code for code in np.flatnonzero(counts) if code not in (USED, NOT_TESTED)]
    return "; ".join(f"{OUTCOMES[code]}: {counts[code]:,}" for code in dropped)
