"""Logistic regression on a handful of columns, for calibration."""

import numpy as np

# A few cases may share rare alleles by chance, so a fit to c of them is trusted by c / (c + this).
DOUBTED_CASES = 30
# Too faint to move a fit, but it keeps one finite when a column separates the classes.
FAINT_RIDGE = 1e-3
SEPARATED = 8.0  # log-odds this extreme are taken as a sign of that
SLOPE_SPREAD = 0.5  # prior standard deviation of the log of a calibration's slope
SETTLED = 1e-9
MAX_STEPS = 100


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(0.5 * log_odds))


def fit_logistic(x: np.ndarray, y: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
    """`x` includes any intercept, and its columns have a scale near 1.

    Maximum likelihood gives a level with no case a probability of 0, which no genotype could then
    overrule. Where that happens, Firth's penalty takes over.
    """
    beta = _maximise(x, y, offset, firth=False)
    separated = np.abs(x @ beta).max() > SEPARATED
    return _maximise(x, y, offset, firth=True) if separated else beta


def _maximise(x: np.ndarray, y: np.ndarray, offset: np.ndarray | float, firth: bool) -> np.ndarray:
    """Newton's method, halving any step that does harm."""

    def evaluate(beta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        linear = x @ beta + offset
        p = sigmoid(linear)
        information = (x.T * (p * (1 - p))) @ x + FAINT_RIDGE * np.eye(len(beta))
        loss = np.logaddexp(0, linear).sum() - y @ linear + FAINT_RIDGE * beta @ beta / 2
        return loss - firth * np.linalg.slogdet(information)[1] / 2, p, information

    beta = np.zeros(x.shape[1])
    loss, p, information = evaluate(beta)
    for _ in range(MAX_STEPS):
        error = y - p
        if firth:
            leverage = p * (1 - p) * np.sum(x * np.linalg.solve(information, x.T).T, axis=1)
            error += leverage * (0.5 - p)
        gradient = x.T @ error - FAINT_RIDGE * beta
        step = np.linalg.solve(information, gradient)
        if gradient @ step < SETTLED:
            return beta + step
        while (tried := evaluate(beta + step))[0] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        beta, (loss, p, information) = beta + step, tried
    return beta


def calibration_slope(covariates: np.ndarray, genetic: np.ndarray, y: np.ndarray) -> float:
    """The posterior mode under a log-normal prior, which steadies it when cases are few."""
    from scipy.optimize import minimize_scalar

    rarer = min(y.sum(), (1 - y).sum())
    centre = np.log(rarer / (rarer + DOUBTED_CASES))

    def loss(log_slope: float) -> float:
        offset = np.exp(log_slope) * genetic
        log_odds = covariates @ fit_logistic(covariates, y, offset) + offset
        misfit = np.logaddexp(0, log_odds).sum() - y @ log_odds
        return float(misfit + ((log_slope - centre) / SLOPE_SPREAD) ** 2 / 2)

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-6}).x))
