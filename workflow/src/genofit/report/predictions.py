"""Figures of held-out predictions: against the observed values, or as ROC and calibration curves.

Lengths are in points.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from genofit.report import canvas
from genofit.report.canvas import AXIS_HEIGHT, GREY, LINE_HEIGHT, REFERENCE_LINE
from genofit.report.data import HeldOut, Results, TraitResults
from genofit.report.words import number

PANEL_LEFT = 46
SCATTER_WIDTH = 170  # a third of the page
SCATTER_HEIGHT = 177
SCATTER_PANEL = 114
CURVES_WIDTH = 250  # half of the page
CURVES_HEIGHT = 206  # without the legend
CURVES_PANEL = 150

CROWDED_DOTS = 500  # from this many, dots are smaller and fainter
FEWEST_CELLS = 16  # along each side of a density plot
MOST_CELLS = 48
N_SHADES = 8
PIXELS_PER_CELL = 6

ROC_POINTS = 150  # roughly; half at cases and half at controls

FEWEST_CALIBRATION_GROUPS = 4
MOST_CALIBRATION_GROUPS = 10
RECORDS_PER_GROUP = 20  # the least that a further group needs
WIDEST_GROUP = 0.2  # in predicted probability


def draw_scatter(
    results: Results, trait: TraitResults, model: str, held_out: HeldOut, most_dots: int
) -> Figure:
    """Return a model's plot of observed against predicted values, as shaded cells if many."""
    is_predicted = np.isfinite(held_out.predicted)
    observed = held_out.observed[is_predicted]
    predicted = held_out.predicted[is_predicted]
    all_values = np.concatenate([held_out.observed, predicted])
    margin = 0.04 * np.ptp(all_values)
    limits = (all_values.min() - margin, all_values.max() + margin)

    figure = canvas.new_figure(SCATTER_WIDTH, SCATTER_HEIGHT, trait.name, subtitle=model)
    axes = canvas.add_panel(
        figure, left=PANEL_LEFT, bottom=AXIS_HEIGHT, width=SCATTER_PANEL, height=SCATTER_PANEL
    )
    colour = canvas.model_style(results.model_names, model)["color"]
    if len(observed) > most_dots:
        _add_density(axes, x=predicted, y=observed, limits=limits, colour=colour)
    elif len(observed) >= CROWDED_DOTS:
        axes.plot(predicted, observed, "o", color=colour, markersize=1.9, alpha=0.35)
    else:
        axes.plot(predicted, observed, "o", color=colour, markersize=2.6, alpha=0.55)
    axes.plot(limits, limits, **REFERENCE_LINE)

    row = next(row for row in trait.ranked if row["model"] == model)
    metrics = f"R² {number(row['r2'])}, slope {number(row['slope'], 2)}"
    axes.text(1, 1.04, metrics, transform=axes.transAxes, ha="right", color=GREY)
    axes.set(xlim=limits, ylim=limits, xlabel="Predicted", ylabel="Observed")
    axes.locator_params(nbins=4)
    return figure


def _add_density(
    axes: Axes, x: np.ndarray, y: np.ndarray, limits: tuple[float, float], colour: str
) -> None:
    """Draw points within `limits` as square cells, shaded by the logarithm of their counts."""
    n_cells = int(np.clip(2 * np.sqrt(len(x)), FEWEST_CELLS, MOST_CELLS))
    columns = ((x - limits[0]) / np.ptp(limits) * n_cells).astype(int)
    rows = ((y - limits[0]) / np.ptp(limits) * n_cells).astype(int)
    counts = np.bincount(rows * n_cells + columns, minlength=n_cells**2).reshape(n_cells, n_cells)
    highest_count = counts.max()
    darkness = np.log(np.maximum(counts, 1)) / np.log(max(highest_count, 2))
    shades = LinearSegmentedColormap.from_list("", [(colour, 0.15), colour], N_SHADES)
    image = shades(darkness, bytes=True)
    image[counts == 0] = 0  # transparent
    # Some viewers blur an image as they enlarge it.
    image = image.repeat(PIXELS_PER_CELL, axis=0).repeat(PIXELS_PER_CELL, axis=1)
    axes.imshow(image, extent=(*limits, *limits), origin="lower", interpolation="none")
    note = f"{highest_count:,} in the darkest cell"
    axes.text(1, 0.03, note, transform=axes.transAxes, ha="right", color=GREY, size=7)


