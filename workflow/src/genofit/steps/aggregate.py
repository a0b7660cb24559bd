"""Step: gather every model's rows into the tables of the whole run."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit import outputs
from genofit.files import load_arrays, read_json, write_json
from genofit.models.chunked.chunk_file import read_index
from genofit.models.registry import method_of
from genofit.notices import warn
from genofit.outputs import OutputTable, Row
from genofit.steps.job import Job
from genofit.steps.plan import COMBINING_PART, EVALUATIONS, FULL_SUMMARY, Model, Plan
from genofit.steps.results import load_pairs


class ResultFiles(NamedTuple):
    """The JSON files that hold one model's rows of the tables, for one trait in one cohort."""

    model: str
    trait: str
    cohort: str | None  # None for the run's own samples
    paths: Sequence[Path]  # one for each repeat of cross-validation

    def rows_by_repeat(self, table: OutputTable) -> list[list[Row]]:
        """Return the rows saved under the table's name, for each repeat that the table uses."""
        labels = {"model": self.model, "trait": self.trait, "cohort": self.cohort}
        rows_by_repeat = []
        for path in table.repeats_used(self.paths):
            saved_rows = read_json(path).get(table.name, [])
            rows_by_repeat.append([labels | row for row in saved_rows])
        return rows_by_repeat


class FinishedRun:
    """What the earlier steps have left, from which the tables' rows are gathered."""

    def __init__(self, job: Job) -> None:
        self.plan = job.plan
        self.results = list(all_result_files(job.plan))
        self.selection = job.selection()
        # A run that only scores cohorts has selected no variants.
        selection_facts = self.selection.facts if job.plan.models else {}
        self.chunks: list[Row] = selection_facts.get("chunks", [])
        self.n_variants: int | None = selection_facts.get("n_variants")

    @cached_property
    def summary(self) -> list[Row]:
        """The rows of the summary table, with the further values that only the report shows."""
        rows = []
        for result in self.results:
            for row in _summary_rows(result):
                # The row of a scored cohort has its own count: of the variants that matched.
                rows.append({"n_variants": self.n_variants} | row)
        return rows


def aggregate_r2(job: Job) -> None:
    """Write every table of `RUN_TABLES`, and save the summary's rows in full for the report."""
    run = FinishedRun(job)
    for table in outputs.RUN_TABLES:
        if table.name in ROW_SOURCES:
            rows = ROW_SOURCES[table.name](run)
        else:
            rows = _saved_rows(run, table)
        table.write_rows(job.plan.path(table.path), rows)
    for path in job.plan.combining_tables():
        outputs.COMBINING.write_rows(path, _combining_rows(job.plan))
    write_json(job.draft / FULL_SUMMARY, run.summary)


def _combining_rows(plan: Plan) -> Iterator[Row]:
    """Yield the parents' combining abilities by each model, then those in each scored cohort."""
    folders = [plan.folder("write_model", model.stem) for model in plan.predicting_models]
    folders += [plan.folder("write_scores", cohort_stem) for cohort_stem in plan.targets]
    for folder in folders:
        for path in sorted(folder.glob(COMBINING_PART.format("*"))):
            yield from read_json(path)


def all_result_files(plan: Plan) -> Iterator[ResultFiles]:
    """Yield the results of each fitted model and trait, then those in each scored cohort."""
    for model in plan.predicting_models:
        for trait in model.traits:
            paths = [plan.result(repeat, trait, ".json") for repeat in plan.repeats_of(model)]
            yield ResultFiles(model.name, trait, None, paths)
    for cohort_stem in plan.targets:
        folder = plan.folder("write_scores", cohort_stem)
        for model_name, trait, cohort, file_names in read_json(folder / EVALUATIONS):
            yield ResultFiles(model_name, trait, cohort, [folder / name for name in file_names])


def _saved_rows(run: FinishedRun, table: OutputTable) -> Iterator[Row]:
    """Yield the rows that the models saved under a table's name, with their repeats combined."""
    for result in run.results:
        yield from table.combine_repeats(result.rows_by_repeat(table))


def _summary_rows(result: ResultFiles) -> Iterator[Row]:
    """Yield a result's summary row for each split, with the SD of R² over any repeats."""
    rows_by_repeat = result.rows_by_repeat(outputs.SUMMARY)
    for index, row in enumerate(outputs.SUMMARY.combine_repeats(rows_by_repeat)):
        if len(rows_by_repeat) > 1 and row["split"] == "cv":
            r2_by_repeat = [rows[index]["r2"] for rows in rows_by_repeat]
            row["r2_repeat_sd"] = float(np.std(r2_by_repeat, ddof=1))
        yield row


def _comparison_rows(run: FinishedRun) -> Iterator[Row]:
    """Yield a row for each two models that were evaluated on the same trait, split and cohort."""
    rivals: dict[tuple[str, str, str | None], list[ResultFiles]] = defaultdict(list)
    for result in run.results:
        for row in read_json(result.paths[0])[outputs.SUMMARY.name]:
            rivals[result.trait, row["split"], result.cohort].append(result)
    for (trait, split, cohort), results in rivals.items():
        if len(results) > 1:
            for row in _differences_in_r2(results, split):
                yield {"trait": trait, "split": split, "cohort": cohort} | row


