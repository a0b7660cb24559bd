"""A fit's values for individuals that have neither records nor genotypes.

    u_p = R u_s,    H_ps = R H_ss,    R = A_ps A_ss⁻¹

The index s marks the study's individuals, and p the others. This is exact, since all that is known
of the others comes through their relationships with the study's individuals.
"""

from dataclasses import replace

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.models.fit import Fit
from genofit.models.kernel import KernelFit
from genofit.models.pedigree.single_step import COLUMNS_SOLVED_AT_ONCE, SingleStep


def with_pedigree_only(fit: Fit, single_step: SingleStep, mean_self_related: float) -> Fit:
    """Return a final fit with the values and reliabilities of the pedigree-only individuals.

    In a Gaussian term, they are like any individual without genotypes: unrelated to all, and with
    the genotyped's mean relationship with themselves, `mean_self_related`.
    """
    listed = single_step.listed
    if not len(listed):
        return fit
    kernel_fit = fit.kernel
    assert kernel_fit is not None, "a final fit of a mixed model has its kernel"
    assert fit.additive is not None, "a model without breeding values refuses a pedigree"
    unrelated = np.zeros((1, len(kernel_fit.trained)))
    [gaussian_covariance], [gaussian_variance] = kernel_fit.centred_gaussian_part(
        unrelated, np.array([mean_self_related])
    )
    nonadditive = None
    if fit.nonadditive is not None:
        nonadditive = np.full(len(listed), gaussian_covariance @ kernel_fit.alpha)
    explained = _explained_variances(kernel_fit, single_step, gaussian_covariance)[listed]
    variance = kernel_fit.kernel.linear * single_step.listed_diagonal + gaussian_variance
    explained *= 1 - kernel_fit.known_share  # nothing is known of their interactions
    values = Fit(
        fixed=np.empty(0),
        additive=single_step.regression.predict(fit.additive)[listed],
        nonadditive=nonadditive,
        reliability=np.clip(explained / np.where(variance > 0, variance, np.inf), 0, 1),
    )
    return replace(fit, pedigree_only=values)


def _explained_variances(
    fit: KernelFit, single_step: SingleStep, gaussian_covariance: np.ndarray
) -> np.ndarray:
    """Return k'Ck, the variance of its predicted genetic value, for everyone in the pedigree.

    C is the fit's precision. k holds an individual's covariances with the trained: the additive
    ones, which are its row of R H σ², plus the `gaussian_covariance` that all have alike.
    """
    regression = single_step.regression
    additive_variance = fit.kernel.linear

    def additive_covariances_times(weights: np.ndarray) -> np.ndarray:
        """Return σ² H[:, trained] @ weights, among the study's individuals."""
        padded = np.zeros((len(single_step.matrix), *weights.shape[1:]))
        padded[fit.trained] = weights
        return additive_variance * (single_step.matrix @ padded)

    weighted_gaussian = fit.precision @ gaussian_covariance.astype(fit.precision.dtype)
    explained = 2 * regression.predict(additive_covariances_times(weighted_gaussian))
    explained += gaussian_covariance @ weighted_gaussian
    for columns in slices(len(fit.trained), COLUMNS_SOLVED_AT_ONCE):
        covariances = additive_variance * single_step.matrix[:, fit.trained[columns]]
        weighted = additive_covariances_times(fit.precision[:, columns])
        explained += regression.row_products(covariances, weighted)
    return explained
