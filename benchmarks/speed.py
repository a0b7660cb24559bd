"""The whole workflow against a NumPy yardstick and its peers, as ratios of CPU time in one run.

`make benchmark` runs this. With --scaling it instead grows the cohort tenfold each way.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from harness import REPO, Usage, job_records, measure, run_workflow
from simulate import ridge_config, simulate

CONVERSION = ("init_store", "convert_partition", "finalise_store")


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.usage = folder.absolute(), {}

    def cohort(self, n_samples: int, n_variants: int) -> Path:
        return simulate(self.folder, n_samples, n_variants)

    def peer(self, name: str, *argv: Any) -> None:
        self._show(name, measure(argv, self.folder / f"{name}.log"))

    def workflow(self, name: str, config: dict[str, Any], cores: int = 1) -> Counter[str]:
        """Gives each step's CPU seconds."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        usage = run_workflow(self.folder / name, config, cores)
        self._show(name, usage)
        steps: Counter[str] = Counter()
        for record in job_records(self.folder / name):
            steps[record["step"]] += record["cpu_seconds"]
        steps["Snakemake and planning"] = usage.cpu_seconds - steps.total()
        return steps

    def ratio(self, label: str, one: str, other: str, target: str = "") -> None:
        value = self.usage[one].cpu_seconds / self.usage[other].cpu_seconds
        print(f"{label:<52}{value:6.2f}  {target}")

    def _show(self, name: str, usage: Usage) -> None:
        self.usage[name] = usage
        figures = (
            f"{usage.cpu_seconds:7.1f} CPU s {usage.wall_seconds:7.1f} s {usage.peak_mb:6.0f} MB"
        )
        print(f"{name:<24}{figures}", flush=True)


def install_bio2zarr(folder: Path, kind: str) -> Path | None:
    """In an environment of its own, as it needs other versions of NumPy and zarr."""
    program, uv = folder / f"bin/{kind}2zarr", os.environ.get("UV") or shutil.which("uv")
    if uv and not program.exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder])
        options = ["--quiet", "--compile-bytecode", "--python", folder / "bin/python"]
        subprocess.run([uv, "pip", "install", *options, "bio2zarr[plink,vcf]"])
    return program if program.exists() else None


def compare(bench: Bench, cohort: Path) -> None:
    store = bench.folder / "from_bed/results/genotypes.zarr"
    for peer in ("yardstick", "sklearn"):
        bench.peer(peer, sys.executable, REPO / "benchmarks/peers.py", peer, cohort)
    steps = bench.workflow("from_bed", ridge_config(cohort))
    bench.workflow("from_store", ridge_config(cohort, store=store))
    bench.workflow("ten_traits", ridge_config(cohort, 10))
    bench.workflow("ten_gapped_traits", ridge_config(cohort, 10, "gapped"))
    bench.workflow("two_cores", ridge_config(cohort), cores=2)
    if converter := install_bio2zarr(bench.folder / "bio2zarr", "plink"):
        shutil.rmtree(target := bench.folder / "plink2zarr.vcz", ignore_errors=True)
        bench.peer("plink2zarr", converter, "convert", "-p", "0", cohort / "genotypes", target)

    print("\nShares of the run from the bed:")
    for step, seconds in steps.most_common():
        print(f"  {step:<24}{seconds:6.1f} CPU s {seconds / steps.total():5.0%}")
    print()
    bench.ratio("From the bed, in yardsticks", "from_bed", "yardstick", "at most 0.5")
    bench.ratio("From a store, in yardsticks", "from_store", "yardstick", "at most 0.3")
    bench.ratio("From the bed, against a scikit-learn loop", "from_bed", "sklearn")
    bench.ratio("Ten traits against one", "ten_traits", "from_bed", "at most 1.5")
    bench.ratio("Ten with different gaps against one", "ten_gapped_traits", "from_bed", "at most 3")
    walls = [bench.usage[name].wall_seconds for name in ("two_cores", "from_bed")]
    print(f"{'Wall time on two cores against one':<52}{walls[0] / walls[1]:6.2f}  at most 0.6")
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    size /= (cohort / "genotypes.bed").stat().st_size
    print(f"{'Store against bed':<52}{size:6.2f}  at most 1")
    if converter:
        faster = bench.usage["plink2zarr"].cpu_seconds / sum(steps[step] for step in CONVERSION)
        print(f"{'plink2zarr against our conversion':<52}{faster:6.2f}  at least 5")
    else:
        print("plink2zarr could not be installed, and was not measured.")


def scale(bench: Bench, n_samples: int, n_variants: int) -> None:
    shapes = {"base": (1, 1), "tenfold_samples": (10, 1), "tenfold_variants": (1, 10)}
    for name, (samples, variants) in shapes.items():
        cohort = bench.cohort(samples * n_samples, variants * n_variants)
        bench.workflow(name, ridge_config(cohort))
    bench.workflow("tenfold_two_cores", ridge_config(cohort), cores=2)
    bench.ratio("Ten times the samples", "tenfold_samples", "base", "at most 11")
    bench.ratio("Ten times the variants", "tenfold_variants", "base", "at most 11")
    walls = [bench.usage[name].wall_seconds for name in ("tenfold_two_cores", "tenfold_variants")]
    print(f"{'Wall time on two cores, ten times the variants':<52}{walls[0] / walls[1]:6.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--variants", type=int, default=50_000)
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    parser.add_argument("--scaling", action="store_true")
    arguments = parser.parse_args()
    bench = Bench(arguments.folder)
    bench.workflow("compiling", ridge_config(bench.cohort(500, 3000)))
    if arguments.scaling:
        scale(bench, arguments.samples, arguments.variants)
    else:
        compare(bench, bench.cohort(arguments.samples, arguments.variants))


if __name__ == "__main__":
    main()
