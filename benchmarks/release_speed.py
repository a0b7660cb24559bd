"""The CPU time of `ridge` and of `bayes`, as shares of a release's in the same run.

    python benchmarks/release_speed.py RELEASE [ridge] [bayes] [--people FOLDER]

RELEASE is a checkout in which `make setup` has run. FOLDER holds genotypes.bed, test.txt, and a
phenotypes.tsv of eight or more traits; by default such a cohort is simulated.
"""

import argparse
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from accuracy import read_summary
from against_release import run
from harness import REPO, job_records, run_workflow
from simulate import ridge_config, simulate
from unrelated import simulate_unrelated

SHAPE = (20_000, 50_000)


def side_by_side(release: Path, folder: Path, old: dict[str, Any], new: dict[str, Any]) -> list:
    """Run the release and this checkout at once on one core, and return what each run took.

    A core's speed drifts by more than the differences sought, so the runs must share one.
    """
    shutil.rmtree(folder, ignore_errors=True)
    release_python = ["env", "-u", "PYTHONPATH", str(release / ".venv/bin/python")]
    with ThreadPoolExecutor() as pool:
        release_run = pool.submit(run, release_python, release, folder / "release", old)
        usage = run([sys.executable], REPO, folder / "new", new)
        return [release_run.result(), usage]


def compare_ridge(release: Path, folder: Path) -> None:
    """Print the ratio of whole runs from a store, for one trait and for ten."""
    cohort = simulate(folder, *SHAPE)
    store = cohort / "genotypes.zarr"
    run_workflow(
        folder / "store", ridge_config(cohort, store=store), 1, "--until", "finalise_store"
    )
    small = ridge_config(simulate(folder, 500, 3000))
    side_by_side(release, folder / "compiling", small, small)
    for n_traits in (1, 10):
        config = ridge_config(cohort, n_traits, store=store)
        old, new = side_by_side(release, folder / f"ridge{n_traits}", config, config)
        print(
            f"ridge, {n_traits} traits: {new.cpu_seconds:.1f} CPU s against "
            f"{old.cpu_seconds:.1f}: {new.cpu_seconds / old.cpu_seconds:.2f}",
            flush=True,
        )


def fitting_seconds(run_folder: Path) -> float:
    """Return the CPU time of a run's fitting jobs."""
    return sum(job["cpu_seconds"] for job in job_records(run_folder) if job["step"] == "fit_genome")


def compare_bayes(release: Path, folder: Path, people: Path) -> None:
    """Print the fitting job's time for each trait, against the release's for one trait."""
    header = (people / "phenotypes.tsv").read_text().partition("\n")[0].split("\t")
    traits = [name for name in header if name not in ("FID", "IID")]

    def config(chosen: list[str], folds: int, **more: Any) -> dict[str, Any]:
        return {
            "genotypes": people / "genotypes",
            "store": people / "genotypes.zarr",
            "phenotypes": {"file": people / "phenotypes.tsv", "traits": chosen},
            "validation": {"folds": folds, "test": people / "test.txt"},
            "models": {"bayes": {}},
        } | more

    small = config(traits[:1], 0, variants={"first": 200})
    run_workflow(folder / "people_store", small, 1, "--until", "finalise_store")
    side_by_side(release, folder / "compiling", small, small)
    for folds, n_many in ((0, 8), (5, 3)):
        pair = folder / f"bayes_{folds}_folds"
        side_by_side(release, pair, config(traits[:1], folds), config(traits[:1], folds))
        run_workflow(pair / "many", config(traits[:n_many], folds))
        old, new, many = (fitting_seconds(pair / name) for name in ("release", "new", "many"))
        r2 = read_summary(pair / "many", "test").set_index("trait").r2[traits[:3]]
        print(
            f"bayes, {folds} folds: {new:.1f} CPU s against {old:.1f}: {new / old:.3f}; each of "
            f"{n_many} traits {many / n_many / old:.3f}; test R² {r2.round(4).to_dict()}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("release", type=Path)
    parser.add_argument("parts", nargs="*", default=["ridge", "bayes"])
    parser.add_argument("--people", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    arguments = parser.parse_args()
    release, folder = arguments.release.resolve(), arguments.folder.resolve()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if "ridge" in arguments.parts:
        compare_ridge(release, folder)
    if "bayes" in arguments.parts:
        compare_bayes(
            release, folder, (arguments.people or simulate_unrelated(folder, *SHAPE)).resolve()
        )


if __name__ == "__main__":
    main()
