"""Score tests of further fixed effects, under a solved mixed model.

    χ² = (f'Py)² / f'Pf

P is as in `gls.py`. With P = LL', this is least squares on L'f and L'y. So the effects that have
been taken in are allowed for by keeping an orthonormal basis of theirs. A feature f has an entry
for each genotyped training individual.
"""

import numpy as np

from genofit.models.gblup.blup import Blup

# A feature is untestable if what was taken in explains all but this share of its squares.
LEAST_NEW_SHARE = 1e-4


class ScoreTests:
    """The trait's residuals under a model of one trait, less the features taken in so far."""

    def __init__(self, blup: Blup, n_genotyped: int) -> None:
        """`n_genotyped` is how many of the training individuals, who come first, have genotypes."""
        self._solution = blup.solution
        self._n_genotyped = n_genotyped
        [records] = blup.model.records
        self._residual = self._solution.decorrelate(records.y)
        self._basis = np.empty((len(records), 0))
        self._all_squares = float(self._residual @ self._residual)
        self._noise = 1.0  # the residuals' variance, as a share of what the model takes it to be

    def weighted_residuals(self) -> np.ndarray:
        """Return Py for the genotyped, with the features that were taken in as fixed effects."""
        return self._solution.times_root_of_projection(self._residual)[: self._n_genotyped]

    def decorrelate(self, features: np.ndarray) -> np.ndarray:
        """Return L' times some features, given as genotyped training individuals × features."""
        padded = np.zeros((len(self._residual), features.shape[1]))
        padded[: self._n_genotyped] = features
        return self._solution.decorrelate(padded)

    def chi_squares(self, decorrelated: np.ndarray, *given: np.ndarray) -> np.ndarray:
        """Return each feature's χ², given what was taken in and its own column of each of `given`.

        All arguments come from `decorrelate`, and have one shape.
        """
        directions: list[np.ndarray] = []
        for columns in (*given, decorrelated):
            directions.append(self._new_directions(columns, directions))
        return np.asarray((self._residual @ directions[-1]) ** 2 / self._noise)

    def _new_directions(self, columns: np.ndarray, earlier: list[np.ndarray]) -> np.ndarray:
        """Return unit columns, each free of the basis and of its own column in all of `earlier`."""
        left = columns - self._basis @ (self._basis.T @ columns)
        for direction in earlier:
            left -= direction * np.sum(direction * left, axis=0)
        squares = np.sum(left**2, axis=0)
        is_new = squares > LEAST_NEW_SHARE * np.sum(columns**2, axis=0)
        return np.asarray(left / np.sqrt(np.where(is_new, squares, np.inf)))

    def take_in(self, decorrelated: np.ndarray, was_noise: bool = False) -> None:
        """Allow for one feature from now on.

        If it `was_noise` to the model, as an interaction is, later tests count on less noise.
        """
        [direction] = self._new_directions(decorrelated[:, None], []).T
        coordinate = direction @ self._residual
        self._residual -= coordinate * direction
        self._basis = np.column_stack([self._basis, direction])
        if was_noise:
            self._noise = max(self._noise - coordinate**2 / self._all_squares, LEAST_NEW_SHARE)
