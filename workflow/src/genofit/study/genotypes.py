"""The matrix that every model sees: the selected samples by the kept variants.

Z = (dosage − mean) / scale, and 0 where a call is missing

A variant's Z has a variance of 1, or less if its dosages barely vary: see `genotypes/counts.py`.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.indexing import runs, slices
from genofit.genotypes.store.layout import Layout


class TiledReader(Protocol):
    """Genotypes that can be read tile by tile: a store, or an array that stands in for one."""

    @property
    def layout(self) -> Layout:
        """Its shape, and that of its tiles."""

    @property
    def holds(self) -> str:
        """Either "calls", if every value is 0, 1 or 2, or "dosages"."""

    @property
    def ploidy(self) -> int:
        """The highest possible dosage."""

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return variants × samples, with -1 where missing. Both indices ascend."""

    def rows_of(self, variants: np.ndarray) -> np.ndarray:
        """Return the row of its tiles' grid in which each of these variants lies."""

    def columns_of(self, samples: np.ndarray) -> np.ndarray:
        """Return the column of its tiles' grid in which each of these samples lies."""

    def counts(self, variants: np.ndarray) -> np.ndarray:
        """Return each variant's counts of calls over the samples that it holds."""


@dataclass(frozen=True)
class Genotypes:
    """Indices into a store, and what turns its calls into Z. It holds no genotypes."""

    store: TiledReader
    variants: np.ndarray  # the store's indices of the kept variants
    samples: np.ndarray  # the store's indices of the selected samples
    # These have an entry for each kept variant.
    mean: np.ndarray
    scale: np.ndarray
    chunk: np.ndarray | None = None
    label: np.ndarray | None = None
    contig: np.ndarray | None = None

    @property
    def n_variants(self) -> int:
        return len(self.variants)

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    @property
    def chunks(self) -> np.ndarray:
        """The number of each variant's chunk, from 1."""
        return np.ones(self.n_variants, np.int32) if self.chunk is None else self.chunk

    @property
    def contigs(self) -> np.ndarray:
        """The index of each variant's chromosome."""
        return np.zeros(self.n_variants, np.int32) if self.contig is None else self.contig

    @property
    def labels(self) -> np.ndarray:
        """The index of each variant's label among those of `variants.groups`."""
        return np.zeros(self.n_variants, np.uint8) if self.label is None else self.label

    @property
    def dtype(self) -> type:
        """The type of the arrays that `read` returns."""
        return dtype_of(self.store.holds)

    @property
    def has_calls(self) -> bool:
        """Whether every value is 0, 1 or 2, for which there are faster kernels."""
        return self.store.holds == "calls"

    @property
    def frequency(self) -> np.ndarray:
        """The frequency of each variant's effect allele."""
        return self.mean / self.store.ploidy

    def subset(self, variants: slice | np.ndarray) -> "Genotypes":
        """Return the matrix of some of the variants, without their chunks, labels and contigs."""
        return Genotypes(
            self.store,
            self.variants[variants],
            self.samples,
            self.mean[variants],
            self.scale[variants],
        )

    def of_samples(self, samples: slice | np.ndarray) -> "Genotypes":
        """Return the matrix of some of the samples, standardised as before."""
        return replace(self, samples=self.samples[samples])

    def read(self, variants: slice = slice(None), samples: slice = slice(None)) -> np.ndarray:
        """Return calls or dosages as variants × samples, with -1 where missing."""
        store_variants = self.variants[variants]
        store_samples = self.samples[samples]
        if (store_variants[1:] > store_variants[:-1]).all():
            return self.store.read(store_variants, store_samples)
        # The store reads variants in ascending order only.
        ascending, original_order = np.unique(store_variants, return_inverse=True)
        return self.store.read(ascending, store_samples)[original_order]

    def standardised(self, samples: slice = slice(None), dtype: type = np.float64) -> np.ndarray:
        """Read the genotypes of the samples, and return their Z as variants × samples."""
        return self.standardise(self.read(samples=samples), dtype)

    def standardise(self, calls: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """Return Z, given calls of all these variants as variants × samples."""
        z = np.subtract(calls, self.mean[:, None], dtype=dtype)
        z *= (1 / self.scale[:, None]).astype(dtype)
        z[calls < 0] = 0
        return z

    def tiles(self, size: int) -> list[slice]:
        """Cut the samples into runs of at most `size`, which end where the store's tiles do.

        A tile of the store that holds more than `size` of the samples is cut further.
        """
        tiles: list[slice] = []
        columns = self.store.columns_of(self.samples)
        for _, in_store_tile in runs(columns, self.store.layout.tile_samples):
            if tiles and in_store_tile.stop - tiles[-1].start <= size:
                tiles[-1] = slice(tiles[-1].start, in_store_tile.stop)
            else:
                tiles += slices(in_store_tile.stop, size, start=in_store_tile.start)
        return tiles
