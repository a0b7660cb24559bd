"""From held-out predictions to the rows of the R² tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genofit.evaluation import genetic
from genofit.evaluation.agreement import mean_error, pearson_r, slope
from genofit.evaluation.comparison import HeldOutPairs
from genofit.evaluation.intervals import Estimate
from genofit.evaluation.kurtosis import odds_factor, with_odds_times
from genofit.evaluation.r2 import allow_for_cross_validation, r_squared, r_squared_interval
from genofit.evaluation.sample import HeldOutSample
from genofit.models.baseline import Baseline
from genofit.models.fit import Row
from genofit.study.chunks import group_indices
from genofit.study.study import Study
from genofit.study.trait import Trait

CROSS_VALIDATION = "cv"
TEST = "test"
EXTERNAL = "external"


@dataclass(frozen=True)
class EvaluationSet:
    """The records on which one trait is evaluated in one split.

    Every prediction that it is given has an entry for each of the study's records.
    """

    split: str  # as in the tables' column of that name
    study: Study
    trait: Trait
    rows: np.ndarray  # a mask of the records
    baseline: Baseline
    variance_inflation: float = 1.0  # above 1 where these records trained each other's fits

    @cached_property
    def observed(self) -> np.ndarray:
        """The trait's values in these records."""
        return self.trait.values[self.rows]

    @cached_property
    def groups(self) -> np.ndarray | None:
        """The numbers of the groups within which these records are not independent."""
        if self.split == CROSS_VALIDATION and self.trait.splits.new_parents:
            return self.trait.splits.fold[self.rows]  # hybrids of one fold share its few parents
        return self.select(self.study.records.group)

    @cached_property
    def r2_baseline(self) -> float:
        """The R² of the model without genotypes."""
        return self.r2(self.baseline.predicted)

    def select(self, values: np.ndarray | None) -> np.ndarray | None:
        """Return the entries of these records, or None if there are no values."""
        return None if values is None else values[self.rows]

    def r2(self, predicted: np.ndarray | None) -> float:
        """Return the predictions' R² in these records. None stands for the mean, and gives 0."""
        return 0.0 if predicted is None else r_squared(self.observed, predicted[self.rows])

    def r2_and_gain(self, predicted: np.ndarray) -> dict[str, float]:
        """Return the columns r2, r2_low, r2_high and gain."""
        r2 = r_squared_interval(self.observed, predicted[self.rows], self.groups)
        return {**r2.columns("r2"), "gain": r2.value - self.r2_baseline}


