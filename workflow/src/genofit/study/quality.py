"""The filters that read genotypes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from genofit.genotypes.counts import VariantStatistics
from genofit.genotypes.store.reader import Store
from genofit.study.filters import Sieve
from genofit.study.hardy_weinberg import exact_p

# A frequency of exactly 0.05 must pass `min_maf: 0.05`, however 1 - 0.95 rounds.
ROUNDING = 1e-9


def variant_counts(store: Store, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
    if len(samples) == store.layout.n_samples:
        return store.counts(variants)
    from genofit.study.scan import count_by_variant  # xarray and dask are slow to import

    return count_by_variant(store, variants, samples)


def variant_statistics(
    store: Store, variants: np.ndarray, samples: np.ndarray
) -> VariantStatistics:
    return VariantStatistics.from_counts(variant_counts(store, variants, samples), len(samples))


def filter_sample_calls(store: Store, samples: Sieve, variants: np.ndarray, limit: float) -> None:
    if limit >= 1:
        return
    from genofit.study.scan import missing_by_sample

    missing = missing_by_sample(store, variants, samples.kept)
    hint = f"The most complete sample lacks {missing.min():.3g} of its calls."
    samples.apply("samples.max_missing", missing <= limit + ROUNDING, hint)


def filter_variant_calls(
    sieve: Sieve,
    settings: Mapping[str, Any],
    counts: np.ndarray,
    n_samples: int,
    ploidy: int,
    autosomal: np.ndarray,
) -> VariantStatistics:
    """`counts`, `autosomal` and the result have an entry for each variant that remained before."""
    read, statistics = sieve.remains, VariantStatistics.from_counts(counts, n_samples)

    def remaining(values: np.ndarray) -> np.ndarray:
        return values[sieve.remains[read]]

    def at_least(name: str, values: np.ndarray, what: str) -> None:
        hint = f"The highest {what} is {values.max():.3g}."
        sieve.apply(f"variants.{name}", values >= settings[name] * (1 - ROUNDING), hint)

    hint = "Each has one genotype in all selected samples."
    sieve.apply("variants", statistics.scale > 0, hint, reason="constant")
    minor = np.minimum(statistics.mean, ploidy - statistics.mean)
    at_least("min_maf", remaining(minor) / ploidy, "minor allele frequency")
    missing = remaining(statistics.missing)
    hint = f"The most complete variant lacks {missing.min():.3g} of its calls."
    sieve.apply("variants.max_missing", missing <= settings["max_missing"] + ROUNDING, hint)
    if settings["min_mac"]:
        at_least("min_mac", remaining(minor * (n_samples - counts[:, 0])), "minor allele count")
    if settings["min_hwe_p"]:
        gaps, ones, twos, *more = remaining(counts).astype(np.int64).T
        p = exact_p(ones, twos, more[0] if more else n_samples - gaps - ones - twos)
        at_least("min_hwe_p", np.where(remaining(autosomal), p, 1), "p-value")
    if settings["min_info"]:
        mean, variance = remaining(statistics.mean), remaining(statistics.scale) ** 2
        expected = mean * (1 - mean / ploidy) * (1 - remaining(statistics.missing))
        at_least("min_info", variance / expected, "information")
    return statistics
