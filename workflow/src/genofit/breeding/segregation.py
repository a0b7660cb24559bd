"""The variance of the index among the doubled haploids from the F₁ of two inbred parents.

    Var = Σ_j Σ_k d_j d_k ρ_jk,    d_j = effect_j (x_aj − x_bj) / 2

x holds the dosages of the parents a and b. By Haldane's map function, ρ_jk = 1 − 2r =
exp(−2 |cM_j − cM_k| / 100) within a chromosome, and 0 between two.

Along a chromosome ρ is a product over the gaps, so one pass turns each parent's effects into
independent terms y, with Var = |y_a − y_b|². All crosses then follow from the matrix YY':

    t_j = effect_j x_j / 2 + ρ_(j−1, j) t_(j−1),    y_j = t_j √(1 − ρ²_(j, j+1))
"""

from dataclasses import dataclass

import numpy as np

from genofit.breeding.dosages import DosageReader, variant_blocks

CM_PER_MORGAN = 100
MOST_HETEROZYGOSITY = 0.1  # of an inbred parent's calls
NO_CHROMOSOME = -1


@dataclass(frozen=True)
class GeneticMap:
    """Where each variant lies. One with NO_CHROMOSOME, or with NaN for its cM, is unplaced."""

    chromosome: np.ndarray  # a number
    cm: np.ndarray

    @property
    def is_placed(self) -> np.ndarray:
        """A mask of the variants that have both a chromosome and centimorgans."""
        return (self.chromosome != NO_CHROMOSOME) & ~np.isnan(self.cm)

    def linkage_in_order(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the variants' indices along the map, and each one's ρ with the next in that order.

        An unplaced variant is linked to no other.
        """
        chromosome = np.where(self.is_placed, self.chromosome, NO_CHROMOSOME)
        order = np.lexsort((self.cm, chromosome))
        is_linked = (np.diff(chromosome[order]) == 0) & self.is_placed[order][1:]
        morgans = np.where(is_linked, np.diff(self.cm[order]) / CM_PER_MORGAN, np.inf)
        return order, np.append(np.exp(-2 * morgans), 0)


@dataclass(frozen=True)
class Segregation:
    """What gives the SD of any cross among the parents."""

    products: np.ndarray  # YY', parents × parents
    is_inbred: np.ndarray

    def sd(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the SD of each cross of these parents, with NaN unless both are inbred."""
        squares = self.products.diagonal()
        variance = squares[first] + squares[second] - 2 * self.products[first, second]
        are_inbred = self.is_inbred[first] & self.is_inbred[second]
        return np.where(are_inbred, np.sqrt(variance.clip(0)), np.nan)


def find_inbred(read: DosageReader, n_parents: int, n_variants: int) -> np.ndarray:
    """Return a mask of the diploid parents that have calls, few of which are heterozygous."""
    n_called = np.zeros(n_parents)
    n_heterozygous = np.zeros(n_parents)
    for block in variant_blocks(n_variants, "Counting heterozygotes"):
        dosages = read(np.arange(block.start, block.stop))
        n_called += np.sum(~np.isnan(dosages), axis=0)
        n_heterozygous += np.sum(np.abs(dosages - 1) < 0.5, axis=0)
    return (n_called > 0) & (n_heterozygous / n_called.clip(1) <= MOST_HETEROZYGOSITY)


def segregation_of(
    read: DosageReader,
    is_inbred: np.ndarray,
    effects: np.ndarray,
    mean: np.ndarray,
    genetic_map: GeneticMap,
) -> Segregation:
    """Return the segregation among the parents, from one pass along the map.

    `effects` is each variant's effect on the index per copy. A missing call takes its `mean`.
    """
    n_parents = len(is_inbred)
    order, linkage = genetic_map.linkage_in_order()
    products = np.zeros((n_parents, n_parents))
    carried = np.zeros(n_parents)
    for block in variant_blocks(len(order), "Following the map"):
        variants = order[block]
        terms = np.nan_to_num(read(variants) - mean[variants, None])
        terms *= effects[variants, None] / 2
        for term, with_next in zip(terms, linkage[block], strict=True):
            term += carried
            carried = with_next * term
        terms *= np.sqrt(1 - linkage[block, None] ** 2)
        products += terms.T @ terms
    return Segregation(products, is_inbred)
