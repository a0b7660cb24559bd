"""What the report is made from. A missing number is NaN."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from genofit.models.method import Method
from genofit.models.registry import method_of

Row = dict[str, Any]  # of an R² table, by its column names


@dataclass(frozen=True)
class ChunkScores:
    """One model's scores for one trait, with an entry per chunk."""

    gain: np.ndarray
    r2_drop: np.ndarray

    @property
    def has_drops(self) -> bool:
        return bool(np.isfinite(self.r2_drop).any())

    def leaders(self, count: int) -> list[int]:
        """The places of the chunks that matter most, best first. NaN sorts last."""
        return np.lexsort((-self.gain, -self.r2_drop))[:count].tolist()


@dataclass(frozen=True)
class TraitResults:
    name: str
    binary: bool
    case: str | None
    summary: list[Row]
    chromosomes: list[Row]
    chunks: dict[str, ChunkScores]  # by model

    @cached_property
    def splits(self) -> dict[tuple[str, str], list[Row]]:
        """The summary's rows by split and cohort, cross-validation first."""
        found: dict[tuple[str, str], list[Row]] = {}
        for row in self.summary:
            found.setdefault((row["split"], row["cohort"]), []).append(row)
        return found

    @cached_property
    def ranked(self) -> list[Row]:
        """The cross-validated rows, best first."""
        rows = [row for row in self.summary if row["split"] == "cv"]
        return sorted(rows, key=lambda row: math.inf if math.isnan(row["r2"]) else -row["r2"])

    @property
    def chunk_models(self) -> list[str]:
        """Best first, and those without a stack last."""
        stacked = [row["model"] for row in self.ranked if row["model"] in self.chunks]
        return list(dict.fromkeys([*stacked, *self.chunks]))


@dataclass(frozen=True)
class HeldOut:
    """One trait's cross-validated samples."""

    observed: np.ndarray
    predicted: dict[str, np.ndarray]  # by model


@dataclass(frozen=True)
class Results:
    config: dict[str, Any]
    traits: list[TraitResults]
    n_samples: int
    n_variants: int
    n_folds: int
    n_test: int
    covariates: list[str]  # without principal components
    chunks: list[Row]  # chunk, chrom, start, end, n_variants; an unknown position is None
    excluded: dict[str, dict[str, int]]  # "samples" and "variants": counts by reason
    matches: dict[str, Row]  # by scored cohort and trained model: by, matched, n_variants, outcomes
    jobs: list[Row]  # step, stem, seconds, peak_mb
    warnings: list[str]
    versions: dict[str, str]

    @cached_property
    def models(self) -> dict[str, Method]:
        return {name: method_of(name, each) for name, each in self.config["models"].items()}

    @property
    def names(self) -> list[str]:
        return [*self.config["models"], *self.config["trained"]]

    @cached_property
    def has_covariates(self) -> bool:
        judged = any(abs(row["r2_covariates"]) > 0 for each in self.traits for row in each.summary)
        return bool(judged or self.covariates or self.config["covariates"]["pcs"])

    @cached_property
    def chromosomes(self) -> list[str]:
        return list(dict.fromkeys(chunk["chrom"] for chunk in self.chunks))
