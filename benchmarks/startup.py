"""The share of each Slurm job that is start-up: its time in Slurm, less that of its step's work.

Run it on a cluster, in a folder that the nodes see.
"""

import argparse
import shutil
import subprocess
from pathlib import Path

from harness import REPO, job_records, run_workflow
from simulate import ridge_config, simulate

from genofit.cluster.commands import records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    folder = parser.parse_args().folder.absolute()
    config, place = ridge_config(simulate(folder, 20_000, 500_000)), folder / "startup"
    shutil.rmtree(place, ignore_errors=True)
    run_workflow(place, config, 100, "--profile", str(REPO / "profiles/slurm"))
    listing = subprocess.check_output(["scontrol", "--oneliner", "show", "job"], text=True)
    jobs = [job for job in records(listing) if job["WorkDir"] == str(place)]
    for step in ("convert_partition", "fit_chunks"):
        times = [job["RunTime"].split(":") for job in jobs if step in job.get("Comment", "")]
        in_slurm = sum(3600 * int(h) + 60 * int(m) + int(s) for h, m, s in times)
        working = sum(record["seconds"] for record in job_records(place) if record["step"] == step)
        print(f"{step}: {in_slurm} s in {len(times)} jobs, {1 - working / in_slurm:.0%} start-up")


if __name__ == "__main__":
    main()
