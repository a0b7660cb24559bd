"""What the report is made from. A missing number is NaN."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from genofit.models.doubtful_shares import is_doubtful_share
from genofit.models.method import Method
from genofit.notices import RANDOM_ABSORBS_GENETICS, Notice
from genofit.outputs import Row
from genofit.report import standings
from genofit.report.breeding_data import BreedingResults
from genofit.report.claims import (
    CLEAR_Z_SCORE,
    baseline_uses_other_records,
    can_rank,
    has_clear_gain,
    ranks_with_random_effects,
)
from genofit.wording import counted

if TYPE_CHECKING:  # a kind draws figures from these classes, so it imports them
    from genofit.report.ancestry import CohortAncestry
    from genofit.report.kinds import KindDisplay

# A region is a finding if its posterior probability is above this.
FINDING_PROBABILITY = 0.9
# A group with fewer samples is not shown: it tells nothing, and may name a sample.
SMALLEST_SHOWN_GROUP = 4
SAME_CORRELATION = 0.0005  # a smaller difference would not show on the page


class FigureKey(NamedTuple):
    """The name of one of a trait's figures."""

    subject: str  # such as "chunks" or "roc"; it begins the name of the figure's file
    model: str = ""  # empty for a figure that shows all models


class Threshold(NamedTuple):
    """The least that a chunk must have, in one column of a map, to be a finding."""

    column: str
    value: float


@dataclass(frozen=True)
class ChunkScores:
    """One model's map of one trait along the genome."""

    series: dict[str, np.ndarray]  # columns of chunks.tsv or regions.tsv, with an entry per chunk
    n_samples: float
    r2: float  # the whole model's, cross-validated; 0 where it has none

    @property
    def measure(self) -> str:
        """The name of the column whose peaks are the findings."""
        return next(name for name in ("variance_share", "r2_drop", "gain") if name in self.series)

    def best_first(self) -> list[int]:
        """Return the indices of all chunks, from the highest `measure` down, with NaN last."""
        return np.argsort(-self.series[self.measure], kind="stable").tolist()

    @property
    def threshold(self) -> Threshold:
        """The value that a chunk must exceed to stand out.

        A posterior probability decides, where the model has one. Otherwise the chunk's share of R²
        must exceed both the deepest dip below 0, and what chance takes from the unexplained part.
        """
        if "probability" in self.series:
            return Threshold("probability", FINDING_PROBABILITY)
        deepest_dip = -np.nan_to_num(self.series[self.measure]).min()
        chance_r2 = CLEAR_Z_SCORE**2 * (1 - self.r2) / self.n_samples
        return Threshold(self.measure, max(deepest_dip, chance_r2))

    def stands_out(self) -> np.ndarray:
        """Return, for each chunk, whether its signal is beyond what noise would give."""
        return self.series[self.threshold.column] > self.threshold.value


@dataclass(frozen=True)
class TraitResults:
    """All models' results for one trait. Each list holds its rows of the table of that name."""

    name: str
    kind: "KindDisplay"
    case: str | None  # the label that marks a case, if the trait has one
    n_phenotyped: int  # selected samples with a value; 0 for a trait of a `trained` model alone
    summary: list[Row]
    chromosomes: list[Row]
    comparisons: list[Row]
    groups: list[Row]
    variance: list[Row]
    maps: dict[str, ChunkScores]  # by model
    interactions: list[Row] = field(default_factory=list)

    @cached_property
    def splits(self) -> dict[tuple[str, str | None], list[Row]]:
        """The summary's rows by split and cohort, cross-validation first."""
        return standings.rows_by_split(self.summary)

    @cached_property
    def ranked(self) -> list[Row]:
        """The summary's rows of the first split, from the best model down."""
        return standings.best_first(self.summary)

    @property
    def uses_other_records(self) -> bool:
        """Whether the baseline of any model includes the individual's other records."""
        return any(baseline_uses_other_records(row) for row in self.summary)

    @property
    def shows_within_r(self) -> bool:
        """Whether `within_r` is known, and is no mere copy of `genetic_r`.

        It is a copy where the covariates already tell the groups apart.
        """
        known = [row for row in self.summary if not math.isnan(row["within_r"])]
        return not all(abs(row["within_r"] - row["genetic_r"]) < SAME_CORRELATION for row in known)

    def has_metric(self, column: str) -> bool:
        """Return whether any row of the summary has a number in this column."""
        return any(not math.isnan(row[column]) for row in self.summary)

    def doubtful_component(self, model: str) -> str | None:
        """Return the source of variance that may make a model's reliabilities far too high."""
        for row in self.variance:
            if row["model"] == model and is_doubtful_share(row):
                return str(row["component"])
        return None

    def by_rank(self, models: Iterable[str]) -> list[str]:
        """Return each of these models once: the best first, and any that lack a rank last."""
        return standings.models_by_rank(self.summary, models)

    def difference(self, row: Row, other_row: Row) -> Row | None:
        """Return one summary row's R² less another's, with its interval, if they were compared."""
        for comparison in self.comparisons:
            if (comparison["split"], comparison["cohort"]) != (row["split"], row["cohort"]):
                continue
            compared_models = (comparison["model"], comparison["other"])
            if compared_models == (row["model"], other_row["model"]):
                return comparison
            if compared_models == (other_row["model"], row["model"]):
                return {
                    "difference": -comparison["difference"],
                    "difference_low": -comparison["difference_high"],
                    "difference_high": -comparison["difference_low"],
                }
        return None

    @cached_property
    def shown_groups(self) -> dict[str, list[Row]]:
        """The best model's rows of groups.tsv by grouping column, in the first split with any."""
        for (split, cohort), summary_rows in self.splits.items():
            best_model = self.by_rank(row["model"] for row in summary_rows)[0]
            rows_by_column: dict[str, list[Row]] = {}
            for row in self.groups:
                if (row["model"], row["split"], row["cohort"]) != (best_model, split, cohort):
                    continue
                if row["n_samples"] >= SMALLEST_SHOWN_GROUP:
                    rows_by_column.setdefault(row["by"], []).append(row)
            if rows_by_column:
                return rows_by_column
        return {}


