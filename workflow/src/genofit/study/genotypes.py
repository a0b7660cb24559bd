"""The matrix that every model sees: selected samples by kept variants."""

from dataclasses import dataclass, replace

import numpy as np

from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.indexing import runs, slices
from genofit.genotypes.store.reader import Store


@dataclass(frozen=True)
class Genotypes:
    """Indices into a store, and what turns its calls into Z. It holds no genotypes."""

    store: Store
    variants: np.ndarray
    samples: np.ndarray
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
        """Each variant's, from 1."""
        return np.ones(self.n_variants, np.int32) if self.chunk is None else self.chunk

    @property
    def contigs(self) -> np.ndarray:
        return np.zeros(self.n_variants, np.int32) if self.contig is None else self.contig

    @property
    def labels(self) -> np.ndarray:
        """Each variant's number among those of `variants.groups`."""
        return np.zeros(self.n_variants, np.uint8) if self.label is None else self.label

    @property
    def dtype(self) -> type:
        return dtype_of(self.store.holds)

    @property
    def has_calls(self) -> bool:
        """Only 0, 1 and 2, for which there are faster kernels."""
        return self.store.holds == "calls"

    @property
    def frequency(self) -> np.ndarray:
        return self.mean / self.store.ploidy

    def subset(self, variants: slice | np.ndarray) -> "Genotypes":
        """The matrix alone, without what is known of its variants."""
        return Genotypes(
            self.store,
            self.variants[variants],
            self.samples,
            self.mean[variants],
            self.scale[variants],
        )

    def read(self, variants: slice = slice(None), samples: slice = slice(None)) -> np.ndarray:
        """Calls or dosages (variants × samples), -1 where missing."""
        wanted, rows = self.variants[variants], self.samples[samples]
        if (wanted[1:] > wanted[:-1]).all():
            return self.store.read(wanted, rows)
        ascending, places = np.unique(wanted, return_inverse=True)  # as the store needs them
        return self.store.read(ascending, rows)[places]

    def of_samples(self, samples: slice | np.ndarray) -> "Genotypes":
        return replace(self, samples=self.samples[samples])

    def standardised(self, samples: slice = slice(None), dtype: type = np.float64) -> np.ndarray:
        """Z, transposed: variants × samples."""
        return self.standardise(self.read(samples=samples), dtype)

    def standardise(self, calls: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        z = np.subtract(calls, self.mean[:, None], dtype=dtype)
        z *= (1 / self.scale[:, None]).astype(dtype)
        z[calls < 0] = 0
        return z

    def tiles(self, size: int) -> list[slice]:
        """Runs of at most `size` samples that end where the store's tiles do, if they can."""
        tiles: list[slice] = []
        for _, run in runs(self.samples, self.store.layout.tile_samples):
            if tiles and run.stop - tiles[-1].start <= size:
                tiles[-1] = slice(tiles[-1].start, run.stop)
            else:
                tiles += slices(run.stop, size, start=run.start)
        return tiles
