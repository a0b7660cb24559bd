"""Figures of R² with intervals: by model, and by chromosome."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory

from genofit.report import canvas
from genofit.report.canvas import GREY, LETTER, LINE, PAGE_WIDTH, REFERENCE, shortened
from genofit.report.data import Results, Row, TraitResults
from genofit.report.words import number, split_name

MOST_CHROMOSOMES = 40
MODELS_WIDTH, ROW = 320, 15
BASELINE = "covariates alone"


def draw_models(results: Results, trait: TraitResults) -> Figure:
    n_rows = len(trait.summary) + len(trait.splits) * (1 + results.has_covariates)
    names = [shortened(row["model"], canvas.MOST_KEY_LETTERS) for row in trait.summary]
    left = 20 + LETTER * max(map(canvas.letters, names + [BASELINE] * results.has_covariates))
    left = max(left, 70)  # a heading may reach into the panel, but not far
    figure = canvas.new_figure(MODELS_WIDTH, 50 + ROW * n_rows, trait.name)
    axes = canvas.add_panel(figure, left, 31, MODELS_WIDTH - left - 44, ROW * n_rows)
    by_row = blended_transform_factory(figure.transFigure, axes.transData)

    def write(text: str, x: float, y: float, **look: Any) -> None:
        figure.text(x / MODELS_WIDTH, y, text, transform=by_row, va="center_baseline", **look)

    y = 0
    for split, rows in trait.splits.items():
        write(shortened(split_name(*split), 50), 4, y, color=GREY, style="italic")
        first = y + 1
        for row in rows:
            y += 1
            look = canvas.model_look(results.names, row["model"])
            axes.plot([row["r2_low"], row["r2_high"]], [y, y], color=look["color"])
            axes.plot(row["r2"], y, **look)
            write(shortened(row["model"], canvas.MOST_KEY_LETTERS), 12, y)
            write(number(row["r2"]), MODELS_WIDTH - 4, y, ha="right")
        if results.has_covariates:
            y, baseline = y + 1, rows[0]["r2_covariates"]
            axes.plot([baseline] * 2, [first - 0.5, y], **REFERENCE)
            axes.plot(baseline, y, color=GREY, marker="o")
            write(BASELINE, 12, y, color=GREY)
            write(number(baseline), MODELS_WIDTH - 4, y, ha="right", color=GREY)
        y += 1
    axes.axvline(0, color="#c8c8c8", linewidth=0.6, zorder=0)
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.set(ylim=(n_rows - 0.4, -0.4), yticks=[], xlabel="Held-out R², with 95% interval")
    axes.spines["left"].set_visible(False)
    return figure


def draw_chromosomes(results: Results, trait: TraitResults) -> Figure:
    shown = _strongest(results, trait.chromosomes)
    models = list(dict.fromkeys(row["model"] for row in trait.chromosomes))
    labels, width = [shortened(name, 16) for name in shown], PAGE_WIDTH - 58
    longest = LETTER * max(map(canvas.letters, labels))
    upright = longest > 0.9 * width / len(shown)
    bottom = 23 + (longest if upright else 8)
    key_columns = 4 if max(map(canvas.letters, models)) <= len(BASELINE) else 3
    key_rows = math.ceil((len(models) + results.has_covariates) / key_columns)
    figure = canvas.new_figure(PAGE_WIDTH, bottom + 124 + LINE * key_rows, trait.name)
    axes = canvas.add_panel(figure, 52, bottom, width, 100)
    key = []
    step = min(0.55 / len(models), len(shown) / 70)
    for rank, model in enumerate(models):
        own = {row["chrom"]: row for row in trait.chromosomes if row["model"] == model}
        r2, low, high = ([own[c][name] for c in shown] for name in ("r2", "r2_low", "r2_high"))
        x = np.arange(len(shown)) + step * (rank - (len(models) - 1) / 2)
        look = canvas.model_look(results.names, model)
        axes.plot(canvas.separated(x, x), canvas.separated(low, high), color=look["color"], lw=0.9)
        [dots] = axes.plot(x, r2, linestyle="none", markersize=3.5, **look)
        key.append((dots, shortened(model, canvas.MOST_KEY_LETTERS)))
    baseline = trait.ranked[0]["r2_covariates"]
    [line] = axes.plot([-0.5, len(shown) - 0.5], [baseline] * 2, zorder=0, **REFERENCE)
    key += [(line, BASELINE)] * results.has_covariates
    canvas.add_key(axes, key, loc="lower left", bbox_to_anchor=(0, 1.04), ncols=key_columns)
    _name_places(axes, labels, upright)
    of_all = f" (the {len(shown)} of {len(results.chromosomes):,} with the highest R²)"
    axes.set_xlabel("Chromosome" + of_all * (len(shown) < len(results.chromosomes)))
    axes.xaxis.set_label_coords(0.5, (13 - bottom) / 100)
    axes.set(xlim=(-0.5, len(shown) - 0.5), xticks=[], ylabel="Held-out R²")
    return figure


def _strongest(results: Results, rows: list[Row]) -> list[str]:
    """In the genome's order."""
    ranked = np.argsort([-row["r2"] for row in rows], kind="stable")
    best = list(dict.fromkeys(rows[place]["chrom"] for place in ranked))[:MOST_CHROMOSOMES]
    return sorted(best, key=results.chromosomes.index)


def _name_places(axes: Axes, labels: list[str], upright: bool) -> None:
    """Plain text is several times quicker to draw than ticks."""
    look: dict[str, Any] = {"ha": "center", "va": "top"}
    if upright:
        look = {"ha": "right", "va": "center", "rotation": 90, "rotation_mode": "anchor"}
    for x, label in enumerate(labels):
        axes.text(x, -0.04, label, transform=axes.get_xaxis_transform(), **look)
