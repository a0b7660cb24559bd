"""The difference between two AUCs on the same records, with a paired interval.

    AUC = mean over cases of the share of controls below = mean over controls of the share of cases
    above

The variance comes from those shares, the placements (DeLong et al. 1988, Biometrics 44:837). Where
records come in groups, each group's influences are summed first, as in Obuchowski (1997,
Biometrics 53:567).
"""

import numpy as np

from genofit.evaluation.agreement import auc, share_outranked
from genofit.evaluation.intervals import UNDEFINED, Estimate, half_width, sum_by_group, t_quantile
from genofit.evaluation.sample import HeldOutSample

CHANCE_AUC = 0.5


def auc_gain(sample: HeldOutSample) -> Estimate:
    """Return the AUC of the predictions less that of the baseline, which is 0.5 for the mean."""
    if np.isnan(sample.predicted).any():
        return UNDEFINED
    is_case = sample.observed == 1
    baseline = np.zeros(len(is_case)) if sample.baseline is None else sample.baseline
    improvement = _placements(is_case, sample.predicted) - _placements(is_case, baseline)
    gain = float(improvement[is_case].mean())
    margin = _margin(improvement - gain, is_case, sample.groups)
    margin *= sample.variance_inflation**0.5
    low = gain - margin
    if sample.variance_inflation > 1:
        # Cross-validation can put weak covariates below chance, which is no credit to genotypes.
        low -= max(CHANCE_AUC - auc(sample.observed, baseline), 0)
    return Estimate(gain, low, gain + margin)


def _placements(is_case: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return for each record the share of the other class from which it is ranked rightly."""
    cases = predicted[is_case]
    controls = predicted[~is_case]
    placements = np.empty(len(predicted))
    placements[is_case] = share_outranked(cases, controls)
    placements[~is_case] = 1 - share_outranked(controls, cases)
    return placements


def _margin(deviations: np.ndarray, is_case: np.ndarray, groups: np.ndarray | None) -> float:
    """Return half the width of the interval, given each record's improvement less the mean.

    It is NaN with a single case, control or group.
    """
    n_cases = int(is_case.sum())
    n_controls = len(is_case) - n_cases
    if min(n_cases, n_controls) < 2:
        return np.nan
    variance = deviations[is_case].var(ddof=1) / n_cases
    variance += deviations[~is_case].var(ddof=1) / n_controls
    # The variance rests mostly on the rarer class, and so do its degrees of freedom.
    margin = t_quantile(min(n_cases, n_controls) - 1) * float(np.sqrt(variance))
    if groups is None:
        return margin
    influence = sum_by_group(deviations / np.where(is_case, n_cases, n_controls), groups)
    if len(influence) < 2:
        return np.nan
    return max(margin, half_width(influence, len(influence)))
