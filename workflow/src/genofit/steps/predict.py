"""Steps: match another cohort's variants, score it in parts, then write and judge the scores."""

import logging
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import load_arrays, read_json, save_arrays, write_json
from genofit.genotypes.formats import open_cohort, reopen_cohort
from genofit.genotypes.variants import Variants
from genofit.scoring.match import Matches, match_variants, require_match, unique_ids
from genofit.scoring.saved import SavedModel, load_model
from genofit.scoring.sums import centred_sums
from genofit.scoring.weights import Weights
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.plan import EXTERNAL_ROWS, MATCHES
from genofit.tsv import cells, write_columns

log = logging.getLogger(__name__)
WARNING_MATCH = 0.95


def match_cohort(job: Job) -> None:
    """Leaves each panel's weights in the cohort's order, so that scoring reads no labels."""
    settings, models = job.plan.config["predict"][job.target.name], _models(job)
    theirs = open_cohort(settings["genotypes"], f"predict.{job.target.name}.genotypes").variants
    wanted = [model.weights for model in models.values()]
    if settings["phenotypes"]:
        wanted += [model.components for model in models.values() if model.components]
    facts: dict[str, Any] = {"panels": {}, "offsets": {}, "counts": {}}
    for panel in dict.fromkeys(weights.panel for weights in wanted):
        group = [weights for weights in wanted if weights.panel == panel]
        ours = group[0].variants()
        found = match_variants(ours, theirs, settings["match_by"])
        offsets = _save_panel(job, group, found)
        facts["panels"][panel] = list(offsets)
        facts["offsets"] |= offsets
        if panel == wanted[0].panel:
            facts["counts"] = _judge_match(job, found, ours, theirs)
            table = {"id": cells(unique_ids(ours)), "outcome": cells(found.outcome)}
            write_columns(job.plan.path("scores", job.stem, "matches.tsv"), table)
    write_json(job.draft / MATCHES, facts)


def _judge_match(job: Job, found: Matches, ours: Variants, theirs: Variants) -> dict[str, Any]:
    name, matched = job.target.name, int(np.sum(found.index >= 0))
    least = job.plan.config["predict"][name]["min_match"]
    require_match(found, ours, theirs, least, f"predict.{name}")
    if matched / len(ours) < WARNING_MATCH:
        log.warning(
            f'Only {matched / len(ours):.1%} of the trained variants match in "{name}". The others '
            "count as their training mean, which weakens the scores. "
            f"See scores/{job.stem}/matches.tsv."
        )
    return {"by": found.by, "matched": matched, "outcomes": Counter(found.outcome)}


def _save_panel(job: Job, group: list[Weights], found: Matches) -> dict[str, float]:
    """Gives each column's score for a sample with the training mean at every variant."""
    order = np.argsort(found.index, kind="stable")[np.sum(found.index < 0) :]
    mean, offsets = group[0].mean(), {}
    places = {key: (each, n) for each in group for n, key in enumerate(each.columns)}

    def column(key: str) -> np.ndarray:
        weights = places[key][0].column(places[key][1])
        offsets[key] = float(weights @ np.nan_to_num(mean))
        return weights[order]

    own = {"rows": found.index[order], "swapped": found.swapped[order], "mean": mean[order]}
    arrays = chain(own.items(), ((key, column(key)) for key in places))
    save_arrays(job.draft / f"{group[0].panel}.npz", arrays)
    return offsets


def score_cohort(job: Job) -> None:
    cohort, (number, count) = reopen_cohort(job.target.outline), fraction(job.batch)
    folder = job.plan.folder("match_cohort", job.stem)

    def score(part: int) -> None:
        sums: dict[str, np.ndarray] = {}
        for panel, keys in read_json(folder / MATCHES)["panels"].items():
            with np.load(folder / f"{panel}.npz") as arrays:
                share = np.array_split(np.arange(len(arrays["rows"])), count)[number - 1]
                mine = np.array_split(share, job.threads)[part]
                places = (arrays[name][mine] for name in ("rows", "swapped", "mean"))
                weights = np.column_stack([arrays[key][mine] for key in keys])
                sums |= zip(keys, centred_sums(cohort, weights, *places).T, strict=True)
        save_arrays(job.draft / f"{part}.npz", sums)

    for_each(score, range(job.threads), job.threads, "Scoring parts")


def write_scores(job: Job) -> None:
    from genofit.scoring.external import External  # SciPy is slow to import

    plan, target, models = job.plan, job.target, _models(job)
    samples = reopen_cohort(target.outline).samples
    facts = read_json(plan.folder("match_cohort", job.stem) / MATCHES)
    folders = plan.folders("score_cohort", job.stem)
    parts = [path for folder in folders for path in sorted(folder.glob("*.npz"))]

    def centred(key: str) -> Any:
        return sum(load_arrays(part, key)[0] for part in parts)

    keys = (key for model in models.values() for key in model.weights.columns)
    for path, key in zip(plan.score_tables(target), keys, strict=True):
        score = cells(centred(key) + facts["offsets"][key])
        write_columns(path, {"FID": cells(samples.fid), "IID": cells(samples.iid), "score": score})
    rows, external = [], External(plan.config, target.name, samples)
    for name, model in models.items() if external.settings["phenotypes"] else ():
        known = {"model": name, "split": "external", "cohort": target.name}
        known["n_variants"] = facts["counts"]["matched"]
        rows += [known | row for row in external.judge(model, centred)]
    write_json(job.draft / EXTERNAL_ROWS, rows)


def _models(job: Job) -> dict[str, SavedModel]:
    return {each.name: load_model(Path(each.path)) for each in job.plan.scorers.values()}
