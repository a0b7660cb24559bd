"""Numbers, places and each trait's answer, in words."""

import math
from collections.abc import Sequence

import numpy as np

from genofit.progress import counted
from genofit.report.data import Results, Row, TraitResults

MOST_DECIMALS = 7


def number(value: float, decimals: int = 3) -> str:
    if math.isnan(value):
        return "NA"
    return format(value, f"z.{decimals}f" if abs(value) < 1000 else ".3g").replace("-", "−")


def decimals_for(values: np.ndarray) -> int:
    """Enough for three digits of the highest: in a large cohort, a chunk may add only 0.0001."""
    highest = values[np.isfinite(values)].max(initial=0)
    return min(max(2 - math.floor(math.log10(highest)), 3), MOST_DECIMALS) if highest else 4


def interval(row: Row, column: str) -> str:
    low, high = row[f"{column}_low"], row[f"{column}_high"]
    return "NA" if math.isnan(low) else f"{number(low)} to {number(high)}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def region(chunk: Row) -> str:
    """As `variants.regions` takes it."""
    if chunk["start"] is None:
        return f"{chunk['chrom']}, position unknown"
    return f"{chunk['chrom']}:{chunk['start']:,}-{chunk['end']:,}"


def split_name(split: str, cohort: str) -> str:
    return {"cv": "Cross-validation", "test": "Test set"}.get(split, f"Cohort {cohort}")


def answer(results: Results, trait: TraitResults) -> tuple[str, str]:
    """One sentence, and the figures that stand behind it."""
    if trait.ranked:
        return _verdict(results, trait.ranked[0]), _evidence(trait, trait.ranked[0])
    if trait.summary and not trait.chunks:
        best = max(trait.summary, key=lambda row: np.nan_to_num(row["r2"], nan=-math.inf))
        return _verdict(results, best), _evidence(trait, best)
    if not trait.chunks:
        return "No model was fitted to this trait.", ""
    tops = {model: scores.leaders(1)[0] for model, scores in trait.chunks.items()}
    model = max(tops, key=lambda name: np.nan_to_num(trait.chunks[name].gain[tops[name]], nan=-1e9))
    gains, place = trait.chunks[model].gain, tops[model]
    return (
        f"Only single chunks were fitted: the best ({region(results.chunks[place])}) gains "
        f"{number(gains[place], decimals_for(gains))} in held-out R².",
        f"By {model}. The best of many chunks looks better than it is. For a genome-wide answer, "
        "remove “stack: false”.",
    )


def _verdict(results: Results, best: Row) -> str:
    if math.isnan(best["r2"]):
        return "R² is undefined in the held-out samples."
    if best["r2"] <= 0:
        return "No model predicts held-out samples better than their mean does."
    share, clear = _percent(best["r2"]), best["gain_low"] > 0
    if not results.has_covariates:
        doubt = "" if clear else ", which is not clearly more than none"
        return f"Genotypes predict {share} of the variance in held-out samples{doubt}."
    start = f"Genotypes and covariates predict {share} of the variance in held-out samples"
    if not clear:
        return f"{start}, which is not clearly more than covariates alone."
    return f"{start}, against {_percent(best['r2_covariates'])} for covariates alone."


def _percent(share: float) -> str:
    return "none" if share <= 0 else "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _evidence(trait: TraitResults, best: Row) -> str:
    rivals = len(trait.splits[best["split"], best["cohort"]])
    parts = [
        f"R² {number(best['r2'])} (95% interval {interval(best, 'r2')})"
        + f" and AUC {number(best['auc'])}" * trait.binary
        + f" in {counted(best['n_samples'], 'sample')}"
        + f" of {best['cohort']}" * (best["split"] == "external")
        + f", by {best['model']}"
        + f", the best of {rivals} models" * (rivals > 1)
    ]
    for row in trait.summary:
        if row["model"] == best["model"] and row is not best:
            name = split_name(row["split"], row["cohort"])
            parts.append(f"{name}: R² {number(row['r2'])} ({interval(row, 'r2')})")
    return ". ".join(parts) + "."
