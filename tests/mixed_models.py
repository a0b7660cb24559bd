"""Mixed models in plain NumPy, with a row and a column for every record."""

import numpy as np
from scipy.optimize import minimize


def projection(covariance, x):
    inverse = np.linalg.inv(covariance)
    fixed = np.linalg.pinv(x.T @ inverse @ x, 1e-10, hermitian=True) @ x.T @ inverse
    return inverse - inverse @ x @ fixed, fixed


def reml(matrices, x, y):
    """Each matrix's variance, from the likelihood of the error contrasts."""
    free = np.linalg.svd(x)[0][:, np.linalg.matrix_rank(x) :]
    terms, y = [free.T @ each @ free for each in matrices], free.T @ y
    unit = y.var()

    def deviance(variances):
        total = unit * sum(v * each for v, each in zip(variances, terms, strict=True))
        inverse = np.linalg.inv(total)
        a = inverse @ y
        slopes = [unit * (np.sum(inverse * each) - a @ each @ a) for each in terms]
        return np.linalg.slogdet(total)[1] + y @ a, np.array(slopes)

    bounds = [(0, None)] * (len(terms) - 1) + [(1e-4, None)]
    start, options = np.full(len(terms), 1 / len(terms)), {"ftol": 1e-15, "gtol": 1e-8}
    return unit * minimize(deviance, start, jac=True, bounds=bounds, options=options).x


def shares(variances, matrices):
    sizes = np.array([each.diagonal().mean() - each.mean() for each in matrices]) * variances
    return sizes / sizes.sum()


def same(labels):
    return (labels[:, None] == labels).astype(float)
