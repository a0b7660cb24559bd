"""The genetic and residual covariances among traits, by stochastic EM.

    Y = U + E,    U ~ N(0, C_g ⊗ K),    E ~ N(0, C_r ⊗ I)

Y is individuals × traits, and is seen with gaps or with errors of known variance. Were it seen in
full, K's eigenvectors and one change of traits would make all its cells independent. So each round
draws Y in full, and then needs nothing larger than traits × traits.
See `joint` in docs/mixed_models.md.
"""

import numpy as np

from genofit.models.gblup.record_errors import IndependentErrors, TraitMeans

N_ROUNDS = 600
N_AVERAGED_ROUNDS = 300  # the last ones, whose mean is the estimate

# With more traits than this, a covariance is a few factors plus a diagonal.
MOST_UNSTRUCTURED_TRAITS = 6
GENETIC_FACTORS = 3
RESIDUAL_FACTORS = 2
FACTOR_ROUNDS = 3  # within each round of EM, which begins where the last one ended

# The start also serves as a prior, worth this many individuals. It keeps a covariance from
# collapsing. Its correlations are these shares of the traits' own.
PRIOR_INDIVIDUALS = 2.0
GENETIC_START_SHARE = 0.8
RESIDUAL_START_SHARE = 0.3
# The traits' own correlation is halved when only this many individuals have both.
DOUBTED_PAIRS = 10
# The least share of a variance that a trait has at the start, or beside the factors.
LEAST_SHARE = 0.02

# An eigenvalue of K below this share of the largest is only rounding.
RANK_TOLERANCE = 1e-8
TINY = 1e-9  # stands in for 0 where that would be divided by


