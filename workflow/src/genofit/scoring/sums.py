"""Weighted sums of another cohort's dosages, streamed from its beds."""

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.genotypes.plink.bed import Beds
from genofit.progress import progress

CALLS_PER_STEP = 2_000_000


def centred_sums(
    beds: Beds, rows: np.ndarray, swapped: np.ndarray, mean: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Samples × scores: (dosage - mean) @ weights, where a missing call adds nothing.

    `rows` are the variants' places in the beds, ascending. Two variants may share one.
    """
    everyone = np.arange(beds.n_samples)
    sums = np.zeros((beds.n_samples, weights.shape[1]))
    steps = slices(len(rows), max(1, CALLS_PER_STEP // beds.n_samples))
    for step in progress(steps, len(steps), "Scoring"):
        wanted, place = np.unique(rows[step], return_inverse=True)
        calls = beds.read(wanted, everyone)[place]
        centred = np.where(swapped[step, None], 2 - calls, calls) - mean[step, None]
        centred[calls < 0] = 0
        sums += centred.T @ weights[step]
    return sums
