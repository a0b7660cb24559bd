"""The answer for each trait with which the page opens: a few sentences, and a bar."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from genofit.evaluation.r2 import NORMAL_QUANTILE
from genofit.notices import SAMPLES_IN_GWAS, STUDY_TRAINED_SCORE
from genofit.outputs import TESTED, Row
from genofit.report.claims import (
    NARROW_MARGIN,
    baseline_r2,
    baseline_uses_other_records,
    can_rank,
    has_clear_gain,
    is_reversed,
    misses_cohort_mean,
    within_r_z_score,
)
from genofit.report.data import Results, TraitResults
from genofit.report.environments import note_on_own_records, verdict_on_environments
from genofit.report.groups import groups_with_only_cases, informative_correlations
from genofit.report.hybrids import note_on_parents
from genofit.report.rivals import note_on_rivals
from genofit.report.words import (
    decimals_for,
    in_split,
    in_trait_units,
    interval,
    listed,
    number,
    percent,
    region,
)
from genofit.wording import counted

MOST_NAMED_COVARIATES = 4
OTHER_RECORDS = "the individual's other records"
WHY_RANKING_WORKS = (
    "R² is a stricter test than ranking, because it also needs predictions of the right size."
)
# A baseline with a lower R² would be shown as 0.0%, so it is said to predict nothing.
NEGLIGIBLE_R2 = 0.001


@dataclass(frozen=True)
class Headline:
    """One trait's answer."""

    verdict: str  # the sentence in bold
    notes: list[str] = field(default_factory=list)  # on ranking, other splits, and rival models
    evidence: str = ""  # the numbers behind the verdict
    benefit: str = ""  # what choosing by the genetic values gained; it comes before the verdict


class VarianceBar(NamedTuple):
    """The percentages of a trait's variance that its bar shows."""

    baseline: float  # predicted without genotypes
    genotypes: float  # added by them


def headline(results: Results, trait: TraitResults) -> Headline:
    """Return the answer for a trait: from its best model, or why there is no genome-wide R²."""
    if trait.ranked and TESTED in trait.ranked[0]:
        return _headline_of_environments(results, trait)
    if trait.ranked:
        answer = trait.kind.headline(results, trait)
        caveats = [
            *_notes_on_overlap(results, trait),
            note_on_parents(results, trait.ranked[0]),
        ]
        notes = [*filter(None, caveats), *answer.notes, *_notes_on_groups_of_cases(trait)]
        return replace(answer, notes=notes, benefit=_benefit_of_choosing(results, trait))
    any_model_predicts = any(settings["stack"] for settings in results.config["models"].values())
    if any_model_predicts and trait.n_phenotyped and not results.study.n_folds:
        return Headline(
            "No sample was held out, so accuracy is unknown. Set “validation.test” or “folds”."
        )
    if trait.maps:
        return _headline_of_best_chunk(results, trait)
    return Headline("No model was fitted to this trait.")


def _benefit_of_choosing(results: Results, trait: TraitResults) -> str:
    """Return a sentence on what choosing the best tenth gained, if that is clear. Otherwise ""."""
    best = trait.ranked[0]
    lower_is_better = trait.name in results.lower_is_better
    column = "selected_lowest" if lower_is_better else "selected"
    is_clear = can_rank(best) and best.get(f"{column}_low", math.nan) > 0
    if not (trait.kind.is_selected_on and is_clear) or _notes_on_overlap(results, trait):
        return ""
    adjustment = ", after adjusting for the covariates" if results.has_covariates else ""
    chosen_end = "lowest" if lower_is_better else "highest"
    direction = "below" if lower_is_better else "above"
    return (
        f"Choosing the {chosen_end} tenth by their genotypes gave samples that were "
        f"{in_trait_units(best[column])} {direction} the mean, in "
        f"the trait's own units ({in_trait_units(best[f'{column}_low'])} to "
        f"{in_trait_units(best[f'{column}_high'])}){adjustment}."
    )


