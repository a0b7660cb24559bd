"""Step: write one model's predictions and weights, and save the model."""

import shutil
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from genofit.files import load_arrays, read_json
from genofit.models.fixed import covariate_coefficients
from genofit.scoring import saved as model_files
from genofit.steps.job import Job, for_each
from genofit.steps.results import load_prediction
from genofit.study import saved
from genofit.study.saved import Selection
from genofit.tables.missing import codes_of
from genofit.tsv import cells, cells_or_na, read_lines, read_rows, write_columns


def write_model(job: Job) -> None:
    plan, model, selection = job.plan, job.model, job.selection()
    splits, (kept, mean, scale) = selection.splits, selection.arrays("variants", "mean", "scale")
    names = np.array([splits.training_name, "test", "unphenotyped"], object)

    def write(name: str) -> None:
        prediction, observed = load_prediction(plan, model, name), selection.trait(name).values
        file, lacking = f"{model.traits[name]}.tsv", np.isnan(observed)
        predictions = {
            "FID\tIID": read_lines(selection.folder / saved.SAMPLE_NAMES),
            "split": cells(names[np.where(lacking, 2, splits.is_test)]),
            "fold": cells(splits.shown_labels[np.where(lacking, -1, splits.fold)]),
            "observed": cells(observed, digits=15),
            "predicted": cells(prediction.predicted),
            "genetic_value": cells(prediction.genetic_value),
        }
        write_columns(plan.path("predictions", model.stem, file), predictions)
        if model.has_weights:
            weights = {
                "id\teffect_allele": selection.labels(saved.WEIGHT_NAMES, kept),
                "weight": cells(prediction.weights / scale),
                "other_allele\tchrom\tpos": selection.labels(saved.WEIGHT_PLACES, kept),
                "frequency": cells(mean / plan.ploidy),
                "inclusion": cells_or_na(prediction.inclusion, len(mean)),
            }
            write_columns(plan.path("weights", model.stem, file), weights)

    for_each(write, list(model.traits), job.threads, "Writing traits")
    if model.has_weights:
        _save(job, selection)


def _save(job: Job, selection: Selection) -> None:
    """In the draft first, so that the folder appears whole."""
    plan, model, folder = job.plan, job.model, job.draft / "model"
    kept, mean, scale = selection.arrays("variants", "mean", "scale")
    columns = (load_prediction(plan, model, name).weights / scale for name in model.traits)
    model_files.save_weights(folder, selection.labels(saved.VARIANT_ROWS, kept), mean, columns)
    if pcs := plan.config["covariates"]["pcs"]:
        names = ("variants", "mean", "weights")
        kept, mean, loadings = load_arrays(selection.folder / saved.COMPONENTS, *names)
        rows = selection.labels(saved.VARIANT_ROWS, kept)
        model_files.save_weights(folder / model_files.COMPONENTS, rows, mean, loadings.T)
    means = selection.study.covariates.mean(axis=0)
    facts = {
        "model": {"name": model.name} | plan.config["models"][model.name],
        "build": plan.config["genotype_options"]["build"],
        "ploidy": plan.ploidy,
        "traits": list(_traits(job, selection)),
        "covariates": selection.study_facts["encoding"],
        "covariate_means": means[: len(means) - pcs].tolist(),
        "n_components": pcs,
    }
    trains = np.zeros(selection.facts["n_samples"], bool)
    for name in model.traits:
        trains |= selection.splits.training_rows(selection.trait(name).values)
    people = compress(read_rows(selection.folder / saved.SAMPLE_NAMES), trains)
    fid, iid = zip(*((row["FID"], row["IID"]) for row in people), strict=True)
    model_files.save_model(folder, facts, fid, iid)
    shutil.rmtree(target := plan.path("models", model.stem), ignore_errors=True)
    target.parent.mkdir(exist_ok=True)
    shutil.move(folder, target)


def _traits(job: Job, selection: Selection) -> Iterator[dict[str, Any]]:
    for name in job.model.traits:
        trait = selection.trait(name)
        alone = covariate_coefficients(selection.study, trait.values, trait.binary)
        yield {"name": name, **selection.study_facts["traits"][name]} | {
            "missing": codes_of(job.plan.config["phenotypes"]["missing"], name),
            "coefficients": load_prediction(job.plan, job.model, name).fixed.tolist(),
            "covariates_alone": alone.tolist(),
            "accuracy": read_json(job.plan.result(job.model, name, ".json"))["summary"],
        }
