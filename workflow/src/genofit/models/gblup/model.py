"""A mixed model whose variances are known, and the covariance that it gives the observations.

    V = C_g ⊗ Σ genetic σ²K  +  Σ environmental C ⊗ K  +  each trait's random columns and error

Each C is a covariance among traits. Observations are stacked trait by trait, and each trait is in
units of the `scale` of its reduced records.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from genofit.models.gblup.gls import (
    DenseLeastSquares,
    GeneralisedLeastSquares,
    WeightedLeastSquares,
)
from genofit.models.gblup.matrices import DiagonalMatrix, LevelMatrix
from genofit.models.gblup.reduced import ReducedRecords
from genofit.models.gblup.term import RelationshipTerm, TermSum
from genofit.models.gblup.variances import VarianceComponents
from genofit.models.kernel import row_batches


class TermCovariance(NamedTuple):
    """A term whose effects have the covariance `among_traits` ⊗ K."""

    term: RelationshipTerm
    among_traits: np.ndarray  # traits × traits


class PairedMeans(NamedTuple):
    """Two traits' means of the individuals that have both. Each array has an entry for each."""

    first: np.ndarray  # where the first trait's mean is among all observations
    second: np.ndarray
    noise: np.ndarray  # the two errors' covariance, relative to that in a record of mean weight


