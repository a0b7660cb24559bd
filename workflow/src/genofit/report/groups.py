"""Which groups are large enough for the report to rest a claim on, and the groups of risk."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from genofit.outputs import Row

# In fewer samples, a correlation's 95% interval is wider than ±0.5.
FEWEST_SAMPLES = 15
FEWEST_CASES_OR_CONTROLS = 5
# A tenth that tied values have left with under this share of the records joins its neighbour.
SMALLEST_RISK_SHARE = 0.05


class RiskGroup(NamedTuple):
    """The records between two percentiles of the genetic value."""

    low: float  # the share of all records that lie below these
    high: float
    size: int
    n_cases: int

    @property
    def label(self) -> str:
        return f"{100 * self.low:.0f}–{100 * self.high:.0f}"


def why_too_small(group: Row) -> str:
    """Return why a row of groups.tsv is no evidence of accuracy, or "" if it is."""
    n_cases = group.get("n_cases")
    if n_cases is not None and not math.isnan(n_cases):
        if n_cases < FEWEST_CASES_OR_CONTROLS:
            return "too few cases"
        # With repeated records, cases are counted in records, and may outnumber the samples.
        has_few_controls = 0 <= group["n_samples"] - n_cases < FEWEST_CASES_OR_CONTROLS
        if has_few_controls or math.isnan(group["auc_score"]):
            return "too few controls"
    if group["n_samples"] < FEWEST_SAMPLES:
        return "too few samples"
    return ""


def groups_with_only_cases(groups: Sequence[Row]) -> list[str]:
    """Return the names of the groups in groups.tsv that have several cases, and not one control."""
    names = []
    for group in groups:
        is_all_cases = group.get("n_cases") == group["n_samples"]
        is_large_enough = group["n_samples"] >= FEWEST_CASES_OR_CONTROLS
        # With repeated records the two counts may be equal by chance, but there is then an AUC.
        if is_all_cases and is_large_enough and math.isnan(group["auc_score"]):
            names.append(str(group["group"]))
    return names


def informative_correlations(groups: Sequence[Row]) -> list[float]:
    """Return the genetic r of each group that is large enough, and has one."""
    large_groups = [group for group in groups if not why_too_small(group)]
    return [group["genetic_r"] for group in large_groups if not math.isnan(group["genetic_r"])]


def risk_groups(deciles: Sequence[Sequence[int]]) -> list[RiskGroup]:
    """Return tenths of the genetic value, from the lowest up, or wider groups where values tie.

    `deciles` has each tenth's numbers of records and of cases. Equal values are all in one tenth,
    which may leave others nearly empty.
    """
    n_records = sum(size for size, _ in deciles)
    smallest_size = SMALLEST_RISK_SHARE * n_records
    groups = [RiskGroup(low=0.0, high=0.0, size=0, n_cases=0)]
    n_below = 0
    for size, n_cases in deciles:
        last = groups[-1]
        are_both_large_enough = min(last.size, n_records - n_below) >= smallest_size
        n_below += size
        high = n_below / n_records
        if size and are_both_large_enough:  # the last group, and all that lies above it
            groups.append(RiskGroup(last.high, high, size, n_cases))
        else:
            groups[-1] = RiskGroup(last.low, high, last.size + size, last.n_cases + n_cases)
    return groups
