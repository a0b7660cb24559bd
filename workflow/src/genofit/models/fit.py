"""What a model learnt of one trait from one training set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from genofit.models.interactions import Interaction
from genofit.models.kernel import KernelFit
from genofit.study.kinds import Calibration

if TYPE_CHECKING:
    from genofit.models.hybrids.hybrid_fit import HybridFit

Row = dict[str, Any]  # of an output table, by column name
RandomEffects = Mapping[str, Mapping[str, float]]  # by column of `covariates.random`, then level


@dataclass(frozen=True)
class Fit:
    """The effects of one fit, on the scale of the trait's link. None is a term that it lacks.

    A record's linear predictor is the sum of its fixed effects, its random effects, and its
    individual's three values. Only `models/predictor.py` makes that sum.
    """

    fixed: np.ndarray  # a coefficient for each column of the study's design
    random: RandomEffects = field(default_factory=dict)

    # These have an entry for every individual, whether or not it trained the fit.
    additive: np.ndarray | None = None  # its breeding value, which the variants' weights give
    nonadditive: np.ndarray | None = None  # the rest of its genetic value
    # What its own training records tell that is not genetic: its permanent environment effect
    # or, in a model of several traits, the residual that its other traits predict.
    environmental: np.ndarray | None = None

    # Only the final fit, on all training records, need have these.
    weights: np.ndarray | None = None  # of each variant, on standardised genotypes
    kernel: KernelFit | None = None  # gives new samples their non-additive values and reliabilities
    interactions: Sequence[Interaction] = ()  # the rest of the non-additive values
    hybrid_fit: "HybridFit | None" = None  # in place of those three, predicts any pair of lines
    reliability: np.ndarray | None = None  # of each individual's genetic value
    # The genetic values and reliabilities of those who are only in the pedigree, if any are.
    pedigree_only: "Fit | None" = None
    inclusion: np.ndarray | None = None  # each variant's posterior inclusion probability
    regions: np.ndarray | None = None  # chunks × (variance_share, probability)
    tables: Mapping[str, list[Any]] = field(default_factory=dict)  # its rows, by output table

    @property
    def genetic_value(self) -> np.ndarray | None:
        """Each individual's additive plus non-additive value; None if the fit has neither."""
        if self.additive is None or self.nonadditive is None:
            return self.nonadditive if self.additive is None else self.additive
        return self.additive + self.nonadditive

    def calibrated(self, calibration: Calibration) -> "Fit":
        """Return the fit with the calibration's fixed effects, and all others times its slope."""
        slope = calibration.slope

        def scaled(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else slope * values

        random = {
            column: {level: slope * effect for level, effect in effects.items()}
            for column, effects in self.random.items()
        }
        return replace(
            self,
            fixed=calibration.fixed,
            random=random,
            additive=scaled(self.additive),
            nonadditive=scaled(self.nonadditive),
            environmental=scaled(self.environmental),
            weights=scaled(self.weights),
            kernel=None if self.kernel is None else self.kernel.scaled(slope),
            interactions=[interaction.scaled(slope) for interaction in self.interactions],
            hybrid_fit=None if self.hybrid_fit is None else self.hybrid_fit.scaled(slope),
        )


def variance_row(component: str, share: float, low: float, high: float) -> Row:
    """Return one component's row of variance.tsv: its share of the variance, with an interval."""
    return {"component": component, "share": share, "share_low": low, "share_high": high}
