"""Step: write the report and its figures."""

import json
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
from genofit.steps.plan import BENCHMARK, MATCHES, Plan
from genofit.study.saved import Selection
from genofit.tsv import read_rows

TEXT_COLUMNS = ("model", "trait", "split", "cohort", "chrom")
NO_FACTS: Row = defaultdict(dict, n_samples=0, n_variants=0, chunks=[])  # of a run that only scores
PACKAGES = "genofit snakemake numpy scipy numba zarr dask dask-ml scikit-learn matplotlib"


def write_report(job: Job) -> None:
    plan, selection = job.plan, job.selection()
    results, figures = _results(plan, selection), {}
    stems = {model.name: model.stem for model in plan.models.values()}
    for trait in progress(results.traits, len(results.traits), "Drawing traits"):
        figures[trait.name] = draw_figures(results, trait, _held_out(plan, selection, trait.name))
        for (kind, model), svg in figures[trait.name].items():
            name = f"{kind}.{stems[model]}.svg" if model else f"{kind}.svg"
            with atomic(plan.path("figures", plan.figures[trait.name], name), "w") as file:
                file.write(svg)
    with atomic(plan.path("report.html"), "w") as page:
        page.writelines(render_page(results, figures))


def _results(plan: Plan, selection: Selection) -> Results:
    facts, study = (selection.facts, selection.study_facts) if plan.models else (NO_FACTS, NO_FACTS)
    summary, chromosomes = _by_trait(plan, "summary"), _by_trait(plan, "chromosomes")
    kinds, chunks = dict(study["traits"]), _chunk_scores(plan)
    for name, rows in summary.items():  # of `trained` models
        kinds.setdefault(name, {"binary": not np.isnan(rows[0]["auc"]), "case": None})
    traits = [
        TraitResults(
            name, kind["binary"], kind["case"], summary[name], chromosomes[name], chunks[name]
        )
        for name, kind in kinds.items()
    ]
    return Results(
        config=plan.config,
        traits=traits,
        n_samples=facts["n_samples"],
        n_variants=facts["n_variants"],
        n_folds=len(study["folds"]),
        n_test=int(selection.splits.is_test.sum()) if plan.models else 0,
        covariates=[term["name"] for term in study["encoding"]],
        chunks=facts["chunks"],
        excluded=facts["excluded"],
        matches={
            target.name: read_json(plan.folder("match_cohort", target.stem) / MATCHES)["counts"]
            for target in plan.targets.values()
        },
        jobs=list(_jobs(plan)),
        warnings=plan.all_warnings(),
        versions={name: version(name) for name in PACKAGES.split()}
        | {"Python": platform.python_version()},
    )


def _rows(plan: Plan, table: str) -> Iterator[dict[str, str]]:
    """The page is made from the published tables, so that the two cannot differ."""
    return read_rows(plan.table(table))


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
    if not any(trait in model.traits for model in plan.models.values()):
        return HeldOut(np.empty(0), {})
    rows = selection.splits.training_rows(values := selection.trait(trait).values)
    predicted = {
        model.name: load_arrays(plan.result(model, trait, ".npz"), "predicted")[0][rows]
        for model in plan.predicting_models
        if trait in model.traits
    }
    return HeldOut(values[rows], predicted)


def _jobs(plan: Plan) -> Iterator[Row]:
    """From Snakemake's benchmarks, where they are still there."""
    for stage in plan.stages.values():
        for name in stage.names(last_links=False) if stage.step != "write_report" else ():
            path = plan.log(stage.step, stage.stem, stage.key, name, suffix=BENCHMARK)
            for line in path.read_bytes().splitlines()[:1] if path.exists() else ():
                record = json.loads(line)
                figures = {
                    "seconds": record["s"],
                    "peak_mb": np.nan_to_num(_number(record["max_rss"])),
                }
                yield {"step": stage.step, "stem": stage.stem, **figures}
