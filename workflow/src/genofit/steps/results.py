"""A model's result for one trait: its prediction, and the verdict on it.

A verdict is a .json of its rows of each table, and a .judged.npz of what comparisons need.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genofit.files import load_arrays, save_arrays, write_json
from genofit.models.baseline import record_baseline
from genofit.models.prediction import Prediction
from genofit.steps.job import Job
from genofit.steps.plan import JUDGED, KERNEL, Model, Plan
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait
from genofit.tables.records import setting_of

if TYPE_CHECKING:  # steps that only load results are spared SciPy's import
    from genofit.evaluation.comparison import Judged
    from genofit.models.evidence import Evidence


def save_result(job: Job, study: Study, trait: Trait, prediction: Prediction, **rows: Any) -> None:
    study, path = study.of(trait.name), _draft_file(job, trait.name)
    value, by_record = prediction.held_out_value, prediction.by_record
    found = held_out_evidence(
        job.plan,
        study,
        trait,
        prediction.predicted if by_record is None else by_record,
        value,
        prediction.baseline,
    )
    if not study.splits.validated:
        unseen = np.where(study.splits.training_rows(trait.values), np.nan, 1)
        value = None if value is None else value * unseen
        prediction = replace(
            prediction, predicted=prediction.predicted * unseen, held_out_value=value
        )
    save_arrays(path.with_suffix(".npz"), prediction.arrays)
    if prediction.kernel and not job.model.repeat:
        save_arrays(path.with_suffix(KERNEL), prediction.kernel.arrays())
    save_verdict(path, found, rows | prediction.tables)


def held_out_evidence(
    plan: Plan,
    study: Study,
    trait: Trait,
    predicted: np.ndarray,
    value: np.ndarray | None,
    baseline: np.ndarray | None = None,
) -> Iterator["Evidence"]:
    """`value` has an entry for each sample, and the predictions for each record."""
    from genofit.evaluation.judge import Judge
    from genofit.models.evidence import Evidence

    splits, observed = study.record_splits, trait.by_record
    if baseline is None:
        baseline = record_baseline(study, trait)
    value = None if value is None else value[study.records.sample]
    prevalence = setting_of(plan.config["phenotypes"]["prevalence"], trait)
    rows = {
        "cv": splits.training_rows(observed) & splits.validated,
        "test": splits.test_rows(observed),
    }
    for split, own in rows.items():
        if own.any():
            judge = Judge(observed, own, trait.binary, splits.groups, baseline)
            yield Evidence(split, study, judge, predicted, value, prevalence)


def save_verdict(
    path: Path, found: Iterable["Evidence"], tables: dict[str, Any], **summary: Any
) -> None:
    """`summary` adds to that table's rows, or overrules them."""
    tables = tables | {"summary": [], "groups": [], "folds": []}
    arrays: dict[str, Any] = {}
    for each in found:
        tables["summary"].append(each.summary() | summary)
        tables["groups"] += each.groups()
        tables["folds"] += each.folds()
        arrays |= {f"{each.split}.{name}": array for name, array in each.judged._asdict().items()}
    save_arrays(path.with_suffix(JUDGED), arrays)
    write_json(path, tables)


def load_judged(path: Path, split: str) -> "Judged":
    from genofit.evaluation.comparison import Judged

    return Judged(*load_arrays(path.with_suffix(JUDGED), *(f"{split}.{n}" for n in Judged._fields)))


def load_prediction(plan: Plan, model: Model, trait: str) -> Prediction:
    with np.load(plan.result(model, trait, ".npz")) as arrays:
        fields: dict[str, Any] = {"weights": None, **arrays}
    return Prediction(**fields)


def has_result(job: Job, trait: str) -> bool:
    return _draft_file(job, trait).exists()


def _draft_file(job: Job, trait: str) -> Path:
    return job.draft / job.plan.result(job.model, trait, ".json").name
