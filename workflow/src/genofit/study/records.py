"""The rows that models are fitted to and judged on. Mostly there is one for each sample."""

from dataclasses import dataclass, field

import numpy as np

from genofit.tables.labels import Labels


@dataclass(frozen=True)
class Records:
    sample: np.ndarray  # places among the selected samples
    weight: np.ndarray
    random: dict[str, Labels] = field(default_factory=dict)
    report_by: dict[str, Labels] = field(default_factory=dict)
    # The covariates that differ among a sample's records: their columns in the study's, and values.
    varying: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    covariates: np.ndarray | None = None

    @classmethod
    def plain(cls, n_samples: int) -> "Records":
        return cls(np.arange(n_samples), np.ones(n_samples))
