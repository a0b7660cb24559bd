"""From the user's tables to a study, its traits and their splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import listed
from genofit.notices import warn
from genofit.study.assignment import Assignment
from genofit.study.checks import check_covariates, check_traits, refuse_traits_as_covariates
from genofit.study.environments import assign_environments
from genofit.study.families import read_families
from genofit.study.folds import number_groups
from genofit.study.hybrid_design import read_study_hybrids
from genofit.study.kinds import kind_of_column
from genofit.study.names import find_trait
from genofit.study.new_parents import assign_parents
from genofit.study.observations import Observations, report_columns
from genofit.study.pedigree import StudyPedigree, join_pedigree
from genofit.study.stacked import check_stacked_traits
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.study.ungenotyped import (
    keeps_ungenotyped,
    lists_reach_ungenotyped,
    report_unknown_in_lists,
    select_ungenotyped,
)
from genofit.study.validation import Population, assign_individuals, set_aside
from genofit.tables.covariate_columns import Covariate
from genofit.tables.covariates import read_covariates
from genofit.tables.encoding import Encoding
from genofit.tables.names import find_name
from genofit.tables.pedigree import read_pedigree
from genofit.tables.records import read_phenotypes
from genofit.tables.samples import Samples
from genofit.tables.ungenotyped import (
    count_ungenotyped_records,
    warn_of_ungenotyped_records,
    warn_of_unmatched_hybrids,
    with_ungenotyped_of_table,
)


@dataclass(frozen=True)
class Design:
    """All that a run learns from its tables."""

    study: Study
    names: Samples  # the FID and IID of each of the study's individuals
    encoding: Encoding  # how the covariates became the study's numbers
    assignments: list[Assignment]  # one for each repeat of cross-validation
    traits_by_repeat: list[list[Trait]]  # the same traits, with each repeat's splits
    n_ungenotyped_records: int = 0  # rows with a trait that are left out for want of genotypes
    pedigree: StudyPedigree | None = None
    # The IID of each selected sample, if the individuals are hybrids of those.
    line_names: np.ndarray = field(default_factory=lambda: np.empty(0, object))

    @property
    def traits(self) -> list[Trait]:
        """The traits with the splits of the first repeat."""
        return self.traits_by_repeat[0]


def read_design(config: Mapping[str, Any], samples: Samples, selected: np.ndarray) -> Design:
    """Read and check the tables for the selected samples, and assign those to folds."""
    validation = config["validation"]
    pedigree = read_pedigree(Path(config["pedigree"])) if config["pedigree"] else None
    pedigree_names = () if pedigree is None else pedigree.names
    if keeps_ungenotyped(config):
        samples = with_ungenotyped_of_table(config["phenotypes"], samples, pedigree_names)
    if lists_reach_ungenotyped(config):
        report_unknown_in_lists(config, samples, pedigree_names)
    line_names = np.empty(0, object)
    if config["phenotypes"]["parents"]:
        line_names = samples.iid[selected]
        samples = read_study_hybrids(config, samples, selected)
        selected = np.arange(len(samples))
    observations = _read_observations(config, samples, selected)
    joined = join_pedigree(config, pedigree, samples, observations.selected) if pedigree else None
    covariates = _read_covariates(config, observations)
    encoding = observations.learn_encoding(covariates)
    refuse_traits_as_covariates(config, observations.trait_columns, covariates)

    group_labels = _read_group_labels(validation, observations)
    groups = _groups_kept_whole(validation, observations, group_labels)
    study = observations.study(
        encoding,
        covariates,
        validation["seed"],
        random=config["covariates"]["random"],
        report_by=report_columns(validation),
        groups=groups,
    )
    population = _population(config, observations, study, group_labels, groups)
    assignments = _assign(validation, observations, study, population)
    traits_by_repeat = [_traits(observations, study, assignment) for assignment in assignments]

    check_traits(study, traits_by_repeat, has_test_set=bool(assignments[0].is_test.any()))
    check_covariates(observations, study, traits_by_repeat[0], covariates, encoding)
    check_stacked_traits(observations, traits_by_repeat[0])
    n_ungenotyped_records = _report_ungenotyped_records(config["phenotypes"], observations)
    names = observations.names
    return Design(
        study,
        names,
        encoding,
        assignments,
        traits_by_repeat,
        n_ungenotyped_records,
        joined,
        line_names,
    )


def _assign(
    validation: Mapping[str, Any], observations: Observations, study: Study, population: Population
) -> list[Assignment]:
    """Return an assignment of folds for each repeat, of the kind that `validation` asks for."""
    if validation["environment"]:
        is_test = set_aside(validation, population)
        return [assign_environments(validation, observations, study, is_test)]
    if validation["hold_out"] == "parents":
        return assign_parents(validation, population)
    return assign_individuals(validation, population)


def _report_ungenotyped_records(settings: Mapping[str, Any], observations: Observations) -> int:
    """Warn of the phenotype table's records whose samples have no genotypes, and count them."""
    if not any(trait.may_omit_rows for trait in observations.trait_columns):
        return 0  # which saves a second pass over the table
    columns = dict.fromkeys(trait.column or trait.name for trait in observations.trait_columns)
    n_records_by_sample = count_ungenotyped_records(settings, observations.samples, list(columns))
    if settings["parents"]:
        warn_of_unmatched_hybrids(settings["file"], n_records_by_sample)
    else:
        warn_of_ungenotyped_records(settings["file"], n_records_by_sample)
    return n_records_by_sample.total()


