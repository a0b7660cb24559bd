"""The figure of a cohort among the reference panel's groups, on the principal components."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from genofit.ancestry.groups import Placement
from genofit.files import digest
from genofit.report import canvas
from genofit.report.svg import to_svg
from genofit.study.relatives import evenly
from genofit.tables.labels import Labels

# At most so many of the panel's samples are drawn, and as many of the cohort's.
MOST_POINTS = 1000
MOST_GROUPS_IN_LEGEND = 14
LONGEST_GROUP_NAME = 16
GROUP_COLOURS = canvas.COLOURS[:-1]  # black is the cohort's

HEIGHT = 225
PANEL_WIDTH = 170
PANEL_HEIGHT = 165
LEFT_MARGIN = 40
PANEL_GAP = 42


class Points(NamedTuple):
    """Some samples that are drawn alike, under one entry of the legend."""

    label: str
    coordinates: np.ndarray  # samples × components
    style: dict[str, Any]


def draw_projection(
    cohort_name: str,
    coordinates: np.ndarray,
    placement: Placement,
    panel_coordinates: np.ndarray,
    panel_groups: Labels,
) -> str:
    """Return the SVG of a cohort over the panel, on up to four components. One alone gives ""."""
    n_components = coordinates.shape[1]
    if n_components == 1:
        return ""
    groups = _panel_points(panel_coordinates, panel_groups)
    cohort = _cohort_points(coordinates, placement)
    pairs = [(0, 1)]
    if n_components > 2:
        pairs.append((0, 2) if n_components == 3 else (2, 3))
    with canvas.style():
        figure = canvas.new_figure(canvas.PAGE_WIDTH, HEIGHT, "Ancestry", cohort_name)
        for place, pair in enumerate(pairs):
            left = LEFT_MARGIN + place * (PANEL_WIDTH + PANEL_GAP)
            axes = canvas.add_panel(
                figure, left=left, bottom=canvas.AXIS_HEIGHT, width=PANEL_WIDTH, height=PANEL_HEIGHT
            )
            _draw_pair(axes, pair, groups + cohort)
        _add_legend(axes, groups[:MOST_GROUPS_IN_LEGEND] + cohort)
        return to_svg(figure, salt=digest("ancestry", cohort_name))


def _panel_points(coordinates: np.ndarray, groups: Labels) -> list[Points]:
    """Return the panel's drawn samples, group by group."""
    drawn = evenly(len(coordinates), MOST_POINTS)
    points = []
    for group, name in enumerate(groups.names):
        round_of_colours, colour = divmod(group, len(GROUP_COLOURS))
        style = {
            "color": GROUP_COLOURS[colour],
            "marker": canvas.SHAPES[round_of_colours % len(canvas.SHAPES)],
            "markersize": 4,
            "alpha": 0.45,
        }
        members = drawn[groups.codes[drawn] == group]
        points.append(
            Points(canvas.shortened(name, LONGEST_GROUP_NAME), coordinates[members], style)
        )
    return points


def _cohort_points(coordinates: np.ndarray, placement: Placement) -> list[Points]:
    """Return the cohort's drawn samples: those inside the panel's groups, and those outside."""
    if len(coordinates) == 1:
        star = {"color": "black", "marker": "*", "markersize": 13}
        return [Points("This person", coordinates, star)]
    drawn = evenly(len(coordinates), MOST_POINTS)
    is_outside = placement.is_outside[drawn]
    dot = {"color": "black", "marker": "o", "markersize": 1.8}
    cross = {"color": "black", "marker": "x", "markersize": 3.5, "markeredgewidth": 0.6}
    points = [
        Points("Cohort", coordinates[drawn[~is_outside]], dot),
        Points("Cohort, outside", coordinates[drawn[is_outside]], cross),
    ]
    return [kind for kind in points if len(kind.coordinates)]


def _draw_pair(axes: Axes, pair: tuple[int, int], all_points: list[Points]) -> None:
    """Draw all the points on two components, which are counted from 0."""
    x, y = pair
    for points in all_points:
        axes.plot(points.coordinates[:, x], points.coordinates[:, y], linestyle="", **points.style)
    axes.set(xlabel=f"PC{x + 1}", ylabel=f"PC{y + 1}")
    axes.yaxis.set_label_coords(-22 / PANEL_WIDTH, 0.5)


def _add_legend(axes: Axes, all_points: list[Points]) -> None:
    """Add a legend to the right of these axes."""
    markers = [Line2D([], [], linestyle="", **points.style) for points in all_points]
    # matplotlib leaves out a label that starts with an underscore.
    labels = [f" {points.label}" for points in all_points]
    axes.legend(markers, labels, loc="upper left", bbox_to_anchor=(1.06, 1), handlelength=1.4)
