"""The columns that predictions/ and scores/ share, written by the same code for both."""

from collections.abc import Iterator

import numpy as np

from genofit.models.fit import Fit
from genofit.tsv import cells, cells_or_na

# Values are rounded to this many digits of the largest before they are ranked. Otherwise the order
# of a sum would tell identical genotypes apart.
RANKED_DIGITS = 9


def genetic_value_of(fit: Fit) -> np.ndarray:
    """Return each individual's genetic value under a fit that has used genotypes."""
    values = fit.genetic_value
    if values is None:
        raise ValueError("This fit has no genetic values.")
    return values


def ranking_columns(fit: Fit, *, lower_is_better: bool) -> dict[str, Iterator[str]]:
    """Return the columns reliability, rank and breeding_value, as text. Rank 1 is the best."""
    genetic_value = genetic_value_of(fit)
    merit = -genetic_value if lower_is_better else genetic_value
    return {
        "reliability": cells_or_na(fit.reliability, len(genetic_value)),
        "rank": cells(ranks(merit)),
        "breeding_value": cells_or_na(fit.additive, len(genetic_value)),
    }


def ranks(values: np.ndarray) -> np.ndarray:
    """Return each value's rank, with 1 for the highest. Equal values share their best rank."""
    descending_key = -np.round(values / (np.abs(values).max(initial=0) or 1), RANKED_DIGITS)
    return 1 + np.searchsorted(np.sort(descending_key), descending_key)
