"""The matrices that a covariance is a sum of, each in the form that is cheapest to use."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from genofit.models.kernel import parts


class Component(Protocol):
    def add_to(self, total: np.ndarray, factor: float) -> None: ...

    def times(self, vectors: np.ndarray) -> np.ndarray: ...

    def trace_with(self, other: np.ndarray) -> float: ...


@dataclass(frozen=True)
class Dense:
    """It covers the first observations only."""

    matrix: np.ndarray

    def add_to(self, total: np.ndarray, factor: float) -> None:
        for part in parts(size := len(self.matrix), size):
            total[part, :size] += factor * self.matrix[part]

    def times(self, vectors: np.ndarray) -> np.ndarray:
        product = np.zeros_like(vectors)
        product[: len(self.matrix)] = self.matrix @ vectors[: len(self.matrix)]
        return product

    def trace_with(self, other: np.ndarray) -> float:
        size = len(self.matrix)
        return float(np.einsum("ij,ij", self.matrix, other[:size, :size]))


@dataclass(frozen=True)
class Levels:
    """WW', for the effects of a column's levels."""

    incidence: np.ndarray

    def add_to(self, total: np.ndarray, factor: float) -> None:
        for part in parts(len(total), len(total)):
            total[part] += factor * self.incidence[part] @ self.incidence.T

    def times(self, vectors: np.ndarray) -> np.ndarray:
        return self.incidence @ (self.incidence.T @ vectors)

    def trace_with(self, other: np.ndarray) -> float:
        return float(np.vdot(other @ self.incidence, self.incidence))


@dataclass(frozen=True)
class Diagonal:
    entries: np.ndarray

    def add_to(self, total: np.ndarray, factor: float) -> None:
        total[np.diag_indices(len(total))] += factor * self.entries

    def times(self, vectors: np.ndarray) -> np.ndarray:
        return self.entries[:, None] * vectors

    def trace_with(self, other: np.ndarray) -> float:
        return float(self.entries @ other.diagonal())
