"""The Gibbs sampler of one chunk's effects, under a prior that mixes normal distributions.

    r_j = z_j − Σ_{k≠j} R_jk u_k ~ N((1 + s) u_j, 1 + s)

r_j is what the other variants leave of a statistic, and s the noise of consistency.py.
"""

import numpy as np

from genofit.compiled import kernel
from genofit.scoring.gwas.chunk import BAND_STEPS, EffectSizes, LinkedChunk


class ChunkSampler:
    """Draws a chunk's effects u, one sweep over its variants at a time."""

    def __init__(self, chunk: LinkedChunk, prior: EffectSizes, effects: np.ndarray) -> None:
        """Start from `effects`, which are in single precision, and which each sweep overwrites."""
        self._chunk = chunk
        self._effects = effects
        prior_variances = np.outer(chunk.prior_scale, prior.variances)
        shrinkage = 1 / (1 + (1 + chunk.noise) * prior_variances)
        # These are variants × components.
        self._posterior_variances = prior_variances * shrinkage
        self._log_occam_factors = np.log(shrinkage) / 2
        self._log_odds_without_signal = np.log(prior.shares) + self._log_occam_factors
        # The last sweep's r, and the effects' means given those.
        self.residuals = np.zeros(len(effects))
        self.conditional_means = np.zeros(len(effects))

    def sweep(self, rng: np.random.Generator) -> None:
        """Draw every effect once."""
        chunk = self._chunk
        uniform = rng.random(len(chunk.z))
        # With the sign of z, a variant's draws do not depend on which of its alleles is counted.
        normal = rng.standard_normal(len(chunk.z)) * np.where(chunk.z < 0, -1, 1)
        _sweep(
            chunk.band,
            chunk.z,
            chunk.is_used,
            self._posterior_variances,
            self._log_odds_without_signal,
            uniform,
            normal,
            self._effects,
            self.residuals,
            self.conditional_means,
        )

    def likelihoods(self) -> np.ndarray:
        """Return how well each component explains each r of the last sweep, with a best of 1."""
        logs = (
            self._log_occam_factors + self._posterior_variances * self.residuals[:, None] ** 2 / 2
        )
        return np.asarray(np.exp(logs - logs.max(axis=1, keepdims=True)))


def later_sums(band: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Return for each variant the sum of the later ones' effects, each times their correlation."""
    return np.asarray(_later_sums(band, effects.astype(np.float32)))


@kernel()
def _later_sums(band: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Return what `later_sums` does, given effects in single precision."""
    sums = np.zeros(len(effects))
    for variant in range(len(effects)):
        sums[variant] = _correlated_sum(band[variant], effects[variant + 1 :])
    return sums


@kernel(fastmath=True)
def _correlated_sum(band_row: np.ndarray, later_effects: np.ndarray) -> float:
    """Return the sum of the effects after a variant, each times its correlation with that one."""
    total = np.float32(0)
    for offset in range(min(len(band_row), len(later_effects))):
        total += np.float32(band_row[offset]) * later_effects[offset]
    return float(total / BAND_STEPS)


@kernel(fastmath=True)
def _spread(band_row: np.ndarray, effect: float, later_totals: np.ndarray) -> None:
    """Add a variant's effect, times its correlation with each later variant, to their totals."""
    effect_per_step = np.float32(effect / BAND_STEPS)
    for offset in range(min(len(band_row), len(later_totals))):
        later_totals[offset] += np.float32(band_row[offset]) * effect_per_step


@kernel(fastmath=True)
def _sweep(
    band: np.ndarray,
    z: np.ndarray,
    is_used: np.ndarray,
    posterior_variances: np.ndarray,
    log_odds_without_signal: np.ndarray,
    uniform: np.ndarray,
    normal: np.ndarray,
    effects: np.ndarray,
    residuals: np.ndarray,
    conditional_means: np.ndarray,
) -> None:
    """Draw each used variant's component and effect in turn, and fill the last three arrays."""
    n_variants, n_components = posterior_variances.shape
    from_earlier = np.zeros(n_variants, np.float32)
    odds = np.empty(n_components)
    for variant in range(n_variants):
        if not is_used[variant]:
            continue
        from_later = _correlated_sum(band[variant], effects[variant + 1 :])
        residual = z[variant] - from_earlier[variant] - from_later

        highest = 0.0
        for component in range(n_components):
            signal = posterior_variances[variant, component] * residual**2 / 2
            odds[component] = log_odds_without_signal[variant, component] + signal
            highest = max(highest, odds[component])
        total_odds = 0.0
        weighted_variance = 0.0
        for component in range(n_components):
            odds[component] = np.exp(odds[component] - highest)
            total_odds += odds[component]
            weighted_variance += odds[component] * posterior_variances[variant, component]

        drawn = 0
        remaining_odds = uniform[variant] * total_odds - odds[0]
        while remaining_odds > 0 and drawn < n_components - 1:
            drawn += 1
            remaining_odds -= odds[drawn]
        variance = posterior_variances[variant, drawn]
        effects[variant] = variance * residual + np.sqrt(variance) * normal[variant]
        residuals[variant] = residual
        conditional_means[variant] = residual * weighted_variance / total_odds
        if drawn:
            _spread(band[variant], float(effects[variant]), from_earlier[variant + 1 :])
