"""Figures of held-out predictions: against the observed values, or as ROC and calibration."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from genofit.report import canvas
from genofit.report.canvas import GREY, LINE, REFERENCE, shortened
from genofit.report.data import HeldOut, Results, TraitResults
from genofit.report.words import number

THIRD_WIDTH, HALF_WIDTH = 170, 250
MOST_CELLS, SHADES, CELL_PIXELS = 48, 8, 6
ROC_POINTS = 150
CALIBRATION_GROUPS, FEWEST_IN_GROUP = 10, 20
FEWEST_GROUPS, WIDEST_GROUP = 4, 0.2


def draw_scatter(
    results: Results, trait: TraitResults, held_out: HeldOut, model: str, most_dots: int
) -> Figure:
    observed, predicted = held_out.observed, held_out.predicted
    finite = np.isfinite(predicted)
    observed, predicted = observed[finite], predicted[finite]
    figure = canvas.new_figure(THIRD_WIDTH, 177, trait.name, model)
    axes = canvas.add_panel(figure, 46, 31, 114, 114)
    colour = canvas.model_look(results.names, model)["color"]
    both = np.concatenate([held_out.observed, predicted])
    margin = 0.04 * np.ptp(both)
    limits = both.min() - margin, both.max() + margin
    if len(observed) <= most_dots:
        size, alpha = (2.6, 0.55) if len(observed) < 500 else (1.9, 0.35)
        axes.plot(predicted, observed, "o", color=colour, markersize=size, alpha=alpha)
    else:
        _add_density(axes, predicted, observed, limits, colour)
    axes.plot(limits, limits, **REFERENCE)
    row = next(row for row in trait.ranked if row["model"] == model)
    figures = f"R² {number(row['r2'])}, slope {number(row['slope'], 2)}"
    axes.text(1, 1.04, figures, transform=axes.transAxes, ha="right", color=GREY)
    axes.set(xlim=limits, ylim=limits, xlabel="Predicted", ylabel="Observed")
    axes.locator_params(nbins=4)
    return figure


def _add_density(
    axes: Axes, x: np.ndarray, y: np.ndarray, limits: tuple[float, float], colour: str
) -> None:
    """Square cells, shaded by the logarithm of their counts."""
    cells = int(np.clip(2 * np.sqrt(len(x)), 16, MOST_CELLS))
    column, row = (((v - limits[0]) / np.ptp(limits) * cells).astype(int) for v in (x, y))
    counts = np.bincount(row * cells + column, minlength=cells**2).reshape(cells, cells)
    most = counts.max()
    shades = LinearSegmentedColormap.from_list("", [(colour, 0.15), colour], SHADES)
    image = shades(np.log(np.maximum(counts, 1)) / np.log(max(most, 2)), bytes=True)
    image[counts == 0] = 0
    # Some viewers blur an image as they enlarge it.
    image = image.repeat(CELL_PIXELS, axis=0).repeat(CELL_PIXELS, axis=1)
    axes.imshow(image, extent=(*limits, *limits), origin="lower", interpolation="none")
    note = f"darkest: {most:,}"
    axes.text(1, 0.03, note, transform=axes.transAxes, ha="right", color=GREY, size=7)


def draw_roc(results: Results, trait: TraitResults, held_out: dict[str, HeldOut]) -> Figure:
    figure, axes = _square(trait, "ROC curve")
    key = []
    for row in (row for row in trait.ranked if row["model"] in held_out):
        model = row["model"]
        colour = canvas.model_look(results.names, model)["color"]
        [line] = axes.plot(
            *roc_curve(held_out[model].observed, held_out[model].predicted), color=colour
        )
        key.append((line, f"{shortened(model, canvas.MOST_KEY_LETTERS)}: AUC {number(row['auc'])}"))
    canvas.add_key(axes, key, loc="lower left", bbox_to_anchor=(0, 1.03))
    axes.set(xlim=(-0.02, 1.02), xlabel="False positive rate")
    axes.set(ylim=(-0.02, 1.02), ylabel="True positive rate")
    return figure


def draw_calibration(results: Results, trait: TraitResults, held_out: dict[str, HeldOut]) -> Figure:
    figure, axes = _square(trait, "calibration")
    key, top = [], 0.001
    for row in (row for row in trait.ranked if row["model"] in held_out):
        model = row["model"]
        points = calibration(held_out[model].observed, held_out[model].predicted)
        look = canvas.model_look(results.names, model)
        [line] = axes.plot(*points, linewidth=0.9, markersize=3.5, **look)
        name = shortened(model, canvas.MOST_KEY_LETTERS)
        key.append((line, f"{name}: Brier score {number(row['brier'])}"))
        top = max(top, *np.ravel(points))
    canvas.add_key(axes, key, loc="lower left", bbox_to_anchor=(0, 1.03))
    limits = (-0.02 * top, min(1.08 * top, 1.02))  # a rare disease fills the panel too
    axes.set(xlim=limits, xlabel="Predicted probability")
    axes.set(ylim=limits, ylabel="Observed share of cases")
    return figure


def _square(trait: TraitResults, title: str) -> tuple[Figure, Axes]:
    figure = canvas.new_figure(HALF_WIDTH, 206 + LINE * len(trait.ranked), trait.name, title)
    axes = canvas.add_panel(figure, 46, 31, 150, 150)
    axes.plot([0, 1], [0, 1], **REFERENCE)
    axes.locator_params(nbins=6)
    return figure, axes


def roc_curve(observed: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates, at thresholds spread evenly over each class."""
    classes = [np.sort(predicted[observed == value]) for value in (0, 1)]
    spread = [each[:: max(1, 2 * len(each) // ROC_POINTS)] for each in classes]
    thresholds = np.unique(np.concatenate([*spread, [np.inf]]))[::-1]
    false, true = (1 - np.searchsorted(each, thresholds) / len(each) for each in classes)
    return false, true


def calibration(observed: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean predicted and observed values by quantile of the prediction. Ties share a group.

    Where probabilities crowd at 0 or 1, so would the quantiles. So no group spans over a fifth.
    """
    count = int(np.clip(len(observed) // FEWEST_IN_GROUP, FEWEST_GROUPS, CALIBRATION_GROUPS))
    edges = np.quantile(predicted, np.linspace(0, 1, count + 1))
    wide = [np.linspace(a, b, 2 + int((b - a) / WIDEST_GROUP))[1:] for a, b in pairwise(edges)]
    group = np.searchsorted(np.concatenate(wide)[:-1], predicted)
    sizes = np.bincount(group)
    x, y = (np.bincount(group, v)[sizes > 0] / sizes[sizes > 0] for v in (predicted, observed))
    return x, y