def _is_one_table(config: Mapping[str, Any]) -> bool:
    """Return whether the phenotype table also serves as a covariate table."""
    return config["phenotypes"]["file"] in listed(config["covariates"]["file"])


def _read_observations(
    config: Mapping[str, Any], samples: Samples, selected: np.ndarray
) -> Observations:
    """Read the phenotype table. A column that the config gives another role is not a trait."""
    random = config["covariates"]["random"]
    columns_of_rows = [*random, *listed(config["validation"]["environment"])]
    not_traits = [*listed(config["validation"]["group_by"]), *columns_of_rows]
    if _is_one_table(config) or config["phenotypes"]["repeated"]:
        not_traits += config["covariates"]["columns"] or []
    not_traits += report_columns(config["validation"]) + _naming_columns(config["phenotypes"])
    keep_rows = bool(columns_of_rows)
    phenotypes = read_phenotypes(config["phenotypes"], samples, not_traits, keep_rows=keep_rows)
    if keeps_ungenotyped(config):
        selected = np.concatenate([selected, select_ungenotyped(config, samples, phenotypes)])
    return Observations(config, samples, selected, phenotypes)


def _naming_columns(phenotypes: Mapping[str, Any]) -> list[str]:
    """Return the headings that, in a table of hybrids, only say which hybrid a row is of."""
    if not phenotypes["parents"]:
        return []
    return [*phenotypes["parents"], *listed(phenotypes["id"]), "FID", "IID", "ID"]


def _read_covariates(config: Mapping[str, Any], observations: Observations) -> list[Covariate]:
    """Read the fixed covariates. A column that the config gives another role is not one."""
    phenotypes = config["phenotypes"]
    settings = dict(config["covariates"])
    random = settings["random"]
    for key in ("columns", "categorical"):
        if settings[key]:
            settings[key] = [name for name in settings[key] if not find_name(name, random)]
    not_covariates = [*listed(config["validation"]["group_by"]), *random]
    not_covariates += _naming_columns(phenotypes)
    if _is_one_table(config):
        not_covariates += phenotypes["traits"] or []
        not_covariates += listed(phenotypes["weights"]) + listed(phenotypes["split_by"])
    return read_covariates(
        settings,
        observations.samples,
        not_covariates,
        ids=phenotypes["id"],
        records=observations.records_file,
    )


def _read_group_labels(
    validation: Mapping[str, Any], observations: Observations
) -> np.ndarray | None:
    """Return each individual's label in the column `group_by`; None if no column is named."""
    column = validation["group_by"]
    if not column:
        return None
    labels = observations.labels_of_individuals(column, "validation.group_by")
    n_unlabelled = sum(label is None for label in labels)
    if n_unlabelled:
        if validation["folds"] == "groups":
            consequence = "they share one fold"
        else:
            consequence = "each counts as a group of its own"
        warn(
            "samples_without_group", f'{n_unlabelled:,} samples have no "{column}": {consequence}.'
        )
    return labels


def _groups_kept_whole(
    validation: Mapping[str, Any], observations: Observations, group_labels: np.ndarray | None
) -> np.ndarray | None:
    """Return the number of each individual's group or family; None if each stands alone."""
    groups = None if group_labels is None else number_groups(group_labels)
    if not validation["relatives"]:
        return groups
    path = Path(validation["relatives"])
    return read_families(path, observations.samples, observations.selected, groups)


def _population(
    config: Mapping[str, Any],
    observations: Observations,
    study: Study,
    group_labels: np.ndarray | None,
    groups: np.ndarray | None,
) -> Population:
    """Gather what the assignment of folds must know of each individual."""
    columns = observations.trait_columns
    strata = np.zeros(len(study.individuals), int)
    stratified_trait = None
    if config["validation"]["stratify_by"] is not None:
        column = find_trait(config["validation"]["stratify_by"], columns, "validation.stratify_by")
        stratum_values = kind_of_column(column).strata(study.individual_means(column.values))
        strata = np.unique(stratum_values, return_inverse=True)[1]  # NaN is the last stratum
        stratified_trait = column.name
    return Population(
        samples=observations.samples,
        selected=observations.selected,
        has_trait={
            column.name: study.individuals_with(~np.isnan(column.values)) for column in columns
        },
        strata=strata,
        groups=groups,
        group_labels=() if group_labels is None else list(group_labels),
        id_column=config["phenotypes"]["id"],
        stratified_trait=stratified_trait,
    )


def _traits(observations: Observations, study: Study, assignment: Assignment) -> list[Trait]:
    """Return the table's traits, each with its kind and with the splits of this assignment."""
    columns = observations.trait_columns
    splits = assignment.splits_by_trait(study.records, [column.name for column in columns])
    return [
        Trait(
            column.name, kind_of_column(column), column.values, splits[column.name], column.column
        )
        for column in columns
    ]
