"""Whether a kernel could take an environment for genetics: a family's, or a sample's own."""

import logging
from typing import Any

import numpy as np

from genofit.study.relatives import CLOSE, evenly
from genofit.study.study import Study

log = logging.getLogger(__name__)
PROBES, FEWEST_RELATIVES = 500, 3
COMMONEST_LEVEL = 0.3  # of the samples: a wider level, such as a sex, names no family
NOTABLE_SHARE, WIDE_INTERVAL = 0.05, 0.5


def warn_of_families(model: str, kinship: np.ndarray, study: Study) -> None:
    probes, own = evenly(len(kinship), PROBES), kinship.diagonal()
    related = kinship[probes] / np.sqrt(np.outer(own[probes], own) + 1e-12)
    related[np.arange(len(probes)), probes] = 0
    in_family = np.sum(related > CLOSE, axis=1) >= FEWEST_RELATIVES
    if in_family.mean() <= 0.5:
        return
    a, b = probes[in_family], related[in_family].argmax(axis=1)
    levels = study.covariates == 1
    levels = levels[:, levels.mean(axis=0) < COMMONEST_LEVEL]
    is_named = np.any(levels[a] * levels[b], axis=1)
    for labels in study.records.random.values():
        codes = np.full(len(kinship), -1)
        codes[study.records.sample] = labels.codes
        is_named |= (codes[a] == codes[b]) & (codes[a] >= 0)
    if is_named.mean() <= 0.5:
        log.warning(
            f"{in_family.mean():.0%} of samples have several close relatives, and no covariate "
            f"names their families. The kernel of {model} learns family means, and with them any "
            "environment that a family shares, which then passes for genetics. If families were "
            "raised or tested apart, name the family or its trial in `covariates.random`."
        )


def warn_of_doubtful_share(trait: str, variances: list[dict[str, Any]]) -> None:
    """Without close relatives, a narrow kernel looks like an effect of each sample's own."""
    [row] = [each for each in variances if each["component"] == "nonadditive"]
    if row["share"] > NOTABLE_SHARE and row["share_high"] - row["share_low"] > WIDE_INTERVAL:
        log.warning(
            f'blend cannot tell non-additive genetics from other causes for "{trait}": their share '
            f"of {row['share']:.2f} may be from {row['share_low']:.2f} to {row['share_high']:.2f}. "
            "`reliability` counts it as genetic, so it may be far too high. For the reliability of "
            "a breeding value, add `gblup` under `models`."
        )
