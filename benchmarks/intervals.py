"""How often the 95% interval of r2 covers the same models' R² on a large fresh sample.

Each fold's model is recovered through the workflow itself: with that fold's phenotypes removed,
the final fit is that fold's model, and fresh samples without a phenotype get its predictions.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run_workflow
from simulate import simulate

from genofit import open_genotypes

STUDIED, FRESH, VARIANTS, FOLDS = 1000, 20_000, 500, 5


def simulate_traits(cohort: Path, count: int) -> pd.DataFrame:
    rng, calls = np.random.default_rng(2), open_genotypes(cohort / "genotypes").fillna(0).to_numpy()
    traits = {}
    for number in range(count):
        causal = rng.choice(VARIANTS, rng.choice([5, 50, 500]), replace=False)
        genetic, h2 = calls[:, causal] @ rng.standard_normal(len(causal)), rng.uniform(0.1, 0.8)
        noise = rng.standard_normal(len(calls))
        traits[f"t{number}"] = h2**0.5 * genetic / genetic.std() + (1 - h2) ** 0.5 * noise
    return pd.DataFrame(traits, index=pd.Index([f"s{i}" for i in range(len(calls))], name="IID"))


def fit(folder: Path, cohort: Path, traits: pd.DataFrame, fold: pd.Series) -> Path:
    folder.mkdir(parents=True)
    traits.loc[fold.index].to_csv(folder / "traits.tsv", sep="\t")
    fold.to_csv(folder / "folds.tsv", sep="\t")
    config = {"genotypes": cohort / "genotypes", "phenotypes": {"file": "traits.tsv"}}
    run_workflow(folder, config | {"validation": {"file": "folds.tsv"}}, cores=2)
    return folder / "results"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=200)
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    arguments = parser.parse_args()
    cohort = simulate(arguments.folder, STUDIED + FRESH, VARIANTS)
    shutil.rmtree(folder := arguments.folder.absolute() / "coverage", ignore_errors=True)
    traits = simulate_traits(cohort, arguments.traits)
    fold = pd.Series(np.arange(STUDIED) % FOLDS + 1, traits.index[:STUDIED], name="fold")
    summary = pd.read_csv(fit(folder / "all", cohort, traits, fold) / "r2/summary.tsv", sep="\t")

    fresh, errors = traits.iloc[STUDIED:], pd.Series(0.0, traits.columns)
    for k in range(1, FOLDS + 1):
        results = fit(folder / f"without_{k}", cohort, traits, fold[fold != k])
        for name in traits:
            table = pd.read_csv(
                results / f"predictions/ridge/{name}.tsv", sep="\t", index_col="IID"
            )
            errors[name] += np.mean((table.predicted[fresh.index] - fresh[name]) ** 2) / FOLDS
    truth = (1 - errors / fresh.var(ddof=0))[summary.trait].to_numpy()
    below, above = np.sum(truth < summary.r2_low), np.sum(truth > summary.r2_high)
    print(f"Covered in {1 - (below + above) / len(truth):.1%} of {len(truth)} traits (90% to 98%).")
    print(f"The fresh R² lay below the interval {below} times, and above it {above} times.")


if __name__ == "__main__":
    main()
