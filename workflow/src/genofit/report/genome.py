"""The figure of a model's map along the genome.

On the x axis each chunk is one unit wide. Other lengths are in points.
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from genofit.report import canvas
from genofit.report.canvas import AXIS_HEIGHT, GREY, LETTER_WIDTH, PAGE_WIDTH, PALE
from genofit.report.data import Results, StudyFacts, TraitResults

PANEL_LEFT = 52
PANEL_WIDTH = 460
PANEL_HEIGHT = 72
PANEL_GAP = 24
FEWEST_SLOTS = 12  # a panel has room for this many chunks, or a lone chunk would fill it
NARROWEST_BAND = 2
UNKNOWN_CHROMOSOME = "0"


class SeriesLabel(NamedTuple):
    """The words for one column of a map."""

    name: str  # short enough for an axis
    meaning: str


SERIES_LABELS = {
    "gain": SeriesLabel("R² gained", "How much the chunk predicts on its own"),
    "r2_drop": SeriesLabel("R² lost", "How much worse the prediction is without the chunk"),
    "variance_share": SeriesLabel("Share", "The chunk's share of the genetic variance"),
    "probability": SeriesLabel(
        "Probability", "The probability that the chunk matters more than an average one of its size"
    ),
}


class ChromosomeSpan(NamedTuple):
    """The stretch of the x axis that one chromosome's chunks take."""

    chrom: str
    start: int  # the index of its first chunk
    end: int  # one past that of its last

    @property
    def n_chunks(self) -> int:
        return self.end - self.start


def draw_map(results: Results, trait: TraitResults, model: str) -> Figure:
    """Return the figure of a model's map: a panel for each series, with a bar for each chunk."""
    series = trait.maps[model].series
    threshold = trait.maps[model].threshold
    spans = _chromosome_spans(results.study)
    n_slots = _n_slots(results.study)
    chunk_width = PANEL_WIDTH / n_slots
    colour = canvas.model_style(results.model_names, model)["color"]
    height = AXIS_HEIGHT + len(series) * (PANEL_HEIGHT + PANEL_GAP) + 10
    figure = canvas.new_figure(PAGE_WIDTH, height, trait.name, subtitle=model)
    for index, (column, values) in enumerate(series.items()):
        n_panels_below = len(series) - 1 - index
        bottom = AXIS_HEIGHT + n_panels_below * (PANEL_HEIGHT + PANEL_GAP)
        axes = canvas.add_panel(
            figure, left=PANEL_LEFT, bottom=bottom, width=PANEL_WIDTH, height=PANEL_HEIGHT
        )
        label = SERIES_LABELS[column]
        axes.set(xlim=(0, n_slots), xticks=[], ylabel=label.name)
        axes.text(0, 1.06, label.meaning, transform=axes.transAxes, color=GREY)
        _shade_alternate_chromosomes(axes, spans, chunk_width)
        _add_bars(axes, np.where(np.isfinite(values), values, 0), colour)
        if column == threshold.column:
            _add_threshold(axes, threshold.value)
    lowest_panel = figure.axes[-1]
    if len(spans) == 1:
        _label_chunks(lowest_panel, spans[0])
    else:
        _label_chromosomes(lowest_panel, spans, chunk_width)
    return figure


def chunk_extent(study: StudyFacts) -> tuple[float, float]:
    """Return where the first chunk starts and how wide each is, as shares of the figure's width."""
    return PANEL_LEFT / PAGE_WIDTH, PANEL_WIDTH / _n_slots(study) / PAGE_WIDTH


def _n_slots(study: StudyFacts) -> int:
    """Return the number of chunks for which a panel has room."""
    return max(len(study.chunks), FEWEST_SLOTS)


def _chromosome_spans(study: StudyFacts) -> list[ChromosomeSpan]:
    """Return the span of each run of chunks on one chromosome, in the genome's order."""
    spans = []
    start = 0
    for chrom, chunks in groupby(study.chunks, key=lambda chunk: chunk["chrom"]):
        end = start + len(list(chunks))
        spans.append(ChromosomeSpan(chrom, start, end))
        start = end
    return spans


