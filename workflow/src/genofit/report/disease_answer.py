"""The opening answer for a trait of cases and controls.

It first says whether genotypes are associated with being a case, by the odds ratio, and then how
much that matters. R² cannot lead here: a rare disease leaves it near 0 however good the score is.
"""

import math
from collections.abc import Iterator

from genofit.outputs import Row
from genofit.report import answer
from genofit.report.answer import Headline
from genofit.report.claims import (
    baseline_uses_other_records,
    has_clear_odds_ratio,
    is_reversed,
    misses_cohort_mean,
)
from genofit.report.data import Results, TraitResults
from genofit.report.groups import risk_groups
from genofit.report.rivals import note_on_rivals
from genofit.report.words import interval, number, p_value, percent

ODDS_RATIO_DECIMALS = 2


def headline(results: Results, trait: TraitResults) -> Headline:
    """Return the answer from the trait's best model. Without an odds ratio, it rests on R²."""
    best = trait.ranked[0]
    if math.isnan(best["or_per_sd"]) or results.random_columns_hide_ranking(best):
        return answer.headline_by_variance(results, trait)
    notes: list[str] = []
    if has_clear_odds_ratio(best):
        notes += _notes_on_importance(results, best)
    if misses_cohort_mean(best):
        notes.append(_note_on_missed_share(best))
    notes += _notes_on_other_splits(trait, best)
    if rivals := note_on_rivals(trait):
        notes.append(rivals)
    return Headline(_verdict(results, best), notes, answer.evidence(trait, best))


def _verdict(results: Results, best: Row) -> str:
    """Return one sentence on whether a higher genetic value goes with being a case."""
    if is_reversed(best):
        finding = "The score points the wrong way, as higher values go with fewer cases"
    elif has_clear_odds_ratio(best):
        finding = "Genotypes are clearly associated with being a case"
    else:
        finding = "A higher genetic value is not clearly associated with being a case"
    baseline = _baseline_name(results, best)
    adjustment = f", allowing for {baseline}" if baseline else ""
    ratio = number(best["or_per_sd"], ODDS_RATIO_DECIMALS)
    return (
        f"{finding}: the odds ratio is {ratio} per standard deviation of genetic value"
        f"{adjustment} (95% interval {_interval_and_p_value(best)})."
    )


def _interval_and_p_value(row: Row) -> str:
    """Return the odds ratio's bounds and p-value, as in "1.31 to 2.02, p = 8e-6"."""
    p = p_value(row["p_value"])
    relation = "" if p.startswith("<") else "= "
    return f"{interval(row, 'or_per_sd', ODDS_RATIO_DECIMALS)}, p {relation}{p}"


def _baseline_name(results: Results, row: Row) -> str:
    """Return what predicts this row's samples without genotypes, or "" if nothing does."""
    uses_other_records = baseline_uses_other_records(row)
    if math.isnan(row["auc_covariates"]) and not uses_other_records:
        return ""
    return answer.baseline_name(results, with_other_records=uses_other_records)


def _notes_on_importance(results: Results, best: Row) -> Iterator[str]:
    """Yield sentences on how much a clear association matters, as far as that is known."""
    if not math.isnan(best["auc_gain"]):
        yield _note_on_auc(results, best)
    *lower_groups, highest = risk_groups(best["deciles"])
    if lower_groups:
        overall = best["n_cases"] / sum(size for size, _ in best["deciles"])
        yield (
            f"In this study, cases make up {percent(highest.n_cases / highest.size)} of the "
            f"{1 - highest.low:.0%} with the highest genetic values, against {percent(overall)} "
            "overall."
        )
    if best["r2_liability"] > 0:
        yield f"Genotypes explain {percent(best['r2_liability'])} of the variance in liability."


def _note_on_auc(results: Results, best: Row) -> str:
    """Return a sentence on how much better genotypes tell cases from controls."""
    baseline = _baseline_name(results, best)
    start = f"{number(best['auc_full'] - best['auc_gain'])} by {baseline or 'chance'}"
    size = "a clear gain" if best["auc_gain_low"] > 0 else "which is no clear gain"
    return (
        f"They take the AUC, the chance that a case ranks above a control, from {start} to "
        f"{number(best['auc_full'])}, {size} ({interval(best, 'auc_gain')})."
    )


def _note_on_missed_share(row: Row) -> str:
    """Return a sentence on a scored cohort whose share of cases is far from the predicted one."""
    direction = "high" if row["mean_error"] > 0 else "low"
    return (
        f"The predicted probabilities are far too {direction} for cohort {row['cohort']}, as they "
        "are where another share of cases was recruited. That spoils R², but not the odds ratio."
    )


def _notes_on_other_splits(trait: TraitResults, best: Row) -> Iterator[str]:
    """Yield a note on the best model's odds ratio in each further split: a test set or a cohort."""
    for row in trait.summary:
        if row is best or row["model"] != best["model"] or math.isnan(row["or_per_sd"]):
            continue
        subject = "The test set" if row["split"] == "test" else f"Cohort {row['cohort']}"
        ratio = number(row["or_per_sd"], ODDS_RATIO_DECIMALS)
        yield f"{subject} {_agreement(row, best)}: {ratio} ({_interval_and_p_value(row)})."
        if misses_cohort_mean(row):
            yield _note_on_missed_share(row)


def _agreement(other_split: Row, first_split: Row) -> str:
    """Return a verb phrase on how a model's odds ratio in another split compares with its first."""
    if is_reversed(other_split):
        return "has an odds ratio that points the wrong way"
    if other_split["or_per_sd_high"] < first_split["or_per_sd_low"]:
        return "has a clearly lower odds ratio"
    if not has_clear_odds_ratio(other_split):
        return "has no clear odds ratio"
    if other_split["or_per_sd_low"] > first_split["or_per_sd_high"]:
        return "has a clearly higher odds ratio"
    if has_clear_odds_ratio(first_split):
        return "confirms the odds ratio"
    return "has a clear odds ratio"
