"""The design's statistics in plain NumPy, with every training set copied out and fitted anew."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls
from sklearn.metrics import r2_score


def standardise(calls):
    filled = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls)
    return (filled - filled.mean(axis=0)) / filled.std(axis=0)


def r2(observed, predicted):
    known = ~np.isnan(observed)
    return r2_score(observed[known], predicted[known])


def least_squares(x, y):
    return np.linalg.lstsq(x, y, rcond=1e-10)[0]


def residual(design, values):
    return values - design @ least_squares(design, values)


def likelihoods(x, design, y, alphas, power=1):
    """Restricted, with the noise variance profiled out, from the samples' covariance matrix."""
    contrasts = null_space(design.T, rcond=1e-10).T
    values, vectors = np.linalg.eigh(contrasts @ x @ x.T @ contrasts.T)
    squares, variances = (vectors.T @ contrasts @ y) ** 2, 1 + values / alphas[:, None]
    logs = np.log(variances).sum(axis=1) + power * len(values) * np.log(
        (squares / variances).sum(1)
    )
    return np.exp((logs.min() - logs) / 2)


def auto_alpha(z, design, y):
    grid, m = np.geomspace(1e-6, 0.99, 80), z.shape[1]
    h2 = np.average(grid, weights=likelihoods(z, design, y, m * (1 - grid) / grid) * grid**0.5)
    return m * (1 - h2) / h2


def stack_alpha(genetic, design, y, power=1 / 2):
    noise = np.sum(residual(design, y) ** 2) / (len(y) - np.linalg.matrix_rank(design))
    grid = np.geomspace(1e-5, 100, 80)
    return noise / np.average(grid, weights=likelihoods(genetic, design, y, noise / grid, power))


def ridge(z, design, y, alpha):
    """Weights and unpenalised effects, from one augmented least squares problem."""
    m = z.shape[1]
    alpha = auto_alpha(z, design, y) if alpha == "auto" else alpha
    penalty = np.hstack([np.sqrt(alpha) * np.eye(m), np.zeros((m, design.shape[1]))])
    both = least_squares(np.vstack([np.hstack([z, design]), penalty]), np.r_[y, np.zeros(m)])
    return both[:m], both[m:]


def training(y, fold, *held_out):
    return ~np.isnan(y) & ~np.isin(fold, held_out)


def chunk_predictions(z, design, y, fold, alpha):
    predicted = np.empty(len(y))
    for k in np.unique(fold):
        rows = training(y, fold, k)
        weights, fixed = ridge(z[rows], design[rows], y[rows], alpha)
        predicted[fold == k] = (z @ weights + design @ fixed)[fold == k]
    return predicted


def nested_parts(chunks, design, y, fold, alpha):
    """For each held-out fold: samples × chunks, by models that saw neither it nor the sample's."""
    parts = {k: np.empty((len(y), len(chunks))) for k in np.unique(fold)}
    for k, part in parts.items():
        for j in parts:
            rows = training(y, fold, j, k)
            for column, z in enumerate(chunks):
                part[fold == j, column] = (
                    z[fold == j] @ ridge(z[rows], design[rows], y[rows], alpha)[0]
                )
    return parts


def combine(genetic, design, y, alpha=None):
    alpha, m = alpha or stack_alpha(genetic, design, y), genetic.shape[1]
    penalised = np.vstack([residual(design, genetic), np.sqrt(alpha) * np.eye(m)])
    weights = nnls(penalised, np.r_[residual(design, y), np.zeros(m)])[0]
    return weights, least_squares(design, y - genetic @ weights)


def stacked_predictions(parts, columns, design, y, fold, keep_alpha=False):
    """With `keep_alpha`, the penalty is that of the stack of all chunks."""
    predicted = np.empty(len(y))
    for k, part in parts.items():
        rows, genetic = training(y, fold, k), part[:, columns]
        alpha = keep_alpha and stack_alpha(part[rows], design[rows], y[rows])
        weights, fixed = combine(genetic[rows], design[rows], y[rows], alpha)
        predicted[fold == k] = (genetic @ weights + design @ fixed)[fold == k]
    return predicted
