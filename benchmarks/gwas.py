"""Summary statistics, alone and with a local cohort: python benchmarks/gwas.py DATA OUT

DATA holds genotypes.bed, .bim and .fam, phenotypes.tsv, and the samples' lists train.txt and
test.txt, all with FID and IID. plink2 runs a GWAS of each trait on the first training samples. The
other training samples are the local cohort, which alone gives the linkage. R² is of the test set.
"""

import argparse
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed
from harness import run_workflow

from genofit.tsv import read_rows

MISLABELLED_SHARE = 0.05
N_USELESS_SCORES = 20
USELESS_SCORE_VARIANTS = 2000
# In the other ancestry, each stretch of the genome comes from a few local samples: an Fst of 0.1.
STRETCH_VARIANTS = 50
N_FOUNDERS = 5


def plink2(*arguments: Any) -> None:
    """Run plink2 on one core."""
    command = ["plink2", "--threads", "1", "--memory", "2000", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def subset(data: Path, samples: list[str], prefix: Path) -> list[Any]:
    """Write a list of samples, and return the options that make plink2 work on those alone."""
    prefix.with_suffix(".txt").write_text("".join(samples))
    return ["--bfile", data / "genotypes", "--keep", prefix.with_suffix(".txt"), "--out", prefix]


def run_gwas(data: Path, samples: list[str], trait: str, prefix: Path) -> Path:
    """Return the file of a trait's GWAS in these samples, running it unless it exists."""
    path = prefix.with_suffix(f".{trait}.glm.linear")
    if not path.exists():
        phenotype = ["--pheno", data / "phenotypes.tsv", "--pheno-name", trait]
        plink2(
            *subset(data, samples, prefix), *phenotype, "--glm", "allow-no-covars", "cols=+a1freq"
        )
    return path


def write_faulty_gwas(data: Path, samples: list[str], trait: str, out: Path) -> dict[str, Path]:
    """Write the trait's GWAS with mislabelled alleles, and with n varying threefold, by name."""
    rng = np.random.default_rng(1)
    by_size = [
        pd.read_csv(run_gwas(data, samples[: len(samples) // part], trait, out / name), sep="\t")
        for name, part in (("gwas", 1), ("half", 2), ("third", 3))
    ]
    sound = by_size[0]
    is_mislabelled = rng.random(len(sound)) < MISLABELLED_SHARE
    other_allele = sound.REF.where(sound.A1 != sound.REF, sound.ALT)
    mislabelled = sound.assign(A1=sound.A1.mask(is_mislabelled, other_allele))
    size = rng.choice(len(by_size), len(sound), p=[0.5, 0.25, 0.25])
    tables = {
        # Without frequencies, only the linkage can show the fault.
        "mislabelled": mislabelled.drop(columns="A1_FREQ"),
        "uneven_n": pd.concat(table[size == index] for index, table in enumerate(by_size)),
    }
    for name, table in tables.items():
        table.to_csv(out / f"{name}.tsv", sep="\t", index=False)
    return {name: out / f"{name}.tsv" for name in tables}


def write_useless_scores(bim: Path, out: Path) -> dict[str, dict[str, str]]:
    """Write scores with random weights, and return their entries of `trained`."""
    names = ["chr_name", "rsID", "cm", "chr_position", "effect_allele", "other_allele"]
    variants = pd.read_csv(bim, sep="\t", names=names)
    entries = {}
    for number in range(N_USELESS_SCORES):
        rng = np.random.default_rng(number)
        table = variants.sample(USELESS_SCORE_VARIANTS, random_state=rng)
        path = out / f"useless{number}.tsv"
        table.assign(effect_weight=rng.normal(size=len(table))).to_csv(path, sep="\t", index=False)
        entries[path.stem] = {"path": str(path)}
    return entries


def write_other_ancestry(local: Path, prefix: Path) -> None:
    """Write a cohort with the local one's variants, whose frequencies and linkage have drifted."""
    rng = np.random.default_rng(2)
    with open_bed(local.with_suffix(".bed")) as bed:
        calls = bed.read(dtype="int8")
        properties = bed.properties
    for start in range(0, calls.shape[1], STRETCH_VARIANTS):
        stretch = calls[:, start : start + STRETCH_VARIANTS]
        founders = rng.choice(len(calls), N_FOUNDERS)
        stretch[:] = stretch[rng.choice(founders, len(calls))]
    to_bed(prefix.with_suffix(".bed"), calls, properties=properties)


def show_run(folder: Path, config: dict[str, Any]) -> None:
    """Run a config, and print each R² in the test set, and the warnings about each GWAS."""
    run_workflow(folder, config)
    for row in read_rows(folder / "results/r2/summary.tsv"):
        if row["split"] == "external":
            print(f"{folder.name:16}{row['model']:24}{row['trait']:10}R² {float(row['r2']):.4f}")
    for path in sorted(folder.glob("results/work/*/*/*/*/warnings.jsonl")):
        if path.parts[-5] in ("write_gwas", "check_overlap") and path.stat().st_size:
            print(*pd.read_json(path, lines=True).text, sep="\n")


def main() -> None:
    """Prepare the cohorts and the GWAS, and run the workflow on them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--gwas-samples", type=int, default=13_000)
    parser.add_argument(
        "--stressed", default="c1000", help="the trait that also gets faulty inputs"
    )
    options = parser.parse_args()
    data = options.data.absolute()
    out = options.out.absolute()
    out.mkdir(parents=True, exist_ok=True)

    training = (data / "train.txt").read_text().splitlines(keepends=True)
    tested = training[: options.gwas_samples]
    cohorts = {
        "local": training[options.gwas_samples :],
        "test": (data / "test.txt").read_text().splitlines(keepends=True),
    }
    for name, samples in cohorts.items():
        if not (out / f"{name}.bed").exists():
            plink2(*subset(data, samples, out / name), "--make-bed")
    phenotypes = str(data / "phenotypes.tsv")
    traits = pd.read_csv(phenotypes, sep="\t", nrows=0).columns[2:]
    stressed = options.stressed

    trained = {}
    models = {}
    for trait in traits:
        path = run_gwas(data, tested, trait, out / "gwas")
        trained[f"gwas_{trait}"] = {"path": str(path), "trait": trait}
        models[f"both_{trait}"] = {
            "estimator": "bayes",
            "traits": [trait],
            "scores": [f"gwas_{trait}"],
        }
    for name, path in write_faulty_gwas(data, tested, stressed, out).items():
        trained[name] = {"path": str(path), "trait": stressed}
    useless = write_useless_scores(out / "local.bim", out)
    models["both_and_useless"] = models[f"both_{stressed}"] | {
        "scores": [f"gwas_{stressed}", *useless]
    }
    predict = {"test": {"genotypes": str(out / "test"), "phenotypes": phenotypes}}
    config = {
        "genotypes": str(out / "local"),
        "phenotypes": {"file": phenotypes},
        "validation": {"folds": 0},
        "trained": trained | useless,
        "models": models,
        "predict": predict,
    }
    show_run(out / "same_ancestry", config)

    write_other_ancestry(out / "local", out / "drifted")
    entry = {"gwas": trained[f"gwas_{stressed}"]}
    show_run(
        out / "other_ancestry",
        {"genotypes": str(out / "drifted"), "trained": entry, "predict": predict},
    )


if __name__ == "__main__":
    main()
