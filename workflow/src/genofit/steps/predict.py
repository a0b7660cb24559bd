"""Steps: match another cohort's variants, score it in parts, then write and judge the scores."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.files import load_arrays, save_arrays, write_json
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import open_cohort
from genofit.scoring.match import Matches, match_variants, require_match, unique_ids
from genofit.scoring.sums import centred_sums
from genofit.steps.external import judge_scores
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.labels import COMPONENTS
from genofit.steps.plan import EXTERNAL_ROWS, MATCH_COUNTS
from genofit.steps.results import load_prediction
from genofit.study.saved import Selection
from genofit.tsv import cells, write_columns

log = logging.getLogger(__name__)
MATCHES = "matches.npz"
WARNING_MATCH = 0.95


@dataclass(frozen=True)
class _Weights:
    """A group of scores that share their variants."""

    variants: np.ndarray  # rows of the training cohort
    mean: np.ndarray
    columns: Iterator[np.ndarray]  # each score's weights, per copy


def match_cohort(job: Job) -> None:
    plan, target, selection = job.plan, job.target, job.selection()
    variants, theirs = open_cohort(plan.config["genotypes"]).variants, _cohort(job).variants
    groups = [group.variants for group in _weight_groups(job, selection)]
    needed = np.unique(np.concatenate(groups))
    found = match_variants(variants.take(needed), theirs, target.settings["match_by"])
    kept = np.searchsorted(needed, groups[0])
    own = Matches(found.index[kept], found.swapped[kept], found.outcome[kept], found.by)
    key = f"predict.{target.name}"
    require_match(own, variants.take(groups[0]), theirs, target.settings["min_match"], key)
    share = float(np.mean(own.index >= 0))
    if share < WARNING_MATCH:
        log.warning(
            f'Only {share:.1%} of the trained variants match in "{target.name}". The others count '
            f"as their training mean, which weakens the scores. "
            f"See scores/{target.stem}/matches.tsv."
        )
    index, swapped = np.full(len(variants), -1), np.zeros(len(variants), bool)
    index[needed], swapped[needed] = found.index, found.swapped
    save_arrays(plan.work(target.folder, MATCHES), {"index": index, "swapped": swapped})
    counts = {
        "by": own.by,
        "matched": int(np.sum(own.index >= 0)),
        "outcomes": Counter(own.outcome),
    }
    write_json(plan.work(target.folder, MATCH_COUNTS), counts)
    table = {"id": cells(unique_ids(variants)[groups[0]]), "outcome": cells(own.outcome)}
    write_columns(plan.match_table(target), table)


def score_cohort(job: Job) -> None:
    cohort, selection, (number, count) = _cohort(job), job.selection(), fraction(job.batch)
    index, swapped = load_arrays(job.plan.work(job.target.folder, MATCHES), "index", "swapped")
    folder = job.plan.work(job.target.folder, "sums", job.batch)
    for earlier in folder.glob("*.npz"):
        earlier.unlink()

    def score(part: int) -> None:
        sums = []
        for group in _weight_groups(job, selection):
            rows = index[group.variants]
            matched = np.argsort(rows, kind="stable")[np.sum(rows < 0) :]
            mine = np.array_split(np.array_split(matched, count)[number - 1], job.threads)[part]
            weights = np.column_stack([column[mine] for column in group.columns])
            flips = swapped[group.variants[mine]]
            sums.append(centred_sums(cohort, rows[mine], flips, group.mean[mine], weights))
        save_arrays(folder / f"{part}.npz", {"sums": np.hstack(sums)})

    for_each(score, range(job.threads), job.threads, "Scoring parts")


def write_scores(job: Job) -> None:
    plan, target, selection, samples = job.plan, job.target, job.selection(), _cohort(job).samples
    count = plan.jobs[f"score_cohort/{target.stem}"].count
    parts = sorted(plan.work(target.folder, "sums").glob(f"*of{count}/*.npz"))
    sums: Any = sum(load_arrays(part, "sums")[0] for part in parts)
    group = _weight_groups(job, selection)[0]
    paths = plan.score_tables(target)
    for path, centred, weights in zip(paths, sums.T[: len(paths)], group.columns, strict=True):
        score = centred + weights @ group.mean
        write_columns(
            path, {"FID": cells(samples.fid), "IID": cells(samples.iid), "score": cells(score)}
        )
    rows = (
        list(judge_scores(job, selection, samples, sums)) if target.settings["phenotypes"] else []
    )
    write_json(plan.work(target.folder, EXTERNAL_ROWS), rows)


def _cohort(job: Job) -> Cohort:
    return open_cohort(job.target.settings["genotypes"], f"predict.{job.target.name}.genotypes")


def _weight_groups(job: Job, selection: Selection) -> list[_Weights]:
    """The models' weights, then those of any principal components that judging needs."""
    variants, mean, scale = selection.arrays("variants", "mean", "scale")
    columns = (load_prediction(job.plan, *score).weights / scale for score in job.plan.scores)
    groups = [_Weights(variants, mean, columns)]
    if job.plan.config["covariates"]["pcs"] and job.target.settings["phenotypes"]:
        *place, weights = load_arrays(selection.folder / COMPONENTS, "variants", "mean", "weights")
        groups.append(_Weights(place[0], place[1], iter(weights.T)))
    return groups
