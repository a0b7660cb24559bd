"""The figures' common style, and their layout. Lengths are in points.

Nothing is laid out automatically, as that would draw each figure twice.
"""

import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

PAGE_WIDTH = 518  # 183 mm: two columns of a journal
LETTER = 4.6  # a generous mean width
LINE = 11
INK, GREY, PALE = "#222222", "#6b6b6b", "#f1f1f1"
# Okabe and Ito's colours, which stay distinct to colour-blind readers. Shapes serve print in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
SHAPES = "osD^v"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": (0, (4, 3))}
MOST_KEY_LETTERS = 24
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a trait may be named $x$
    "text.color": INK,
    "font.family": "DejaVu Sans",  # comes with matplotlib, and only measures the text
    "font.size": 8,
    "axes.facecolor": "none",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0,
    "lines.solid_capstyle": "butt",
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0,
    "legend.handletextpad": 0.3,
    "legend.labelspacing": 0.35,
} | {
    f"{axis}tick.{key}": value
    for axis in "xy"
    for key, value in (("color", GREY), ("labelcolor", INK), ("major.size", 2.5))
}


@contextmanager
def style() -> Iterator[None]:
    """Figures are built and drawn within this, whatever the user's matplotlibrc says."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        # Text stays text, so the viewer's fonts supply what matplotlib's lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def new_figure(width: float, height: float, *names: str) -> Figure:
    """`names` make up its title."""
    figure = Figure(figsize=(width / 72, height / 72), dpi=72)
    room = (width - 8) / 1.15 / LETTER
    last = [shortened(name, room / 3) for name in names[1:]]
    first = shortened(names[0], room - sum(letters(name) + 3 for name in last))
    title = " · ".join([first, *last])
    figure.text(4 / width, 1 - 12 / height, title, weight="bold", size=9)
    return figure


def add_panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches() * 72
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.xaxis.set_label_coords(0.5, -18 / height)
    axes.yaxis.set_label_coords((13 - left) / width, 0.5)
    axes.yaxis.get_offset_text().set(ha="right", x=-4 / width)  # such as 1e−5
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    return axes


def model_look(models: Sequence[str], model: str) -> dict[str, Any]:
    place = models.index(model)
    return {"color": COLOURS[place % len(COLOURS)], "marker": SHAPES[place % len(SHAPES)]}


def add_key(axes: Axes, entries: Sequence[tuple[Line2D, str]], **place: Any) -> None:
    # matplotlib leaves out a label that starts with an underscore.
    axes.legend([line for line, _ in entries], [f" {label}" for _, label in entries], **place)


def separated(starts: Any, ends: Any) -> np.ndarray:
    """One coordinate of many segments, so that they make one line with gaps."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def letters(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def shortened(text: str, most: float) -> str:
    """Cut in the middle, as names of one kind often differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if letters(text) <= most:
        return text
    half = max(1, int((most - 1) * len(text) / letters(text)) // 2)
    return f"{text[:half]}…{text[-half:]}"
