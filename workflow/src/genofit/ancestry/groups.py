"""Each sample's most similar group of the panel, and whether it is outside them all.

A group's coordinates are taken as normal, with a mean and a covariance of its own. As those are
estimates, a newcomer from the group follows a multivariate t (Gelman et al., Bayesian Data
Analysis, section 3.6). All groups are equally likely beforehand, whatever their size in the panel.
"""

from typing import NamedTuple

import numpy as np

from genofit.ancestry.axes import Projection

# A sample is far from a group if a smaller share of the group would lie further from its centre.
OUTSIDE_TAIL = 1e-4
# It is also far if its misfit is above the group's by this share, and by so many SDs. That shows
# drift which no component follows. The share is about the Fst between two continents, and more
# than first cousins' children have (6%).
MISFIT_EXCESS = 0.1
MISFIT_SDS = 4

NO_GROUP = -1


class Placement(NamedTuple):
    """How each sample compares with the panel's groups."""

    group: np.ndarray  # the most similar one's number; NO_GROUP for a sample with too few calls
    probability: np.ndarray  # of that group, if the sample is of any one of them
    is_outside: np.ndarray  # whether it is far from every group, or has too few calls to tell


def place(samples: Projection, panel: Projection, panel_groups: np.ndarray) -> Placement:
    """Compare samples with a panel, whose own samples have these groups, numbered from 0."""
    placed = samples.take(samples.is_placed)
    best_group = np.zeros(len(placed.misfit), int)
    best_density = np.full(len(placed.misfit), -np.inf)  # the densities are logarithms
    total_density = best_density.copy()
    is_far_from_all = np.ones(len(placed.misfit), bool)
    for group in np.unique(panel_groups):
        members = panel.take(panel_groups == group)
        density, tail = _density_and_tail(placed, members)
        is_far_from_all &= (tail < OUTSIDE_TAIL) | _fits_worse(placed, members)
        best_group[density > best_density] = group
        best_density = np.maximum(best_density, density)
        total_density = np.logaddexp(total_density, density)

    n_samples = len(samples.misfit)
    placement = Placement(
        np.full(n_samples, NO_GROUP), np.full(n_samples, np.nan), np.ones(n_samples, bool)
    )
    placement.group[samples.is_placed] = best_group
    placement.probability[samples.is_placed] = np.exp(best_density - total_density)
    placement.is_outside[samples.is_placed] = is_far_from_all
    return placement


def _density_and_tail(samples: Projection, members: Projection) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's log density in a group, and the share of the group that is further out.

    The group's covariance is drawn towards that of the noise in one projection, as if a few more
    members had shown only that. So even a small group has one.
    """
    from scipy.special import fdtrc, gammaln

    n_members, n_components = members.coordinates.shape
    centre = members.coordinates.mean(axis=0)
    deviations = members.coordinates - centre
    noise_variance = members.misfit.mean()  # of each coordinate, as the loadings have length 1
    n_prior = n_components + 2
    scatter = deviations.T @ deviations + n_prior * noise_variance * np.eye(n_components)
    freedom = n_members + n_prior - n_components
    group_variances, directions = np.linalg.eigh(scatter * (1 + 1 / n_members) / freedom)

    # A sample with missing calls is projected with more noise than the members were.
    extra_noise = noise_variance * (1 / samples.call_rate - 1)
    variances = group_variances + extra_noise[:, None]
    distances = np.sum(((samples.coordinates - centre) @ directions) ** 2 / variances, axis=1)

    exponent = (freedom + n_components) / 2
    constant = gammaln(exponent) - gammaln(freedom / 2) - n_components / 2 * np.log(np.pi * freedom)
    log_volume = np.log(variances).sum(axis=1) / 2
    density = constant - log_volume - exponent * np.log1p(distances / freedom)
    return density, fdtrc(n_components, freedom, distances / n_components)


def _fits_worse(samples: Projection, members: Projection) -> np.ndarray:
    """Return a mask of the samples of whose calls the components leave far more than a member's."""
    usual_misfit = members.misfit.mean()
    by_chance = MISFIT_SDS * members.misfit.std() / np.sqrt(samples.call_rate)
    return samples.misfit > usual_misfit + np.maximum(MISFIT_EXCESS * usual_misfit, by_chance)
