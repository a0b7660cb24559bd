"""How the fitting jobs of `bayes` take to traits, cores and size, as ratios in one run."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from accuracy import read_summary
from harness import job_records, run_workflow
from unrelated import simulate_unrelated


def fit(
    folder: Path, size: tuple[int, int], traits: int = 1, cores: int = 1, folds: int = 5
) -> Any:
    cohort = simulate_unrelated(folder, *size)
    config = {
        "genotypes": cohort / "genotypes",
        "store": cohort / "genotypes.zarr",
        "phenotypes": {
            "file": cohort / "phenotypes.tsv",
            "traits": [f"t{i}" for i in range(traits)],
        },
        "validation": {"folds": folds, "test": cohort / "test.txt"},
        "models": {"bayes": {}},
    }
    shutil.rmtree(run := folder.absolute() / "bayes", ignore_errors=True)
    run_workflow(run, config, cores)
    [job] = [each for each in job_records(run) if each["step"] == "fit_genome"]
    print(
        f"{size[0]:,} × {size[1]:,}, {traits} traits, {cores} cores, {folds} folds: "
        f"{job['cpu_seconds']:.1f} CPU s, {job['seconds']:.1f} s, {job['peak_mb']:.0f} MB; "
        f"test R² {read_summary(run, 'test').r2[:3].round(3).tolist()}",
        flush=True,
    )
    return job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["traits", "cores", "size"])
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--variants", type=int, default=50_000)
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    arguments = parser.parse_args()
    folder, n, m = arguments.folder, arguments.samples, arguments.variants
    fit(folder, (500, 300))  # compiles
    base = fit(folder, (n, m))
    for traits in (3, 10) if "traits" in arguments.parts else ():
        each = fit(folder, (n, m), traits)["cpu_seconds"] / traits
        print(f"  each, against one alone: {each / base['cpu_seconds']:.2f}")
    for folds in (5, 0) if "cores" in arguments.parts else ():
        one = base if folds else fit(folder, (n, m), folds=0)
        two = fit(folder, (n, m), cores=2, folds=folds)
        print(f"  wall time, against one core: {two['seconds'] / one['seconds']:.2f}")
    for size in ((10 * n, m), (n, 10 * m)) if "size" in arguments.parts else ():
        large = fit(folder, size)
        ratios = (large[name] / base[name] for name in ("cpu_seconds", "peak_mb"))
        print("  against the first: {:.1f} times the time, {:.2f} times the peak".format(*ratios))


if __name__ == "__main__":
    main()
