"""What predictions/ and scores/ have for hybrids: the listed pairs, and their parents' GCA."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from genofit.files import write_json
from genofit.models.fit import Fit
from genofit.models.hybrids.hybrid_fit import HybridFit
from genofit.models.hybrids.paired_lines import NO_PAIRS, PairedLines
from genofit.models.predictor import predict_at_covariates
from genofit.notices import SampleIds, warn
from genofit.outputs import Row
from genofit.steps.plan import COMBINING_PART
from genofit.steps.value_columns import ranks
from genofit.study.hybrids import pool_names
from genofit.study.kinds import TraitKind
from genofit.tables.hybrids import hybrid_name
from genofit.wording import counted, quote


@dataclass(frozen=True)
class PairRows:
    """The pairs that a table lists, with an entry of each array for each."""

    names: np.ndarray
    values: Fit  # has only their genetic values and reliabilities

    def predicted(self, kind: TraitKind, fixed: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """Return their predictions, given a fit's fixed effects and one value of each covariate."""
        return predict_at_covariates(kind, replace(self.values, fixed=fixed), covariates)


@dataclass(frozen=True)
class TraitOfLines:
    """One model's fit of one trait, applied to named lines."""

    model: str
    trait: str
    fit: HybridFit
    lower_is_better: bool
    columns: Sequence[str]  # the headings of the two parents
    candidates: PairedLines
    names: np.ndarray  # of the candidates
    is_wanted: np.ndarray  # a mask of those that the tables are about; others are only partners
    cohort: str | None = None  # None for the run's own lines

    def pair_rows(self, left_out: np.ndarray = NO_PAIRS) -> PairRows:
        """Return the pairs to list, without those `left_out`. Warn if only the best can be."""
        pairs, n_possible = self.candidates.listed_pairs(
            self.fit, self.is_wanted, left_out, lower_is_better=self.lower_is_better
        )
        if len(pairs) < n_possible:
            table = "predictions/" if self.cohort is None else f"the scores of {quote(self.cohort)}"
            warn(
                "only_best_pairs_listed",
                f"The lines make {n_possible:,} hybrids to predict. For each trait, {table} will "
                f"list only the best {len(pairs):,} of them, and rank only the hybrids listed. "
                "breeding/combining.tsv has every line.",
            )
        names = np.array([hybrid_name(*parents) for parents in self.names[pairs]], object)
        return PairRows(names, self.candidates.fit_of_pairs(self.fit, pairs))

    def save_combining_rows(self, folder: Path, number: int) -> None:
        """Leave its rows of breeding/combining.tsv in a job's folder, as the part `number`."""
        write_json(folder / COMBINING_PART.format(f"{number:06}"), list(self._combining_rows()))

    def _combining_rows(self) -> Iterator[Row]:
        """Yield the general combining ability of each wanted line, pool by pool, the best first."""
        is_one_pool = self.candidates.is_one_pool
        n_hybrids = np.bincount(self.fit.trained.ravel(), minlength=len(self.names))
        for side, role in enumerate(pool_names(self.columns, is_one_pool=is_one_pool)):
            lines = np.flatnonzero(self.candidates.in_pool[side] & self.is_wanted)
            if not len(lines):
                continue
            relationships = self.candidates.centred[side].take(lines)
            gca = self.fit.gca(relationships, side)
            reliability = self.fit.gca_reliability(relationships, side)
            rank = ranks(-gca if self.lower_is_better else gca)
            for index in np.argsort(rank, kind="stable"):
                yield {
                    "model": self.model,
                    "trait": self.trait,
                    "IID": self.names[lines[index]],
                    "role": role,
                    "gca": float(gca[index]),
                    "reliability": float(reliability[index]),
                    "rank": int(rank[index]),
                    "n_hybrids": int(n_hybrids[lines[index]]),
                    "cohort": self.cohort,
                }


def warn_of_placed_lines(
    names: np.ndarray, in_pool: np.ndarray, columns: Sequence[str], whose: str, remedy: str
) -> None:
    """Say which pools these lines joined by their genotypes, given a mask of the sides × them.

    `whose` follows the word "lines" in the message, and `remedy` says how to choose the pools.
    """
    if not len(names):
        return
    first, second = map(quote, columns)
    is_in_both = in_pool.all(axis=0)
    n_first, n_second = (in_pool & ~is_in_both).sum(axis=1)
    if is_in_both.any():
        outcome = "Genotypes do not tell the two pools apart, so each is paired on both sides."
    else:
        outcome = f"By their genotypes, {n_first:,} count as {first} and {n_second:,} as {second}."
    warn(
        "lines_placed_by_genotypes",
        f"No table gives the pool of {counted(len(names), 'line')} {whose} (",
        SampleIds(names),
        f"). {outcome} {remedy}",
    )
