"""Lanczos iteration on a training set's Gram matrix, from several starts at once.

A few products with the matrix give the ridge solution and the likelihood at every penalty, where a
factorisation would take a hundred times as long.
"""

import numpy as np

from genofit.models.chunked.equations import Equations
from genofit.models.chunked.kernels import dot_rows

EXHAUSTED = 1e-6  # a step this much shorter than the diagonal is rounding


class Lanczos:
    """Each start has a basis of its own, so none affects another."""

    def __init__(self, equations: Equations, starts: np.ndarray, most_steps: int) -> None:
        self.gram, self.overlap, self.steps = equations.quick_gram, equations.overlap, 0
        self.norms = np.linalg.norm(starts, axis=1)
        self.basis = np.empty((most_steps + 1, *starts.shape))
        self.basis[0] = starts / np.where(self.norms > 0, self.norms, 1)[:, None]
        self.diagonal, self.beside = np.zeros((2, most_steps, len(starts)))

    def extend(self, rows: np.ndarray, steps: int) -> None:
        now, before = self.basis[self.steps, rows], self.basis[max(self.steps - 1, 0), rows]
        beside = self.beside[self.steps - 1, rows]
        for step in range(self.steps, steps):
            image = (
                dot_rows(now.astype(np.float32), self.gram) - now @ self.overlap.T @ self.overlap
            )
            image -= beside[:, None] * before
            diagonal = np.einsum("ij,ij->i", image, now)
            image -= diagonal[:, None] * now
            beside = np.sqrt(np.einsum("ij,ij->i", image, image))
            beside[beside <= EXHAUSTED * np.abs(diagonal)] = 0
            before, now = now, image / np.where(beside > 0, beside, np.inf)[:, None]
            self.diagonal[step, rows], self.beside[step, rows] = diagonal, beside
            self.basis[step + 1, rows] = now
        self.steps = steps

    def spectra(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors of each row's tridiagonal matrix."""
        places = np.arange(self.steps)
        matrices = np.zeros((len(rows), self.steps, self.steps))
        matrices[:, places, places] = self.diagonal[: self.steps, rows].T
        matrices[:, places[1:], places[:-1]] = self.beside[: self.steps - 1, rows].T
        values, vectors = np.linalg.eigh(matrices)
        return np.maximum(values, 0), vectors
