"""The unpenalised part of every model: the intercept and the covariates."""

from dataclasses import dataclass

import numpy as np

from genofit.models.logistic import fit_logistic, sigmoid
from genofit.study.study import Study

RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class FixedEffects:
    basis: np.ndarray  # design[rows] @ basis is orthonormal

    @classmethod
    def fit(cls, design: np.ndarray, rows: np.ndarray) -> "FixedEffects":
        """`design` starts with the intercept.

        Directions that are constant in `rows` are dropped after centring. So collinear columns
        do no harm, and a level that `rows` lacks gets the average effect of the others.
        """
        covariates = design[rows, 1:]
        n_rows, centre = len(covariates), covariates.mean(axis=0)
        covariates -= centre
        values, vectors = np.linalg.eigh(covariates.T @ covariates)
        keep = values > RANK_TOLERANCE * max(values.max(initial=0), n_rows)
        whitening = vectors[:, keep] / np.sqrt(values[keep])
        basis = np.zeros((design.shape[1], 1 + whitening.shape[1]))
        basis[0, 0] = n_rows**-0.5
        basis[0, 1:], basis[1:, 1:] = -centre @ whitening, whitening
        return cls(basis)

    @property
    def rank(self) -> int:
        return self.basis.shape[1]

    def solve(self, cross: np.ndarray) -> np.ndarray:
        """Least-squares coefficients, from the training rows' design'y."""
        return self.basis @ (self.basis.T @ cross)

    def logistic(
        self, design: np.ndarray, y: np.ndarray, offset: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Logistic coefficients, from the training rows."""
        unit = self.basis * np.sqrt(len(y))
        return unit @ fit_logistic(design @ unit, y, offset)


def covariate_coefficients(
    study: Study, values: np.ndarray, binary: bool, held_out: tuple[int, ...] = ()
) -> np.ndarray:
    """The fit of a trait on the covariates alone."""
    rows = study.splits.training_rows(values, held_out)
    effects, design = FixedEffects.fit(study.design, rows), study.design[rows]
    if binary:
        return effects.logistic(design, values[rows])
    return effects.solve(values[rows] @ design)


def covariate_baseline(study: Study, values: np.ndarray, binary: bool) -> np.ndarray | None:
    """Held-out predictions of the covariates alone; None when there are none."""
    if not study.covariates.shape[1]:
        return None
    fits = np.stack(
        [covariate_coefficients(study, values, binary, s) for s in study.splits.held_out]
    )
    linear = fixed_part(study, fits, study.splits.predicting_fit(values))
    return sigmoid(linear) if binary else linear


def fixed_part(study: Study, coefficients: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Each sample's covariates times the row `which` of the coefficients."""
    return (study.design @ coefficients.T)[np.arange(len(which)), which]
