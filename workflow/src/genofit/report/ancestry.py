"""What the page says of ancestry: each cohort's groups and scores, or one person's result."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genofit.ancestry.checks import ScoreCheck
from genofit.ancestry.groups import NO_GROUP, Placement
from genofit.ancestry.norms import MIN_CALLED_SHARE
from genofit.outputs import Row
from genofit.report.claims import can_rank, is_reversed
from genofit.report.data import SMALLEST_SHOWN_GROUP
from genofit.report.words import listed
from genofit.scoring.quality import MIN_VARIANCE_SHARE

TOP_SHARE = 0.1
# The mean of a smaller group of the panel has a standard error of over 0.18 SD.
SMALL_PANEL_GROUP = 30
# Below this probability, the page says that the most similar group is in doubt.
CLEAR_PROBABILITY = 0.9


class GroupCount(NamedTuple):
    """How many samples a group of the panel has, and how many of a cohort are most like it."""

    name: str
    n_panel: int
    n_inside: int
    n_outside: int


class GroupScore(NamedTuple):
    """One score among a cohort's samples of one group. The shares are of those samples."""

    name: str
    n_samples: int
    raw_top_share: float  # in the whole cohort's top tenth by raw score
    percentile_top_share: float  # at the 90th percentile or above; NaN for those outside
    mean_z: float
    sd_z: float


@dataclass(frozen=True)
class CohortScore:
    """One model's score for one trait, in a cohort of several samples."""

    model: str
    trait: str
    check: ScoreCheck
    groups: list[GroupScore]
    evaluations: Sequence[Row] = ()  # this score's rows of the summary

    @property
    def caveats(self) -> list[str]:
        """The sentences that must stand beside its numbers."""
        variance_share = self.check.variance_share
        return [*_caveats_on_accuracy(self.evaluations), *_caveats(self.check, variance_share)]


@dataclass(frozen=True)
class PersonalScore:
    """One model's score for one trait, in a cohort of one person."""

    model: str
    trait: str
    check: ScoreCheck
    z: float
    percentile: float
    called_share: float  # of the variance at the variants that the cohort and the panel share
    evaluations: Sequence[Row] = ()  # this score's rows of the summary

    @property
    def variance_share(self) -> float:
        """The share of the whole score's variance that rests on this person's calls."""
        return self.check.variance_share * self.called_share

    @property
    def caveats(self) -> list[str]:
        """The sentences that must stand beside its percentile."""
        return [*_caveats_on_accuracy(self.evaluations), *_caveats(self.check, self.variance_share)]

    @property
    def headline(self) -> str:
        """The percentile in words, no finer than a panel can tell it."""
        if math.isnan(self.percentile):
            return "No percentile."
        if self.percentile > 99:
            return "Above the 99th percentile."
        if self.percentile < 1:
            return "Below the 1st percentile."
        return f"About the {ordinal(round(self.percentile))} percentile."

    @property
    def explanation(self) -> str:
        """The sentence that says what the percentile is, or why there is none."""
        others = "people of similar genetic ancestry"
        if not self.check.has_z:
            return "This score does not vary in the reference panel."
        if self.called_share < MIN_CALLED_SHARE:
            return "Too many of the score's variants have no call in this sample."
        if math.isnan(self.percentile):
            return "The reference panel has no one with whom this score can fairly be compared."
        if self.percentile > 99:
            return f"Of 100 {others}, about 1 or none would have a higher score."
        if self.percentile < 1:
            return f"Of 100 {others}, about 1 or none would have a lower score."
        n_lower = round(self.percentile)
        return f"Of 100 {others}, about {n_lower} would have a lower score."


@dataclass(frozen=True)
class Person:
    """The only sample of a cohort."""

    iid: str
    group: GroupCount | None  # the most similar; None if the sample has too few calls
    probability: float
    is_outside: bool
    scores: list[PersonalScore]

    @property
    def ancestry_sentences(self) -> Iterator[str]:
        """Yield what the comparison with the panel's groups has shown."""
        if self.group is None:
            yield "This sample has too few calls to be compared with the reference panel."
            return
        if self.is_outside:
            yield (
                "This person's genotypes are unlike those of every group in the reference panel. "
                "Usually the panel lacks their ancestry, or their mix of ancestries; a faulty "
                "sample can also cause it. It says nothing about their health. For a percentile, "
                "use a panel that includes people like them."
            )
            return
        yield (
            f"This person's genotypes are most like those of the reference panel's group "
            f"“{self.group.name}”, which has {self.group.n_panel:,} people."
        )
        if self.probability < CLEAR_PROBABILITY:
            yield "Another group fits too. The percentile does not depend on which is chosen."
        if self.group.n_panel < SMALL_PANEL_GROUP:
            yield "That is few, so each percentile is rough."


