"""Run every model on four real cohorts with this checkout and with a release, and compare.

    python benchmarks/against_release.py DATA RELEASE OUTPUT [STUDY ...]

DATA holds the cohorts, and RELEASE is a checkout of the release in which `make setup` has run.
It prints each column that differs beyond rounding, and the ratios of CPU time and peak memory.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REPO, Usage, job_records, measure

# Of a column's largest value. Several sums are in single precision.
ROUNDING = 1e-4
CHUNK_MODELS = {
    "ridge": {},
    "linear": {},
    "sklearn": {"estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 1000}},
}
MIXED_MODELS = {
    "gblup": {},
    "gaussian": {"estimator": "gblup", "params": {"kernel": "gaussian"}},
    "blend": {},
}
JOINT = {"joint": {"estimator": "gblup", "params": {"joint": True}}}


def studies(data: Path) -> dict[str, dict]:
    """Return a config for each study, by name."""
    mice = {name: data / f"mice/{name}.tsv" for name in ("phenotypes", "covariates")}
    asthma = data / "asthma/table.tsv"
    maize = {"file": data / "maize_drops/records.csv", "id": "Variety_ID"}
    return {
        "mice": {
            "genotypes": data / "mice/genotypes",
            "phenotypes": {"file": mice["phenotypes"], "traits": ["HDL", "albino"]},
            "covariates": {"file": mice["covariates"], "columns": ["sex", "age_days"], "pcs": 2},
            "validation": {"folds": 3, "test": 0.1},
            "chunks": {"variants": 500},
            "models": CHUNK_MODELS | {"bayes": {}} | MIXED_MODELS | JOINT,
            "predict": {"again": {"genotypes": data / "mice/genotypes", **mice}},
        },
        "asthma": {
            "genotypes": data / "asthma/genotypes",
            "phenotypes": {
                "file": asthma,
                "traits": ["casecontrol"],
                "prevalence": {"casecontrol": 0.05},
            },
            "covariates": {"file": asthma, "columns": ["country", "gender", "age"]},
            "validation": {"report_by": ["country"], "stratify_by": "casecontrol"},
            "models": CHUNK_MODELS | {"bayes": {}} | MIXED_MODELS,
        },
        "potato": {
            "genotypes": data / "potato/markers.csv",
            "genotype_options": {"ploidy": 4},
            "phenotypes": {
                "file": data / "potato/records.csv",
                "traits": ["Yield.Mg.ha"],
                "repeated": True,
            },
            "covariates": {"columns": ["env"]},
            "validation": {"repeats": 2, "report_by": ["loc"]},
            "models": MIXED_MODELS,
        },
        "maize_records": {
            "genotypes": data / "maize_drops/genotypes",
            "phenotypes": maize | {"traits": ["grain.yield", "anthesis"], "repeated": True},
            "covariates": {"random": ["Experiment"]},
            "validation": {"folds": 3},
            "models": MIXED_MODELS | JOINT,
        },
        "maize_by_experiment": {
            "genotypes": data / "maize_drops/genotypes",
            "phenotypes": maize | {"traits": ["grain.yield"], "split_by": "Experiment"},
            "variants": {"chromosomes": ["1"]},
            "validation": {"folds": 3, "hold_out": "records"},
            "models": {
                name: settings | {"traits": ["grain.yield:Bol12R", "grain.yield:Kar12W"]}
                for name, settings in (CHUNK_MODELS | {"bayes": {}} | MIXED_MODELS | JOINT).items()
            },
        },
    }


def run(python: list[str], checkout: Path, folder: Path, config: dict) -> Usage:
    """Run one checkout's workflow on one core."""
    folder.mkdir(parents=True, exist_ok=True)
    (file := folder / "config.yaml").write_text(json.dumps(config, default=str))
    where = ["-s", checkout / "Snakefile", "--directory", folder, "--configfile", file]
    return measure([*python, "-m", "snakemake", *where, "--cores", "1"], folder / "snakemake.log")


def print_differences(old: Path, new: Path) -> None:
    """Print each of the release's columns that the new tables do not repeat."""
    paths = [
        path for path in sorted(old.rglob("*.tsv")) if "work" not in path.parts[len(old.parts) :]
    ]
    for path in paths:
        before = pd.read_table(path, low_memory=False)
        after = pd.read_table(new / path.relative_to(old), low_memory=False)
        for name in before:
            if before[name].equals(after[name]):
                continue
            if before[name].dtype.kind not in "fi" or not before[name].isna().equals(
                after[name].isna()
            ):
                print(f"  {path.relative_to(old)}, {name}: other text, or other gaps")
                continue
            difference = (before[name] - after[name]).abs()
            differs = difference > ROUNDING * before[name].abs().max()
            if differs.any():
                models = sorted(set(before.model[differs])) if "model" in before else ""
                print(f"  {path.relative_to(old)}, {name}: up to {difference.max():.2g} {models}")
    print(f"  {len(paths)} tables compared")


def print_costs(old: Path, new: Path) -> None:
    """Print this checkout's CPU time and peak memory by model, as shares of the release's."""
    costs = []
    for folder in (old, new):
        jobs = pd.DataFrame(job_records(folder))
        jobs["part"] = np.where(jobs.step.str.match("fit_|stack_|write_model"), jobs.stem, "others")
        costs.append(jobs.groupby("part").agg({"cpu_seconds": "sum", "peak_mb": "max"}))
    print(costs[0].join(costs[1] / costs[0], rsuffix="_ratio").round(2).to_string())


def main() -> None:
    data, release, output = (Path(name).resolve() for name in sys.argv[1:4])
    # A core's speed drifts by more than the differences sought, so both runs share one, at once.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for name, config in studies(data).items():
        if sys.argv[4:] and name not in sys.argv[4:]:
            continue
        old, new = output / name / "release", output / name / "new"
        release_python = ["env", "-u", "PYTHONPATH", str(release / ".venv/bin/python")]
        with ThreadPoolExecutor() as pool:
            release_run = pool.submit(run, release_python, release, old, config)
            run([sys.executable], REPO, new, config)
            release_run.result()
        print(name)
        print_differences(old / "results", new / "results")
        print_costs(old, new)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
