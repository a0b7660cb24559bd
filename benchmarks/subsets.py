"""What a few variants of a vast cohort cost: to plan, to convert, and to match.

    python benchmarks/subsets.py [plan] [convert] [match] [--folder FOLDER]

The vast genotype files are sparse, so only their labels take room on the disk.
"""

import argparse
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
from harness import job_records, run_workflow
from simulate import ridge_config, simulate

from genofit.tsv import cells, write_columns

BIOBANK_SAMPLES = 487_409
CHROMOSOME_VARIANTS = 1_255_683
LINES_AT_ONCE = 1_000_000
BED_MAGIC = b"\x6c\x1b\x01"
PGEN_OF_DOSAGES_MAGIC = b"\x6c\x1b\x03"  # every record has two bits and two bytes for a sample


def write_hollow_cohort(prefix: Path, n_samples: int, n_variants: int, kind: str = "bed") -> Path:
    """Write the labels of a bed or a pgen, and a genotype file of zeros. Return its path."""
    path = prefix.with_suffix(f".{kind}")
    if path.exists():
        return path
    names = [f"s{number}" for number in range(n_samples)]
    prefix.with_suffix(".fam").write_text("".join(f"{name} {name} 0 0 0 -9\n" for name in names))
    trait = cells(np.random.default_rng(0).normal(size=n_samples), 5)
    write_columns(prefix.with_suffix(".tsv"), {"FID": names, "IID": names, "trait": trait})
    is_bed = kind == "bed"
    label_line = "1 v{0} 0 {1} A G\n" if is_bed else "1\t{1}\tv{0}\tG\tA\n"
    with prefix.with_suffix(".bim" if is_bed else ".pvar").open("w") as labels:
        if not is_bed:
            labels.write("#CHROM\tPOS\tID\tREF\tALT\n")
        for start in range(0, n_variants, LINES_AT_ONCE):
            numbers = range(start, min(start + LINES_AT_ONCE, n_variants))
            labels.write("".join(label_line.format(each, each + 1) for each in numbers))

    record_bytes = -(-n_samples // 4)
    header = BED_MAGIC
    if not is_bed:
        record_bytes += 2 * n_samples
        header = PGEN_OF_DOSAGES_MAGIC + struct.pack("<IIB", n_variants, n_samples, 0x40)
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + n_variants * record_bytes)
    return path


def write_extract(path: Path, n_variants: int, step: int) -> Path:
    """List the ID of every so manyth variant."""
    path.write_text("".join(f"v{number}\n" for number in range(0, n_variants, step)))
    return path


def measure_plans(folder: Path) -> None:
    """Print the CPU time and memory of a dry run, and the plan's lines on the store."""
    cohorts = [
        ("pgen", BIOBANK_SAMPLES, CHROMOSOME_VARIANTS),
        ("bed", BIOBANK_SAMPLES, 1_100_000),
        ("pgen", 1000, 90_000_000),
    ]
    for kind, n_samples, n_variants in cohorts:
        path = write_hollow_cohort(folder / f"hollow{n_variants}", n_samples, n_variants, kind)
        config = {
            "genotypes": path,
            "phenotypes": {"file": path.with_suffix(".tsv")},
            "variants": {"extract": write_extract(folder / "extract.txt", n_variants, 80)},
        }
        usage = run_workflow(folder / "plan", config, 2, "--dry-run")
        print(
            f"Planning a {kind} of {n_samples:,} × {n_variants:,}: "
            f"{usage.cpu_seconds:.1f} CPU s, {usage.peak_mb:,.0f} MB"
        )
        log = (folder / "plan/snakemake.log").read_text()
        print(*re.findall(r"^(?:  convert_partition|In all).*", log, re.MULTILINE), sep="\n")


def measure_conversions(folder: Path, n_samples: int = 100_000, n_variants: int = 20_000) -> None:
    """Print the CPU time of converting one variant in 50, as a share of converting them all."""
    prefix = folder / "dosages"
    plink2 = ["plink2", "--silent", "--threads", "1", "--memory", "2000", "--out", str(prefix)]
    if not prefix.with_suffix(".bgen").exists():
        shape = [str(n_samples), str(n_variants)]
        dummy = ["--dummy", *shape, "0", "dosage-freq=0.3", "scalar-pheno", "acgt"]
        subprocess.run([*plink2, *dummy, "--make-pgen"], check=True)
        export = ["--export", "bgen-1.2", "ref-first", "bits=8"]
        subprocess.run([*plink2, "--pfile", str(prefix), *export], check=True)
    extract = folder / "one_in_50.txt"
    extract.write_text("".join(f"snp{number}\n" for number in range(0, n_variants, 50)))

    for kind in ("pgen", "bgen"):
        seconds = {}
        for convert in ("selected", "all"):
            config = {
                "genotypes": prefix.with_suffix(f".{kind}"),
                "genotype_options": {"convert": convert},
                "phenotypes": {"file": prefix.with_suffix(".psam"), "traits": ["PHENO1"]},
                "variants": {"extract": extract},
            }
            run = folder / "conversion"
            shutil.rmtree(run, ignore_errors=True)
            run_workflow(run, config, 1, "--until", "finalise_store")
            seconds[convert] = sum(job["cpu_seconds"] for job in job_records(run))
        print(
            f"Converting a {kind}: {seconds['selected']:.1f} CPU s for one variant in 50, and "
            f"{seconds['all']:.1f} for all: {seconds['selected'] / seconds['all']:.3f}"
        )


def measure_matching(folder: Path, n_variants: int = 20_000_000) -> None:
    """Print the cost of each job that scores a cohort with a vast number of variants."""
    target = write_hollow_cohort(folder / f"hollow{n_variants}", 8, n_variants)
    config = ridge_config(
        simulate(folder, 500, 3000), predict={"vast": {"genotypes": target, "match_by": "id"}}
    )
    run = folder / "matching"
    shutil.rmtree(run, ignore_errors=True)
    usage = run_workflow(run, config)
    print(f"Scoring a cohort of {n_variants:,} variants: a peak of {usage.peak_mb:,.0f} MB")
    for job in job_records(run):
        if job["stem"] == "vast" or job["peak_mb"] > 500:
            print(f"  {job['step']}: {job['cpu_seconds']:.1f} CPU s, {job['peak_mb']:,.0f} MB")


def main() -> None:
    parts = {"plan": measure_plans, "convert": measure_conversions, "match": measure_matching}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts:
        parts[name](arguments.folder.absolute())


if __name__ == "__main__":
    main()
