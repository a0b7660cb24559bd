"""Variants whose evidence rests on the noise being normal, when it is not.

To normal noise, a rare allele whose one carrier is a case, or has a far value, is overwhelming
evidence. In truth some carrier is often such a sample. So the variants that the final fit favours
are tested again, by a test that holds for any trait.

Take a variant's genotypes z, and the residuals r of all other effects, both with mean 0 and
variance 1. The evidence is minus the log of the chance of so large a score S = z'r, to first order:

    if the noise is normal                     S² / 2n
    if genotypes go to samples at random       max over t of  t S - Σ_i log mean_k exp(t r_i z_k)

The second is Chernoff's bound, which is the exponent of the saddlepoint approximation.
"""

from collections.abc import Callable

import numpy as np

from genofit.models.bayes.arrays import Doubles, Indices
from genofit.models.bayes.posterior import Posterior
from genofit.models.bayes.response import MIN_SHIFT
from genofit.study.genotypes import Genotypes

MIN_TESTED_INCLUSION = 0.05
MAX_TESTED_VARIANTS = 500  # each is read from the disk again; the rarest go first
MAX_OVERSTATEMENT = 1.5  # of the evidence, which makes a score seem 4.5 times as rare as it is
GROSS_OVERSTATEMENT_RATIO = 2.0  # beyond it, most of the evidence comes from a few far values
GENOME_WIDE_LEVEL = 0.05
# Values are rounded to this share of their SD, so that a large cohort has few distinct ones.
RESOLUTION = 0.125
# The values of t that are tried, as multiples of the one that is best for normal noise.
RELATIVE_TILTS = np.geomspace(0.01, 2, 50)


def doubtful_variants(
    final: Posterior, genotypes: Genotypes, inclusion: Doubles, read_z: Callable[[int], Doubles]
) -> Indices:
    """Return the ascending indices of the variants whose support in a finished fit is doubtful.

    Normal noise overstates such a variant's evidence, and its true evidence is not significant
    across the genome. `inclusion` is each variant's posterior inclusion probability, and `read_z`
    gives a variant's standardised genotypes in the rows of the working file.
    """
    if final.scale == 0:
        return np.empty(0, np.int64)
    significant = np.log(genotypes.n_variants / GENOME_WIDE_LEVEL)
    is_training = final.training_mask

    def z_of(variant: int) -> Doubles:
        return read_z(variant)[is_training]

    residuals = final.residuals()
    # Far values seem rarer than they are while shifts, and variants that fit them, hide the rest.
    with_far_values = residuals + final.shifts()
    overstated = []  # each variant, with the weight that `with_far_values` still lacks of it
    tested = _variants_to_test(genotypes, inclusion)
    for variant, weight in zip(tested, final.weights(tested), strict=True):
        z = z_of(variant)
        if_normal, if_random = score_evidence(z, residuals + weight * z)
        if if_normal - if_random <= MAX_OVERSTATEMENT:
            continue
        weight_to_put_back = weight
        if if_normal > GROSS_OVERSTATEMENT_RATIO * if_random:
            with_far_values += weight * z
            weight_to_put_back = 0.0
        overstated.append((variant, weight_to_put_back))

    doubtful = []
    limit = MIN_SHIFT * final.scale  # one extreme value would otherwise drown a true effect
    for variant, weight_to_put_back in overstated:
        z = z_of(variant)
        values = np.clip(with_far_values + weight_to_put_back * z, -limit, limit)
        _, if_random = score_evidence(z, values)
        if if_random < significant:
            doubtful.append(variant)
    return np.array(doubtful, np.int64)


def _variants_to_test(genotypes: Genotypes, inclusion: Doubles) -> Indices:
    """Return the ascending indices of the variants that the fit favours, or of the rarest such."""
    favoured = np.flatnonzero(inclusion >= MIN_TESTED_INCLUSION)
    rarest_first = favoured[np.argsort(genotypes.scale[favoured], kind="stable")]
    return np.sort(rarest_first[:MAX_TESTED_VARIANTS])


def score_evidence(genotypes: Doubles, residuals: Doubles) -> tuple[float, float]:
    """Return two measures of one variant's association with the residuals, each near −log p.

    The first assumes normal noise. The second assumes only that genotypes fall on samples at
    random: it is Chernoff's bound on the score's tail, at the best of a grid of exponential tilts.
    Both arrays have an entry for each sample. If either is constant, both measures are 0.
    """
    if np.ptp(genotypes) == 0 or np.ptp(residuals) == 0:
        return 0.0, 0.0
    n = len(genotypes)
    z, z_values, z_counts = _coarse_standard_scores(genotypes)
    r, r_values, r_counts = _coarse_standard_scores(residuals)
    score = (z * r).sum()
    tilts = RELATIVE_TILTS * score / n
    exponents = z_values[:, None, None] * tilts[:, None] * r_values  # z × tilts × r
    largest = exponents.max(axis=0)
    sums = (z_counts[:, None, None] * np.exp(exponents - largest)).sum(axis=0)
    log_means = largest + np.log(sums / n)
    bounds = tilts * score - (log_means * r_counts).sum(axis=1)
    return float(score**2 / (2 * n)), float(bounds.max())


def _coarse_standard_scores(values: Doubles) -> tuple[Doubles, Doubles, Indices]:
    """Return the values rounded to RESOLUTION, and then with mean 0 and variance 1.

    Also return the distinct ones, and how often each occurs.
    """
    levels = np.rint((values - values.mean()) / (RESOLUTION * values.std())).astype(np.int64)
    levels -= levels.min()
    counts = np.bincount(levels)
    scores = np.arange(len(counts)) - levels.mean()
    scores /= np.sqrt((counts * scores**2).sum() / len(levels))
    occurs = counts > 0
    return scores[levels], scores[occurs], counts[occurs]
