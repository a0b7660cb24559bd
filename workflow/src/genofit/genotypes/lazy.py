"""Genotypes on disk as lazy xarray objects, whose tasks carry paths and offsets."""

import atexit
import copy
import math
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from genofit.genotypes.cohort import Cohort
from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.source import Source
from genofit.genotypes.store import convert
from genofit.genotypes.store.identity import check_identity, check_vacant, identify
from genofit.genotypes.store.layout import Layout, is_started
from genofit.genotypes.store.reader import Store

# Slicing a dask array lists every block that it keeps. This bounds that list for any bed.
MAX_VARIANT_BLOCKS = 1000


@dataclass(frozen=True)
class Window:
    """Chosen rows and columns of genotypes on disk, as the array that dask slices."""

    source: Source | Cohort
    variants: np.ndarray | range
    samples: np.ndarray | range
    with_nan: bool = False  # or else -1
    ndim: int = 2

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32 if self.with_nan else dtype_of(self.source.holds))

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
        if not self.with_nan:
            return calls
        return np.where(calls < 0, np.float32("nan"), calls)

    def lazy(self, chunks: Any) -> xr.DataArray:
        meta = np.empty((0, 0), self.dtype)
        array = da.from_array(self, chunks, name=False, fancy=False, meta=meta)
        return xr.DataArray(array, dims=("variant", "sample"))


def open_genotypes(
    path: str | os.PathLike[str], store: str | os.PathLike[str] | None, options: dict[str, Any]
) -> xr.DataArray:
    options = {
        k: str(Path(v).absolute()) if k in ("map", "samples") and v else v
        for k, v in options.items()
    }
    cohort = open_cohort(os.fspath(path), options=options)
    if store or not all(source.seeks for source in cohort.sources):
        cohort = Cohort([_converted(cohort, Path(store or _temporary_folder()))])
    # The working folder may change before anything is computed.
    source = copy.deepcopy(cohort)
    n_variants, n_samples = source.shape
    layout = Layout.for_shape(n_variants, n_samples)
    shards = math.ceil(layout.n_shards / MAX_VARIANT_BLOCKS)
    window = Window(source, range(n_variants), range(n_samples), with_nan=True)
    genotypes = window.lazy((shards * layout.shard_variants, layout.tile_samples)).T
    labels = np.array([f"variant{index}" for index in range(n_variants)], object)
    samples, names = cohort.samples, ("chrom", "pos", "snp", "a0", "a1")
    along = {"fid": ("sample", samples.fid), "iid": ("sample", samples.iid)}
    along |= {n: ("variant", v) for n, v in zip(names, cohort.variants.columns, strict=True)}
    indexes = {"sample": samples.iid, "variant": labels}
    return genotypes.rename("genotype").assign_coords(indexes | along)


def _converted(cohort: Cohort, path: Path) -> Store:
    from genofit.genotypes.store.create import init_store  # zarr is slow to import

    if not is_started(path):
        check_vacant(path)
    init_store(path, cohort, identity := identify(cohort), Layout.for_shape(*cohort.shape))
    check_identity(store := Store(path), cohort, identity)
    convert.convert_stretch(store, cohort, range(store.layout.n_shards))
    convert.finalise_store(store)
    return store


def _temporary_folder() -> str:
    folder = tempfile.mkdtemp(prefix="genofit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
