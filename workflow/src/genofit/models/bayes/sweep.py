"""One sweep of single-site Gibbs updates over a block's effects, in all lanes at once.

Take a variant with genotypes z, adjusted for the covariates, and the residual r of all the other
effects. Component k of its prior has weight w_k and variance s_k, and the noise has variance σ².

    rhs = z'r / σ²                   the right-hand side of the effect's equation
    v_k = 1 / (z'z / σ² + 1 / s_k)   the effect's conditional variance in component k
    P(k) ∝ w_k sqrt(v_k / s_k) exp(rhs² v_k / 2)
    effect | k ~ normal(rhs v_k, v_k)
"""

from typing import NamedTuple

import numpy as np

from genofit.models.bayes.arrays import Singles
from genofit.models.bayes.kernel_data import (
    BACKGROUND_INFORMATION,
    BACKGROUND_SCORE,
    INCLUSION,
    INFORMATION,
    MEAN,
    N_EXPECTATIONS,
    SCORE,
    BlockWork,
    Mixture,
)
from genofit.models.bayes.lanes import (
    Vector,
    add_to,
    exp2,
    fill,
    if_less,
    in_kernel,
    load,
    sqrt,
    store,
)
from genofit.models.bayes.layout import BLOCK

LOG2_E = 1 / np.log(2)
MIN_LOG2_ODDS = -70.0  # keeps odds clear of subnormal numbers, which are slow


class OddsSums(NamedTuple):
    """Sums over one variant's components, of their odds times the term that is named.

    A component's ratio is the effect's conditional variance over its prior variance, v_k / s_k.
    """

    total: Vector  # of the odds alone
    variance: Vector
    ratio: Vector
    ratio_times_variance: Vector


@in_kernel
def sweep(
    gram: Singles,
    mixture: Mixture,
    uniform: Singles,
    normal: Singles,
    n_variants: int,
    is_last: bool,
    work: BlockWork,
) -> None:
    """Draw the component and the effect of each of a block's variants in turn, into `work`.

    `work.products` follows each change. After the last sweep nobody reads those of the variants
    already drawn, so that sweep leaves them stale.
    """
    variances = np.empty(mixture.weights.shape, np.float32)
    odds = np.empty(mixture.weights.shape, np.float32)
    noise_precision = load(mixture.noise_precision, 0)
    for j in range(n_variants):
        old_effect = load(work.effects, j)
        sum_of_squares = load(gram, j * BLOCK + j)
        inverse_factor = load(work.inverse_factors, j)
        rhs = (load(work.products, j) + sum_of_squares * old_effect) * noise_precision
        data_precision = sum_of_squares * noise_precision

        largest = _conditional_variances(mixture, inverse_factor, data_precision, variances)
        sums = _weigh_components(mixture, inverse_factor, rhs, variances, largest, odds)
        threshold = load(uniform, j) * sums.total
        component, variance = _pick_component(odds, variances, threshold)
        new_effect = rhs * variance + sqrt(variance) * load(normal, j)

        change = new_effect - old_effect
        for i in range(j + 1 if is_last else 0, BLOCK):
            store(work.products, i, load(work.products, i) - load(gram, j * BLOCK + i) * change)
        store(work.effects, j, new_effect)
        store(work.components, j, component)

        per_odds = fill(1.0) / sums.total
        for k in range(len(odds)):
            add_to(work.probabilities, k, load(odds, k) * per_odds)
        background_variance = load(variances, 0)
        _add_expectations(
            work.expectations,
            j,
            rhs,
            sums,
            background_odds=load(odds, 0),
            background_variance=background_variance,
            background_ratio=background_variance * load(mixture.precisions, 0) * inverse_factor,
        )


@in_kernel
def _conditional_variances(
    mixture: Mixture, inverse_factor: Vector, data_precision: Vector, variances: Singles
) -> Vector:
    """Write one effect's conditional variance in each component, and return the largest."""
    largest = fill(0.0)
    for k in range(len(variances)):
        variance = fill(1.0) / (data_precision + load(mixture.precisions, k) * inverse_factor)
        largest = if_less(largest, variance, variance, largest)
        store(variances, k, variance)
    return largest


@in_kernel
def _weigh_components(
    mixture: Mixture,
    inverse_factor: Vector,
    rhs: Vector,
    variances: Singles,
    largest_variance: Vector,
    odds_of_components: Singles,
) -> OddsSums:
    """Write each component's posterior odds for one effect, and return their sums.

    Exponents are taken relative to that of the largest variance, so that none overflows.
    """
    log2_odds_per_variance = rhs * rhs * fill(LOG2_E / 2)
    total = variance_sum = ratio_sum = ratio_times_variance_sum = fill(0.0)
    for k in range(len(variances)):
        variance = load(variances, k)
        ratio = variance * load(mixture.precisions, k) * inverse_factor
        log2_odds = log2_odds_per_variance * (variance - largest_variance)
        log2_odds = if_less(log2_odds, fill(MIN_LOG2_ODDS), fill(MIN_LOG2_ODDS), log2_odds)
        odds = load(mixture.weights, k) * sqrt(ratio) * exp2(log2_odds)
        total += odds
        variance_sum += odds * variance
        ratio_sum += odds * ratio
        ratio_times_variance_sum += odds * ratio * variance
        store(odds_of_components, k, odds)
    return OddsSums(total, variance_sum, ratio_sum, ratio_times_variance_sum)


@in_kernel
def _pick_component(odds: Singles, variances: Singles, threshold: Vector) -> tuple[Vector, Vector]:
    """Return the first component whose cumulative odds reach the threshold, and its variance."""
    component = fill(0.0)
    variance = load(variances, 0)
    odds_before = fill(0.0)
    for k in range(1, len(variances)):
        odds_before += load(odds, k - 1)
        variance = if_less(odds_before, threshold, load(variances, k), variance)
        component = if_less(odds_before, threshold, fill(k), component)
    return component, variance


@in_kernel
def _add_expectations(
    expectations: Singles,
    variant: int,
    rhs: Vector,
    sums: OddsSums,
    background_odds: Vector,
    background_variance: Vector,
    background_ratio: Vector,
) -> None:
    """Add one variant's conditional expectations to its entries in `expectations`.

    They have the same means as the draws, and less noise (Rao-Blackwell). The scores and the
    information are twice their true size here, and are halved when the block is recorded.
    """
    one = fill(1.0)
    information = one - sums.ratio / sums.total
    score = rhs * rhs * sums.ratio_times_variance / sums.total - information
    background_probability = background_odds / sums.total
    background_information = one - background_ratio
    background_score = rhs * rhs * background_variance * background_ratio - background_information
    first = N_EXPECTATIONS * variant
    add_to(expectations, first + MEAN, rhs * sums.variance / sums.total)
    add_to(expectations, first + INCLUSION, one - background_probability)
    add_to(expectations, first + SCORE, score)
    add_to(expectations, first + INFORMATION, information)
    add_to(expectations, first + BACKGROUND_SCORE, background_probability * background_score)
    add_to(
        expectations,
        first + BACKGROUND_INFORMATION,
        background_probability * background_information,
    )
