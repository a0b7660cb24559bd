"""The individuals and records that every trait and model of a run shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genofit.study.hybrids import Hybrids
from genofit.study.records import Records


@dataclass(frozen=True)
class Individuals:
    """Those who get a genetic value.

    The genotyped come first: individual i has row i of the study's `Genotypes` if i is below
    `n_genotyped`, and otherwise has none.
    """

    # Individuals × columns, without an intercept. The columns may be collinear. A covariate that
    # varies among an individual's records has their mean here.
    covariates: np.ndarray
    n_genotyped: int
    # The first column, and the one past the last, of each covariate of labels that some lack.
    # The last of its columns is the level of the missing.
    levels_with_missing: Sequence[Sequence[int]] = ()
    hybrids: Hybrids | None = None  # their parents, if they are hybrids; none is then genotyped

    def __len__(self) -> int:
        return len(self.covariates)


@dataclass(frozen=True)
class Study:
    """Individuals, the records made on them, and the seed of every random stream."""

    individuals: Individuals
    records: Records
    seed: int

    @classmethod
    def of_genotyped(cls, covariates: np.ndarray, seed: int) -> "Study":
        """Return the simplest study: each individual has genotypes and one unweighted record."""
        n_individuals = len(covariates)
        return cls(Individuals(covariates, n_individuals), Records.one_each(n_individuals), seed)

    @property
    def n_covariates(self) -> int:
        """How many columns the design has besides the intercept."""
        return self.individuals.covariates.shape[1]

    @cached_property
    def design(self) -> np.ndarray:
        """The fixed effects' matrix, as records × (1 + covariates). The intercept is first."""
        records = self.records
        design = np.ones((len(records), 1 + self.n_covariates))
        if records.is_one_each:
            design[:, 1:] = self.individuals.covariates
            return design
        design[:, 1:] = self.individuals.covariates[records.individual]
        if records.varying_values is not None:
            design[:, 1 + records.varying_columns] = records.varying_values
        return design

    def individual_means(self, values: np.ndarray) -> np.ndarray:
        """Return each individual's weighted mean of its records' values, ignoring NaN.

        An individual with no value gets NaN.
        """
        if self.records.is_one_each:
            return values
        has_value = ~np.isnan(values)
        individual = self.records.individual[has_value]
        weight = self.records.weight[has_value]
        total_weight = np.bincount(individual, weight, len(self.individuals))
        # Dividing the weights first lets a lone record keep every digit.
        share = weight / total_weight[individual]
        means = np.bincount(individual, share * values[has_value], len(self.individuals))
        return np.where(total_weight > 0, means, np.nan)

    def individuals_with(self, rows: np.ndarray) -> np.ndarray:
        """Return a mask of the individuals that have any of the records in the mask `rows`."""
        has_record = np.zeros(len(self.individuals), bool)
        has_record[self.records.individual[rows]] = True
        return has_record

    def last_record(self, rows: np.ndarray) -> np.ndarray:
        """Return the index of each individual's last record in the mask `rows`, or -1 for none."""
        last = np.full(len(self.individuals), -1)
        np.maximum.at(last, self.records.individual[rows], np.flatnonzero(rows))
        return last

    def mean_conditions(self, rows: np.ndarray) -> np.ndarray:
        """Return the weighted means, over some records, of the covariates that vary by record."""
        conditions = self.design[:, 1 + self.records.varying_columns][rows]
        weight = self.records.weight[rows]
        return np.asarray(weight @ conditions / weight.sum())

    def with_covariates(self, further: np.ndarray) -> "Study":
        """Return the study with more covariates, given as individuals × columns, on the right.

        Principal components have no rows for the ungenotyped, who get their mean of 0.
        """
        n_without_row = len(self.individuals) - len(further)
        further = np.pad(further, ((0, n_without_row), (0, 0)))
        covariates = np.hstack([self.individuals.covariates, further])
        return replace(self, individuals=replace(self.individuals, covariates=covariates))
