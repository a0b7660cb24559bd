"""A cohort's PLINK filesets, checked against each other before any genotype is decoded."""

import filecmp
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.genotypes.chromosomes import chromosome_key
from genofit.genotypes.paths import SUFFIXES, find_prefixes
from genofit.genotypes.plink.bim import VariantReader, Variants
from genofit.genotypes.plink.checks import check_length, check_magic
from genofit.genotypes.plink.columns import unreadable
from genofit.genotypes.plink.fam import Samples, read_fam

__all__ = ["Cohort", "Fileset", "Samples", "Variants", "chromosome_key", "read_cohort"]

log = logging.getLogger(__name__)

N_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Fileset:
    bed: Path
    bim: Path
    fam: Path
    n_variants: int
    # The row in this .fam of each sample of the first fileset; None when the order is the same.
    sample_order: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Cohort:
    filesets: list[Fileset]
    samples: Samples  # of the first fileset
    variants: Variants  # of all filesets, in their order


def read_cohort(genotypes: str | Sequence[str], key: str = "genotypes") -> Cohort:
    """`genotypes` is a prefix or path, a pattern with {chrom}, or a list of them.

    `key` is the config key that errors name.
    """
    paths = [
        [Path(prefix + suffix) for suffix in SUFFIXES] for prefix in find_prefixes(genotypes, key)
    ]
    for bed, _, _ in paths:
        check_magic(bed)
    samples = read_fam(paths[0][2])
    reader = VariantReader()
    filesets = []
    for bed, bim, fam in paths:
        order = _sample_order(samples, fam)
        n_variants = reader.read(bim)
        check_length(bed, len(samples), n_variants)
        filesets.append(Fileset(bed, bim, fam, n_variants, order))
    cohort = Cohort(filesets, samples, reader.variants())
    _check_overlap(cohort, key)
    return cohort


def _sample_order(first: Samples, fam: Path) -> np.ndarray | None:
    try:
        if fam == first.path or filecmp.cmp(first.path, fam, shallow=False):
            return None
    except OSError as error:
        raise unreadable(fam, error) from None
    other = read_fam(fam)
    row_of = {pair: row for row, pair in enumerate(zip(other.fid, other.iid, strict=True))}
    order = np.array([row_of.get(pair, -1) for pair in zip(first.fid, first.iid, strict=True)])
    if len(other) != len(first) or (order < 0).any():
        extra = np.setdiff1d(np.arange(len(other)), order)
        raise UserError(
            f"{fam} and {first.path} hold different samples."
            f"{_only_in(first, np.flatnonzero(order < 0))}{_only_in(other, extra)}\n"
            "Every fileset needs the same samples, in any order. "
            "Cut each down to those that they share with plink2 --keep."
        )
    _warn_if_phenotypes_differ(first, other, order)
    return None if np.array_equal(order, np.arange(len(order))) else order


def _only_in(samples: Samples, rows: np.ndarray) -> str:
    if not len(rows):
        return ""
    names = ", ".join(f'"{samples.fid[row]} {samples.iid[row]}"' for row in rows[:N_EXAMPLES])
    more = ", ..." if len(rows) > N_EXAMPLES else ""
    return f"\n{len(rows):,} only in {samples.path}: {names}{more}"


def _warn_if_phenotypes_differ(first: Samples, other: Samples, order: np.ndarray) -> None:
    if first.phenotype is None or other.phenotype is None:
        return
    if (first.phenotype != other.phenotype[order]).any():
        log.warning(
            "Column 6 of %s differs from that of %s. Only the latter can serve as a trait.",
            other.path,
            first.path,
        )


def _check_overlap(cohort: Cohort, key: str) -> None:
    """A pattern such as chr{chrom} also matches chr1_pruned, whose variants would count twice."""
    variants = cohort.variants
    if len(cohort.filesets) == 1:
        return
    owner = np.repeat(np.arange(len(cohort.filesets)), [f.n_variants for f in cohort.filesets])
    order = np.lexsort((variants.position, variants.contig))
    same_site = (np.diff(variants.contig[order]) == 0) & (np.diff(variants.position[order]) == 0)
    earlier, later = owner[order[:-1][same_site]], owner[order[1:][same_site]]
    suspects = np.union1d(earlier[earlier != later], later[earlier != later])
    seen: dict[tuple[int, int, str, frozenset[str]], int] = {}
    shared: Counter[tuple[int, int]] = Counter()
    at_shared_site = np.union1d(order[:-1][same_site], order[1:][same_site])
    for row in at_shared_site[np.isin(owner[at_shared_site], suspects)]:
        if variants.position[row] <= 0 and variants.id[row] == ".":
            continue
        alleles = frozenset((variants.effect_allele[row], variants.other_allele[row]))
        name = (variants.contig[row], variants.position[row], variants.id[row], alleles)
        if seen.setdefault(name, owner[row]) != owner[row]:
            shared[seen[name], owner[row]] += 1
    for (i, j), count in shared.items():
        one, two = cohort.filesets[i], cohort.filesets[j]
        problem = f"{one.bim} and {two.bim} share {count:,} variants, which would count twice."
        if 2 * count > min(one.n_variants, two.n_variants):
            raise ConfigError(key, f"{problem} List the filesets so that each variant is in one.")
        log.warning("%s", problem)
