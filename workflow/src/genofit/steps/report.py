"""Step: write the report, its figures, and the workbook of ranked candidates."""

import json
import platform
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from importlib.metadata import version
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from genofit import outputs, tsv
from genofit.files import atomic, load_arrays, read_json
from genofit.models.registry import method_of
from genofit.outputs import OutputTable, Row
from genofit.progress import progress
from genofit.report.breeding_data import BreedingResults
from genofit.report.data import (
    ChunkScores,
    FigureKey,
    HeldOut,
    JobCost,
    Results,
    StudyFacts,
    TraitResults,
)
from genofit.report.figures import draw_figures
from genofit.report.gain_curve import gain_curve_svg
from genofit.report.kinds import KIND_DISPLAYS
from genofit.report.page import render_page
from genofit.report.ranking import Ranking
from genofit.report.rivals import tied_models
from genofit.report.workbook import RankingBook
from genofit.steps.aggregate import all_result_files
from genofit.steps.breeding_results import read_breeding
from genofit.steps.job import Job
from genofit.steps.plan import (
    BENCHMARK,
    FULL_SUMMARY,
    GAIN_CURVE,
    GWAS_COUNTS,
    HELD_OUT_PAIRS,
    MATCHES,
    Plan,
)
from genofit.steps.value_files import genetic_value_files
from genofit.study.saved import Selection

# The tables that hold a map along the genome, and the columns of each that are drawn.
MAP_COLUMNS = [
    (outputs.CHUNKS, ("gain", "r2_drop")),
    (outputs.REGIONS, ("variance_share", "probability")),
]
# The page gives the versions of these.
PACKAGES = "genofit snakemake numpy scipy numba zarr dask dask-ml scikit-learn matplotlib"
CANDIDATES_ON_PAGE = 10
MOST_RIVALS_ON_PAGE = 2

Series = dict[str, np.ndarray]  # the columns of one model's map, with an entry for each chunk


def write_report(job: Job) -> None:
    """Write ranking.xlsx, each trait's figures, and report.html."""
    plan = job.plan
    results = _read_results(job)
    top_candidates = _write_ranking(job, results)
    figures = _write_figures(plan, results)
    gain_curve = _write_gain_curve(plan, results.breeding)
    with atomic(plan.path("report.html"), "w") as page:
        page.writelines(render_page(results, figures, top_candidates, gain_curve))


def _write_gain_curve(plan: Plan, breeding: BreedingResults | None) -> str:
    """Draw gain against coancestry into its file, and return the SVG, or "" without crosses."""
    if breeding is None or breeding.crossing is None:
        return ""
    svg = gain_curve_svg(breeding, breeding.crossing, plan.config["breeding"]["max_coancestry"])
    with atomic(plan.path(GAIN_CURVE), "w") as file:
        file.write(svg)
    return svg


def _write_figures(plan: Plan, results: Results) -> dict[str, dict[FigureKey, str]]:
    """Draw each trait's figures into its folder, and return their SVG by trait, for the page."""
    first_results = {
        (result.model, result.trait, result.cohort): result.paths[0]
        for result in all_result_files(plan)
    }
    figures = {}
    for trait in progress(results.traits, len(results.traits), "Drawing traits"):
        held_out = {}
        for row in trait.ranked:
            if not np.isnan(row["r2"]):
                result_path = first_results[row["model"], trait.name, row["cohort"]]
                held_out[row["model"]] = _read_held_out(result_path, row["split"])
        figures[trait.name] = draw_figures(results, trait, held_out)
        for key, svg in figures[trait.name].items():
            with atomic(_figure_path(plan, trait.name, key), "w") as file:
                file.write(svg)
    # The rule expects a folder even for a trait that was never evaluated, and so has no figures.
    for trait_stem in plan.figures.values():
        plan.path("figures", trait_stem).mkdir(parents=True, exist_ok=True)
    return figures


