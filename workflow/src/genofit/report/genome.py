"""The figure of a model's map along the genome. Each chunk is one unit wide."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from genofit.report import canvas
from genofit.report.canvas import GREY, LETTER, PAGE_WIDTH, PALE
from genofit.report.data import Results, TraitResults

LEFT, WIDTH, BOTTOM, PANEL, GAP = 52, 460, 31, 72, 24
FEWEST_SLOTS = 12  # or a lone chunk would fill the panel
NARROWEST_BAND = 2
# Each column's name on an axis, and its meaning.
MEANINGS = {
    "gain": ("R² gained", "What the chunk predicts on its own"),
    "r2_drop": ("R² lost", "What is lost without it, given all other chunks"),
    "variance_share": ("Share", "The chunk's share of the genetic variance"),
    "probability": ("Probability", "That this is more than its share of the variants"),
}
Span = tuple[str, int, int]  # a chromosome, its first chunk's place, and one past its last


def draw_chunks(results: Results, trait: TraitResults, model: str) -> Figure:
    scores, spans = trait.chunks[model], list(_spans(results))
    series = scores.series
    height = BOTTOM + len(series) * (PANEL + GAP) + 10
    figure = canvas.new_figure(PAGE_WIDTH, height, trait.name, model)
    colour = canvas.model_look(results.names, model)["color"]
    for level, (name, values) in zip(range(len(series))[::-1], series.items(), strict=True):
        axes = canvas.add_panel(figure, LEFT, BOTTOM + level * (PANEL + GAP), WIDTH, PANEL)
        axes.set(xlim=(0, _slots(results)), xticks=[], ylabel=MEANINGS[name][0])
        axes.text(0, 1.06, MEANINGS[name][1], transform=axes.transAxes, color=GREY)
        _add_bands(axes, spans, WIDTH / _slots(results))
        _add_bars(axes, np.where(np.isfinite(values), values, 0), colour)
    if len(spans) == 1:
        _name_chunks(axes, *spans[0])
    else:
        _name_chromosomes(axes, spans, WIDTH / _slots(results))
    return figure


def chunk_extent(results: Results) -> tuple[float, float]:
    """Where the first chunk starts and how wide each is, as shares of the figure's width."""
    return LEFT / PAGE_WIDTH, WIDTH / _slots(results) / PAGE_WIDTH


def _slots(results: Results) -> int:
    return max(len(results.chunks), FEWEST_SLOTS)


def _spans(results: Results) -> Iterator[Span]:
    start = 0
    for chrom, chunks in groupby(chunk["chrom"] for chunk in results.chunks):
        end = start + len(list(chunks))
        yield chrom, start, end
        start = end


def _add_bands(axes: Axes, spans: list[Span], chunk_width: float) -> None:
    wide = [(a, b) for _, a, b in spans[1::2] if (b - a) * chunk_width >= NARROWEST_BAND]
    if wide:
        outline = Path([corner for a, b in wide for corner in ((a, 0), (a, 1), (b, 1), (b, 0))])
        bands = PathPatch(outline, color=PALE, linewidth=0, transform=axes.get_xaxis_transform())
        axes.add_artist(bands)


def _add_bars(axes: Axes, values: np.ndarray, colour: str) -> None:
    """All bars are one shape, whose outline keeps the thinnest visible."""
    x, y = np.repeat(np.arange(len(values) + 1), 2), np.pad(np.repeat(values, 2), 1)
    # add_patch would find the limits segment by segment, which is slow.
    axes.add_artist(PathPatch(Path(np.column_stack([x, y])), color=colour, linewidth=0.4))
    axes.axhline(0, color=GREY, linewidth=0.4)
    margin = 0.05 * np.ptp(y) or 0.001
    axes.set_ylim(y.min() - margin, y.max() + margin)
    axes.spines["bottom"].set_visible(False)


def _name_chunks(axes: Axes, chrom: str, start: int, end: int) -> None:
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(start, end)
    numbers = sorted({1, *(round(tick) for tick in ticks if 1 <= tick <= end)})
    axes.set_xticks([number - 0.5 for number in numbers], list(map(str, numbers)))
    axes.set_xlabel("Chunk" + f" of chromosome {canvas.shortened(chrom, 40)}" * (chrom != "0"))


def _name_chromosomes(axes: Axes, spans: list[Span], chunk_width: float) -> None:
    """The largest are named first, and the others where there is room."""
    taken: list[tuple[float, float]] = []
    for chrom, start, end in sorted(spans, key=lambda span: span[1] - span[2]):
        label, middle = canvas.shortened(chrom, 16), (start + end) / 2
        x, half = middle * chunk_width, LETTER * canvas.letters(label) / 2 + 1.5
        # A name far wider than its chromosome would seem to cover the neighbours too.
        fits = (end - start) * chunk_width >= half / 2 and x + half < WIDTH + 6
        if fits and all(abs(x - other) >= half + room for other, room in taken):
            taken.append((x, half))
            axes.text(
                middle, -0.06, label, transform=axes.get_xaxis_transform(), ha="center", va="top"
            )
    axes.set_xlabel(f"Chunks in order, along {len(spans):,} chromosomes")
