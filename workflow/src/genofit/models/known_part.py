"""Counts in the variances and reliabilities a genetic part that a model fitted as fixed effects.

Scores from elsewhere are such a part, and so are interactions. The model's own shares are of the
variance that the part leaves. If it explains the share s,

    its component's share = s + (1 − s) own share,    any other share = (1 − s) own share
    reliability = q + (1 − q) own reliability,    q = s / all genetic shares

An individual without genotypes lacks the first q, since nothing is known of its part.
"""

import math
from dataclasses import replace

import numpy as np

from genofit.evaluation.intervals import NORMAL_QUANTILE
from genofit.models.fit import Fit, Row, variance_row
from genofit.study.study import Study
from genofit.study.trait import Trait

ADDITIVE = "genetic"
INTERACTION = "interaction"
GENETIC_COMPONENTS = (ADDITIVE, "nonadditive", INTERACTION)


def with_known_part(
    fit: Fit, study: Study, trait: Trait, values: np.ndarray, component: str
) -> Fit:
    """Return a final fit whose variance components and reliabilities include a known part.

    `values` is that part of each individual's genetic value, and `component` its row's name.
    """
    # An individual without genotypes has no such value, and would only dilute its share.
    is_genotyped = np.arange(len(study.individuals)) < study.individuals.n_genotyped
    rows = trait.training_rows() & is_genotyped[study.records.individual]
    if not rows.any():
        return fit
    share = _share_of_part(study, trait, values, rows)
    n_individuals = study.individuals_with(rows).sum()
    margin = NORMAL_QUANTILE * 2 * (1 - share) * math.sqrt(share / n_individuals)
    variance = [_row_with_part(row, component, share, margin) for row in fit.tables["variance"]]
    fit = replace(fit, tables={**fit.tables, "variance": variance})
    if not share:
        return fit
    genetic_share = sum(row["share"] for row in variance if row["component"] in GENETIC_COMPONENTS)
    return _with_known_reliability(fit, share / genetic_share, is_genotyped)


def _with_known_reliability(fit: Fit, known: float, is_genotyped: np.ndarray) -> Fit:
    """Return the fit with this share of the genetic variance known for certain in the genotyped."""
    if fit.reliability is None or fit.kernel is None:
        return fit
    pedigree_only = fit.pedigree_only
    if pedigree_only is not None and pedigree_only.reliability is not None:
        pedigree_only = replace(pedigree_only, reliability=(1 - known) * pedigree_only.reliability)
    return replace(
        fit,
        reliability=np.where(is_genotyped, known, 0) + (1 - known) * fit.reliability,
        kernel=replace(fit.kernel, known_share=known + (1 - known) * fit.kernel.known_share),
        pedigree_only=pedigree_only,
    )


def _share_of_part(study: Study, trait: Trait, values: np.ndarray, rows: np.ndarray) -> float:
    """Return the squared partial correlation of individuals' values with the records in a mask.

    The records count by their weights, so the error is that of a record of mean weight, as it is
    in the model's own shares.
    """
    root_weight = np.sqrt(study.records.weight[rows])[:, None]
    design = root_weight * study.design[rows]
    columns = np.column_stack([trait.values[rows], values[study.records.individual[rows]]])
    columns *= root_weight
    observed, part = (columns - design @ np.linalg.lstsq(design, columns, rcond=None)[0]).T
    squares = (observed @ observed) * (part @ part)
    return float((observed @ part) ** 2 / squares) if squares > 0 else 0.0


def _row_with_part(row: Row, component: str, share_of_part: float, margin: float) -> Row:
    """Return a component's row as a share of all the variance. `margin` is that of the part's."""
    left = 1 - share_of_part
    share = left * row["share"]
    margin_from_part = margin * row["share"]
    if row["component"] == component:
        share += share_of_part
        margin_from_part = margin * (1 - row["share"])
    below = math.hypot(left * (row["share"] - row["share_low"]), margin_from_part)
    above = math.hypot(left * (row["share_high"] - row["share"]), margin_from_part)
    low, high = np.clip([share - below, share + above], 0, 1)
    return variance_row(row["component"], share, low, high)
