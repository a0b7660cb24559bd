"""The candidates: each trait's samples with the highest and the lowest genetic values."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit import tsv
from genofit.outputs import OutputTable, Row

ROWS_AT_EACH_END = 1000
VALUE_COLUMNS = ("genetic_value", "breeding_value", "reliability", "observed", "z", "percentile")
# Two cohorts may give different animals the same IDs. Their values then differ by about 1 SD. They
# are taken for the same animals if the median difference is within this many SDs.
SAME_SAMPLES_DIFFERENCE = 0.25


class CohortValues(NamedTuple):
    """The file of one model's predictions or scores for one trait, in one cohort."""

    cohort: str
    table: OutputTable
    path: Path
    unranked: Sequence[int] = ()  # the indices of the rows whose samples are in `samples.remove`
    n_genotyped: float = math.inf  # any rows after so many are of individuals without genotypes


@dataclass(frozen=True)
class Ranking:
    """One model's order of the samples of all cohorts, for one trait."""

    model: str
    n_samples: int  # all that were ranked
    # Only both ends, best first. A row has rank, cohort, FID, IID and its known VALUE_COLUMNS.
    rows: list[Row]
    is_within_cohorts: bool = False  # whether each cohort has its own ranks, and its rows together
    lower_is_better: bool = False
    rivals: Sequence["Ranking"] = ()  # by the models that predict about as well

    @classmethod
    def read(
        cls, model: str, cohorts: Sequence[CohortValues], *, lower_is_better: bool = False
    ) -> "Ranking":
        """Rank the samples of all cohorts together by genetic value, and keep both ends.

        A sample that several cohorts have is ranked in only one of them. The files are read more
        than once, so that only a few numbers are held for each sample in between.
        """
        values = [
            np.fromiter(cohort.table.read_column(cohort.path, "genetic_value"), float)
            for cohort in cohorts
        ]
        is_ranked = np.concatenate(ranked_samples(cohorts, values))
        ranked = np.flatnonzero(is_ranked)
        ranked_values = np.concatenate(values)[ranked]
        ranks = _ranks_of_both_ends(-ranked_values if lower_is_better else ranked_values)
        rank_by_index = {int(ranked[position]): rank for position, rank in ranks.items()}
        row_by_index = {}
        cohort_start = 0
        for cohort, cohort_values in zip(cohorts, values, strict=True):
            wanted_rows = {index - cohort_start for index in rank_by_index}
            for row, text_row in tsv.read_some_rows(cohort.path, wanted_rows).items():
                index = cohort_start + row
                sample = cohort.table.parse_row(text_row)
                row_by_index[index] = _candidate(sample, cohort.cohort, rank_by_index[index])
            cohort_start += len(cohort_values)
        rows = [row_by_index[index] for index in rank_by_index]
        return cls(model, len(ranked), rows, lower_is_better=lower_is_better)

    @classmethod
    def read_within_cohorts(
        cls, model: str, cohorts: Sequence[CohortValues], *, lower_is_better: bool = False
    ) -> "Ranking":
        """Rank each cohort on its own, for values that have no common zero."""
        rankings = [
            cls.read(model, [cohort], lower_is_better=lower_is_better) for cohort in cohorts
        ]
        return cls(
            model,
            n_samples=sum(ranking.n_samples for ranking in rankings),
            rows=list(chain.from_iterable(ranking.rows for ranking in rankings)),
            is_within_cohorts=len(cohorts) > 1,
            lower_is_better=lower_is_better,
        )

    def top(self, n_rows: int) -> "Ranking":
        """Return the ranking with only its best rows, of each cohort if they are apart."""
        if not self.is_within_cohorts:
            return replace(self, rows=self.rows[:n_rows])
        rows: list[Row] = []
        for _, cohort_rows in groupby(self.rows, key=lambda row: row["cohort"]):
            rows += islice(cohort_rows, n_rows)
        return replace(self, rows=rows)

    def row_of(self, candidate: Row) -> Row | None:
        """Return this ranking's row of another's candidate, or None if it is at neither end."""
        return next((row for row in self.rows if _identity(row) == _identity(candidate)), None)

    def n_shared_with(self, rival: "Ranking") -> int:
        """Return how many of its rows a rival also has among as many of its own best."""
        rivals_best = {_identity(row) for row in rival.top(len(self.rows)).rows}
        return sum(_identity(row) in rivals_best for row in self.rows)

    def beside(self, rivals: Iterable["Ranking"]) -> "Ranking":
        """Return the ranking with these rivals, of whose rows only those that it needs are kept."""
        wanted = {_identity(row) for row in self.rows}
        shortened = []
        for rival in rivals:
            further = [row for row in rival.rows[len(self.rows) :] if _identity(row) in wanted]
            shortened.append(replace(rival, rows=rival.rows[: len(self.rows)] + further))
        return replace(self, rivals=shortened)

    @property
    def value_columns(self) -> list[str]:
        """The value columns that any row has, less a breeding value that repeats the genetic."""
        names = [name for name in VALUE_COLUMNS if any(name in row for row in self.rows)]
        if all(row.get("breeding_value") == row["genetic_value"] for row in self.rows):
            return [name for name in names if name != "breeding_value"]
        return names


