"""What a run says as it begins and as it ends."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from genofit.costs import Shape
from genofit.models.registry import better_model
from genofit.notices import Notice
from genofit.outputs import CONTRIBUTIONS, CROSSES, INDEX
from genofit.steps.plan import Plan, Stage
from genofit.steps.planning.store_choice import StoreChoice
from genofit.steps.stamps import has_changed
from genofit.tsv import read_rows
from genofit.wording import counted, duration

# The columns of r2/summary.tsv that the terminal shows, unless all their cells are NA.
SUMMARY_LABELS = ["model", "trait", "split", "cohort", "n_samples"]
SUMMARY_STATISTICS = [
    "r2",
    "r2_low",
    "r2_high",
    "r2_covariates",
    "gain",
    "genetic_r",
    "auc",
    "r2_liability",
]
MAX_SUMMARY_ROWS = 60
MAX_NAMED_LEFTOVERS = 3
# The results that go under the name of a model, a trait or a cohort.
NAMED_RESULTS = (
    "predictions/*/*.tsv",
    "weights/*/*.tsv",
    "scores/*/*/*.tsv",
    "ancestry/*.tsv",
    "models/*",
    INDEX.path,
    CROSSES.path,
    CONTRIBUTIONS.path,
)


def opening(plan: Plan, shape: Shape, store: StoreChoice | None = None) -> str:
    """Return the text with which a run begins: each stage's jobs, their totals, and long fits."""
    header = ["step", "jobs", "CPUs", "memory", "CPU time", "disk"]
    if plan.machine.site:
        header.append("time limit")
    rows = [
        _stage_row(stage, with_time_limit=plan.machine.site is not None)
        for stage in plan.default_stages
        if stage.jobs.count
    ]
    lines = [
        f"Plan for {_subject(plan, shape)} (estimates; finished work is not repeated):",
        _aligned([header, *rows], text_columns=1),
        _totals(plan, shape),
    ]
    if store and store.is_selected:
        lines += _selected_store_notes(store, is_new=plan.converts)
    for model in plan.models.values():
        if not model.knows_its_memory:
            lines.append(_unknown_memory_note(model.name, is_retried=plan.machine.site is not None))
        if not model.per_chunk:
            lines.append(_chain_note(model.name, plan.stage(model.fit_step, model.stem)))
    return "\n".join(lines) + "\n"


def _selected_store_notes(store: StoreChoice, is_new: bool) -> list[str]:
    """Return the sentences that say that the store is no whole copy, and why it is made again."""
    notes = [
        f"{store.path} holds only the selected genotypes ({store.n_variants:,} variants of "
        f"{store.n_samples:,} samples{' at most' if is_new else ''}), so keep the source files."
    ]
    if store.narrower:
        notes.append(
            f"This selection needs more than {store.narrower} is known to hold, so it is converted "
            "again. You may delete that store if no other analysis uses it."
        )
    return notes


def _subject(plan: Plan, shape: Shape) -> str:
    """Return what the plan is for, such as "300 samples, 120 variants in 3 chunks, and 1 trait"."""
    if plan.gwas and not plan.models:
        return (
            f"fitting {len(plan.gwas):,} GWAS on the linkage of {counted(shape.samples, 'sample')}"
        )
    if not plan.models:
        return f"scoring {counted(len(plan.targets), 'cohort')}"
    about = "about " if plan.outline["estimated"] else ""
    return (
        f"{shape.samples:,} samples, {about}{shape.variants:,} variants in "
        f"{counted(shape.chunks, 'chunk')}, and {counted(shape.traits, 'trait')}"
    )


def _stage_row(stage: Stage, with_time_limit: bool) -> list[str]:
    """Return the cells of one stage's row in the table of planned jobs."""
    jobs = stage.jobs
    cells = [
        f"{stage.step} {stage.stem}".strip(),
        f"{jobs.count:,}",
        str(jobs.threads),
        f"{jobs.memory_mb:,} MB",
        duration(jobs.cpu_seconds),
        _disk_size(jobs.disk_mb),
    ]
    if with_time_limit:
        cells.append("login node" if jobs.on_login_node else f"{jobs.minutes:,} min")
    return cells


def _totals(plan: Plan, shape: Shape) -> str:
    """Return the line that sums the jobs, CPU time, disk and files of the whole run."""
    stages = plan.default_stages
    n_jobs = sum(stage.jobs.count for stage in stages)
    most_memory_mb = max(stage.jobs.memory_mb for stage in stages)
    cpu_seconds = sum(stage.jobs.cpu_seconds for stage in stages)
    disk_mb = sum(stage.jobs.disk_mb for stage in stages)
    n_files = _estimate_files(plan, shape, n_jobs)
    return (
        f"In all: {n_jobs:,} jobs, at most {most_memory_mb:,} MB of memory each, "
        f"{duration(cpu_seconds)} of CPU time, {_disk_size(disk_mb)} of disk in {n_files:,} files."
    )


def _estimate_files(plan: Plan, shape: Shape, n_jobs: int) -> int:
    """Return about how many files the run leaves, in the store, the results and the logs."""
    shard_files_per_variant = 2e-3
    label_files_per_variant = 4e-4
    store_files_per_sample = 2e-4
    other_store_files = 20
    files_per_fitted_trait = 7
    files_per_scored_trait = 2
    report_files_per_trait = 8
    # Its folder with a timestamp, its log and benchmark, Slurm's log, and Snakemake's metadata.
    files_per_job = 6

    n_files = other_store_files + math.ceil(
        shape.stored_variants * shard_files_per_variant
        + shape.all_variants * label_files_per_variant
        + shape.all_samples * store_files_per_sample
    )
    for model in plan.models.values():
        n_files += files_per_fitted_trait * len(model.traits)
        if model.per_chunk:
            n_files += shape.chunks
    for target in plan.targets.values():
        n_files += files_per_scored_trait * len(plan.score_tables(target))
    return n_files + files_per_job * n_jobs + report_files_per_trait * shape.traits


