"""Which figures a trait gets."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from genofit.files import digest
from genofit.report import accuracy, canvas, genome, predictions
from genofit.report.data import HeldOut, Results, TraitResults
from genofit.report.svg import to_svg

Key = tuple[str, str]  # the kind of figure, and its model; "" if it shows them all
# A dot takes about 100 bytes. Beyond these, samples are counted in cells.
MOST_DOTS_IN_FIGURE, MOST_DOTS_IN_PAGE = 2500, 15_000


def draw_figures(
    results: Results, trait: TraitResults, held_out: dict[str, HeldOut]
) -> dict[Key, str]:
    """Each as SVG."""
    with canvas.style():
        figures = _figures(results, trait, held_out)
        return {key: to_svg(figure, digest(trait.name, key)) for key, figure in figures}


def _figures(
    results: Results, trait: TraitResults, held_out: dict[str, HeldOut]
) -> Iterator[tuple[Key, Figure]]:
    for model in trait.chunks:
        yield ("chunks", model), genome.draw_chunks(results, trait, model)
    if not trait.summary:
        return
    yield ("models", ""), accuracy.draw_models(results, trait)
    if trait.chromosomes and results.n_folds and len(results.chromosomes) > 1:
        yield ("chromosomes", ""), accuracy.draw_chromosomes(results, trait)
    if not held_out:
        return
    if trait.binary:
        yield ("roc", ""), predictions.draw_roc(results, trait, held_out)
        yield ("calibration", ""), predictions.draw_calibration(results, trait, held_out)
        return
    scatters = sum(len(each.ranked) for each in results.traits if not each.binary)
    dots = min(MOST_DOTS_IN_FIGURE, MOST_DOTS_IN_PAGE // scatters)
    for model, own in held_out.items():
        yield (
            ("predictions", model),
            predictions.draw_scatter(results, trait, own, model, dots),
        )
