"""The correlations between the traits of a joint model, and intervals for the genetic ones.

An interval comes from the restricted likelihood of its two traits alone, without the prior that
shrinks the estimate. Around the joint model's variances θ, with V = Σ θᵢVᵢ and P as in `gls.py`,
that likelihood is taken to be quadratic:

    scoreᵢ = (y'PVᵢPy − tr(PVᵢ)) / 2,    informationᵢⱼ = y'PVᵢPVⱼPy / 2

The interval holds every correlation that a likelihood-ratio test on that surface accepts.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from genofit.evaluation.intervals import NORMAL_QUANTILE
from genofit.models.fit import Row
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.gls import DenseLeastSquares, GeneralisedLeastSquares
from genofit.models.gblup.model import MixedModel, TermCovariance
from genofit.models.gblup.term import TermSum
from genofit.models.gblup.terms import PermanentEnvironmentTerm
from genofit.models.kernel import row_batches

# A residual correlation needs this many individuals with both traits: any two lie on a line.
FEWEST_SHARED = 3
# The entries of a covariance between two traits, in the order that every array here has them.
ENTRIES = ((0, 0), (0, 1), (1, 1))
# The grid on which the likelihood is searched.
N_CORRELATIONS = 401
N_VARIANCE_RATIOS = 400
# This is added to the information's diagonal, so that a variance with none gets a huge error.
LEAST_INFORMATION = 1e-6


class _Derivative(NamedTuple):
    """What the score and the information need of one variance's Vᵢ."""

    times_alpha: np.ndarray  # VᵢPy, with an entry for each observation
    trace: float  # tr(PVᵢ)


def correlation_rows(blup: Blup, trait_names: Sequence[str]) -> list[list[Row]]:
    """Return for each trait the rows of correlations.tsv that pair it with each later one."""
    rows: list[list[Row]] = [[] for _ in trait_names]
    for first, second in combinations(range(len(trait_names)), 2):
        pair = _model_of_pair(blup.model, first, second)
        is_whole_model = len(trait_names) == 2
        low, high = _genetic_interval(pair, blup.solution if is_whole_model else pair.solve())
        genetic = _correlation(pair.genetic_among_traits)
        could_be_anything = low == -1 and high == 1
        row = {
            "other": trait_names[second],
            "genetic": np.nan if could_be_anything else genetic,
            "residual": _residual_correlation(pair),
            # The prior may have pulled the estimate beyond what the likelihood alone accepts.
            "genetic_low": min(low, genetic),
            "genetic_high": max(high, genetic),
        }
        rows[first].append(row)
    return rows


def _model_of_pair(model: MixedModel, first: int, second: int) -> MixedModel:
    """Return the model of two of the traits, given by index, with their variances as they are."""
    traits = [first, second]
    block = np.ix_(traits, traits)
    error_correlation = model.error_correlation
    return MixedModel(
        genetic=model.genetic,
        genetic_among_traits=model.genetic_among_traits[block],
        environmental=[
            TermCovariance(term, among_traits[block]) for term, among_traits in model.environmental
        ],
        records=[model.records[trait] for trait in traits],
        random_variances=[model.random_variances[trait] for trait in traits],
        error_variances=[model.error_variances[trait] for trait in traits],
        error_correlation=None if error_correlation is None else error_correlation[block],
    )


def _correlation(covariance: np.ndarray) -> float:
    """Return the correlation that a 2 × 2 covariance implies."""
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))


def _residual_correlation(pair: MixedModel) -> float:
    """Return the correlation of two traits' residuals; NaN if too few individuals have both.

    It is that of single records, so it counts their errors too.
    """
    first, second = pair.records
    if len(np.intersect1d(first.individuals, second.individuals)) < FEWEST_SHARED:
        return np.nan
    covariance = np.diag(pair.error_variances) + pair.error_covariance(0, 1) * (1 - np.eye(2))
    for term, among_traits in pair.environmental:
        if isinstance(term, PermanentEnvironmentTerm):
            covariance = covariance + among_traits
    return _correlation(covariance)


def _genetic_interval(pair: MixedModel, solution: GeneralisedLeastSquares) -> tuple[float, float]:
    """Return the 95% interval of the genetic correlation, given a two-trait model's solution."""
    assert isinstance(solution, DenseLeastSquares), "two traits never have a diagonal V"
    derivatives = list(_derivatives(pair, solution))
    vectors = np.column_stack([derivative.times_alpha for derivative in derivatives])
    traces = np.array([derivative.trace for derivative in derivatives])
    score = (solution.alpha @ vectors - traces) / 2
    information = vectors.T @ (solution.projection @ vectors) / 2
    sampling_covariance = np.linalg.inv(information + LEAST_INFORMATION * np.eye(len(score)))

    genetic = slice(len(ENTRIES))
    shrunk = np.array([pair.genetic_among_traits[entry] for entry in ENTRIES])
    likeliest = shrunk + (sampling_covariance @ score)[genetic]
    return _accepted_correlations(likeliest, np.linalg.inv(sampling_covariance[genetic, genetic]))


