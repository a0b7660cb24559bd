"""The columns of the page's tables of metrics, which have a row for each model and split."""

from collections.abc import Callable
from typing import NamedTuple

from genofit.outputs import Row
from genofit.report.data import Results, TraitResults
from genofit.report.words import interval, number


class ShownColumn(NamedTuple):
    """One column of a table on the page."""

    heading: str
    cell: Callable[[Row], str]  # gives its text for a row of the summary
    is_bold: bool = False


def number_column(heading: str, name: str, is_bold: bool = False) -> ShownColumn:
    """Return a column that shows the summary's statistic of this name."""
    return ShownColumn(heading, lambda row: number(row[name]), is_bold)


def count_column(heading: str, name: str) -> ShownColumn:
    """Return a column that shows the summary's count of this name."""
    return ShownColumn(heading, lambda row: f"{row[name]:,}")


def interval_column(name: str) -> ShownColumn:
    """Return a column that shows the interval of the summary's statistic of this name."""
    return ShownColumn("95% interval", lambda row: interval(row, name))


def summary_columns(results: Results, trait: TraitResults) -> list[ShownColumn]:
    """Return the columns of a trait's main table, without those that would say nothing."""
    columns = [
        count_column("Samples", "n_samples"),
        number_column("R²", "r2", is_bold=True),
        interval_column("r2"),
    ]
    if results.has_covariates:
        columns.append(number_column("R² of covariates", "r2_covariates"))
    if trait.uses_other_records:
        columns.append(number_column("Without genotypes", "r2_baseline"))
    if results.has_covariates or trait.uses_other_records:
        columns += [number_column("Gain", "gain"), interval_column("gain")]
    columns.append(number_column("Genetic r", "genetic_r"))
    if trait.shows_within_r:
        columns.append(number_column("Within groups", "within_r"))
    if trait.has_metric("r2_repeat_sd"):
        columns.append(number_column("SD of R² over repeats", "r2_repeat_sd"))
    return columns + trait.kind.summary_columns()
