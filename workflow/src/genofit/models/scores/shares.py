"""Counts the scores in the heritability and the reliabilities of a final fit.

The model's own shares are of the variance that the scores leave. If those explain the share s,

    genetic share = s + (1 − s) own share,    any other share = (1 − s) own share
    reliability = q + (1 − q) own reliability,    q = s / all genetic shares
"""

import math
from dataclasses import replace

import numpy as np

from genofit.evaluation.intervals import NORMAL_QUANTILE
from genofit.models.fit import Fit, Row, variance_row
from genofit.study.study import Study
from genofit.study.trait import Trait

ADDITIVE = "genetic"
GENETIC_COMPONENTS = (ADDITIVE, "nonadditive")


def with_share_of_scores(fit: Fit, study: Study, trait: Trait, score_values: np.ndarray) -> Fit:
    """Return a final fit whose variance components and reliabilities include the scores' part.

    `score_values` is that part of each individual's genetic value.
    """
    # An individual without genotypes has no score, and would only dilute its share.
    is_genotyped = study.records.individual < study.individuals.n_genotyped
    is_scored = trait.training_rows() & is_genotyped
    if not is_scored.any():
        return fit
    share = _share_of_scores(study, trait, score_values, is_scored)
    n_individuals = study.individuals_with(is_scored).sum()
    margin = NORMAL_QUANTILE * 2 * (1 - share) * math.sqrt(share / n_individuals)
    rows = [_row_with_scores(row, share, margin) for row in fit.tables["variance"]]
    fit = replace(fit, tables={**fit.tables, "variance": rows})
    if fit.reliability is None or fit.kernel is None or not share:
        return fit
    known = share / sum(row["share"] for row in rows if row["component"] in GENETIC_COMPONENTS)
    return replace(
        fit,
        reliability=known + (1 - known) * fit.reliability,
        kernel=replace(fit.kernel, known_share=known),
    )


def _share_of_scores(
    study: Study, trait: Trait, score_values: np.ndarray, rows: np.ndarray
) -> float:
    """Return the squared partial correlation of the scores' sum with the records in a mask.

    The records count by their weights, so the error is that of a record of mean weight, as it is
    in the model's own shares.
    """
    root_weight = np.sqrt(study.records.weight[rows])[:, None]
    design = root_weight * study.design[rows]
    columns = np.column_stack([trait.values[rows], score_values[study.records.individual[rows]]])
    columns *= root_weight
    observed, score = (columns - design @ np.linalg.lstsq(design, columns, rcond=None)[0]).T
    squares = (observed @ observed) * (score @ score)
    return float((observed @ score) ** 2 / squares) if squares > 0 else 0.0


def _row_with_scores(row: Row, share_of_scores: float, margin: float) -> Row:
    """Return a component's row as a share of all the variance. `margin` is that of the scores'."""
    left = 1 - share_of_scores
    share = left * row["share"]
    margin_from_scores = margin * row["share"]
    if row["component"] == ADDITIVE:
        share += share_of_scores
        margin_from_scores = margin * (1 - row["share"])
    below = math.hypot(left * (row["share"] - row["share_low"]), margin_from_scores)
    above = math.hypot(left * (row["share_high"] - row["share"]), margin_from_scores)
    low, high = np.clip([share - below, share + above], 0, 1)
    return variance_row(row["component"], share, low, high)
