"""The kinds of trait. Each knows its link, its calibration and its own statistics.

    E[y] = inverse_link(fixed effects + random effects + genetic value)

Code elsewhere calls a kind's methods, and does not ask which kind it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from genofit.errors import ConfigError
from genofit.regression.centring import centred_within
from genofit.regression.fixed import FixedEffects
from genofit.regression.logistic import calibration_slope, sigmoid
from genofit.tables.phenotypes import TraitColumn

if TYPE_CHECKING:  # the statistics import SciPy, which the login node is spared
    from genofit.evaluation.sample import HeldOutSample

N_QUANTITATIVE_STRATA = 10
# Another cohort may use either of these codings (control, case), though 1 differs between them.
USUAL_CODINGS = (("0", "1"), ("1", "2"))


@dataclass(frozen=True)
class LinearFit:
    """What calibration needs of a linear model that was fitted to a trait's values as they are.

    Each array has a row for each training record.
    """

    design: np.ndarray
    observed: np.ndarray
    fixed: np.ndarray  # the model's coefficients on the design
    residual_variance: float  # of the trait once the covariates alone are fitted
    # This gives each record's prediction, less the fixed effects, had its individual's phenotype
    # been unknown. It is a function because it is costly, and only some kinds call it.
    left_out_values: Callable[[], np.ndarray]


class Calibration(NamedTuple):
    """How a linear fit is taken to the scale of the link."""

    fixed: np.ndarray  # the coefficients that replace the fit's own
    slope: float  # the factor on all its other effects


class TraitKind(ABC):
    """All that differs between quantitative and binary traits."""

    name: ClassVar[str]  # as in `phenotypes.types`

    @abstractmethod
    def inverse_link(self, linear_predictor: np.ndarray) -> np.ndarray:
        """Return the expected values of the trait, given the sum of all effects."""

    @abstractmethod
    def without_level_means(self, values: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Return observed or predicted values, shifted so that their levels have equal means."""

    @abstractmethod
    def fit_covariates(self, design: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Return the coefficients of the design alone, given the training records."""

    @abstractmethod
    def calibrate(self, fit: LinearFit) -> Calibration:
        """Return what takes a linear fit to the scale of this kind's link."""

    @abstractmethod
    def left_out_values_to_keep(self, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Return the leave-one-out predictions that `calibrate` will ask for, which may be none.

        This is for a model that frees the matrices that `compute` needs before it is calibrated.
        """

    @abstractmethod
    def statistics(self, sample: "HeldOutSample") -> dict[str, Any]:
        """Return the columns of the summary that only this kind has."""

    @abstractmethod
    def group_statistics(self, sample: "HeldOutSample") -> dict[str, Any]:
        """Return the columns of one group's row that only this kind has."""

    @abstractmethod
    def score_statistics(self, observed: np.ndarray, score: np.ndarray) -> dict[str, float]:
        """Return those of this kind's columns that a bare score has without any fit."""

    @abstractmethod
    def strata(self, values: np.ndarray) -> np.ndarray:
        """Return for each value a number that names its stratum, or NaN where it is missing."""

    @abstractmethod
    def rarer_class_size(self, observed: np.ndarray) -> float:
        """Return how many values the rarer class has; infinity for a trait without classes."""

    @abstractmethod
    def farthest_value(self, observed: np.ndarray) -> float | None:
        """Return the value that is most likely an outlier; None if this kind has no outliers."""

    @abstractmethod
    def check_prevalence(self, trait_name: str) -> None:
        """Refuse an entry under `phenotypes.prevalence`, unless this kind has a prevalence."""

    @abstractmethod
    def case_to_ask_for(self) -> str | None:
        """Return the value that must mean a case in another cohort's table, if one must."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Return the kind as a saved model's JSON holds it. `kind_from_json` reads that."""


@dataclass(frozen=True)
class Quantitative(TraitKind):
    """A measured trait. Its link is the identity."""

    name: ClassVar[str] = "quantitative"

    def inverse_link(self, linear_predictor: np.ndarray) -> np.ndarray:
        """Return the sum of the effects as it is."""
        return linear_predictor

    def without_level_means(self, values: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Return each value less the mean of its level."""
        return centred_within(values, level)

    def fit_covariates(self, design: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Return the least-squares coefficients of the design."""
        return FixedEffects.fit(design).solve(observed @ design)

    def calibrate(self, fit: LinearFit) -> Calibration:
        """Return the calibration that changes nothing, as the fit is on the trait's scale."""
        return Calibration(fit.fixed, slope=1.0)

    def left_out_values_to_keep(self, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Return no values, as this kind's calibration needs none."""
        return np.empty(0)

    def statistics(self, sample: "HeldOutSample") -> dict[str, Any]:
        """Return no further columns."""
        return {}

    def group_statistics(self, sample: "HeldOutSample") -> dict[str, Any]:
        """Return no further columns."""
        return {}

    def score_statistics(self, observed: np.ndarray, score: np.ndarray) -> dict[str, float]:
        """Return no further columns."""
        return {}

    def strata(self, values: np.ndarray) -> np.ndarray:
        """Return each value's decile, or NaN where it is missing."""
        if np.isnan(values).all():
            return values
        inner_quantiles = np.linspace(0, 1, N_QUANTITATIVE_STRATA + 1)[1:-1]
        edges = np.nanquantile(values, inner_quantiles)
        return np.where(np.isnan(values), np.nan, np.searchsorted(edges, values))

    def rarer_class_size(self, observed: np.ndarray) -> float:
        """Return infinity, as there are no classes that could run short."""
        return np.inf

    def farthest_value(self, observed: np.ndarray) -> float | None:
        """Return the value that lies farthest from the mean."""
        return float(observed[np.abs(observed - observed.mean()).argmax()])

    def check_prevalence(self, trait_name: str) -> None:
        """Refuse the prevalence, which only a disease has."""
        raise ConfigError(
            "phenotypes.prevalence", f'"{trait_name}" is not a binary trait.\nRemove it.'
        )

    def case_to_ask_for(self) -> str | None:
        """Return None, as there are no cases."""
        return None

    def to_json(self) -> dict[str, Any]:
        """Return the kind as a saved model's JSON holds it."""
        return {"binary": False, "case": None, "control": None}


@dataclass(frozen=True)
class Binary(TraitKind):
    """Cases (1) and controls (0). The link is the logit, so effects are in log-odds."""

    name: ClassVar[str] = "binary"

    case: str | None = None  # as the user's table writes it
    control: str | None = None

    def inverse_link(self, linear_predictor: np.ndarray) -> np.ndarray:
        """Return the probability of being a case, given the log-odds."""
        return sigmoid(linear_predictor)

    def without_level_means(self, values: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Return probabilities whose levels have equal mean log-odds. Any 0 or 1 stays as it is."""
        is_uncertain = (values > 0) & (values < 1)
        shifted = values.copy()
        if is_uncertain.any():
            log_odds = np.log(values[is_uncertain] / (1 - values[is_uncertain]))
            centred = centred_within(log_odds, level[is_uncertain])
            shifted[is_uncertain] = sigmoid(log_odds.mean() + centred)
        return shifted

    def fit_covariates(self, design: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Return the coefficients of a logistic regression on the design."""
        return FixedEffects.fit(design).logistic(design, observed)

    def calibrate(self, fit: LinearFit) -> Calibration:
        """Refit the covariates by logistic regression, with a slope on the fit's other effects.

        The slope is learnt from left-out values, as in-sample ones would be overconfident.
        """
        effects = FixedEffects.fit(fit.design)
        if not fit.residual_variance:  # the covariates alone tell cases from controls
            return Calibration(effects.logistic(fit.design, fit.observed), slope=0.0)
        covariates = fit.design @ effects.unit_variance_basis(len(fit.observed))
        # In these units, a slope of 1 moves probabilities near the mean as the linear fit does.
        left_out = fit.left_out_values() / fit.residual_variance
        slope = calibration_slope(covariates, left_out, fit.observed)
        fixed = effects.logistic(fit.design, fit.observed, offset=slope * left_out)
        return Calibration(fixed, slope / fit.residual_variance)

    def left_out_values_to_keep(self, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Return every training individual's leave-one-out prediction."""
        return compute()

    def statistics(self, sample: "HeldOutSample") -> dict[str, Any]:
        """Return the AUCs, the Brier score, the odds ratio and the liability-scale R²."""
        from genofit.evaluation.disease import disease_statistics

        return disease_statistics(sample)

    def group_statistics(self, sample: "HeldOutSample") -> dict[str, Any]:
        """Return the number of cases, and the AUC and odds ratio of the genetic value."""
        from genofit.evaluation.disease import genetic_value_statistics

        return genetic_value_statistics(sample)

    def score_statistics(self, observed: np.ndarray, score: np.ndarray) -> dict[str, float]:
        """Return the AUC of the score itself."""
        from genofit.evaluation.agreement import auc

        return {"auc": auc(observed, score)}

    def strata(self, values: np.ndarray) -> np.ndarray:
        """Return the values themselves, so that cases and controls are the two strata."""
        return values

    def rarer_class_size(self, observed: np.ndarray) -> float:
        """Return the number of cases, or of controls if those are fewer."""
        n_cases = float(observed.sum())
        return min(n_cases, len(observed) - n_cases)

    def farthest_value(self, observed: np.ndarray) -> float | None:
        """Return None, as a rare case is no outlier."""
        return None

    def check_prevalence(self, trait_name: str) -> None:
        """Accept the prevalence."""

    def case_to_ask_for(self) -> str | None:
        """Return the training table's word for a case, unless it used a usual pair of codes."""
        return None if (self.control, self.case) in USUAL_CODINGS else self.case

    def to_json(self) -> dict[str, Any]:
        """Return the kind as a saved model's JSON holds it."""
        return {"binary": True, "case": self.case, "control": self.control}


def kind_of_column(column: TraitColumn) -> TraitKind:
    """Return the kind that the reader of the phenotype table found for a column."""
    return Binary(column.case, column.control) if column.binary else Quantitative()


def kind_from_json(facts: Mapping[str, Any]) -> TraitKind:
    """Return the kind that `TraitKind.to_json` described."""
    return Binary(facts.get("case"), facts.get("control")) if facts["binary"] else Quantitative()
