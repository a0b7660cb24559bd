"""The principal components of a reference panel, and the projection of any sample on them.

With Z the panel's standardised markers × samples, and ZᵀZ u = λu, a component has the loadings
v = Zu/√λ. A sample's coordinates are the least-squares fit of the loadings to the calls that it
has, so missing calls do not draw it towards the centre.

A panel sample has helped to make the loadings, so it lies further out than a newcomer of the same
ancestry would (Lee, Zou and Wright 2010). Its own part of them, zᵢuᵢ/√λ, is therefore left out of
its own projection. The panel's coordinates then shrink as a newcomer's do. The same is done for a
cohort's sample that has the genotypes of one in the panel.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genofit.ancestry.calls import Calls, called_means, row_products
from genofit.ancestry.duplicates import Fingerprints, find_duplicates
from genofit.errors import ConfigError
from genofit.notices import warn

# Scaled by its small SD, a rarer allele would let a few carriers, or one wrong call, move a sample.
MIN_FREQUENCY = 0.05
MIN_CALL_RATE = 0.9
# Of two neighbours with a higher r², one goes. Otherwise a component may be one linked region.
MAX_LINKAGE = 0.2
# Fewer markers cannot place a sample at all; and fewer than the second, not within a continent.
MIN_MARKERS = 50
ADVISED_MARKERS = 1000
# It keeps the fit solvable where a sample has no call on some component.
RIDGE = 1e-9


class Projection(NamedTuple):
    """Where some samples lie. One with too few calls has NaN for its coordinates and misfit."""

    coordinates: np.ndarray  # samples × components
    misfit: np.ndarray  # the mean square of its standardised calls that the components leave
    call_rate: np.ndarray  # at the markers

    @property
    def is_placed(self) -> np.ndarray:
        """A mask of the samples that have coordinates."""
        return ~np.isnan(self.misfit)

    def take(self, samples: np.ndarray) -> "Projection":
        """Return the projection of the samples with these indices, or in this mask."""
        return Projection(*(array[samples] for array in self))


@dataclass(frozen=True)
class Axes:
    """A panel's principal components."""

    markers: np.ndarray  # their indices among the variants that were offered
    mean: np.ndarray  # the panel's mean dosage at each
    loadings: np.ndarray  # markers × components, with columns of length 1
    sample_weights: np.ndarray  # u/√λ, as the panel's samples × components
    fingerprints: Fingerprints  # of the panel's samples

    def project(self, calls: Calls) -> Projection:
        """Return where a cohort's samples lie. `calls` has the variants that were offered."""
        sums = _ProjectionSums(calls.n_samples, self.loadings.shape[1])
        fingerprints = Fingerprints(len(self.markers), calls.n_samples)
        for markers, samples, tile in calls.take(self.markers).tiles("Projecting"):
            standardised = _standardise(tile, self.mean[markers])
            sums.add(samples, standardised, tile >= 0, self.loadings[markers])
            fingerprints.record(markers, samples, tile)
        duplicates, originals = find_duplicates(fingerprints, self.fingerprints)
        sums.leave_out_own_part(duplicates, self.sample_weights[originals])
        return sums.solve(len(self.markers))


def fit_axes(panel: Calls, n_components: int, cohort_name: str) -> tuple[Axes, Projection]:
    """Return a panel's components, and where each of its samples would lie as a newcomer.

    It reads the panel twice. Too few markers are refused, with the name of the cohort.
    """
    from scipy.linalg import eigh

    markers, mean, relationships = _relate_at_markers(panel)
    _check_marker_count(len(markers), cohort_name)
    leading = (panel.n_samples - n_components, panel.n_samples - 1)
    eigenvalues, vectors = eigh(
        relationships, lower=False, subset_by_index=leading, overwrite_a=True
    )
    if eigenvalues[0] <= RIDGE * eigenvalues[-1]:
        raise ConfigError("ancestry.pcs", "the panel has too few distinct samples.\nAsk for fewer.")
    # An eigenvector's sign is arbitrary, so make each one's largest entry positive.
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(n_components)])
    sample_weights = (vectors / np.sqrt(eigenvalues))[:, ::-1]

    loadings = np.empty((len(markers), n_components))
    sums = _ProjectionSums(panel.n_samples, n_components)
    fingerprints = Fingerprints(len(markers), panel.n_samples)
    for block, calls in panel.take(markers).blocks("Finding the loadings"):
        standardised = _standardise(calls, mean[block])
        loadings[block] = standardised @ sample_weights
        sums.add(slice(None), standardised, calls >= 0, loadings[block])
        fingerprints.record(block, slice(None), calls)
    sums.leave_out_own_part(np.arange(panel.n_samples), sample_weights)
    return Axes(markers, mean, loadings, sample_weights, fingerprints), sums.solve(len(markers))