def _notes_on_overlap(results: Results, trait: TraitResults) -> list[str]:
    """Return a caveat if a score from elsewhere seems to have been trained on this study."""
    for notice in results.warnings:
        is_overlap = notice.kind in (STUDY_TRAINED_SCORE, SAMPLES_IN_GWAS)
        if is_overlap and notice.trait in (None, trait.name):
            return [
                "A score from elsewhere seems to have been trained on this study's own samples, so "
                "any accuracy that rests on it is too high. The warnings name it."
            ]
    return []


def _notes_on_groups_of_cases(trait: TraitResults) -> Iterator[str]:
    """Yield a caveat for each column by which some groups have cases, but no control."""
    for column, rows in trait.shown_groups.items():
        if names := groups_with_only_cases(rows):
            yield (
                f"By {column}, {counted(len(names), 'group')} had only cases, which can make the "
                "trait look easier to predict than it is."
            )


def variance_bar(row: Row) -> VarianceBar:
    """Return the parts of a summary row's R² that are due to the baseline and to genotypes."""
    baseline_share = float(np.clip(np.nan_to_num(baseline_r2(row)), 0, 1))
    genotypes_share = float(np.clip(np.nan_to_num(row["r2"]) - baseline_share, 0, 1))
    return VarianceBar(round(100 * baseline_share, 1), round(100 * genotypes_share, 1))


def baseline_name(results: Results, with_other_records: bool) -> str:
    """Return what predicts a trait without genotypes, such as "age and site"."""
    names = list(results.covariate_names)
    if len(names) > MOST_NAMED_COVARIATES:
        n_named = MOST_NAMED_COVARIATES - 1
        names = [*names[:n_named], f"{len(names) - n_named} other covariates"]
    if not names and results.has_covariates:  # those of a `trained` model
        names = ["the covariates"]
    if with_other_records:
        names.append(OTHER_RECORDS)
    return listed(names)


def headline_by_variance(results: Results, trait: TraitResults) -> Headline:
    """Return the answer for an evaluated trait, from the variance that its best model predicts."""
    best = trait.ranked[0]
    other_splits = list(_notes_on_other_splits(results, trait, best))
    if is_reversed(best):
        verdict = (
            "The score points the wrong way, as higher scores go with lower values: "
            f"r = {number(best['genetic_r'], 2)} ({interval(best, 'genetic_r', 2)})."
        )
        notes = other_splits
    elif misses_cohort_mean(best):
        verdict = _ranking_in_cohort(best)
        notes = [_note_on_missed_mean(best), *other_splits]
    elif results.random_columns_hide_ranking(best):
        verdict = "The random columns absorb the genetics, so this run cannot tell the two apart."
        notes = [_note_on_absorption(best), *other_splits, note_on_rivals(trait)]
    elif results.random_columns_may_hide_genetics(best):
        verdict = "The random columns may have absorbed any genetics, so this run cannot find them."
        advice = "To see whether genotypes rank the samples, run again without those columns."
        notes = [advice, *other_splits]
    else:
        verdict = _verdict(results, best)
        notes = [
            _note_on_uncertain_gain(best),
            _note_on_ranking(results, trait, best),
            *other_splits,
            note_on_rivals(trait),
        ]
    return Headline(verdict, [note for note in notes if note], evidence(trait, best))


def _headline_of_environments(results: Results, trait: TraitResults) -> Headline:
    """Return the answer for a trait of held-out environments, with its new samples first."""
    best = trait.ranked[0]
    verdict = verdict_on_environments(results.config["validation"], best)
    other_splits = _notes_on_other_splits(results, trait, best)
    overlaps = _notes_on_overlap(results, trait)
    notes = [*overlaps, note_on_own_records(best), *other_splits, note_on_rivals(trait)]
    return Headline(verdict, [note for note in notes if note], evidence(trait, best))


def _ranking_in_cohort(row: Row) -> str:
    """Return a sentence on how well a scored cohort is ranked, which says nothing of R²."""
    verb = "rank" if can_rank(row) else "do not clearly rank"
    correlation = f"r = {number(row['genetic_r'], 2)} ({interval(row, 'genetic_r', 2)})"
    return f"Genotypes {verb} the samples of cohort {row['cohort']}: {correlation}."


