"""Logistic regression on a handful of columns, for calibration."""

import numpy as np

# Too faint to move a fit, but it keeps one finite when a column separates the classes.
FAINT_RIDGE = 1e-3
MAX_STEPS = 100


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(0.5 * log_odds))


def fit_logistic(x: np.ndarray, y: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
    """Newton's method. `x` includes any intercept, and its columns have a scale near 1."""

    def loss(beta: np.ndarray) -> float:
        linear = x @ beta + offset
        return float(np.logaddexp(0, linear).sum() - y @ linear + FAINT_RIDGE * beta @ beta / 2)

    beta = np.zeros(x.shape[1])
    current = loss(beta)
    for _ in range(MAX_STEPS):
        p = sigmoid(x @ beta + offset)
        gradient = x.T @ (y - p) - FAINT_RIDGE * beta
        step = np.linalg.solve(
            (x.T * (p * (1 - p))) @ x + FAINT_RIDGE * np.eye(len(beta)), gradient
        )
        if gradient @ step < 1e-9:
            return beta + step
        while (tried := loss(beta + step)) > current and np.abs(step).max() > 1e-12:
            step /= 2
        beta, current = beta + step, tried
    return beta
