"""Checks each variant's statistic against those of the variants most closely linked to it.

    z_j | z_k ~ N(a'z_k, c),    a = (R_kk + sI)⁻¹ R_kj,    c = 1 + s − R_jk a

k are the neighbours, and s is noise that the cohort's linkage does not account for. A variant with
an effect of its own may differ from its prediction by up to c z_j more. This follows Chen et al.
2021 (Nat. Commun. 12:7117) and Zou et al. 2022 (PLoS Genet. 18:e1010299).
"""

from dataclasses import dataclass

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.scoring.gwas.linkage import MIN_WIDTH
from genofit.study.relatives import evenly

N_NEIGHBOURS = 8
REACH = MIN_WIDTH // 2  # so that the band has the correlation of any two of the neighbours
VARIANTS_AT_ONCE = 2000

# A statistic contradicts its neighbours at this many standard deviations from their prediction,
# or at the lower number if it would fit with the other sign, as a mislabelled allele's does.
CONTRADICTION_SDS = 5.0
WRONG_SIGN_SDS = 3.5
FITTING_SDS = 2.0
# Imputation quality and rounding differ among variants, which moves a statistic by this share.
RELATIVE_ERROR = 0.05
# A suspect is spared for now if a neighbour fits this many times worse, and may be the cause.
CLEARLY_WORSE = 1.1
MAX_ROUNDS = 6

# The values of s to choose from. The least also makes up for the rounding of a saved band.
NOISE_LEVELS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
# Only variants with a neighbour this closely correlated tell noise from true effects.
TIGHT_CORRELATION = 0.85
MIN_TIGHT_VARIANTS = 20
MAX_TIGHT_VARIANTS = 1000
NOISE_DEGREES_OF_FREEDOM = 8  # of Student's t, so that a few contradictions do not count as noise


@dataclass(frozen=True)
class Prediction:
    """What their neighbours say of some variants. Each array has a row for each variant."""

    neighbours: np.ndarray  # variants × N_NEIGHBOURS indices; its own where it has too few
    coefficients: np.ndarray  # a, in the same shape
    mean: np.ndarray
    unshared: np.ndarray  # c
    variance: np.ndarray  # c, with the errors of the correlations and of large statistics


