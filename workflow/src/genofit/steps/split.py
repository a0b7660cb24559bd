"""Steps: read the traits and covariates, assign the folds, and look for relatives across them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from genofit.files import load_arrays
from genofit.genotypes.formats import reopen_cohort
from genofit.genotypes.store.selected import open_store
from genofit.steps.job import Job
from genofit.study.design import Design, read_design
from genofit.study.relatives import warn_of_absorption, warn_of_relatives
from genofit.study.saved import COMPONENTS, Selection, save_names, save_study
from genofit.tables.encoding import Encoding
from genofit.tables.samples import Samples
from genofit.tsv import cells, write_columns


def split_samples(job: Job) -> None:
    """Build the study from the user's tables, save it, and write selection/samples.tsv."""
    plan = job.plan
    selection = job.selection()
    if plan.config["phenotypes"]["file"]:
        samples = replace(open_store(selection.store).read_samples(), path=Path(plan.samples_file))
    else:  # the trait is a column of the .fam or the like, which a store does not keep
        samples = reopen_cohort(plan.outline).samples
    [selected] = selection.arrays("samples")
    design = read_design(plan.config, samples, selected)
    study = design.study
    if plan.config["covariates"]["pcs"]:
        [component_scores] = load_arrays(selection.folder / COMPONENTS, "scores")
        study = study.with_covariates(component_scores)
    save_study(
        job.draft,
        study,
        design.assignments,
        design.traits,
        design.encoding,
        design.n_ungenotyped_records,
    )
    save_names(job.draft, design.names)
    if design.pedigree:
        design.pedigree.save(job.draft)
    _write_sample_table(plan.path("selection/samples.tsv"), samples, selection, design)


def check_relatives(job: Job) -> None:
    """Warn of covariates that absorb genetics, and of close relatives in different folds."""
    selection = job.selection()
    encoding = Encoding.from_json(selection.study_facts["encoding"])
    warn_of_absorption(selection.genotypes, selection.study, encoding)
    assignment = selection.assignment
    holds_out_individuals = assignment.fold_by_trait is None and assignment.fits_by_trait is None
    has_genotypes = not selection.study.individuals.hybrids
    if assignment.is_cross_validated and holds_out_individuals and has_genotypes:
        warn_of_relatives(selection.genotypes, assignment.fold, job.plan.config["validation"])


def _write_sample_table(path: Path, samples: Samples, selection: Selection, design: Design) -> None:
    """Write every genotyped sample, with its split and fold or the reason that it was excluded.

    The study's individuals without genotypes follow them.
    """
    assignment = design.assignments[0]
    selected, reason_code = selection.arrays("samples", "excluded")
    ungenotyped = slice(design.study.individuals.n_genotyped, None)
    samples = samples.with_ungenotyped(design.names.fid[ungenotyped], design.names.iid[ungenotyped])
    split = np.full(len(samples), None)
    if design.study.individuals.hybrids:  # no selected line is then an individual of the study
        split[selected] = "parent"
        selected = selected[:0]
    selected = np.concatenate([selected, np.arange(samples.n_genotyped, len(samples))])
    reason_code = np.pad(reason_code, (0, samples.n_ungenotyped))
    has_a_trait = np.any([trait.has_value for trait in design.traits], axis=0)
    split[selected] = "unphenotyped"
    split[selected[design.study.individuals_with(has_a_trait)]] = "train"
    is_evaluated = np.any([trait.cross_validated_rows() for trait in design.traits], axis=0)
    split[selected[design.study.individuals_with(is_evaluated)]] = "cv"
    split[selected[assignment.is_test]] = "test"
    fold = np.full(len(samples), None)
    if assignment.is_cross_validated and assignment.fold_by_trait is None:
        fold[selected] = np.array([*assignment.labels, None], object)[assignment.fold]
    columns = {
        "FID": cells(samples.fid),
        "IID": cells(samples.iid),
        "split": cells(split),
        "fold": cells(fold),
        "excluded": cells(np.array(selection.facts["reasons"], object)[reason_code]),
    }
    write_columns(path, columns)
