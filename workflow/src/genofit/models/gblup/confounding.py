"""Warnings that a kernel may take an environment for genetics: a family's, or an individual's."""

from collections.abc import Sequence

import numpy as np

from genofit.models.doubtful_shares import is_doubtful_share
from genofit.models.fit import Row
from genofit.notices import DOUBTFUL_KERNEL_SHARE, DOUBTFUL_NONADDITIVE_SHARE, warn
from genofit.study.relatives import CLOSE, evenly
from genofit.study.study import Study

MOST_EXAMINED = 500  # evenly spaced individuals, who stand for all
FEWEST_RELATIVES = 3  # with as many close ones, an individual counts as being in a family
# A level that this share of the individuals have, such as a sex, is too wide to name a family.
WIDEST_FAMILY_LEVEL = 0.3
TINY = 1e-12  # keeps an individual without any called genotype from dividing by 0


def warn_of_families(model: str, kinship: np.ndarray, study: Study) -> None:
    """Warn if most genotyped individuals are in families, and no covariate names most of those.

    `kinship` holds the relationships of the genotyped individuals.
    """
    examined = evenly(len(kinship), MOST_EXAMINED)
    self_related = kinship.diagonal()
    correlations = kinship[examined] / np.sqrt(
        np.outer(self_related[examined], self_related) + TINY
    )
    correlations[np.arange(len(examined)), examined] = 0
    is_in_family = np.sum(correlations > CLOSE, axis=1) >= FEWEST_RELATIVES
    if is_in_family.mean() <= 0.5:
        return
    closest_relatives = correlations[is_in_family].argmax(axis=1)
    if _share_a_level(study, examined[is_in_family], closest_relatives).mean() <= 0.5:
        warn(
            "unnamed_families",
            f"{is_in_family.mean():.0%} of samples have several close relatives, and no covariate "
            f"names their families. The kernel of {model} learns family means, and with them any "
            "environment that a family shares, which then passes for genetics. If families were "
            "raised or tested apart, name the family or its trial in `covariates.random`.",
        )


def _share_a_level(study: Study, individuals: np.ndarray, relatives: np.ndarray) -> np.ndarray:
    """Return for each individual whether it has a level in common with its entry in `relatives`.

    The level may be of any random column, or of a fixed covariate if few individuals have it.
    """
    has_level = study.individuals.covariates == 1
    has_narrow_level = has_level[:, has_level.mean(axis=0) < WIDEST_FAMILY_LEVEL]
    shares_level = np.any(has_narrow_level[individuals] & has_narrow_level[relatives], axis=1)
    for labels in study.records.random.values():
        level = np.full(len(study.individuals), -1)
        level[study.records.individual] = labels.codes
        shares_level |= (level[individuals] == level[relatives]) & (level[individuals] >= 0)
    return shares_level


def warn_of_doubtful_share(trait_name: str, variance_rows: Sequence[Row]) -> None:
    """Warn if a trait's non-additive share of the variance is notable, but very uncertain.

    Without close relatives, a narrow kernel looks like an effect of each individual's own.
    """
    [row] = [row for row in variance_rows if row["component"] == "nonadditive"]
    if is_doubtful_share(row):
        warn(
            DOUBTFUL_NONADDITIVE_SHARE,
            f'blend cannot tell non-additive genetics from other causes for "{trait_name}". It '
            f"puts the non-additive share of the variance at {_share_and_its_doubt(row)}. "
            "Its reliabilities count that share as genetic, so they may be far too high. The "
            "reliabilities of a `gblup` model are the safer guide.",
            trait=trait_name,
        )


def warn_of_doubtful_kernel(trait_name: str, variance_rows: Sequence[Row]) -> None:
    """Warn if a Gaussian kernel's share of a trait's variance is notable, but very uncertain."""
    for row in variance_rows:
        if row["component"] == "kernel" and is_doubtful_share(row):
            warn(
                DOUBTFUL_KERNEL_SHARE,
                f'The Gaussian kernel cannot tell genetics from other causes for "{trait_name}". '
                f"It puts the genetic share of the variance at {_share_and_its_doubt(row)}. "
                "So its `reliability` may be far too high. The reliabilities under `kernel: "
                "additive` are the safer guide.",
                trait=trait_name,
            )


def _share_and_its_doubt(row: Row) -> str:
    """Return the words for the doubtful share in a row of variance.tsv."""
    return f"{row['share']:.2f}, but these data say little about its true size"