def _figure_path(plan: Plan, trait: str, key: FigureKey) -> Path:
    """Return the file of one of a trait's figures, such as figures/height/chunks.MODEL.svg."""
    folder = plan.path("figures", plan.figures[trait])
    if not key.model:
        return folder / f"{key.subject}.svg"
    stems = {model.name: model.stem for model in plan.models.values()}
    stems |= {scorer.name: scorer.stem for scorer in plan.scorers.values()}
    return folder / f"{key.subject}.{stems[key.model]}.svg"


def _read_held_out(result_path: Path, split: str) -> HeldOut:
    """Return the observed and predicted values of a split, saved beside a model's result."""
    path = result_path.with_suffix(HELD_OUT_PAIRS)
    names = ("observed", "predicted", "covariates_alone")
    return HeldOut(*load_arrays(path, *(f"{split}.{name}" for name in names)))


def _write_ranking(job: Job, results: Results) -> dict[str, Ranking]:
    """Write each trait's ranking by its best model to the workbook, and return the top of each.

    A model that this run fitted is preferred to any `trained` one. Any index comes first.
    """
    plan = job.plan
    results_by_trait = {trait.name: trait for trait in results.traits}
    files_by_trait = genetic_value_files(job)
    bare_scores = {scorer.name for scorer in plan.scorers.values() if scorer.is_bare}
    book = RankingBook()
    if results.breeding:
        book.add_breeding(results.breeding)
    top_candidates = {}
    for trait in progress(files_by_trait, len(files_by_trait), "Ranking traits"):
        files_by_model = files_by_trait[trait]
        fitted_models = [model for model in files_by_model if model in plan.config["models"]]
        models = fitted_models or list(files_by_model)
        if trait in results_by_trait:
            models = results_by_trait[trait].by_rank(models)
        best_model = models[0]
        read = Ranking.read_within_cohorts if best_model in bare_scores else Ranking.read
        lower_is_better = trait in plan.lower_is_better
        ranking = read(best_model, files_by_model[best_model], lower_is_better=lower_is_better)
        book.add(trait, ranking)
        tied = tied_models(results_by_trait[trait]) if trait in results_by_trait else []
        rivals = [model for model in fitted_models if model in tied and model != best_model]
        top_candidates[trait] = ranking.top(CANDIDATES_ON_PAGE).beside(
            Ranking.read(model, files_by_model[model], lower_is_better=lower_is_better)
            for model in rivals[:MOST_RIVALS_ON_PAGE]
        )
    if results.combining:
        book.add_parents(
            row
            for trait, ranking in top_candidates.items()
            for row in sorted(results.combining[ranking.model, trait], key=itemgetter("role"))
        )
    with atomic(plan.path("ranking.xlsx")) as file:
        book.save(file)
    return top_candidates


def _read_results(job: Job) -> Results:
    """Return all that the report says, read from the tables and the earlier steps' folders."""
    plan = job.plan
    selection = job.selection() if plan.models else None  # a run that only scores has none
    # These are the rows of the summary table, with further values that only the report shows.
    saved_rows = read_json(plan.folder("aggregate_r2") / FULL_SUMMARY)
    summary = [outputs.SUMMARY.with_all_columns(row) for row in saved_rows]
    traits = _read_traits(plan, selection, summary)
    kinds_to_describe = {trait.kind.name for trait in traits}
    models = {name: method_of(name, settings) for name, settings in plan.config["models"].items()}
    versions = {package: version(package) for package in PACKAGES.split()}
    ancestry = []
    if plan.reference:
        from genofit.steps.ancestry_results import read_ancestry

        ancestry = read_ancestry(plan, summary)
    return Results(
        config=plan.config,
        title=plan.config["report"]["title"] or Path.cwd().name,
        date=date.today().isoformat(),
        study=_study_facts(selection, plan.ploidy) if selection else StudyFacts(),
        traits=traits,
        models=models,
        model_descriptions={
            name: method.describe(kinds_to_describe) for name, method in models.items()
        },
        matches={
            target.name: read_json(plan.folder("match_cohort", target.stem) / MATCHES)["counts"]
            for target in plan.targets.values()
        },
        gwas={
            gwas.name: read_json(plan.folder("write_gwas", gwas.stem) / GWAS_COUNTS)
            for gwas in plan.gwas
        },
        jobs=list(_job_costs(plan)),
        warnings=plan.all_warnings(),
        versions=versions | {"Python": platform.python_version()},
        lower_is_better=plan.lower_is_better,
        ancestry=ancestry,
        combining=_read_combining(plan),
        is_personal=_scores_single_samples(plan),
        breeding=read_breeding(plan),
    )


