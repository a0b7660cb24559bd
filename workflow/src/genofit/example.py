"""The example's simulated cohort: families, linkage, missing calls and planted causal regions.

Calls are variants × samples throughout, with -1 where missing.
"""

from pathlib import Path

import numpy as np

from genofit.files import atomic
from genofit.tsv import cells, write_columns

PREFIX = Path("example_data/cohort")
FAMILIES = 300
SIBLINGS = 4
CHROMOSOMES = 12
VARIANTS = 150  # on each chromosome
SPACING = 400_000  # between variants, in base pairs
MISSING = 0.01

# Parents' haplotypes are mosaics of a few ancestors', and children's are mosaics of their parents'.
ANCESTORS = 8
ANCESTRAL_SWITCH_RATE = 0.1  # per variant
CROSSOVER_RATE = 0.02

# The chromosome and the first variant of each causal region. Each lies inside one chunk of 50.
CAUSAL = {"height": [(2, 70), (5, 20), (8, 120), (11, 72)], "disease": [(3, 25), (9, 75)]}
REGION_VARIANTS = 5
POLYGENIC_SHARE = 0.1  # of a trait's variance, from the rest of the genome

TRIAL_FAMILIES = 100
SITES = ["north", "east", "south", "west"]
BLOCKS_PER_SITE = 10

NURSERY_LINES = 160
NURSERY_TESTED = 120
NURSERY_FOUNDERS = 12
NURSERY_CHROMOSOMES = 4
CM_PER_VARIANT = 100 * CROSSOVER_RATE / 2  # half of the switches keep their strand


def simulate_example() -> None:
    """Write the example's cohort, its unphenotyped candidates, a field trial and a nursery."""
    rng = np.random.default_rng(2)
    candidate_rng = np.random.default_rng(3)
    chromosomes = [_simulate_chromosome(rng, candidate_rng) for _ in range(CHROMOSOMES)]
    calls = np.concatenate([of_cohort for of_cohort, _ in chromosomes])
    candidate_calls = np.concatenate([of_candidates for _, of_candidates in chromosomes])

    n_samples = calls.shape[1]
    fid = [f"family{row // SIBLINGS + 1}" for row in range(n_samples)]
    iid = [f"sample{row + 1}" for row in range(n_samples)]
    is_male = rng.integers(2, size=n_samples)
    age = rng.integers(20, 70, n_samples)
    height_liability = _liability(rng, calls, CAUSAL["height"], share_per_region=0.09)
    height = np.round(165 + 5 * is_male + 7 * height_liability, 1)
    disease_liability = _liability(rng, calls, CAUSAL["disease"], share_per_region=0.2)
    disease = (disease_liability + (age - 45) / 50 > 0.5).astype(int)
    calls[rng.random(calls.shape) < MISSING] = -1

    folder = PREFIX.parent
    ids = {"FID": fid, "IID": iid}
    traits = {"height": cells(height), "disease": cells(disease)}
    write_columns(folder / "phenotypes.tsv", ids | traits)
    covariates = {"sex": cells(np.array(["female", "male"])[is_male]), "age": cells(age)}
    write_columns(folder / "covariates.tsv", ids | covariates)
    _write_causal_regions(folder / "causal.tsv")
    _write_trial(folder, calls[:, : SIBLINGS * TRIAL_FAMILIES])
    _write_nursery(folder)

    bim_lines = _bim_lines(rng)
    candidate_fam = [f"family{n} candidate{n} 0 0 0 -9" for n in range(1, FAMILIES + 1)]
    _write_fileset(folder / "candidates", candidate_calls, bim_lines, candidate_fam)
    sex_code = 2 - is_male
    fam = [f"{fid[row]} {iid[row]} 0 0 {sex_code[row]} {height[row]}" for row in range(n_samples)]
    _write_fileset(PREFIX, calls, bim_lines, fam)


