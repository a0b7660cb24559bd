"""One mixed model of several traits, built from the fits that each has alone.

    Cov(genetic values) = C_g ⊗ K,    Cov(an individual's residuals) = C_r

K is the traits' mean mixture of the genetic terms. C_r is the covariance of the permanent
environment effects; for a trait that has none alone, it takes the place of the error. All other
variances stay as each trait has them alone, and errors on shared records get a correlation.
See `joint` in docs/mixed_models.md.
"""

from collections.abc import Sequence

import numpy as np

from genofit.models.gblup.blup import Blup
from genofit.models.gblup.covariances import (
    N_AVERAGED_ROUNDS,
    fit_covariances,
    fit_residual_covariance,
)
from genofit.models.gblup.model import MixedModel, TermCovariance
from genofit.models.gblup.record_errors import CorrelatedErrors, IndependentErrors, TraitMeans
from genofit.models.gblup.reduced import ReducedRecords
from genofit.models.gblup.term import RelationshipTerm, TermSum
from genofit.models.gblup.terms import PermanentEnvironmentTerm
from genofit.models.gblup.variances import VarianceComponents
from genofit.models.kernel import row_batches

# Each genetic term has at least this variance in K, so that K exists even if no trait is heritable.
LEAST_TERM_VARIANCE = 1e-6
# Each unseen residual covariance depends on the others, so all are set this many times over.
COMPLETION_ROUNDS = 10


def joint_model(
    records: Sequence[ReducedRecords],
    alone: Sequence[VarianceComponents],
    terms: Sequence[RelationshipTerm],
    rng: np.random.Generator,
    *,
    share_records: bool,
) -> MixedModel:
    """Return the model of all the traits, given each one's records and its variances `alone`.

    `share_records` says whether any training record has values of two traits.
    """
    means, trained = _trait_means(records, alone)
    has_correlated_errors = share_records and means.has_error.any()
    errors = CorrelatedErrors(means) if has_correlated_errors else IndependentErrors(means)
    residual_variances = np.array([_residual_variance(components) for components in alone])

    genetic_terms = [term for term in terms if term.role.is_genetic]
    if genetic_terms:
        term_variances = [_variances_of(term, alone).mean() for term in genetic_terms]
        mixture = np.array(term_variances) + LEAST_TERM_VARIANCE
        relationships = _centred_covariance(TermSum(genetic_terms, mixture), trained)
        spread = relationships.diagonal().mean()
        relationships /= spread
        genetic = TermSum(genetic_terms, mixture / spread)
        genetic_variances = np.array([components.genetic_variance for components in alone])
        genetic_covariance, residual_covariance = fit_covariances(
            relationships, errors, genetic_variances, residual_variances, rng
        )
    else:
        genetic = TermSum([], np.empty(0))
        genetic_covariance = np.zeros((len(alone), len(alone)))
        residual_covariance = fit_residual_covariance(errors, residual_variances, rng)
    residual_covariance = _without_unseen_covariances(residual_covariance, means)

    error_correlation = None
    if isinstance(errors, CorrelatedErrors):
        learnt = errors.mean_correlation(N_AVERAGED_ROUNDS)
        error_correlation = _without_unseen_covariances(learnt, means)

    environmental = []
    for term in terms:
        if isinstance(term, PermanentEnvironmentTerm):
            environmental.append(TermCovariance(term, residual_covariance))
        elif not term.role.is_genetic:
            environmental.append(TermCovariance(term, np.diag(_variances_of(term, alone))))
    return MixedModel(
        genetic=genetic,
        genetic_among_traits=genetic_covariance,
        environmental=environmental,
        records=records,
        random_variances=[components.random for components in alone],
        error_variances=[_separate_error_variance(components) for components in alone],
        error_correlation=error_correlation,
    )


def _without_unseen_covariances(residual: np.ndarray, means: TraitMeans) -> np.ndarray:
    """Return the covariance in which traits that share no individual covary only through others.

    The data say nothing of such a covariance, so EM leaves it wherever its draws have drifted.
    """
    is_seen = np.isfinite(means.noise)
    unseen_pairs = np.argwhere(np.triu(~(is_seen.T @ is_seen)))
    completed = residual.copy()
    for _ in range(COMPLETION_ROUNDS):
        for first, second in unseen_pairs:
            others = np.delete(np.arange(len(completed)), [first, second])
            slopes = np.linalg.solve(completed[np.ix_(others, others)], completed[others, second])
            covariance = completed[first, others] @ slopes
            completed[first, second] = covariance
            completed[second, first] = covariance
    return completed


