"""The errors of individuals' means of several traits, as the stochastic EM of `joint` sees them.

    seen_it = Y_it + √noise_it ε_it,    an individual's ε ~ N(0, R)

Traits that are measured on one record, such as a plot, share its mishaps. Were R taken to be I, the
genetic covariance would get the credit for those.
"""

from dataclasses import dataclass

import numpy as np

# R is shrunk towards I by so many imaginary individuals for each trait, which keeps it invertible.
PRIOR_INDIVIDUALS_PER_TRAIT = 1.0


@dataclass(frozen=True)
class TraitMeans:
    """What is seen of Y. Both arrays are individuals × traits."""

    values: np.ndarray  # adjusted for the fixed and random effects; 0 in a gap
    noise: np.ndarray  # each value's error variance: 0 if Y itself is seen, and infinite in a gap

    @property
    def has_error(self) -> np.ndarray:
        """A mask of the values that are seen, but with an error."""
        return np.isfinite(self.noise) & (self.noise > 0)


class IndependentErrors:
    """The errors of traits that share no record, or that have none beside their residuals."""

    def __init__(self, means: TraitMeans) -> None:
        self.means = means

    def given_other_traits(self, trait: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a trait's seen values less their expected errors, and the variances left."""
        return self.means.values[:, trait], self.means.noise[:, trait]

    def update(self, trait: int, drawn: np.ndarray, rng: np.random.Generator) -> None:
        """Take note of a new draw of one trait's column of Y."""

    def end_round(self) -> None:
        """Learn what there is to learn from the latest draws of all traits."""


class CorrelatedErrors(IndependentErrors):
    """The errors of traits that share records. It holds the latest draw of ε, and learns R."""

    def __init__(self, means: TraitMeans) -> None:
        super().__init__(means)
        self._has_error = means.has_error
        self._deviations = np.sqrt(np.where(self._has_error, means.noise, 0))
        self._standardised: np.ndarray = np.zeros_like(means.values)  # ε
        self._precision = np.eye(means.values.shape[1])  # R⁻¹
        self._correlation_by_round: list[np.ndarray] = []

    def _conditional(self, trait: int) -> tuple[np.ndarray, float]:
        """Return the means and the variance of a trait's ε, given those of the other traits."""
        variance = 1 / self._precision[trait, trait]
        pull = self._standardised @ self._precision[trait]
        return self._standardised[:, trait] - variance * pull, variance

    def given_other_traits(self, trait: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a trait's seen values less their expected errors, and the variances left."""
        expected, variance = self._conditional(trait)
        values, noise = super().given_other_traits(trait)
        return values - self._deviations[:, trait] * expected, variance * noise

    def update(self, trait: int, drawn: np.ndarray, rng: np.random.Generator) -> None:
        """Set a trait's ε to what a new draw of its Y implies. Where that is nothing, draw ε."""
        expected, variance = self._conditional(trait)
        standardised = expected + np.sqrt(variance) * rng.standard_normal(len(drawn))
        errors = self.means.values[:, trait] - drawn
        has_error = self._has_error[:, trait]
        np.divide(errors, self._deviations[:, trait], out=standardised, where=has_error)
        self._standardised[:, trait] = standardised

    def end_round(self) -> None:
        """Learn R from the latest draws of all traits."""
        n_traits = len(self._precision)
        squares: np.ndarray = self._standardised.T @ self._standardised
        squares += PRIOR_INDIVIDUALS_PER_TRAIT * n_traits * np.eye(n_traits)
        correlation = squares / np.sqrt(np.outer(squares.diagonal(), squares.diagonal()))
        self._correlation_by_round.append(correlation)
        self._precision = np.linalg.inv(correlation)

    def mean_correlation(self, n_rounds: int) -> np.ndarray:
        """Return the mean of R over so many of the last rounds."""
        return np.asarray(np.mean(self._correlation_by_round[-n_rounds:], axis=0))
