"""Step: write one model's predictions and weights, and save the model."""

import shutil
from collections.abc import Iterator
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import load_arrays
from genofit.genotypes.variants import CM_DIGITS
from genofit.models.fit import Fit
from genofit.outputs import PREDICTIONS, WEIGHTS
from genofit.scoring import saved as model_files
from genofit.scoring.related import kernel_arrays
from genofit.scoring.trained import HybridParents
from genofit.steps.further_rows import Columns
from genofit.steps.job import Job, for_each
from genofit.steps.pedigree_rows import with_pedigree_rows
from genofit.steps.plan import KERNEL
from genofit.steps.results import StoredResult, load_result
from genofit.steps.value_columns import genetic_value_of, ranking_columns
from genofit.study import saved
from genofit.study.saved import Selection
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.tables.missing import codes_of
from genofit.tsv import cells, cells_or_na, read_lines, read_rows

OBSERVED_DIGITS = 15  # so that the user's own values come back as they were typed


def write_model(job: Job) -> None:
    """Write the model's predictions and weights for each trait, and then its saved model."""
    model = job.model
    selection = job.selection()
    untested = None
    if hybrids := selection.study.individuals.hybrids:
        from genofit.steps.untested_hybrids import UntestedHybrids

        untested = UntestedHybrids(job, selection, hybrids)

    def write_trait(name: str) -> None:
        result = load_result(job.plan, model, name)
        file = f"{model.traits[name]}.tsv"
        path = job.plan.path("predictions", model.stem, file)
        lower_is_better = name in job.plan.lower_is_better
        trait = selection.trait(name)
        columns = _prediction_columns(selection, trait, result, lower_is_better=lower_is_better)
        if untested:
            columns = untested.with_rows(columns, trait, result.final_fit)
        PREDICTIONS.write_columns(path, columns)
        if model.has_weights:
            path = job.plan.path("weights", model.stem, file)
            write_weights(path, selection, result.final_fit, job.plan.ploidy)

    for_each(write_trait, list(model.traits), job.threads, "Writing traits")
    if model.is_saved:
        _save_model(job, selection)


def _prediction_columns(
    selection: Selection, trait: Trait, result: StoredResult, *, lower_is_better: bool
) -> Columns:
    """Return each individual's observed mean, held-out prediction and final values, as text."""
    study = selection.study
    split, fold = _splits_and_folds(study, trait)
    observed = study.individual_means(np.where(trait.shown_rows(study), trait.values, np.nan))
    columns = {
        "FID\tIID": read_lines(selection.names_file),
        "split": cells(split),
        "fold": cells(fold),
        "observed": cells(observed, digits=OBSERVED_DIGITS),
        "predicted": cells(result.predicted),
        "genetic_value": cells(genetic_value_of(result.final_fit)),
        "held_out_value": cells(result.held_out_value),
        **ranking_columns(result.final_fit, lower_is_better=lower_is_better),
    }
    return with_pedigree_rows(
        columns, selection, trait, result.final_fit, lower_is_better=lower_is_better
    )


def _splits_and_folds(study: Study, trait: Trait) -> tuple[np.ndarray, np.ndarray]:
    """Return each individual's split, and its fold or last environment, which may be None."""
    split = np.full(len(study.individuals), "unphenotyped", object)
    split[study.individuals_with(trait.training_rows())] = "train"
    split[study.individuals_with(trait.test_rows())] = "test"
    split[study.individuals_with(trait.cross_validated_rows())] = "cv"
    fold = np.full(len(study.individuals), None)
    if trait.splits.is_cross_validated:
        rows = trait.shown_rows(study) & trait.training_rows()
        labels = np.array(trait.splits.labels, object)
        fold[study.records.individual[rows]] = labels[trait.splits.fold[rows]]
    return split, fold


def write_weights(
    path: Path, selection: Selection, fit: Fit, ploidy: int, is_listed: np.ndarray | None = None
) -> None:
    """Write each kept variant's weight per copy of its effect allele, or only those in the mask."""
    variants, mean, scale = selection.arrays("variants", "mean", "scale")
    columns = {
        "id\teffect_allele": selection.labels(saved.WEIGHT_NAMES, variants),
        "weight": cells(_weights_per_copy(fit, scale)),
        "other_allele\tchrom\tpos": selection.labels(saved.WEIGHT_PLACES, variants),
        "frequency": cells(mean / ploidy),
        "inclusion": cells_or_na(fit.inclusion, len(variants)),
        "cm": cells_or_na(selection.cm, len(variants), digits=CM_DIGITS),
    }
    if is_listed is not None:
        columns = {name: compress(texts, is_listed) for name, texts in columns.items()}
    WEIGHTS.write_columns(path, columns)


def _weights_per_copy(fit: Fit, scale: np.ndarray) -> np.ndarray:
    """Return the fit's weights per copy of the allele, or zeros if it has none."""
    return np.zeros(len(scale)) if fit.weights is None else fit.weights / scale


