"""Coancestry from genotypes: half of the relationships of VanRaden (2008), for a diploid.

    C = WW' / (k² Σ_j p_j (1 − p_j))

W is the dosages less k p, and 0 where a call is missing. k is the ploidy, and p the allele
frequencies among the candidates. So two candidates taken at random have a coancestry of 0.
"""

import numpy as np

from genofit.breeding.dosages import DosageReader, variant_blocks


def genomic_coancestry(
    read: DosageReader, n_parents: int, frequency: np.ndarray, ploidy: int
) -> np.ndarray:
    """Return C as parents × parents. `frequency` is NaN at a variant that no candidate has."""
    variants = np.flatnonzero((frequency > 0) & (frequency < 1))
    products = np.zeros((n_parents, n_parents))
    if not len(variants):
        return products
    used_frequency = frequency[variants]
    for block in variant_blocks(len(variants), "Summing the coancestry"):
        centred = np.nan_to_num(read(variants[block]) - ploidy * used_frequency[block, None])
        products += centred.T @ centred
    products /= ploidy**2 * (used_frequency @ (1 - used_frequency))
    return products


def set_unrelated(coancestry: np.ndarray, is_genotyped: np.ndarray, ploidy: int) -> None:
    """Give each parent without genotypes, in place, the usual coancestry with itself.

    Its row is all 0 until then, as if any contribution of it cost no diversity. The usual value is
    the genotyped parents' mean, or that of an individual that is not inbred if that is higher.
    """
    with_self = coancestry.diagonal()[is_genotyped]
    usual = max(with_self.mean(), 1 / ploidy) if len(with_self) else 1 / ploidy
    ungenotyped = np.flatnonzero(~is_genotyped)
    coancestry[ungenotyped, ungenotyped] = usual
