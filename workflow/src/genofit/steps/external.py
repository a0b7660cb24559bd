"""Judging another cohort's scores against its phenotypes."""

import logging
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from genofit.evaluation.judge import Judge
from genofit.models.fixed import covariate_coefficients
from genofit.models.logistic import sigmoid
from genofit.scoring.external import read_external_covariates, read_external_traits
from genofit.steps.job import Job
from genofit.steps.labels import SAMPLE_NAMES
from genofit.steps.results import load_prediction
from genofit.study.saved import Selection
from genofit.tables.covariates import Encoding
from genofit.tables.phenotypes import Trait
from genofit.tables.samples import Samples
from genofit.tsv import cell, read_lines

log = logging.getLogger(__name__)


def judge_scores(
    job: Job, selection: Selection, samples: Samples, sums: np.ndarray
) -> Iterator[dict[str, Any]]:
    settings, key, study = job.target.settings, f"predict.{job.target.name}", selection.study
    scores, facts = job.plan.scores, selection.facts
    trained = {name: selection.trait(name) for name in dict.fromkeys(name for _, name in scores)}
    reading = job.plan.config["phenotypes"]
    traits = read_external_traits(
        settings["phenotypes"], reading, list(trained.values()), samples, f"{key}.phenotypes"
    )
    _warn_of_training_samples(job, selection, samples, list(traits.values()))
    encoding, components = Encoding.from_json(facts["encoding"]), sums[:, len(scores) :]
    given = read_external_covariates(settings["covariates"], encoding, samples, f"{key}.covariates")
    if given is None:
        means = study.covariates.mean(axis=0)[: study.covariates.shape[1] - components.shape[1]]
        given = np.tile(means, (len(samples), 1))
    design = np.column_stack([np.ones(len(samples)), given, components])
    for (model, name), genetic in zip(scores, sums.T, strict=False):
        if name not in traits:
            continue
        binary, values = trained[name].binary, traits[name].values
        link = sigmoid if binary else np.asarray
        alone = covariate_coefficients(study, trained[name].values, binary)
        baseline = link(design @ alone) if study.covariates.shape[1] else None
        judge = Judge(values, ~np.isnan(values), binary, baseline=baseline)
        predicted = link(genetic + design @ load_prediction(job.plan, model, name).fixed)
        yield {"model": model.name, "trait": name, **judge.full(predicted)}


def _warn_of_training_samples(
    job: Job, selection: Selection, samples: Samples, traits: list[Trait]
) -> None:
    """They stay in, as two cohorts may number different animals alike."""
    study, names = selection.study, read_lines(selection.folder / SAMPLE_NAMES)
    trains = np.any(
        [study.splits.training_rows(selection.trait(t).values) for t in selection.facts["traits"]],
        axis=0,
    )
    known = {line.split("\t")[1] for line in compress(names, trains)}
    judged = np.any([~np.isnan(trait.values) for trait in traits], axis=0)
    shared = [iid for iid in samples.iid[judged].ravel() if cell(iid) in known]
    if shared:
        log.warning(
            f'{len(shared):,} phenotyped samples of "{job.target.name}" have the IID of a training '
            f'sample, such as "{shared[0]}". If they are the same individuals, its external R² is '
            "too high: remove them from its `phenotypes`."
        )