def zero_if_constant(adjusted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return a group's trait as adjusted for covariates, or zeros if its records are all equal.

    In a group of cases only, all that varies after the adjustment is the covariates' own effect.
    """
    return adjusted if np.ptp(observed) else np.zeros(len(adjusted))


class Metrics:
    """Every statistic of one model's predictions on one evaluation set."""

    def __init__(
        self,
        evaluated: EvaluationSet,
        predicted: np.ndarray,
        genetic_value: np.ndarray,
        prevalence: float | None = None,
    ) -> None:
        """Take the held-out prediction of each of the study's records, and its genetic part."""
        self.evaluated = evaluated
        self._all_predicted = predicted
        self._prevalence = prevalence
        # These have an entry for each evaluated record only.
        self._observed = evaluated.observed
        self._predicted = predicted[evaluated.rows]
        self._genetic_value = genetic_value[evaluated.rows]
        self._individual = evaluated.study.records.individual[evaluated.rows]
        self._fold = evaluated.trait.splits.fold[evaluated.rows]

    def pairs(self) -> HeldOutPairs:
        """Return the observed and predicted values, for figures and for comparing models."""
        evaluated = self.evaluated
        return HeldOutPairs(
            rows=np.flatnonzero(evaluated.rows),
            observed=self._observed,
            predicted=self._predicted,
            groups=evaluated.groups,
            covariates_alone=evaluated.select(evaluated.baseline.covariates_alone),
        )

    def summary_row(self) -> Row:
        """Return the row of r2/summary.tsv, with some further entries that the report shows."""
        evaluated = self.evaluated
        row: Row = {
            "split": evaluated.split,
            "kind": evaluated.trait.kind.name,
            "n_samples": len(np.unique(self._individual)),
            "n_records": len(self._individual),
            "pearson_r": pearson_r(self._observed, self._predicted),
            "slope": slope(self._observed, self._predicted),
            "within_r": self._correlation_within_groups(),
        }
        row |= self._r2_columns(row["n_samples"])
        value, trait = self._adjusted.T
        genetic_r = self._correlation(value, trait, evaluated.groups)
        if genetic_r.low > 0:  # as for R², a sample may lack the trait's farthest values
            lowest_share = with_odds_times(genetic_r.low**2, 1 / odds_factor(trait))
            genetic_r = replace(genetic_r, low=lowest_share**0.5)
        row |= genetic_r.columns("genetic_r")
        selected = genetic.selection_gain(value, trait, self._individual, evaluated.groups)
        row |= selected.columns("selected")
        # Both ends are kept, so that `lower_is_better` can change without a new fit.
        lowest = genetic.selection_gain(-value, -trait, self._individual, evaluated.groups)
        row |= lowest.columns("selected_lowest")
        if evaluated.study.records.random:
            row |= self._correlation_with_random_effects().columns("r_with_random")
        if evaluated.split == EXTERNAL:
            row["mean_error"] = mean_error(self._observed, self._predicted)
        return row | evaluated.trait.kind.statistics(self._sample)

    def score_columns(self) -> dict[str, float]:
        """Return the summary's columns that, for a bare score, are of the score as it is."""
        score = self._genetic_value
        columns = self.evaluated.trait.kind.score_statistics(self._observed, score)
        columns["pearson_r"] = pearson_r(self._observed, score)
        columns["slope"] = slope(self._observed, score)
        return columns

    def group_rows(self) -> Iterator[Row]:
        """Yield a row of r2/groups.tsv for each level of each column of `validation.report_by`."""
        for column, labels in self.evaluated.study.records.report_by.items():
            codes = labels.codes[self.evaluated.rows]
            for members in group_indices(codes):
                code = codes[members[0]]
                individuals, index = np.unique(self._individual[members], return_inverse=True)
                value, trait = self._adjusted[members].T
                trait = zero_if_constant(trait, self._observed[members])
                has_replicates = len(individuals) < len(members)
                sample = self._sample.subset(members, groups=index if has_replicates else None)
                yield {
                    "split": self.evaluated.split,
                    "by": column,
                    "group": labels.names[code] if code >= 0 else None,
                    "n_samples": len(individuals),
                    "r2": r_squared(self._observed[members], self._predicted[members]),
                    **self._correlation(value, trait, groups=index).columns("genetic_r"),
                    "gain": self._gain_in_group(sample),
                    **self.evaluated.trait.kind.group_statistics(sample),
                }

    def fold_rows(self) -> Iterator[Row]:
        """Yield a row of r2/folds.tsv for each evaluated fold, if this is cross-validation."""
        if self.evaluated.split != CROSS_VALIDATION:
            return
        splits = self.evaluated.trait.splits
        for fold in (fold for split in splits.fits for fold in split.evaluated):
            in_fold = self._fold == fold
            yield {
                "fold": splits.labels[fold],
                "n_samples": len(np.unique(self._individual[in_fold])),
                "r2": r_squared(self._observed[in_fold], self._predicted[in_fold]),
                "pearson_r": pearson_r(self._observed[in_fold], self._predicted[in_fold]),
            }

    def _r2_columns(self, n_individuals: int) -> dict[str, float]:
        """Return R² and the gain with their intervals, and the R² of the two baselines."""
        evaluated = self.evaluated
        baseline = evaluated.select(evaluated.baseline.predicted)
        held_out = (self._observed, self._predicted, evaluated.groups)
        r2 = r_squared_interval(*held_out, allow_for_far_values=True)
        gain = r_squared_interval(*held_out, baseline, allow_for_far_values=True)
        if evaluated.split == CROSS_VALIDATION:
            r2, gain = allow_for_cross_validation(
                r2, gain, n_individuals, evaluated.variance_inflation
            )
        # A sample that happens to lack the farthest errors gives a high R², and a narrow interval.
        factor = odds_factor(self._observed - self._predicted)
        r2 = replace(r2, low=with_odds_times(r2.low, 1 / factor))
        return {
            **r2.columns("r2"),
            **gain.columns("gain"),
            "gain": r2.value - evaluated.r2_baseline,
            "r2_covariates": evaluated.r2(evaluated.baseline.covariates_alone),
            "r2_baseline": evaluated.r2_baseline,
        }

    def _correlation(
        self, value: np.ndarray, trait: np.ndarray, groups: np.ndarray | None
    ) -> Estimate:
        """Return the correlation of held-out genetic values with the trait, and its interval."""
        return genetic.correlation(value, trait, groups, self.evaluated.variance_inflation)

    def _gain_in_group(self, group: HeldOutSample) -> float:
        """Return a group's R² less its baseline's, which without covariates is the overall mean."""
        baseline = group.baseline
        if baseline is None:
            baseline = np.full(len(group.observed), self._observed.mean())
        return r_squared(group.observed, group.predicted) - r_squared(group.observed, baseline)

    @cached_property
    def _value_and_trait(self) -> np.ndarray:
        """Records × (genetic value, trait). Any random columns' effects are taken off the trait."""
        trait = self._observed
        covariates_alone = self.evaluated.select(self.evaluated.baseline.covariates_alone)
        if self.evaluated.study.records.random and covariates_alone is not None:
            trait = trait - covariates_alone
        return np.column_stack([self._genetic_value, trait])

    def _nongenetic_predictors(self) -> np.ndarray:
        """Return the covariates and, if it is used, what the individual's other records predict."""
        covariates = self.evaluated.study.design[self.evaluated.rows, 1:]
        by_other_records = self.evaluated.select(self.evaluated.baseline.with_other_records)
        if by_other_records is None:
            return covariates
        return np.column_stack([covariates, by_other_records / (by_other_records.std() or 1)])

    @cached_property
    def _adjusted(self) -> np.ndarray:
        """The genetic value and the trait, adjusted for the covariates and centred within folds."""
        return genetic.residuals(self._value_and_trait, self._nongenetic_predictors(), self._fold)

    def _correlation_with_random_effects(self) -> Estimate:
        """Return `genetic_r` as it would be if the random columns' effects stayed in the trait."""
        columns = np.column_stack([self._genetic_value, self._observed])
        value, trait = genetic.residuals(columns, self._nongenetic_predictors(), self._fold).T
        return self._correlation(value, trait, self.evaluated.groups)

    def _correlation_within_groups(self) -> float:
        """Return `genetic_r` within the levels of the first column of `validation.report_by`."""
        labels = next(iter(self.evaluated.study.records.report_by.values()), None)
        if labels is None:
            return np.nan
        codes = labels.codes[self.evaluated.rows]
        has_level = codes >= 0
        if not has_level.any():
            return np.nan
        fold_indicators = self._fold[:, None] == np.unique(self._fold)
        covariates = np.hstack([self._nongenetic_predictors(), fold_indicators])
        value, trait = genetic.residuals(
            self._value_and_trait[has_level], covariates[has_level], codes[has_level]
        ).T
        return pearson_r(value, trait)

    def _nongenetic_design(self) -> np.ndarray:
        """Return the intercept, the non-genetic predictors, and what random columns predict."""
        evaluated = self.evaluated
        columns = [np.ones(len(self._observed)), self._nongenetic_predictors()]
        covariates_alone = evaluated.select(evaluated.baseline.covariates_alone)
        if evaluated.study.records.random and covariates_alone is not None:
            columns.append(covariates_alone / (covariates_alone.std() or 1))
        return np.column_stack(columns)

    @cached_property
    def _sample(self) -> HeldOutSample:
        """The evaluated records, in the form that the trait's kind takes."""
        evaluated = self.evaluated
        return HeldOutSample(
            observed=self._observed,
            predicted=self._predicted,
            covariates_alone=evaluated.select(evaluated.baseline.covariates_alone),
            genetic_value=self._genetic_value,
            design=self._nongenetic_design(),
            is_genetic_value_informative=bool(self._adjusted[:, 0].any()),
            baseline=evaluated.select(evaluated.baseline.predicted),
            prevalence=self._prevalence,
            groups=evaluated.groups,
            variance_inflation=evaluated.variance_inflation,
        )


def metric_tables(metrics: Iterable[Metrics]) -> dict[str, list[Row]]:
    """Return the rows of the tables summary, groups and folds, given each split's metrics."""
    tables: dict[str, list[Row]] = {"summary": [], "groups": [], "folds": []}
    for split_metrics in metrics:
        tables["summary"].append(split_metrics.summary_row())
        tables["groups"] += split_metrics.group_rows()
        tables["folds"] += split_metrics.fold_rows()
    return tables
