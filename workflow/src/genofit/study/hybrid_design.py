"""`phenotypes.parents`: the hybrids of the phenotype table, and warnings about their design."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import listed
from genofit.notices import RANDOM_ABSORBS_GENETICS, SampleIds, warn
from genofit.study.hybrids import Hybrids
from genofit.tables.hybrid_records import read_hybrids
from genofit.tables.hybrids import HybridSamples
from genofit.tables.names import find_name
from genofit.tables.samples import Samples
from genofit.wording import counted, quote

# If two columns share less than this of all their lines, that may well be a slip.
DOUBTFUL_SHARE_OF_SHARED = 0.1


def read_study_hybrids(
    config: Mapping[str, Any], lines: Samples, selected: np.ndarray
) -> HybridSamples:
    """Return the phenotype table's hybrids whose parents are among the selected lines."""
    settings = config["phenotypes"]
    is_selected = np.isin(np.arange(len(lines)), selected)
    path = Path(settings["file"])
    hybrids = read_hybrids(path, "phenotypes.file", settings["parents"], lines, is_selected)
    _warn_of_few_shared_lines(hybrids)
    _warn_of_selfs(hybrids)
    _warn_of_parents_as_covariates(config)
    return hybrids


def hybrids_of(samples: HybridSamples) -> Hybrids:
    """Return the parents of these samples, as a study holds them."""
    return Hybrids(samples.columns, samples.parents, len(samples.lines), samples.is_one_pool)


def _warn_of_few_shared_lines(hybrids: HybridSamples) -> None:
    """Warn if only a few lines are in both columns, and so make one pool of what may be two."""
    shared = np.intersect1d(*hybrids.parents.T)
    if 0 < len(shared) < DOUBTFUL_SHARE_OF_SHARED * len(np.unique(hybrids.parents)):
        first, second = map(quote, hybrids.columns)
        warn(
            "few_shared_parents",
            f"{first} and {second} share {counted(len(shared), 'line')} (",
            SampleIds(hybrids.lines.iid[shared]),
            "), so they count as one pool, and any two lines are paired. If they are two pools, "
            "correct those rows, or list those lines in `samples.remove`.",
        )


def _warn_of_selfs(hybrids: HybridSamples) -> None:
    """Warn of records on the inbred parents themselves, as the model has no heterosis."""
    is_self = hybrids.parents[:, 0] == hybrids.parents[:, 1]
    if is_self.any():
        warn(
            "selfs_among_hybrids",
            f"The table crosses {counted(int(is_self.sum()), 'line')} with itself (",
            SampleIds(hybrids.iid[is_self]),
            "). The model expects these to do as well as hybrids. If they lack heterosis, mark "
            "them in a column under `covariates`, or remove their rows.",
        )


def _warn_of_parents_as_covariates(config: Mapping[str, Any]) -> None:
    """Warn if a column of parents is also a covariate, which takes its combining ability."""
    covariates = config["covariates"]
    names = [*listed(covariates["columns"]), *covariates["random"]]
    for column in config["phenotypes"]["parents"]:
        if find_name(column, names):
            warn(
                RANDOM_ABSORBS_GENETICS,
                f"{quote(column)} is also under `covariates`, where it absorbs those parents' "
                "general combining ability. Genetic values and `gain` may then lack it. The model "
                "of hybrids needs no such column: remove it there.",
            )
