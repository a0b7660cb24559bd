"""Conversion from each format, and fits to dosages, as ratios of CPU time in one run.

It needs plink2 and bcftools. VCF and `bayes` are measured on a tenth of the variants.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pgenlib
from simulate import ridge_config
from speed import CONVERSION, Bench, install_bio2zarr

from genofit.genotypes.formats import open_cohort


def plink2(*arguments: object) -> list[str]:
    return ["plink2", *map(str, arguments), "--threads", "1", "--memory", "2000", "--silent"]


def write_dosages(cohort: Path) -> Path:
    """The same calls, each drawn towards the mean by up to a fifth."""
    bed, rng = open_cohort(str(cohort / "genotypes")), np.random.default_rng(1)
    (n_variants, n_samples), path = bed.shape, cohort / "dosages.pgen"
    with pgenlib.PgenWriter(bytes(path), n_samples, n_variants, False, dosage_present=True) as file:
        for start in range(0, n_variants, 100):
            calls = bed.read_rows(start, min(start + 100, n_variants), 0)[0]
            mean = calls.clip(0).mean(axis=1, keepdims=True, dtype=np.float32)
            doubt = np.where(calls < 0, 1, rng.random(calls.shape, np.float32) ** 4 / 5)
            file.append_dosages_batch((calls + doubt * (mean - calls)).astype(np.float32))
    for suffix in ("pvar", "psam"):
        shutil.copy(cohort / f"genotypes.{suffix}", cohort / f"dosages.{suffix}")
    return path


def conversion(bench: Bench, cohort: Path, name: str) -> float:
    """Return the CPU seconds of converting the whole file. Only a few variants are then fitted."""
    config = ridge_config(cohort, genotypes=cohort / name, variants={"first": 100})
    config["genotype_options"] = {"convert": "all"}
    steps = bench.workflow(f"{name}_{cohort.name[7:]}", config)
    return sum(steps[step] for step in CONVERSION)


def fitting(bench: Bench, cohort: Path, name: str, model: str) -> float:
    config = ridge_config(cohort, genotypes=cohort / name, models={model: {}})
    steps = bench.workflow(f"{model}_{name}", config)
    return steps["fit_chunks"] + steps["stack_chunks"] + steps["fit_genome"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--variants", type=int, default=50_000)
    parser.add_argument("--folder", type=Path, default=Path("benchmark_data"))
    arguments = parser.parse_args()
    bench, size = Bench(arguments.folder), (arguments.samples, arguments.variants)
    whole, tenth = bench.cohort(*size), bench.cohort(size[0], size[1] // 10)
    tiny, models = bench.cohort(500, 300), {"ridge": {}, "bayes": {}}
    exports = [(cohort, ["--make-pgen"]) for cohort in (whole, tenth, tiny)]
    exports += [(whole, ["--export", "bgen-1.2", "bits=8"]), (tenth, ["--export", "vcf", "bgz"])]
    for cohort, flags in exports:
        prefix = cohort / "genotypes"
        subprocess.run(plink2("--bfile", prefix, *flags, "--out", prefix), check=True)
    subprocess.run(["bcftools", "index", "-f", "-t", vcf := tenth / "genotypes.vcf.gz"], check=True)
    for path in (tiny / "genotypes", write_dosages(tiny)):
        bench.workflow("compiling", ridge_config(tiny, genotypes=path, models=models))

    def show(label: str, ratio: float, most: float) -> None:
        print(f"{label:<52}{ratio:6.2f}  at most {most}", flush=True)

    seconds = [conversion(bench, whole, f"genotypes.{kind}") for kind in ("bed", "pgen", "bgen")]
    show("Converting a pgen, against a bed", seconds[1] / seconds[0], 1.5)
    source = [
        "--bgen",
        whole / "genotypes.bgen",
        "ref-last",
        "--sample",
        whole / "genotypes.sample",
    ]
    bench.peer("plink2", *plink2(*source, "--out", bench.folder / "imported"))
    show("Converting a BGEN, against plink2", seconds[2] / bench.usage["plink2"].cpu_seconds, 3)
    if converter := install_bio2zarr(bench.folder / "bio2zarr", "vcf"):
        shutil.rmtree(target := bench.folder / "vcf2zarr.vcz", ignore_errors=True)
        bench.peer("vcf2zarr", converter, "convert", "-p", "0", vcf, target)
        ratio = conversion(bench, tenth, vcf.name) / bench.usage["vcf2zarr"].cpu_seconds
        show("Converting a VCF, against vcf2zarr", ratio, 0.5)
    else:
        print("vcf2zarr could not be installed, and was not measured.", file=sys.stderr)
    for model, cohort in zip(models, (whole, tenth), strict=True):
        write_dosages(cohort)
        calls, dosages = (fitting(bench, cohort, n, model) for n in ("genotypes", "dosages.pgen"))
        show(f"{model} on dosages, against calls", dosages / calls, 5)


if __name__ == "__main__":
    main()
