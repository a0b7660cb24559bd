"""The records: the rows of observations that models are fitted to and evaluated on."""

from dataclasses import dataclass, field

import numpy as np

from genofit.tables.labels import Labels


@dataclass(frozen=True)
class Records:
    """What is known of each record, apart from its traits. Arrays have an entry for each."""

    individual: np.ndarray  # the index of the individual that it was made on
    weight: np.ndarray  # the inverse of its relative error variance
    # True when the tables have one row for each individual. Record i then belongs to individual
    # i, and describes it even if it has no trait. Otherwise an individual has any number.
    is_one_each: bool
    # Records of one group are not independent: they are of one individual, of one level of
    # `validation.group_by`, or of one family of `validation.relatives`. Groups are numbered from 0.
    # None when every record stands alone.
    group: np.ndarray | None = None
    random: dict[str, Labels] = field(default_factory=dict)  # by column of `covariates.random`
    report_by: dict[str, Labels] = field(default_factory=dict)
    # The covariates that differ among one individual's records, such as the site: their indices
    # among the individuals' covariates, and their values as records × those columns.
    varying_columns: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    varying_values: np.ndarray | None = None

    @classmethod
    def one_each(cls, n_individuals: int, group: np.ndarray | None = None) -> "Records":
        """Return one unweighted record for each individual."""
        return cls(np.arange(n_individuals), np.ones(n_individuals), is_one_each=True, group=group)

    def __len__(self) -> int:
        return len(self.individual)
