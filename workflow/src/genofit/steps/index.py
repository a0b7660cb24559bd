"""Step: rank the candidates of all cohorts by the selection index."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from genofit import outputs, tsv
from genofit.breeding.index import varies, weights_per_unit
from genofit.breeding.listed import find_listed, require_two
from genofit.files import write_json
from genofit.notices import warn
from genofit.outputs import Row
from genofit.report import standings
from genofit.report.breeding_data import IndexFacts, IndexTrait
from genofit.report.claims import can_rank
from genofit.report.ranking import CohortValues, ranked_samples
from genofit.steps.aggregate import FinishedRun
from genofit.steps.candidates import Candidates
from genofit.steps.job import Job
from genofit.steps.plan import INDEX_FACTS
from genofit.steps.value_columns import ranks
from genofit.steps.value_files import genetic_value_files
from genofit.wording import quote


def rank_by_index(job: Job) -> None:
    """Write breeding/index.tsv, and save the candidates and what the report says of the index."""
    settings = job.stage.params
    summary = _summary_by_trait(job, list(settings["rival_models"]))
    model_of_trait = {
        trait: standings.models_by_rank(summary[trait], rivals)[0]
        for trait, rivals in settings["rival_models"].items()
    }
    files_by_trait = _files_by_trait(job, model_of_trait)
    values = np.column_stack([_breeding_values(files) for files in files_by_trait.values()])
    weights = np.array([settings["weights"].get(trait, 0.0) for trait in model_of_trait])

    cohorts = next(iter(files_by_trait.values()))
    everyone = _individuals(
        cohorts, index=values @ weights_per_unit(values, weights, settings["per"])
    )
    chosen = _choose_candidates(job, cohorts, everyone)
    values = values[chosen]
    per_unit = weights_per_unit(values, weights, settings["per"])
    candidates = replace(everyone.take(chosen), index=values @ per_unit)
    best_first = np.argsort(ranks(candidates.index), kind="stable")
    candidates = candidates.take(best_first)
    values = values[best_first]

    traits = [
        IndexTrait(
            name=trait,
            model=model,
            weight=float(weights[column]),
            per_unit=float(per_unit[column]),
            sd=float(values[:, column].std()) if varies(values)[column] else 0.0,
            ranks_clearly=_ranks_clearly(summary[trait], model),
        )
        for column, (trait, model) in enumerate(model_of_trait.items())
    ]
    _warn_of_weak_traits(traits)
    _write_table(job, candidates, traits, values)
    candidates.save(job.draft)
    facts = IndexFacts(traits, len(candidates), mean_index=float(candidates.index.mean()))
    write_json(job.draft / INDEX_FACTS, asdict(facts))


def _summary_by_trait(job: Job, traits: Sequence[str]) -> dict[str, list[Row]]:
    """Return each of these traits' rows of the summary table. A trait may have none."""
    rows = [outputs.SUMMARY.with_all_columns(row) for row in FinishedRun(job).summary]
    return {trait: [row for row in rows if row["trait"] == trait] for trait in traits}


def _files_by_trait(job: Job, model_of_trait: Mapping[str, str]) -> dict[str, list[CohortValues]]:
    """Return for each trait its model's file of values in each cohort that has candidates."""
    files = genetic_value_files(job)
    cohorts = job.stage.params["cohorts"]
    return {
        trait: [values for values in files[trait][model] if values.cohort in cohorts]
        for trait, model in model_of_trait.items()
    }


def _breeding_values(cohorts: Sequence[CohortValues]) -> np.ndarray:
    """Return one trait's breeding values in all the cohorts, end to end."""
    columns = [cohort.table.read_column(cohort.path, "breeding_value") for cohort in cohorts]
    return np.concatenate([np.fromiter(column, float) for column in columns])


def _individuals(cohorts: Sequence[CohortValues], index: np.ndarray) -> Candidates:
    """Return all individuals of the cohorts, end to end, with this index."""
    fids = [np.fromiter(tsv.read_column(cohort.path, "FID"), object) for cohort in cohorts]
    iids = [np.fromiter(tsv.read_column(cohort.path, "IID"), object) for cohort in cohorts]
    sizes = [len(iid) for iid in iids]
    return Candidates(
        fid=np.concatenate(fids),
        iid=np.concatenate(iids),
        cohort=np.repeat(np.array([cohort.cohort for cohort in cohorts], object), sizes),
        row=np.concatenate([np.arange(size) for size in sizes]),
        index=index,
    )


def _choose_candidates(
    job: Job, cohorts: Sequence[CohortValues], everyone: Candidates
) -> np.ndarray:
    """Return the positions of the listed individuals, each in only one of its cohorts."""
    index_by_cohort = [everyone.index[everyone.cohort == cohort.cohort] for cohort in cohorts]
    is_ranked = np.concatenate(ranked_samples(cohorts, index_by_cohort))
    is_listed = find_listed(job.plan.config["breeding"]["candidates"], everyone.fid, everyone.iid)
    chosen = np.flatnonzero(is_ranked & is_listed)
    require_two(len(chosen))
    return chosen


def _ranks_clearly(summary: Sequence[Row], model: str) -> bool | None:
    """Return whether a model orders held-out samples better than chance, or None if untested."""
    rows = standings.best_first(row for row in summary if row["model"] == model)
    if not rows:
        return None
    return bool(rows[0]["gain_low"] > 0 or can_rank(rows[0]))


def _warn_of_weak_traits(traits: Sequence[IndexTrait]) -> None:
    """Warn of each trait of the index whose breeding values are all alike, or may be noise."""
    for trait in traits:
        if trait.weight and not trait.sd:
            text = (
                f"All candidates have the same breeding value for {quote(trait.name)}, so it plays "
                "no part in the index."
            )
            warn("index_trait_constant", text, trait=trait.name)
        elif trait.weight and trait.ranks_clearly is False:
            text = (
                f"{quote(trait.name)} is in the index, but {trait.model} did not order held-out "
                "samples clearly better than chance for it. Its part of the index may be noise."
            )
            warn("index_trait_unreliable", text, trait=trait.name)


def _write_table(
    job: Job, candidates: Candidates, traits: Sequence[IndexTrait], values: np.ndarray
) -> None:
    """Write a row for each candidate. `values` is candidates × traits."""
    columns = {
        "FID": tsv.cells(candidates.fid),
        "IID": tsv.cells(candidates.iid),
        "cohort": tsv.cells(candidates.cohort),
        "index": tsv.cells(candidates.index),
        "rank": tsv.cells(ranks(candidates.index)),
    }
    for trait, breeding_values in zip(traits, values.T, strict=True):
        columns[tsv.cell(trait.heading)] = tsv.cells(breeding_values)
    tsv.write_columns(job.plan.path(outputs.INDEX.path), columns)
