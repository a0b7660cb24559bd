"""Which samples of a cohort are in the panel themselves, by their calls and not by their IDs."""

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.study.relatives import evenly

N_MARKERS = 256
# Two samples are one person if they differ at less than this share of the markers that both have.
# Siblings differ at about a third.
MAX_DISCORDANCE = 0.05
MIN_COMPARED = 30
SAMPLES_AT_ONCE = 1000


class Fingerprints:
    """Some samples' calls at a few evenly spread markers, gathered as all markers are read."""

    def __init__(self, n_markers: int, n_samples: int) -> None:
        self._markers = evenly(n_markers, N_MARKERS)
        self.calls = np.full((len(self._markers), n_samples), -1, np.int8)

    def record(self, markers: np.ndarray, samples: slice, calls: np.ndarray) -> None:
        """Keep what belongs to the fingerprints, of a tile of markers × samples."""
        _, in_tile, in_fingerprint = np.intersect1d(markers, self._markers, return_indices=True)
        self.calls[in_fingerprint, samples] = np.rint(calls[in_tile])


def find_duplicates(cohort: Fingerprints, panel: Fingerprints) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the cohort's samples that are in the panel, and their indices there."""
    n_samples = cohort.calls.shape[1]
    nearest = np.empty(n_samples, int)
    is_duplicate = np.empty(n_samples, bool)
    panel_genotypes = _indicators(panel.calls)
    for samples in slices(n_samples, SAMPLES_AT_ONCE):
        calls = cohort.calls[:, samples]
        nearest[samples] = np.argmax(_indicators(calls).T @ panel_genotypes, axis=1)
        nearest_calls = panel.calls[:, nearest[samples]]
        is_compared = (calls >= 0) & (nearest_calls >= 0)
        n_discordant = np.sum(is_compared & (calls != nearest_calls), axis=0)
        n_compared = is_compared.sum(axis=0)
        agrees = n_discordant < MAX_DISCORDANCE * n_compared
        is_duplicate[samples] = agrees & (n_compared >= MIN_COMPARED)
    return np.flatnonzero(is_duplicate), nearest[is_duplicate]


def _indicators(calls: np.ndarray) -> np.ndarray:
    """Return 1 where a sample has a genotype, as (3 genotypes × markers) × samples."""
    return np.vstack([calls == copies for copies in range(3)]).astype(np.float32)
