"""A saved model of hybrids on a cohort of new parents, and any records of their hybrids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.models.hybrids.hybrid_fit import HybridFit
from genofit.models.hybrids.paired_lines import PairedLines
from genofit.models.hybrids.pools import Pools
from genofit.notices import SampleIds, warn
from genofit.scoring.external import CohortTables
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import HybridParents, TraitModel
from genofit.tables.hybrid_records import read_hybrids
from genofit.tables.hybrids import HybridSamples, hybrid_name
from genofit.tables.samples import Samples
from genofit.wording import counted

# Scoring holds a matrix of lines × lines.
MAX_COHORT_LINES = 10_000
# Two lines of one name are the same line if their standardised genotypes are this alike. It is a
# cosine, which allows for a fifth of the calls to be missing.
SAME_LINE_LIKENESS = 0.85


@dataclass(frozen=True)
class HybridTables(CohortTables):
    """The tables of a cohort of parents. Its `samples` are the hybrids that those have rows of."""

    @cached_property
    def kept(self) -> np.ndarray:
        """The indices of all the hybrids, since the cohort's `remove` lists parents."""
        return np.arange(len(self.samples))


def read_parent_names(model: SavedModel) -> np.ndarray:
    """Read the IIDs of the model's parents, in the order of its saved genotypes."""
    with model.individuals() as read:
        names = read("parent_iid")
        if names.dtype.kind != "U" or names.shape != read("1/in_pool").shape[1:]:
            raise ValueError("its parents' names do not fit its pools")
        return names.astype(object)


def read_hybrid_fit(model: SavedModel, trait: TraitModel) -> HybridFit:
    """Read the model's fit of one trait, and try it, so that any damage is reported as such."""
    with model.individuals() as read:
        fit = HybridFit.from_arrays(lambda name: read(f"{trait.place + 1}/{name}"))
        PairedLines.of_parents(fit.pools).fit_of_pairs(fit, fit.trained[:1])
        return fit


def read_cohort_hybrids(
    config: Mapping[str, Any], name: str, parents: HybridParents, lines: Samples
) -> HybridSamples:
    """Return the hybrids in the phenotype table of the cohort `name`, given who may be a parent."""
    path = Path(config["predict"][name]["phenotypes"])
    key = f"predict.{name}.phenotypes"
    is_usable = np.ones(len(lines), bool)
    return read_hybrids(path, key, parents.columns, lines, is_usable, parents.is_one_pool)


def named_as_in_training(hybrids: HybridSamples, model: SavedModel) -> Samples:
    """Return the hybrids' names. With one pool, b/a becomes a/b if that trained the model."""
    iids = hybrids.iid.copy()
    if hybrids.is_one_pool:
        for index, (first, second) in enumerate(hybrids.lines.iid[hybrids.parents]):
            if hybrid_name(second, first) in (model.training_ids or ()):
                iids[index] = hybrid_name(second, first)
    return Samples(hybrids.fid, iids, hybrids.path)


def lines_named(iids: Sequence[str] | np.ndarray, path: Path) -> Samples:
    """Return lines that go by their IIDs alone, as parents do. `path` is for messages."""
    return Samples(np.full(len(iids), "0", object), np.array(iids, object), path)


def refuse_unfit_cohort(name: str, lines: Samples) -> None:
    """Refuse a cohort of too many parents, or one in which an IID does not name a single line."""
    key = f"predict.{name}.genotypes"
    if len(lines) > MAX_COHORT_LINES:
        raise ConfigError(
            key,
            f"a model of hybrids takes up to {MAX_COHORT_LINES:,} new parents at once, and this "
            f"cohort has {len(lines):,}.\nDivide it into several, or shorten it with `remove`.",
        )
    if len(set(lines.iid)) < len(lines):
        raise ConfigError(
            key,
            "hybrids are named by their parents' IIDs, and some IID is in several families here."
            "\nGive each line an IID of its own.",
        )


@dataclass(frozen=True)
class CohortLines:
    """A model's parents, followed by those lines of a cohort that are not among them."""

    names: np.ndarray
    candidates: PairedLines
    is_in_cohort: np.ndarray  # a mask of the lines
    n_parents: int

    @classmethod
    def of(
        cls, pools: Pools, names: np.ndarray, kinship: np.ndarray, cohort_name: str
    ) -> "CohortLines":
        """Return the lines, given the names and relationships of the parents and then the cohort.

        A line of the cohort that has a parent's name and genotypes is that parent. One that has
        only its name takes its place, and that parent is not paired.
        """
        n_parents = len(pools.kinship)
        _, parents, namesakes = np.intersect1d(
            names[:n_parents], names[n_parents:], return_indices=True
        )
        namesakes += n_parents
        lengths = np.sqrt(kinship.diagonal())
        least_related = SAME_LINE_LIKENESS * lengths[parents] * lengths[namesakes]
        is_same = kinship[parents, namesakes] >= least_related
        _warn_of_namesakes(names[namesakes[~is_same]], cohort_name)

        kept = np.setdiff1d(np.arange(len(names)), namesakes[is_same])
        if len(kept) < len(names):
            kinship = kinship[np.ix_(kept, kept)]
        candidates = PairedLines.of_lines(pools, kinship)
        candidates.in_pool[:, parents[~is_same]] = False
        is_in_cohort = kept >= n_parents
        is_in_cohort[parents[is_same]] = True
        return cls(names[kept], candidates, is_in_cohort, n_parents)

    @property
    def paired(self) -> np.ndarray:
        """The indices of the lines that are in a pool. No two of them share a name."""
        return np.flatnonzero(self.candidates.in_pool.any(axis=0))

    def with_sides_of(self, pairs: np.ndarray) -> "CohortLines":
        """Return the lines, of which a new one in any of these pairs has only its sides in them."""
        if self.candidates.is_one_pool:
            return self
        lines = np.arange(len(self.names))
        in_pairs = np.array([np.isin(lines, of_side) for of_side in pairs.T])
        is_stated = in_pairs.any(axis=0) & (lines >= self.n_parents)
        in_pool = np.where(is_stated, in_pairs, self.candidates.in_pool)
        return replace(self, candidates=replace(self.candidates, in_pool=in_pool))


def _warn_of_namesakes(names: np.ndarray, cohort_name: str) -> None:
    """Warn of any lines of the cohort that have a training parent's name but other genotypes."""
    if len(names):
        warn(
            "parents_of_one_name",
            f'"{cohort_name}" has {counted(len(names), "line")} with the IID of a training parent, '
            "but with other genotypes (",
            SampleIds(names),
            "). In its scores, these IIDs mean its own lines. To pair both, rename them.",
        )