def _derivatives(pair: MixedModel, solution: DenseLeastSquares) -> Iterator[_Derivative]:
    """Yield the derivative by each entry of the genetic covariance, then by the other variances.

    An error variance beside the permanent environment's is taken as known: replicates fix it well.
    """
    for first, second in ENTRIES:
        yield _derivative_by_entry(pair, solution, pair.genetic, first, second)
    for term, _ in pair.environmental:
        unit_term = TermSum([term], np.ones(1))
        for first, second in ENTRIES:
            if first == second or isinstance(term, PermanentEnvironmentTerm):
                yield _derivative_by_entry(pair, solution, unit_term, first, second)
    if pair.error_correlation is not None:
        yield _derivative_by_error_covariance(pair, solution)
    for trait, records in enumerate(pair.records):
        observations = pair.observations_of(trait)
        projection = solution.projection[observations, observations]
        for column in records.random.values():
            incidence = column.incidence
            times_alpha = np.zeros(len(solution.alpha))
            times_alpha[observations] = incidence @ (solution.alpha[observations] @ incidence)
            yield _Derivative(times_alpha, float(np.sum(projection @ incidence * incidence)))


def _derivative_by_error_covariance(pair: MixedModel, solution: DenseLeastSquares) -> _Derivative:
    """Return the derivative by the covariance of the two traits' errors."""
    paired = pair.paired_means(0, 1)
    times_alpha = np.zeros(len(solution.alpha))
    times_alpha[paired.first] = paired.noise * solution.alpha[paired.second]
    times_alpha[paired.second] = paired.noise * solution.alpha[paired.first]
    trace = 2 * paired.noise @ solution.projection[paired.first, paired.second]
    return _Derivative(times_alpha, float(trace))


def _derivative_by_entry(
    pair: MixedModel, solution: DenseLeastSquares, terms: TermSum, first: int, second: int
) -> _Derivative:
    """Return the derivative by the covariance that the terms give two traits, or one and itself."""
    times_alpha = np.zeros(len(solution.alpha))
    trace = 0.0
    blocks = [(first, second)] if first == second else [(first, second), (second, first)]
    for row_trait, column_trait in blocks:
        row_individuals = pair.records[row_trait].individuals
        column_individuals = pair.records[column_trait].individuals
        row_means = pair.means_of(row_trait)
        column_means = pair.means_of(column_trait)
        projection = solution.projection[row_means, column_means]
        for rows in row_batches(len(row_individuals), terms.terms[0].n_individuals):
            relationships = terms.between(row_individuals[rows], column_individuals)
            times_alpha[row_means][rows] = relationships @ solution.alpha[column_means]
            trace += float(np.sum(projection[rows] * relationships))
    return _Derivative(times_alpha, trace)


def _accepted_correlations(likeliest: np.ndarray, precision: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest correlation that a 5% likelihood-ratio test accepts.

    `likeliest` holds the `ENTRIES` of a covariance, and `precision` is the inverse of their
    sampling covariance. If either variance may well be 0, every correlation is accepted.
    """
    correlations = np.linspace(-1, 1, N_CORRELATIONS)
    first_share = np.sin(np.linspace(0, np.pi / 2, N_VARIANCE_RATIOS)) ** 2
    # The covariances whose two variances sum to 1 are `uncorrelated` + correlation × `coupling`.
    # Both are variance ratios × entries.
    zeros = np.zeros(N_VARIANCE_RATIOS)
    uncorrelated = np.column_stack([first_share, zeros, 1 - first_share])
    coupling = np.column_stack([zeros, np.sqrt(first_share * (1 - first_share)), zeros])

    def inner_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.sum(left @ precision * right, axis=1)

    # From here on, arrays are correlations × variance ratios.
    agreement = np.outer(correlations, inner_product(coupling, likeliest))
    agreement += inner_product(uncorrelated, likeliest)
    squared_length = np.outer(correlations**2, inner_product(coupling, coupling))
    squared_length += np.outer(2 * correlations, inner_product(uncorrelated, coupling))
    squared_length += inner_product(uncorrelated, uncorrelated)
    # Each covariance's best multiple lowers the deviance by this much, from that of no covariance.
    improvement = np.maximum(agreement, 0) ** 2 / squared_length
    profile = improvement.max(axis=1)
    accepted = correlations[profile >= profile.max() - NORMAL_QUANTILE**2]
    return float(accepted[0]), float(accepted[-1])
