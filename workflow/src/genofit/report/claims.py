"""What one row of the summary table lets the report claim about a model in one split."""

import math

from genofit.outputs import Row

# A statistic without an interval counts as clear only this many standard errors above 0.
CLEAR_Z_SCORE = 3.0
# Two values of R² that differ by less than this are the same, but for rounding.
R2_ROUNDING = 1e-6
# A mean that is off by this many SDs costs 0.25 in R², as much as many a model has to give.
LARGE_MEAN_ERROR = 0.5
# A gain or a lead is only just clear if its interval reaches below this share of it.
NARROW_MARGIN = 0.25


def within_r_z_score(row: Row) -> float:
    """Return how many standard errors the correlation within groups lies above 0.

    The standard error is 1/√n, that of a correlation which is truly 0.
    """
    return float(row["within_r"] * math.sqrt(row["n_samples"]))


def has_clear_odds_ratio(row: Row) -> bool:
    """Return whether cases are clearly commoner at higher genetic values."""
    return bool(row["or_per_sd_low"] > 1)


def is_reversed(row: Row) -> bool:
    """Return whether the row is of a model that points the wrong way in a cohort that it scored."""
    return bool(row.get("points_wrong_way"))


def can_rank(row: Row) -> bool:
    """Return whether genetic values order the samples clearly better than chance.

    The odds ratio decides where there is one. An order within groups is also enough, as the
    groups' levels may blur it overall.
    """
    has_odds_ratio = not math.isnan(row["or_per_sd_low"])
    ranks_overall = has_clear_odds_ratio(row) if has_odds_ratio else row["genetic_r_low"] > 0
    return bool(ranks_overall or within_r_z_score(row) > CLEAR_Z_SCORE)


def ranks_with_random_effects(row: Row) -> bool:
    """Return whether genetic values clearly follow the trait while its random effects stay in."""
    return bool(row.get("r_with_random_low", math.nan) > 0)


def misses_cohort_mean(row: Row) -> bool:
    """Return whether a scored cohort's mean is so far off, as in a new year, that R² misleads."""
    return bool(abs(row.get("mean_error", math.nan)) > LARGE_MEAN_ERROR)


def baseline_uses_other_records(row: Row) -> bool:
    """Return whether the model without genotypes knows more than the covariates alone.

    A joint model does, where it predicts a record from the same individual's other records.
    """
    return bool(abs(row["r2_baseline"] - row["r2_covariates"]) > R2_ROUNDING)  # false for NaN


def baseline_r2(row: Row) -> float:
    """Return the R² that the model reaches without genotypes, from which its gain is counted."""
    if baseline_uses_other_records(row):
        return float(row["r2_baseline"])
    return float(row["r2_covariates"])


def has_clear_gain(row: Row) -> bool:
    """Return whether genotypes clearly add to the baseline's R².

    Beating a baseline that does worse than the mean is not enough: R² must then be clearly above 0.
    """
    beats_baseline = row["gain_low"] > 0
    beats_mean = baseline_r2(row) >= 0 or row["r2_low"] > 0
    return bool(beats_baseline and beats_mean)
