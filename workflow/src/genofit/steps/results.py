"""A model's result for one trait, as files under work/.

N.npz          the final fit's arrays, and each individual's held-out prediction
N.kernel.npz   the final fit's kernel, if it has one
N.pairs.npz   the observed and predicted values of each split, for comparisons and figures
N.json         its rows of each output table, its random effects and interactions; written last
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genofit.files import load_arrays, read_json, save_arrays, write_json
from genofit.models.fit import Fit, Row
from genofit.models.interactions import Interaction
from genofit.models.method import Method
from genofit.steps.job import Job
from genofit.steps.plan import HELD_OUT_PAIRS, KERNEL, Model, Plan
from genofit.study.study import Study
from genofit.study.trait import Trait

if TYPE_CHECKING:  # steps that only load results are spared SciPy's import
    from genofit.evaluation.comparison import HeldOutPairs
    from genofit.models.metrics import Metrics
    from genofit.models.results import TraitResult

FIT_ARRAYS = ("fixed", "additive", "nonadditive", "weights", "reliability", "inclusion", "regions")
PEDIGREE_ONLY_ARRAYS = ("additive", "nonadditive", "reliability")


@dataclass(frozen=True)
class StoredResult:
    """What the tables and the saved model need of a `TraitResult`."""

    final_fit: Fit
    covariates_alone: Fit
    predicted: np.ndarray
    held_out_value: np.ndarray
    summary_rows: list[Row]


def save_results(
    job: Job,
    method: Method,
    study: Study,
    traits: Sequence[Trait],
    fits_by_trait: Iterable[list[Fit]],
) -> None:
    """Evaluate the method's fits of each trait, and write the results into the job's draft."""
    from genofit.models.results import evaluate_model

    prevalences = job.plan.config["phenotypes"]["prevalence"]
    for result in evaluate_model(method, study, traits, fits_by_trait, prevalences):
        _save_result(job, result)


def _save_result(job: Job, result: "TraitResult") -> None:
    """Write the files of one trait's result."""
    path = _draft_file(job, result.trait.name)
    fit = result.final_fit
    arrays = {name: getattr(fit, name) for name in FIT_ARRAYS} | {
        "fixed_alone": result.covariates_alone.fixed,
        "predicted": result.predicted,
        "held_out_value": result.held_out_value,
    }
    if fit.pedigree_only:
        for name in PEDIGREE_ONLY_ARRAYS:
            arrays[f"pedigree_only.{name}"] = getattr(fit.pedigree_only, name)
    save_arrays(path.with_suffix(".npz"), arrays)
    kernel = fit.kernel or fit.hybrid_fit
    if kernel and not job.model.repeat:  # only the first repeat's final fit is saved
        save_arrays(path.with_suffix(KERNEL), kernel.arrays())
    save_pairs(path, result.metrics)
    random_effects = {"random": fit.random, "random_alone": result.covariates_alone.random}
    terms = {"interaction_terms": [interaction.to_json() for interaction in fit.interactions]}
    write_json(path, result.tables | random_effects | terms)


def save_pairs(path: Path, metrics: Iterable["Metrics"]) -> None:
    """Write each split's observed and predicted values beside the result's JSON file at `path`."""
    arrays: dict[str, Any] = {}
    for split_metrics in metrics:
        split = split_metrics.evaluated.split
        for name, array in split_metrics.pairs()._asdict().items():
            arrays[f"{split}.{name}"] = array
    save_arrays(path.with_suffix(HELD_OUT_PAIRS), arrays)


def load_pairs(path: Path, split: str) -> "HeldOutPairs":
    """Read what `save_pairs` wrote for one split."""
    from genofit.evaluation.comparison import HeldOutPairs

    names = (f"{split}.{name}" for name in HeldOutPairs._fields)
    return HeldOutPairs(*load_arrays(path.with_suffix(HELD_OUT_PAIRS), *names))


def load_result(plan: Plan, model: Model, trait: str) -> StoredResult:
    """Read a finished result. Its final fit comes without its kernel."""
    with np.load(plan.result(model, trait, ".npz")) as archive:
        arrays: Mapping[str, Any] = dict(archive)
    facts = read_json(plan.result(model, trait, ".json"))
    fit_arrays = {name: arrays[name] for name in FIT_ARRAYS if name in arrays}
    if "pedigree_only.additive" in arrays:
        values: dict[str, Any] = {
            name: arrays.get(f"pedigree_only.{name}") for name in PEDIGREE_ONLY_ARRAYS
        }
        fit_arrays["pedigree_only"] = Fit(np.empty(0), **values)
    interactions = [Interaction.from_json(entry) for entry in facts.get("interaction_terms", [])]
    return StoredResult(
        final_fit=Fit(random=facts["random"], interactions=interactions, **fit_arrays),
        covariates_alone=Fit(arrays["fixed_alone"], facts["random_alone"]),
        predicted=arrays["predicted"],
        held_out_value=arrays["held_out_value"],
        summary_rows=facts["summary"],
    )


def has_result(job: Job, trait: str) -> bool:
    """Return whether this job, or a killed attempt at it, has saved the trait's result."""
    return _draft_file(job, trait).exists()


def _draft_file(job: Job, trait: str) -> Path:
    """Return the path of the trait's JSON file within the job's draft folder."""
    return job.draft / job.plan.result(job.model, trait, ".json").name
