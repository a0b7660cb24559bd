"""The CPU time that the plan gives each model, against what its jobs then take, at two sizes.

python benchmarks/planned.py [MODEL ...]
"""

import argparse
import json
import shutil
from pathlib import Path

from harness import job_records, run_workflow
from simulate import ridge_config, simulate

# Two of samples × variants for each model.
SIZES = {
    "ridge": [(5000, 20_000), (20_000, 50_000)],
    "linear": [(2000, 5000), (10_000, 10_000)],
    "bayes": [(2000, 5000), (10_000, 10_000)],
    "gblup": [(2000, 5000), (5000, 20_000)],
    "blend": [(1000, 5000), (3000, 5000)],
}


def planned_seconds(run: Path, model: str) -> float:
    """Return the CPU seconds that a run's plan gives the jobs of a model."""
    [path] = run.glob(".snakemake/genofit/plans/*/plan.json")
    stages = json.loads(path.read_text())["stages"].values()
    return sum(stage["jobs"]["cpu_seconds"] for stage in stages if stage["stem"] == model)


def measure_model(folder: Path, model: str, size: tuple[int, int]) -> tuple[float, float]:
    """Run a model with five folds on one core, and return its planned and its measured seconds."""
    run = folder / f"planned_{model}_{size[0]}"
    shutil.rmtree(run, ignore_errors=True)
    cohort = simulate(folder, *size)
    run_workflow(run, ridge_config(cohort, models={model: {}}, store=cohort / "genotypes.zarr"))
    measured = sum(job["cpu_seconds"] for job in job_records(run) if job["stem"] == model)
    return planned_seconds(run, model), measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=list(SIZES))
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    for model in arguments.models:
        measure_model(folder, model, (300, 300))  # compiles the kernels
        for size in SIZES[model]:
            planned, measured = measure_model(folder, model, size)
            print(
                f"{model}, {size[0]:,} × {size[1]:,}: {planned:.0f} CPU s planned, "
                f"{measured:.1f} measured: {planned / measured:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