def _variances_of(term: RelationshipTerm, alone: Sequence[VarianceComponents]) -> np.ndarray:
    """Return the variance that each trait alone gives the term; 0 for a trait that lacks it."""
    variances = []
    for components in alone:
        variance_of_term = dict(components.genetic.nonzero() + components.environmental.nonzero())
        variances.append(variance_of_term.get(term, 0.0))
    return np.array(variances)


def _permanent_variance(components: VarianceComponents) -> float | None:
    """Return the variance of a trait's permanent environment effects; None if it has none."""
    environmental = components.environmental
    for term, variance in zip(environmental.terms, environmental.variances, strict=True):
        if isinstance(term, PermanentEnvironmentTerm):
            return float(variance)
    return None


def _residual_variance(components: VarianceComponents) -> float:
    """Return the variance of a trait alone that C_r replaces: the permanent one, or the error's."""
    permanent = _permanent_variance(components)
    return components.error if permanent is None else permanent


def _separate_error_variance(components: VarianceComponents) -> float:
    """Return the error variance that a trait keeps beside C_r: 0 if C_r has replaced it."""
    return 0.0 if _permanent_variance(components) is None else components.error


def _trait_means(
    records: Sequence[ReducedRecords], alone: Sequence[VarianceComponents]
) -> tuple[TraitMeans, np.ndarray]:
    """Return the adjusted means of all traits, and the index of the individual of each row."""
    trained = np.unique(np.concatenate([reduced.individuals for reduced in records]))
    values = np.zeros((len(trained), len(records)))
    noise = np.full(values.shape, np.inf)
    for trait, (reduced, components) in enumerate(zip(records, alone, strict=True)):
        rows = np.searchsorted(trained, reduced.individuals)
        values[rows, trait] = _adjusted_means(reduced, components)
        noise[rows, trait] = _separate_error_variance(components) * reduced.noise[: len(rows)]
    return TraitMeans(values, noise), trained


def _adjusted_means(records: ReducedRecords, components: VarianceComponents) -> np.ndarray:
    """Return each training individual's mean of one trait, adjusted for covariates and blocks.

    The fixed effects and the random columns' effects are taken off, as a model of this one trait
    estimates them. What remains is the individual's genetic value, permanent environment effect
    and error, in units of the records' `scale`. The covariances among traits are learnt from that.

    The first rows of `records` are the individuals' means, and any others are contrasts among one
    individual's records. `on_means` pads a vector with zeros for those, and `noise` is each row's
    error variance as a multiple of the model's.
    """
    blup = Blup(MixedModel.of_one_trait(records, components))
    scale = records.scale or 1
    all_genetic_values = blup.effects(0).genetic_value
    genetic_values = np.zeros(len(records.individuals))
    if all_genetic_values is not None:
        genetic_values = all_genetic_values[records.individuals] / scale

    residuals = records.y - records.on_means(genetic_values)
    for name, effects in blup.level_effects(0).items():
        residuals -= records.random[name].incidence @ effects / scale
    for term_covariance in blup.model.environmental:
        if not isinstance(term_covariance.term, PermanentEnvironmentTerm):
            effects = blup.term_effects(term_covariance, 0)[records.individuals]
            residuals -= records.on_means(effects) / scale

    # Weighted least squares on those residuals gives the fixed effects in the records' own units.
    permanent = np.full(len(records.individuals), _permanent_variance(components) or 0.0)
    weights = 1 / np.sqrt(components.error * records.noise + records.on_means(permanent))
    fixed = np.linalg.lstsq(records.x * weights[:, None], residuals * weights, rcond=None)[0]
    residuals -= records.x @ fixed
    return residuals[: len(records.individuals)] + genetic_values


def _centred_covariance(terms: TermSum, individuals: np.ndarray) -> np.ndarray:
    """Return the terms' covariance among the individuals, with row and column means of 0."""
    matrix = np.empty((len(individuals), len(individuals)))
    for rows in row_batches(len(individuals), terms.terms[0].n_individuals):
        matrix[rows] = terms.between(individuals[rows], individuals)
    matrix -= matrix.mean(axis=0)
    matrix -= matrix.mean(axis=1, keepdims=True)
    return matrix
