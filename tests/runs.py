"""Running the workflow as a user does, and reading what it writes."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

REPO = Path(__file__).resolve().parents[1]
PROFILE = REPO / "profiles/slurm"
TEXT_COLUMNS = ["FID", "IID", "id", "model", "trait", "chrom", "fold", "cohort", "effect_allele"]
TEXT_COLUMNS += ["other", "group"]


@dataclass
class Run:
    folder: Path
    results: Path
    code: int = 0
    text: str = ""

    def table(self, name):
        """`name` is a path under the output, without .tsv."""
        types = dict.fromkeys(TEXT_COLUMNS, str)
        path = self.results / f"{name}.tsv"
        return pd.read_csv(path, sep="\t", dtype=types, keep_default_na=False, na_values=["NA"])

    def table_names(self):
        paths = (path.relative_to(self.results) for path in self.results.rglob("*.tsv"))
        return sorted(str(path)[:-4] for path in paths if path.parts[0] != "work")

    @property
    def jobs(self):
        """How many jobs of each rule ran."""
        counts = dict(re.findall(r"^(\w+) +(\d+)$", self.text, re.MULTILINE))
        return {rule: int(count) for rule, count in counts.items() if rule not in ("all", "total")}


def command(folder, config, *options):
    """Writes the config into `folder`, and gives the command line that runs it."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "config.yaml"
    file.write_text(yaml.safe_dump(plain(config), sort_keys=False, allow_unicode=True))
    argv = [sys.executable, "-m", "snakemake", "-s", REPO / "Snakefile", "--directory", folder]
    return [*map(str, [*argv, "--configfile", file, *(options or ["--cores", "2"])])]


def run(folder, config, *options, check=True, env=None):
    done = subprocess.run(
        command(folder, config, *options),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | (env or {}),
        timeout=1800,
    )
    # The closing lines are printed as Python exits, where an exception changes no exit status.
    assert "Exception ignored in atexit" not in done.stdout, done.stdout
    if check:
        assert done.returncode == 0, done.stdout
    return Run(folder, folder / config.get("output", "results"), done.returncode, done.stdout)


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def cohort_config(folder, *traits, **more):
    """For a folder laid out like the real cohorts, with its own folds."""
    return {
        "genotypes": folder / "genotypes",
        "phenotypes": {"file": folder / "phenotypes.tsv", "traits": list(traits) or None},
        "validation": {"file": folder / "folds.tsv"},
    } | more


def assert_same_tables(one, other, tolerance=1e-6):
    assert one.table_names() == other.table_names() != []
    for name in one.table_names():
        pd.testing.assert_frame_equal(
            one.table(name), other.table(name), rtol=tolerance, atol=tolerance, obj=name
        )


def assert_refused(result, *words):
    """One message with these words, no traceback, and a non-zero exit."""
    assert result.code != 0, result.text
    assert "Traceback" not in result.text, result.text
    messages = re.split(r"^Error: ", result.text, flags=re.MULTILINE)[1:]
    assert len(messages) == 1, result.text
    for word in words:
        assert str(word) in messages[0], result.text