def _check_marker_count(n_markers: int, cohort_name: str) -> None:
    """Refuse too few markers to place a cohort's samples, and warn of few."""
    finding = (
        f'"{cohort_name}" shares only {n_markers:,} common, unlinked variants with the reference '
        "panel"
    )
    if n_markers < MIN_MARKERS:
        raise ConfigError(
            "ancestry.reference",
            f"{finding}, and ancestry needs at least {MIN_MARKERS}.\n"
            "Give both for the whole genome.",
        )
    if n_markers < ADVISED_MARKERS:
        warn(
            "few_ancestry_markers",
            f"{finding}. So similar groups are confused, and a sample that is unlike them all may "
            "go unmarked. Give both for the whole genome.",
        )


def _relate_at_markers(panel: Calls) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the indices of the chosen markers, their means, and the upper triangle of ZᵀZ."""
    from scipy.linalg.blas import dsyrk

    relationships = np.zeros((panel.n_samples, panel.n_samples), order="F")
    is_marker = np.zeros(panel.n_variants, bool)
    mean = np.zeros(panel.n_variants)
    for variants, calls in panel.blocks("Relating the panel's samples"):
        mean[variants] = called_means(calls)
        is_common = np.abs(mean[variants] - 1) <= 1 - 2 * MIN_FREQUENCY + RIDGE
        is_usable = is_common & (np.mean(calls >= 0, axis=1) >= MIN_CALL_RATE)
        standardised = _standardise(calls[is_usable], mean[variants[is_usable]])
        is_unlinked = _prune(standardised)
        if is_unlinked.any():
            is_marker[variants[is_usable][is_unlinked]] = True
            kept = standardised[is_unlinked].T
            relationships = dsyrk(1.0, kept, beta=1.0, c=relationships, overwrite_c=True)
    return np.flatnonzero(is_marker), mean[is_marker], relationships


def _prune(standardised: np.ndarray) -> np.ndarray:
    """Return a mask of the variants that vary, and are linked to no earlier one that is kept."""
    products = standardised @ standardised.T
    squares = products.diagonal()
    is_linked = products**2 > MAX_LINKAGE * np.outer(squares, squares)
    is_kept = squares > 0
    for variant in range(len(is_kept)):
        if is_kept[variant]:
            is_kept[variant + 1 :] &= ~is_linked[variant, variant + 1 :]
    return is_kept


def _standardise(calls: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return variants × samples less the mean, over the binomial SD, with 0 for a missing call."""
    binomial_sd = np.sqrt(mean * (1 - mean / 2))
    return np.where(calls >= 0, (calls - mean[:, None]) / binomial_sd[:, None], 0)


class _ProjectionSums:
    """Each sample's normal equations for its coordinates, summed over the markers that it has."""

    def __init__(self, n_samples: int, n_components: int) -> None:
        self._products = np.zeros((n_samples, n_components))  # of its calls with the loadings
        self._squares = np.zeros(n_samples)  # of its calls
        self._grams = np.zeros((n_samples, n_components**2))  # of the loadings
        self._n_calls = np.zeros(n_samples)

    def add(
        self, samples: slice, standardised: np.ndarray, is_called: np.ndarray, loadings: np.ndarray
    ) -> None:
        """Add a tile of markers × samples, whose `loadings` are markers × components."""
        self._products[samples] += standardised.T @ loadings
        self._squares[samples] += np.einsum("ms,ms->s", standardised, standardised)
        self._grams[samples] += is_called.T.astype(float) @ row_products(loadings)
        self._n_calls[samples] += is_called.sum(axis=0)

    def leave_out_own_part(self, samples: np.ndarray, sample_weights: np.ndarray) -> None:
        """Subtract what these samples, with these rows of u/√λ, have added to the loadings."""
        self._products[samples] -= self._squares[samples, None] * sample_weights

    def solve(self, n_markers: int) -> Projection:
        """Return the samples' projection, once all `n_markers` have been added."""
        n_components = self._products.shape[1]
        grams = self._grams.reshape(-1, n_components, n_components)
        grams += RIDGE * np.eye(n_components)
        coordinates = np.linalg.solve(grams, self._products[:, :, None])[:, :, 0]
        coordinates[self._n_calls < MIN_MARKERS] = np.nan
        unexplained = self._squares - np.sum(coordinates * self._products, axis=1)
        misfit = unexplained / np.maximum(self._n_calls, 1)
        return Projection(coordinates, misfit, self._n_calls / n_markers)
