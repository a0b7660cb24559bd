"""Out-of-fold R² of the default models on the real cohorts, beside GBLUP's and BayesB's.

    GENOFIT_DATA=FOLDER python benchmarks/accuracy.py [COHORT ...]

Prints a Markdown table. The peers' figures, for the same folds, are those in FOLDER/peers.tsv.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd
from harness import run_workflow

MODELS = {"bayes": {"estimator": "bayes"}, "ridge": {"estimator": "ridge"}}
COLUMNS = {"bayes": "`bayes`", "ridge": "`ridge`, stacked", "gblup": "GBLUP", "bayesb": "BayesB"}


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


def read_summary(directory: Path) -> pd.DataFrame:
    return pd.read_csv(directory / "results/r2/summary.tsv", sep="\t").query("split == 'cv'")


def measure(cohort: Path, peers: pd.DataFrame) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as directory:
        run_workflow(Path(directory), cohort_config(cohort, list(peers.trait), MODELS))
        summary = read_summary(Path(directory))
    ours = summary.pivot(index="trait", columns="model", values="r2")
    ours["binary"] = summary.groupby("trait").auc.count() > 0
    return peers.join(ours, on="trait")


def print_table(results: pd.DataFrame) -> None:
    def row(*cells: str) -> None:
        print("| " + " | ".join(cells) + " |")

    def figures(values: pd.Series) -> list[str]:
        return [f"{values[column]:.3f}" for column in COLUMNS]

    row("cohort", "trait", "samples", *COLUMNS.values())
    row("---", "---", *["---:"] * (1 + len(COLUMNS)))
    for _, result in results.iterrows():
        trait = result.trait + (" (binary)" if result.binary else "")
        row(result.cohort, trait, f"{result.n:,}", *figures(result))
    # The peers fit a binary trait on a linear scale, which flatters our probabilities.
    for name, part in [("all", results), ("quantitative", results[~results.binary])]:
        row("**mean**", f"{name} ({len(part)})", "", *figures(part[list(COLUMNS)].mean()))
    lead = results.bayes - results[["gblup", "bayesb"]].max(axis=1)
    print(f"\n`bayes` minus the better peer, per trait: {lead.min():+.3f} to {lead.max():+.3f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cohorts", nargs="*", help="default: all")
    wanted, data = parser.parse_args().cohorts, data_folder()
    peers = dict(list(pd.read_csv(data / "peers.tsv", sep="\t").groupby("cohort")))
    if unknown := set(wanted) - set(peers):
        parser.error(f"no cohort named {min(unknown)}; choose from {', '.join(peers)}")
    results = [measure(data / name, peers[name]) for name in wanted or peers]
    print_table(pd.concat(results, ignore_index=True))


if __name__ == "__main__":
    main()
