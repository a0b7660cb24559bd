"""A cohort of unrelated people, with traits from sparse to polygenic."""

from pathlib import Path

import numpy as np

from genofit.example import pack_calls
from genofit.tsv import cells, write_columns

RUN, FOUNDERS, CHROMOSOMES = 25, 64, 22  # variants in linkage; haplotypes that they come from
RECOMBINING, MISSING, HERITABILITY, TEST = 0.02, 0.005, 0.5, 0.2
CAUSAL_SHARES = (0.001, 0.02, 0.2)  # the ten traits take these in turn
SELECTION = -0.25  # an allele's effect has a variance of 2pq to this power


def simulate_unrelated(folder: Path, n_samples: int, n_variants: int) -> Path:
    """Writes genotypes.bed, phenotypes.tsv and test.txt, unless they are there already."""
    folder = folder.absolute() / f"unrelated_{n_samples}x{n_variants}"
    if (folder / "test.txt").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    rng, genetic = np.random.default_rng(1), np.zeros((10, n_samples))
    shares = np.resize(CAUSAL_SHARES, len(genetic))[:, None]
    with (folder / "genotypes.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, n_variants, RUN):
            calls = _run(rng, n_samples)[: n_variants - start]
            frequency = np.clip(calls.mean(axis=1) / 2, 0.001, 0.999)
            effects = rng.normal(size=(10, len(calls))) * (rng.random((10, len(calls))) < shares)
            effects *= (2 * frequency * (1 - frequency)) ** (SELECTION / 2)
            genetic += effects.astype(np.float32) @ calls
            calls.ravel()[rng.integers(calls.size, size=int(MISSING * calls.size))] = -1
            bed.write(pack_calls(calls))
    places = (
        f"{1 + j * CHROMOSOMES // n_variants} v{j} 0 {5000 * j + 1}" for j in range(n_variants)
    )
    (folder / "genotypes.bim").write_text("".join(f"{place} A G\n" for place in places))
    names = [f"s{i}" for i in range(n_samples)]
    (folder / "genotypes.fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in names))
    genetic *= HERITABILITY**0.5 / (genetic.std(axis=1, keepdims=True) + 1e-9)
    traits = genetic + rng.normal(0, (1 - HERITABILITY) ** 0.5, genetic.shape)
    columns = {f"t{number}": cells(row, 6) for number, row in enumerate(traits)}
    write_columns(folder / "phenotypes.tsv", {"IID": names} | columns)
    (folder / "test.txt").write_text("\n".join(names[: round(TEST * n_samples)]) + "\n")
    return folder


def _run(rng: np.random.Generator, n_samples: int) -> np.ndarray:
    """A mutation marks neighbouring founders, more often few than many. Haplotypes copy them."""
    widths = np.exp(rng.uniform(0, np.log(FOUNDERS / 2), (RUN, 1)))
    alleles = (np.arange(FOUNDERS) - rng.integers(FOUNDERS, size=(RUN, 1))) % FOUNDERS < widths
    founder, calls = rng.integers(FOUNDERS, size=2 * n_samples), np.empty((RUN, n_samples), np.int8)
    for own, row in zip(alleles.astype(np.int8), calls, strict=True):
        moved = rng.integers(len(founder), size=int(RECOMBINING * len(founder)))
        founder[moved] = rng.integers(FOUNDERS, size=len(moved))
        np.add(*own[founder].reshape(2, -1), out=row)
    return calls
