"""The user's tables, narrowed to the selected samples and laid out as individuals and records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.files import listed
from genofit.study.hybrid_design import hybrids_of
from genofit.study.records import Records
from genofit.study.study import Individuals, Study
from genofit.tables.covariate_columns import Covariate
from genofit.tables.encoding import Encoding, learn_encoding
from genofit.tables.hybrids import HybridSamples
from genofit.tables.labels import Labels, LabelSource
from genofit.tables.phenotypes import TraitColumn
from genofit.tables.records import Phenotypes
from genofit.tables.samples import Samples
from genofit.wording import quote


@dataclass(frozen=True)
class Observations:
    """What the tables say of the selected samples, which become the study's individuals.

    A table's column has an entry for each genotyped sample or, if it is "by row", for each row of
    a phenotype table that has several for a sample.
    """

    config: Mapping[str, Any]  # with the sections `phenotypes` and `covariates`
    samples: Samples  # all that are genotyped, and then any ungenotyped ones that are kept
    selected: np.ndarray  # the ascending indices of those that take part
    phenotypes: Phenotypes

    @property
    def has_several_rows(self) -> bool:
        """Whether the phenotype table may have several records of one sample."""
        return self.phenotypes.sample is not None

    @property
    def records_file(self) -> str | None:
        """The phenotype table, if its columns are by row."""
        return self.config["phenotypes"]["file"] if self.has_several_rows else None

    @property
    def names(self) -> Samples:
        """The FID and IID of each selected sample."""
        samples = self.samples
        return Samples(samples.fid[self.selected], samples.iid[self.selected], samples.path)

    @cached_property
    def kept_records(self) -> np.ndarray:
        """The indices, among all records of the table, of those of the selected samples."""
        if self.phenotypes.sample is None:
            return self.selected
        return np.flatnonzero(np.isin(self.phenotypes.sample, self.selected))

    @cached_property
    def individual(self) -> np.ndarray:
        """For each kept record, the index of its sample among the selected."""
        if self.phenotypes.sample is None:
            return np.arange(len(self.selected))
        return np.searchsorted(self.selected, self.phenotypes.sample[self.kept_records])

    @cached_property
    def trait_columns(self) -> list[TraitColumn]:
        """The traits, with a value for each kept record."""
        return [
            replace(trait, values=trait.values[self.kept_records])
            for trait in self.phenotypes.traits
        ]

    @cached_property
    def label_source(self) -> LabelSource:
        """The reader of any column of labels, from the covariate tables or the phenotype table."""
        files = listed(self.config["covariates"]["file"]) + listed(
            self.config["phenotypes"]["file"]
        )
        records_path = Path(self.records_file) if self.records_file else None
        id_column = self.config["phenotypes"]["id"]
        return LabelSource([Path(file) for file in files], self.samples, id_column, records_path)

    def values_of_records(self, values: np.ndarray, is_by_row: bool) -> np.ndarray:
        """Return a table's column with an entry for each kept record."""
        if is_by_row:
            return values[self.kept_records]
        return values[self.selected][self.individual]

    def labels_of_records(self, column: str, key: str) -> Labels:
        """Read a column of labels, which the config names under `key`, for each kept record."""
        texts, is_by_row = self.label_source.read(column, key)
        return Labels.of(self.values_of_records(texts, is_by_row))

    def labels_of_individuals(self, column: str, key: str) -> np.ndarray:
        """Read each individual's label, or None. Its records must not disagree about it."""
        texts, is_by_row = self.label_source.read(column, key)
        if not is_by_row:
            return texts[self.selected]
        labels = np.full(len(self.selected), None)
        for individual, text in zip(self.individual, texts[self.kept_records], strict=True):
            if text is None:
                continue
            if labels[individual] not in (None, text):
                raise ConfigError(
                    key,
                    f"sample {quote(self.samples.iid[self.selected[individual]])} has both "
                    f"{quote(labels[individual])} and {quote(text)} as its {quote(column)}, and "
                    "its rows stay in one fold.\n"
                    "Group by a column that is the same in all of them.",
                )
            labels[individual] = text
        return labels

    def learn_encoding(self, covariates: Sequence[Covariate]) -> Encoding:
        """Return how to turn the covariates into numbers. Those that are by row come last."""
        of_samples = [covariate for covariate in covariates if not covariate.by_row]
        of_rows = [covariate for covariate in covariates if covariate.by_row]
        sample_terms = learn_encoding(of_samples, self.selected).terms
        row_terms = learn_encoding(of_rows, self.kept_records).terms
        return Encoding(sample_terms + row_terms)

    def study(
        self,
        encoding: Encoding,
        covariates: Sequence[Covariate],
        seed: int,
        random: Sequence[str] = (),
        report_by: Sequence[str] = (),
        groups: np.ndarray | None = None,
    ) -> Study:
        """Return the study of these samples, with the covariates encoded as numbers.

        `random` and `report_by` name columns of labels. `groups` numbers each individual's group.
        """
        if not len(self.kept_records):
            raise UserError(f"{self.records_file} has no row of a selected sample. Select others.")
        matrix, varying_columns, varying_values = self._encode(encoding, covariates)
        weight = self.phenotypes.weight
        records = Records(
            individual=self.individual,
            weight=np.ones(len(self.individual)) if weight is None else weight[self.kept_records],
            is_one_each=not self.has_several_rows,
            group=self._groups_of_records(groups),
            random={name: self.labels_of_records(name, "covariates.random") for name in random},
            report_by={
                name: self.labels_of_records(name, "validation.report_by") for name in report_by
            },
            varying_columns=varying_columns,
            varying_values=varying_values,
        )
        n_genotyped = int(np.sum(self.selected < self.samples.n_genotyped))
        hybrids = hybrids_of(self.samples) if isinstance(self.samples, HybridSamples) else None
        individuals = Individuals(matrix, n_genotyped, encoding.levels_with_missing, hybrids)
        return Study(individuals, records, seed)

    def _groups_of_records(self, groups: np.ndarray | None) -> np.ndarray | None:
        """Return each record's group. An individual's records are one, unless it is in a wider."""
        if groups is not None:
            return groups[self.individual]
        is_one_each = np.array_equal(self.individual, np.arange(len(self.selected)))
        return None if is_one_each else self.individual

    def _encode(
        self, encoding: Encoding, covariates: Sequence[Covariate]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the individuals' covariates, which columns vary by record, and those by record."""
        names_by_row = {covariate.name for covariate in covariates if covariate.by_row}
        sample_terms = tuple(term for term in encoding.terms if term.name not in names_by_row)
        row_terms = tuple(term for term in encoding.terms if term.name in names_by_row)
        of_samples = Encoding(sample_terms).matrix(covariates, self.selected)
        if not row_terms:
            return of_samples, np.empty(0, int), None
        of_records = Encoding(row_terms).matrix(covariates, self.kept_records)
        is_varying = np.repeat(
            [term.name in names_by_row for term in encoding.terms],
            [term.width for term in encoding.terms],
        )
        matrix = np.empty((len(self.selected), len(is_varying)))
        matrix[:, ~is_varying] = of_samples
        matrix[:, is_varying] = self._means_of_individuals(of_records)
        return matrix, np.flatnonzero(is_varying), of_records

    def _means_of_individuals(self, of_records: np.ndarray) -> np.ndarray:
        """Return each individual's mean of each column. One with no record gets the mean of all."""
        n_individuals = len(self.selected)
        totals = np.zeros((n_individuals, of_records.shape[1]))
        np.add.at(totals, self.individual, of_records)
        n_records = np.bincount(self.individual, minlength=n_individuals)[:, None]
        return np.where(n_records > 0, totals / np.maximum(n_records, 1), of_records.mean(axis=0))


def report_columns(validation: Mapping[str, Any]) -> list[str]:
    """Return the columns by whose levels accuracy is reported. The default is `group_by`."""
    if validation["report_by"] is None:
        return listed(validation["group_by"])
    return listed(validation["report_by"])
