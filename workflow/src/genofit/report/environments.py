"""What the report says of held-out environments, with new and retested samples apart."""

import math
from collections.abc import Mapping
from typing import Any

from genofit.outputs import NEW, RETESTED, TESTED, Row
from genofit.report.words import interval, number, percent
from genofit.wording import counted

# Below this correlation, choosing the best tenth gains under half a standard deviation.
POOR_R = 0.25


def tested_row(summary_row: Row, group: str) -> Row | None:
    """Return the statistics of the new or of the retested samples; None if there are too few."""
    for row in summary_row.get(TESTED, []):
        if row["group"] == group and not math.isnan(row["genetic_r_low"]):
            return dict(row)
    return None


def ranks_new_samples_poorly(summary_row: Row) -> bool:
    """Return whether new samples' order is little better than chance, or not clearly better."""
    new = tested_row(summary_row, NEW)
    return bool(new and (new["genetic_r"] < POOR_R or new["genetic_r_low"] <= 0))


def verdict_on_environments(validation: Mapping[str, Any], summary_row: Row) -> str:
    """Return the sentences on how well new samples are ranked, and how well retested ones."""
    column = validation["environment"]
    where = f"In the next {column}" if validation["forward"] else f"In a held-out {column}"
    new = tested_row(summary_row, NEW)
    retested = tested_row(summary_row, RETESTED)
    sentences = []
    if new:
        sentences.append(f"{where}, new samples are {_how_ranked(new)}.")
    else:
        sentences.append(f"{where}, too few samples were new to tell how well those are ranked.")
    if retested:
        sentences.append(f"Retested samples are {_how_ranked(retested)}.")
    return " ".join(sentences)


def _how_ranked(row: Row) -> str:
    """Return a phrase on how well a group is ranked, with its correlation and interval."""
    correlation = f"r = {number(row['genetic_r'], 2)} ({interval(row, 'genetic_r', 2)})"
    if row["genetic_r_low"] <= 0:
        return f"not ranked clearly better than by chance: {correlation}"
    if row["genetic_r"] < POOR_R:
        return f"ranked poorly: {correlation}"
    return f"ranked with {correlation}"


def note_on_own_records(summary_row: Row) -> str:
    """Return a sentence on what genotypes add to retested samples' own records, or else ""."""
    retested = tested_row(summary_row, RETESTED)
    if not retested:
        return ""
    samples = counted(retested["n_samples"], "retested sample")
    added = "nothing clear"
    if retested["gain_low"] > 0 and retested["r2"] > 0:
        added = f"{percent(min(retested['gain'], retested['r2']))} of the variance"
    return f"The {samples} have their own records to go by, and genotypes add {added} to those."
