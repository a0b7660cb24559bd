"""A score's mean and SD at any ancestry, as a reference panel shows them, and each sample's z.

    z = Σ_j weight[j] (dosage[j] − x·b[j]) / (sd(x) √share)        log sd(x)² = x·a

Here x is 1 and the sample's coordinates, and b[j] the panel's regression of variant j on x. Summed
over the variants, that is the regression of the score itself (Khera et al. 2019), and a regression
of the squared residuals gives its SD (Khan et al. 2022). The sum is over the sample's calls, so a
missing one counts as the panel's mean at its ancestry. `share` is the part of the score's variance
that those calls carry.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genofit.ancestry.calls import Calls, row_products

# A variant with fewer calls in the panel is left out, as its regression would rest on few groups.
MIN_PANEL_CALL_RATE = 0.8
# A sample whose calls carry less of a score's variance gets no z.
MIN_CALLED_SHARE = 0.5
# The prior SD of the change in log variance per SD of a component. It steadies a small panel.
VARIANCE_SLOPE_SD = 0.2
# It keeps a regression solvable, and counts a residual variance below it as none.
TINY = 1e-9


class Residuals(NamedTuple):
    """Sums over the calls of each sample, as samples × scores. Those of two parts add up."""

    score: np.ndarray  # the score less its mean at the sample's ancestry
    variance: np.ndarray  # what that sum's variance would be, if its variants were unlinked


@dataclass(frozen=True)
class VariantNorms:
    """What the panel shows of each variant of some scores. One that is left out has only zeros."""

    coefficients: np.ndarray  # variants × (1 + components), of its regression
    variance: np.ndarray  # about that regression
    is_used: np.ndarray

    def take(self, variants: np.ndarray) -> "VariantNorms":
        """Return the norms of the variants with these indices."""
        return VariantNorms(
            self.coefficients[variants], self.variance[variants], self.is_used[variants]
        )


class Spread(NamedTuple):
    """The SDs of some scores at any ancestry. A score that does not vary in the panel has NaN."""

    coefficients: np.ndarray  # (1 + components) × scores, of the log variance
    lowest: np.ndarray  # each score's lowest log variance in the panel
    highest: np.ndarray
    full_variance: np.ndarray  # `Residuals.variance` of a sample without a missing call

    def called_shares(self, residuals: Residuals) -> np.ndarray:
        """Return the share of each score's variance that rests on calls, as samples × scores."""
        return residuals.variance / self.full_variance

    def z(self, residuals: Residuals, coordinates: np.ndarray) -> np.ndarray:
        """Return z as samples × scores, with NaN for a sample that has too few calls."""
        # Beyond the panel's own range, the regression would be a guess.
        log_variance = (_design(coordinates) @ self.coefficients).clip(self.lowest, self.highest)
        return _as_if_complete(residuals, self.full_variance) / np.exp(log_variance / 2)


def fit_norms(
    panel: Calls, coordinates: np.ndarray, weights: np.ndarray
) -> tuple[VariantNorms, Spread, np.ndarray]:
    """Return the norms of the variants, the scores' spread, and the panel's z as samples × scores.

    `coordinates` are the panel's, and `weights` is variants × scores. It reads the panel once.
    """
    design = _design(coordinates)
    norms = VariantNorms(
        coefficients=np.zeros((panel.n_variants, design.shape[1])),
        variance=np.zeros(panel.n_variants),
        is_used=np.zeros(panel.n_variants, bool),
    )
    residuals = _no_residuals(panel.n_samples, weights.shape[1])
    for block, block_calls in panel.blocks("Scoring the panel"):
        is_used = np.mean(block_calls >= 0, axis=1) >= MIN_PANEL_CALL_RATE
        variants = block[is_used]
        calls = block_calls[is_used]
        norms.is_used[variants] = True
        norms.coefficients[variants] = _regress(calls, design)
        deviations = _deviations(calls, norms.coefficients[variants], design)
        norms.variance[variants] = np.sum(deviations**2, axis=1) / np.sum(calls >= 0, axis=1)
        _add(residuals, slice(None), deviations, calls, weights[variants], norms.variance[variants])

    # Each sample's residual is to be that from a regression without it, as a newcomer's is.
    leverage = np.sum(design * np.linalg.pinv(design).T, axis=1)
    residuals = residuals._replace(score=residuals.score / (1 - leverage[:, None]))
    varies = (norms.variance > TINY) @ np.abs(weights) > 0
    full_variance = np.where(varies, norms.variance @ weights**2, np.nan)
    spread = _fit_spread(residuals, coordinates, full_variance)
    return norms, spread, spread.z(residuals, coordinates)


