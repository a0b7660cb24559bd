"""The calls of a cohort or a panel at chosen variants, read a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.indexing import slices
from genofit.progress import progress
from genofit.scoring.counting import AlleleRows, effect_dosages

# Calls become doubles for so many samples at a time. No panel has more.
TILE_SAMPLES = 5000
# So many variants are read at a time, for all samples: fewer if those take several tiles.
LONG_BLOCK = 256
SHORT_BLOCK = 64


@dataclass(frozen=True)
class Calls:
    """A matrix of variants × samples that is never held whole. A missing call is negative."""

    read: Callable[[np.ndarray], np.ndarray]  # gives the variants with these indices
    rows: np.ndarray  # each variant's place in its file, which is the order of reading
    n_samples: int

    @classmethod
    def of_cohort(cls, cohort: Cohort, alleles: AlleleRows, samples: np.ndarray) -> "Calls":
        """Return the copies of some alleles, in those samples of a cohort."""

        def read(variants: np.ndarray) -> np.ndarray:
            return effect_dosages(cohort, alleles.take(variants), samples)

        return cls(read, alleles.rows, len(samples))

    @property
    def n_variants(self) -> int:
        """How many variants the matrix has."""
        return len(self.rows)

    def take(self, variants: np.ndarray) -> "Calls":
        """Return the matrix of the variants with these indices."""
        return Calls(lambda index: self.read(variants[index]), self.rows[variants], self.n_samples)

    def with_heterozygosity(self, is_recoded: np.ndarray) -> "Calls":
        """Return the matrix with 1 for a heterozygote and 0 otherwise, at the masked variants."""
        if not is_recoded.any():
            return self

        def read(variants: np.ndarray) -> np.ndarray:
            calls = self.read(variants)
            return np.where(is_recoded[variants, None] & (calls >= 0), 1 - np.abs(calls - 1), calls)

        return Calls(read, self.rows, self.n_samples)

    def blocks(self, label: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of each block of variants, with its calls. `label` is for the log."""
        in_file_order = np.argsort(self.rows, kind="stable")
        blocks = slices(self.n_variants, block_variants(self.n_samples))
        for block in progress(blocks, len(blocks), label):
            variants = in_file_order[block]
            yield variants, self.read(variants)

    def tiles(self, label: str) -> Iterator[tuple[np.ndarray, slice, np.ndarray]]:
        """Yield the variants' indices, the slice of samples and the calls of each tile."""
        for variants, calls in self.blocks(label):
            for samples in slices(self.n_samples, TILE_SAMPLES):
                yield variants, samples, calls[:, samples]


def block_variants(n_samples: int) -> int:
    """Return how many variants are read at a time, for so many samples."""
    return LONG_BLOCK if n_samples <= TILE_SAMPLES else SHORT_BLOCK


def called_means(calls: np.ndarray) -> np.ndarray:
    """Return each variant's mean over the samples that have a call, or 0 if none has."""
    n_called = np.sum(calls >= 0, axis=1)
    return np.asarray(calls.clip(0).sum(axis=1, dtype=float) / np.maximum(n_called, 1))


def row_products(matrix: np.ndarray) -> np.ndarray:
    """Return each row's outer product with itself, flattened: rows × columns²."""
    return (matrix[:, :, None] * matrix[:, None, :]).reshape(len(matrix), -1)