def _disk_size(megabytes: float) -> str:
    """Return a size in MB, or from 1,000 MB on in GB."""
    if megabytes >= 1000:
        return f"{megabytes / 1000:,.1f} GB"
    return f"{math.ceil(megabytes)} MB"


def _unknown_memory_note(model_name: str, is_retried: bool) -> str:
    """Return the sentence that says that a model's memory is only a guess."""
    retries = "; retries ask for more, up to all that a job can have" if is_retried else ""
    return f"The memory of {model_name} is unknown, and guessed from a small fit{retries}."


def _chain_note(model_name: str, fit: Stage) -> str:
    """Return the sentence that says how long one chain of a genome-wide fit should take."""
    hours = fit.jobs.cpu_seconds / fit.jobs.threads / fit.n_batches / 3600
    time = f"about {hours:,.1f} hours" if hours >= 0.1 else "under 0.1 hours"
    return f"{model_name} should take {time}, as a chain of {counted(fit.links, 'job')}."


def late_warnings(plan: Plan, shown: Sequence[Notice]) -> list[str]:
    """Return the texts of the warnings with which a run ends.

    They are the jobs' warnings that are not among those `shown` at the start, and one for each of
    the user's files that has changed during the run.
    """
    shown_texts = {notice.text for notice in shown}
    texts = [notice.text for notice in plan.all_warnings() if notice.text not in shown_texts]
    stamps: dict[str, str] = {}
    for stage in plan.stages.values():
        stamps.update(stage.files)
    for name, stamp in stamps.items():
        if has_changed(name, stamp):
            texts.append(
                f"{name} was changed during this run, whose results are of its earlier content. "
                "Run again."
            )
    return texts


def closing(plan: Plan) -> str:
    """Return the text with which a finished run ends: its summary, and where its results are."""
    lines = []
    leftovers = _leftover_results(plan)
    if leftovers:
        named = ", ".join(leftovers[:MAX_NAMED_LEFTOVERS])
        n_unnamed = len(leftovers) - MAX_NAMED_LEFTOVERS
        more = f" and {n_unnamed} more" if n_unnamed > 0 else ""
        lines.append(f"Warning: left over from an earlier config: {named}{more}.")

    summary = list(read_rows(plan.path("r2/summary.tsv")))
    if summary:
        lines += ["", "Summary of held-out R²:", _summary_table(summary)]
        lines += _advice_on_models(plan)

    table_folders = []
    if summary or plan.models:
        table_folders.append("r2/")
    if plan.gwas:
        table_folders.append("weights/")
    if plan.targets:
        table_folders.append("scores/")
    if plan.reference:
        table_folders.append("ancestry/")
    if plan.config["breeding"]["index"]:
        table_folders.append("breeding/")
    lines += [
        "",
        f"Results are in {Path(plan.config['output']).absolute()}",
        "Open report.html and ranking.xlsx there; the tables are under "
        f"{' and '.join(table_folders)}.",
    ]
    return "\n".join(lines)


def _leftover_results(plan: Plan) -> list[str]:
    """Return the tables and saved models in the output that this run's config does not make.

    They may be all that a user has of an earlier analysis, so they are named and never deleted.
    """
    current = {Path(scorer.path) for scorer in plan.scorers.values()}
    for model in plan.models.values():
        current.update(plan.model_tables(model))
    for target in plan.targets.values():
        current.update(plan.score_tables(target))
        if plan.reference:
            current.add(plan.ancestry_table(target))
    if "rank_by_index" in plan.stages:
        current.add(plan.path(INDEX.path))
    if "plan_crosses" in plan.stages:
        current.update([plan.path(CROSSES.path), plan.path(CONTRIBUTIONS.path)])
    output = plan.path()
    leftovers = []
    for pattern in NAMED_RESULTS:
        leftovers += [path for path in sorted(output.glob(pattern)) if path not in current]
    return [str(path.relative_to(output)) for path in leftovers]


def _summary_table(summary: Sequence[Mapping[str, str]]) -> str:
    """Return the first rows of the summary as text, without the columns that hold only NA."""
    columns = []
    for column in [*SUMMARY_LABELS, *SUMMARY_STATISTICS]:
        if any(row[column] != "NA" for row in summary):
            columns.append(column)
    rows = [columns]
    for row in summary[:MAX_SUMMARY_ROWS]:
        rows.append([_summary_cell(column, row[column]) for column in columns])
    table = _aligned(rows, text_columns=3)
    if len(summary) > MAX_SUMMARY_ROWS:
        table += f"\n... and {len(summary) - MAX_SUMMARY_ROWS} more rows."
    return table


def _summary_cell(column: str, text: str) -> str:
    """Return a cell of the summary as the terminal shows it: a statistic to three decimals."""
    if column in SUMMARY_STATISTICS and text != "NA":
        return f"{float(text):.3f}"
    return text


def _advice_on_models(plan: Plan) -> list[str]:
    """Return lines that suggest a better model, if the run predicts only by stacked chunks."""
    estimator = better_model(plan.config["models"])
    if not estimator:
        return []
    return [
        f"`{estimator}` usually predicts better than stacked chunks. To compare, add "
        "under `models`:",
        f"  {estimator}: {{estimator: {estimator}}}",
    ]


def _aligned(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """Return rows as an indented table, the first `text_columns` flush left and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for index, (text, width) in enumerate(zip(row, widths, strict=True)):
            cells.append(text.ljust(width) if index < text_columns else text.rjust(width))
        lines.append("  " + "  ".join(cells))
    return "\n".join(lines)