def _note_on_missed_mean(row: Row) -> str:
    """Return a sentence on why R² is no guide in a scored cohort whose mean was missed."""
    return (
        f"The model misses that cohort's mean by {number(abs(row['mean_error']), 1)} standard "
        "deviations, as it may in a new year or site, so R² there says little about genotypes."
    )


def _note_on_absorption(row: Row) -> str:
    """Return a sentence on how genetic values follow the trait with the random effects left in."""
    return (
        f"Before those columns' effects are taken out, genetic values have r = "
        f"{number(row['r_with_random'], 2)} with the trait ({interval(row, 'r_with_random', 2)})."
    )


def _headline_of_best_chunk(results: Results, trait: TraitResults) -> Headline:
    """Return the answer for a trait whose models fit single chunks and do not stack them."""
    best_chunk = {model: scores.best_first()[0] for model, scores in trait.maps.items()}
    best_gain = {model: trait.maps[model].series["gain"][best_chunk[model]] for model in best_chunk}
    best_model = max(best_gain, key=lambda model: best_gain[model])
    chunk = results.study.chunks[best_chunk[best_model]]
    decimals = decimals_for(trait.maps[best_model].series["gain"])
    return Headline(
        verdict=f"Only single chunks were fitted: the best ({region(chunk)}) gains "
        f"{number(best_gain[best_model], decimals)} in held-out R².",
        evidence=f"By {best_model}. The best of many chunks looks better than it is. For a "
        "genome-wide answer, remove “stack: false”.",
    )


def _verdict(results: Results, best: Row) -> str:
    """Return one sentence on how much of the variance genotypes predict, by the best model."""
    if math.isnan(best["r2"]):
        return "R² is undefined in the held-out samples."
    if best["r2"] <= 0:
        if can_rank(best):
            return (
                "Genotypes tell which samples will be higher than others, but not how high their "
                "values will be."
            )
        return "No model predicts held-out samples better than their mean does."
    if results.has_covariates or baseline_uses_other_records(best):
        return _verdict_against_baseline(results, best)
    doubt = "" if has_clear_gain(best) else ", which is not clearly more than none"
    # Whether a cohort was kept out of training is not ours to promise.
    samples = f"cohort {best['cohort']}" if best["split"] == "external" else "held-out samples"
    return f"Genotypes predict {percent(best['r2'])} of the variance in {samples}{doubt}."


def _verdict_against_baseline(results: Results, best: Row) -> str:
    """Return one sentence on what genotypes add to the variance that is predicted without them."""
    baseline = baseline_name(results, with_other_records=baseline_uses_other_records(best))
    if results.covariate_names:  # a bare heading, such as "env", would mean nothing to a reader
        noun = "covariate" if len(results.covariate_names) == 1 else "covariates"
        baseline = f"the {noun} {baseline}"
    if baseline_r2(best) < NEGLIGIBLE_R2:
        doubt = "" if has_clear_gain(best) else ", which is not clearly more"
        return (
            f"Without genotypes, none of the variance is predicted from {baseline}. With them, "
            f"{percent(best['r2'])} is{doubt}."
        )
    without = f"Without genotypes, {percent(baseline_r2(best))} of the variance is predicted"
    without += f" from {baseline}."
    if has_clear_gain(best):
        return f"{without} Genotypes predict a further {percent(best['gain'])}."
    if can_rank(best):
        return (
            f"{without} Genotypes do not clearly raise that share, but they do tell which samples "
            "will be higher than others."
        )
    return f"{without} Genotypes do not clearly raise that share."


def _note_on_uncertain_gain(best: Row) -> str:
    """Return a sentence on a gain that is clear, but may be far smaller. Otherwise return ""."""
    if not (has_clear_gain(best) and best["gain_low"] < NARROW_MARGIN * best["gain"]):
        return ""
    return (
        f"The share that {best['model']} predicts from genotypes is only just clear of chance: its "
        f"95% interval runs from {percent(best['gain_low'])} to {percent(best['gain_high'])}."
    )


