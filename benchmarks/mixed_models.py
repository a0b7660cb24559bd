"""`gblup` against NumPy's eigh and its own memory plan, and `joint` against BGLR's Multitrait.

    GENOFIT_DATA=FOLDER python benchmarks/mixed_models.py [eigh] [joint] [memory]

`joint` needs `Rscript` with BGLR on the PATH (conda-forge: r-bglr).
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import cohort_config, data_folder, read_summary
from harness import job_records, measure, planned_mb, run_workflow
from simulate import ridge_config, simulate
from threadpoolctl import threadpool_limits

import genofit

STEPS = ("relate_samples", "fit_genome")
EXPERIMENTS, ITERATIONS = 10, 1500


def fitting_seconds(folder: Path) -> float:
    return sum(job["cpu_seconds"] for job in job_records(folder) if job["step"] in STEPS)


def kinship(cohort: Path) -> np.ndarray:
    x = genofit.open_genotypes(cohort / "genotypes.bed").to_numpy().astype(float)
    x = np.nan_to_num(x - np.nanmean(x, axis=0))
    z = x[:, x.std(axis=0) > 0] / x.std(axis=0)[x.std(axis=0) > 0]
    return z @ z.T / z.shape[1]


def against_eigh(scratch: Path) -> None:
    cohort = data_folder() / "soynam"
    run_workflow(scratch, cohort_config(cohort, ["yield", "protein"], {"gblup": {}}))
    known = pd.read_csv(cohort / "phenotypes.tsv", sep="\t")["yield"].notna()
    fold, matrix = pd.read_csv(cohort / "folds.tsv", sep="\t").fold, kinship(cohort)
    started = time.process_time()
    with threadpool_limits(1):
        for held_out in range(6):
            np.linalg.eigh(matrix[np.ix_(*[known & (fold != held_out)] * 2)])
    ours, theirs = fitting_seconds(scratch), time.process_time() - started
    print(f"gblup, both traits: R² {read_summary(scratch).r2.round(4).tolist()}, {ours:.1f} CPU s")
    print(f"One eigh for each training set: {theirs:.1f} CPU s. Ratio: {ours / theirs:.2f}")


def against_multitrait(scratch: Path) -> None:
    cohort = data_folder() / "maize_drops"
    records = pd.read_csv(cohort / "records.csv")
    records = records[records.Experiment.isin(sorted(set(records.Experiment))[:EXPERIMENTS])]
    records.to_csv(scratch / "records.csv", index=False)
    table = {"file": scratch / "records.csv", "id": "Variety_ID", "split_by": "Experiment"}
    config = {
        "genotypes": cohort / "genotypes",
        "phenotypes": table | {"traits": ["grain.yield"]},
        "validation": {"hold_out": "records"},
        "models": {"joint": {"estimator": "gblup", "params": {"joint": True}}},
    }
    run_workflow(scratch, config)
    own = [pd.read_csv(path, sep="\t") for path in scratch.glob("results/predictions/joint/*")]
    arrays = {"y": [t.observed for t in own], "fold": [t.fold for t in own]}
    for name, array in (arrays | {"kinship": kinship(cohort)}).items():
        text = {"sep": "\t", "header": False, "index": False, "na_rep": "NA"}
        pd.DataFrame(np.transpose(array)).to_csv(scratch / f"{name}.tsv", **text)
    script, log = Path(__file__).with_name("multitrait.R"), scratch / "multitrait.log"
    measure(["Rscript", script, scratch, ITERATIONS], log)
    r2, theirs = map(float, log.read_text().split()[-2:])
    ours = fitting_seconds(scratch)
    print(f"joint: mean R² {read_summary(scratch).r2.mean():.4f}, {ours:.1f} CPU s")
    print(f"Multitrait: mean R² {r2:.4f}, {theirs:.1f} CPU s. Ratio: {ours / theirs:.2f}")


def against_plan(scratch: Path) -> None:
    """The final fit sets the peak, so two folds do."""
    own = {"models": {"gblup": {}}, "validation": {"folds": 2}}
    run_workflow(scratch, ridge_config(simulate(scratch, 15_000, 50_000), **own))
    for job in job_records(scratch):
        step, planned = job["step"], planned_mb(scratch, job["step"])
        print(f"{step}: {job['peak_mb']:,.0f} of {planned:,} MB, {job['cpu_seconds']:.0f} CPU s")


def main() -> None:
    parts = {"eigh": against_eigh, "joint": against_multitrait, "memory": against_plan}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
