"""What only the fit on all training records has: variant weights, reliabilities and a kernel.

weights = Zc / m    for breeding values Gc, where G = Z'Z / m
reliability = Var(predicted genetic value) / Var(genetic value)
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.models.fit import Fit
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.model import MixedModel
from genofit.models.gblup.term import Genetics, Role
from genofit.models.kernel import KernelFit, centre_on_training, reliabilities, row_batches
from genofit.study.genotypes import Genotypes

VARIANTS_READ_AT_ONCE = 500


def genomic_coefficients(
    blup: Blup, trait: int, genetics: Genetics, n_genotyped: int
) -> np.ndarray:
    """Return the c for which Gc is the part of the genetic values that is linear in genotypes.

    It has an entry for each genotyped individual. That is 0 unless the individual trained the model
    or, with a pedigree, an ungenotyped relative did.
    """
    of_trained = blup.model.genetic.kernel().linear * blup.genetic_coefficients(trait)
    coefficients = np.zeros(len(genetics.kinship))
    coefficients[blup.model.trained] = of_trained
    if genetics.single_step:
        return genetics.single_step.genomic_coefficients(coefficients)
    return coefficients[:n_genotyped]


def variant_weights(genotypes: Genotypes, coefficients: Sequence[np.ndarray]) -> np.ndarray:
    """Return the weights on Z as traits × variants, given each trait's `genomic_coefficients`.

    It takes one pass over the genotypes, for all the traits.
    """
    traits_by_samples = np.array(coefficients)
    weights = np.empty((len(coefficients), genotypes.n_variants))
    for variants in slices(genotypes.n_variants, VARIANTS_READ_AT_ONCE):
        weights[:, variants] = traits_by_samples @ genotypes.subset(variants).standardised().T
    return weights / genotypes.n_variants


def with_kernel_and_reliability(fit: Fit, blup: Blup, trait: int, kinship: np.ndarray) -> Fit:
    """Return the trait's fit with every individual's reliability, and what scores new samples."""
    model = blup.model
    precision = blup.genetic_precision(trait)
    gaussian_terms = model.genetic.with_kernels().of_role(Role.NONADDITIVE)
    kernel = KernelFit(
        model.genetic.kernel(),
        trained=model.trained,
        self_related=kinship.diagonal()[model.trained],
        alpha=blup.genetic_coefficients(trait),
        centre=gaussian_terms.mean_covariances(model.trained),
        precision=precision,
    )
    reliability = _reliabilities(model, precision, n_individuals=len(kinship))
    return replace(fit, kernel=kernel, reliability=reliability)


def _reliabilities(model: MixedModel, precision: np.ndarray, n_individuals: int) -> np.ndarray:
    """Return the reliability of each individual's genetic value, under all the genetic terms."""
    additive = model.genetic.of_role(Role.ADDITIVE)
    nonadditive = model.genetic.of_role(Role.NONADDITIVE)
    centre = nonadditive.mean_covariances(model.trained)
    reliability = np.empty(n_individuals)
    for batch in row_batches(n_individuals, n_individuals):
        individuals = np.arange(batch.start, batch.stop)
        covariance = nonadditive.between(individuals, model.trained)
        variance = nonadditive.diagonal(individuals)
        centre_on_training(covariance, variance, centre)
        for term, term_variance in additive.nonzero():
            covariance += term_variance * term.between(individuals, model.trained)
            variance += term_variance * term.diagonal(individuals)
        reliability[batch] = reliabilities(covariance, variance, precision)
    return reliability
