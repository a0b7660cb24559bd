"""Individuals that have records but no genotypes: whether they take part, and which of them do."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from genofit.notices import SampleIds, collecting, warn
from genofit.study.filters import Sieve, filter_samples
from genofit.tables.ids import find_possibly_listed, read_sample_list
from genofit.tables.records import Phenotypes
from genofit.tables.samples import Samples
from genofit.tables.ungenotyped import with_relatives
from genofit.wording import counted

log = logging.getLogger(__name__)


def keeps_ungenotyped(config: Mapping[str, Any]) -> bool:
    """Return whether the config asks to train on the records of individuals without genotypes."""
    setting = config["phenotypes"]["ungenotyped"]
    return bool(config["pedigree"] if setting == "auto" else setting == "keep")


def lists_reach_ungenotyped(config: Mapping[str, Any]) -> bool:
    """Return whether `samples.keep` and `samples.remove` also apply to any without genotypes."""
    return bool(config["pedigree"] or keeps_ungenotyped(config))


def filter_genotyped(config: Mapping[str, Any], samples: Samples) -> Sieve:
    """Apply the config's `samples` section to the genotyped samples.

    Where its lists may also name others, `report_unknown_in_lists` gives the warnings about them.
    """
    if not lists_reach_ungenotyped(config):
        return filter_samples(config["samples"], samples)
    with collecting():
        return filter_samples(config["samples"], samples)


def report_unknown_in_lists(
    config: Mapping[str, Any], samples: Samples, pedigree_names: Collection[str]
) -> None:
    """Warn of any ID in `samples.keep` or `samples.remove` that is no sample and no relative."""
    for name in ("keep", "remove"):
        if path := config["samples"][name]:
            everyone = with_relatives(samples, pedigree_names)
            read_sample_list(Path(path), everyone, f"samples.{name}")


def select_ungenotyped(
    config: Mapping[str, Any], samples: Samples, phenotypes: Phenotypes
) -> np.ndarray:
    """Return the indices among `samples` of the ungenotyped individuals that take part.

    They have a value of some trait, and pass `samples.keep` and `samples.remove`.
    """
    if not samples.n_ungenotyped:
        return np.empty(0, int)
    is_candidate = _has_a_trait(phenotypes, len(samples))
    is_candidate[: samples.n_genotyped] = False
    if config["samples"]["remove"]:
        is_candidate &= ~is_listed(config, "remove", samples)
    if config["samples"]["keep"]:
        is_kept = is_listed(config, "keep", samples)
        _warn_of_unlisted(samples.iid[is_candidate & ~is_kept])
        is_candidate &= is_kept
    log.info(f"Kept the records of {counted(is_candidate.sum(), 'individual')} without genotypes.")
    return np.flatnonzero(is_candidate)


def is_listed(config: Mapping[str, Any], filter_name: str, samples: Samples) -> np.ndarray:
    """Return a mask of the samples that the list `samples.keep` or `samples.remove` names."""
    path = Path(config["samples"][filter_name])
    with collecting():  # `report_unknown_in_lists` gives any warning about the list
        return find_possibly_listed(path, samples, f"samples.{filter_name}")


def _has_a_trait(phenotypes: Phenotypes, n_samples: int) -> np.ndarray:
    """Return a mask of the samples that have a value of any trait."""
    record_has_a_trait = np.any([~np.isnan(trait.values) for trait in phenotypes.traits], axis=0)
    if phenotypes.sample is None:
        return np.asarray(record_has_a_trait)
    return np.bincount(phenotypes.sample[record_has_a_trait], minlength=n_samples) > 0


def _warn_of_unlisted(iids: np.ndarray) -> None:
    """Warn of the ungenotyped individuals, if any, whose records `samples.keep` leaves out."""
    if len(iids):
        warn(
            "ungenotyped_not_kept",
            f"`samples.keep` does not list {counted(len(iids), 'individual')} with records but no "
            "genotypes (",
            SampleIds(iids),
            "), so their records are left out. To use those, add them to the list.",
        )
