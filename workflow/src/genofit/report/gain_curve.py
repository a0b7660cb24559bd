"""The figure of gain against coancestry. Lengths are in points."""

from matplotlib.figure import Figure

from genofit.report import canvas
from genofit.report.breeding_data import BreedingResults, CrossingFacts
from genofit.report.canvas import AXIS_HEIGHT, COLOURS, GREY, REFERENCE_LINE
from genofit.report.svg import to_svg

WIDTH = 320
HEIGHT = 220
PANEL_LEFT = 46
PANEL_WIDTH = 260
PANEL_HEIGHT = 136
MARGIN = 1.05  # of the axis of coancestry, beyond the last point


def gain_curve_svg(breeding: BreedingResults, crossing: CrossingFacts, limit: float) -> str:
    """Return the figure as SVG. `limit` is `breeding.max_coancestry`."""
    with canvas.style():
        return to_svg(_draw(breeding, crossing, limit), salt="breeding")


def _draw(breeding: BreedingResults, crossing: CrossingFacts, limit: float) -> Figure:
    """Return the curves of optimal and of equal contributions, with the plan and its limit."""
    figure = canvas.new_figure(WIDTH, HEIGHT, "Gain against coancestry")
    axes = canvas.add_panel(
        figure, left=PANEL_LEFT, bottom=AXIS_HEIGHT, width=PANEL_WIDTH, height=PANEL_HEIGHT
    )
    [optimal] = axes.plot(
        [point.coancestry for point in crossing.frontier],
        [breeding.gain(point) for point in crossing.frontier],
        color=COLOURS[0],
    )
    [equal] = axes.plot(
        [point.coancestry for point in crossing.truncation],
        [breeding.gain(point) for point in crossing.truncation],
        color=GREY,
        linewidth=0.8,
    )
    planned = crossing.planned
    [plan] = axes.plot(
        planned.coancestry, breeding.gain(planned), "o", color=COLOURS[1], markersize=6, zorder=3
    )
    limit_line = axes.axvline(limit, **REFERENCE_LINE)
    highest = max(limit, *(point.coancestry for point in crossing.frontier))
    axes.set(xlim=(0, MARGIN * highest), xlabel="Mean coancestry", ylabel="Gain in the index")
    entries = [
        (optimal, "Optimal contributions"),
        (equal, "Equal use of the best"),
        (plan, "This plan"),
        (limit_line, "Your limit"),
    ]
    canvas.add_legend_above(axes, entries, height=1.04, n_columns=2)
    return figure
