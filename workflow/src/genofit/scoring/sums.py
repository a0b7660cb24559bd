"""Weighted sums of another cohort's dosages, streamed from its files."""

from typing import NamedTuple

import numpy as np

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.indexing import slices
from genofit.progress import progress

CALLS_PER_STEP = 2_000_000


class Sums(NamedTuple):
    scores: np.ndarray  # samples × scores: (dosage - mean) @ weights
    sample_calls: np.ndarray
    variant_calls: np.ndarray
    variant_dosages: np.ndarray


def effect_dosages(
    cohort: Cohort, rows: np.ndarray, swapped: np.ndarray, samples: np.ndarray
) -> np.ndarray:
    """As (variant, sample), and negative where missing."""
    wanted, place = np.unique(rows, return_inverse=True)
    present = cohort.read(wanted[wanted < cohort.shape[0]], samples)
    calls = np.pad(present, ((0, len(wanted) - len(present)), (0, 0)))[place]
    return np.where(swapped[:, None] & (calls >= 0), cohort.ploidy - calls, calls)


def centred_sums(
    cohort: Cohort, weights: np.ndarray, rows: np.ndarray, swapped: np.ndarray, mean: np.ndarray
) -> Sums:
    """`rows` are the variants' places in the cohort, ascending. Two variants may share one.
    A row past the cohort's end is all zeros.

    A missing call adds nothing. Where the mean is unknown, it counts as 0, and a missing call as
    the cohort's own mean, as in plink2.
    """
    n_samples = cohort.shape[1]
    sums = Sums(
        np.zeros((n_samples, weights.shape[1])), np.zeros(n_samples), *np.zeros((2, len(rows)))
    )
    steps = slices(len(rows), max(1, CALLS_PER_STEP // n_samples))
    for step in progress(steps, len(steps), "Scoring"):
        calls = effect_dosages(cohort, rows[step], swapped[step], np.arange(n_samples))
        called = calls >= 0
        dosages = calls * called
        sums.sample_calls[:] += called.sum(axis=0)
        sums.variant_calls[step], sums.variant_dosages[step] = (
            called.sum(axis=1),
            dosages.sum(axis=1, dtype=float),
        )
        own = sums.variant_dosages[step] / np.maximum(sums.variant_calls[step], 1)
        filled = np.where(called, dosages, np.where(np.isnan(mean[step]), own, mean[step])[:, None])
        filled -= np.nan_to_num(mean[step, None])
        sums.scores[:] += filled.T @ weights[step]
    return sums
