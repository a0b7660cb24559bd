"""The statistics of held-out environments, whose means no fit can know.

Observations and predictions are each taken about their own mean in each environment.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from genofit.evaluation import genetic
from genofit.evaluation.comparison import HeldOutPairs
from genofit.evaluation.r2 import r_squared, r_squared_interval
from genofit.evaluation.sample import HeldOutSample
from genofit.models.baseline import Baseline
from genofit.models.fit import Row
from genofit.models.metrics import EvaluationSet, Metrics, zero_if_constant
from genofit.outputs import NEW, RETESTED, TESTED
from genofit.regression.centring import centred_within
from genofit.study.chunks import group_indices


class EnvironmentMetrics(Metrics):
    """Every statistic of one model's predictions of held-out environments."""

    def __init__(
        self,
        evaluated: EvaluationSet,
        predicted: np.ndarray,
        genetic_value: np.ndarray,
        prevalence: float | None = None,
    ) -> None:
        """Take the held-out prediction of each of the study's records, and its genetic part."""
        self._uncentred = evaluated
        self._uncentred_predicted = predicted
        trait = replace(evaluated.trait, values=self._centred(evaluated.trait.values))
        covariates_alone = evaluated.baseline.covariates_alone
        with_other_records = evaluated.baseline.with_other_records
        baseline = Baseline(
            None if covariates_alone is None else self._centred(covariates_alone),
            None if with_other_records is None else self._centred(with_other_records),
        )
        centred = replace(evaluated, trait=trait, baseline=baseline)
        super().__init__(centred, self._centred(predicted), genetic_value, prevalence)

    def _on_trait_scale(self, values: np.ndarray) -> np.ndarray:
        """Return the evaluated records' values, with the environments' means taken out.

        `values` has an entry for each of the study's records. Probabilities stay probabilities.
        """
        trait = self._uncentred.trait
        rows = self._uncentred.rows
        return trait.kind.without_level_means(values[rows], trait.splits.fold[rows])

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Return each record's value less its environment's mean; NaN if it is not evaluated."""
        rows = self._uncentred.rows
        environment = self._uncentred.trait.splits.fold[rows]
        centred = np.full(len(values), np.nan)
        centred[rows] = centred_within(self._on_trait_scale(values), environment)
        return centred

    def pairs(self) -> HeldOutPairs:
        """Return the observed and predicted values, with the environment of each."""
        sample = self._sample
        rows = np.flatnonzero(self.evaluated.rows)
        groups = self.evaluated.groups
        return HeldOutPairs(rows, sample.observed, sample.predicted, groups, self._fold)

    def summary_row(self) -> Row:
        """Return the summary's row. For the report it also holds the rows of new and retested."""
        return super().summary_row() | {TESTED: list(self._tested_rows())}

    def group_rows(self) -> Iterator[Row]:
        """Yield the rows of r2/groups.tsv: by environment, by testing, and by `report_by`."""
        splits = self.evaluated.trait.splits
        for members in group_indices(self._fold):
            level = splits.labels[self._fold[members[0]]]
            yield {"by": splits.environment, "group": level} | self._group_columns(members)
        yield from self._tested_rows()
        for column, labels in self.evaluated.study.records.report_by.items():
            if column == splits.environment:
                continue
            codes = labels.codes[self.evaluated.rows]
            for members in group_indices(codes):
                code = codes[members[0]]
                group = labels.names[code] if code >= 0 else None
                yield {"by": column, "group": group} | self._group_columns(members)

    def _tested_rows(self) -> Iterator[Row]:
        """Yield a row for the records of new individuals, and one for those of retested ones."""
        evaluated = self._uncentred
        is_retested = evaluated.trait.retested_rows(evaluated.study)[evaluated.rows]
        for group, is_member in ((NEW, ~is_retested), (RETESTED, is_retested)):
            if is_member.any():
                members = np.flatnonzero(is_member)
                yield {"by": TESTED, "group": group} | self._group_columns(members)

    def _group_columns(self, members: np.ndarray) -> Row:
        """Return the statistics of some evaluated records, about their own environments' means.

        `genetic_r` here keeps what an individual's own records told, as a breeder's ranking does.
        """
        environment = self._fold[members]
        individuals, index = np.unique(self._individual[members], return_inverse=True)
        value, trait = centred_within(self._adjusted_for_covariates[members], environment).T
        observed = centred_within(self._observed[members], environment)
        predicted = centred_within(self._predicted[members], environment)
        trait = zero_if_constant(trait, self._uncentred.observed[members])
        baseline = self.evaluated.select(self.evaluated.baseline.predicted)
        if baseline is not None:
            baseline = centred_within(baseline[members], environment)
        has_replicates = len(individuals) < len(members)
        sample = self._sample.subset(members, groups=index if has_replicates else None)
        sample = replace(sample, genetic_value=centred_within(sample.genetic_value, environment))
        return {
            "split": self.evaluated.split,
            "n_samples": len(individuals),
            "r2": r_squared(observed, predicted),
            **self._correlation(value, trait, groups=index).columns("genetic_r"),
            **r_squared_interval(observed, predicted, index, baseline).columns("gain"),
            **self.evaluated.trait.kind.group_statistics(sample),
        }

    @cached_property
    def _adjusted_for_covariates(self) -> np.ndarray:
        """The genetic value and the trait, adjusted for the covariates and for no other record."""
        covariates = self.evaluated.study.design[self.evaluated.rows, 1:]
        return genetic.residuals(self._value_and_trait, covariates, self._fold)

    def _nongenetic_predictors(self) -> np.ndarray:
        """Return the covariates and what the individual's other records predict.

        The latter has a column for each environment, since each fit shrinks it by its own amount.
        """
        predictors = super()._nongenetic_predictors()
        if self.evaluated.baseline.with_other_records is None:
            return predictors
        return np.hstack([predictors[:, :-1], predictors[:, -1:] * self._in_environment])

    @cached_property
    def _in_environment(self) -> np.ndarray:
        """A mask of the evaluated records × the environments."""
        return self._fold[:, None] == np.unique(self._fold)

    @cached_property
    def _sample(self) -> HeldOutSample:
        """The evaluated records on the trait's own scale, with the environments as covariates."""
        sample = super()._sample
        baseline = self._uncentred.baseline
        covariates_alone = baseline.covariates_alone
        return replace(
            sample,
            observed=self._on_trait_scale(self._uncentred.trait.values),
            predicted=self._on_trait_scale(self._uncentred_predicted),
            covariates_alone=(
                None if covariates_alone is None else self._on_trait_scale(covariates_alone)
            ),
            baseline=(
                None if baseline.predicted is None else self._on_trait_scale(baseline.predicted)
            ),
            genetic_value=centred_within(sample.genetic_value, self._fold),
            design=np.hstack([sample.design, self._in_environment]),
        )
