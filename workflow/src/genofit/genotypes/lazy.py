"""Genotypes on disk as lazy xarray objects, whose tasks carry paths and offsets."""

import copy
import math
import os
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.source import Source
from genofit.genotypes.store.layout import Layout

# Slicing a dask array lists every block that it keeps. This bounds that list for any bed.
MAX_VARIANT_BLOCKS = 1000


@dataclass(frozen=True)
class Window:
    """Chosen rows and columns of genotypes on disk, as the array that dask slices."""

    source: Source | Cohort
    variants: np.ndarray | range
    samples: np.ndarray | range
    dtype: np.dtype = np.dtype(np.int8)  # noqa: RUF009
    ndim: int = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.variants), len(self.samples)

    def __getitem__(self, key: tuple[slice | int, slice | int]) -> np.ndarray:
        wanted = [np.asarray(self.variants[key[0]], int), np.asarray(self.samples[key[1]], int)]
        flipped = [
            axis for axis, index in enumerate(wanted) if index.size > 1 and index[0] > index[1]
        ]
        calls = self.source.read(*(np.sort(index.ravel()) for index in wanted))
        calls = np.flip(calls, flipped).reshape(wanted[0].shape + wanted[1].shape)
        if self.dtype == np.int8:
            return calls
        return np.where(calls < 0, self.dtype.type("nan"), calls.astype(self.dtype))

    def lazy(self, chunks: Any) -> xr.DataArray:
        meta = np.empty((0, 0), self.dtype)
        array = da.from_array(self, chunks, name=False, fancy=False, meta=meta)
        return xr.DataArray(array, dims=("variant", "sample"))


def open_genotypes(path: str | os.PathLike[str]) -> xr.DataArray:
    cohort = open_cohort(os.fspath(path))
    # The working folder may change before anything is computed.
    source = copy.deepcopy(cohort)
    n_variants, n_samples = source.shape
    layout = Layout.for_shape(n_variants, n_samples)
    shards = math.ceil(layout.n_shards / MAX_VARIANT_BLOCKS)
    window = Window(source, range(n_variants), range(n_samples), np.dtype(np.float32))
    genotypes = window.lazy((shards * layout.shard_variants, layout.tile_samples)).T
    labels = np.array([f"variant{index}" for index in range(n_variants)], object)
    samples, names = cohort.samples, ("chrom", "pos", "snp", "a0", "a1")
    along = {"fid": ("sample", samples.fid), "iid": ("sample", samples.iid)}
    along |= {n: ("variant", v) for n, v in zip(names, cohort.variants.columns, strict=True)}
    indexes = {"sample": samples.iid, "variant": labels}
    return genotypes.rename("genotype").assign_coords(indexes | along)
