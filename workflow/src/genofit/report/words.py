"""Numbers, lists and regions, as the report writes them."""

import math
from collections.abc import Sequence

import numpy as np

from genofit.outputs import Row

MINUS_SIGN = "−"
USUAL_DECIMALS = 3
MOST_DECIMALS = 7
DECIMALS_OF_A_FLAT_MAP = 4
SMALLEST_WITH_EXPONENT = 1e6
SMALLEST_P_VALUE = 1e-300  # near the smallest number that a double holds


def number(value: float, decimals: int = USUAL_DECIMALS) -> str:
    """Return a statistic with fixed decimals, or with three digits from a size of 1,000.

    One that would be shown as 0 gets as many more decimals as show its first digit, up to two.
    """
    if math.isnan(value):
        return "NA"
    if abs(value) >= SMALLEST_WITH_EXPONENT:
        text = f"{value:.3g}"
    elif abs(value) >= 1000:
        text = f"{float(f'{value:.3g}'):,.0f}"
    else:
        text = f"{value:z.{_decimals_to_show_a_digit(value, decimals)}f}"
    return text.replace("-", MINUS_SIGN)


def _decimals_to_show_a_digit(value: float, usual: int) -> int:
    """Return the usual number of decimals, or up to two more if they keep the value from 0."""
    for decimals in (usual, usual + 1, usual + 2):
        if round(value, decimals) != 0:
            return decimals
    return usual


def in_trait_units(value: float) -> str:
    """Return a value with four significant digits, which suits a trait of any unit."""
    if math.isnan(value):
        return "NA"
    return f"{value:z#.4g}".rstrip(".").replace("-", MINUS_SIGN)


def percent(share: float) -> str:
    """Return a share as a percentage, or in words if it is too small for one decimal."""
    if share <= 0:
        return "none"
    if share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}"


def p_value(p: float) -> str:
    """Return a p-value with two digits, or below 0.001 with one digit and its power of ten."""
    if math.isnan(p):
        return "NA"
    if p < SMALLEST_P_VALUE:
        return f"< {SMALLEST_P_VALUE:.0e}"
    if p < 0.001:
        return f"{p:.0e}".replace("e-0", "e-")
    return f"{p:#.2g}"


def decimals_for(values: np.ndarray) -> int:
    """Return how many decimals show three digits of the highest value.

    In a large cohort, the best chunk may add only 0.0001 to R².
    """
    highest = values[np.isfinite(values)].max(initial=0)
    if highest == 0:
        return DECIMALS_OF_A_FLAT_MAP
    needed = 2 - math.floor(math.log10(highest))
    return min(max(needed, USUAL_DECIMALS), MOST_DECIMALS)


def interval(row: Row, column: str, decimals: int = USUAL_DECIMALS) -> str:
    """Return a column's interval as "0.100 to 0.200", from the row's `_low` and `_high` values."""
    low = row[f"{column}_low"]
    high = row[f"{column}_high"]
    if math.isnan(low):
        return "NA"
    return f"{number(low, decimals)} to {number(high, decimals)}"


def listed(items: Sequence[str]) -> str:
    """Return one or more items as a list in a sentence, such as "a, b and c"."""
    if len(items) == 1:
        return items[0]
    return f"{', '.join(items[:-1])} and {items[-1]}"


def region(chunk: Row) -> str:
    """Return a chunk's region, in the form that the config's `variants.regions` takes."""
    if chunk["start"] is None:
        return f"{chunk['chrom']}, position unknown"
    return f"{chunk['chrom']}:{chunk['start']:,}-{chunk['end']:,}"


def locus(name: str, chromosome: str, position: int | None) -> str:
    """Return a variant's ID, followed by its place if it has one."""
    return f"{name} ({chromosome}:{position:,})" if position else name


def in_split(row: Row) -> str:
    """Return the split of a summary row, as words that follow "in"."""
    if row["split"] == "cv":
        return "cross-validation"
    if row["split"] == "test":
        return "the test set"
    return f"cohort {row['cohort']}"


def split_name(split: str, cohort: str | None) -> str:
    """Return the heading of a split. That of an external one names its cohort."""
    if split == "cv":
        return "Cross-validation"
    if split == "test":
        return "Test set"
    return f"Cohort {cohort}"
