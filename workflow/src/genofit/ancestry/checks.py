"""Whether a panel can give a score's z and percentile their meaning, judged on its own samples."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from genofit.notices import warn
from genofit.scoring.quality import MIN_VARIANCE_SHARE
from genofit.tables.labels import Labels
from genofit.wording import examples

# A percentile may be off by so many points before there is a warning.
NOTABLE_PERCENTILE_ERROR = 5
# Over the square root of the panel's size, a normal score's largest error is rarely above this.
PERCENTILE_ERROR_BY_CHANCE = 120
# A group's mean z may be this far from 0, beyond so many standard errors.
NOTABLE_GROUP_MEAN = 0.25
GROUP_STANDARD_ERRORS = 3


class ScoreCheck(NamedTuple):
    """How well one score could be adjusted for ancestry, in one cohort."""

    n_variants: int  # of the whole score
    n_shared: int  # those that both the cohort and the panel have
    variance_share: float  # that those carry, of the whole score's
    has_z: bool  # false if the score does not vary in the panel
    percentile_error: int  # in points, if the score is clearly not normal; otherwise 0
    uneven_groups: list[str]  # the panel's groups whose mean z is clearly not 0


def percentile_error(panel_z: np.ndarray) -> int:
    """Return by how many points the normal percentile misses the panel's own, or 0 if by few."""
    from scipy.special import ndtr

    normal = 100 * ndtr(np.sort(panel_z[~np.isnan(panel_z)]))
    if not len(normal):
        return 0
    by_rank = 100 * (np.arange(len(normal)) + 0.5) / len(normal)
    largest = np.abs(normal - by_rank).max()
    allowed = max(NOTABLE_PERCENTILE_ERROR, PERCENTILE_ERROR_BY_CHANCE / np.sqrt(len(normal)))
    return round(largest) if largest > allowed else 0


def uneven_groups(panel_z: np.ndarray, groups: Labels) -> list[str]:
    """Return the names of the groups whose mean the components leave clearly away from 0."""
    names = []
    for group, name in enumerate(groups.names):
        z = panel_z[(groups.codes == group) & ~np.isnan(panel_z)]
        if len(z) and abs(z.mean()) > NOTABLE_GROUP_MEAN + GROUP_STANDARD_ERRORS / np.sqrt(len(z)):
            names.append(name)
    return names


def warn_of_scores(cohort_name: str, checks: Mapping[str, ScoreCheck]) -> None:
    """Give one warning for each kind of fault in the checks, which are by the scores' names."""
    constant = [name for name, check in checks.items() if not check.has_z]
    if constant:
        warn(
            "no_z",
            f'In "{cohort_name}", {examples(constant)} gets no `z` or `percentile`: it has no '
            "weight on a variant that varies in the reference panel.",
        )
    partial = [
        f"{name}: {check.variance_share:.0%}"
        for name, check in checks.items()
        if check.has_z and check.variance_share < MIN_VARIANCE_SHARE
    ]
    if partial:
        warn(
            "z_of_partial_score",
            f'The variants that both "{cohort_name}" and the reference panel have carry only part '
            f"of a score's variance ({examples(partial)}). Its `z` and `percentile` are of that "
            "part, and may differ from those of the whole score.",
        )
    not_normal = [
        f"{name}: {check.percentile_error} points"
        for name, check in checks.items()
        if check.percentile_error
    ]
    if not_normal:
        warn(
            "score_not_normal",
            "A score does not follow a normal curve in the reference panel, as when a few variants "
            f"rule it. So its `percentile` may be off ({examples(not_normal)}).",
        )
    uneven = [
        f"{name} in {', '.join(check.uneven_groups)}"
        for name, check in checks.items()
        if check.uneven_groups
    ]
    if uneven:
        warn(
            "groups_still_differ",
            f"The mean of `z` is not 0 in some of the reference panel's own groups "
            f"({examples(uneven)}), so their percentiles are shifted. Raise `ancestry.pcs`.",
        )
