"""Every table of results, declared once: its path, its caption, and its columns with their types.

To add a table about the whole run, declare it here and list it in `RUN_TABLES`. The rules then
expect it, and `steps/aggregate.py` fills it with the rows that each model saved under the table's
name in its result for a trait. Released columns keep their order, so add a column on the right.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from genofit import tsv

Row = dict[str, Any]  # one row of a table, keyed by the names of its columns
Repeat = TypeVar("Repeat")  # anything that stands for one repeat of cross-validation


class ColumnType(NamedTuple):
    """What a column holds: the Python type of its values, and what stands for a missing one."""

    python_type: type
    missing: Any

    def parse(self, text: str) -> Any:
        """Return the value of one cell. Text is never missing, as a name may be "NA"."""
        if text == tsv.MISSING and self.python_type is not str:
            return self.missing
        return self.python_type(text)


TEXT = ColumnType(str, missing=None)
INTEGER = ColumnType(int, missing=None)
NUMBER = ColumnType(float, missing=math.nan)


class Repeats(Enum):
    """How a table combines the repeats of cross-validation, each of which has its own folds."""

    FIRST = auto()  # the rows of the first repeat alone
    MEAN = auto()  # each float's mean over the repeats, and all other values as in the first


@dataclass(frozen=True)
class OutputTable:
    """The declaration of one table, through which it is written and read."""

    name: str
    path: str  # under `output`; a name in braces stands for that model's, trait's or cohort's stem
    caption: str  # plain text
    columns: Mapping[str, ColumnType]  # in the file's order
    repeats: Repeats = Repeats.FIRST

    def write_rows(self, path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
        """Write the declared columns of each row. A column that a row lacks is NA."""
        tsv.write_rows(path, list(self.columns), rows)

    def write_columns(self, path: Path, columns: Mapping[str, Iterable[str]]) -> None:
        """Write columns that are already text, which must be the declared ones, in their order.

        A key may be several adjacent names joined by tabs, if its cells are joined likewise.
        """
        names = "\t".join(columns).split("\t")
        if names != list(self.columns):
            raise ValueError(f"{self.name} has the columns {list(self.columns)}, not {names}.")
        tsv.write_columns(path, columns)

    def read_rows(self, path: Path, names: Sequence[str] | None = None) -> Iterator[Row]:
        """Yield each row with typed values: of the columns in `names`, or else of all columns."""
        for text_row in tsv.read_rows(path):
            yield self.parse_row(text_row, names)

    def read_column(self, path: Path, name: str) -> Iterator[Any]:
        """Return an iterator over the typed values of one column."""
        return map(self.columns[name].parse, tsv.read_column(path, name))

    def parse_row(self, text_row: Mapping[str, str], names: Sequence[str] | None = None) -> Row:
        """Return a row of text as typed values: of the columns in `names`, or else of all."""
        return {name: self.columns[name].parse(text_row[name]) for name in names or self.columns}

    def with_all_columns(self, row: Row) -> Row:
        """Return a copy of a row, in which each column without a value is marked as missing."""
        missing_values = {
            name: column_type.missing
            for name, column_type in self.columns.items()
            if row.get(name) is None
        }
        return row | missing_values

    def repeats_used(self, repeats: Sequence[Repeat]) -> Sequence[Repeat]:
        """Return all the repeats if this table averages them, and otherwise only the first."""
        return repeats if self.repeats is Repeats.MEAN else repeats[:1]

    def combine_repeats(self, rows_by_repeat: Sequence[Sequence[Row]]) -> list[Row]:
        """Return the table's rows, given those of each repeat, which are in one order."""
        rows_by_repeat = self.repeats_used(rows_by_repeat)
        if len(rows_by_repeat) == 1:
            return list(rows_by_repeat[0])
        return [_mean_row(versions) for versions in zip(*rows_by_repeat, strict=True)]


def _mean_row(rows: Sequence[Row]) -> Row:
    """Return the first row, with each float replaced by its mean over all the rows."""
    mean_row = dict(rows[0])
    for name, value in rows[0].items():
        if isinstance(value, float):
            mean_row[name] = sum(row.get(name, math.nan) for row in rows) / len(rows)
    return mean_row


CHUNKS = OutputTable(
    name="chunks",
    path="r2/chunks.tsv",
    caption=(
        "Held-out R² of each chunk on its own, and r2_drop: how far the genome's R² falls without "
        "it. Chunks share signal through linkage and kinship, so their R² do not add up."
    ),
    repeats=Repeats.MEAN,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "chunk": INTEGER,
        "chrom": TEXT,
        "start": INTEGER,
        "end": INTEGER,
        "n_variants": INTEGER,
        "n_samples": INTEGER,
        "r2": NUMBER,
        "r2_low": NUMBER,
        "r2_high": NUMBER,
        "r2_train": NUMBER,
        "gain": NUMBER,
        "r2_drop": NUMBER,
        "chosen": TEXT,
        "unconverged": INTEGER,
    },
)

