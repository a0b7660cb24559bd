"""The filters that read genotypes."""

import numpy as np

from genofit.genotypes.counts import VariantStatistics
from genofit.genotypes.store.reader import Store
from genofit.study.filters import Sieve

# A frequency of exactly 0.05 must pass `min_maf: 0.05`, however 1 - 0.95 rounds.
ROUNDING = 1e-12


def variant_statistics(
    store: Store, variants: np.ndarray, samples: np.ndarray
) -> VariantStatistics:
    if len(samples) == store.layout.n_samples:
        counts = store.counts(variants)
    else:
        from genofit.study.scan import count_by_variant  # xarray and dask are slow to import

        counts = count_by_variant(store, variants, samples)
    return VariantStatistics.from_counts(counts, len(samples))


def filter_sample_calls(store: Store, samples: Sieve, variants: np.ndarray, limit: float) -> None:
    if limit >= 1:
        return
    from genofit.study.scan import missing_by_sample

    missing = missing_by_sample(store, variants, samples.kept)
    hint = f"The most complete sample lacks {missing.min():.3g} of its calls."
    samples.apply("samples.max_missing", missing <= limit + ROUNDING, hint)


def filter_variant_calls(
    variants: Sieve, statistics: VariantStatistics, min_maf: float, max_missing: float
) -> None:
    """`statistics` has an entry for each variant that remains."""
    read = variants.remains

    def remaining(values: np.ndarray) -> np.ndarray:
        return values[variants.remains[read]]

    varies = statistics.scale > 0
    hint = "Each has one genotype in all selected samples."
    variants.apply("variants", varies, hint, reason="constant")
    maf = remaining(np.minimum(statistics.mean, 2 - statistics.mean) / 2)
    hint = f"The highest minor allele frequency is {maf.max():.3g}."
    variants.apply("variants.min_maf", maf >= min_maf - ROUNDING, hint)
    missing = remaining(statistics.missing)
    hint = f"The most complete variant lacks {missing.min():.3g} of its calls."
    variants.apply("variants.max_missing", missing <= max_missing + ROUNDING, hint)