def _save_model(job: Job, selection: Selection) -> None:
    """Write the saved model in the draft, then move it under models/, so that it appears whole."""
    model = job.model
    folder = job.draft / "model"
    _save_weights(job, selection, folder)
    is_training = np.zeros(len(selection.study.individuals), bool)
    for name in model.traits:
        is_training |= selection.study.individuals_with(selection.trait(name).training_rows())
    training_rows = compress(read_rows(selection.names_file), is_training)
    fid, iid = zip(*((row["FID"], row["IID"]) for row in training_rows), strict=True)
    further_facts, further_arrays = _related_parts(job, selection, is_training)
    facts = _model_facts(job, selection) | further_facts
    model_files.save_model(folder, facts, fid, iid, further_arrays)

    destination = job.plan.path("models", model.stem)
    shutil.rmtree(destination, ignore_errors=True)
    destination.parent.mkdir(exist_ok=True)
    shutil.move(folder, destination)


def _related_parts(
    job: Job, selection: Selection, is_training: np.ndarray
) -> tuple[dict[str, Any], Iterator[tuple[str, np.ndarray]]]:
    """Return what a mixed model adds to model.json and to individuals.npz, to relate new samples.

    `is_training` is a mask of the individuals that trained any trait.
    """
    model = job.model
    facts: dict[str, Any] = {}
    further_arrays: Iterator[tuple[str, np.ndarray]] = iter(())
    is_saved = is_training.copy()
    if selection.pedigree:
        from genofit.scoring.single_step import pedigree_arrays

        # A genotyped individual without records still links its relatives' records to the variants.
        n_genotyped = selection.study.individuals.n_genotyped
        is_saved[:n_genotyped] = True
        single_step_folder = job.plan.folder("relate_pedigree")
        further_arrays = pedigree_arrays(
            selection.pedigree, single_step_folder, is_saved, n_genotyped
        )
        facts["single_step"] = {
            "n_saved": int(is_saved.sum()),
            "n_in_pedigree": len(selection.pedigree.whole),
        }
    if hybrids := selection.study.individuals.hybrids:
        is_saved = hybrids.is_parent
        further_arrays = iter([("parent_iid", np.array(selection.selected_iids)[is_saved])])
        parents = HybridParents(hybrids.columns, hybrids.is_one_pool, int(is_saved.sum()))
        facts["hybrids"] = parents._asdict()
    if model.uses_kinship:
        kernel_files = [job.plan.result(model, name, KERNEL) for name in model.traits]
        of_kernels = kernel_arrays(selection.genotypes, is_saved, kernel_files)
        further_arrays = chain(further_arrays, of_kernels)
    return facts, further_arrays


def _save_weights(job: Job, selection: Selection, folder: Path) -> None:
    """Write each trait's weights into the saved model, with any map and principal components."""
    variants, mean, scale = selection.arrays("variants", "mean", "scale")
    fits = (load_result(job.plan, job.model, name).final_fit for name in job.model.traits)
    columns = (_weights_per_copy(fit, scale) for fit in fits)
    model_files.save_weights(folder, selection.labels(saved.VARIANT_ROWS, variants), mean, columns)
    if selection.cm is not None:
        model_files.save_map(folder, selection.cm)
    if job.plan.config["covariates"]["pcs"]:
        components_file = selection.folder / saved.COMPONENTS
        variants, mean, loadings = load_arrays(components_file, "variants", "mean", "weights")
        variant_rows = selection.labels(saved.VARIANT_ROWS, variants)
        model_files.save_weights(folder / model_files.COMPONENTS, variant_rows, mean, loadings.T)


def _model_facts(job: Job, selection: Selection) -> dict[str, Any]:
    """Return the content of model.json, which workflow/schemas/model.schema.yaml describes."""
    config = job.plan.config
    model = job.model
    study = selection.study
    n_components = config["covariates"]["pcs"]
    n_encoded = study.n_covariates - n_components
    return {
        "model": {"name": model.name} | config["models"][model.name],
        "build": config["genotype_options"]["build"],
        "ploidy": job.plan.ploidy,
        "traits": [_trait_facts(job, study, selection.trait(name)) for name in model.traits],
        "covariates": selection.study_facts["encoding"],
        "covariate_means": study.individuals.covariates.mean(axis=0)[:n_encoded].tolist(),
        "n_components": n_components,
        "records": {name: config["phenotypes"][name] for name in ("repeated", "split_by")},
        "weights_column": config["phenotypes"]["weights"],
        "random": config["covariates"]["random"],
        "has_kernel": model.uses_kinship,
        "is_additive": model.has_weights,
        "lower_is_better": [name for name in model.traits if name in job.plan.lower_is_better],
    }


def _trait_facts(job: Job, study: Study, trait: Trait) -> dict[str, Any]:
    """Return one trait's entry in model.json."""
    result = load_result(job.plan, job.model, trait.name)
    facts = {
        "name": trait.name,
        **trait.kind.to_json(),
        "column": trait.column,
        "missing": codes_of(job.plan.config["phenotypes"]["missing"], trait.column or trait.name),
        "coefficients": result.final_fit.fixed.tolist(),
        "covariates_alone": result.covariates_alone.fixed.tolist(),
        "usual": study.mean_conditions(trait.training_rows()).tolist(),
        "accuracy": result.summary_rows,
    }
    if interactions := result.final_fit.interactions:
        facts["interactions"] = [interaction.to_json() for interaction in interactions]
    if study.records.random:
        facts["random"] = result.final_fit.random
        facts["random_alone"] = result.covariates_alone.random
    return facts
