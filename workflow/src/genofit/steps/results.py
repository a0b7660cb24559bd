"""A model's result for one trait: its prediction, and its rows of the R² tables."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import save_arrays, write_json
from genofit.models.prediction import Prediction
from genofit.steps.job import Job
from genofit.steps.plan import Model, Plan
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait


def save_result(job: Job, study: Study, trait: Trait, prediction: Prediction, **rows: Any) -> None:
    # Steps that only load results are spared SciPy's import.
    from genofit.evaluation.agreement import pearson_r
    from genofit.evaluation.r2 import raised_bound
    from genofit.models.chunked.chunk_fit import cv_judge

    splits, judge = study.splits, cv_judge(study, trait)
    judges = {"cv": judge, "test": replace(judge, rows=splits.test_rows(trait.values))}
    if not splits.validated:
        unseen = np.where(judges.pop("cv").rows, np.nan, 1)
        held_out = prediction.held_out_value
        prediction = replace(
            prediction,
            predicted=prediction.predicted * unseen,
            held_out_value=None if held_out is None else held_out * unseen,
        )
    predicted, rows = prediction.predicted, rows | prediction.tables
    rows["summary"] = [
        {"split": split, **each.full(predicted)}
        for split, each in judges.items()
        if each.rows.any()
    ]
    for cv in rows["summary"][: splits.validated]:
        for name in ("r2", "gain"):
            cv[f"{name}_high"] = raised_bound(cv[name], cv[f"{name}_high"], cv["n_samples"])
    rows["folds"] = []
    for number, label in enumerate(splits.labels if splits.validated else ()):
        fold = replace(judge, rows=judge.rows & (splits.fold == number))
        scores = {
            "r2": fold.r2(predicted),
            "pearson_r": pearson_r(fold.observed, predicted[fold.rows]),
        }
        rows["folds"].append({"fold": label, "n_samples": len(fold.observed), **scores})
    save_arrays(_draft_file(job, trait.name, ".npz"), prediction.arrays)
    write_json(_draft_file(job, trait.name, ".json"), rows)


def load_prediction(plan: Plan, model: Model, trait: str) -> Prediction:
    with np.load(plan.result(model, trait, ".npz")) as arrays:
        return Prediction(**{"weights": None, **arrays})


def has_result(job: Job, trait: str) -> bool:
    return _draft_file(job, trait, ".json").exists()


def _draft_file(job: Job, trait: str, suffix: str) -> Path:
    return job.draft / job.plan.result(job.model, trait, suffix).name
