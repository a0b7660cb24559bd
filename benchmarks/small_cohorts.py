"""`bayes` against `gblup` on polygenic traits, simulated on a few hundred real genotypes.

    GENOFIT_DATA=FOLDER python benchmarks/small_cohorts.py [--seed SEED] [--traits N]

The genotypes are those of barley, rice, maize_drops and pine, whose real traits follow.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import data_folder

import genofit
from genofit import outputs
from genofit.in_process import Columns, run_study

MOST_SAMPLES = 400
MOST_VARIANTS = 2000  # that the models see, evenly spaced. The causal ones need not be among them.
N_CAUSAL = 1000
HERITABILITIES = (0.3, 0.6)
RICE_TRAITS = ["GY", "PHR", "GC", "PH"]


def read_cohort(folder: Path) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Return a cohort's dosages as samples × variants, their chromosomes, and its real traits."""
    if (folder / "genotypes.bed").exists():
        dosages = genofit.open_genotypes(folder / "genotypes")
        traits = pd.read_table(folder / "phenotypes.tsv").iloc[:, 2:]
        return dosages.to_numpy(), dosages.chrom.to_numpy(), traits
    markers = pd.read_csv(folder / "markers.csv", index_col=0)
    if folder.name == "rice":
        records = pd.read_csv(folder / "records.csv")
        records[RICE_TRAITS] -= records.groupby("year")[RICE_TRAITS].transform("mean")
        traits = records.groupby("geno_ID")[RICE_TRAITS].mean()
    else:
        traits = pd.read_csv(folder / "traits.csv", index_col=0)
    dosages = markers.to_numpy(np.float32)
    chromosomes = pd.read_csv(folder / "map.csv").chr.to_numpy()
    return dosages - np.nanmin(dosages), chromosomes, traits.reindex(markers.index)


def polygenic_traits(dosages: np.ndarray, n_traits: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return traits with normal effects at many variants, and normal noise."""
    centred = np.nan_to_num(dosages - np.nanmean(dosages, axis=0))
    traits = {}
    for number in range(n_traits):
        causal = rng.permutation(centred.shape[1])[:N_CAUSAL]
        genetic = centred[:, causal] @ rng.normal(size=len(causal))
        heritability = HERITABILITIES[number % len(HERITABILITIES)]
        noise = rng.normal(0, np.sqrt(1 - heritability), len(centred))
        traits[f"t{number}"] = np.sqrt(heritability) * genetic / genetic.std() + noise
    return pd.DataFrame(traits)


def cross_validate(
    dosages: np.ndarray, chromosomes: np.ndarray, traits: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Return each model's R² and slope for each trait."""
    values = {name: traits[name].to_numpy(float) for name in traits}
    config = {
        "phenotypes": {"file": Columns.of_samples(np.arange(len(dosages)), **values)},
        "validation": {"seed": seed},
        "models": {"gblup": {}, "bayes": {}},
    }
    summary = pd.DataFrame(run_study(dosages, config, chromosomes).rows(outputs.SUMMARY))
    return summary.pivot(index="trait", columns="model", values=["r2", "slope"]).astype(float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--traits", type=int, default=8, help="simulated on each cohort")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    rng = np.random.default_rng(arguments.seed)

    simulated, real = {}, {}
    for name in ("barley", "rice", "maize_drops", "pine"):
        dosages, chromosomes, traits = read_cohort(data_folder() / name)
        kept = np.sort(rng.permutation(len(dosages))[:MOST_SAMPLES])
        seen = slice(None, None, -(-dosages.shape[1] // MOST_VARIANTS))
        drawn = polygenic_traits(dosages[kept], arguments.traits, rng)
        simulated[name] = cross_validate(
            dosages[kept, seen], chromosomes[seen], drawn, arguments.seed
        )
        if name in ("barley", "rice"):  # accuracy.py has the others
            real[name] = cross_validate(dosages, chromosomes, traits, arguments.seed)

    table = pd.concat(simulated)
    lead = table.r2.bayes - table.r2.gblup
    print(table.groupby(level=0).mean().round(3))
    print(f"bayes less gblup: {lead.mean():.4f} ± {lead.sem():.4f} over {len(lead)} traits")
    print(f"Mean slope of bayes: {table.slope.bayes.mean():.3f}")
    print(pd.concat(real).round(3))


if __name__ == "__main__":
    main()
