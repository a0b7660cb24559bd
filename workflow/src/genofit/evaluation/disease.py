"""The statistics of cases and controls."""

from typing import Any

import numpy as np

from genofit.evaluation.agreement import auc, brier
from genofit.evaluation.auc_gain import auc_gain
from genofit.evaluation.liability import liability_r2
from genofit.evaluation.odds_ratio import odds_ratio_columns
from genofit.evaluation.sample import HeldOutSample

N_RISK_GROUPS = 10


def disease_statistics(sample: HeldOutSample) -> dict[str, Any]:
    """Return the summary's columns for a disease. Most need both cases and controls."""
    is_case = sample.observed
    row = genetic_value_statistics(sample)
    row["auc"] = row["auc_full"] = auc(is_case, sample.predicted)
    row["brier"] = brier(is_case, sample.predicted)
    if not np.ptp(is_case):
        return row
    row |= auc_gain(sample).columns("auc_gain")
    if sample.covariates_alone is not None:
        row["auc_covariates"] = auc(is_case, sample.covariates_alone)
    if sample.prevalence:
        row["r2_liability"] = liability_gain(sample, sample.prevalence)
    if sample.is_genetic_value_informative:
        row["deciles"] = risk_by_decile(sample.genetic_value, is_case)
    return row


def genetic_value_statistics(sample: HeldOutSample) -> dict[str, Any]:
    """Return the number of cases, and the AUC and odds ratio of the genetic value."""
    return {
        "n_cases": int(sample.observed.sum()),
        "auc_score": auc(sample.observed, sample.genetic_value),
        **odds_ratio_columns(sample),
    }


def liability_gain(sample: HeldOutSample, prevalence: float) -> float:
    """Return the share of the variance in liability that genotypes add to the baseline's."""
    with_genotypes = liability_r2(sample.observed, sample.predicted, prevalence)
    if sample.baseline is None:
        return with_genotypes
    return with_genotypes - liability_r2(sample.observed, sample.baseline, prevalence)


def risk_by_decile(genetic_value: np.ndarray, is_case: np.ndarray) -> list[list[int]]:
    """Return the numbers of records and of cases in each tenth, from the lowest values up.

    Tied values share a tenth.
    """
    edges = np.quantile(genetic_value, np.arange(1, N_RISK_GROUPS) / N_RISK_GROUPS)
    tenth = np.searchsorted(edges, genetic_value)
    n_records = np.bincount(tenth, minlength=N_RISK_GROUPS)
    n_cases = np.bincount(tenth, is_case, minlength=N_RISK_GROUPS)
    return np.column_stack([n_records, n_cases]).astype(int).tolist()