def _differences_in_r2(results: Sequence[ResultFiles], split: str) -> list[Row]:
    """Return the paired difference in R² of each two models in a split, averaged over repeats."""
    from genofit.evaluation.comparison import compare  # SciPy is slow to import

    is_cross_validation = split == "cv"
    rows_by_repeat = []
    for repeat in outputs.COMPARISONS.repeats_used(range(len(results[0].paths))):
        predictions = {result.model: load_pairs(result.paths[repeat], split) for result in results}
        rows_by_repeat.append(list(compare(predictions, is_cross_validation)))
    return outputs.COMPARISONS.combine_repeats(rows_by_repeat)


def _region_rows(run: FinishedRun) -> Iterator[Row]:
    """Yield each chunk's share of the genetic variance, for the models that saved such a map."""
    for model in run.plan.predicting_models:
        for trait in model.traits:
            [regions] = load_arrays(run.plan.result(model, trait, ".npz"), "regions")  # chunks × 2
            if regions is None:
                continue
            for chunk, (share, probability) in zip(run.chunks, regions.tolist(), strict=False):
                yield {
                    "model": model.name,
                    "trait": trait,
                    **chunk,
                    "variance_share": share,
                    "probability": probability,
                }


def _interaction_rows(run: FinishedRun) -> Iterator[Row]:
    """Yield each pair that interacts and each locus with dominance, with its variants' labels."""
    rows = list(_saved_rows(run, outputs.INTERACTIONS))
    if not rows:
        return
    labels = run.selection.labels_by_kept_index({i for row in rows for i in row["variants"]})
    for row in rows:
        first, second = row["variants"]
        if first == second:
            yield row | labels[first] | {"kind": "dominance"}
        else:
            of_other = {f"other_{name}": value for name, value in labels[second].items()}
            yield row | labels[first] | of_other | {"kind": "pair"}


def _chunk_rows(run: FinishedRun) -> Iterator[Row]:
    """Yield the metrics of each chunk and trait, for the models that fit each chunk on its own."""
    plan = run.plan
    for model in plan.models.values():
        if not model.per_chunk:
            continue
        repeats = outputs.CHUNKS.repeats_used(plan.repeats_of(model))
        metrics_by_repeat = [_chunk_metrics(plan, repeat, len(run.chunks)) for repeat in repeats]
        for trait in model.traits:
            # Each trait's rows are dropped once they are written, as there may be many.
            rows_by_repeat = [by_trait.pop(trait) for by_trait in metrics_by_repeat]
            rows = outputs.CHUNKS.combine_repeats(rows_by_repeat)
            for chunk, row in zip(run.chunks, rows, strict=True):
                yield {"model": model.name, "trait": trait, **chunk, **row}
            _warn_of_unconverged_fits(plan, model, trait, rows)


def _chunk_metrics(plan: Plan, model: Model, n_chunks: int) -> dict[str, list[Row]]:
    """Return, for each trait, a row of metrics for each chunk, from one repeat of a model."""
    rows_by_trait: dict[str, list[Row]] = {trait: [] for trait in model.traits}
    for path in plan.chunk_files(model, n_chunks):
        for trait, entry in read_index(path).items():
            chosen = entry["chosen"]
            if chosen:
                chosen = json.dumps(chosen, ensure_ascii=False)
            row = entry["scores"] | {"chosen": chosen, "unconverged": entry["unconverged"]}
            rows_by_trait[trait].append(row)
    if model.predicts:  # only a stack of the chunks can tell what is lost without each
        for trait, rows in rows_by_trait.items():
            drops = read_json(plan.result(model, trait, ".json"))["drops"]
            for row, drop in zip(rows, drops, strict=True):
                row["r2_drop"] = drop
    return rows_by_trait


def _warn_of_unconverged_fits(plan: Plan, model: Model, trait: str, chunk_rows: list[Row]) -> None:
    """Warn if any fit of a trait to a chunk did not converge, and name the setting to raise."""
    counts = [row["unconverged"] for row in chunk_rows if row["unconverged"]]
    if not counts:
        return
    method: Any = method_of(model.name, plan.config["models"][model.name])
    warn(
        "unconverged_chunks",
        f'{model.name} did not converge for "{trait}" in {sum(counts):,} fits, on '
        f"{len(counts):,} of {len(chunk_rows):,} chunks (`unconverged` in r2/chunks.tsv). "
        f"Raise `{method.convergence_param}` in its `params`.",
        trait=trait,
    )


# The tables whose rows are computed here, by name. Any other holds the rows that models saved.
ROW_SOURCES: dict[str, Callable[[FinishedRun], Iterable[Row]]] = {
    outputs.CHUNKS.name: _chunk_rows,
    outputs.SUMMARY.name: lambda run: run.summary,
    outputs.COMPARISONS.name: _comparison_rows,
    outputs.REGIONS.name: _region_rows,
    outputs.INTERACTIONS.name: _interaction_rows,
}
