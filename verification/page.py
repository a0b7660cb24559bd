"""The one page of tables and plots, which needs no other file."""

import io
from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from verification.checks.null import false_claims_by_pair
from verification.features import FEATURES
from verification.outcomes import MET, Outcome, bias, covers, of
from verification.truth import HELD_TO_COVER

PLOTTED = (*HELD_TO_COVER, "reliability", "r2_liability")
N_PAIRS_SHOWN = 10
N_WORST_SHOWN = 3  # of each statistic that has a limit
HOLDS_COLOUR = "#0072b2"
MISSES_COLOUR = "#d55e00"


def render_page(rows: pd.DataFrame, outcomes: Sequence[Outcome], command: str) -> str:
    """Return the page's HTML."""
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    cpu_seconds = of(rows, "cpu_seconds")
    return jinja2.Template(source, autoescape=True).render(
        command=command,
        n_studies=len(cpu_seconds),
        cpu_seconds=cpu_seconds.value.sum(),
        unmet=[outcome for outcome in outcomes if outcome.verdict != MET],
        met=[outcome for outcome in outcomes if outcome.verdict == MET],
        plot=_plot_estimates(rows),
        by_level=_html(_figures_by_level(rows)),
        pairs=_html(false_claims_by_pair(rows).head(N_PAIRS_SHOWN)),
        worst=_html(_worst_studies(rows)),
        held_to_cover=HELD_TO_COVER,
    )


def _html(table: pd.DataFrame) -> str:
    """Return a table as HTML, with its text escaped."""
    return table.to_html(index=False, na_rep="", border=0, float_format="{:.3f}".format)


def _figures_by_level(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rates and biases among the studies that have each level of each feature."""
    pairwise = rows[rows.check.isin(["null", "coverage"])]
    table = []
    for feature in FEATURES:
        for level, of_level in pairwise.groupby(feature):
            figures = {"level": level, "studies": len(of(of_level, "cpu_seconds"))}
            for statistic in ("false_claim", "false_region", "false_inclusion"):
                figures[statistic.replace("_", " ")] = of(of_level, statistic).value.mean()
            for statistic in HELD_TO_COVER:
                figures[f"covers {statistic}"] = covers(of(of_level, statistic)).mean()
            for statistic in ("heritability", "reliability"):
                figures[f"bias of {statistic}"] = bias("", of(of_level, statistic)).figure
            table.append(figures)
    return pd.DataFrame(table)


def _worst_studies(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the studies with the highest values of each statistic that should be near 0."""
    limited = of(rows, "crashed", "refused", "leak", "invariance", "largest_weight")
    highest_first = limited[limited.value > 0].sort_values(["statistic", "value"], ascending=False)
    worst = highest_first.groupby("statistic").head(N_WORST_SHOWN)
    levels = [", ".join(scenario) for scenario in worst[list(FEATURES)].to_numpy()]
    return worst[["statistic", "value", "check", "study", "detail"]].assign(levels=levels)


def _plot_estimates(rows: pd.DataFrame) -> str:
    """Return an SVG with a panel for each statistic, of its estimates against the truth."""
    figure = Figure(figsize=(12, 6), layout="constrained")
    for axes, statistic in zip(figure.subplots(2, 4).flat, PLOTTED, strict=True):
        estimates = of(rows, statistic)
        misses = (estimates.truth < estimates.low) | (estimates.truth > estimates.high)
        colours = [MISSES_COLOUR if is_miss else HOLDS_COLOUR for is_miss in misses]
        axes.scatter(estimates.truth, estimates.value, s=9, c=colours, alpha=0.6, linewidths=0)
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        axes.set(title=statistic, xlabel="Truth", ylabel="Estimate")
    text = io.StringIO()
    figure.savefig(text, format="svg")
    svg = text.getvalue()
    return svg[svg.index("<svg") :]
