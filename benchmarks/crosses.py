"""The CPU time and memory of the index, crosses and contributions among many inbred lines.

    python benchmarks/crosses.py [--candidates 1000] [--markers 50000] [--max-coancestry 0.05]

The lines are doubled haploids from crosses among 40 founders. It fails if the two steps of
`breeding` take more than two CPU minutes together, or one takes more than 2 GB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import job_records, planned_mb, run_workflow

from genofit.example import pack_calls
from genofit.tsv import cells, write_columns

N_FOUNDERS = 40
N_CHROMOSOMES = 10
CHROMOSOME_CM = 150
N_PHENOTYPED = 300  # the model's own cost is not what is measured
STEPS = ("rank_by_index", "plan_crosses")
MOST_CPU_SECONDS = 120
MOST_MB = 2000


def simulate_lines(folder: Path, n_lines: int, n_markers: int) -> None:
    """Write the fileset `lines`, with a map in cM, and two traits in traits.tsv."""
    rng = np.random.default_rng(1)
    first, second = rng.integers(N_FOUNDERS, size=(2, n_lines))
    genetic = np.zeros((2, n_lines))
    with (folder / "lines.bed").open("wb") as bed, (folder / "lines.bim").open("w") as bim:
        bed.write(b"\x6c\x1b\x01")
        for chromosome, markers in enumerate(np.array_split(range(n_markers), N_CHROMOSOMES), 1):
            gap_cm = CHROMOSOME_CM / len(markers)
            crossovers = rng.random((len(markers), n_lines)) < gap_cm / 100
            crossovers[0] = rng.random(n_lines) < 0.5
            founders = 2 * rng.integers(2, size=(len(markers), N_FOUNDERS), dtype=np.int8)
            is_second = np.logical_xor.accumulate(crossovers)
            calls = np.where(is_second, founders[:, second], founders[:, first])
            causal = calls[::100]
            genetic += rng.normal(size=(2, len(causal))) @ causal
            bed.write(pack_calls(calls))
            for place, marker in enumerate(markers, 1):
                bim.write(f"{chromosome} v{marker} {place * gap_cm:.4f} {1000 * place} A G\n")
    names = [f"line{number}" for number in range(n_lines)]
    (folder / "lines.fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in names))
    traits = genetic / genetic.std(axis=1, keepdims=True) + rng.normal(size=genetic.shape)
    grain, rust = traits[:, :N_PHENOTYPED]
    columns = {"IID": names[:N_PHENOTYPED], "grain": cells(grain), "rust": cells(rust)}
    write_columns(folder / "traits.tsv", columns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=1000)
    parser.add_argument("--markers", type=int, default=50_000)
    parser.add_argument("--max-coancestry", type=float, default=0.05)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulate_lines(folder, options.candidates, options.markers)
        config = {
            "genotypes": folder / "lines",
            "phenotypes": {"file": folder / "traits.tsv"},
            "models": {"gblup": {}},
            "breeding": {
                "index": {"grain": 1, "rust": -1},
                "max_coancestry": options.max_coancestry,
            },
        }
        whole_run = run_workflow(folder, config)
        jobs = [job for job in job_records(folder) if job["step"] in STEPS]
        for job in jobs:
            print(
                f"{job['step']}: {job['cpu_seconds']:.1f} CPU s, {job['peak_mb']:.0f} MB "
                f"({planned_mb(folder, job['step'])} MB planned)"
            )
    print(f"The whole run: {whole_run.cpu_seconds:.1f} CPU s, {whole_run.peak_mb:.0f} MB")
    is_fast = sum(job["cpu_seconds"] for job in jobs) < MOST_CPU_SECONDS
    is_small = max(job["peak_mb"] for job in jobs) < MOST_MB
    return 0 if is_fast and is_small else 1


if __name__ == "__main__":
    sys.exit(main())