def _read_combining(plan: Plan) -> dict[tuple[str, str], list[Row]]:
    """Return the parents' rows by model and trait, the best first.

    A line that a scored cohort shares with training, or with another cohort, is there once.
    """
    rows_by_line: dict[tuple[str, str], dict[tuple[str, str], Row]] = defaultdict(dict)
    for path in plan.combining_tables():
        for row in outputs.COMBINING.read_rows(path):
            rows_by_line[row["model"], row["trait"]].setdefault((row["IID"], row["role"]), row)
    return {
        (model, trait): sorted(
            rows.values(), key=itemgetter("gca"), reverse=trait not in plan.lower_is_better
        )
        for (model, trait), rows in rows_by_line.items()
    }


def _scores_single_samples(plan: Plan) -> bool:
    """Return whether the run trains nothing, and each cohort that it scores is one person.

    Without `ancestry`, a saved model may as well be a breeder's, and its values stand alone.
    """
    are_bare = all(scorer.is_bare for scorer in plan.scorers.values())
    if plan.models or not (plan.reference or are_bare):
        return False
    for target in plan.targets.values():
        table = plan.ancestry_table(target) if plan.reference else plan.score_tables(target)[0]
        if len(list(islice(tsv.read_lines(table), 2))) > 1:
            return False
    return True


def _study_facts(selection: Selection, ploidy: int) -> StudyFacts:
    """Return the counts, covariates and chunks of the study that the run trained on."""
    filter_facts = selection.facts
    study_facts = selection.study_facts
    n_without_genotypes = study_facts["n_individuals"] - study_facts["n_genotyped"]
    return StudyFacts(
        n_samples=filter_facts["n_samples"],
        n_variants=filter_facts["n_variants"],
        n_ungenotyped=0 if "hybrids" in study_facts else n_without_genotypes,
        n_individuals=study_facts["n_individuals"],
        n_records=study_facts["n_records"],
        n_ungenotyped_records=study_facts["n_ungenotyped_records"],
        n_folds=selection.n_folds,
        n_test=selection.n_test,
        ploidy=ploidy,
        covariates=study_facts["encoding"],
        chunks=filter_facts["chunks"],
        excluded=filter_facts["excluded"],
    )


def _read_traits(plan: Plan, selection: Selection | None, summary: list[Row]) -> list[TraitResults]:
    """Return the results of the study's traits, then of those that only `trained` models have."""
    summary_by_trait = _by_trait(summary)
    chromosomes = _by_trait(_read_table(plan, outputs.CHROMOSOMES))
    comparisons = _by_trait(_read_table(plan, outputs.COMPARISONS))
    groups = _by_trait(_read_table(plan, outputs.GROUPS))
    variance = _by_trait(_read_table(plan, outputs.VARIANCE))
    interactions = _by_trait(_read_table(plan, outputs.INTERACTIONS))
    maps = _read_maps(plan)
    traits = []
    for name, facts in _trait_facts(selection, summary).items():
        trait = TraitResults(
            name=name,
            kind=KIND_DISPLAYS[facts["kind"]],
            case=facts["case"],
            n_phenotyped=facts["n_phenotyped"],
            summary=summary_by_trait[name],
            chromosomes=chromosomes[name],
            comparisons=comparisons[name],
            groups=groups[name],
            variance=variance[name],
            interactions=interactions[name],
            maps=_chunk_scores(maps[name], summary_by_trait[name], facts["n_phenotyped"]),
        )
        traits.append(trait)
    return traits