CHROMOSOMES = OutputTable(
    name="chromosomes",
    path="r2/chromosomes.tsv",
    caption=(
        "Held-out R² of each chromosome on its own, and r2_drop: how far the genome's R² falls "
        "without it."
    ),
    repeats=Repeats.MEAN,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "chrom": TEXT,
        "n_variants": INTEGER,
        "r2": NUMBER,
        "r2_low": NUMBER,
        "r2_high": NUMBER,
        "gain": NUMBER,
        "r2_drop": NUMBER,
    },
)

FOLDS = OutputTable(
    name="folds",
    path="r2/folds.tsv",
    caption="Held-out R² and correlation within each cross-validation fold.",
    repeats=Repeats.FIRST,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "fold": TEXT,
        "n_samples": INTEGER,
        "r2": NUMBER,
        "pearson_r": NUMBER,
    },
)

SUMMARY = OutputTable(
    name="summary",
    path="r2/summary.tsv",
    caption=(
        "Held-out R² of each model and trait, in cross-validation and in any test set or external "
        "cohort. The gain is r2 less that of the same model without genotypes."
    ),
    repeats=Repeats.MEAN,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "split": TEXT,
        "cohort": TEXT,
        "n_samples": INTEGER,
        "n_variants": INTEGER,
        "r2": NUMBER,
        "r2_low": NUMBER,
        "r2_high": NUMBER,
        "pearson_r": NUMBER,
        "slope": NUMBER,
        "r2_covariates": NUMBER,
        "gain": NUMBER,
        "gain_low": NUMBER,
        "gain_high": NUMBER,
        "auc": NUMBER,
        "brier": NUMBER,
        "genetic_r": NUMBER,
        "genetic_r_low": NUMBER,
        "genetic_r_high": NUMBER,
        "within_r": NUMBER,
        "auc_covariates": NUMBER,
        "r2_liability": NUMBER,
        "or_per_sd": NUMBER,
        "r2_repeat_sd": NUMBER,
        "r2_baseline": NUMBER,
        "n_cases": INTEGER,
        "auc_score": NUMBER,
        "auc_full": NUMBER,
        "auc_gain": NUMBER,
        "auc_gain_low": NUMBER,
        "auc_gain_high": NUMBER,
        "or_per_sd_low": NUMBER,
        "or_per_sd_high": NUMBER,
        "p_value": NUMBER,
    },
)

# Under `validation.environment`, groups.tsv has rows with this `by`, and these two groups.
TESTED = "tested"
NEW = "new"
RETESTED = "retested"

GROUPS = OutputTable(
    name="groups",
    path="r2/groups.tsv",
    caption=(
        "Accuracy within each group of validation.report_by, within each held-out environment, and "
        "for new and retested samples."
    ),
    repeats=Repeats.MEAN,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "split": TEXT,
        "cohort": TEXT,
        "by": TEXT,
        "group": TEXT,
        "n_samples": INTEGER,
        "r2": NUMBER,
        "genetic_r": NUMBER,
        "genetic_r_low": NUMBER,
        "genetic_r_high": NUMBER,
        "gain": NUMBER,
        "n_cases": INTEGER,
        "auc_score": NUMBER,
        "or_per_sd": NUMBER,
        "or_per_sd_low": NUMBER,
        "or_per_sd_high": NUMBER,
    },
)

COMPARISONS = OutputTable(
    name="comparisons",
    path="r2/comparisons.tsv",
    caption=(
        "The difference in R² between each two models on the same samples, with a paired 95% "
        "interval."
    ),
    repeats=Repeats.MEAN,
    columns={
        "trait": TEXT,
        "split": TEXT,
        "cohort": TEXT,
        "model": TEXT,
        "other": TEXT,
        "difference": NUMBER,
        "difference_low": NUMBER,
        "difference_high": NUMBER,
    },
)

REGIONS = OutputTable(
    name="regions",
    path="r2/regions.tsv",
    caption=(
        "Each chunk's share of the genetic variance, in the genome-wide models that have a map."
    ),
    repeats=Repeats.FIRST,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "chunk": INTEGER,
        "chrom": TEXT,
        "start": INTEGER,
        "end": INTEGER,
        "variance_share": NUMBER,
        "probability": NUMBER,
    },
)

VARIANCE = OutputTable(
    name="variance",
    path="variance.tsv",
    caption="Each variance component's share. That of the genetic component is the heritability.",
    repeats=Repeats.FIRST,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "component": TEXT,
        "share": NUMBER,
        "share_low": NUMBER,
        "share_high": NUMBER,
        "share_liability": NUMBER,
    },
)

CORRELATIONS = OutputTable(
    name="correlations",
    path="correlations.tsv",
    caption="Genetic and residual correlations between the traits of a joint model.",
    repeats=Repeats.FIRST,
    columns={
        "model": TEXT,
        "trait": TEXT,
        "other": TEXT,
        "genetic": NUMBER,
        "residual": NUMBER,
        "genetic_low": NUMBER,
        "genetic_high": NUMBER,
    },
)

INTERACTIONS = OutputTable(
    name="interactions",
    path="interactions.tsv",
    caption="The pairs of loci that interact, and the loci with dominance, that a model found.",
    columns={
        "model": TEXT,
        "trait": TEXT,
        "kind": TEXT,
        "id": TEXT,
        "chrom": TEXT,
        "pos": INTEGER,
        "other_id": TEXT,
        "other_chrom": TEXT,
        "other_pos": INTEGER,
        "share": NUMBER,
    },
)