@dataclass(frozen=True)
class HeldOut:
    """One model's held-out predictions of one trait in one split, with an entry per record."""

    observed: np.ndarray
    predicted: np.ndarray
    covariates_alone: np.ndarray | None = None  # their prediction, if there are any


@dataclass(frozen=True)
class StudyFacts:
    """What the run trained on. The defaults are those of a run that only scores cohorts."""

    n_samples: int = 0  # with genotypes
    n_variants: int = 0
    n_individuals: int = 0  # with genotypes or records
    n_ungenotyped: int = 0  # of those individuals
    n_records: int = 0  # 0 where each sample is one record
    n_ungenotyped_records: int = 0  # left out, since their samples have no genotypes
    n_folds: int = 0  # 0 without cross-validation
    n_test: int = 0
    ploidy: int = 2
    covariates: list[Row] = field(default_factory=list)  # the terms, without principal components
    # Each has chunk, chrom, start, end and n_variants. An unknown position is None.
    chunks: list[Row] = field(default_factory=list)
    # Under "samples" and "variants", the count that each filter took.
    excluded: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def has_positions(self) -> bool:
        """Whether any variant's place in the genome is known."""
        return any(chunk["start"] is not None for chunk in self.chunks)

    @cached_property
    def chromosomes(self) -> list[str]:
        """The names of the chromosomes, in the genome's order."""
        return list(dict.fromkeys(chunk["chrom"] for chunk in self.chunks))


class JobCost(NamedTuple):
    """The time and memory that one job took."""

    step: str
    stem: str  # of its model or cohort; empty if it has none
    seconds: float
    peak_mb: float


@dataclass(frozen=True)
class Results:
    """All that the report says about one run."""

    config: dict[str, Any]
    title: str
    date: str
    study: StudyFacts
    traits: list[TraitResults]
    models: dict[str, Method]  # those that the run fitted, by name
    model_descriptions: dict[str, str]  # by name; each follows the words "The model was"
    matches: dict[str, Row]  # by scored cohort and trained model: by, matched, n_variants, outcomes
    jobs: list[JobCost]
    warnings: list[Notice]
    versions: dict[str, str]
    # By entry of `trained` that is a GWAS: n_in_file, n_used, n_samples, outcomes
    gwas: dict[str, Row] = field(default_factory=dict)
    lower_is_better: Sequence[str] = ()  # the traits whose best candidates have the lowest values
    ancestry: Sequence[
        "CohortAncestry"
    ] = ()  # of each scored cohort, if there is a reference panel
    # By model and trait, the rows of breeding/combining.tsv, each line once, the best first.
    combining: dict[tuple[str, str], list[Row]] = field(default_factory=dict)
    is_personal: bool = False  # whether the run only scores, and each cohort is one sample
    breeding: BreedingResults | None = None  # None in a run without `breeding`

    @property
    def model_names(self) -> list[str]:
        """The names of the fitted models, then those of the `trained` ones."""
        return [*self.config["models"], *self.config["trained"]]

    def random_columns_may_hide_genetics(self, row: Row) -> bool:
        """Return whether a row shows no genetics, in a run whose random columns absorb them."""
        are_absorbing = any(notice.kind == RANDOM_ABSORBS_GENETICS for notice in self.warnings)
        return are_absorbing and not (can_rank(row) or has_clear_gain(row))

    def random_columns_hide_ranking(self, row: Row) -> bool:
        """Return whether a row shows no genetics only because random columns have absorbed them."""
        return self.random_columns_may_hide_genetics(row) and ranks_with_random_effects(row)

    @property
    def grouping_column(self) -> str:
        """The name of the column within whose groups `within_r` is computed."""
        validation = self.config["validation"]
        if validation["report_by"]:
            return str(validation["report_by"][0])
        return str(validation["group_by"])

    def uses_estimator(self, estimator: str) -> bool:
        """Return whether any of the run's models has this estimator."""
        return any(model["estimator"] == estimator for model in self.config["models"].values())

    @cached_property
    def has_covariates(self) -> bool:
        """Whether the run has covariates, or a `trained` model brought some of its own."""
        if self.covariate_names:
            return True
        return any(abs(row["r2_covariates"]) > 0 for trait in self.traits for row in trait.summary)

    @cached_property
    def covariate_names(self) -> list[str]:
        """The names of the run's fixed and random effects, then its principal components as one."""
        settings = self.config["covariates"]
        names = [term["name"] for term in self.study.covariates]
        if self.models:
            names += settings["random"]
        if settings["pcs"]:
            names.append(counted(settings["pcs"], "principal component"))
        return names
