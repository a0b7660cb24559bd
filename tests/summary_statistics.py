"""Linked genotypes, and a GWAS on them by plain least squares."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from genofit.genotypes.arrays import ArrayStore
from genofit.genotypes.variants import VariantCollector
from genofit.notices import collecting
from genofit.scoring.gwas.entry import open_gwas
from genofit.scoring.gwas.in_memory import fit_in_memory
from genofit.study.genotypes import Genotypes

BLOCK = 10
N_VARIANTS = 200


@cache
def linked_calls(n_samples, seed=0, ancestry=0, n_variants=N_VARIANTS):
    """Samples × variants, in blocks whose alleles mostly copy one of two patterns."""
    patterns = np.random.default_rng(ancestry)
    frequency = patterns.uniform(0.1, 0.9, (n_variants // BLOCK, 2))
    source = patterns.integers(2, size=n_variants)
    rng = np.random.default_rng([seed, ancestry])
    founders = rng.random((2, n_samples, *frequency.shape)) < frequency
    alleles = founders[:, :, np.arange(n_variants) // BLOCK, source]
    return (alleles ^ (rng.random(alleles.shape, np.float32) < 0.02)).sum(axis=0).astype(float)


def sparse_effects(seed, n_variants=N_VARIANTS, n_causal=12, size=0.25):
    rng = np.random.default_rng(seed)
    effects = np.zeros(n_variants)
    effects[rng.choice(n_variants, n_causal, replace=False)] = size * rng.normal(size=n_causal)
    return effects


def trait_of(calls, effects, seed):
    return calls @ effects + np.random.default_rng(seed).normal(size=len(calls))


def gwas_table(calls, trait, n=None):
    """In GWAS-SSF. Variant j is tested in the first n[j] samples."""
    n_variants = calls.shape[1]
    n = np.full(n_variants, len(calls)) if n is None else n
    is_tested = np.arange(len(calls))[:, None] < n
    mean = (calls * is_tested).sum(axis=0) / n
    x = (calls - mean) * is_tested
    y = (trait[:, None] - trait @ is_tested / n) * is_tested
    beta = (x * y).sum(axis=0) / (x * x).sum(axis=0)
    error = np.sqrt(((y - x * beta) ** 2).sum(axis=0) / (n - 2) / (x * x).sum(axis=0))
    return pd.DataFrame(
        {
            "chromosome": 1,
            "base_pair_location": 1000 * (np.arange(n_variants) + 1),
            "effect_allele": "A",
            "other_allele": "G",
            "beta": beta,
            "standard_error": error,
            "effect_allele_frequency": mean / 2,
            "rsid": [f"v{number}" for number in range(n_variants)],
            "n": n,
        }
    )


def labels_of(n_variants):
    collector = VariantCollector(Path("cohort"))
    ids = [f"v{number}" for number in range(n_variants)]
    positions = 1000 * (np.arange(n_variants) + 1)
    collector.add(["1"] * n_variants, positions, ids, ["A"] * n_variants, ["G"] * n_variants)
    return collector.variants()


def genotypes_of(calls):
    n_samples, n_variants = calls.shape
    store = ArrayStore(calls, holds="calls")
    mean, scale = np.nanmean(calls, axis=0), np.nanstd(calls, axis=0)
    return Genotypes(store, np.arange(n_variants), np.arange(n_samples), mean, scale)


def opened(path, table, n=None, **options):
    table.to_csv(path, **{"sep": "\t", "index": False, "na_rep": "NA"} | options)
    return open_gwas("gwas", {"path": path, "n": n})


def fitted(folder, table, calls):
    """The score, and the text of each warning by its kind."""
    file = opened(folder / "gwas.tsv", table)
    with collecting() as notices:
        score, _ = fit_in_memory(
            "gwas", file, labels_of(calls.shape[1]), genotypes_of(calls), seed=1
        )
    return score, {notice.kind: notice.text for notice in notices}
