"""Small simulated cohorts, laid out like the real ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed


@dataclass
class Simulated:
    folder: Path
    calls: np.ndarray  # samples × variants, NaN where missing
    phenotypes: pd.DataFrame
    covariates: pd.DataFrame
    folds: pd.DataFrame


def random_calls(rng, n_samples, n_variants, missing=0.02):
    """Neighbours are in linkage."""
    haplotypes = rng.random((2, n_samples, n_variants)) < rng.uniform(0.15, 0.85, n_variants)
    for j in range(1, n_variants):
        copied = rng.random((2, n_samples)) < 0.5
        haplotypes[:, :, j] = np.where(copied, haplotypes[:, :, j - 1], haplotypes[:, :, j])
    calls = haplotypes.sum(axis=0).astype(float)
    calls[rng.random(calls.shape) < missing] = np.nan
    return calls


def write_fileset(prefix, calls, n_chromosomes=1, **properties):
    """By bed-reader, so that no code of ours makes the files that it reads."""
    n, m = calls.shape
    defaults = {
        "fid": [f"f{i // 3}" for i in range(n)],
        "iid": [f"s{i}" for i in range(n)],
        "chromosome": (1 + np.arange(m) * n_chromosomes // m).astype(str),
        "sid": [f"v{j}" for j in range(m)],
        "bp_position": 1000 * (1 + np.arange(m)),
        "allele_1": ["A"] * m,
        "allele_2": ["G", "C"] * (m // 2) + ["G"] * (m % 2),
    }
    prefix.parent.mkdir(parents=True, exist_ok=True)
    to_bed(f"{prefix}.bed", calls.copy(), properties=defaults | properties, count_A1=True)


def read_calls(prefix):
    """Of any cohort: bed-reader would refuse a .fam with further columns."""
    n, m = (len(Path(f"{prefix}.{end}").read_text().splitlines()) for end in ("fam", "bim"))
    return open_bed(f"{prefix}.bed", iid_count=n, sid_count=m, count_A1=True).read(dtype="float64")


def write_table(path, table):
    table.to_csv(path, sep="\t", index=False, na_rep="NA")
    return path


def simulate(folder, n_samples=300, n_variants=120, n_chromosomes=3, seed=0, missing=0.02):
    """Traits `size` (a tenth missing), `mass` and binary `ill`; covariates `age` and `site`."""
    rng = np.random.default_rng(seed)
    calls = random_calls(rng, n_samples, n_variants, missing)
    write_fileset(folder / "genotypes", calls, n_chromosomes)
    rows = np.arange(n_samples)
    ids = pd.DataFrame({"FID": [f"f{i // 3}" for i in rows], "IID": [f"s{i}" for i in rows]})
    age, site = rng.normal(50, 10, n_samples).round(1), rng.integers(3, size=n_samples)

    def trait():
        causal = rng.choice(n_variants, 6, replace=False)
        genetic = np.nan_to_num(calls[:, causal], nan=1) @ rng.normal(size=6)
        value = genetic / genetic.std() + age / 20 + site / 2 + rng.normal(size=n_samples)
        return (value - value.mean()).round(5)

    size = np.where(rng.random(n_samples) < 0.1, np.nan, 100 + trait())
    phenotypes = ids.assign(size=size, mass=20 + trait(), ill=(trait() > 0.5).astype(int))
    covariates = ids.assign(age=age, site=np.array(["north", "south", "west"])[site])
    folds = ids.assign(fold=rng.permutation(n_samples // 3 + 1)[rows // 3] % 5 + 1)
    for name, table in {"phenotypes": phenotypes, "covariates": covariates, "folds": folds}.items():
        write_table(folder / f"{name}.tsv", table)
    return Simulated(folder, calls, phenotypes, covariates, folds)
