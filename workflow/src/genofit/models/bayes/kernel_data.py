"""The named tuples in which the Gibbs kernel gets its inputs and gives its results.

Q is an orthonormal basis of the design, in the rows that a lane trains on. A variant's factor is
what multiplies all its prior variances; see factors.py.
"""

from typing import NamedTuple

import numpy as np

from genofit.models.bayes.arrays import Bytes, Doubles, Indices, Singles

# What a sweep expects of each variant, given all other effects. The score is the slope of the
# log-likelihood in the log of the variant's factor, and the information bounds its curvature.
MEAN = 0
INCLUSION = 1
SCORE = 2
INFORMATION = 3
BACKGROUND_SCORE = 4  # the polygenic background's part of the score
BACKGROUND_INFORMATION = 5
N_EXPECTATIONS = 6
N_SUMMED = 2  # MEAN and INCLUSION are also summed over passes


class Mixture(NamedTuple):
    """The prior of the effects and of the noise, which is held fixed during one pass."""

    weights: Singles  # components × lanes; they need not sum to 1
    precisions: Singles  # components × lanes
    noise_precision: Singles  # lanes


class FactorTerms(NamedTuple):
    """An array for each kind of term in the log of a variant's factor."""

    windows: Singles  # windows × lanes
    labels: Singles  # labels × lanes
    slope: Singles  # 1 × lanes; it multiplies the variant's `log_variance`


class SegmentState(NamedTuple):
    """What one vector of chains has for the variants of one segment."""

    effects: Singles  # variants × lanes
    sums: Singles  # variants × (MEAN, INCLUSION) × lanes, over passes
    log_variance: Singles  # of each variant's dosages, relative to the variants' mean variance
    label: np.ndarray  # of each variant
    first_window: int  # the index, in the genome, of the first variant's window
    uniform: Singles  # random numbers, as blocks × sweeps × variants × lanes
    normal: Singles  # likewise


class SegmentBlocks(NamedTuple):
    """The genotypes of one segment, as one fit group needs them."""

    codes: Bytes  # blocks × rows × bytes; see packed.py and dense.py
    code_values: Singles  # blocks × variants × 4
    grams: Singles  # of Z - QQ'Z, as blocks × variants × variants × lanes
    loadings: Singles  # Q'Z, as blocks × design columns × variants × lanes


class ChainResiduals(NamedTuple):
    """What the current effects leave of the target, before the covariates are fitted."""

    row_set_bounds: Indices  # row set s runs from entry s to entry s + 1
    mask: Singles  # rows × lanes; 1 where the lane trains on the row, and otherwise 0
    residual: Singles  # rows × lanes
    coordinates: Singles  # Q'residual, as design columns × lanes


class PassTotals(NamedTuple):
    """What one pass learns about the prior, summed over the variants."""

    counts: Doubles  # components × lanes: how many effects were drawn from each
    expected_counts: Doubles  # components × lanes: the sum of the effects' probabilities of each
    squares: Doubles  # components × lanes: the sum of those effects' squares, each over its factor
    scores: FactorTerms  # the log-likelihood's slope in each term
    information: FactorTerms  # a bound on its curvature
    background: Singles  # (score, information) × lanes, for the log of the background's variance


class ThreadGroup(NamedTuple):
    """What the threads that update one vector of chains have in common."""

    size: int
    arrivals: Indices  # a counter for each thread, of the barriers that it has reached
    claims: Indices  # a counter for each row set, by which a thread claims its second half
    # Z'residual, as 2 × row sets × variants × lanes. Even and odd blocks take turns, so that a
    # fast thread can start on a block while a slow one still reads the last.
    products: Singles


class BlockWork(NamedTuple):
    """One thread's working arrays for the block in hand. Most are variants × lanes."""

    effects: Singles
    changes: Singles  # in the effects, over all the block's sweeps
    components: Singles  # the mixture component that each effect was last drawn from
    inverse_factors: Singles
    products: Singles  # Z'residual, with the covariates projected out
    expectations: Singles  # N_EXPECTATIONS vectors for each variant, summed over the sweeps
    probabilities: Singles  # components × lanes, summed over the block's variants and its sweeps
    coordinates: Singles  # the thread's copy of `ChainResiduals.coordinates`
    tables: Singles  # scratch space for packed.py