def _simulate_chromosome(
    rng: np.random.Generator, candidate_rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cohort's calls on one chromosome, and those of one later child per family."""
    ancestors = rng.random((ANCESTORS, VARIANTS)) < rng.uniform(0.2, 0.8, VARIANTS)
    origin = _mosaics(rng, 4 * FAMILIES, ANCESTORS, ANCESTRAL_SWITCH_RATE)
    parent_haplotypes = ancestors[origin, np.arange(VARIANTS)]
    cohort = _children(rng, parent_haplotypes, per_family=SIBLINGS)
    return cohort, _children(candidate_rng, parent_haplotypes, per_family=1)


def _children(rng: np.random.Generator, haplotypes: np.ndarray, per_family: int) -> np.ndarray:
    """Return children's calls. Each family has four rows of haplotypes, two for each parent."""
    parent = np.repeat(np.arange(2 * FAMILIES), per_family)[:, None]
    strand = _mosaics(rng, len(parent), 2, CROSSOVER_RATE)
    gametes = haplotypes[2 * parent + strand, np.arange(VARIANTS)]
    by_parent = gametes.reshape(FAMILIES, 2, per_family, VARIANTS)
    return by_parent.sum(axis=1, dtype=np.int8).reshape(-1, VARIANTS).T


def _mosaics(
    rng: np.random.Generator, count: int, n_sources: int, switch_rate: float
) -> np.ndarray:
    """Return, for each of `count` haplotypes, the source that it copies at each variant."""
    switches = rng.random((count, VARIANTS)) < switch_rate
    segment: np.ndarray = np.cumsum(switches, axis=1, dtype=np.int64)
    source_of_segment = rng.integers(n_sources, size=(count, VARIANTS + 1))
    return np.take_along_axis(source_of_segment, segment, axis=1)


def _liability(
    rng: np.random.Generator,
    calls: np.ndarray,
    regions: list[tuple[int, int]],
    share_per_region: float,
) -> np.ndarray:
    """Return a trait of variance 1: the causal regions, a polygenic background, and noise."""

    def genetic_value(causal_calls: np.ndarray, variance: float) -> np.ndarray:
        value = rng.standard_normal(len(causal_calls)) @ causal_calls
        return (value - value.mean()) / value.std() * np.sqrt(variance)

    of_regions = np.zeros(calls.shape[1])
    for chromosome, first in regions:
        start = (chromosome - 1) * VARIANTS + first
        of_regions += genetic_value(calls[start : start + REGION_VARIANTS], share_per_region)
    noise_variance = 1 - POLYGENIC_SHARE - share_per_region * len(regions)
    noise = rng.normal(0, np.sqrt(noise_variance), calls.shape[1])
    return of_regions + genetic_value(calls, POLYGENIC_SHARE) + noise


def _write_causal_regions(path: Path) -> None:
    """Write where the planted regions lie, to compare with what the models find."""
    with atomic(path, "w") as table:
        table.write("trait\tchrom\tstart\tend\n")
        for trait, regions in CAUSAL.items():
            for chromosome, first in regions:
                start = (first + 1) * SPACING
                end = (first + REGION_VARIANTS) * SPACING
                table.write(f"{trait}\t{chromosome}\t{start}\t{end}\n")


def _write_trial(folder: Path, calls: np.ndarray) -> None:
    """Write a marker matrix, and plots of three lines per family at three of four sites."""
    rng = np.random.default_rng(4)
    names = [f"line{column + 1}" for column in range(calls.shape[1])]
    with atomic(folder / "markers.csv", "w") as file:
        file.write(",".join(["marker", *names]) + "\n")
        for number, marker_calls in enumerate(calls, 1):
            texts = ["NA" if call < 0 else str(call) for call in marker_calls]
            file.write(",".join([f"snp{number}", *texts]) + "\n")

    values = rng.normal(size=(1 + len(SITES), len(calls))) @ np.where(calls < 0, 1, calls)
    standardised = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1)[:, None]
    at_all_sites, *at_each_site = standardised
    tested = np.flatnonzero(np.arange(len(names)) % SIBLINGS < 3)
    with atomic(folder / "plots.csv", "w") as file:
        file.write("line,site,block,yield\n")
        for site_index, site in enumerate(SITES):
            lines_at_site = tested[np.arange(len(tested)) % len(SITES) != site_index]
            plots = rng.permutation(np.tile(lines_at_site, 2))
            for block, lines in enumerate(np.array_split(plots, BLOCKS_PER_SITE), 1):
                block_mean = 8 + site_index + rng.normal(0, 0.5)
                genetic = 0.6 * at_all_sites[lines] + 0.4 * at_each_site[site_index][lines]
                yields = block_mean + genetic + rng.normal(0, 1, len(lines))
                for line, value in zip(lines, yields, strict=True):
                    file.write(f"{names[line]},{site},{site}{block},{value:.2f}\n")


