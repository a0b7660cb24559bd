"""Step: find the best crosses among the candidates, and their optimal contributions."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from genofit import outputs
from genofit.breeding.coancestry import genomic_coancestry, set_unrelated
from genofit.breeding.contributions import ContributionProblem, PlanPoint
from genofit.breeding.crosses import best_crosses
from genofit.breeding.parents import MOST_PARENTS, Parents, choose_parents
from genofit.breeding.segregation import GeneticMap, Segregation, find_inbred, segregation_of
from genofit.files import read_json, write_json
from genofit.notices import collecting, warn
from genofit.report.breeding_data import CrossingFacts, IndexFacts
from genofit.steps.candidate_cohorts import open_candidate_cohort
from genofit.steps.candidate_sexes import read_sexes
from genofit.steps.candidates import Candidates
from genofit.steps.index_variants import (
    IndexPanel,
    ParentDosages,
    index_panels,
    read_map,
    read_parents,
)
from genofit.steps.job import Job
from genofit.steps.plan import CROSSING_FACTS, INDEX_FACTS
from genofit.tables.pedigree import Pedigree, read_pedigree
from genofit.tsv import cells
from genofit.wording import counted

# With fewer of the variants on a map, a cross's SD would be mostly a guess.
LEAST_PLACED_SHARE = 0.5
# With more of them on it, the others change an SD too little to be worth a warning.
UNREMARKED_PLACED_SHARE = 0.98
TRUNCATION_POINTS = 40  # on the curve of what equal use of the best parents gives


def plan_crosses(job: Job) -> None:
    """Write crosses.tsv and contributions.tsv, and save what the report says of them."""
    ranking_folder = job.plan.folder("rank_by_index")
    candidates = Candidates.load(ranking_folder)
    index = IndexFacts.of(read_json(ranking_folder / INDEX_FACTS))
    panels = index_panels(job.plan, index.weighted_traits)
    cohort_names = job.plan.stage("rank_by_index").params["cohorts"]
    cohorts = {name: open_candidate_cohort(job, name) for name in cohort_names}
    pedigree = _read_pedigree(job)
    parents = choose_parents(read_sexes(candidates, cohorts, pedigree))
    _warn_of_left_out(parents)
    chosen = candidates.take(parents.places)

    genetic_map = read_map(panels, cohorts.values())
    has_map = bool(genetic_map.is_placed.mean() >= LEAST_PLACED_SHARE)
    ploidy = panels[0].weights.ploidy
    with tempfile.TemporaryFile(dir=job.draft) as file:
        dosages = read_parents(file, panels, cohorts, candidates, parents.places)
        coancestry = _coancestry(job, panels[0], pedigree, chosen, dosages)
        segregation = None
        if has_map and ploidy == 2:
            segregation = _segregation(dosages, panels, genetic_map)

    problem = ContributionProblem(chosen.index, coancestry, parents.is_male)
    _write_crosses(job, candidates.labels()[parents.places], problem, segregation)
    contributions = problem.solve(job.stage.params["max_coancestry"])
    _write_contributions(job, chosen, contributions)
    planned = problem.point(contributions)
    _warn_of_unreached_limit(job.stage.params["max_coancestry"], planned)

    facts = CrossingFacts(
        n_parents=len(parents),
        has_sexes=parents.is_male is not None,
        n_unknown_sex=parents.n_unknown_sex,
        n_beyond_limit=parents.n_beyond_limit,
        ploidy=ploidy,
        has_map=has_map,
        has_pedigree=panels[0].is_single_step,
        n_inbred=int(segregation.is_inbred.sum()) if segregation else 0,
        n_contributors=int(np.count_nonzero(contributions)),
        planned=planned,
        frontier=list(problem.frontier(planned)) if np.ptp(chosen.index) else [planned],
        truncation=_truncation_curve(problem),
    )
    write_json(job.draft / CROSSING_FACTS, asdict(facts))


def _read_pedigree(job: Job) -> Pedigree | None:
    """Return the pedigree of this run, if it has one."""
    if not job.plan.config["pedigree"]:
        return None
    with collecting():  # its warnings were given before any job
        return read_pedigree(Path(job.plan.config["pedigree"]))


def _coancestry(
    job: Job,
    panel: IndexPanel,
    pedigree: Pedigree | None,
    parents: Candidates,
    dosages: ParentDosages,
) -> np.ndarray:
    """Return the parents' coancestry: by H under a single-step model, or else by genotypes."""
    if panel.is_single_step:
        from genofit.steps.pedigree_coancestry import single_step_coancestry  # it imports numba

        return single_step_coancestry(job, panel.model, pedigree, parents, dosages)
    ploidy = panel.weights.ploidy
    coancestry = genomic_coancestry(dosages.spool.read, len(parents), dosages.frequency, ploidy)
    set_unrelated(coancestry, dosages.is_genotyped, ploidy)
    return coancestry


