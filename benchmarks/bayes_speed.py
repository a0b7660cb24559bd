"""CPU time of `bayes` against BGLR's BayesB, on the five folds of mouse_hs1940's CD8.

    GENOFIT_DATA=FOLDER python benchmarks/bayes_speed.py

Needs `Rscript` with BGLR on the PATH (conda-forge: r-bglr). Fails if the ratio is above a third.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import cohort_config, data_folder, read_summary
from harness import job_records, measure, run_workflow

import genofit

COHORT, TRAIT = "mouse_hs1940", "CD8"
STEPS = {"fit_genome", "write_model"}
MOST_RATIO = 1 / 3


def time_bayes(cohort: Path, scratch: Path) -> tuple[float, float, float]:
    """R², then CPU seconds of the model's own jobs and of the whole workflow."""
    config = cohort_config(cohort, [TRAIT], {"bayes": {"estimator": "bayes"}})
    run_workflow(scratch / "compiling", config | {"variants": {"first": 200}})
    usage = run_workflow(scratch / "timed", config)
    jobs = [job for job in job_records(scratch / "timed") if job["step"] in STEPS]
    if {job["step"] for job in jobs} != STEPS:
        sys.exit(f"The workflow left no record of one of the steps {sorted(STEPS)}.")
    r2 = read_summary(scratch / "timed").r2.item()
    return r2, sum(job["cpu_seconds"] for job in jobs), usage.cpu_seconds


def time_bayesb(cohort: Path, scratch: Path) -> tuple[float, float]:
    """R² and CPU seconds of the five fits alone, without starting R or reading the data."""
    samples = pd.read_csv(cohort / "folds.tsv", sep="\t")
    samples["y"] = pd.read_csv(cohort / "phenotypes.tsv", sep="\t")[TRAIT]
    known = samples.y.notna().to_numpy()
    x = genofit.open_genotypes(cohort / "genotypes.bed").to_numpy().astype(float)
    x = np.nan_to_num(x - np.nanmean(x, axis=0))
    x = x[:, x.std(axis=0) > 0]
    (x / x.std(axis=0))[known].T.tofile(scratch / "z.bin")
    samples.loc[known, ["fold", "y"]].to_csv(scratch / "samples.tsv", sep="\t", index=False)
    measure(["Rscript", Path(__file__).with_name("bayesb.R"), scratch], scratch / "bayesb.log")
    r2, seconds = (scratch / "bayesb.log").read_text().split()[-2:]
    return float(r2), float(seconds)


def main() -> None:
    cohort = data_folder() / COHORT
    if not shutil.which("Rscript"):
        sys.exit("Put Rscript on the PATH, with BGLR installed (conda-forge: r-bglr).")
    with tempfile.TemporaryDirectory() as scratch:
        r2, jobs, whole = time_bayes(cohort, Path(scratch))
        peer_r2, peer = time_bayesb(cohort, Path(scratch))
    print("| | R² | CPU seconds | against BayesB |\n| --- | ---: | ---: | ---: |")
    for name, accuracy, seconds in [
        ("BayesB, five folds", peer_r2, peer),
        ("`bayes` jobs, five folds and the final fit", r2, jobs),
        ("the whole workflow, from bed to report", r2, whole),
    ]:
        print(f"| {name} | {accuracy:.3f} | {seconds:.1f} | {seconds / peer:.2f} |")
    if jobs > MOST_RATIO * peer:
        sys.exit("The bayes jobs took more than a third of BayesB's time.")


if __name__ == "__main__":
    main()