def _write_nursery(folder: Path) -> None:
    """Write inbred lines from crosses among a few founders, their map, and two traits of most."""
    rng = np.random.default_rng(5)
    parents = rng.random((NURSERY_LINES, NURSERY_FOUNDERS)).argsort(axis=1)[:, :2]
    chromosomes = []
    for _ in range(NURSERY_CHROMOSOMES):
        founders = 2 * rng.integers(2, size=(NURSERY_FOUNDERS, VARIANTS))
        strand = _mosaics(rng, NURSERY_LINES, 2, CROSSOVER_RATE)
        chromosomes.append(founders[np.take_along_axis(parents, strand, 1), np.arange(VARIANTS)].T)
    calls = np.concatenate(chromosomes)

    markers = [f"snp{number + 1}" for number in range(len(calls))]
    names = [f"inbred{number + 1}" for number in range(NURSERY_LINES)]
    by_line = dict(zip(names, map(cells, calls.T), strict=True))
    write_columns(folder / "inbreds.tsv", {"marker": markers} | by_line)
    chromosome, place = np.divmod(np.arange(len(calls)), VARIANTS)
    places = {"chrom": cells(chromosome + 1), "cM": cells(CM_PER_VARIANT * place)}
    write_columns(folder / "inbred_map.tsv", {"marker": markers} | places)

    genetic = rng.normal(size=(2, len(calls))) @ calls[:, :NURSERY_TESTED]
    genetic = (genetic - genetic.mean(axis=1, keepdims=True)) / genetic.std(axis=1, keepdims=True)
    grain, rust = genetic + rng.normal(0, 0.7, genetic.shape)
    traits = {"yield": cells(np.round(8 + grain / 2, 2)), "rust": cells(np.round(30 + 7 * rust, 1))}
    write_columns(folder / "inbred_traits.tsv", {"line": names[:NURSERY_TESTED]} | traits)


def _bim_lines(rng: np.random.Generator) -> list[str]:
    """Return a line of the .bim for each variant. No variant is ambiguous between strands."""
    lines = []
    for row in range(CHROMOSOMES * VARIANTS):
        chromosome, index = divmod(row, VARIANTS)
        alleles = rng.permutation([rng.choice(["A", "T"]), rng.choice(["C", "G"])])
        lines.append(f"{chromosome + 1} snp{row + 1} 0 {(index + 1) * SPACING} {' '.join(alleles)}")
    return lines


def _write_fileset(prefix: Path, calls: np.ndarray, bim: list[str], fam: list[str]) -> None:
    """Write a PLINK 1 fileset. The bed comes last, as its presence means that all is there."""
    for suffix, lines in ((".bim", bim), (".fam", fam)):
        with atomic(prefix.with_suffix(suffix), "w") as file:
            file.writelines(f"{line}\n" for line in lines)
    with atomic(prefix.with_suffix(".bed")) as bed:
        bed.write(b"\x6c\x1b\x01" + pack_calls(calls))


def pack_calls(calls: np.ndarray) -> bytes:
    """Return the calls as the rows of a bed, with four samples to a byte."""
    codes = np.array([3, 2, 0, 1], np.uint8)[calls]  # of 0, 1 and 2 copies, and of missing
    codes = np.pad(codes, ((0, 0), (0, -codes.shape[1] % 4)))
    packed = codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6
    return packed.tobytes()
