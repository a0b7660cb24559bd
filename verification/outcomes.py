"""A target with its measured figure, and the ways in which measurements become one."""

import math
from dataclasses import dataclass

import pandas as pd
from scipy import stats

CONFIDENCE = 0.99  # of the range that chance allows a figure
COVERAGE = (0.92, 0.98)  # what a 95% interval is allowed
MOST_BIAS = 0.03
# With so many measurements, a true rate of 95% is two standard errors from each limit above.
FEWEST_FOR_A_RATE = 200
# A bias is decided once its limit is so many standard errors from 0.
STANDARD_ERRORS_TO_LIMIT = 2

MET = "met"
UNDECIDED = "undecided"
NEAR = "missed, within chance"
MISSED = "missed"
MISSING = "missing"

Range = tuple[float, float]


@dataclass(frozen=True)
class Outcome:
    """One target, and the figure that was measured for it."""

    name: str
    figure: float
    count: int  # of the measurements behind the figure
    allowed: Range
    by_chance: Range  # where the figure of endless replicates may lie
    is_precise: bool = True  # whether the measurements are enough to judge by the figure itself

    @property
    def verdict(self) -> str:
        """Whether the target is met. Few measurements settle that only if chance cannot matter."""
        lowest, highest = self.allowed
        least_likely, most_likely = self.by_chance
        if math.isnan(self.figure):
            return MISSING
        if most_likely < lowest or least_likely > highest:
            return MISSED
        if lowest <= least_likely and most_likely <= highest:
            return MET
        if not self.is_precise:
            return UNDECIDED
        return MET if lowest <= self.figure <= highest else NEAR

    @property
    def target(self) -> str:
        """The allowed range, in words."""
        lowest, highest = self.allowed
        if lowest == -math.inf:
            return f"at most {highest:g}"
        if highest == math.inf:
            return f"at least {lowest:g}"
        return f"{lowest:g} to {highest:g}"


def at_most(highest: float) -> Range:
    """Return the range of all values up to this one."""
    return (-math.inf, highest)


def at_least(lowest: float) -> Range:
    """Return the range of all values from this one up."""
    return (lowest, math.inf)


def of(rows: pd.DataFrame, *statistics: str) -> pd.DataFrame:
    """Return the rows of these statistics."""
    return rows[rows.statistic.isin(statistics)]


def covers(rows: pd.DataFrame) -> pd.Series:
    """Return for each row that has an interval whether it holds the truth."""
    given = rows.dropna(subset=["low", "high", "truth"])
    return (given.low <= given.truth) & (given.truth <= given.high)


def rate(
    name: str, happened: pd.Series, allowed: Range, fewest: int = FEWEST_FOR_A_RATE
) -> Outcome:
    """Return the outcome for the share of the measurements in which something happened."""
    count = len(happened)
    if not count:
        return Outcome(name, math.nan, 0, allowed, (math.nan, math.nan))
    interval = stats.binomtest(int(happened.sum()), count).proportion_ci(CONFIDENCE)
    by_chance = (interval.low, interval.high)
    return Outcome(name, happened.mean(), count, allowed, by_chance, is_precise=count >= fewest)


def coverage(name: str, rows: pd.DataFrame) -> Outcome:
    """Return the outcome for the share of the rows' 95% intervals that hold the truth."""
    return rate(name, covers(rows), COVERAGE)


def bias(name: str, rows: pd.DataFrame, most: float = MOST_BIAS) -> Outcome:
    """Return the outcome for the mean of the estimates less their true values."""
    errors = (rows.value - rows.truth).dropna()
    mean = errors.mean()
    margin = math.inf
    if len(errors) > 1:
        margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(errors) - 1) * errors.sem()
    is_precise = bool(STANDARD_ERRORS_TO_LIMIT * errors.sem() <= most and margin <= 2 * most)
    by_chance = (mean - margin, mean + margin)
    return Outcome(name, mean, len(errors), (-most, most), by_chance, is_precise)


def largest(name: str, values: pd.Series, highest: float) -> Outcome:
    """Return the outcome for a limit that no single measurement may pass."""
    figure = values.max()
    return Outcome(name, figure, len(values), at_most(highest), (figure, figure))


def never(name: str, happened: pd.Series) -> Outcome:
    """Return the outcome for something that must not happen once. The figure is its count."""
    figure = float(happened.sum()) if len(happened) else math.nan
    return Outcome(name, figure, len(happened), at_most(0), (figure, figure))
