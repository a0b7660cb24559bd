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
from genofit.report.environments import ranks_new_samples_poorly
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
    weights = np.array([settings["weights"].get(trait, 0.0) for trait in model_of_trait])
    cohorts = files_by_trait[next(iter(settings["weights"]))]
    if job.plan.has_hybrids:
        columns = [_values_of_hybrids(files, cohorts) for files in files_by_trait.values()]
    else:
        columns = [_breeding_values(files) for files in files_by_trait.values()]
    values = np.column_stack(columns)

    everyone = _individuals(cohorts, index=_index_of(values, weights, settings["per"]))
    has_values = _has_values(values[:, weights != 0])
    chosen = np.flatnonzero(has_values & _is_candidate(job, cohorts, everyone))
    require_two(len(chosen))
    values = values[chosen]
    candidates = replace(everyone.take(chosen), index=_index_of(values, weights, settings["per"]))
    per_unit = weights_per_unit(values, weights, settings["per"])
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
            ranks_new_poorly=_ranks_new_poorly(summary[trait], model),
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


def _values_of_hybrids(
    cohorts: Sequence[CohortValues], listing: Sequence[CohortValues]
) -> np.ndarray:
    """Return one trait's genetic values of the hybrids that another trait's files, `listing`, have.

    Of very many hybrids each trait lists only its best, so a value may be NaN.
    """
    values: list[float] = []
    for cohort, listed in zip(cohorts, listing, strict=True):
        rows = cohort.table.read_rows(cohort.path, ["IID", "genetic_value"])
        value_of_hybrid = {row["IID"]: row["genetic_value"] for row in rows}
        values += [
            value_of_hybrid.get(name, np.nan) for name in tsv.read_column(listed.path, "IID")
        ]
    return np.array(values)


def _has_values(values: np.ndarray) -> np.ndarray:
    """Return a mask of the rows without NaN. It warns of any others, which are hybrids."""
    is_complete = ~np.isnan(values).any(axis=1)
    if not is_complete.all():
        warn(
            "index_of_listed_hybrids",
            "Each trait lists only its best hybrids, so the index ranks only the "
            f"{is_complete.sum():,} that all its traits list. To rank all, keep fewer lines.",
        )
    return is_complete


def _index_of(values: np.ndarray, weights: np.ndarray, per: str) -> np.ndarray:
    """Return the index of each row of individuals × traits. NaN counts as the training mean."""
    known_values = np.nan_to_num(values)
    return known_values @ weights_per_unit(known_values, weights, per)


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


def _is_candidate(job: Job, cohorts: Sequence[CohortValues], everyone: Candidates) -> np.ndarray:
    """Return a mask of the listed individuals, each in only one of its cohorts."""
    index_by_cohort = [everyone.index[everyone.cohort == cohort.cohort] for cohort in cohorts]
    is_ranked = np.concatenate(ranked_samples(cohorts, index_by_cohort))
    is_listed = find_listed(job.plan.config["breeding"]["candidates"], everyone.fid, everyone.iid)
    return is_ranked & is_listed


def _ranks_clearly(summary: Sequence[Row], model: str) -> bool | None:
    """Return whether a model orders held-out samples better than chance, or None if untested."""
    rows = standings.best_first(row for row in summary if row["model"] == model)
    if not rows:
        return None
    return bool(rows[0]["gain_low"] > 0 or can_rank(rows[0]))


def _ranks_new_poorly(summary: Sequence[Row], model: str) -> bool:
    """Return whether a model poorly ordered the samples that were new in held-out environments."""
    return any(ranks_new_samples_poorly(row) for row in summary if row["model"] == model)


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
