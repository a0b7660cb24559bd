"""What the report says of ancestry, read from the tables and folders of the steps before it."""

import numpy as np

from genofit import outputs, tsv
from genofit.ancestry.groups import NO_GROUP
from genofit.outputs import Row
from genofit.report import ancestry
from genofit.report.ancestry import CohortAncestry, CohortScore, GroupCount, Person, PersonalScore
from genofit.report.ancestry_figure import draw_projection
from genofit.steps.adjust import AdjustedScores, ListedScore
from genofit.steps.plan import Plan, Target


def read_ancestry(plan: Plan, summary: list[Row]) -> list[CohortAncestry]:
    """Return each cohort's comparison with the reference panel. `summary` is the run's."""
    return [_read_cohort(plan, target, summary) for target in plan.targets.values()]


def _read_cohort(plan: Plan, target: Target, summary: list[Row]) -> CohortAncestry:
    """Return one cohort's groups and figure, with its scores by group or its only person."""
    adjusted = AdjustedScores(plan, target.stem)
    projected = adjusted.projected
    placement = projected.placement
    panel_groups = projected.panel_groups
    groups = ancestry.count_groups(panel_groups.names, panel_groups.codes, placement)
    person = None
    scores = []
    if len(projected.samples) == 1:
        person = _read_person(plan, target, adjusted, groups, summary)
    else:
        scores = [
            _summarise(plan, target, adjusted, score, summary) for score in adjusted.scores.values()
        ]
    return CohortAncestry(
        name=target.name,
        stem=target.stem,
        n_markers=projected.n_markers,
        groups=groups,
        n_unplaced=int(np.sum(placement.group == NO_GROUP)),
        figure=draw_projection(
            target.name, projected.coordinates, placement, projected.panel_coordinates, panel_groups
        ),
        scores=scores,
        person=person,
    )


def _read_person(
    plan: Plan,
    target: Target,
    adjusted: AdjustedScores,
    groups: list[GroupCount],
    summary: list[Row],
) -> Person:
    """Return the results of a cohort's only sample."""
    [iid] = tsv.read_column(plan.ancestry_table(target), "IID")
    [group], [probability], [is_outside] = adjusted.projected.placement
    scores = [
        PersonalScore(
            score.model,
            score.trait,
            score.check,
            z=adjusted.z(score).item(),
            percentile=adjusted.percentile(score).item(),
            called_share=adjusted.called_share(score).item(),
            evaluations=_evaluations(score, summary),
        )
        for score in adjusted.scores.values()
    ]
    most_similar = None if group == NO_GROUP else groups[group]
    return Person(iid, most_similar, float(probability), bool(is_outside), scores)


def _summarise(
    plan: Plan, target: Target, adjusted: AdjustedScores, score: ListedScore, summary: list[Row]
) -> CohortScore:
    """Return how one score is spread in each group, before the adjustment and after it."""
    [scorer] = [scorer for scorer in plan.scorers.values() if scorer.name == score.model]
    stems = {"cohort": target.stem, "model": scorer.stem, "trait": scorer.traits[score.trait]}
    path = plan.path(outputs.SCORES.path.format(**stems))
    rows = ancestry.summarise_by_group(
        adjusted.projected.panel_groups.names,
        adjusted.projected.placement,
        raw=np.fromiter(outputs.SCORES.read_column(path, "score"), float),
        z=adjusted.z(score),
        percentile=adjusted.percentile(score),
    )
    return CohortScore(score.model, score.trait, score.check, rows, _evaluations(score, summary))


def _evaluations(score: ListedScore, summary: list[Row]) -> list[Row]:
    """Return the rows of the summary that are of this score's model and trait."""
    return [row for row in summary if (row["model"], row["trait"]) == (score.model, score.trait)]
