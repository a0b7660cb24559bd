"""Whether a score that was trained elsewhere points the wrong way in a cohort.

A bare score's slope is refitted in the cohort, so its R² is the same whichever way it points.
"""

from collections.abc import Sequence

from genofit.notices import warn
from genofit.outputs import Row


def points_wrong_way(row: Row) -> bool:
    """Return whether a row of the summary clearly has lower values of the trait at higher scores.

    The odds ratio decides where there is one, and otherwise the genetic correlation.
    """
    if "or_per_sd" in row:
        return bool(row["or_per_sd_high"] < 1)
    return bool(row["genetic_r_high"] < 0)


def warn_of_direction(summary: Sequence[Row], model: str, trait: str, cohort: str | None) -> None:
    """Warn if a model points the wrong way in any split. `cohort` is None for the run's own."""
    row = next(filter(points_wrong_way, summary), None)
    if row is None:
        return
    if "or_per_sd" in row:
        finding = f"fewer cases (odds ratio per SD {_with_interval(row, 'or_per_sd')})"
        coding = "that a case here is what it was in the score's study"
    else:
        finding = f"lower values (r = {_with_interval(row, 'genetic_r')})"
        coding = "that the trait is measured in the same direction as in the score's study"
    samples = "this run's samples" if cohort is None else f'"{cohort}"'
    warn(
        "score_points_wrong_way",
        f'"{model}" points the wrong way for "{trait}" in {samples}: higher scores go with '
        f"{finding}. Its ranks and percentiles are then upside down, which R² may not show. Check "
        f"that its weights belong to the effect allele and not to the other one, and {coding}.",
        trait=trait,
    )


def _with_interval(row: Row, column: str) -> str:
    """Return a column's value, followed by its 95% interval."""
    low = row[f"{column}_low"]
    high = row[f"{column}_high"]
    return f"{row[column]:.2f}, 95% interval {low:.2f} to {high:.2f}"