def _shade_alternate_chromosomes(
    axes: Axes, spans: list[ChromosomeSpan], chunk_width: float
) -> None:
    """Put a pale band behind every second chromosome, unless it would be too narrow to see."""
    corners = []
    for span in spans[1::2]:
        if span.n_chunks * chunk_width >= NARROWEST_BAND:
            corners += [(span.start, 0), (span.start, 1), (span.end, 1), (span.end, 0)]
    if corners:
        full_height = axes.get_xaxis_transform()
        axes.add_artist(PathPatch(Path(corners), color=PALE, linewidth=0, transform=full_height))


def _add_bars(axes: Axes, values: np.ndarray, colour: str) -> None:
    """Draw a bar for each chunk's value, and fit the y axis to them.

    All bars are one stepped shape, whose outline keeps the thinnest visible.
    """
    x = np.repeat(np.arange(len(values) + 1), 2)
    y = np.pad(np.repeat(values, 2), 1)  # the shape starts and ends at 0
    # add_patch would find the limits segment by segment, which is slow.
    axes.add_artist(PathPatch(Path(np.column_stack([x, y])), color=colour, linewidth=0.4))
    axes.axhline(0, color=GREY, linewidth=0.4)
    y_range = np.ptp(y)
    margin = 0.05 * y_range if y_range > 0 else 0.001
    axes.set_ylim(y.min() - margin, y.max() + margin)
    axes.spines["bottom"].set_visible(False)


def _add_threshold(axes: Axes, threshold: float) -> None:
    """Draw a dashed line at the value that a chunk must exceed, and make room for it."""
    axes.axhline(threshold, **canvas.REFERENCE_LINE)
    lowest, highest = axes.get_ylim()
    axes.set_ylim(lowest, max(highest, 1.1 * threshold))
    axes.text(1, 1.06, "dashed: threshold", transform=axes.transAxes, ha="right", color=GREY)


def _label_chunks(axes: Axes, span: ChromosomeSpan) -> None:
    """Label the x axis of a genome of one chromosome with a few round chunk numbers."""
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(span.start, span.end)
    round_numbers = {round(tick) for tick in ticks if 1 <= tick <= span.end}
    chunk_numbers = sorted(round_numbers | {1})
    middles = [chunk_number - 0.5 for chunk_number in chunk_numbers]
    axes.set_xticks(middles, [str(chunk_number) for chunk_number in chunk_numbers])
    if span.chrom == UNKNOWN_CHROMOSOME:
        axes.set_xlabel("Chunk, in the order of the genotype file")
    else:
        axes.set_xlabel(f"Chunk of chromosome {canvas.shortened(span.chrom, 40)}")


def _label_chromosomes(axes: Axes, spans: list[ChromosomeSpan], chunk_width: float) -> None:
    """Write the chromosomes' names below them: the largest first, then others that have room."""
    written: list[tuple[float, float]] = []  # each name's centre and half its width, in points
    for span in sorted(spans, key=lambda span: -span.n_chunks):
        label = canvas.shortened(span.chrom, 16)
        middle = (span.start + span.end) / 2
        centre = middle * chunk_width
        half_width = LETTER_WIDTH * canvas.width_in_letters(label) / 2 + 1.5
        # A name far wider than its chromosome would seem to cover the neighbours too.
        suits_chromosome = span.n_chunks * chunk_width >= half_width / 2
        stays_in_figure = centre + half_width < PAGE_WIDTH - PANEL_LEFT
        overlaps_another = any(
            abs(centre - other_centre) < half_width + other_half_width
            for other_centre, other_half_width in written
        )
        if suits_chromosome and stays_in_figure and not overlaps_another:
            written.append((centre, half_width))
            transform = axes.get_xaxis_transform()
            axes.text(middle, -0.06, label, transform=transform, ha="center", va="top")
    axes.set_xlabel(f"Chunks in order, along {len(spans):,} chromosomes")
