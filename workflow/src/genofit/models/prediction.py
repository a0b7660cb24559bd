"""What any genome-wide model gives for one trait."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from genofit.models.kernel import KernelFit


@dataclass(frozen=True)
class Prediction:
    """Held out where it says so, and otherwise from the fit on all training samples.

    For a binary trait, values and effects are in log-odds. None is what a model cannot tell.
    """

    predicted: np.ndarray  # held out for every phenotyped sample; a probability if binary
    genetic_value: np.ndarray
    weights: np.ndarray | None  # on Z; None when the model is not linear
    fixed: np.ndarray  # on the study's design
    held_out_value: np.ndarray | None = None  # the genetic part of `predicted`
    inclusion: np.ndarray | None = None
    regions: np.ndarray | None = None  # for each chunk, its variance_share and probability
    reliability: np.ndarray | None = None
    breeding_value: np.ndarray | None = None  # where it is not all of `genetic_value`
    by_record: np.ndarray | None = None  # `predicted`, where samples have several records
    # With random columns: each record's held-out prediction without genotypes, and its `fixed`.
    baseline: np.ndarray | None = None
    fixed_alone: np.ndarray | None = None
    kernel: KernelFit | None = None
    tables: dict[str, Any] = field(default_factory=dict)  # its rows of each, and random effects

    @property
    def arrays(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("kernel", "tables")
        }


def variance_row(component: str, share: float, low: float, high: float) -> dict[str, Any]:
    return {"component": component, "share": share, "share_low": low, "share_high": high}
