"""How often the 95% interval of r2 covers the same models' R² on a large fresh sample.

Each fold's model comes from the workflow itself: with that fold's phenotypes removed, the final fit
is that fold's model, and its weights score the fresh sample.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run_workflow
from simulate import simulate

from genofit import open_genotypes

STUDIED, FRESH, VARIANTS, FOLDS = 1000, 100_000, 500, 5


def simulate_traits(calls: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Samples × traits, from 5, 50 or 500 causal variants, with h² from 0.1 to 0.8."""
    rng, effects = np.random.default_rng(seed), np.zeros((VARIANTS, count), np.float32)
    for column in effects.T:
        causal = rng.choice(VARIANTS, rng.choice([5, 50, 500]), replace=False)
        column[causal] = rng.standard_normal(len(causal))
    genetic, h2 = np.nan_to_num(calls) @ effects, rng.uniform(0.1, 0.8, count)
    noise = rng.standard_normal(genetic.shape)
    return h2**0.5 * genetic / genetic.std(axis=0) + (1 - h2) ** 0.5 * noise


def fit(folder: Path, cohort: Path, traits: pd.DataFrame, fold: pd.Series) -> Path:
    folder.mkdir(parents=True)
    traits.loc[fold.index].to_csv(folder / "traits.tsv", sep="\t")
    fold.to_csv(folder / "folds.tsv", sep="\t")
    config = {
        "genotypes": cohort / "genotypes",
        "samples": {"first": STUDIED},
        "phenotypes": {"file": "traits.tsv"},
        "validation": {"file": "folds.tsv"},
    }
    run_workflow(folder, config, 2, "--omit-from", "write_report")
    return folder / "results"


def predict(results: Path, names: pd.Index, calls: np.ndarray) -> np.ndarray:
    weights, intercepts = [], []
    for name in names:
        table = pd.read_csv(results / f"weights/ridge/{name}.tsv", sep="\t")
        weights.append(table.weight)
        final = pd.read_csv(results / f"predictions/ridge/{name}.tsv", sep="\t")
        intercepts.append((final.predicted - final.genetic_value)[final.observed.isna()].mean())
    centred = np.nan_to_num(calls - 2 * table.frequency.to_numpy(np.float32))
    return centred @ np.array(weights, np.float32).T + intercepts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=200)
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    cohort = simulate(arguments.folder, STUDIED + FRESH, VARIANTS)
    shutil.rmtree(folder := arguments.folder.absolute() / "intervals", ignore_errors=True)
    genotypes = open_genotypes(cohort / "genotypes")
    calls, ids = genotypes.to_numpy(), pd.Index(genotypes.iid[:STUDIED].to_numpy(), name="IID")
    studied, fresh = np.split(simulate_traits(calls, arguments.traits, arguments.seed), [STUDIED])
    traits = pd.DataFrame(studied, ids).add_prefix("t")
    fold = pd.Series(np.arange(STUDIED) % FOLDS + 1, ids, name="fold")
    summary = pd.read_csv(fit(folder / "all", cohort, traits, fold) / "r2/summary.tsv", sep="\t")

    errors = []
    for k in range(1, FOLDS + 1):
        results = fit(folder / f"without_{k}", cohort, traits, fold[fold != k])
        errors.append(np.mean((predict(results, traits.columns, calls[STUDIED:]) - fresh) ** 2, 0))
    truth = 1 - np.mean(errors, axis=0) / fresh.var(axis=0)
    covered = (summary.r2_low <= truth) & (truth <= summary.r2_high)
    bands = {"R² above 0.2": covered[truth > 0.2], "R² below 0.2": covered[truth <= 0.2]}
    for name, own in (bands | {"All (the aim is 90% to 98%)": covered}).items():
        print(f"{name}: covered for {own.mean():.1%} of {len(own)} traits")


if __name__ == "__main__":
    main()