@dataclass(frozen=True)
class CohortAncestry:
    """One cohort beside the reference panel."""

    name: str
    stem: str
    n_markers: int
    groups: list[GroupCount]
    n_unplaced: int  # samples with too few calls
    figure: str  # SVG; empty if there is only one component
    scores: list[CohortScore]  # empty for one person
    person: Person | None

    @property
    def n_panel(self) -> int:
        """How many of the panel's samples were used."""
        return sum(group.n_panel for group in self.groups)


def count_groups(
    names: list[str], panel_groups: np.ndarray, placement: Placement
) -> list[GroupCount]:
    """Return each group's counts. `panel_groups` has the group of each panel sample."""
    counts = []
    for group, name in enumerate(names):
        is_outside = placement.is_outside[placement.group == group]
        n_panel = int(np.sum(panel_groups == group))
        counts.append(GroupCount(name, n_panel, int(np.sum(~is_outside)), int(is_outside.sum())))
    return counts


def summarise_by_group(
    names: list[str], placement: Placement, raw: np.ndarray, z: np.ndarray, percentile: np.ndarray
) -> list[GroupScore]:
    """Return a score's summary in each group that has enough samples, and in those outside all."""
    is_top = raw > np.quantile(raw, 1 - TOP_SHARE)
    members_by_row = [
        (name, (placement.group == group) & ~placement.is_outside)
        for group, name in enumerate(names)
    ]
    is_unlike = placement.is_outside & (placement.group != NO_GROUP)
    members_by_row.append(("Outside all groups", is_unlike))
    rows = []
    for name, is_member in members_by_row:
        members = np.flatnonzero(is_member & ~np.isnan(z))
        if len(members) < SMALLEST_SHOWN_GROUP:
            continue
        has_percentiles = not np.isnan(percentile[members]).any()
        top_share = np.mean(percentile[members] >= 100 * (1 - TOP_SHARE))
        row = GroupScore(
            name,
            n_samples=len(members),
            raw_top_share=float(is_top[members].mean()),
            percentile_top_share=float(top_share) if has_percentiles else math.nan,
            mean_z=float(z[members].mean()),
            sd_z=float(z[members].std(ddof=1)),
        )
        rows.append(row)
    return rows


def ordinal(number: int) -> str:
    """Return a whole number as 1st, 2nd, 11th and so on."""
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    return f"{number}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th') }"


def _caveats_on_accuracy(evaluations: Sequence[Row]) -> Iterator[str]:
    """Yield a sentence if the run has tested a score, and found it reversed or of no clear use."""
    if any(map(is_reversed, evaluations)):
        yield (
            "Where this run tested the score, it pointed the wrong way. So a high percentile may "
            "mean the opposite of what it seems to."
        )
    elif evaluations and not any(map(can_rank, evaluations)):
        yield (
            "Where this run tested the score, it did not clearly predict the trait. So a "
            "percentile may say nothing about the trait."
        )


def _caveats(check: ScoreCheck, variance_share: float) -> Iterator[str]:
    """Yield a sentence for each reason to doubt the percentiles of a score."""
    if variance_share < MIN_VARIANCE_SHARE:
        yield (
            f"Only {variance_share:.0%} of the score's variance could be used, so the whole score "
            "might give another percentile."
        )
    if check.percentile_error:
        yield (
            "This score does not follow a bell curve, so a percentile may be off by up to "
            f"{check.percentile_error} points."
        )
    if check.uneven_groups:
        yield (
            f"In the reference panel, the adjustment leaves {listed(check.uneven_groups)} off "
            "centre, so percentiles there are shifted."
        )


def methods_sentences(cohorts: Sequence[CohortAncestry], n_components: int) -> Iterator[str]:
    """Yield the sentences of the methods paragraph on ancestry."""
    yield (
        f"Each sample was projected on {n_components} principal components of a reference panel of "
        f"{cohorts[0].n_panel:,} samples, allowing for the shrinkage of projections, and was given "
        "the most probable of the panel's groups."
    )
    if any(cohort.scores or (cohort.person and cohort.person.scores) for cohort in cohorts):
        yield (
            "A score's mean and log variance were regressed on those components in the panel, "
            "using the variants that both had, to give z and its normal percentile. A sample far "
            "from every group was given no percentile."
        )
