"""Which model is best for a trait, by that trait's rows of the summary table."""

import math
from collections.abc import Iterable

from genofit.outputs import Row
from genofit.report.claims import is_reversed, misses_cohort_mean

SPLIT_ORDER = ("cv", "test", "external")


def rows_by_split(summary: Iterable[Row]) -> dict[tuple[str, str | None], list[Row]]:
    """Return the rows by split and cohort, cross-validation first."""
    splits: dict[tuple[str, str | None], list[Row]] = {}
    for row in sorted(summary, key=lambda row: SPLIT_ORDER.index(row["split"])):
        splits.setdefault((row["split"], row["cohort"]), []).append(row)
    return splits


def best_first(summary: Iterable[Row]) -> list[Row]:
    """Return the rows of the first split, from the highest R² down, with NaN last.

    In a cohort whose mean every model misses, the genetic r decides instead. A score that
    points the wrong way comes after all others.
    """
    rows = next(iter(rows_by_split(summary).values()), [])
    metric = "genetic_r" if all(map(misses_cohort_mean, rows)) else "r2"
    rows = sorted(rows, key=lambda row: math.inf if math.isnan(row[metric]) else -row[metric])
    return sorted(rows, key=is_reversed)


def models_by_rank(summary: Iterable[Row], models: Iterable[str]) -> list[str]:
    """Return each of these models once: the best first, and any that lack a rank last."""
    models = list(models)
    ranked_models = [row["model"] for row in best_first(summary) if row["model"] in models]
    return list(dict.fromkeys([*ranked_models, *models]))