class Neighbourhoods:
    """One chunk's statistics and correlations, with a mask of the variants that are still used."""

    def __init__(self, band: np.ndarray, z: np.ndarray, n_samples: int) -> None:
        """`band` has the statistics' correlations, untapered, as `n_samples` samples gave them."""
        self.z = z
        self.is_used = np.ones(len(z), bool)
        self._band = band
        self._n_samples = n_samples
        self._neighbours = self._closest_neighbours(np.arange(len(z)))

    def drop_contradictions(self) -> None:
        """Stop using the variants whose statistics contradict their neighbours', worst first."""
        noise = self.noise_level()
        misfit = np.zeros(len(self.z))
        changed = np.arange(len(self.z))
        for _ in range(MAX_ROUNDS):
            misfit[changed] = self._misfit_of_suspects(changed, noise)
            worst_nearby = misfit[self._neighbours].max(axis=1)
            is_dropped = (misfit > 0) & (CLEARLY_WORSE * misfit >= worst_nearby)
            if not is_dropped.any():
                return
            self.is_used[is_dropped] = False
            misfit[is_dropped] = 0
            changed = np.flatnonzero(self.is_used & is_dropped[self._neighbours].any(axis=1))
            self._neighbours[changed] = self._closest_neighbours(changed)

    def noise_level(self) -> float:
        """Return the s under which the tightly linked variants' statistics are likeliest."""
        tight = self.tightly_linked()
        if len(tight) < MIN_TIGHT_VARIANTS:
            return NOISE_LEVELS[0]
        tight = tight[evenly(len(tight), MAX_TIGHT_VARIANTS)]

        def loss(noise: float) -> float:
            prediction = self.predict(tight, noise)
            squares = (self.z[tight] - prediction.mean) ** 2 / prediction.variance
            tails = (NOISE_DEGREES_OF_FREEDOM + 1) * np.log1p(squares / NOISE_DEGREES_OF_FREEDOM)
            return float(np.sum(np.log(prediction.variance) + tails))

        return min(NOISE_LEVELS, key=loss)

    def tightly_linked(self) -> np.ndarray:
        """Return the indices of the used variants that are closely correlated with another."""
        variants = np.flatnonzero(self.is_used)
        correlations = self._with_others(variants, self._neighbours[variants])
        return variants[np.abs(correlations).max(axis=1) > TIGHT_CORRELATION]

    def predict(self, variants: np.ndarray, noise: float) -> Prediction:
        """Return what the neighbours of these variants say of them, given the noise s."""
        neighbours = self._neighbours[variants]
        is_real = neighbours != variants[:, None]
        among = self._between(neighbours[:, :, None], neighbours[:, None, :]).astype(float)
        among *= is_real[:, :, None] & is_real[:, None, :]
        among += noise * np.eye(N_NEIGHBOURS)
        with_variant = self._with_others(variants, neighbours)
        neighbour_z = self.z[neighbours] * is_real
        solved = np.linalg.solve(among, np.stack([with_variant, neighbour_z], axis=2))
        coefficients = solved[:, :, 0]
        mean = np.sum(coefficients * neighbour_z, axis=1)
        unshared = 1 + noise - np.sum(coefficients * with_variant, axis=1)
        leverage = np.sum(solved[:, :, 1] * neighbour_z, axis=1) / self._n_samples
        variance = unshared * (1 + leverage) + (RELATIVE_ERROR * mean) ** 2
        return Prediction(neighbours, coefficients, mean, unshared, variance)

    def _misfit_of_suspects(self, variants: np.ndarray, noise: float) -> np.ndarray:
        """Return by how many SDs each statistic contradicts its neighbours'; 0 if it does not."""
        prediction = self.predict(variants, noise)
        misfit = _misfit(self.z[variants], prediction)
        fits_with_other_sign = _misfit(-self.z[variants], prediction) < FITTING_SDS
        limit = np.where(fits_with_other_sign, WRONG_SIGN_SDS, CONTRADICTION_SDS)
        return np.where(misfit > limit, misfit, 0)

    def _closest_neighbours(self, variants: np.ndarray) -> np.ndarray:
        """Return for each variant the used ones within REACH that it correlates with most."""
        closest = np.empty((len(variants), N_NEIGHBOURS), int)
        for rows in slices(len(variants), VARIANTS_AT_ONCE):
            centres = variants[rows, None]
            nearby = centres + np.arange(-REACH, REACH + 1)
            nearby = np.where((nearby >= 0) & (nearby < len(self.z)), nearby, centres)
            nearby = np.where(self.is_used[nearby], nearby, centres)
            strength = np.abs(self._with_others(variants[rows], nearby))
            strongest = np.argpartition(-strength, N_NEIGHBOURS, axis=1)[:, :N_NEIGHBOURS]
            closest[rows] = np.take_along_axis(nearby, strongest, axis=1)
        return closest

    def _with_others(self, variants: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return each variant's correlations with its row of `others`, but 0 with itself."""
        centres = variants[:, None]
        return np.where(others == centres, 0, self._between(centres, others))

    def _between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the correlations of pairs of variants, given as arrays that broadcast."""
        return np.asarray(self._band[np.minimum(first, second), np.abs(first - second)])


def _misfit(z: np.ndarray, prediction: Prediction) -> np.ndarray:
    """Return by how many SDs each z is further from its prediction than an own effect explains."""
    error = z - prediction.mean
    most_from_own_effect = prediction.unshared * z
    explained = error.clip(most_from_own_effect.clip(max=0), most_from_own_effect.clip(min=0))
    return np.asarray(np.abs(error - explained) / np.sqrt(prediction.variance))