def _identity(row: Row) -> tuple[str, str, str]:
    return row["cohort"], row["FID"], row["IID"]


def ranked_samples(
    cohorts: Sequence[CohortValues], values: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Return for each cohort a mask of the samples that are ranked there, and are not removed.

    `values` holds each cohort's genetic values. A sample that several cohorts have is ranked in the
    first that has its genotypes.
    """
    is_ranked = [np.ones(len(cohort_values), bool) for cohort_values in values]
    for cohort, mask in zip(cohorts, is_ranked, strict=True):
        mask[list(cohort.unranked)] = False
    if len(cohorts) == 1:
        return is_ranked
    ids = _hashed_ids(cohorts)
    tolerance = SAME_SAMPLES_DIFFERENCE * np.concatenate(values).std()
    for earlier, later in combinations(range(len(cohorts)), 2):
        _, in_earlier, in_later = np.intersect1d(ids[earlier], ids[later], return_indices=True)
        # Without genotypes an individual has quite another value, so its ID alone must tell.
        is_genotyped = in_earlier < cohorts[earlier].n_genotyped
        is_ranked[earlier][in_earlier[~is_genotyped]] = False
        in_earlier = in_earlier[is_genotyped]
        in_later = in_later[is_genotyped]
        differences = np.abs(values[earlier][in_earlier] - values[later][in_later])
        if len(differences) and np.median(differences) <= tolerance:
            is_ranked[later][in_later] = False
    return is_ranked


def _hashed_ids(cohorts: Sequence[CohortValues]) -> list[np.ndarray]:
    """Return for each cohort a number for each sample, which is the same for the same ID.

    Many formats have no FID, so it counts only if some cohort has an IID twice.
    """

    def hashes(cohort: CohortValues, column: str) -> np.ndarray:
        return np.fromiter(map(hash, tsv.read_column(cohort.path, column)), np.int64)

    iids = [hashes(cohort, "IID") for cohort in cohorts]
    if all(len(np.unique(iid)) == len(iid) for iid in iids):
        return iids
    # The factor keeps FID 1 with IID 2 apart from FID 2 with IID 1.
    return [iid + 3 * hashes(cohort, "FID") for cohort, iid in zip(cohorts, iids, strict=True)]


def _ranks_of_both_ends(values: np.ndarray) -> dict[int, int]:
    """Return the ranks of the highest and lowest values, keyed by their index, highest first.

    The highest value has rank 1, and equal values share the best of their ranks.
    """
    negated = -values
    highest_first = np.argsort(negated, kind="stable")
    top = highest_first[:ROWS_AT_EACH_END]
    bottom = highest_first[ROWS_AT_EACH_END:][-ROWS_AT_EACH_END:]
    both_ends = np.concatenate([top, bottom])
    ranks = 1 + np.searchsorted(negated[highest_first], negated[both_ends])
    return dict(zip(both_ends.tolist(), ranks.tolist(), strict=True))


def _candidate(sample: Row, cohort: str, rank: int) -> Row:
    """Return a sample's row of a ranking: its rank, its names, and the values that it has."""
    candidate: Row = {"rank": rank, "cohort": cohort, "FID": sample["FID"], "IID": sample["IID"]}
    for name in VALUE_COLUMNS:
        if name in sample and not math.isnan(sample[name]):
            candidate[name] = sample[name]
    return candidate
