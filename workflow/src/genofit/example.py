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
    later = np.random.default_rng(3)
    both = [_chromosome(rng, later) for _ in range(CHROMOSOMES)]
    calls, candidates = map(np.concatenate, zip(*both, strict=True))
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
    _write_trial(folder, calls[:, : SIBLINGS * 100])
    bim = []
    for row in range(len(calls)):
        chrom, place = divmod(row, VARIANTS)
        alleles = rng.permutation([rng.choice(["A", "T"]), rng.choice(["C", "G"])])
        bim.append(f"{chrom + 1} snp{row + 1} 0 {(place + 1) * SPACING} {' '.join(alleles)}")
    fam = [f"family{i + 1} candidate{i + 1} 0 0 0 -9" for i in range(FAMILIES)]
    _write_fileset(folder / "candidates", candidates, bim, fam)
    people = zip(*ids.values(), sex, height, strict=True)
    fam = [f"{fid} {iid} 0 0 {2 - male} {value}" for fid, iid, male, value in people]
    _write_fileset(PREFIX, calls, bim, fam)


def _write_trial(folder: Path, calls: np.ndarray) -> None:
    """A marker matrix, and plots of each family's first three lines at three of four sites."""
    rng, names = np.random.default_rng(4), [f"line{i + 1}" for i in range(calls.shape[1])]
    with atomic(folder / "markers.csv", "w") as file:
        file.write(",".join(["marker", *names]) + "\n")
        for row, own in enumerate(calls, 1):
            file.write(",".join([f"snp{row}", *map(str, own)]).replace(",-1", ",NA") + "\n")
    values = rng.normal(size=(5, len(calls))) @ np.where(calls < 0, 1, calls)
    common, *by_site = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1)[:, None]
    tested = np.flatnonzero(np.arange(len(names)) % SIBLINGS < 3)
    with atomic(folder / "plots.csv", "w") as file:
        file.write("line,site,block,yield\n")
        for place, site in enumerate(["north", "east", "south", "west"]):
            lines = tested[np.arange(len(tested)) % 4 != place]
            for block, own in enumerate(np.array_split(rng.permutation(np.tile(lines, 2)), 10), 1):
                plots = (
                    8 + place + rng.normal(0, 0.5) + 0.6 * common[own] + 0.4 * by_site[place][own]
                )
                for line, value in zip(own, plots + rng.normal(0, 1, len(own)), strict=True):
                    file.write(f"{names[line]},{site},{site}{block},{value:.2f}\n")


def _write_fileset(prefix: Path, calls: np.ndarray, bim: list[str], fam: list[str]) -> None:
    for suffix, lines in ((".bim", bim), (".fam", fam)):
        with atomic(prefix.with_suffix(suffix), "w") as handle:
            handle.writelines(f"{line}\n" for line in lines)
    with atomic(prefix.with_suffix(".bed")) as bed:
        bed.write(b"\x6c\x1b\x01" + pack_calls(calls))


def pack_calls(calls: np.ndarray) -> bytes:
    """Variants × samples, as the rows of a bed."""
    codes = np.array([3, 2, 0, 1], np.uint8)[calls]
    codes = np.pad(codes, ((0, 0), (0, -codes.shape[1] % 4)))
    return (
        codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
    ).tobytes()


def _chromosome(rng: np.random.Generator, later: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The cohort's calls, and those of one later child per family, who has no phenotype.

    Parents are mosaics of a few ancestors, and children are mosaics of their parents.
    """
    ancestors = rng.random((ANCESTORS, VARIANTS)) < rng.uniform(0.2, 0.8, VARIANTS)
    parents = ancestors[_mosaic(rng, 4 * FAMILIES, ANCESTORS, 0.1), np.arange(VARIANTS)]
    return _children(rng, parents, SIBLINGS), _children(later, parents, 1)


def _children(rng: np.random.Generator, parents: np.ndarray, count: int) -> np.ndarray:
    parent = np.repeat(np.arange(2 * FAMILIES), count)[:, None]
    gametes = parents[2 * parent + _mosaic(rng, len(parent), 2, 0.02), np.arange(VARIANTS)]
    by_parent = gametes.reshape(FAMILIES, 2, count, VARIANTS)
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