def _segregation(
    dosages: ParentDosages, panels: Sequence[IndexPanel], genetic_map: GeneticMap
) -> Segregation | None:
    """Return what gives each cross its SD, or None if no two parents are inbred."""
    n_parents = len(dosages.is_genotyped)
    is_inbred = find_inbred(dosages.spool.read, n_parents, n_variants=len(dosages.frequency))
    if is_inbred.sum() < 2:
        return None
    if genetic_map.is_placed.mean() < UNREMARKED_PLACED_SHARE:
        warn(
            "variants_off_the_map",
            f"{np.sum(~genetic_map.is_placed):,} of the {len(genetic_map.cm):,} variants of the "
            "index have no place on the map in cM. They are taken to be linked to no other, which "
            "tends to make a cross's `sd` too small.",
        )
    effects = np.concatenate([panel.effects for panel in panels])
    mean = np.concatenate([panel.weights.mean() for panel in panels])
    return segregation_of(dosages.spool.read, is_inbred, effects, mean, genetic_map)


def _write_crosses(
    job: Job, labels: np.ndarray, problem: ContributionProblem, segregation: Segregation | None
) -> None:
    """Write the best crosses among the problem's parents, whose names are `labels`."""
    crosses = best_crosses(problem.index, problem.is_male, segregation, job.stage.params["crosses"])
    columns = {
        "parent1": cells(labels[crosses.first]),
        "parent2": cells(labels[crosses.second]),
        "mean": cells(crosses.mean),
        "sd": cells(crosses.sd),
        "usefulness": cells(crosses.usefulness),
        "coancestry": cells(problem.coancestry[crosses.first, crosses.second]),
    }
    outputs.CROSSES.write_columns(job.plan.path(outputs.CROSSES.path), columns)


def _write_contributions(job: Job, parents: Candidates, contributions: np.ndarray) -> None:
    """Write a row for each parent, from the highest contribution down."""
    order = np.argsort(-contributions, kind="stable")
    columns = {
        "FID": cells(parents.fid[order]),
        "IID": cells(parents.iid[order]),
        "index": cells(parents.index[order]),
        "contribution": cells(contributions[order]),
    }
    outputs.CONTRIBUTIONS.write_columns(job.plan.path(outputs.CONTRIBUTIONS.path), columns)


def _truncation_curve(problem: ContributionProblem) -> list[PlanPoint]:
    """Return what equal contributions give, from ever more of the best parents."""
    counts = np.unique(np.geomspace(1, len(problem.index), TRUNCATION_POINTS).round().astype(int))
    return [problem.point(problem.truncation(count)) for count in counts]


def _warn_of_left_out(parents: Parents) -> None:
    """Warn of the candidates that crosses and contributions cannot use."""
    if parents.n_unknown_sex:
        warn(
            "candidates_of_unknown_sex",
            f"Crosses and contributions leave out {counted(parents.n_unknown_sex, 'candidate')} of "
            "unknown sex. Give their sex in the .fam, the .psam or a `sex` column of the pedigree.",
        )
    if parents.n_beyond_limit:
        in_each_sex = "" if parents.is_male is None else " in their sex"
        warn(
            "candidates_beyond_limit",
            f"Crosses and contributions take at most {MOST_PARENTS:,} parents, so they leave out "
            f"the {counted(parents.n_beyond_limit, 'candidate')} with the lowest index"
            f"{in_each_sex}. To choose others, list them under `breeding.candidates`.",
        )


def _warn_of_unreached_limit(limit: float, planned: PlanPoint) -> None:
    """Warn if even the least related choice of parents is above `max_coancestry`."""
    if planned.coancestry > limit:
        warn(
            "coancestry_out_of_reach",
            f"`breeding.max_coancestry` is {limit:g}, which cannot be reached: the lowest that "
            f"these candidates allow is about {planned.coancestry:.3g}. contributions.tsv holds "
            "the plan with that coancestry, which takes little account of the index. Raise the "
            "limit, or add less related candidates.",
        )
