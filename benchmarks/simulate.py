"""Large simulated cohorts, written block by block."""

from pathlib import Path
from typing import Any

import numpy as np

from genofit.example import pack_calls
from genofit.tsv import cells, write_columns

BLOCK, RUN = 250, 10  # variants made at a time; variants in linkage with each other
CHROMOSOMES, CAUSAL, HERITABILITY, MISSING, TRAITS = 10, 500, 0.5, 0.01, 10


def simulate(folder: Path, n_samples: int, n_variants: int) -> Path:
    """Writes genotypes.bed, complete.tsv and gapped.tsv, unless they are there already.

    Both tables have ten traits. In gapped.tsv each lacks a different tenth of the samples.
    """
    folder = folder.absolute() / f"cohort_{n_samples}x{n_variants}"
    if (folder / "gapped.tsv").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    rng, genetic = np.random.default_rng(1), np.zeros((TRAITS, n_samples))
    with (folder / "genotypes.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, n_variants, BLOCK):
            calls = _block(rng, n_samples)[: n_variants - start]
            causal = calls[rng.random(len(calls)) < CAUSAL / n_variants]
            genetic += rng.standard_normal((TRAITS, len(causal))) @ causal
            calls.ravel()[rng.integers(calls.size, size=int(MISSING * calls.size))] = -1
            bed.write(pack_calls(calls))
    with (folder / "genotypes.bim").open("w") as bim:
        for j in range(n_variants):
            bim.write(f"{1 + j * CHROMOSOMES // n_variants} v{j} 0 {1000 * (j + 1)} A G\n")
    names = [f"s{i}" for i in range(n_samples)]
    (folder / "genotypes.fam").write_text("".join(f"{name} {name} 0 0 0 -9\n" for name in names))
    genetic = (genetic - genetic.mean(axis=1, keepdims=True)) / genetic.std(axis=1, keepdims=True)
    traits = HERITABILITY**0.5 * genetic + rng.normal(0, (1 - HERITABILITY) ** 0.5, genetic.shape)
    gapped = np.where(rng.random(traits.shape) < 0.1, np.nan, traits)
    for file, values in (("complete.tsv", traits), ("gapped.tsv", gapped)):
        columns = {f"t{number}": cells(row, 6) for number, row in enumerate(values)}
        write_columns(folder / file, {"FID": names, "IID": names} | columns)
    return folder


def _block(rng: np.random.Generator, n_samples: int) -> np.ndarray:
    """Along a run, each allele's uniform draw is its neighbour's, unless it recombines."""
    draws = rng.integers(256, size=(BLOCK // RUN, RUN, 2, n_samples), dtype=np.uint8)
    stays = rng.integers(256, size=draws.shape, dtype=np.uint8) < 180
    for j in range(1, RUN):
        draws[:, j] += (draws[:, j - 1] - draws[:, j]) * stays[:, j]
    alleles = draws.reshape(BLOCK, 2, -1) < rng.integers(13, 128, (BLOCK, 1, 1), dtype=np.uint8)
    return alleles.sum(axis=1, dtype=np.int8)


def ridge_config(
    cohort: Path, traits: int = 1, table: str = "complete", **more: Any
) -> dict[str, Any]:
    return {
        "genotypes": cohort / "genotypes",
        "phenotypes": {"file": cohort / f"{table}.tsv", "traits": [f"t{i}" for i in range(traits)]},
        "chunks": {"variants": 1000},
    } | more