def fit_covariances(
    relationships: np.ndarray,
    errors: IndependentErrors,
    genetic_variances: np.ndarray,
    residual_variances: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the genetic and the residual covariance among the traits.

    `relationships` is K, centred and with a mean diagonal of 1. The search starts from the
    variances that each trait has alone. `errors` learns its own correlation on the way.
    """
    means = errors.means
    eigenvalues, eigenvectors = _decompose(relationships)
    rank = np.count_nonzero(eigenvalues)
    genetic_prior = _starting_covariance(genetic_variances, means, GENETIC_START_SHARE)
    residual_prior = _starting_covariance(residual_variances, means, RESIDUAL_START_SHARE)

    genetic = genetic_prior
    residual = residual_prior
    completed = means.values
    rounds = []
    for _ in range(N_ROUNDS):
        posterior = _GeneticPosterior(eigenvectors.T @ completed, eigenvalues, genetic, residual)
        genetic_values = eigenvectors @ posterior.draw(rng)
        completed = _draw_completed(completed, genetic_values, residual, errors, rng)
        free_genetic = _with_prior(posterior.genetic_squares(), rank, genetic_prior)
        free_residual = _with_prior(posterior.residual_squares(), len(completed), residual_prior)
        genetic = _structured(free_genetic, genetic, GENETIC_FACTORS)
        residual = _structured(free_residual, residual, RESIDUAL_FACTORS)
        rounds.append((genetic, residual))
    genetic, residual = np.mean(rounds[-N_AVERAGED_ROUNDS:], axis=0)
    return genetic, residual


def fit_residual_covariance(
    errors: IndependentErrors, residual_variances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the residual covariance among the traits, in the model that has no genetic values.

    It gets the factors of both of the full model's covariances. Otherwise the full model could
    describe correlated errors better, and genotypes would get the credit.
    """
    means = errors.means
    prior = _starting_covariance(residual_variances, means, RESIDUAL_START_SHARE)
    no_genetic_values = np.zeros_like(means.values)
    residual = prior
    completed = means.values
    rounds = []
    for _ in range(N_ROUNDS):
        completed = _draw_completed(completed, no_genetic_values, residual, errors, rng)
        free = _with_prior(completed.T @ completed, len(completed), prior)
        residual = _structured(free, residual, GENETIC_FACTORS + RESIDUAL_FACTORS)
        rounds.append(residual)
    return np.mean(rounds[-N_AVERAGED_ROUNDS:], axis=0)


class _GeneticPosterior:
    """The distribution of U given all of Y, with the rows of both on K's eigenvectors.

    Inside, it uses canonical traits, whose residual covariance is I and whose genetic one is
    diagonal. Every cell is then independent of the others.
    """

    def __init__(
        self, y: np.ndarray, eigenvalues: np.ndarray, genetic: np.ndarray, residual: np.ndarray
    ) -> None:
        root = _symmetric_root(residual)
        inverse_root = np.linalg.inv(root)
        whitened_genetic = inverse_root @ genetic @ inverse_root
        variance_ratios, self._rotation = np.linalg.eigh(whitened_genetic)
        self._variance_ratios = np.maximum(variance_ratios, 0)
        self._to_traits = self._rotation.T @ root
        self._eigenvalues = eigenvalues[:, None]
        self._canonical_y = y @ (inverse_root @ self._rotation)
        prior_variance = self._eigenvalues * self._variance_ratios
        # With a residual variance of 1, a cell's posterior variance is also its shrinkage factor.
        self._variance = prior_variance / (1 + prior_variance)
        self._mean = self._variance * self._canonical_y

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Return a random draw of U, as eigenvectors × traits."""
        # Rotating the noise makes the draw the same whichever signs LAPACK gave the rotation.
        noise = rng.standard_normal(self._mean.shape) @ self._rotation
        return (self._mean + np.sqrt(self._variance) * noise) @ self._to_traits

    def genetic_squares(self) -> np.ndarray:
        """Return the expectation of U'K⁻¹U, as traits × traits, over the directions that K has."""
        is_in_range = self._eigenvalues > 0
        scaled_mean = self._mean / np.sqrt(np.where(is_in_range, self._eigenvalues, 1))
        scaled_variance = self._variance_ratios / (1 + self._eigenvalues * self._variance_ratios)
        uncertainty = np.sum(scaled_variance, axis=0, where=is_in_range)
        squares = scaled_mean.T @ scaled_mean + np.diag(uncertainty)
        return self._to_traits.T @ squares @ self._to_traits

    def residual_squares(self) -> np.ndarray:
        """Return the expectation of E'E, as traits × traits."""
        residuals = self._canonical_y - self._mean
        squares = residuals.T @ residuals + np.diag(self._variance.sum(axis=0))
        return self._to_traits.T @ squares @ self._to_traits


def _decompose(relationships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues, with 0 for mere rounding, and the eigenvectors as columns."""
    eigenvalues, eigenvectors = np.linalg.eigh(relationships)
    eigenvalues = np.where(eigenvalues > RANK_TOLERANCE * eigenvalues[-1], eigenvalues, 0)
    # LAPACK may give a vector either sign, and draws depend on it. An arbitrary direction fixes it.
    reference_direction = np.cos(np.arange(len(eigenvectors)))
    eigenvectors *= np.sign(reference_direction @ eigenvectors)
    return eigenvalues, eigenvectors


def _starting_covariance(variances: np.ndarray, means: TraitMeans, share: float) -> np.ndarray:
    """Return the covariance with these variances, and `share` of the traits' own correlations."""
    deviations = np.diag(np.sqrt(np.maximum(variances, LEAST_SHARE)))
    correlations = share * _observed_correlations(means) + (1 - share) * np.eye(len(variances))
    return deviations @ correlations @ deviations


def _observed_correlations(means: TraitMeans) -> np.ndarray:
    """Return each pair of traits' correlation about 0, over the individuals that have both.

    It is shrunk where those are few, and the matrix is made positive definite.
    """
    is_seen = np.isfinite(means.noise)
    n_pairs = is_seen.T.astype(float) @ is_seen
    squares = (means.values**2).T @ is_seen + TINY
    correlations = means.values.T @ means.values / np.sqrt(squares * squares.T)
    correlations *= n_pairs / (n_pairs + DOUBTED_PAIRS)
    np.fill_diagonal(correlations, 1)
    root = _symmetric_root(correlations)
    return np.asarray(root @ root)


def _symmetric_root(matrix: np.ndarray) -> np.ndarray:
    """Return a symmetric matrix's symmetric square root, with its eigenvalues raised above 0."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return np.asarray(eigenvectors * np.sqrt(np.maximum(eigenvalues, TINY)) @ eigenvectors.T)


def _draw_completed(
    previous: np.ndarray,
    genetic_values: np.ndarray,
    residual_covariance: np.ndarray,
    errors: IndependentErrors,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a new draw of all of Y, by one Gibbs sweep over the traits from the `previous` draw.

    Each trait's residuals are drawn given the individual's other traits and what is seen of this
    one. So a value that is seen without error stays as it is.
    """
    precision = np.linalg.inv(residual_covariance)
    residuals = previous - genetic_values
    draws = rng.standard_normal(previous.shape)
    for trait, precision_row in enumerate(precision):
        conditional_precision = precision_row[trait]
        expected = residuals[:, trait] - residuals @ precision_row / conditional_precision
        values, noise = errors.given_other_traits(trait)
        seen = values - genetic_values[:, trait]
        weight_of_seen = 1 / (1 + noise * conditional_precision)
        deviation = np.sqrt((1 - weight_of_seen) / conditional_precision)
        residuals[:, trait] = expected + weight_of_seen * (seen - expected)
        residuals[:, trait] += deviation * draws[:, trait]
        errors.update(trait, genetic_values[:, trait] + residuals[:, trait], rng)
    errors.end_round()
    return genetic_values + residuals


def _with_prior(squares: np.ndarray, count: int, prior: np.ndarray) -> np.ndarray:
    """Return the covariance that sums of squares over `count` rows give, shrunk to the prior."""
    return (squares + PRIOR_INDIVIDUALS * prior) / (count + PRIOR_INDIVIDUALS)


def _structured(free: np.ndarray, previous: np.ndarray, n_factors: int) -> np.ndarray:
    """Return nearly the likeliest covariance of a few factors plus a diagonal, given a `free` one.

    The search starts from the diagonal that the `previous` estimate suggests. With few traits, the
    free covariance is returned as it is.
    """
    if len(free) <= MOST_UNSTRUCTURED_TRAITS:
        return free
    specific = 1 / np.linalg.inv(previous).diagonal()
    for _ in range(FACTOR_ROUNDS):
        eigenvalues, eigenvectors = np.linalg.eigh(free / np.sqrt(np.outer(specific, specific)))
        loadings = np.sqrt(specific)[:, None] * eigenvectors[:, -n_factors:]
        common = loadings * np.maximum(eigenvalues[-n_factors:] - 1, 0) @ loadings.T
        specific = np.maximum(free.diagonal() - common.diagonal(), LEAST_SHARE * free.diagonal())
    return np.asarray(common + np.diag(specific))
