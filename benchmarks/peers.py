"""What a user would write by hand: python benchmarks/peers.py yardstick|sklearn COHORT.

Both take blocks of 1,000 variants and five folds, and do no stacking.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

BLOCK, FOLDS = 1000, 5
PENALTIES = np.logspace(3, 7, 5)
DOSAGES = np.array([2, np.nan, 1, 0])[(np.arange(256)[:, None] >> np.arange(0, 8, 2)) & 3]


def blocks(cohort: Path, n_samples: int) -> Iterator[np.ndarray]:
    """Decoded, imputed and scaled in float64: variants × samples."""
    width = (n_samples + 3) // 4
    with (cohort / "genotypes.bed").open("rb") as bed:
        bed.seek(3)
        while packed := bed.read(BLOCK * width):
            z = DOSAGES[np.frombuffer(packed, np.uint8)].reshape(-1, 4 * width)[:, :n_samples]
            missing = np.isnan(z)
            z[missing] = 0
            z -= z.sum(axis=1, keepdims=True) / (~missing).sum(axis=1, keepdims=True)
            z[missing] = 0
            z /= np.sqrt(np.einsum("ij,ij->i", z, z) / n_samples)[:, None]
            yield z


def yardstick(z: np.ndarray, y: np.ndarray, folds: list[slice]) -> np.ndarray:
    """Five Grams by BLAS; then per fold one eigh, and predictions at five penalties."""
    grams = [z[:, fold] @ z[:, fold].T for fold in folds]
    crosses = [z[:, fold] @ y[fold] for fold in folds]
    total, cross, predicted = sum(grams), sum(crosses), []
    for fold, own_gram, own_cross in zip(folds, grams, crosses, strict=True):
        values, vectors = np.linalg.eigh(total - own_gram)
        rotated = (cross - own_cross) @ vectors
        predicted.append(z[:, fold].T @ (vectors @ (rotated / (values + PENALTIES[:, None])).T))
    return np.concatenate(predicted)


def sklearn(z: np.ndarray, y: np.ndarray, folds: list[slice]) -> np.ndarray:
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import cross_val_predict

    return cross_val_predict(Ridge(PENALTIES[2]), z.T, y, cv=len(folds))


def main(method: str, cohort: Path) -> None:
    y = np.loadtxt(cohort / "complete.tsv", skiprows=1, usecols=2)
    edges = np.linspace(0, len(y), FOLDS + 1).astype(int)
    folds = list(map(slice, edges[:-1], edges[1:]))
    fit = {"yardstick": yardstick, "sklearn": sklearn}[method]
    for z in blocks(cohort, len(y)):
        errors = fit(z, y, folds).T - y
        print(1 - np.mean(errors**2, axis=-1) / y.var())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