def sum_residuals(
    cohort: Calls, coordinates: np.ndarray, weights: np.ndarray, norms: VariantNorms
) -> Residuals:
    """Return the sums of a cohort with these coordinates. `weights` is variants × scores."""
    design = _design(coordinates)
    residuals = _no_residuals(cohort.n_samples, weights.shape[1])
    used = np.flatnonzero(norms.is_used)
    for block, samples, calls in cohort.take(used).tiles("Adjusting the scores"):
        variants = used[block]
        deviations = _deviations(calls, norms.coefficients[variants], design[samples])
        _add(residuals, samples, deviations, calls, weights[variants], norms.variance[variants])
    return residuals


def percentiles(z: np.ndarray, is_outside: np.ndarray) -> np.ndarray:
    """Return the normal percentile of each sample's z, or NaN if it is outside the panel."""
    from scipy.special import ndtr

    return np.where(is_outside, np.nan, 100 * ndtr(z))


def _design(coordinates: np.ndarray) -> np.ndarray:
    """Return the coordinates with a first column of ones."""
    return np.column_stack([np.ones(len(coordinates)), coordinates])


def _no_residuals(n_samples: int, n_scores: int) -> Residuals:
    """Return the sums over no variant."""
    return Residuals(np.zeros((n_samples, n_scores)), np.zeros((n_samples, n_scores)))


def _regress(calls: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return each variant's coefficients on the design, among the samples that have a call."""
    width = design.shape[1]
    is_missing = calls < 0
    grams = np.tile(design.T @ design + TINY * np.eye(width), (len(calls), 1, 1))
    if is_missing.any():
        grams -= (is_missing @ row_products(design)).reshape(grams.shape)
    products = calls.clip(0) @ design
    return np.linalg.solve(grams, products[:, :, None])[:, :, 0]


def _deviations(calls: np.ndarray, coefficients: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return each call less its mean at the sample's ancestry, and 0 where it is missing."""
    return np.where(calls >= 0, calls - coefficients @ design.T, 0)


def _add(
    residuals: Residuals,
    samples: slice,
    deviations: np.ndarray,
    calls: np.ndarray,
    weights: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Add a tile's deviations to the sums of its samples. `variance` is that of each variant."""
    residuals.score[samples] += deviations.T @ weights
    residuals.variance[samples] += (calls >= 0).T @ (variance[:, None] * weights**2)


def _as_if_complete(residuals: Residuals, full_variance: np.ndarray) -> np.ndarray:
    """Return the residual scores, widened to the variance that they would have with every call."""
    share = residuals.variance / full_variance
    return residuals.score / np.sqrt(np.where(share >= MIN_CALLED_SHARE, share, np.nan))


def _fit_spread(residuals: Residuals, coordinates: np.ndarray, full_variance: np.ndarray) -> Spread:
    """Return each score's SD at any ancestry, from the panel's residuals."""
    coefficients = np.full((1 + coordinates.shape[1], len(full_variance)), np.nan)
    for score, values in enumerate(_as_if_complete(residuals, full_variance).T):
        is_known = ~np.isnan(values)
        if is_known.any():
            coefficients[:, score] = _fit_log_variance(values[is_known], coordinates[is_known])
    in_panel = _design(coordinates) @ coefficients
    return Spread(coefficients, in_panel.min(axis=0), in_panel.max(axis=0), full_variance)


def _fit_log_variance(residuals: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Return the intercept and slopes of the residuals' log variance, by penalised likelihood."""
    from scipy.optimize import minimize

    mean_square = np.mean(residuals**2)
    squares = residuals**2 / mean_square
    coordinate_sd = coordinates.std(axis=0)
    design = _design(coordinates / coordinate_sd)
    penalty = np.full(design.shape[1], 2 / VARIANCE_SLOPE_SD**2)
    penalty[0] = 0

    def deviance_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_variance = design @ coefficients
        ratios = squares * np.exp(-log_variance)
        deviance = np.sum(log_variance + ratios) + penalty @ coefficients**2 / 2
        return deviance, design.T @ (1 - ratios) + penalty * coefficients

    def hessian(coefficients: np.ndarray) -> np.ndarray:
        ratios = squares * np.exp(-design @ coefficients)
        return (design.T * ratios) @ design + np.diag(penalty)

    start = np.zeros(design.shape[1])
    best = minimize(deviance_and_gradient, start, jac=True, hess=hessian, method="trust-exact").x
    return np.concatenate([[best[0] + np.log(mean_square)], best[1:] / coordinate_sd])