COMBINING = OutputTable(
    name="combining",
    path="breeding/combining.tsv",
    caption="The general combining ability of each parent of hybrids, within its pool.",
    columns={
        "model": TEXT,
        "trait": TEXT,
        "IID": TEXT,
        "role": TEXT,
        "gca": NUMBER,
        "reliability": NUMBER,
        "rank": INTEGER,
        "n_hybrids": INTEGER,
        "cohort": TEXT,
    },
)

# A run has one file of each of these, for all its models and traits.
RUN_TABLES = [
    CHUNKS,
    CHROMOSOMES,
    FOLDS,
    SUMMARY,
    GROUPS,
    COMPARISONS,
    REGIONS,
    VARIANCE,
    CORRELATIONS,
    INTERACTIONS,
]

# The tables below have a file for each model and trait.

PREDICTIONS = OutputTable(
    name="predictions",
    path="predictions/{model}/{trait}.tsv",
    caption="Each sample's observed value, held-out prediction and genetic value.",
    columns={
        "FID": TEXT,
        "IID": TEXT,
        "split": TEXT,
        "fold": TEXT,
        "observed": NUMBER,
        "predicted": NUMBER,
        "genetic_value": NUMBER,
        "held_out_value": NUMBER,
        "reliability": NUMBER,
        "rank": INTEGER,
        "breeding_value": NUMBER,
    },
)

PARENTAGE = OutputTable(
    name="parentage",
    path="selection/parentage.tsv",
    caption="The recorded parents that genotypes contradict.",
    columns={
        "IID": TEXT,
        "parent": TEXT,
        "other_parent": TEXT,
        "n_variants": INTEGER,
        "conflict_share": NUMBER,
    },
)

WEIGHTS = OutputTable(
    name="weights",
    path="weights/{model}/{trait}.tsv",
    caption="Each variant's effect per copy of its effect allele.",
    columns={
        "id": TEXT,
        "effect_allele": TEXT,
        "weight": NUMBER,
        "other_allele": TEXT,
        "chrom": TEXT,
        "pos": INTEGER,
        "frequency": NUMBER,
        "inclusion": NUMBER,
        "cm": NUMBER,
    },
)

GWAS_VARIANTS = OutputTable(
    name="gwas_variants",
    path="selection/gwas/{model}.tsv",
    caption="Whether each kept variant has a weight from a GWAS, and if not, why.",
    columns={
        "chrom": TEXT,
        "pos": INTEGER,
        "id": TEXT,
        "effect_allele": TEXT,
        "other_allele": TEXT,
        "outcome": TEXT,
    },
)

SCORES = OutputTable(
    name="scores",
    path="scores/{cohort}/{model}/{trait}.tsv",
    caption="The score, genetic value and prediction of each sample of a scored cohort.",
    columns={
        "FID": TEXT,
        "IID": TEXT,
        "score": NUMBER,
        "genetic_value": NUMBER,
        "predicted": NUMBER,
        "reliability": NUMBER,
        "rank": INTEGER,
        "breeding_value": NUMBER,
    },
)

# What SCORES is in a run with `ancestry`.
ADJUSTED_SCORES = replace(
    SCORES, columns={**SCORES.columns, "ancestry": TEXT, "z": NUMBER, "percentile": NUMBER}
)

ANCESTRY = OutputTable(
    name="ancestry",
    path="ancestry/{cohort}.tsv",
    caption="Each sample's most similar group of the reference panel, and its coordinates there.",
    columns={"FID": TEXT, "IID": TEXT, "ancestry": TEXT, "probability": NUMBER, "outside": TEXT},
)


def ancestry_with_components(n_components: int) -> OutputTable:
    """Return ANCESTRY with its last columns: PC1, PC2 and so on."""
    components = {f"PC{number}": NUMBER for number in range(1, n_components + 1)}
    return replace(ANCESTRY, columns={**ANCESTRY.columns, **components})


# The tables below are written only for a config with `breeding`.

INDEX = OutputTable(
    name="index",
    path="breeding/index.tsv",
    caption="Each candidate's selection index. A column of breeding values for each trait follows.",
    columns={"FID": TEXT, "IID": TEXT, "cohort": TEXT, "index": NUMBER, "rank": INTEGER},
)

CROSSES = OutputTable(
    name="crosses",
    path="breeding/crosses.tsv",
    caption="The best crosses, with the mean and SD of the index among their progeny.",
    columns={
        "parent1": TEXT,
        "parent2": TEXT,
        "mean": NUMBER,
        "sd": NUMBER,
        "usefulness": NUMBER,
        "coancestry": NUMBER,
    },
)

CONTRIBUTIONS = OutputTable(
    name="contributions",
    path="breeding/contributions.tsv",
    caption="Each parent's share of the next generation, for the most gain within max_coancestry.",
    columns={"FID": TEXT, "IID": TEXT, "index": NUMBER, "contribution": NUMBER},
)
