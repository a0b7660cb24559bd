"""Steps: read the traits and covariates, deal the folds, and look for relatives across them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from genofit.files import load_arrays
from genofit.genotypes.formats import reopen_cohort
from genofit.genotypes.store.reader import Store
from genofit.steps.job import Job
from genofit.study.design import Design, read_design
from genofit.study.relatives import warn_of_absorption, warn_of_relatives
from genofit.study.saved import COMPONENTS, Selection, save_study
from genofit.tables.samples import Samples
from genofit.tsv import cells, write_columns


def split_samples(job: Job) -> None:
    plan, selection = job.plan, job.selection()
    if plan.config["phenotypes"]["file"]:
        samples = replace(Store(selection.store).read_samples(), path=Path(plan.samples_file))
    else:  # the trait lies among the labels, and a store does not keep it
        samples = reopen_cohort(plan.outline).samples
    design = read_design(plan.config, samples, *selection.arrays("samples"))
    study = design.study
    if plan.config["covariates"]["pcs"]:
        [scores] = load_arrays(selection.folder / COMPONENTS, "scores")
        study = replace(study, covariates=np.hstack([study.covariates, scores]))
    save_study(job.draft, study, design.repeats, design.traits, design.encoding.to_json())
    _write_samples(plan.path("selection/samples.tsv"), samples, selection, design)


def check_relatives(job: Job) -> None:
    selection = job.selection()
    warn_of_absorption(selection.genotypes, selection.study, selection.study_facts["encoding"])
    if selection.splits.validated and not selection.splits.by_trait:
        warn_of_relatives(selection.genotypes, selection.study, job.plan.config["validation"])


def _write_samples(path: Path, samples: Samples, selection: Selection, design: Design) -> None:
    splits, (kept, excluded) = design.study.splits, selection.arrays("samples", "excluded")
    phenotyped = np.any([~np.isnan(trait.values) for trait in design.traits], axis=0)
    split, fold = np.full((2, len(samples)), None)
    names = np.array(["unphenotyped", splits.training_name, "test"], object)
    split[kept] = names[np.where(splits.is_test, 2, phenotyped)]
    fold[kept] = None if splits.by_trait else splits.shown_labels[splits.fold]
    columns = {"FID": samples.fid, "IID": samples.iid, "split": split, "fold": fold}
    columns["excluded"] = np.array(selection.facts["reasons"], object)[excluded]
    write_columns(path, {name: cells(values) for name, values in columns.items()})
