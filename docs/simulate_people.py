"""Simulates the files of the human tutorial: python docs/simulate_people.py FOLDER.

A genome is a row of short blocks, each with a few ancestral haplotypes whose frequencies differ
among three ancestries. A person has the disease when genes, age and chance pass a threshold.
"""

import gzip
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.special import ndtr, ndtri

from genofit.example import pack_calls

ANCESTRIES = ("AFR", "EAS", "EUR")
STUDIED_ANCESTRY = "EUR"  # of the GWAS and of the cohort
PATIENT_ANCESTRY = "AFR"
N_GWAS = 15_000
N_COHORT = 1500
N_CHILDREN = 75  # of the cohort; each has one parent in it
N_PER_REFERENCE_GROUP = 150

N_CHROMOSOMES = 6
N_BLOCKS = 1200
BLOCK_VARIANTS = 3
N_VARIANTS = N_BLOCKS * BLOCK_VARIANTS
SPACING = 100_000  # between variants, in base pairs
# The haplotypes of a block. Neighbouring variants are correlated, but none is a copy of another.
HAPLOTYPES = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1], [0, 0, 1]], np.int8)
LIKENESS_OF_ANCESTRIES = 9  # the Dirichlet's concentration, which gives an Fst of 0.1

PREVALENCE = 0.15
N_CAUSAL = 300
HERITABILITY = 0.3
AGE_SHARE = 0.15  # of the variance in liability


class People:
    """Draws haplotypes and diagnoses of any of the ancestries."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        ancestral = rng.dirichlet(np.full(len(HAPLOTYPES), 4), N_BLOCKS)
        self.frequencies = {}  # by ancestry, as blocks × haplotypes
        for ancestry in ANCESTRIES:
            drifted = rng.gamma(LIKENESS_OF_ANCESTRIES * ancestral)
            self.frequencies[ancestry] = drifted / drifted.sum(axis=1, keepdims=True)
        self.causal = rng.choice(N_VARIANTS, N_CAUSAL, replace=False)
        self.effects = rng.normal(size=N_CAUSAL)

    def haplotypes(self, ancestry: str, count: int) -> np.ndarray:
        """Return one haplotype for each of so many people, as variants × people."""
        blocks = [
            HAPLOTYPES[self.rng.choice(len(HAPLOTYPES), count, p=frequencies)].T
            for frequencies in self.frequencies[ancestry]
        ]
        return np.vstack(blocks)

    def calls(self, ancestry: str, count: int) -> np.ndarray:
        """Return the copies of the allele A in unrelated people, as variants × people."""
        return self.haplotypes(ancestry, count) + self.haplotypes(ancestry, count)

    def diagnose(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each person's age, and 1 for a case or 0 for a control."""
        genetic_value = self.effects @ calls[self.causal]
        genetic_value = (genetic_value - genetic_value.mean()) / genetic_value.std()
        age, chance = self.rng.normal(size=(2, calls.shape[1]))
        liability = np.sqrt(HERITABILITY) * genetic_value + np.sqrt(AGE_SHARE) * age
        liability += np.sqrt(1 - HERITABILITY - AGE_SHARE) * chance
        return np.round(58 + 8 * age), (liability > -ndtri(PREVALENCE)).astype(int)


def variant_places() -> list[tuple[int, int, str]]:
    """Return each variant's chromosome, position and ID."""
    places = []
    for row in range(N_VARIANTS):
        chromosome, index = divmod(row, N_VARIANTS // N_CHROMOSOMES)
        places.append((chromosome + 1, (index + 1) * SPACING, f"rs{row + 1}"))
    return places


def as_text(rows: Iterable[Iterable[object]]) -> str:
    """Return the rows as tab-separated lines."""
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def write_bed(prefix: Path, calls: np.ndarray, names: list[str]) -> None:
    """Write a PLINK 1 fileset."""
    bim = [(chrom, name, 0, position, "A", "G") for chrom, position, name in variant_places()]
    prefix.with_suffix(".bim").write_text(as_text(bim))
    prefix.with_suffix(".fam").write_text(as_text((name, name, 0, 0, 0, -9) for name in names))
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + pack_calls(calls))


