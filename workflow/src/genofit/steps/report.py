"""Step: write the report and its figures."""

import platform
from array import array
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from genofit.files import atomic, load_arrays, read_json
from genofit.progress import progress
from genofit.report.data import ChunkScores, HeldOut, Results, Row, TraitResults
from genofit.report.figures import draw_figures
from genofit.report.page import render_page
from genofit.steps.job import Job
from genofit.steps.plan import MATCH_COUNTS, Plan
from genofit.study.saved import Selection
from genofit.tsv import read_rows

TEXT_COLUMNS = ("model", "trait", "split", "cohort", "chrom")
PACKAGES = "genofit snakemake numpy scipy numba zarr dask dask-ml scikit-learn matplotlib"


def write_report(job: Job) -> None:
    plan, selection = job.plan, job.selection()
    results, figures = _results(plan, selection), {}
    stems = {model.name: model.stem for model in plan.models.values()}
    for trait in progress(results.traits, len(results.traits), "Drawing traits"):
        figures[trait.name] = draw_figures(results, trait, _held_out(plan, selection, trait.name))
        for (kind, model), svg in figures[trait.name].items():
            name = f"{kind}.{stems[model]}.svg" if model else f"{kind}.svg"
            with atomic(plan.path("figures", plan.trait_stems[trait.name], name), "w") as file:
                file.write(svg)
    with atomic(plan.path("report.html"), "w") as page:
        page.writelines(render_page(results, figures))


def _results(plan: Plan, selection: Selection) -> Results:
    facts, chunks = selection.facts, _chunk_scores(plan)
    summary, chromosomes = _by_trait(plan, "summary"), _by_trait(plan, "chromosomes")
    traits = [
        TraitResults(
            name,
            kind["binary"],
            kind["case"],
            summary=summary[name],
            chromosomes=chromosomes[name],
            chunks=chunks[name],
        )
        for name, kind in facts["traits"].items()
    ]
    return Results(
        config=plan.config,
        traits=traits,
        n_samples=facts["n_samples"],
        n_variants=facts["n_variants"],
        n_folds=len(facts["folds"]),
        n_test=int(selection.arrays("is_test")[0].sum()),
        covariates=[term["name"] for term in facts["encoding"]],
        chunks=facts["chunks"],
        excluded=facts["excluded"],
        matches={
            target.name: read_json(plan.work(target.folder, MATCH_COUNTS))
            for target in plan.targets.values()
        },
        jobs=_jobs(plan),
        versions={name: version(name) for name in PACKAGES.split()}
        | {"Python": platform.python_version()},
    )


def _rows(plan: Plan, table: str) -> Iterator[dict[str, str]]:
    """The page is made from the published tables, so that the two cannot differ."""
    return read_rows(plan.path("r2", f"{table}.tsv"))


def _number(text: str) -> float:
    return np.nan if text == "NA" else float(text)


def _by_trait(plan: Plan, table: str) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in _rows(plan, table):
        found[row["trait"]].append({name: _parsed(name, text) for name, text in row.items()})
    return found


def _parsed(column: str, text: str) -> str | float:
    if column in TEXT_COLUMNS:
        return text
    return int(text) if column.startswith("n_") else _number(text)


def _chunk_scores(plan: Plan) -> dict[str, dict[str, ChunkScores]]:
    """By trait and model. This table may have 100,000s of rows, so only two columns are kept."""
    pairs: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
    for row in _rows(plan, "chunks"):
        pairs[row["trait"], row["model"]].extend((_number(row["gain"]), _number(row["r2_drop"])))
    found: dict[str, dict[str, ChunkScores]] = defaultdict(dict)
    for (trait, model), values in pairs.items():
        found[trait][model] = ChunkScores(np.array(values[::2]), np.array(values[1::2]))
    return found


def _held_out(plan: Plan, selection: Selection, trait: str) -> HeldOut:
    """Not through `study` or `load_prediction`, which hold all covariates, and all weights."""
    values, [fold] = selection.trait(trait).values, selection.arrays("fold")
    rows = ~np.isnan(values) & (fold < len(selection.facts["folds"]))
    predicted = {
        model.name: load_arrays(plan.trait_file(model, trait, ".npz"), "predicted")[0][rows]
        for model in plan.genome_wide_models
        if trait in model.traits
    }
    return HeldOut(values[rows], predicted)


def _jobs(plan: Plan) -> list[Row]:
    """In the order in which they run. The plan leaves out a conversion that was done earlier."""
    places = {name: place for place, name in enumerate(plan.jobs)}
    places["aggregate_r2"] = len(places)
    return sorted(
        plan.records(), key=lambda job: places.get(f"{job['step']}/{job['stem']}".rstrip("/"), -1)
    )
