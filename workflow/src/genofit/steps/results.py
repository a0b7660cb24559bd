"""A model's result for one trait: its prediction, and its rows of the R² tables."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from genofit.files import load_arrays, save_arrays, write_json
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

    predicted = prediction.predicted
    judge = cv_judge(study, trait)
    splits = {"cv": judge, "test": replace(judge, rows=study.splits.test_rows(trait.values))}
    rows["summary"] = [
        {"split": split, **each.full(predicted)}
        for split, each in splits.items()
        if each.rows.any()
    ]
    cv = rows["summary"][0]
    for name in ("r2", "gain"):
        cv[f"{name}_high"] = raised_bound(cv[name], cv[f"{name}_high"], cv["n_samples"])
    rows["folds"] = []
    for number, label in enumerate(study.splits.labels):
        fold = replace(judge, rows=judge.rows & (study.splits.fold == number))
        scores = {
            "r2": fold.r2(predicted),
            "pearson_r": pearson_r(fold.observed, predicted[fold.rows]),
        }
        rows["folds"].append({"fold": label, "n_samples": len(fold.observed), **scores})
    save_arrays(_draft_file(job, trait.name, ".npz"), vars(prediction))
    write_json(_draft_file(job, trait.name, ".json"), rows)


def load_prediction(plan: Plan, model: Model, trait: str) -> Prediction:
    names = (field.name for field in fields(Prediction))
    return Prediction(*load_arrays(plan.result(model, trait, ".npz"), *names))


def has_result(job: Job, trait: str) -> bool:
    return _draft_file(job, trait, ".json").exists()


def _draft_file(job: Job, trait: str, suffix: str) -> Path:
    return job.draft / job.plan.result(job.model, trait, suffix).name
