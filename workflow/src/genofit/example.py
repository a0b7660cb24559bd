"""The example's simulated cohort: families, linkage, missing calls and planted causal regions."""

from pathlib import Path

import numpy as np

from genofit.files import atomic
from genofit.tsv import cells, write_columns

PREFIX = Path("example_data/cohort")
FAMILIES, SIBLINGS = 300, 4
CHROMOSOMES, VARIANTS, SPACING = 12, 150, 400_000
ANCESTORS = 8
MISSING = 0.01
# Chromosome, and first of five variants. Each region lies inside one chunk of 50.
CAUSAL = {"height": [(2, 70), (5, 20), (8, 120), (11, 72)], "disease": [(3, 25), (9, 75)]}


def simulate_example() -> None:
    rng, folder = np.random.default_rng(2), PREFIX.parent
    calls = np.concatenate([_chromosome(rng) for _ in range(CHROMOSOMES)])
    n = calls.shape[1]
    ids = {"FID": [f"family{i // SIBLINGS + 1}" for i in range(n)]}
    ids["IID"] = [f"sample{i + 1}" for i in range(n)]
    sex, age = rng.integers(2, size=n), rng.integers(20, 70, n)
    height = np.round(165 + 5 * sex + 7 * _liability(rng, calls, CAUSAL["height"], 0.09), 1)
    disease = (_liability(rng, calls, CAUSAL["disease"], 0.2) + (age - 45) / 50 > 0.5).astype(int)
    calls[rng.random(calls.shape) < MISSING] = -1

    traits = {"height": cells(height), "disease": cells(disease)}
    write_columns(folder / "phenotypes.tsv", ids | traits)
    covariates = {"sex": cells(np.array(["female", "male"])[sex]), "age": cells(age)}
    write_columns(folder / "covariates.tsv", ids | covariates)
    with atomic(folder / "causal.tsv", "w") as table:
        table.write("trait\tchrom\tstart\tend\n")
        for trait, regions in CAUSAL.items():
            for chrom, first in regions:
                table.write(f"{trait}\t{chrom}\t{(first + 1) * SPACING}\t{(first + 5) * SPACING}\n")
    with atomic(PREFIX.with_suffix(".fam"), "w") as fam:
        for fid, iid, male, value in zip(*ids.values(), sex, height, strict=True):
            fam.write(f"{fid} {iid} 0 0 {2 - male} {value}\n")
    with atomic(PREFIX.with_suffix(".bim"), "w") as bim:
        for row in range(len(calls)):
            chrom, place = divmod(row, VARIANTS)
            alleles = rng.permutation([rng.choice(["A", "T"]), rng.choice(["C", "G"])])
            bim.write(f"{chrom + 1} snp{row + 1} 0 {(place + 1) * SPACING} {' '.join(alleles)}\n")
    with atomic(PREFIX.with_suffix(".bed")) as bed:
        bed.write(b"\x6c\x1b\x01" + pack_calls(calls))


def pack_calls(calls: np.ndarray) -> bytes:
    """Variants × samples, as the rows of a bed."""
    codes = np.array([3, 2, 0, 1], np.uint8)[calls]
    codes = np.pad(codes, ((0, 0), (0, -codes.shape[1] % 4)))
    return (
        codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
    ).tobytes()


def _chromosome(rng: np.random.Generator) -> np.ndarray:
    """Parents are mosaics of a few ancestors, and children are mosaics of their parents."""
    ancestors = rng.random((ANCESTORS, VARIANTS)) < rng.uniform(0.2, 0.8, VARIANTS)
    places = np.arange(VARIANTS)
    parents = ancestors[_mosaic(rng, 4 * FAMILIES, ANCESTORS, 0.1), places]
    parent = np.repeat(np.arange(2 * FAMILIES), SIBLINGS)[:, None]
    gametes = parents[2 * parent + _mosaic(rng, len(parent), 2, 0.02), places]
    by_parent = gametes.reshape(FAMILIES, 2, SIBLINGS, VARIANTS)
    return by_parent.sum(axis=1, dtype=np.int8).reshape(-1, VARIANTS).T


def _mosaic(rng: np.random.Generator, count: int, sources: int, switching: float) -> np.ndarray:
    segment: np.ndarray = np.cumsum(
        rng.random((count, VARIANTS)) < switching, axis=1, dtype=np.int64
    )
    return np.take_along_axis(rng.integers(sources, size=(count, VARIANTS + 1)), segment, axis=1)


def _liability(
    rng: np.random.Generator, calls: np.ndarray, regions: list[tuple[int, int]], share: float
) -> np.ndarray:
    """Each region explains `share` of the variance, and the rest of the genome a tenth."""

    def effect(rows: np.ndarray, variance: float) -> np.ndarray:
        value = rng.standard_normal(len(rows)) @ rows
        return (value - value.mean()) / value.std() * np.sqrt(variance)

    planted = sum(effect(calls[(c - 1) * VARIANTS + first :][:5], share) for c, first in regions)
    noise = rng.normal(0, np.sqrt(0.9 - share * len(regions)), calls.shape[1])
    return planted + effect(calls, 0.1) + noise