@dataclass(frozen=True)
class MixedModel:
    """The training records of one or more traits, with all their variances and covariances."""

    genetic: TermSum
    genetic_among_traits: np.ndarray  # C_g
    environmental: Sequence[TermCovariance]
    # These have an entry for each trait.
    records: Sequence[ReducedRecords]
    random_variances: Sequence[dict[str, float]]  # by column of `covariates.random`
    error_variances: Sequence[float]
    # Of the errors of an individual's means, as traits × traits. None where they are independent.
    error_correlation: np.ndarray | None = None

    @classmethod
    def of_one_trait(cls, records: ReducedRecords, components: VarianceComponents) -> "MixedModel":
        """Return the mixed model of a single trait, given its training records and its variances.

        Every covariance among traits is then a 1 × 1 matrix.
        """
        environmental = components.environmental
        return cls(
            genetic=components.genetic,
            genetic_among_traits=np.ones((1, 1)),
            environmental=[
                TermCovariance(term, np.full((1, 1), variance))
                for term, variance in zip(environmental.terms, environmental.variances, strict=True)
            ],
            records=[records],
            random_variances=[components.random],
            error_variances=[components.error],
        )

    @property
    def term_covariances(self) -> list[TermCovariance]:
        """Every term, whether genetic or not, with the covariance of its effects among traits."""
        genetic = [
            TermCovariance(term, variance * self.genetic_among_traits)
            for term, variance in zip(self.genetic.terms, self.genetic.variances, strict=True)
        ]
        return [*genetic, *self.environmental]

    @cached_property
    def trained(self) -> np.ndarray:
        """The indices of the individuals that have a training record of any trait, ascending."""
        return np.unique(np.concatenate([records.individuals for records in self.records]))

    def observations_of(self, trait: int) -> slice:
        """Return where a trait's observations are among those of all traits."""
        start = sum(len(records) for records in self.records[:trait])
        return slice(start, start + len(self.records[trait]))

    def means_of(self, trait: int) -> slice:
        """Return where those of a trait's observations are that are means of individuals."""
        start = self.observations_of(trait).start
        return slice(start, start + len(self.records[trait].individuals))

    def fixed_effects_of(self, trait: int) -> slice:
        """Return where a trait's fixed effects are among those of all traits."""
        start = sum(records.x.shape[1] for records in self.records[:trait])
        return slice(start, start + self.records[trait].x.shape[1])

    def error_covariance(self, first: int, second: int) -> float:
        """Return the covariance of two traits' errors in a record of mean weight."""
        if self.error_correlation is None:
            return 0.0
        variances = self.error_variances[first] * self.error_variances[second]
        return float(self.error_correlation[first, second] * np.sqrt(variances))

    def paired_means(self, first: int, second: int) -> PairedMeans:
        """Return the observations of the individuals that have both of these traits."""
        _, in_first, in_second = np.intersect1d(
            self.records[first].individuals, self.records[second].individuals, return_indices=True
        )
        noise = self.records[first].noise[in_first] * self.records[second].noise[in_second]
        return PairedMeans(
            first=self.means_of(first).start + in_first,
            second=self.means_of(second).start + in_second,
            noise=np.sqrt(noise),
        )

    def solve(self) -> GeneralisedLeastSquares:
        """Return the generalised least-squares solution of all traits' observations together.

        Their covariance is the sum of the relationship terms, the random columns (factors such as
        block) and the error.
        """
        x = block_diag(*(records.x for records in self.records))
        y = np.concatenate([records.y for records in self.records])
        if self._has_independent_observations():
            return WeightedLeastSquares(self._variances_of_observations(), x, y)
        covariance = np.zeros((len(y), len(y)))
        for trait in range(len(self.records)):
            self._add_random_columns_and_error(covariance, trait)
            for other_trait in range(trait + 1):  # only the lower triangle is read
                self._add_terms(covariance, trait, other_trait)
            for other_trait in range(trait):
                self._add_error_covariance(covariance, trait, other_trait)
        return DenseLeastSquares(covariance, x, y)

    def _has_independent_observations(self) -> bool:
        """Return whether V is diagonal: one trait, no random column, and only diagonal terms."""
        if len(self.records) > 1 or self.records[0].random:
            return False
        return all(term.is_diagonal for term, _ in self.term_covariances)

    def _variances_of_observations(self) -> np.ndarray:
        """Return each observation's variance, for a model of one trait without random columns.

        `records.noise` is each one's error variance as a multiple of the model's. The terms bear
        only on the individuals' means, so `on_means` pads with 0 for the contrasts within
        individuals.
        """
        [records] = self.records
        variances = self.error_variances[0] * records.noise
        for term, among_traits in self.term_covariances:
            variances += among_traits[0, 0] * records.on_means(term.diagonal(records.individuals))
        return variances

    def _add_random_columns_and_error(self, covariance: np.ndarray, trait: int) -> None:
        """Add to all observations' covariance, in place, the effects that one trait has to itself.

        They are its random columns (factors such as block) and its error. `trait` is an index, and
        `records.noise` each observation's error variance as a multiple of the model's.
        """
        records = self.records[trait]
        observations = self.observations_of(trait)
        block = covariance[observations, observations]
        for name, variance in self.random_variances[trait].items():
            LevelMatrix(records.random[name].incidence).add_to(block, variance)
        DiagonalMatrix(records.noise).add_to(block, self.error_variances[trait])

    def _add_error_covariance(
        self, covariance: np.ndarray, row_trait: int, column_trait: int
    ) -> None:
        """Add to all observations' covariance, in place, that between two traits' errors."""
        factor = self.error_covariance(row_trait, column_trait)
        if factor:
            paired = self.paired_means(row_trait, column_trait)
            covariance[paired.first, paired.second] += factor * paired.noise

    def _add_terms(self, covariance: np.ndarray, row_trait: int, column_trait: int) -> None:
        """Add to all observations' covariance, in place, the relationship terms between two traits.

        The traits are given by index. A term adds its matrix among individuals, times its
        covariance between the traits. It bears only on those observations that are individuals'
        means.
        """
        block = covariance[self.means_of(row_trait), self.means_of(column_trait)]
        row_individuals = self.records[row_trait].individuals
        column_individuals = self.records[column_trait].individuals
        for term, among_traits in self.term_covariances:
            factor = among_traits[row_trait, column_trait]
            if not factor:
                continue
            for rows in row_batches(len(block), term.n_individuals):
                block[rows] += factor * term.between(row_individuals[rows], column_individuals)
