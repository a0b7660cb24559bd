"""A block's Gram matrix in each training set, with the covariates projected out.

    loadings = Q'Z,    gram = Z'Z - loadings' loadings

Q is the training set's orthonormal design. Z'Z is summed fold by fold, and a training set's is the
total less its held-out folds'.
"""

from typing import NamedTuple

import numpy as np

from genofit.genotypes.dosages import STEPS
from genofit.genotypes.indexing import slices
from genofit.models.bayes import counted, dense, packed
from genofit.models.bayes.arrays import Bytes, Doubles
from genofit.models.bayes.layout import BLOCK, N_CALL_CODES
from genofit.models.bayes.products import add_cross_product, cross_product
from genofit.models.bayes.training import TrainingRows
from genofit.study.genotypes import Genotypes
from genofit.study.trait import Trait

ROWS_UNPACKED_AT_ONCE = 1536
# With Z in whole multiples of this, Z'Z is exact in float64 up to two million samples. So BLAS may
# sum it in any order, and a held-out fold can be taken off the total without leaving a trace.
Z_RESOLUTION = 2.0**-16


class BlockGram(NamedTuple):
    """One block's products in one training set."""

    gram: Doubles  # variants × variants
    loadings: Doubles  # design columns × variants


class GramMaker:
    """Computes blocks' Gram matrices for the traits that have one pattern of missing values."""

    def __init__(self, rows: TrainingRows, trait: Trait, bases: Doubles) -> None:
        """`trait` is any that has the pattern, and `bases` is its `design_bases`."""
        self._rows = rows
        self._bases = bases
        trains = rows.training_mask(trait)
        self._rows_of_folds = [np.flatnonzero(trains)]  # one sum will do if no fold is held out
        if any(rows.splits.held_out):
            folds = range(rows.splits.n_folds)
            self._rows_of_folds = [np.flatnonzero(trains & (rows.fold == fold)) for fold in folds]

    def grams_of_fits(self, codes: Bytes, code_values: Doubles) -> list[BlockGram]:
        """Return a block's Gram matrix and loadings in each fit's training set."""
        fold_grams, fold_design_products = self._sum_by_fold(codes, code_values)
        total_gram = fold_grams.sum(axis=0)
        grams = []
        for held_out, basis in zip(self._rows.splits.held_out, self._bases, strict=True):
            design_products = np.delete(fold_design_products, held_out, axis=0).sum(axis=0)
            loadings = cross_product(basis, design_products)
            training_gram = total_gram - fold_grams[list(held_out)].sum(axis=0)
            gram = training_gram - cross_product(loadings, loadings)
            # Rounding can take a variant that the covariates explain below zero.
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
            grams.append(BlockGram(gram, loadings))
        return grams

    def _sum_by_fold(self, codes: Bytes, code_values: Doubles) -> tuple[Doubles, Doubles]:
        """Return a block's Z'Z and design'Z in each fold. The first axis of both is the fold."""
        design = self._rows.design
        n_folds = len(self._rows_of_folds)
        grams = np.zeros((n_folds, BLOCK, BLOCK))
        design_products = np.zeros((n_folds, design.shape[1], BLOCK))
        for fold, fold_rows in enumerate(self._rows_of_folds):
            if codes.shape[1] == packed.ROW_BYTES:
                grams[fold] = counted.gram(codes, code_values, fold_rows)
                design_products[fold] = counted.design_products(
                    codes, code_values, fold_rows, design
                )
                continue
            for batch in slices(len(fold_rows), ROWS_UNPACKED_AT_ONCE):
                rows = fold_rows[batch]
                z = _round_z(dense.unpack(codes, code_values, rows))
                grams[fold] += z.T @ z
                add_cross_product(design[rows], z, design_products[fold])
        return grams, design_products


def code_values_of(genotypes: Genotypes, variants: slice) -> Doubles:
    """Return what turns the variants' stored codes into Z, as variants × 4.

    For hard calls, that is Z for the dosages 0, 1 and 2, and 0 for a missing call. For dosages, it
    is the two columns that dense.py names.
    """
    mean = genotypes.mean[variants]
    scale = genotypes.scale[variants]
    values = np.zeros((len(mean), N_CALL_CODES))
    if genotypes.has_calls:
        values[:, :3] = _round_z((np.arange(3) - mean[:, None]) / scale[:, None])
    else:
        values[:, dense.MEAN_IN_STEPS] = mean * STEPS
        values[:, dense.Z_PER_STEP] = 1 / (scale * STEPS)
    return values


def _round_z(z: Doubles) -> Doubles:
    """Return the nearest whole multiples of Z_RESOLUTION."""
    return np.asarray(np.rint(z / Z_RESOLUTION) * Z_RESOLUTION)