def draw_roc(results: Results, trait: TraitResults, held_out: Mapping[str, HeldOut]) -> Figure:
    """Return the figure of each model's ROC curve, with its AUC in the legend."""
    figure, axes = _square_with_diagonal(trait, subtitle="ROC curve")
    legend = []
    for row in trait.ranked:
        model = row["model"]
        if model not in held_out:
            continue
        false_rate, true_rate = roc_curve(held_out[model].observed, held_out[model].predicted)
        colour = canvas.model_style(results.model_names, model)["color"]
        [line] = axes.plot(false_rate, true_rate, color=colour)
        legend.append((line, f"{canvas.model_label(model)}: AUC {number(row['auc_full'])}"))
    best = trait.ranked[0]
    pairs = held_out.get(best["model"])
    if pairs and pairs.covariates_alone is not None:
        [line] = axes.plot(*roc_curve(pairs.observed, pairs.covariates_alone), color=GREY, ls=":")
        legend.append((line, f"covariates alone: AUC {number(best['auc_covariates'])}"))
    canvas.add_legend_above(axes, legend, height=1.03)
    axes.set(xlim=(-0.02, 1.02), xlabel="False positive rate")
    axes.set(ylim=(-0.02, 1.02), ylabel="True positive rate")
    return figure


def draw_calibration(
    results: Results, trait: TraitResults, held_out: Mapping[str, HeldOut]
) -> Figure:
    """Return the figure of each model's calibration curve, with its Brier score in the legend."""
    figure, axes = _square_with_diagonal(trait, subtitle="calibration")
    legend = []
    highest_value = 0.001
    for row in trait.ranked:
        model = row["model"]
        if model not in held_out:
            continue
        predicted, observed = calibration(held_out[model].observed, held_out[model].predicted)
        style = canvas.model_style(results.model_names, model)
        [line] = axes.plot(predicted, observed, linewidth=0.9, markersize=3.5, **style)
        legend.append((line, f"{canvas.model_label(model)}: Brier score {number(row['brier'])}"))
        highest_value = max(highest_value, *predicted, *observed)
    canvas.add_legend_above(axes, legend, height=1.03)
    # The axes end near the highest value, so that a rare disease fills the panel too.
    limits = (-0.02 * highest_value, min(1.08 * highest_value, 1.02))
    axes.set(xlim=limits, xlabel="Predicted probability")
    axes.set(ylim=limits, ylabel="Observed share of cases")
    return figure


def _square_with_diagonal(trait: TraitResults, subtitle: str) -> tuple[Figure, Axes]:
    """Return a figure and its square panel, with a dashed diagonal and room for a legend above."""
    height = CURVES_HEIGHT + LINE_HEIGHT * (len(trait.ranked) + 1)  # one for the covariates
    figure = canvas.new_figure(CURVES_WIDTH, height, trait.name, subtitle=subtitle)
    axes = canvas.add_panel(
        figure, left=PANEL_LEFT, bottom=AXIS_HEIGHT, width=CURVES_PANEL, height=CURVES_PANEL
    )
    axes.plot([0, 1], [0, 1], **REFERENCE_LINE)
    axes.locator_params(nbins=6)
    return figure, axes


def roc_curve(observed: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the false and the true positive rates, from (0, 0) to (1, 1). A case is observed as 1.

    The thresholds are spread evenly over the cases, and over the controls, so that a short curve
    is right even where one of them is rare.
    """
    of_controls = np.sort(predicted[observed == 0])
    of_cases = np.sort(predicted[observed == 1])
    candidates = np.concatenate([_thinned(of_controls), _thinned(of_cases), [np.inf]])
    thresholds = np.unique(candidates)[::-1]
    false_positive_rate = 1 - np.searchsorted(of_controls, thresholds) / len(of_controls)
    true_positive_rate = 1 - np.searchsorted(of_cases, thresholds) / len(of_cases)
    return false_positive_rate, true_positive_rate


def _thinned(values: np.ndarray) -> np.ndarray:
    """Return evenly spaced entries, from the first, for about half of a ROC curve's points."""
    stride = max(1, 2 * len(values) // ROC_POINTS)
    return values[::stride]


def calibration(observed: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean predicted and the mean observed value in groups of similar predictions."""
    group = np.searchsorted(_calibration_boundaries(predicted), predicted)  # ties share a group
    sizes = np.bincount(group)
    is_filled = sizes > 0
    mean_predicted = np.bincount(group, weights=predicted)[is_filled] / sizes[is_filled]
    mean_observed = np.bincount(group, weights=observed)[is_filled] / sizes[is_filled]
    return mean_predicted, mean_observed


def _calibration_boundaries(predicted: np.ndarray) -> np.ndarray:
    """Return the rising probabilities at which one calibration group ends and the next begins.

    They are quantiles. Where probabilities crowd at 0 or 1, so would the quantiles, and so a group
    wider than `WIDEST_GROUP` is cut into equal pieces.
    """
    n_groups = len(predicted) // RECORDS_PER_GROUP
    n_groups = int(np.clip(n_groups, FEWEST_CALIBRATION_GROUPS, MOST_CALIBRATION_GROUPS))
    quantiles = np.quantile(predicted, np.linspace(0, 1, n_groups + 1))
    upper_ends = []
    for low, high in pairwise(quantiles):
        n_pieces = 1 + int((high - low) / WIDEST_GROUP)
        upper_ends.append(np.linspace(low, high, n_pieces + 1)[1:])
    return np.concatenate(upper_ends)[:-1]