def _trait_facts(selection: Selection | None, summary: list[Row]) -> dict[str, dict[str, Any]]:
    """Return each trait's kind, its label for a case, and how many samples of the study have it."""
    facts_by_trait = {}
    if selection:
        for name, facts in selection.study_facts["traits"].items():
            n_phenotyped = selection.n_phenotyped(name)
            facts_by_trait[name] = facts | {"n_phenotyped": n_phenotyped}
    for row in summary:
        if row["trait"] not in facts_by_trait:  # only a `trained` model has it
            facts_by_trait[row["trait"]] = {"kind": row["kind"], "case": None, "n_phenotyped": 0}
    return facts_by_trait


def _read_table(plan: Plan, table: OutputTable) -> Iterator[Row]:
    """Yield a table's typed rows. `cohort` is None in every row that is not of an external one."""
    for row in table.read_rows(plan.path(table.path)):
        # The split decides, as a cohort could be named NA.
        if row.get("split") != "external":
            row["cohort"] = None
        yield row


def _by_trait(rows: Iterable[Row]) -> defaultdict[str, list[Row]]:
    """Return the rows grouped by their trait. Any other trait gives an empty list."""
    rows_by_trait = defaultdict(list)
    for row in rows:
        rows_by_trait[row["trait"]].append(row)
    return rows_by_trait


def _read_maps(plan: Plan) -> defaultdict[str, dict[str, Series]]:
    """Return every map by trait and then by model, without the columns that hold no number."""
    maps: defaultdict[str, dict[str, Series]] = defaultdict(dict)
    for table, columns in MAP_COLUMNS:
        for (trait, model), values in _read_numbers(plan, table, columns).items():
            series = {
                column: values[:, index]
                for index, column in enumerate(columns)
                if np.isfinite(values[:, index]).any()
            }
            if series:
                maps[trait][model] = series
    return maps


def _read_numbers(
    plan: Plan, table: OutputTable, columns: Sequence[str]
) -> dict[tuple[str, str], np.ndarray]:
    """Return these columns of a table for each trait and model, as an array of rows × columns."""
    # A table of chunks may have 100,000s of rows, so its numbers are packed as they are read.
    packed: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
    for row in table.read_rows(plan.path(table.path), ["trait", "model", *columns]):
        packed[row["trait"], row["model"]].extend(row[column] for column in columns)
    return {key: np.reshape(numbers, (-1, len(columns))) for key, numbers in packed.items()}


def _chunk_scores(
    series_by_model: Mapping[str, Series], summary: list[Row], n_samples: int
) -> dict[str, ChunkScores]:
    """Return each model's map of one trait, with the R² and count that set its level of noise."""
    cv_r2 = {row["model"]: row["r2"] for row in summary if row["split"] == "cv"}
    return {
        model: ChunkScores(series, n_samples, r2=float(np.nan_to_num(cv_r2.get(model, 0))))
        for model, series in series_by_model.items()
    }


def _job_costs(plan: Plan) -> Iterator[JobCost]:
    """Yield the time and memory of each earlier job whose Snakemake benchmark is still there."""
    for stage in plan.stages.values():
        if stage.step == "write_report":
            continue
        for job_name in stage.names(last_links=False):
            path = plan.log(stage.step, stage.stem, stage.key, job_name, suffix=BENCHMARK)
            lines = path.read_bytes().splitlines() if path.exists() else []
            if lines:
                benchmark = json.loads(lines[0])
                # The peak is NA for a job that ended before Snakemake first measured it.
                peak_mb = np.nan_to_num(outputs.NUMBER.parse(benchmark["max_rss"]))
                yield JobCost(stage.step, stage.stem, benchmark["s"], peak_mb)