def _r2_hides_ranking(row: Row) -> bool:
    """Return whether R² shows no clear gain, or under half of what the genetic r promises.

    A wrong level, as of a new family, costs R² but not the order of the samples.
    """
    unexplained_share = 1 - max(baseline_r2(row), 0)
    promised_gain = unexplained_share * row["genetic_r"] ** 2
    achieved_gain = min(row["gain"], row["r2"])
    return bool(achieved_gain < promised_gain / 2 or not has_clear_gain(row))


def _note_on_ranking(results: Results, trait: TraitResults, best: Row) -> str:
    """Return a sentence that ranking works, if it does and R² hides that. Otherwise return ""."""
    if not (can_rank(best) and _r2_hides_ranking(best)):
        return ""
    overall = f"genetic values have a correlation of {number(best['genetic_r'], 2)} with the trait"
    if math.isnan(best["within_r"]):
        return f"Ranking works: {overall} ({interval(best, 'genetic_r', 2)}). {WHY_RANKING_WORKS}"
    column = results.grouping_column
    is_clear_within = within_r_z_score(best) > NORMAL_QUANTILE
    scope = "within" if is_clear_within else "overall, but not clearly within"
    within = f"{number(best['within_r'], 2)} within groups"
    correlations = informative_correlations(trait.shown_groups.get(column, []))
    if correlations:
        n_positive = sum(correlation > 0 for correlation in correlations)
        within += f" (positive in {n_positive:,} of {len(correlations):,})"
    return f"Ranking works {scope} {column}: {overall} overall, and {within}. {WHY_RANKING_WORKS}"


def _notes_on_other_splits(results: Results, trait: TraitResults, best: Row) -> Iterator[str]:
    """Yield a note on how the best model did in each further split: a test set, or a cohort."""
    for row in trait.summary:
        if row is best or row["model"] != best["model"] or math.isnan(row["gain"]):
            continue
        if misses_cohort_mean(row):
            yield f"{_ranking_in_cohort(row)} {_note_on_missed_mean(row)}"
            continue
        subject = "The test set" if row["split"] == "test" else f"Cohort {row['cohort']}"
        metrics = f"R² {number(row['r2'])}"
        if results.has_covariates or baseline_uses_other_records(row):
            metrics += f", and a gain in R² of {number(row['gain'])}"
        note = f"{subject} {_agreement(row, best)}: {metrics} ({interval(row, 'gain')})."
        if can_rank(row) and not has_clear_gain(row):
            correlation = f"{number(row['genetic_r'], 2)} ({interval(row, 'genetic_r', 2)})"
            note += f" Its samples are still ranked better than by chance, with r = {correlation}."
        yield note


def _agreement(other_split: Row, first_split: Row) -> str:
    """Return a verb phrase on how a model's gain in another split compares with its first."""
    if other_split["gain_high"] < first_split["gain_low"]:
        return "shows clearly less"
    if not has_clear_gain(other_split):
        beats_baseline = other_split["gain_low"] > 0
        return "is not clearly predicted" if beats_baseline else "shows no clear gain"
    if other_split["gain_low"] > first_split["gain_high"]:
        return "shows clearly more"
    return "confirms the gain from genotypes" if has_clear_gain(first_split) else "shows a gain"


def evidence(trait: TraitResults, best: Row) -> str:
    """Return sentences with the best model's metrics, and the samples that they come from."""
    samples = counted(best["n_samples"], "sample")
    n_records = best.get("n_records", best["n_samples"])
    if n_records > best["n_samples"]:
        samples = f"{n_records:,} records of {samples}"
    r2 = f"R² {number(best['r2'])} (95% interval {interval(best, 'r2')})"
    sentences = [f"In {in_split(best)}, {best['model']} reached {r2} in {samples}."]
    if baseline_r2(best) >= NEGLIGIBLE_R2:
        sentences.append(f"Without genotypes, R² is {number(baseline_r2(best))}.")
    return " ".join([*sentences, *trait.kind.headline_metrics(best)])
