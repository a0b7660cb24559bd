"""Step: write one model's predictions and weights, and save the model."""

import shutil
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from genofit.files import load_arrays, read_json
from genofit.models.fixed import covariate_coefficients
from genofit.scoring import saved as model_files
from genofit.scoring.related import kernel_arrays
from genofit.steps.job import Job, for_each
from genofit.steps.plan import KERNEL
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
        breeding_value = prediction.breeding_value
        if breeding_value is None and model.has_weights:
            breeding_value = prediction.genetic_value
        predictions = {
            "FID\tIID": read_lines(selection.folder / saved.SAMPLE_NAMES),
            "split": cells(names[np.where(lacking, 2, splits.is_test)]),
            "fold": cells(splits.shown_labels[np.where(lacking, -1, splits.of(name).fold)]),
            "observed": cells(observed, digits=15),
            "predicted": cells(prediction.predicted),
            "genetic_value": cells(prediction.genetic_value),
            "held_out_value": cells_or_na(prediction.held_out_value, len(observed)),
            **ranking_columns(prediction.genetic_value, prediction.reliability, breeding_value),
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
    if model.is_saved:
        _save(job, selection)


def ranking_columns(
    value: np.ndarray, reliability: np.ndarray | None, breeding_value: np.ndarray | None
) -> dict[str, Iterator[str]]:
    """Equal values share the best of their ranks."""
    return {
        "reliability": cells_or_na(reliability, len(value)),
        "rank": cells(ranks(value)),
        "breeding_value": cells_or_na(breeding_value, len(value)),
    }


def ranks(value: np.ndarray) -> np.ndarray:
    """Rounded first, or the order of a sum would tell identical genotypes apart."""
    rounded = -np.round(value / (np.abs(value).max() or 1), 9)
    return 1 + np.searchsorted(np.sort(rounded), rounded)


def _save(job: Job, selection: Selection) -> None:
    """In the draft first, so that the folder appears whole."""
    plan, model, folder = job.plan, job.model, job.draft / "model"
    kept, mean, scale = selection.arrays("variants", "mean", "scale")
    weights = (load_prediction(plan, model, name).weights for name in model.traits)
    columns = (0 * scale if each is None else each / scale for each in weights)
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
        "records": {name: plan.config["phenotypes"][name] for name in ("repeated", "split_by")},
        "random": plan.config["covariates"]["random"],
        "has_kernel": model.uses_kinship,
        "is_additive": model.has_weights,
    }
    trains = np.zeros(selection.facts["n_samples"], bool)
    for name in model.traits:
        trains |= selection.splits.training_rows(selection.trait(name).values)
    people = compress(read_rows(selection.folder / saved.SAMPLE_NAMES), trains)
    fid, iid = zip(*((row["FID"], row["IID"]) for row in people), strict=True)
    fits = [plan.result(model, name, KERNEL) for name in model.traits]
    more = kernel_arrays(selection.genotypes, trains, fits) if model.uses_kinship else ()
    model_files.save_model(folder, facts, fid, iid, more)
    shutil.rmtree(target := plan.path("models", model.stem), ignore_errors=True)
    target.parent.mkdir(exist_ok=True)
    shutil.move(folder, target)


def _traits(job: Job, selection: Selection) -> Iterator[dict[str, Any]]:
    for name in job.model.traits:
        trait, prediction = selection.trait(name), load_prediction(job.plan, job.model, name)
        alone, tables = prediction.fixed_alone, read_json(job.plan.result(job.model, name, ".json"))
        if alone is None:
            alone = covariate_coefficients(
                selection.study.of_records, trait.by_record, trait.binary
            )
        yield {"name": name, **selection.study_facts["traits"][name]} | {
            "missing": codes_of(job.plan.config["phenotypes"]["missing"], trait.column or name),
            "coefficients": prediction.fixed.tolist(),
            "covariates_alone": alone.tolist(),
            "usual": selection.study.usual_conditions(trait.by_record).tolist(),
            "accuracy": tables["summary"],
            **{key: tables[key] for key in ("random", "random_alone") if key in tables},
        }
