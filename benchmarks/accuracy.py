"""Out-of-fold R² of the built-in models on the real cohorts, beside that of four peers.

    GENOFIT_DATA=FOLDER python benchmarks/accuracy.py [COHORT ...] [--models MODEL ...]

Prints a Markdown table. The peers' figures, for the same folds, are those in FOLDER/peers.tsv.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd
from harness import run_workflow

MODELS = ["blend", "bayes", "gblup", "ridge"]
PEERS = {"gblup": "GBLUP", "bayesb": "BayesB", "slemm": "SLEMM", "rkhs": "RKHS"}


def data_folder() -> Path:
    root = os.environ.get("GENOFIT_DATA")
    if not root or not Path(root, "peers.tsv").is_file():
        raise SystemExit("Set GENOFIT_DATA to the folder that holds the cohorts and peers.tsv.")
    return Path(root).resolve()


def cohort_config(cohort: Path, traits: list[str], models: dict) -> dict:
    """As the peers ran: the cohort's own folds, and no covariates."""
    return {
        "genotypes": str(cohort / "genotypes"),
        "phenotypes": {"file": str(cohort / "phenotypes.tsv"), "traits": traits},
        "validation": {"file": str(cohort / "folds.tsv")},
        "models": models,
    }


def read_summary(directory: Path, split: str = "cv") -> pd.DataFrame:
    summary = pd.read_csv(directory / "results/r2/summary.tsv", sep="\t")
    return summary[summary.split == split]


def measure(cohort: Path, peers: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    config = cohort_config(cohort, list(peers.trait), {name: {} for name in models})
    with tempfile.TemporaryDirectory() as directory:
        run_workflow(Path(directory), config, cores=2)
        summary = read_summary(Path(directory))
    ours = summary.pivot(index="trait", columns="model", values="r2")
    return peers.rename(columns=PEERS).join(ours, on="trait")


def print_table(results: pd.DataFrame, models: list[str]) -> None:
    def row(*cells: str) -> None:
        print("| " + " | ".join(cells) + " |")

    columns = [*models, *PEERS.values()]
    row("cohort", "trait", "samples", *(f"`{name}`" for name in models), *PEERS.values())
    row("---", "---", *["---:"] * (1 + len(columns)))
    for _, own in results.iterrows():
        row(own.cohort, own.trait, f"{own.n:,}", *(f"{own[name]:.3f}" for name in columns))
    for name, part in [("all", results), ("without soynam", results[results.cohort != "soynam"])]:
        if len(part):
            row(
                "**mean**", f"{name} ({len(part)})", "", *(f"{part[c].mean():.4f}" for c in columns)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cohorts", nargs="*", help="default: all")
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments, data = parser.parse_args(), data_folder()
    wanted, models = arguments.cohorts, arguments.models
    # The peers fit a binary trait on a linear scale, or not at all, which would flatter us.
    peers = dict(list(pd.read_csv(data / "peers.tsv", sep="\t").dropna().groupby("cohort")))
    if unknown := set(wanted) - set(peers):
        parser.error(f"no cohort named {min(unknown)}; choose from {', '.join(peers)}")
    results = [measure(data / name, peers[name], models) for name in wanted or peers]
    print_table(pd.concat(results, ignore_index=True), models)


if __name__ == "__main__":
    main()