def write_gwas(path: Path, people: People) -> None:
    """Write each variant's score test in a large study, in the GWAS Catalog's format."""
    calls = people.calls(STUDIED_ANCESTRY, N_GWAS)
    _, is_case = people.diagnose(calls)
    residual = is_case - is_case.mean()
    headings = "chromosome base_pair_location effect_allele other_allele beta standard_error"
    rows: list[Iterable[object]] = [f"{headings} effect_allele_frequency p_value rsid n".split()]
    for (chrom, position, name), copies in zip(variant_places(), calls, strict=True):
        information = N_GWAS * is_case.var() * copies.var()
        if not information:
            continue
        beta = copies @ residual / information
        error = information**-0.5
        numbers = (beta, error, copies.mean() / 2, 2 * ndtr(-abs(beta) / error))
        rows.append((chrom, position, "A", "G", *(f"{x:.4g}" for x in numbers), name, N_GWAS))
    path.write_bytes(gzip.compress(as_text(rows).encode()))


def write_cohort(folder: Path, people: People) -> None:
    """Write the local cohort's genotypes, its diagnoses and its related pairs."""
    maternal = people.haplotypes(STUDIED_ANCESTRY, N_COHORT)
    maternal[:, -N_CHILDREN:] = maternal[:, :N_CHILDREN]
    calls = maternal + people.haplotypes(STUDIED_ANCESTRY, N_COHORT)
    names = [f"person{number + 1}" for number in range(N_COHORT)]
    write_bed(folder / "cohort", calls, names)
    age, is_case = people.diagnose(calls)
    diagnoses = zip(names, age.astype(int), is_case, strict=True)
    (folder / "cohort.tsv").write_text(as_text([("IID", "age", "cad"), *diagnoses]))
    pairs = zip(names[:N_CHILDREN], names[-N_CHILDREN:], [0.25] * N_CHILDREN, strict=True)
    (folder / "cohort.kin0").write_text(as_text([("#IID1", "IID2", "KINSHIP"), *pairs]))


def write_panel(folder: Path, people: People) -> None:
    """Write the reference panel's genotypes and groups."""
    calls = np.hstack([people.calls(ancestry, N_PER_REFERENCE_GROUP) for ancestry in ANCESTRIES])
    groups = np.repeat(ANCESTRIES, N_PER_REFERENCE_GROUP)
    names = [f"reference{number + 1}" for number in range(len(groups))]
    write_bed(folder / "panel", calls, names)
    (folder / "panel.tsv").write_text(
        as_text([("IID", "ancestry"), *zip(names, groups, strict=True)])
    )


def write_patient(path: Path, people: People) -> None:
    """Write one person's genotypes as a VCF with a record for every variant."""
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    lines += [f"##contig=<ID={number + 1}>" for number in range(N_CHROMOSOMES)]
    rows: list[Iterable[object]] = [[line] for line in lines]
    rows.append(
        ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", "patient"]
    )
    calls = people.calls(PATIENT_ANCESTRY, 1)[:, 0]
    for place, copies in zip(variant_places(), calls, strict=True):
        rows.append((*place, "G", "A", ".", ".", ".", "GT", ("0/0", "0/1", "1/1")[copies]))
    path.write_text(as_text(rows))


if __name__ == "__main__":
    destination = Path(sys.argv[1])
    destination.mkdir(parents=True, exist_ok=True)
    population = People(np.random.default_rng(1))
    write_gwas(destination / "cad_gwas.tsv.gz", population)
    write_cohort(destination, population)
    write_panel(destination, population)
    write_patient(destination / "patient.vcf", population)
