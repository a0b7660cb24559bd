"""One trait's fit of hybrids, in the form that predicts any line and any pair of lines.

    GCA_x = σ²_side Σ_i α_i G̃(x, parent of i)
    SCA_xy = σ²_SCA Σ_i α_i G̃(x, first parent of i) G̃(y, second parent of i)

i runs over the training hybrids. With one pool, each of them counts both ways round. Every
`Relationships` here is centred on the pool of its side.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from genofit.models.hybrids.pools import Pools, Relationships
from genofit.models.kernel import reliabilities, row_batches


@dataclass(frozen=True)
class HybridFit:
    """What the final mixed model of hybrids has learnt of one trait."""

    pools: Pools
    gca_variances: np.ndarray  # of each side
    sca_variance: float
    recorded: np.ndarray  # the phenotype table's hybrids × their 2 parents' indices, in its order
    trained: np.ndarray  # the same, of only the training hybrids
    alpha: np.ndarray  # each training hybrid's coefficient
    mean_sca: float  # of the training hybrids; the intercept has taken it
    precision: np.ndarray  # trained × trained, as `reliabilities` takes it

    def scaled(self, factor: float) -> "HybridFit":
        """Return the fit whose values are these times the factor."""
        return replace(self, alpha=factor * self.alpha, mean_sca=factor * self.mean_sca)

    @property
    def _orientations(self) -> list[np.ndarray]:
        """The training hybrids' parents as they are and, with one pool, the other way round."""
        return [self.trained, self.trained[:, ::-1]] if self.pools.is_one_pool else [self.trained]

    @cached_property
    def _alpha_of_pairs(self) -> np.ndarray:
        """The coefficients as first parents × second parents, with 0 for an untested pair."""
        coefficients = np.zeros(self.pools.kinship.shape)
        for parents in self._orientations:
            coefficients[parents[:, 0], parents[:, 1]] += self.alpha
        return coefficients

    def gca(self, lines: Relationships, side: int) -> np.ndarray:
        """Return each line's general combining ability as a parent of that side."""
        alpha_of_parents = self._alpha_of_pairs.sum(axis=1 - side)
        return np.asarray(self.gca_variances[side] * lines.with_parents @ alpha_of_parents)

    def gca_reliability(self, lines: Relationships, side: int) -> np.ndarray:
        """Return the reliability of each line's general combining ability."""
        gca_variance = self.gca_variances[side]
        reliability = np.empty(len(lines.with_self))
        for batch in row_batches(len(reliability), len(self.trained)):
            related = lines.with_parents[batch]
            with_trained = sum(related[:, parents[:, side]] for parents in self._orientations)
            variance = gca_variance * lines.with_self[batch]
            reliability[batch] = reliabilities(
                gca_variance * with_trained, variance, self.precision
            )
        return reliability

    def sca(self, first: Relationships, second: Relationships) -> np.ndarray:
        """Return the specific combining ability of each pair, as first lines × second lines."""
        with_second_parents = self.sca_variance * first.with_parents @ self._alpha_of_pairs
        return np.asarray(with_second_parents @ second.with_parents.T - self.mean_sca)

    def predict_pairs(
        self, first: Relationships, second: Relationships, pairs: np.ndarray, distances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the pairs' specific combining abilities, and their genetic values' reliabilities.

        `pairs` has a row for each: the index of a line among `first`, and of one among `second`.
        `distances` has each pair's squared genomic distance.
        """
        sca = np.empty(len(pairs))
        reliability = np.empty(len(pairs))
        n_columns = max(len(self.trained), len(self.pools.kinship))
        for batch in row_batches(len(pairs), n_columns):
            of_first = first.take(pairs[batch, 0])
            of_second = second.take(pairs[batch, 1])
            by_gca, by_sca = self._covariances_with_trained(of_first, of_second)
            sca[batch] = by_sca @ self.alpha - self.mean_sca
            variance = self._variances(of_first.with_self, of_second.with_self, distances[batch])
            reliability[batch] = reliabilities(by_gca + by_sca, variance, self.precision)
        return sca, reliability

    def _covariances_with_trained(
        self, first: Relationships, second: Relationships
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the covariances by GCA and by SCA, each as pairs × training hybrids.

        `first` and `second` each have a row for each pair.
        """
        by_gca = np.zeros((len(first.with_self), len(self.trained)))
        by_sca = np.zeros(by_gca.shape)
        for parents in self._orientations:
            first_related = first.with_parents.take(parents[:, 0], axis=1)
            second_related = second.with_parents.take(parents[:, 1], axis=1)
            by_gca += self.gca_variances[0] * first_related
            by_gca += self.gca_variances[1] * second_related
            by_sca += self.sca_variance * first_related * second_related
        return by_gca, by_sca

    def _variances(
        self, first: np.ndarray, second: np.ndarray, distances: np.ndarray
    ) -> np.ndarray:
        """Return each pair's genetic variance, given its lines' relationships with themselves."""
        variance = self.gca_variances @ [first, second] + self.sca_variance * first * second
        if self.pools.is_one_pool:
            between = (first + second - distances) / 2
            variance += self.gca_variances.sum() * between + self.sca_variance * between**2
        return np.asarray(variance)

    def arrays(self) -> dict[str, Any]:
        """Return the fit as arrays, under the names that the format of saved models fixes."""
        return {
            "kinship": self.pools.kinship,
            "in_pool": self.pools.in_pool,
            "gca_variances": self.gca_variances,
            "sca_variance": self.sca_variance,
            "recorded": self.recorded,
            "parents": self.trained,
            "alpha": self.alpha,
            "mean_sca": self.mean_sca,
            "precision": self.precision,
        }

    @classmethod
    def from_arrays(cls, read: Callable[[str], np.ndarray]) -> "HybridFit":
        """Return the fit that `arrays` described, given a function that reads one by its name."""
        return cls(
            Pools(read("kinship"), read("in_pool")),
            gca_variances=read("gca_variances"),
            sca_variance=float(read("sca_variance")),
            recorded=read("recorded"),
            trained=read("parents"),
            alpha=read("alpha"),
            mean_sca=float(read("mean_sca")),
            precision=read("precision"),
        )
