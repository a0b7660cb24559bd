"""Rows of predictions/ for those who get values, but are not among the study's individuals."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from genofit.models.fit import Fit
from genofit.steps.value_columns import genetic_value_of, ranking_columns
from genofit.tsv import MISSING, cells

Columns = Mapping[str, Iterable[str]]


def with_further_rows(
    columns: Columns,
    fit: Fit,
    names: np.ndarray,
    values: Fit,
    predicted: np.ndarray,
    *,
    lower_is_better: bool,
) -> Columns:
    """Return the study's columns of predictions/, continued with a row for each IID in `names`.

    `fit` is the study's final fit, and `values` has the further genetic values and reliabilities.
    All are ranked together.
    """
    further = {
        "FID\tIID": (f"0\t{name}" for name in cells(names)),
        "split": repeat("unphenotyped", len(names)),
        "predicted": cells(predicted),
        "genetic_value": cells(genetic_value_of(values)),
        "held_out_value": cells(genetic_value_of(values)),
    }
    continued = {
        heading: chain(texts, further.get(heading, repeat(MISSING, len(names))))
        for heading, texts in columns.items()
    }
    return {**continued, **ranking_columns(_joined(fit, values), lower_is_better=lower_is_better)}


def _joined(first: Fit, second: Fit) -> Fit:
    """Return the genetic values and reliabilities of two sets of individuals, end to end."""
    arrays = {
        name: np.concatenate([getattr(first, name), getattr(second, name)])
        for name in ("additive", "nonadditive", "reliability")
        if getattr(first, name) is not None
    }
    return replace(first, **arrays)
