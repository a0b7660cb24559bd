"""The training sets: one without each fold, and a last one with every fold."""

import numpy as np
from numpy.typing import NDArray

from genofit.models.bayes.packed import Doubles, Indices, cross
from genofit.models.fixed import FixedEffects
from genofit.study.study import Study

SPAN = 4096  # rows whose residuals stay in the processor's cache


class Rows:
    """The samples that train, sorted by fold, so that a training set is two runs of rows."""

    def __init__(self, study: Study, values: Doubles) -> None:
        fold, n_folds = study.splits.fold, study.splits.n_folds
        training = np.flatnonzero(study.splits.training_rows(values))
        self.samples = training[np.argsort(fold[training], kind="stable")]
        self.of_sample = np.full(len(fold), -1, np.int64)
        self.of_sample[self.samples] = np.arange(len(self.samples))
        self.n_folds = n_folds
        self.fold = fold[self.samples]
        self.bounds = np.searchsorted(self.fold, np.arange(n_folds + 2))
        self.values = values[self.samples].astype(np.float64)
        self.design = np.ascontiguousarray(study.design[self.samples], np.float64)

    def bases(self) -> Doubles:
        """Per training set, the matrix that makes the design orthonormal, padded with zeros."""
        width = self.design.shape[1]
        bases = np.zeros((self.n_folds + 1, width, width))
        for held_out, padded in enumerate(bases):
            own = self.fold != held_out
            if own.any():
                basis = FixedEffects.fit(self.design, own).basis
                padded[:, : basis.shape[1]] = basis
        return bases


class TrainingSet:
    """All rows outside one fold, with their trait freed of covariates and scaled."""

    def __init__(self, rows: Rows, held_out: int, basis: Doubles) -> None:
        self.basis = basis[:, basis.any(0)]
        self._design = rows.design
        own = rows.fold != held_out
        self.samples, self.values = rows.samples[own], rows.values[own]
        self.spans = _spans(rows.bounds[held_out], rows.bounds[held_out + 1], len(own))
        self.degrees = max(len(self.samples) - self.basis.shape[1], 0)
        y = self.without_covariates(self.values[:, None])[:, 0]
        spread = float(np.sqrt((y**2).sum() / max(self.degrees, 1)))
        varies = spread > 1e-10 * np.abs(self.values).max(initial=0)
        self.scale = spread if varies else 0.0
        self.y = y / spread if varies else np.zeros_like(y)

    def explained(self, columns: NDArray[np.floating]) -> Doubles:
        """Coordinates of the columns in the design's orthonormal basis."""
        total = np.zeros((self._design.shape[1], columns.shape[1]))
        for row, own, length in self.spans:
            total += cross(self._design[row : row + length], columns[own : own + length])
        return cross(self.basis, total)

    def coefficients(self, columns: NDArray[np.floating]) -> Doubles:
        """Least-squares coefficients of the columns on the design."""
        return cross(self.basis.T, self.explained(columns))

    def without_covariates(self, columns: NDArray[np.floating]) -> Doubles:
        coefficients = self.coefficients(columns)
        rest = columns.astype(np.float64)
        for row, own, length in self.spans:
            rest[own : own + length] -= cross(self._design[row : row + length].T, coefficients)
        return rest


def _spans(gap_start: int, gap_stop: int, n_rows: int) -> Indices:
    spans = [
        (row, row - skipped, min(SPAN, stop - row))
        for start, stop, skipped in ((0, gap_start, 0), (gap_stop, n_rows, gap_stop - gap_start))
        for row in range(start, stop, SPAN)
    ]
    return np.array(spans, np.int64).reshape(-1, 3)
