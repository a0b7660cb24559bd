"""Weighted sums of another cohort's dosages, streamed from its files."""

import numpy as np

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.indexing import slices
from genofit.progress import progress

CALLS_PER_STEP = 2_000_000


def centred_sums(
    cohort: Cohort, weights: np.ndarray, rows: np.ndarray, swapped: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Samples × scores: (dosage - mean) @ weights, where a missing call adds nothing.

    An unknown mean is 0, and a missing call there has the cohort's own mean, as in plink2.
    `rows` are the variants' places in the cohort, ascending. Two variants may share one.
    """
    everyone = np.arange(cohort.shape[1])
    sums = np.zeros((cohort.shape[1], weights.shape[1]))
    steps = slices(len(rows), max(1, CALLS_PER_STEP // cohort.shape[1]))
    for step in progress(steps, len(steps), "Scoring"):
        wanted, place = np.unique(rows[step], return_inverse=True)
        calls = cohort.read(wanted, everyone)[place]
        centred = np.where(swapped[step, None], 2 - calls, calls) - np.nan_to_num(mean[step, None])
        centred[calls < 0] = 0
        if (unknown := np.isnan(mean[step, None])).any():
            own = centred.sum(axis=1) / np.maximum((calls >= 0).sum(axis=1), 1)
            centred += own[:, None] * (unknown & (calls < 0))
        sums += centred.T @ weights[step]
    return sums
