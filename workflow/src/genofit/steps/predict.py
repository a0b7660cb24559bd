"""Steps: match another cohort's variants, and score it in parts."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any

import numpy as np

from genofit.files import read_json, save_arrays, write_json
from genofit.genotypes.formats import reopen_cohort, survey_cohort
from genofit.genotypes.variants import Variants
from genofit.scoring.match import Matches, match_as_asked, require_match, unique_ids
from genofit.scoring.published import open_trained
from genofit.scoring.saved import SavedModel
from genofit.scoring.sums import centred_sums
from genofit.scoring.weights import Weights
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.plan import MATCHES
from genofit.tsv import cell, write_columns

log = logging.getLogger(__name__)
WARNING_MATCH = 0.95
NOT_ADDITIVE = "not additive"


def match_cohort(job: Job) -> None:
    """Leaves each panel's weights in the cohort's order, so that scoring reads no labels."""
    key, settings = f"predict.{job.target.name}", job.plan.config["predict"][job.target.name]
    theirs, models = (
        survey_cohort(job.target.outline, f"{key}.genotypes", job.draft).variants,
        models_of(job),
    )
    panels: dict[tuple[str, str | None], list[Weights]] = {}
    for model in models.values():
        for weights in filter(None, [model.weights, model.components]):
            panels.setdefault((weights.panel, model.build), []).append(weights)
    facts: dict[str, Any] = {"panels": {}, "offsets": {}, "counts": {}}
    rows: list[Iterable[str]] = []
    for (panel, build), group in panels.items():
        ours = group[0].variants()
        found = match_as_asked(ours, theirs, settings, build, key)
        offsets = _save_panel(job, group, found)
        facts["panels"][panel] = list(offsets)
        facts["offsets"] |= offsets
        users = (name for name, model in models.items() if model.weights in group)
        for owner in dict.fromkeys(owner_of(job, name) for name in users):
            others = group[0].not_additive()
            ids, outcomes = (
                [*unique_ids(ours), *others],
                [*found.outcome] + [NOT_ADDITIVE] * len(others),
            )
            facts["counts"][owner] = _judge_match(job, owner, found, ours, theirs)
            facts["counts"][owner]["outcomes"] = Counter(outcomes)
            rows.append(map("\t".join, zip(map(cell, ids), outcomes, repeat(cell(owner or None)))))
    write_json(job.draft / MATCHES, facts)
    table = {"id\toutcome\tmodel": chain(*rows)}
    write_columns(job.plan.path("scores", job.stem, "matches.tsv"), table)


def owner_of(job: Job, model: str) -> str:
    """The run's own models share their variants, and go under no name."""
    return model if model in job.plan.config["trained"] else ""


def _judge_match(
    job: Job, owner: str, found: Matches, ours: Variants, theirs: Variants
) -> dict[str, Any]:
    name, matched = job.target.name, int(np.sum(found.index >= 0))
    noun = noun_of(owner)
    least = job.plan.config["predict"][name]["min_match"]
    require_match(found, ours, theirs, least, f"predict.{name}", noun)
    if matched / len(ours) < WARNING_MATCH:
        log.warning(
            f'Only {matched / len(ours):.1%} of the {noun} match in "{name}". The others count '
            f"alike for every sample, which weakens the scores. See scores/{job.stem}/matches.tsv."
        )
    return {"by": found.by, "matched": matched, "n_variants": len(ours)}


def _save_panel(job: Job, group: list[Weights], found: Matches) -> dict[str, float]:
    """Gives each column's score for a sample with the training mean at every variant."""
    order = np.argsort(found.index, kind="stable")[np.sum(found.index < 0) :]
    mean, offsets = group[0].mean(), {}
    places = {key: (each, n) for each in group for n, key in enumerate(each.columns)}

    def column(key: str) -> np.ndarray:
        weights = places[key][0].column(places[key][1])
        offsets[key] = float(weights @ np.nan_to_num(mean))
        return weights[order]

    own = {
        "rows": found.index[order],
        "swapped": found.swapped[order],
        "mean": mean[order],
        "order": order,
    }
    arrays = chain(own.items(), ((key, column(key)) for key in places))
    save_arrays(job.draft / f"{group[0].panel}.npz", arrays)
    return offsets


def score_cohort(job: Job) -> None:
    folder = job.plan.folder("match_cohort", job.stem)
    cohort, (number, count) = reopen_cohort(job.target.outline, folder), fraction(job.batch)

    def score(part: int) -> None:
        sums: dict[str, np.ndarray] = {}
        for panel, keys in read_json(folder / MATCHES)["panels"].items():
            with np.load(folder / f"{panel}.npz") as arrays:
                share = np.array_split(np.arange(len(arrays["rows"])), count)[number - 1]
                mine = np.array_split(share, job.threads)[part]
                places = (arrays[name][mine] for name in ("rows", "swapped", "mean"))
                weights = np.column_stack([arrays[key][mine] for key in keys])
                found = centred_sums(cohort, weights, *places)
                sums |= zip(keys, found.scores.T, strict=True)
                counts = arrays["order"][mine], found.variant_calls, found.variant_dosages
                sums |= {
                    f"{panel}.variants": np.stack(counts),
                    f"{panel}.samples": found.sample_calls,
                }
        save_arrays(job.draft / f"{part}.npz", sums)

    for_each(score, range(job.threads), job.threads, "Scoring parts")


def noun_of(owner: str) -> str:
    return f'variants of "{owner}"' if owner else "trained variants"


def models_of(job: Job) -> dict[str, SavedModel]:
    trained = job.plan.config["trained"]
    return {
        each.name: open_trained(
            each.name, trained.get(each.name, {"path": each.path, "trait": None}), job.target.ploidy
        )
        for each in (job.plan.scorers[stem] for stem in job.target.scorers)
    }
